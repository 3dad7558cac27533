"""Stepwise choice of the regressors that explain functions of a sliced response.

Rows come multiplied by the roots of their weights, so that plain inner products are weighted ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from slicewise.arrays import Floats, Ints
from slicewise.reduce.concentrated import is_concentrated, resampling_pvalue
from slicewise.summaries.moments import group_sums

# A vector with less than this share of its sum of squares left repeats the chosen ones.
REPEATED = 1e-8
# Besides all variates at once, the first one, two and three are tested: most links need no more.
_LEADING = 3
# How many rows' worth of evidence favour a trend in the response over a rougher function of it.
_SMOOTH_PRIOR = 30.0
# Between these p-values, a concentrated column gets a second test, made for its kind.
_CERTAIN, _SUGGESTIVE = 1e-12, 0.02


@dataclass(frozen=True)
class Sampling:
    """The roots of the weights, what makes rows independent units, and `Design.inflation`."""

    roots: Floats
    frequencies: bool
    clusters: Ints | None
    inflation: float = 1.0

    @property
    def n_rows(self) -> float:
        return float(self.roots @ self.roots) if self.frequencies else float(len(self.roots))

    @property
    def n_units(self) -> float:
        return self.n_rows if self.clusters is None else self.clusters.max() + 1.0

    @property
    def is_plain(self) -> bool:
        """Whether rows are independent, and weights if any are frequencies."""
        return self.clusters is None and (self.frequencies or bool(np.all(self.roots == 1)))

    def units(self, terms: Floats) -> Floats:
        if self.clusters is not None:
            return group_sums(terms, self.clusters, int(self.n_units))
        return terms / self.roots[:, None] if self.frequencies else terms


@dataclass(frozen=True)
class Fit:
    """The response's functions, less their projection on `size` chosen vectors and the constant."""

    functions: Floats
    residuals: Floats
    size: int
    ordered: bool
    sampling: Sampling

    def variates(self) -> Floats:
        """Orthonormal residuals, those of the best explained functions first.

        They depend on the chosen vectors alone, so a candidate's test along them stays valid.
        """
        unexplained = self.residuals.T @ self.residuals
        prior = _SMOOTH_PRIOR * self.ordered / 2.0 ** np.arange(len(unexplained))
        axes = np.linalg.eigh(unexplained - np.diag(prior / self.sampling.n_rows))[1]
        return self.residuals @ (axes @ ordered_whitener(axes.T @ unexplained @ axes))

    @property
    def degrees(self) -> Ints:
        """The numbers of leading variates that are tested."""
        count = self.residuals.shape[1]
        leading = min(_LEADING if self.ordered else min(self.size, _LEADING), count - 1)
        return np.append(np.arange(1, leading + 1), count)

    def promise(self, correlations: Floats) -> Floats:
        """A normal score that ranks candidates, from their correlations with the variates."""
        degrees = self.degrees
        nested = np.arange(correlations.shape[1])[:, None] < degrees
        statistics = correlations**2 @ (nested * self.sampling.n_rows / degrees)
        spread = 2 / (9 * degrees)  # Wilson and Hilferty's cube root makes a χ² nearly normal.
        return np.max((np.cbrt(statistics) - 1 + spread) / np.sqrt(spread), axis=1)

    def pvalue(self, candidate: Floats, variates: Floats) -> float:
        """Whether a residual vector adds anything: Hotelling's test on independent units."""
        terms, sampling = candidate[:, None] * variates, self.sampling
        units = sampling.units(terms)
        degrees = self.degrees
        statistics = np.cumsum((terms.sum(axis=0) @ ordered_whitener(units.T @ units)) ** 2)
        spare = sampling.n_units * (1 - (self.size + 1) / sampling.n_rows) - degrees
        shares = np.minimum(statistics[degrees - 1] / sampling.n_units, 1)
        shares /= shares + (1 - shares) * sampling.inflation
        tails = special.betaincc(degrees / 2, np.maximum(spare, 1) / 2, shares)
        least = tails[spare >= 1].min(initial=1.0)
        if _CERTAIN < tails[0] < _SUGGESTIVE and degrees[0] == 1:
            least = min(least, self._concentrated_pvalue(candidate, variates[:, 0]))
        return float(len(degrees) * least)

    def _concentrated_pvalue(self, candidate: Floats, variate: Floats) -> float:
        roots = self.sampling.roots
        column, weights = candidate / roots, roots**2
        if not self.sampling.is_plain or not is_concentrated(column, weights):
            return 1.0
        fitted = (self.functions - self.residuals) @ (self.residuals.T @ variate) / roots
        return resampling_pvalue(column, variate / roots, fitted, weights)


