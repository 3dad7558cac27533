from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from slicewise.data.loop import map_merge
from slicewise.data.prepare import prepare
from slicewise.summaries import order, selection
from slicewise.summaries.order import SortedValues, order_statistics

N = 1500
COLUMNS = {
    "smooth": lambda rng: rng.normal(size=N),
    "sorted": lambda rng: np.sort(rng.standard_cauchy(N)),
    "falling": lambda rng: -np.arange(N) + 1e15,
    "ties": lambda rng: rng.poisson(2, N).astype(float),
    "mostly zero": lambda rng: rng.lognormal(size=N) * (rng.random(N) < 0.2),
    "constant": lambda rng: np.full(N, 2.5),
    "rare classes": lambda rng: np.where(np.arange(N) % 500 == 7, np.arange(N), -1.0),
}
WEIGHTS = {
    "none": lambda rng: None,
    "tenths": lambda rng: np.full(N, 0.1),
    "some zero": lambda rng: rng.integers(0, 3, N),
    "skewed": lambda rng: rng.lognormal(0, 4, N),
}


def streamed(patch, y, weights=None, *, rows=200, pivots=16, most_values=64):
    """Order statistics under limits so low that a small column takes the streamed route."""
    patch.setattr("slicewise.data.parts.CELLS_PER_PART", 2 * rows)
    patch.setattr(order, "MAX_SORTED_ROWS", 0)
    patch.setattr(selection, "PIVOTS", pivots)
    patch.setattr(selection, "MOST_VALUES", most_values)
    data, passes = prepare(pd.DataFrame({"x": y, "y": y}), "y", weights), []

    def counting(function, parts):
        passes.append(1)
        return map_merge(function, parts)

    counted = replace(data.table, in_memory=False, runner=counting)
    return order_statistics(replace(data, table=counted)), passes


def test_runs_of_a_small_column():
    runs = SortedValues.of(np.array([5.0, 1, 5, 3, 5])).runs(np.array([0, 1, 1.5, 3, 5, 9]))
    assert_array_equal(astuple(runs), [[1, 1, 3, 5, 5, 5], [0, 0, 1, 2, 2, 2], [1, 1, 2, 5, 5, 5]])


def test_weighted_quantiles_equal_numpys(rng):
    values, weights, shares = rng.normal(size=300), rng.random(300), np.linspace(0, 1, 23)
    known = SortedValues.of(values, weights)
    expected = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    assert_array_equal(known.runs(shares * known.total).values, expected)
    assert_allclose(known.total, weights.sum(), rtol=1e-13)


def test_whole_weights_equal_repeated_rows(rng):
    values, weights = rng.integers(0, 9, 60).astype(float), rng.integers(0, 4, 60)
    weighted, repeated = (
        SortedValues.of(values, 1.0 * weights),
        SortedValues.of(values.repeat(weights)),
    )
    assert_array_equal(astuple(weighted.distinct(9)), astuple(repeated.distinct(9)))
    assert weighted.distinct(len(np.unique(repeated.values)) - 1) is None


def test_weighted_runs_are_the_same_in_any_row_order(rng):
    values, weights, rows = (
        rng.integers(0, 5, 99).astype(float),
        rng.random(99),
        rng.permutation(99),
    )
    first, second = SortedValues.of(values, weights), SortedValues.of(values[rows], weights[rows])
    assert_array_equal(astuple(first.distinct(5)), astuple(second.distinct(5)))


@pytest.mark.parametrize("column", COLUMNS)
@settings(max_examples=8)
@given(
    weighting=st.sampled_from(list(WEIGHTS)),
    rows=st.integers(40, 400),
    pivots=st.sampled_from([2, 16, 200]),
    most=st.integers(1, 12),
)
def test_streamed_runs_equal_those_in_memory_exactly(column, weighting, rows, pivots, most):
    rng = np.random.default_rng(rows)
    y, weights = COLUMNS[column](rng), WEIGHTS[weighting](rng)
    expected = SortedValues.of(y, None if weights is None else 1.0 * weights)
    with pytest.MonkeyPatch.context() as patch:
        found, _ = streamed(patch, y, weights, rows=rows, pivots=pivots)
        assert found.total == expected.total
        assert (found.distinct(most) is None) == (expected.distinct(most) is None)
        if expected.distinct(most):
            assert_array_equal(astuple(found.distinct(most)), astuple(expected.distinct(most)))
        for ranks in (np.arange(-1, 12) / 10 * expected.total, rng.random(40) * expected.total):
            assert_array_equal(astuple(found.runs(ranks)), astuple(expected.runs(ranks)))


def test_cuts_and_their_neighbours_take_three_passes(monkeypatch, rng):
    y = rng.normal(size=40_000)
    found, passes = streamed(monkeypatch, y, rows=5000, pivots=400, most_values=20_000)
    cuts = np.arange(1, 10) * 4000.0
    assert found.distinct(10) is None
    for step in (0, 1, -64, 64):
        assert_array_equal(found.runs(cuts + step).values, np.sort(y)[cuts.astype(int) + step - 1])
    assert len(passes) == 3


def test_a_column_of_the_matrix_can_be_chosen(rng):
    x = rng.normal(size=(51, 3))
    assert order_statistics(prepare(x), 2).runs(np.array([26])).values == np.median(x[:, 2])
