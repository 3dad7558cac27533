import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.calibration.layers import panel
from slicewise import BinnedDensity, DensityLayers, InputError, LimitError, scan, smooth_counts
from slicewise.datasets.districts import districts
from slicewise.density import binning

VARIANTS = [{}, {"robust": True}, {"sparse": True}]


@pytest.fixture(scope="module")
def data():
    return districts(120)


@pytest.fixture(scope="module")
def model(data):
    return DensityLayers().fit(data, "year")


def totals(tables):
    return tables.sum(axis=(-2, -1))


@pytest.mark.parametrize("options", VARIANTS)
def test_partial_sums_are_densities_and_layers_sum_to_zero(data, options):
    model = DensityLayers(**options).fit(data, "year")
    partial_sums = model.base_ + model.layers_.cumsum(axis=0)
    for densities in (model.base_, model.densities_, partial_sums, model.squared_layers_):
        assert densities.min() > -1e-15
        assert_allclose(totals(densities), 1, atol=1e-10)
    assert_allclose(totals(model.layers_), 0, atol=1e-10)
    assert_allclose(partial_sums[-1] + model.remainder_, model.densities_, atol=1e-12)
    assert model.explained_ratio_[0] > 0.2


@pytest.mark.parametrize("columns", [["wage"], ["wage", "unemployment"]])
@pytest.mark.parametrize("robust", [False, True])
def test_all_layers_together_rebuild_each_period(data, columns, robust):
    model = DensityLayers(11, robust=robust).fit(data[columns], data["year"])
    assert_allclose(model.base_ + model.layers_.sum(axis=0), model.densities_, atol=1e-8)
    assert model.explained_ratio_.sum() == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("design", ["shift", "turn"])
def test_the_first_layer_follows_a_planted_change(rng, design):
    model = DensityLayers().fit(*panel(design, 2000, rng))
    assert model.explained_ratio_[0] > 0.8
    assert np.corrcoef(model.scores_["layer1"], model.periods_)[0, 1] > 0.98
    late, early = ([1], [-0.5]), ([-1], [0.5])
    if design == "turn":
        late, early = ([1], [1]), ([-1], [1])
    assert (
        model.evaluate(model.contrasts_[0], *late) > 0 > model.evaluate(model.contrasts_[0], *early)
    )


def test_periods_from_one_law_are_called_noise(rng):
    model = DensityLayers().fit(rng.standard_normal((1600, 2)), np.arange(1600) % 8)
    assert "by chance" in model.summary().headline


def test_squared_layers_of_one_column_are_its_squared_weight_functions(rng):
    x, period = panel("shift", 2000, rng)
    model = DensityLayers().fit(x[:, :1], period)
    components = model.components(0)
    squared = model.evaluate(model.squared_layers_, components.grid_)
    assert_allclose(squared, components.components_**2, atol=0.02)


def test_layers_follow_units_and_row_order(data, model):
    moved = data.sample(frac=1, random_state=0).assign(wage=lambda rows: 100 * rows.wage + 1e9)
    other = DensityLayers().fit(moved, "year")
    assert_allclose(other.layers_, model.layers_, atol=1e-7)
    assert_allclose(other.scores_, model.scores_, atol=1e-5)


def test_each_period_keeps_its_dependence_when_the_rows_drift(rng):
    period = np.repeat(range(6), 300)
    x = rng.standard_normal((1800, 2)) @ [[1, 0.8], [0, 0.6]] + 3 * period[:, None]
    draws = DensityLayers().fit(x, period).density(2).sample(4000)
    alone = BinnedDensity("simonoff").fit(x[period == 2]).sample(4000)
    assert rank_correlation(draws) > rank_correlation(alone) - 0.07


def rank_correlation(rows):
    return pd.DataFrame(rows).corr("spearman").iloc[0, 1]


