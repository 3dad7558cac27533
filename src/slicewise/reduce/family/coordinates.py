"""Tests that a response is independent of some predictors, given all the others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.reduce.family.classical import save_tests
from slicewise.reduce.family.conditioning import (
    ChiSquare,
    Polynomials,
    Span,
    cached_runs,
    leverages,
    pair_products,
    restored,
    row_products,
    slice_indicators,
    softened,
    squared_sum_test,
)
from slicewise.reduce.family.remainder import remainder_test
from slicewise.reduce.family.second_order import unpooled
from slicewise.reduce.quadratic import weighted_chi2_pvalue
from slicewise.reduce.rows import Rows, complement, thinned
from slicewise.reduce.selection import slice_functions
from slicewise.reduce.sliced import sliced_rows
from slicewise.reduce.slicing import Slices
from slicewise.reduce.spectrum import Spectrum
from slicewise.reduce.stepwise import ordered_whitener

# Larger groups have too many pairs for a test of their spread to have power.
_MOST_SPREAD_COLUMNS = 10
_MOST_INDICES, _MOST_PRODUCTS, _INDEX_ROWS = 3, 90, 5_000
# Indices that keep this correlation without the tested columns need no new search.
_UNMOVED = 0.99
# A needless index costs little, and a missed one can spoil the level.
_INDEX_LEVEL = 0.25


@dataclass(frozen=True)
class Coordinates:
    """Rows and their slices.

    Each test takes orthonormal `axes`: the parts of the tested columns that the others leave.
    """

    rows: Rows
    slices: Slices
    seed: int

    def conditional(self, axes: Floats) -> dict[str, float]:
        """With the other columns held fixed, and smooth functions of their indices too."""
        rows, others = self.rows, complement(axes)
        scores: Floats = rows.z @ axes

        def beside(values: Floats) -> Floats:
            """Take the other columns' linear part out of `values`, in place."""
            slopes = others @ (others.T @ self._slopes(values))
            for run in cached_runs(len(values)):
                values[run] -= rows.z[run] @ slopes
            return values

        span = Span.of(beside(self._controls(others)), rows.block.weights)
        leverage = self._leverage - leverages(scores / np.sqrt(rows.total), rows)
        residuals = span.residuals(beside(self._functions.copy()))
        residuals = residuals @ ordered_whitener((residuals.T * rows.weights) @ residuals)
        if self.slices.ordered:  # Most links show in smooth functions of the response.
            residuals /= np.sqrt(np.arange(1, residuals.shape[1] + 1))
        full = restored(residuals, leverage + leverages(span.regressors, rows, span.mixing))

        def test(features: Floats) -> ChiSquare:
            sums = residuals.T @ (features * rows.weights[:, None])
            return squared_sum_test(float(np.vdot(sums, sums)), row_products(full, features), rows)

        scores = span.residuals(scores)
        trend, spread = test(scores), np.nan
        if scores.shape[1] <= _MOST_SPREAD_COLUMNS:
            spread = test(span.residuals(beside(pair_products(softened(scores, rows))))).pvalue
        both = trend.pvalue if np.isnan(spread) else min(2 * trend.pvalue, 2 * spread, 1.0)
        return trend._asdict() | {
            "pvalue": both,
            "trend_pvalue": trend.pvalue,
            "spread_pvalue": spread,
        }

    def sir(self, axes: Floats) -> dict[str, float]:
        """Cook's (2004) marginal coordinate test, under general and constrained conditions."""
        rows, count = self.rows, axes.shape[1]
        slopes = self._slopes(self._indicators)
        statistic = rows.total * np.sum((axes.T @ slopes) ** 2)
        weights = np.ones(len(self.slices) - 1)
        values = np.linalg.svdvals(slopes)[: len(weights)] ** 2
        weights[: len(values)] -= values

        residuals = self._indicators - rows.mean(self._indicators) - rows.z @ slopes
        terms = row_products(residuals, rows.z @ axes)
        terms -= rows.mean(terms)
        covariance = (terms.T * rows.weights) @ terms / rows.total
        return {
            "statistic": statistic,
            "pvalue": weighted_chi2_pvalue(statistic, np.trace(covariance), np.sum(covariance**2)),
            "normal_pvalue": weighted_chi2_pvalue(
                statistic, count * weights.sum(), count * weights @ weights
            ),
        }

    def save(self, axes: Floats) -> dict[str, float]:
        """Shao, Cook and Weisberg's (2007) test: SAVE's test of no direction, among the axes."""
        block = replace(self.rows.block, x=self.rows.z @ axes)
        sliced = sliced_rows(block, unpooled(self.slices))
        plain = Spectrum(np.ones(axes.shape[1]), np.eye(axes.shape[1]), sliced.whitening)
        test = save_tests(sliced, plain, block, ddof=0).iloc[0]
        pvalues = {"pvalue": test["general_pvalue"], "normal_pvalue": test["normal_pvalue"]}
        return {"statistic": test["statistic"], "df": test["df"], **pvalues}

    def _controls(self, others: Floats) -> Floats:
        """Smooth functions of what drives the response among the other columns."""
        z, total = self.rows.z, self.rows.total
        left, cosines, _ = np.linalg.svd(others.T @ self._vectors, full_matrices=False)
        # An idle column can stand in for a curved function of the others, and so hide an index.
        unmoved = len(cosines) == self._vectors.shape[1] and cosines.min(initial=1) > _UNMOVED
        indices = z @ (others @ (left if unmoved else self._search(others)))
        curves = pair_products(indices)
        if not unmoved and indices.shape[1] * z.shape[1] <= min(total / 8, _MOST_PRODUCTS):
            # These span the same curves of slightly turned indices, which makes up for their error.
            curves = row_products(indices, z @ others)
        return np.hstack([Polynomials(indices, total).values, curves])

    @cached_property
    def _vectors(self) -> Floats:
        return self._search(np.eye(self.rows.z.shape[1]))

    def _search(self, axes: Floats) -> Floats:
        if not axes.size:
            return np.empty((0, 0))
        few = replace(self._few, x=self._few.x @ axes)
        design = self.rows.design
        test = remainder_test(
            few, design, self.slices, "full", self.seed, most=_MOST_INDICES, level=_INDEX_LEVEL
        )
        return np.linalg.qr(test.directions.T)[0]

    @cached_property
    def _few(self) -> Block:
        return thinned(replace(self.rows.block, x=self.rows.z), _INDEX_ROWS)

    def _slopes(self, values: Floats) -> Floats:
        return self._weighted.T @ values

    @cached_property
    def _weighted(self) -> Floats:
        return self.rows.z * (self.rows.weights / self.rows.total)[:, None]

    @cached_property
    def _leverage(self) -> Floats:
        return leverages(self.rows.z / np.sqrt(self.rows.total), self.rows)

    @cached_property
    def _functions(self) -> Floats:
        roots, labels = np.sqrt(self.rows.weights), self.slices.of(self.rows.y)
        return slice_functions(labels, roots, self.slices.ordered) / roots[:, None]

    @cached_property
    def _indicators(self) -> Floats:
        indicators = slice_indicators(self.slices.of(self.rows.y))
        return indicators / np.sqrt(self.rows.mean(indicators))
