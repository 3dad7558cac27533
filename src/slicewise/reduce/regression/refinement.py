"""Turn the directions until the link fits best, by Gauss–Newton steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.regression.smoothing import (
    WIDTHS,
    Smooth,
    fit_line,
    fit_link,
    refit_link,
    regularised,
    weighted_gram,
)
from slicewise.reduce.rows import Rows, complement, orthonormal
from slicewise.reduce.spectrum import signs

_HALVINGS = 5
# A step that gains less than this, on the scale of a χ² statistic, is far inside the noise.
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class IndexFit:
    """A link over the indices ``rows.z @ vectors``, and the model linearised around it.

    Its parameters are the link's coefficients and the tilt of each vector towards `others`.
    """

    rows: Rows
    vectors: Floats
    smooth: Smooth

    @classmethod
    def at(cls, rows: Rows, vectors: Floats, widths: Sequence[float] = WIDTHS) -> "IndexFit":
        return cls(rows, vectors, fit_link(rows, rows.z @ vectors, widths))

    @classmethod
    def straight(cls, rows: Rows, vectors: Floats) -> "IndexFit":
        return cls(rows, vectors, fit_line(rows, rows.z @ vectors))

    @property
    def count(self) -> int:
        return self.vectors.shape[1]

    @property
    def directions(self) -> Floats:
        return self.rows.to_directions(self.vectors)

    @cached_property
    def others(self) -> Floats:
        return complement(self.vectors)

    @property
    def n_tilts(self) -> int:
        return self.others.shape[1] * self.count

    @cached_property
    def residuals(self) -> Floats:
        rows, link = self.rows, self.smooth.link
        fitted = rows.summarise(lambda run: [link(rows.z[run] @ self.vectors)])
        return rows.y - np.concatenate(fitted)

    def jacobian(self, z: Floats, extra: int = 0) -> Floats:
        """The fitted value's derivative in each parameter, then `extra` columns to fill."""
        indices, basis = z @ self.vectors, self.smooth.basis
        columns = basis.columns(indices, self.n_tilts + extra)
        start = basis.n_linear + len(basis.to_heights)
        gradient = self.smooth.link.gradient(indices, columns[:, basis.n_linear : start])
        beside = (self.others.T @ z.T).T
        for slope in gradient.T:
            np.multiply(beside, slope[:, None], out=columns[:, start : start + beside.shape[1]])
            start += beside.shape[1]
        return columns

    def mean_jacobian(self, z: Floats, shares: Floats) -> Floats:
        """``shares @ jacobian(z)``, without forming it."""
        indices, basis = z @ self.vectors, self.smooth.basis
        columns = basis.columns(indices)
        gradient = self.smooth.link.gradient(indices, columns[:, basis.n_linear :])
        return np.append(shares @ columns, (gradient.T * shares) @ z @ self.others)

    @cached_property
    def normal_equations(self) -> tuple[Floats, Floats]:
        """The penalised matrix, over ridge coefficients and tilts, and its right-hand side."""
        rows, basis = self.rows, self.smooth.basis
        level, reduction = rows.mean(rows.y), basis.reduction(self.n_tilts + 1)
        gram = rows.summarise(
            lambda run: weighted_gram(rows, run, self.jacobian(rows.z[run], 1), level)
        )
        gram = reduction.T @ gram @ reduction
        ridge = basis.ridge(self.smooth.penalty, self.n_tilts)
        first = len(ridge) - self.n_tilts
        # Tilts that the link cannot feel, because it is flat along their index, stay put.
        ridge[first:] = 1e-6 * np.diag(gram)[first:-1].sum() / max(self.n_tilts, 1)
        return regularised(gram[:-1, :-1], ridge), gram[:-1, -1]

    @cached_property
    def inverse(self) -> Floats:
        """Takes a row of `jacobian`, times its residual, to its influence on the parameters."""
        reduction = self.smooth.basis.reduction(self.n_tilts)
        return reduction @ np.linalg.solve(self.normal_equations[0], reduction.T)

    def smoothing_variances(self, derivatives: Floats) -> Floats:
        """The squared bias that the penalty can be expected to give figures (Nychka 1988)."""
        basis = self.smooth.basis
        reduced = basis.reduction(self.n_tilts).T @ derivatives
        pull = np.linalg.solve(self.normal_equations[0], reduced)
        return (
            self.rows.mean(self.residuals**2)
            * basis.ridge(self.smooth.penalty, self.n_tilts)
            @ pull**2
        )

    @cached_property
    def residual_shares(self) -> Floats:
        rows, inverse = self.rows, self.inverse

        def leverage(run: slice) -> list[Floats]:
            jacobian = self.jacobian(rows.z[run])
            return [np.einsum("ij,ij->i", jacobian @ inverse, jacobian)]

        return rows.residual_shares(np.concatenate(rows.summarise(leverage)))

    @property
    def left_out_residuals(self) -> Floats:
        return self.residuals / self.residual_shares

    def oriented(self) -> "IndexFit":
        """The same fit, with the indices in order of importance and rising with the response."""
        if not self.count:
            return self
        rows, smooth = self.rows, self.smooth
        # Typical deviations, unlike standard ones, do not let a few extreme rows set the order.
        importance = np.diag(_steepness(self)) * smooth.link.bumps.scale**2
        order = np.argsort(-importance, kind="stable")
        spread = np.sqrt(rows.mean((rows.y - rows.mean(rows.y)) ** 2))
        flips = signs(self.vectors[:, order], rows.whitening, rows.slopes / (spread or 1.0))
        link = smooth.link.turned(order, flips)
        smooth = replace(smooth, link=link, basis=replace(smooth.basis, bumps=link.bumps))
        return IndexFit(rows, self.vectors[:, order] * flips, smooth)


