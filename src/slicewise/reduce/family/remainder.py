"""How many directions a second-order method sees: test what k indices leave, for k = 0, 1, ….

The classical tests take the other predictors' covariance to be the same wherever the indices lie,
which holds for normal predictors only. This test holds the indices fixed instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.reduce.design import Design
from slicewise.reduce.dimension import LEVEL, Columns, first_accepted
from slicewise.reduce.family.conditioning import Conditioned
from slicewise.reduce.family.spans import cached_runs, inverse_root, leverages, restored
from slicewise.reduce.family.terms import (
    ChiSquare,
    pair_products,
    row_products,
    slice_indicators,
    softened,
    squared_sum_test,
)
from slicewise.reduce.kernels import hessian_kernel
from slicewise.reduce.rows import Rows
from slicewise.reduce.slicing import Slices

MOST_DIMENSIONS = 6
MOST_TEST_ROWS = 40_000
_MOST_SLICES, _USUAL_SLICES = 10, 5
# Rows × slices × pairs of columns. Past this, half of the rows choose a few combinations of the
# columns, and the other half test those.
_MOST_CELLS, _FEWEST_COLUMNS = 4_000_000, 10
_ROUNDING = 1e-16
# Slices that the indices separate this well leave only the error of the fit's own form.
_SEPARATED = 1e-3


# What a method sees of the slices' means: nothing (SIR II), their square (SAVE), or all (DR).
Means = Literal["none", "squared", "full"]


@dataclass(frozen=True)
class RemainderTest:
    """One row per dimension tested, and the directions of 0, 1, … fitted indices."""

    table: Columns
    fitted: Sequence[Floats]

    def directions(self, level: float = LEVEL) -> Floats:
        """Those of the first dimension that is not rejected."""
        return self.fitted[first_accepted(self.table["pvalue"], level)]


@dataclass(frozen=True)
class Remainder:
    """What a method still sees in the predictors beside some indices."""

    fit: Conditioned
    means: Means

    @property
    def is_empty(self) -> bool:
        return not self._scores[0].size

    def test(self) -> ChiSquare:
        fit, rows, scores = self.fit, self.fit.rows, self._scores[0]
        if self.is_empty or fit.loss <= (_ROUNDING if fit.linear else _SEPARATED) * rows.total:
            return ChiSquare()
        features = pair_products(self._spread_scores)
        if self.means == "full":
            features = np.hstack([features, np.sqrt(self._trend_weight) * scores])
        features = fit.span.residuals(features)
        leverage = leverages(fit.span.regressors, rows, fit.span.mixing)
        if self._within_slices:
            leverage += leverages(fit.targets / np.sqrt(rows.total), rows)
        residuals = restored(self._residuals, leverage)
        terms = row_products(residuals, features)
        if fit.tilts.rank:
            self._allow_for_turns(terms, residuals, features)
        return squared_sum_test(float(np.trace(self.kernel)) * rows.total**2, terms, rows)

    def _allow_for_turns(self, terms: Floats, residuals: Floats, features: Floats) -> None:
        """Take from `terms` what turning the indices explains, as the statistic has lost it."""
        fit, rows, count = self.fit, self.fit.rows, self.fit.tilts.rank
        tilts = (fit.tilts.regressors @ fit.tilts.mixing).reshape(len(terms), -1)
        by_target = tilts.reshape(len(terms), -1, count)
        turns = np.einsum("im,imc->ic", residuals, by_target)
        overlap = tilts.T @ (features * rows.weights[:, None])
        overlap = overlap.reshape(-1, count, features.shape[1]).transpose(1, 0, 2)
        overlap = overlap.reshape(count, -1)
        for run in cached_runs(len(terms)):
            terms[run] -= turns[run] @ overlap
        # The turns have shrunk the residuals, and most where these are large: between slices.
        share = rows.mean(turns**2).sum() / rows.mean(residuals**2).sum()
        emphasis = rows.design.unit_weights(rows.weights) ** 2
        design_effect = rows.total * np.average(leverages(tilts, rows), weights=emphasis) / count
        share *= design_effect * rows.total / max(rows.total - fit.span.rank, 1)
        terms /= np.sqrt(max(1 - share, 0.05))

    @cached_property
    def kernel(self) -> Floats:
        """The method's kernel of the softened other predictors, with the indices held fixed."""
        squares = np.vstack([hessian_kernel(self._spread_scores, e) for e in self._shares.T])
        kernel, trends = squares.T @ squares, self._trends.T @ self._trends
        if self.means == "squared":
            # The test's null law has no room for this term, so noise must add nothing to it.
            values, axes = np.linalg.eigh(trends)
            kernel += axes * np.maximum(values - self._trend_noise(), 0) ** 2 @ axes.T
        return kernel + self._trend_weight * trends if self.means == "full" else kernel

    def leading(self, count: int, kernel: Floats | None = None) -> Floats:
        """The directions beside the indices in which most is left, in whitened units."""
        vectors = np.linalg.eigh(self.kernel if kernel is None else kernel)[1][:, : -count - 1 : -1]
        vectors = self.fit.other_vectors @ self._scores[1] @ vectors
        return vectors / np.linalg.norm(vectors, axis=0)

    def promising(self, count: int) -> Floats:
        """Orthonormal directions for other rows to test: the leading ones, and any trends."""
        trends = 0 if self.fit.linear else min(len(self._trends) - 1, 2)
        vectors = [
            self.leading(trends, self._trends.T @ self._trends),
            self.leading(count - trends),
        ]
        return np.linalg.qr(np.hstack(vectors))[0]

    def extended(self) -> Conditioned:
        """The best fit with one more index."""
        # With skewed predictors, the spread varies also beside the direction of a trend.
        kernels = [self.kernel] if self.fit.linear else [self.kernel, self._trends.T @ self._trends]
        starts = [self.fit.at(np.hstack([self.fit.vectors, self.leading(1, k)])) for k in kernels]
        return min(starts, key=lambda start: start.loss).settled()

    @cached_property
    def _shares(self) -> Floats:
        return self._residuals * (self.fit.rows.weights / self.fit.rows.total)[:, None]

    @cached_property
    def _trends(self) -> Floats:
        return self._shares.T @ self._scores[0]

    @cached_property
    def _spread_scores(self) -> Floats:
        """The scores whose products are tested."""
        scores = self._scores[0]
        return scores - self.fit.targets @ self._trends if self._within_slices else scores

    @property
    def _within_slices(self) -> bool:
        return self.means != "full" and not self.fit.linear

    @cached_property
    def _residuals(self) -> Floats:
        residuals = self.fit.residuals
        return self.fit.tilts.residuals(residuals.ravel()).reshape(residuals.shape)

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        """The other predictors, softened and whitened again, and the matrix that whitens them."""
        rows, others = self.fit.rows, self.fit.others
        exhausted = rows.mean(others**2).sum() <= _ROUNDING
        soft = softened(others * (not exhausted), rows)
        mixing = inverse_root(hessian_kernel(soft, rows.weights / rows.total))
        return soft @ mixing, mixing

    def _trend_noise(self) -> float:
        """What chance adds to the squared length of `_trends`."""
        rows, scores = self.fit.rows, self._scores[0]
        terms = (scores * residuals[:, None] for residuals in self._residuals.T)
        return sum(rows.design.variances(own, rows.block).sum() for own in terms) / rows.total**2

    @property
    def _trend_weight(self) -> float:
        # This gives the means' part of the statistic the same variance as the covariances'.
        return np.sqrt(2 * (self._scores[0].shape[1] + 1))


