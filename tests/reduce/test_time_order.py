"""Rows that form a time series."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.designs import covered, dated
from slicewise import SIR, IndexRegressor, choose


def walks(rng, n=300, d=4):
    return rng.standard_normal((n, d)).cumsum(axis=0)


def test_rows_in_time_order_are_clustered_in_stretches(rng):
    x = rng.standard_normal((300, 2))
    y = x[:, 0] + rng.standard_normal(300) / 2
    data = pd.DataFrame(x, columns=["u", "v"]).assign(y=y)
    days = pd.date_range("2020-01-01", periods=300)
    expected = SIR().fit(data, "y", groups=np.arange(300) // 30).component_se_
    widening = SIR().fit(data.assign(day=days), "y").component_se_ / expected
    assert_allclose(widening, widening[0, 0])
    births = SIR().fit(data.assign(day=days[0] + pd.to_timedelta(rng.choice(9000, 300), "D")), "y")
    assert_allclose(births.component_se_, SIR().fit(data, "y").component_se_)


@pytest.mark.parametrize(
    ("name", "labels", "is_series"),
    [
        ("Year", np.arange(1950, 2010), True),
        ("year", np.arange(2010.0, 1950, -1), True),
        ("period", pd.period_range("2000", periods=60, freq="Q").astype(str), True),
        ("year", np.repeat([2020, 2021, 2022], 20), False),
        ("t", np.arange(60), True),
        ("id", np.arange(2001, 2061), False),
        ("id", np.arange(2001, 2061).astype(str), False),
        ("code", [f"200{k:02}a" for k in range(60)], False),
    ],
)
def test_years_and_quarters_count_as_time_if_each_occurs_once(rng, name, labels, is_series):
    data = pd.DataFrame(walks(rng, 60, 3), columns=["u", "v", "y"]).assign(**{name: labels})
    assert ("follow time" in str(SIR().fit(data, "y").summary())) == is_series


@pytest.mark.parametrize("n_complete", [60, 200])
def test_rows_that_are_left_out_take_up_no_stretch(rng, n_complete):
    x = rng.standard_normal((600, 3))
    data = dated(x).assign(y=x[:, 0] + rng.standard_normal(600) / 2)
    data.loc[20 : 619 - n_complete, "y"] = np.nan
    padded, trimmed = (SIR(1).fit(table, "y") for table in (data, data.dropna()))
    assert_allclose(padded.dimension_test_["pvalue"], trimmed.dimension_test_["pvalue"])
    assert_allclose(padded.component_se_, trimmed.component_se_)


MONTHS = pd.date_range("2000-01-01", periods=240, freq="MS")
LAYOUTS = {
    "an index of dates": lambda data: data.set_index(MONTHS),
    "an index of periods": lambda data: data.set_index(MONTHS.to_period("M")),
    "a named index": lambda data: data.set_index(pd.RangeIndex(1780, 2020, name="year")),
    "shuffled": lambda data: data.assign(day=MONTHS).sample(frac=1, random_state=0),
    "month names": lambda data: data.assign(month=MONTHS.strftime("%b %Y")),
    "an unnamed column": lambda data: data.assign(obs=MONTHS.strftime("%YM%m")),
    "dates not picked": lambda data: choose(data.assign(day=MONTHS), ["u", "v"]),
    "year and month": lambda data: choose(
        data.assign(year=MONTHS.year, month=MONTHS.month), drop=["year", "month"]
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_a_series_gives_the_same_errors(rng, layout):
    data = pd.DataFrame(walks(rng, 240, 3), columns=["u", "v", "y"])
    fits = (
        IndexRegressor().fit(own, "y") for own in (data.assign(day=MONTHS), LAYOUTS[layout](data))
    )
    assert_allclose(*(fit.effects_["linear_se"] for fit in fits), rtol=1e-6)


def states(rng, n_treated=15, n_states=30, n_years=40):
    """A panel with a treatment that has no effect, and errors that wander within each state."""
    state, year = np.divmod(np.arange(n_states * n_years), n_years)
    x, errors = rng.standard_normal(len(year)), walks(rng, n_years, n_states).T.ravel()
    treated = 1.0 * ((state < n_treated) & (year > 7))
    columns = {"year": 1980 + year, "treated": treated, "x": x, "y": x + 0.4 * errors}
    return pd.DataFrame({"state": [f"s{k:02}" for k in state], **columns})


@pytest.mark.parametrize("form", ["absorbed", "picked", "index"])
def test_a_long_panel_is_clustered_by_its_units(rng, form):
    data, absorb = states(rng), ["state", "year"] if form == "absorbed" else None
    picked = choose(data, ["treated", "x"])
    given = data.set_index(["state", "year"]) if form == "index" else picked
    expected = SIR().fit(picked, "y", groups="state", absorb=absorb).component_se_
    assert_allclose(SIR().fit(given, "y", absorb=absorb).component_se_, expected)


def test_found_units_count_only_if_rows_of_theirs_are_used_and_may_have_gaps(rng):
    data = states(rng)
    data.loc[data.state > "s19", "y"] = np.nan
    data.loc[3, "state"] = None
    model = IndexRegressor().fit(choose(data, ["treated", "x"]), "y")
    assert model.n_rows_ == 800
    assert "21 clusters" in " ".join(model.summary().notes)


def test_a_panel_keeps_its_units_as_predictors(rng):
    data = states(rng, n_states=12)
    model = IndexRegressor().fit(data.assign(y=data.y + 5 * (data.state < "s06")), "y")
    assert "state=s11" in model.narrow_columns_
    assert model.held_out_r2_ > 0.7


def test_a_treatment_is_judged_by_the_clusters_that_had_it(rng):
    options = {"absorb": ["state", "year"]}
    lone = IndexRegressor().fit(states(rng, 1), "y", **options)
    assert lone.marginal_effects().loc["treated"].isna().sum() == 4
    assert "No intervals for treated" in " ".join(lone.summary().details)
    assert np.isnan(SIR().fit(states(rng, 2), "y", **options).component_se_[0, 0])
    few = IndexRegressor().fit(states(rng, 4), "y", **options)
    reach = few.marginal_effects()["linear_upper"] - few.effects_["linear"]
    assert_allclose(reach / few.effects_["linear_se"], stats.t.ppf(0.975, [3, 29]))


def test_unrelated_random_walks_get_no_direction_and_honest_intervals(rng):
    found, ends = 0, []
    for _ in range(12):
        model = IndexRegressor().fit(dated(walks(rng)), walks(rng, d=1)[:, 0])
        found += model.n_components_ > 0
        ends.append(model.marginal_effects()[["linear_lower", "linear_upper"]].to_numpy())
    assert found <= 2
    assert covered(ends, np.zeros(48)) > 0.85


def test_a_link_between_wandering_series_is_still_found(rng):
    x = walks(rng)
    y = (x[:, 0] - x[:, 0].mean()) ** 2 + rng.standard_normal(300)
    model = IndexRegressor(inference=False).fit(dated(x), y)
    assert abs(model.correlations_[0, 0]) > 0.99


def test_the_widening_ignores_units_and_shifts(rng):
    x, y = walks(rng, 320), walks(rng, 320, 1)[:, 0]
    fits = (
        IndexRegressor(n_components=1).fit(dated(columns), response)
        for columns, response in ((x, y), (1e4 * x + 1e6, 1e4 * y))
    )
    first, second = (fit.effects_["linear_se"] for fit in fits)
    assert_allclose(first, second, rtol=1e-6)
