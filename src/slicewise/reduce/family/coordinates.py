"""Tests that a response is independent of some predictors, given all the others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.reduce.design import Design
from slicewise.reduce.dimension import LEVEL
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
from slicewise.reduce.family.remainder import RemainderTest, remainder_test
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

        span = Span.of(beside(self._controls(others, scores)), rows.block.weights)
        residuals = span.residuals(beside(self._functions.copy()))
        residuals = residuals @ ordered_whitener((residuals.T * rows.weights) @ residuals)
        # Most links show in smooth functions of the response, which come first.
        emphasis = 1 / np.arange(1.0, residuals.shape[1] + 1) ** self.slices.ordered
        residuals *= np.sqrt(emphasis)

        def leverage(along: Floats | None = None) -> Floats:
            whole = self._leverage if along is None else leverages(self._unit, rows, None, along)
            tested = leverages(scores / np.sqrt(rows.total), rows, None, along)
            return whole - tested + leverages(span.regressors, rows, span.mixing, along)

        shared = None if rows.design.n_clusters else restored(residuals, leverage())

        def test(features: Floats) -> ChiSquare:
            full = shared
            if full is None:
                # As in the jackknife, the share counts twice; for series `inflation` has it once.
                kept = (1 - leverage(features)) ** (1 if rows.design.serial else 2)
                full = restored(residuals, 1 - kept)
            sums, terms = (
                residuals.T @ (features * rows.weights[:, None]),
                row_products(full, features),
            )
            return squared_sum_test(float(np.vdot(sums, sums)), terms, rows, emphasis)

        left = span.residuals(scores)
        trend, spread = test(left), np.nan
        if scores.shape[1] <= _MOST_SPREAD_COLUMNS:
            spread = test(span.residuals(beside(pair_products(softened(left, rows))))).pvalue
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

    def _controls(self, others: Floats, scores: Floats) -> Floats:
        """Smooth functions of what drives the response among the other columns, and of their size.

        Rows that are far out in the other columns tend to be so in the tested ones.
        """
        z, total = self.rows.z, self._effective_rows
        if not others.size:
            return np.ones((len(z), 1))
        clear, found = (_basis(self._whole.directions(level)) for level in (LEVEL, _INDEX_LEVEL))
        # An idle column can stand in for a curved function of the others, and so hide an index.
        unmoved = _least_cosine(others, clear) > _UNMOVED and _least_cosine(others, found) > 0.5
        if unmoved:
            vectors = _basis(found.T @ others)
        else:
            vectors = _basis(self._search(others).directions(_INDEX_LEVEL))
        few = vectors.shape[1] * z.shape[1] <= min(total / 8, _MOST_PRODUCTS)
        sizes = self._sizes - np.einsum("ij,ij->i", scores, scores)
        sizes = sizes[:, None] / (sizes[:, None] + others.shape[1])

        def curves(run: slice) -> Floats:
            indices = z[run] @ (others @ vectors)
            # The former span the curves of slightly turned indices too, and so allow for error.
            turned = few and not unmoved
            pairs = row_products(indices, z[run] @ others) if turned else pair_products(indices)
            return np.hstack(
                [Polynomials(indices, total).values, pairs, sizes[run], sizes[run] ** 2]
            )

        controls = np.empty((len(z), curves(slice(1)).shape[1]))
        for run in cached_runs(len(z)):
            controls[run] = curves(run)
        return controls

    @cached_property
    def _whole(self) -> RemainderTest:
        return self._search(np.eye(self.rows.z.shape[1]))

    def _search(self, axes: Floats) -> RemainderTest:
        # With few clusters, a test that allowed for them would miss indices.
        few, design = replace(self._few, x=self._few.x @ axes), Design(self.rows.design.sampling)
        return remainder_test(
            few, design, self.slices, "full", self.seed, most=_MOST_INDICES, level=_INDEX_LEVEL
        )

    @cached_property
    def _effective_rows(self) -> float:
        """The rows, or fewer if they come in clusters: it sets how rich the controls may be."""
        rows = self.rows
        if not rows.design.n_clusters:
            return rows.total
        return rows.total / max(rows.weights @ self._leverage / rows.z.shape[1], 1)

    @cached_property
    def _sizes(self) -> Floats:
        return np.einsum("ij,ij->i", self.rows.z, self.rows.z)

    @cached_property
    def _few(self) -> Block:
        return thinned(replace(self.rows.block, x=self.rows.z), _INDEX_ROWS)

    def _slopes(self, values: Floats) -> Floats:
        return self._weighted.T @ values

    @cached_property
    def _weighted(self) -> Floats:
        return self.rows.z * (self.rows.weights / self.rows.total)[:, None]

    @property
    def _unit(self) -> Floats:
        return self.rows.z / np.sqrt(self.rows.total)

    @cached_property
    def _leverage(self) -> Floats:
        return leverages(self._unit, self.rows)

    @cached_property
    def _functions(self) -> Floats:
        roots, labels = np.sqrt(self.rows.weights), self.slices.of(self.rows.y)
        return slice_functions(labels, roots, self.slices.ordered) / roots[:, None]

    @cached_property
    def _indicators(self) -> Floats:
        indicators = slice_indicators(self.slices.of(self.rows.y))
        return indicators / np.sqrt(self.rows.mean(indicators))


def _basis(directions: Floats) -> Floats:
    return np.linalg.qr(directions.T)[0]


def _least_cosine(space: Floats, vectors: Floats) -> float:
    """Of the angles between orthonormal `vectors` and an orthonormal `space`."""
    if vectors.shape[1] > space.shape[1]:
        return 0.0
    return float(np.linalg.svdvals(space.T @ vectors).min(initial=1))