def test_a_mass_of_zeros_keeps_its_share_in_each_period(rng):
    period, shares = np.repeat(range(4), 1000), np.array([0.1, 0.2, 0.3, 0.4])
    x = rng.lognormal(size=(4000, 2))
    x[np.arange(4000) % 1000 < 1000 * shares[period], 0] = 0
    model = DensityLayers().fit(x, period)
    found = [model.density(own).point_masses_["probability"][0] for own in model.periods_]
    assert_allclose(found, shares, atol=0.01)


def test_one_corrupt_period_turns_the_classical_layers_and_not_the_robust(rng):
    x, period = panel("turn", 2000, rng)
    x[period == 3] = 0.5 * x[period == 3] + [1.5, 0]
    classical, robust = (DensityLayers(robust=own).fit(x, period) for own in (False, True))
    clean = np.arange(8) != 3
    trends = [
        np.corrcoef(m.scores_["layer1"][clean], np.arange(8)[clean])[0, 1]
        for m in (classical, robust)
    ]
    assert robust.outlying_periods_ == [3]
    assert robust.scores_["layer1"].abs()[3] < classical.scores_["layer1"].abs()[3]
    assert np.abs(classical.scores_["layer1"]).idxmax() == 3
    assert trends[1] > 0.98


def test_sparse_layers_leave_alone_what_does_not_change(rng):
    period = np.repeat(range(8), 3000)
    x = rng.standard_normal(24_000)
    x[::3] = 6 + 0.1 * period[::3] + 0.3 * x[::3]
    dense, sparse = (DensityLayers(1, sparse=own).fit(x[:, None], period) for own in (False, True))
    calm = np.linspace(-2, 2, 40)
    noise = [np.abs(m.evaluate(m.contrasts_[0], calm)).max() for m in (dense, sparse)]
    assert noise[1] < noise[0] / 3
    assert sparse.explained_ratio_[0] > 0.9 * dense.explained_ratio_[0]


def test_curves_are_the_marginal_and_conditional_densities(model):
    period = model.density(2020)
    for given, own in ((None, period.marginal("wage")), ({0: 9}, period.conditional({0: 9}))):
        curves = model.curves("wage", given)
        assert_allclose(curves.loc[2020], own.evaluate(curves.columns), atol=1e-5)
    assert model.components("wage", {0: 9}).components_.shape == (2, 101)