def affordable_rows(slices: Slices | None) -> int:
    """The most rows that the test takes."""
    return int(MOST_TEST_ROWS * min(_USUAL_SLICES / _n_targets(slices), 1))


def remainder_test(
    block: Block,
    design: Design,
    slices: Slices | None,
    means: Means,
    seed: int,
    at_least: int = 0,
    most: int = MOST_DIMENSIONS,
    level: float = LEVEL,
    effort: float = 1.0,
) -> RemainderTest:
    """Test each dimension until one is not rejected, and in any case those up to `at_least`.

    `effort` scales the work past which only a few combinations of the columns are tested.
    """
    rows, to_columns = _tested_rows(block, design, slices, means, seed, effort)
    fit = _unconditioned(rows, slices)
    vectors, results = [], []
    for dimension in range(min(rows.z.shape[1], most)):
        remainder = Remainder(fit, means)
        vectors.append(fit.vectors)
        results.append(remainder.test())
        accepted = any(result.pvalue > level for result in results)
        if (accepted and dimension >= at_least) or remainder.is_empty:
            break
        fit = remainder.extended()
    table = dict(zip(ChiSquare._fields, np.transpose(results), strict=True))
    fitted = [rows.to_directions(own) @ to_columns for own in (*vectors, fit.vectors)]
    return RemainderTest({"dimension": np.arange(len(results)), **table}, fitted)


def in_own_order(block: Block, design: Design) -> Rows:
    """Rows by their distance from the mean, so that no choice among them depends on the file."""
    rows = Rows.of(block, design)
    order = np.argsort(np.einsum("ij,ij->i", rows.z, rows.z), kind="stable")
    return Rows(block.take(order), rows.whitening, rows.z[order], design)


def _tested_rows(
    block: Block, design: Design, slices: Slices | None, means: Means, seed: int, effort: float
) -> tuple[Rows, Floats]:
    """The rows to test, and the map from directions in their columns to those in the block's."""
    rows = in_own_order(block, design)
    width = max(
        int(np.sqrt(4 * effort * _MOST_CELLS / (len(block) * _n_targets(slices)))), _FEWEST_COLUMNS
    )
    if rows.z.shape[1] <= width:
        return rows, np.eye(block.x.shape[1])
    folds = design.folds(rows.block, 2, seed) if design.n_clusters else np.arange(len(block)) % 2
    first = Rows(rows.block.take(folds == 0), rows.whitening, rows.z[folds == 0], design)
    vectors = Remainder(_unconditioned(first, slices), means).promising(width)
    second = replace(rows.block, x=rows.z @ vectors).take(folds == 1)
    if slices is None:  # The trend in the other columns would be mere noise to the test.
        second = replace(second, y=rows.linear_residuals[folds == 1])
    return Rows.of(second, design), rows.to_directions(vectors)


def _unconditioned(rows: Rows, slices: Slices | None) -> Conditioned:
    none = np.empty((rows.z.shape[1], 0))
    if slices is None:
        centred = rows.y - rows.mean(rows.y)
        targets = centred[:, None] / np.sqrt(rows.mean(centred**2) or 1.0)
        return Conditioned(rows, targets, none, linear=True)
    indicators = slice_indicators(_coarse(slices)[slices.of(rows.y)])
    return Conditioned(rows, indicators / np.sqrt(rows.mean(indicators)), none)


def _n_targets(slices: Slices | None) -> int:
    return 1 if slices is None else int(_coarse(slices).max()) + 1


def _coarse(slices: Slices) -> np.ndarray:
    """Each slice's part in the test, which joins neighbours where slices are many."""
    return Slices.at(slices.cuts, most_pools=_MOST_SLICES).pools if slices.ordered else slices.pools
