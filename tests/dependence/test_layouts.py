"""Rows that look like a time series and are not: sorted cross-sections, and panels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.calibration.dependence import districts
from benchmarks.calibration.dependence import panel as simulated_panel
from slicewise import CanonicalCorrelation, InputError, choose, independence_test
from slicewise.dependence.panel import within


@pytest.fixture
def panel(rng, framed):
    """30 units over 12 years. Only the units' and years' effects link the blocks."""
    shared = 3 * rng.normal(size=(30, 1, 3)) + rng.normal(size=(12, 3)).cumsum(axis=0)
    x, y = ((shared + rng.normal(size=(30, 12, 3)).cumsum(axis=1)).reshape(-1, 3) for _ in "xy")
    units, years = np.divmod(np.arange(360), 12)
    return framed(x, y, firm=[f"F{unit}" for unit in units], year=2000 + years)


@pytest.mark.parametrize("n", [200, 6000])
@pytest.mark.parametrize("key", ["y", "descending x", "rating"])
def test_a_sorted_cross_section_keeps_its_link(blocks, n, key):
    x, y = blocks(n, 3, 1, [0.5])
    y = np.clip(y.round(), -2, 2) if key == "rating" else y
    order = np.argsort(-x[:, 0] if key == "descending x" else y[:, 0], kind="stable")
    test = independence_test(x[order], y[order])
    assert "sorting by" in test.row_treatment
    assert test.pvalue < 1e-4


def test_sorting_by_a_column_outside_the_blocks_is_seen(rng, framed):
    size = np.sort(rng.normal(size=200))
    frame = framed(*(size[:, None] + rng.normal(size=(200, 2)) for _ in "xy"), size=size)
    assert "sorting by size" in independence_test(choose(frame, "a*"), "b*").row_treatment


def test_a_rising_index_among_random_walks_is_no_sorted_column(blocks, rng):
    x, y = (side.cumsum(axis=0) for side in blocks())
    y[:, 0] = rng.exponential(size=200).cumsum()
    assert independence_test(x, y).row_kind == "series"


def test_where_sorting_and_time_look_alike_the_user_is_asked(rng):
    y = np.sort(rng.random(200))
    with pytest.raises(InputError, match=r"order of 'y0'.*rows=\"series\""):
        independence_test(3 * y[:, None] + rng.normal(size=(200, 2)), y)


def test_scattered_dates_do_not_reorder_rows(blocks, framed, rng):
    x, y = (side.cumsum(axis=0) for side in blocks(correlations=()))
    born = pd.Timestamp("1950") + pd.to_timedelta(rng.choice(20_000, 200, replace=False), "D")
    assert (
        independence_test(framed(x, y, joined=born), "b*").pvalue == independence_test(x, y).pvalue
    )


def test_a_tiny_table_is_not_taken_for_a_series(blocks):
    assert independence_test(*blocks(5, 1, 1, ())).row_kind == "independent"


def test_named_rows_in_regions_are_compared_within_them(rng):
    table, y = districts(rng, correlations=[0.6])
    model = CanonicalCorrelation().fit(choose(table, "x*"), y)
    assert (model.row_kind_, model.n_significant_) == ("neighbours", 1)
    both = pd.DataFrame(np.hstack([table.filter(like="x"), y]))
    inside = (both - both.groupby(table.region).transform("mean")).to_numpy()
    wanted = CanonicalCorrelation(rows="independent").fit(inside[:, :3], inside[:, 3:])
    assert_allclose(model.tested_.correlations, wanted.correlations_)


def test_a_column_that_varies_only_between_regions_is_still_tested(rng):
    table, y = districts(rng)
    tax = rng.standard_normal(16)[pd.factorize(table.region)[0]]
    y[:, 0] += 5 * tax
    model = CanonicalCorrelation().fit(choose(table.assign(x0=tax), "x*"), y)
    assert model.pvalue_ <= 0.05
    assert "clusters" in model.row_treatment_


@pytest.mark.parametrize("columns", [[], ["region"]], ids=["regions", "stretches"])
def test_regions_alone_link_nothing(rng, columns):
    draws = [districts(rng, (200, 8, 8)) for _ in range(150)]
    draws = [(choose(table.drop(columns=columns), "x*"), y) for table, y in draws]
    assert sum(independence_test(*pair).pvalue <= 0.05 for pair in draws) <= 14
    assert all(independence_test(*pair, rows="independent").pvalue <= 0.05 for pair in draws[:3])


def test_names_tell_places_from_periods_and_arrays_take_the_users_word(rng):
    table, y = districts(rng)
    table = table.drop(columns="region")
    labelled = table.assign(name=[f"obs {row}" for row in range(len(y))])
    assert independence_test(labelled, y).row_kind == "series"
    told = independence_test(table.filter(like="x").to_numpy(), y, rows="neighbours")
    assert told.pvalue == independence_test(table, y).pvalue
    with pytest.raises(InputError, match="no lag"):
        independence_test(table, y, rows="neighbours", lag=1)
    with pytest.raises(InputError, match="needs 20 rows"):
        independence_test(table.filter(like="x")[:15], y[:15], rows="neighbours")


@pytest.mark.parametrize("kept", [1.0, 0.9])
def test_period_effects_do_not_link_the_blocks_of_a_wide_panel(rng, kept):
    assert sum(simulated_panel(12, 15, rng, width=30, kept=kept)["verdict"] for _ in range(60)) <= 8


def test_a_faint_trend_in_a_long_table_is_seen(blocks):
    x, y = (side + np.linspace(0, 0.2, 20_000)[:, None] for side in blocks(20_000, 2, 2, ()))
    assert independence_test(x, y).row_kind == "series"


def test_a_panel_is_found_however_it_is_laid_out(panel, rng):
    wanted = independence_test(panel, "b*")
    assert wanted.row_kind == "panel"
    assert wanted.pvalue > 0.01 > independence_test(panel, "b*", rows="independent").pvalue
    indexed = panel.set_index(["firm", "year"])
    for data, options in (
        ((panel.iloc[rng.permutation(360)], "b*"), {}),
        ((panel.sort_values("year"), "b*"), {}),
        ((indexed.iloc[:, :3], indexed.iloc[:, 3:]), {}),
        ((panel.rename(columns={"year": "round"}), "b*"), {"time": "round", "groups": "firm"}),
        ((choose(panel.drop(columns="year"), "a*"), "b*"), {}),
        ((indexed.to_numpy()[:, :3], indexed.to_numpy()[:, 3:]), {}),
    ):
        assert independence_test(*data, **options).statistic == pytest.approx(wanted.statistic)


def test_a_link_within_units_is_found_at_its_lag(panel, rng):
    panel["a0"] = rng.normal(size=360)
    panel["b0"] = panel.groupby("firm").a0.shift(1).fillna(0) + rng.normal(size=360)
    model = CanonicalCorrelation(lag=1).fit(panel, "b*")
    assert (model.n_rows_, model.n_significant_) == (330, 1)


def test_effects_vanish_exactly_in_an_unbalanced_panel(rng):
    units, periods = np.divmod(np.flatnonzero(rng.random(200) < 0.8), 10)
    effects = rng.normal(size=20)[units] + rng.normal(size=10)[periods]
    left = within(np.column_stack([effects, rng.normal(size=len(units))]), units, periods)
    assert not left[:, 0].any()
    assert_allclose(pd.Series(left[:, 1]).groupby(units).mean(), 0, atol=1e-8)


def test_clusters_keep_the_link_between_units(panel):
    test = independence_test(panel.drop(columns="year"), "b*", groups="firm")
    assert test.row_kind == "clusters"
    assert test.pvalue < 0.01


def test_panels_without_a_valid_test_are_refused_with_the_reason(panel):
    with pytest.raises(InputError, match=r"stacked in 4 units.*at least 5 ") as refusal:
        independence_test(panel[:48], "b*")
    assert "independent" not in str(refusal.value)
    assert independence_test(panel[:60], "b*").row_kind == "panel"
    with pytest.raises(InputError, match="not one series"):
        independence_test(panel, "b*", rows="series")
    with pytest.raises(InputError, match="Several rows share one year"):
        independence_test(choose(panel.drop(columns="firm").sort_values("year"), "a*"), "b*")
    with pytest.raises(InputError, match="own past"):
        independence_test(panel, lag=1)