def refine(
    fit: IndexFit, rounds: int = 3, steps: int = 6, widths: Sequence[float] = WIDTHS
) -> IndexFit:
    """Alternate between steps at a fixed smoothness and choosing the smoothness anew."""
    for _ in range(rounds):
        before = fit.smooth.score
        moved = descend(fit, steps)
        fit = IndexFit.at(fit.rows, _by_importance(moved), widths)
        if fit.rows.effective_size * np.log(before / fit.smooth.score) < 5:
            break
    return descend(fit, steps)


def descend(fit: IndexFit, steps: int) -> IndexFit:
    """Up to `steps` Gauss–Newton steps, each halved until the objective falls."""
    rows = fit.rows
    for _ in range(steps if fit.n_tilts else 0):
        solution = np.linalg.solve(*fit.normal_equations)
        tilt = fit.others @ solution[-fit.n_tilts :].reshape(fit.count, -1).T
        for halving in range(_HALVINGS):
            vectors = orthonormal(fit.vectors + tilt / 2**halving)
            smooth = refit_link(rows, rows.z @ vectors, fit.smooth)
            if smooth.objective < fit.smooth.objective:
                break
        else:
            return fit
        before, fit = fit, IndexFit(rows, vectors, smooth)
        if gain(before, fit) < _NEGLIGIBLE * max(1, fit.n_tilts / 4):
            break
    return fit


def gain(before: IndexFit, after: IndexFit) -> float:
    """How much better `after` fits at the same smoothness, on the scale of a χ² statistic."""
    return after.rows.effective_size * np.log(before.smooth.objective / after.smooth.objective)


def _by_importance(fit: IndexFit) -> Floats:
    """The same span, turned so that the link is steepest along the first index, and so on."""
    if fit.count < 2:
        return fit.vectors
    return fit.vectors @ np.linalg.eigh(_steepness(fit))[1][:, ::-1]


def _steepness(fit: IndexFit) -> Floats:
    """The cross-product of the link's gradient over a few thousand rows."""
    some = slice(None, None, -(-len(fit.rows.z) // 5_000))
    gradient = fit.smooth.link.gradient(fit.rows.z[some] @ fit.vectors)
    return (gradient.T * fit.rows.weights[some]) @ gradient
