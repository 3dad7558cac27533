"""Test that a response is independent of some predictors, given all the others."""

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.family.controls import Controls
from slicewise.reduce.family.spans import Span, cached_runs, leverages, restored
from slicewise.reduce.family.terms import (
    ChiSquare,
    pair_products,
    row_products,
    softened,
    squared_sum_test,
)
from slicewise.reduce.rows import Rows, complement
from slicewise.reduce.selection import slice_functions
from slicewise.reduce.slicing import Slices
from slicewise.reduce.stepwise import ordered_whitener

# Larger groups have too many pairs for a test of their spread to have power.
_MOST_SPREAD_COLUMNS = 10


class ConditionalTest:
    """Tests orthonormal axes: the parts of some columns that the others leave."""

    def __init__(self, rows: Rows, slices: Slices, seed: int) -> None:
        roots = np.sqrt(rows.weights)
        self.functions = slice_functions(slices.of(rows.y), roots, slices.ordered) / roots[:, None]
        self.controls = Controls(rows, slices, seed)

    def __call__(self, axes: Floats) -> dict[str, float]:
        hypothesis, rows = _Hypothesis(self.controls, self.functions, axes), self.controls.rows
        scores = hypothesis.span.residuals(hypothesis.scores)
        trend, spread = hypothesis.test(scores), np.nan
        if scores.shape[1] <= _MOST_SPREAD_COLUMNS:
            spread = hypothesis.test(hypothesis.rest(pair_products(softened(scores, rows)))).pvalue
        both = trend.pvalue if np.isnan(spread) else min(2 * trend.pvalue, 2 * spread, 1.0)
        parts = {"trend_pvalue": trend.pvalue, "spread_pvalue": spread}
        return {**trend._asdict(), "pvalue": both, **parts}


class _Hypothesis:
    """The response's `functions`, with all but the `axes` held fixed."""

    def __init__(self, controls: Controls, functions: Floats, axes: Floats) -> None:
        self.controls, self.rows = controls, controls.rows
        self.scores, self.others = self.rows.z @ axes, complement(axes)
        curves = controls.curves(self.others, self.scores)
        self.span = Span.of(self._less_linear(curves), self.rows.block.weights)
        # Most links show in smooth functions of the response, which come first.
        self.emphasis = 1 / np.arange(1.0, functions.shape[1] + 1) ** controls.slices.ordered
        residuals = self.rest(functions.copy())
        whitener = ordered_whitener((residuals.T * self.rows.weights) @ residuals)
        self.residuals = residuals @ (whitener * np.sqrt(self.emphasis))
        self.row_leverage = None if self.rows.design.n_clusters else self._leverage(None)

    def test(self, features: Floats) -> ChiSquare:
        """Whether `features`, which the controls have left, vary with the response."""
        rows, leverage = self.rows, self.row_leverage
        if leverage is None:
            # As in the jackknife, leverage counts twice; for series, `inflation` has it once.
            leverage = 1 - (1 - self._leverage(features)) ** (1 if rows.design.serial else 2)
        sums = self.residuals.T @ (features * rows.weights[:, None])
        terms = row_products(self.residuals, restored(features, leverage))
        return squared_sum_test(float(np.vdot(sums, sums)), terms, rows, self.emphasis)

    def rest(self, values: Floats) -> Floats:
        """What the controls leave of `values`, which are overwritten."""
        return self.span.residuals(self._less_linear(values))

    def _less_linear(self, values: Floats) -> Floats:
        basis, weights = self.controls.basis, self.rows.block.weights
        weighted = basis if weights is None else basis * weights[:, None]
        slopes = self.others @ (self.others.T @ (weighted.T @ values))
        for run in cached_runs(len(values)):
            values[run] -= basis[run] @ slopes
        return values

    def _leverage(self, along: Floats | None) -> Floats:
        controls, rows = self.controls, self.rows
        whole = controls.leverage if along is None else leverages(controls.basis, rows, None, along)
        tested = leverages(self.scores / np.sqrt(rows.total), rows, None, along)
        return whole - tested + leverages(self.span.regressors, rows, self.span.mixing, along)