def test_tables_are_matched_by_label_and_smoothed_as_simonoff_does(data):
    bands = data.assign(unemployment=data.unemployment // 4 * 4, wage=data.wage // 800 * 800)
    tables = {year: pd.crosstab(own.unemployment, own.wage) for year, own in bands.groupby("year")}
    assert len({table.shape for table in tables.values()}) > 1
    model = DensityLayers(11).fit_tables(tables)
    full = pd.crosstab(bands.unemployment, bands.wage)
    own = tables[2020].reindex_like(full).fillna(0)
    assert_allclose(model.densities_[7], smooth_counts(own, "simonoff").probabilities, atol=1e-12)
    assert_allclose(model.base_ + model.layers_.sum(axis=0), model.densities_, atol=1e-7)
    assert_allclose(model.cells_[1].mean(axis=1), full.columns)


def test_the_margins_of_tables_are_left_out_and_named(data):
    bands = data.assign(unemployment=data.unemployment // 4, wage=data.wage // 800).groupby("year")
    plain, whole = (
        DensityLayers().fit_tables(
            [pd.crosstab(t.unemployment, t.wage, margins=m) for _, t in bands]
        )
        for m in (False, True)
    )
    assert_allclose(whole.densities_, plain.densities_)
    assert "Left out wage 'All', which holds totals." in whole.summary().notes


def test_tables_with_text_labels_are_described_by_label():
    tables = [
        pd.DataFrame(
            [[900 - 100 * t, 200], [300, 100 + 100 * t]], ["farm", "shop"], ["low", "high"]
        )
        for t in range(5)
    ]
    details = DensityLayers(1).fit_tables(tables).summary().details[0]
    assert (
        "from around axis 0 = farm, axis 1 = low to around axis 0 = shop, axis 1 = high" in details
    )


def test_new_periods_and_further_rows_arrive_in_any_batches(data):
    bounds = {"unemployment": (0, 40), "wage": (2000, 10_000)}
    first, rest = data[data.year.isin([2014, 2016])], data[~data.year.isin([2014, 2016])]
    two, three = (DensityLayers(bounds=bounds).partial_fit(first, "year") for _ in range(2))
    two.partial_fit(rest, "year")
    three.partial_fit(rest[::2], "year").partial_fit(rest[1::2], "year")
    assert three.periods_ == list(range(2013, 2025))
    assert three.n_rows_ == len(data)
    assert_allclose(three.layers_, two.layers_, atol=1e-12)


def test_a_grid_planned_from_a_sample_is_the_same_when_streamed(data, tmp_path, monkeypatch):
    monkeypatch.setattr(binning, "PILOT_ROWS", 200)
    rows = data.assign(wage=data.wage.mask(data.index % 50 == 0))
    rows.to_parquet(tmp_path / "rows.parquet", row_group_size=333)
    held, streamed = (
        DensityLayers().fit(x, "year") for x in (rows, scan(tmp_path / "rows.parquet"))
    )
    assert "sample of" in held.remarks_[0]
    assert_allclose(streamed.layers_, held.layers_, atol=1e-12)


def test_a_period_with_too_few_rows_is_left_out_and_named(data):
    model = DensityLayers().fit(pd.concat([data, data[:2].assign(year=2030)]), "year")
    assert model.periods_[-1] == 2024
    assert "Left out 1 period with under 5 rows: 2030." in model.summary().notes


@pytest.mark.parametrize(
    ("fit", "error", "message"),
    [
        (
            lambda d: DensityLayers().fit(d[d.year == 2020], "year"),
            InputError,
            "at least 2 periods",
        ),
        (lambda d: DensityLayers(12).fit(d, "year"), InputError, "at most 11 layers"),
        (lambda d: DensityLayers().fit(d, d.year[::-1]), InputError, "different row labels"),
        (lambda d: DensityLayers().fit(d, np.arange(len(d))[1:]), InputError, "1,440 rows"),
        (lambda d: DensityLayers().fit(d, "wage"), LimitError, "fewer bins, columns or periods"),
        (lambda d: DensityLayers().fit_tables([[3, 4], [3, 4]]), InputError, "the same counts"),
        (lambda d: DensityLayers().fit_tables([[3, 4], [3, 4, 1]]), InputError, "period 1 has"),
        (lambda d: DensityLayers().fit_tables([[3, 4], [3, -4]]), InputError, "Period 1: The"),
    ],
)
def test_bad_input_is_named(data, fit, error, message):
    with pytest.raises(error, match=message):
        fit(data)


_TOO_WIDE = dict.fromkeys(
    ["check_n_features_in_after_fitting", "check_positive_only_tag_during_fit"],
    "it uses more than three columns",
)


@parametrize_with_checks(
    [DensityLayers()], legacy=False, expected_failed_checks=lambda _: _TOO_WIDE
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "labels", "is_time"),
    [
        ("region", ["PL21", "PL22", "PL41", "PL51"], False),
        ("when", ["2020Q1", "2020Q2", "2020Q3", "2020Q4"], True),
        ("wave", [1, 2, 3, 4], True),
    ],
)
def test_only_periods_are_described_as_time(rng, name, labels, is_time):
    wages = rng.standard_normal(1200) + np.repeat([0, 0.5, 1, 1.5], 300)
    panel = pd.DataFrame({name: np.repeat(labels, 300), "wage": wages})
    assert ("Over time" in str(DensityLayers().fit(panel, name).summary())) == is_time