class Stepwise:
    """A set of vectors that grows and shrinks; each enters and stays at a p-value of its own."""

    def __init__(self, functions: Floats, ordered: bool, sampling: Sampling) -> None:
        self.functions, self.ordered, self.sampling = functions, ordered, sampling
        self.vectors: dict[int, Floats] = {}
        self._refit()

    @property
    def fit(self) -> Fit:
        return Fit(self.functions, self.residuals, len(self.vectors), self.ordered, self.sampling)

    def residual(self, vectors: Floats) -> Floats:
        return vectors - self.basis @ (self.basis.T @ vectors)

    def add(self, vectors: dict[int, Floats]) -> None:
        self.vectors |= vectors
        self._refit()

    def grow(self, keys: Ints, pool: Floats, level: float, most: int) -> None:
        """Add the pool's columns one by one, the most promising first, while any passes."""
        left, residuals, added = self.residual(pool), self.residuals, dict[int, Floats]()
        least = REPEATED * squared_lengths(pool)
        while (size := len(self.vectors) + len(added)) < most:
            fit = Fit(self.functions, residuals, size, self.ordered, self.sampling)
            best = first_passing(fit, left, least, level)
            if best is None:
                break
            added[int(keys[best])] = pool[:, best]
            unit = left[:, best] / np.linalg.norm(left[:, best])
            left -= np.outer(unit, unit @ left)
            residuals = residuals - np.outer(unit, unit @ residuals)
        self.add(added)

    def prune(self, level: float, protected: set[int]) -> None:
        """Drop the vector that adds least to the others, until all that remain pass."""
        while keys := [key for key in self.vectors if key not in protected]:
            # A column of the dual basis is one vector's residual on all the others.
            duals = linalg.solve_triangular(self._triangle, self.basis.T)[1:]
            own = dict(zip(self.vectors, duals, strict=True))
            pvalues = [self._pvalue_without(own[key] / np.linalg.norm(own[key])) for key in keys]
            if max(pvalues) <= level:
                return
            del self.vectors[keys[int(np.argmax(pvalues))]]
            self._refit()

    def _pvalue_without(self, unit: Floats) -> float:
        residuals = self.residuals + np.outer(unit, unit @ self.functions)
        fit = Fit(self.functions, residuals, len(self.vectors) - 1, self.ordered, self.sampling)
        return fit.pvalue(unit, fit.variates())

    def _refit(self) -> None:
        stacked = np.vstack([self.sampling.roots, *self.vectors.values()]).T
        self.basis, self._triangle = linalg.qr(stacked, mode="economic", check_finite=False)
        self.residuals = self.residual(self.functions)


def first_passing(fit: Fit, candidates: Floats, least: Floats, level: float) -> int | None:
    """The most promising of the residual vectors that passes the test, if any does."""
    variates, lengths = fit.variates(), squared_lengths(candidates)
    usable = np.flatnonzero(lengths > least)
    promise = fit.promise((candidates.T @ variates)[usable] / np.sqrt(lengths[usable, None]))
    hopeful = np.count_nonzero(promise > -special.ndtri(level) - 1)
    # Rounding leaves a draw between copies of a column to the earlier one.
    order = usable[np.argsort(-promise.round(8), kind="stable")[:hopeful]]
    return next((int(j) for j in order if fit.pvalue(candidates[:, j], variates) <= level), None)


def squared_lengths(vectors: Floats) -> Floats:
    return np.einsum("ij,ij->j", vectors, vectors)


def ordered_whitener(scatter: Floats) -> Floats:
    """An upper triangle that whitens columns in their order, even if some are all but zero."""
    ridge = 1e-12 * np.trace(scatter) + np.finfo(float).tiny
    return np.linalg.inv(np.linalg.cholesky(scatter + ridge * np.eye(len(scatter)))).T
