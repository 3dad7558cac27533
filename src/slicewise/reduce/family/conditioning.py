"""Hold a few indices fixed: regress functions of the response on smooth functions of them.

A test of what the indices leave multiplies these residuals by features of the other predictors,
from which the same functions are removed. It then errs only by the product of two fitting errors.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import special

from slicewise.arrays import Floats, Ints
from slicewise.reduce.design import CLUSTER
from slicewise.reduce.quadratic import quadratic_moments, tempered
from slicewise.reduce.rows import Rows, complement, orthonormal
from slicewise.summaries.moments import group_sums

# Indices are squeezed into the unit ball; this many standard deviations go to 0.7.
_RADIUS = 2.5
_MOST_DEGREE, _MOST_TERMS = 9, 60
_MOST_STEPS, _MOST_HALVINGS = 12, 3
_NEGLIGIBLE = 1e-9
_CACHED_ROWS = 2_048


@dataclass(frozen=True)
class Polynomials:
    """All monomials, up to some degree, of indices squeezed into the unit ball.

    They are bounded, so that far rows cannot sway a fit. With a `growth` of 2 they grow like
    squares instead, as an unbounded response needs.
    """

    indices: Floats
    n_rows: float
    growth: int = 0

    @cached_property
    def values(self) -> Floats:
        return self._monomials * self._radii**self.growth if self.growth else self._monomials

    def gradients(self, coefficients: Floats) -> Floats:
        """The derivatives of ``values @ coefficients``: rows × functions × indices."""
        n_rows, count = self.indices.shape
        lowered = _derivatives(count, self._degree) @ coefficients
        inner = self._monomials @ lowered.transpose(1, 2, 0).reshape(len(coefficients), -1)
        inner = inner.reshape(n_rows, -1, count)
        degrees = np.array([len(term) for term in _terms(count, self._degree)])
        radial = self._monomials @ ((self.growth - degrees)[:, None] * coefficients)
        inner += radial[:, :, None] * (self.indices / self._radii)[:, None, :]
        return inner * self._radii[:, :, None] ** (self.growth - 1)

    @cached_property
    def _radii(self) -> Floats:
        return np.sqrt(_RADIUS**2 + np.einsum("ij,ij->i", self.indices, self.indices))[:, None]

    @property
    def _degree(self) -> int:
        count, most = self.indices.shape[1], min(1.3 * np.sqrt(self.n_rows), _MOST_TERMS)
        fitting = [d for d in range(_MOST_DEGREE + 1) if comb(count + d, d) <= most]
        return max([2, *fitting])

    @cached_property
    def _monomials(self) -> Floats:
        squeezed = np.ascontiguousarray((self.indices / self._radii).T)
        terms = _terms(len(squeezed), self._degree)
        monomials = np.ones((len(terms), len(self.indices)))
        for term, position in list(terms.items())[1:]:
            np.multiply(monomials[terms[term[:-1]]], squeezed[term[-1]], out=monomials[position])
        return monomials.T


@cache
def _terms(count: int, degree: int) -> dict[tuple[int, ...], int]:
    """The position of each monomial, which is written as the list of its factors."""
    factors = (combinations_with_replacement(range(count), d) for d in range(degree + 1))
    return {term: at for at, term in enumerate(term for terms in factors for term in terms)}


@cache
def _derivatives(count: int, degree: int) -> Floats:
    """For each variable, the map from a polynomial's coefficients to its derivative's."""
    terms = _terms(count, degree)
    maps = np.zeros((count, len(terms), len(terms)))
    for term, position in terms.items():
        for at, variable in enumerate(term):
            maps[variable, terms[term[:at] + term[at + 1 :]], position] += 1
    return maps


@dataclass(frozen=True)
class Span:
    """The span of some regressors. Its orthonormal basis is ``regressors @ mixing``."""

    regressors: Floats
    mixing: Floats
    weights: Floats | None

    @classmethod
    def of(cls, regressors: Floats, weights: Floats | None) -> "Span":
        scaled = regressors if weights is None else regressors * np.sqrt(weights)[:, None]
        return cls(regressors, inverse_root(scaled.T @ scaled), weights)

    @property
    def rank(self) -> int:
        return self.mixing.shape[1]

    def coordinates(self, values: Floats) -> Floats:
        weighted = values if self.weights is None else (values.T * self.weights).T
        return self.mixing.T @ (self.regressors.T @ weighted)

    def residuals(self, values: Floats) -> Floats:
        fitted = self.regressors @ (self.mixing @ self.coordinates(values))
        return np.subtract(values, fitted, out=fitted)


def cached_runs(n_rows: int) -> list[slice]:
    """Runs of rows that fit the processor's cache."""
    return [slice(at, at + _CACHED_ROWS) for at in range(0, n_rows, _CACHED_ROWS)]


