"""Hold a few indices fixed: regress functions of the response on smooth functions of them.

A test of what the indices leave multiplies these residuals by features of the other predictors,
from which the same functions are removed. It then errs only by the product of two fitting errors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.family.polynomials import Polynomials
from slicewise.reduce.family.spans import Span
from slicewise.reduce.rows import Rows, complement, orthonormal

_MOST_STEPS, _MOST_HALVINGS = 12, 3


@dataclass(frozen=True)
class Conditioned:
    """`targets` (n × m) regressed on smooth functions of the indices ``rows.z @ vectors``.

    If `linear`, the targets are unbounded and the fit has a linear trend in all predictors too.
    """

    rows: Rows
    targets: Floats
    vectors: Floats
    linear: bool = False

    @cached_property
    def polynomials(self) -> Polynomials:
        growth = 2 if self.linear and self.vectors.size else 0
        return Polynomials(self.rows.z @ self.vectors, self.rows.total, growth)

    @cached_property
    def smooth_span(self) -> Span:
        return Span.of(self.polynomials.values, self.rows.block.weights)

    @cached_property
    def span(self) -> Span:
        if not self.linear:
            return self.smooth_span
        return Span.of(np.hstack([self.polynomials.values, self.rows.z]), self.rows.block.weights)

    @cached_property
    def residuals(self) -> Floats:
        return self.span.residuals(self.targets)

    @cached_property
    def loss(self) -> float:
        return float(np.sum(self.rows.weights @ self.residuals**2))

    @cached_property
    def other_vectors(self) -> Floats:
        return complement(self.vectors)

    @cached_property
    def others(self) -> Floats:
        """The predictors beside the indices, less what the indices say about them."""
        return self.smooth_span.residuals(self.rows.z @ self.other_vectors)

    @cached_property
    def tilts(self) -> Span:
        """How the fit changes as the indices turn. Its rows are pairs of a row and a target."""
        n_rows, n_targets = self.targets.shape
        weights = self.rows.block.weights
        weights = None if weights is None else np.repeat(weights, n_targets)
        if not self.vectors.size or not self.other_vectors.size:
            return Span.of(np.empty((n_rows * n_targets, 0)), weights)
        coefficients = self.span.mixing @ self.span.coordinates(self.targets)
        gradients = self.polynomials.gradients(coefficients[: self.polynomials.values.shape[1]])
        changes = (gradients[..., None] * self.others[:, None, None, :]).reshape(n_rows, -1)
        return Span.of(self.span.residuals(changes).reshape(n_rows * n_targets, -1), weights)

    def settled(self) -> "Conditioned":
        """Turn the indices to fit the targets best, by Gauss–Newton steps."""
        fit = self
        for _ in range(_MOST_STEPS):
            gain = fit.tilts.coordinates(fit.residuals.ravel())
            # A step that gains less than one row's worth of error is within the noise.
            if gain @ gain <= fit.loss / fit.rows.total:
                break
            step = fit.other_vectors @ (fit.tilts.mixing @ gain).reshape(fit.vectors.shape[1], -1).T
            trials = (fit.at(fit.vectors + step / 2**h) for h in range(_MOST_HALVINGS + 1))
            better = next((trial for trial in trials if trial.loss < fit.loss), None)
            if better is None:
                break
            fit = better
        return fit

    def at(self, vectors: Floats) -> "Conditioned":
        return Conditioned(self.rows, self.targets, orthonormal(vectors), self.linear)