def inverse_root(scatter: Floats) -> Floats:
    """Columns M with M′·scatter·M = I, for all of the matrix that is not rounding error."""
    lengths = np.sqrt(np.diag(scatter))
    real = lengths > _NEGLIGIBLE * lengths.max(initial=0)
    factors = np.divide(1, lengths, out=np.zeros_like(lengths), where=real)[:, None]
    values, axes = np.linalg.eigh(factors * scatter * factors.T)
    kept = values > _NEGLIGIBLE
    return factors * axes[:, kept] / np.sqrt(values[kept])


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


def softened(scores: Floats, rows: Rows) -> Floats:
    """Rows of bounded length, in their old directions: heavy tails then carry no weight."""
    squares = np.einsum("ij,ij->i", scores, scores)
    soft = scores / np.sqrt(squares + (rows.mean(squares) or 1.0))[:, None]
    return soft - rows.mean(soft)


def pair_products(scores: Floats) -> Floats:
    """The upper triangle of each row's outer product, scaled to keep its length."""
    first, second = np.triu_indices(scores.shape[1])
    return scores[:, first] * scores[:, second] * np.where(first == second, 1, np.sqrt(2))


def row_products(first: Floats, second: Floats) -> Floats:
    """Each column of `first` times each of `second`."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def slice_indicators(labels: Ints) -> Floats:
    """A column of 0 and 1 for each slice that has rows."""
    return (labels[:, None] == np.unique(labels)).astype(float)


def leverages(
    regressors: Floats, rows: Rows, mixing: Floats | None = None, along: Floats | None = None
) -> Floats:
    """The share of each row's residual variance that a fit takes away.

    The regressors are orthonormal, or `mixing` makes them so. With clusters, it is the share of
    a cluster's sum of residuals, or of their products with the columns of `along`.
    """

    def mixed(some: Floats) -> Floats:
        return some if mixing is None else some @ mixing

    if rows.design.n_clusters:
        clusters = rows.block.labels[CLUSTER]
        along = np.ones((len(clusters), 1)) if along is None else along
        totals = np.bincount(clusters, rows.weights * np.einsum("ij,ij->i", along, along))
        sums = (group_sums(regressors, clusters, len(totals), rows.weights * f) for f in along.T)
        taken = sum(np.sum(mixed(own) ** 2, axis=1) for own in sums)
        return (taken / np.where(totals > 0, totals, 1))[clusters]
    if rows.design.sampling:
        # A heavy row pulls the fit to itself, and passes its noise on to the light ones.
        basis = mixed(regressors)
        passed = basis @ ((basis.T * rows.weights**2) @ basis)
        return np.einsum("ij,ij->i", 2 * rows.weights[:, None] * basis - passed, basis)
    runs = (mixed(regressors[run]) for run in cached_runs(len(regressors)))
    return np.concatenate([np.einsum("ij,ij->i", basis, basis) for basis in runs])


def restored(residuals: Floats, leverage: Floats) -> Floats:
    """Residuals with the variance that they had before the fit."""
    return residuals / np.sqrt(np.maximum(1 - leverage, 0.05))[:, None]


class ChiSquare(NamedTuple):
    statistic: float = 0.0
    df: float = 0.0
    pvalue: float = 1.0


def squared_sum_test(
    statistic: float, terms: Floats, rows: Rows, emphasis: Floats | None = None
) -> ChiSquare:
    """Test that `terms` have mean 0. `statistic` is the squared length of their weighted sum.

    It is scaled to the χ² law that has its mean and variance. If the terms were given unequal
    variances on purpose, in the ratios of `emphasis`, the law has the skewness that follows too.
    """
    design, weights = tempered(rows.design), rows.block.weights
    mean, half_variance = quadratic_moments(design.units(terms, rows.block))
    if weights is not None and not design.sampling and not design.n_clusters:
        # The rows that a frequency stands for form pairs with one another, too.
        half_variance += weights * np.maximum(weights - 1, 0) @ np.sum(terms**2, axis=1) ** 2
    if half_variance <= _NEGLIGIBLE * mean**2:
        return ChiSquare()
    degrees = mean**2 / half_variance
    if emphasis is not None:
        degrees *= (np.sum(emphasis**2) ** 2 / (emphasis.sum() * np.sum(emphasis**3))) ** 2
    scaled = max(degrees + (statistic - mean) * np.sqrt(degrees / half_variance), 0.0)
    return ChiSquare(scaled, degrees, float(special.chdtrc(degrees, scaled)))
