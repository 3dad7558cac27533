"""The robust default, on counts, overdispersed counts and amounts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom

from slicewise import fit_table
from slicewise.datasets.crime import crime_2010
from slicewise.tables.design import Design
from slicewise.tables.outliers import screen


def means(shape, mean):
    cells = np.ones(())
    for size in shape:
        cells = np.multiply.outer(cells, np.linspace(1, 3, size))
    return cells * mean / cells.mean()


def error(fit, truth):
    return np.abs(fit.probabilities - truth / truth.sum()).sum() / 2


def test_the_two_outlying_cells_of_the_paper_s_table():
    fit = fit_table(crime_2010(), noise="poisson")
    cells = fit.outlying_cells
    assert cells[["unemployment", "detection", "observed"]].to_numpy().tolist() == [
        [9.8, 74.4, 1],
        [5.6, 50.4, 3],
    ]
    assert_allclose(cells.expected, [17.939344, 0.067623], atol=1e-6)
    assert (fit.pearson, fit.deviance, fit.df) == pytest.approx((19.35362, 20.44516, 14), abs=1e-5)
    assert_allclose(cells.residual**2, [12.93, 10.77], atol=0.01)  # Falls in G², by refitting.
    assert fit.pvalue == fit_table(crime_2010(), method="ml").pvalue


@pytest.mark.parametrize(
    ("shape", "mean", "model"),
    [((10, 10), 20, "independence"), ((30, 30), 1, "independence"), ((12, 12, 12), 20, "pairwise")],
)
def test_a_tenth_of_gross_cells_is_found(rng, shape, mean, model):
    truth, planted = means(shape, mean), rng.random(shape) < 0.1
    counts = rng.poisson(truth) + planted * 400
    fit = fit_table(counts, model)
    assert fit.outliers[planted].mean() >= 0.98
    assert fit.outliers[~planted].mean() <= 0.01
    if mean > 1:
        assert error(fit, truth) < error(fit_table(counts, model, "ml"), truth) / 5


def test_a_block_of_outliers_does_not_mask_itself(rng):
    counts = rng.poisson(means((6, 6), 28))
    counts[:2, :2] += 250
    assert np.argwhere(fit_table(counts).outliers).tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_many_outliers_do_not_widen_the_scale_until_they_vanish(rng):
    planted = rng.random((30, 30)) < 0.1
    fit = fit_table(rng.poisson(rng.gamma(5, means((30, 30), 2))) + 140 * planted)
    assert fit.noise == "overdispersed"
    assert fit.outliers[planted].mean() > 0.85
    assert not fit.outliers[~planted].any()


@pytest.mark.parametrize("side", [7, 40])
def test_overdispersed_tables_get_few_flags(rng, side):
    draws = (rng.poisson(rng.gamma(5, means((side, side), 10))) for _ in range(20))
    fits = list(map(fit_table, draws))
    assert {fit.noise for fit in fits} == {"overdispersed"}
    assert sum(fit.outliers.any() for fit in fits) <= 3
    assert np.mean([fit.spread for fit in fits]) == pytest.approx(0.47, rel=0.1)


@pytest.mark.parametrize(
    ("side", "runs", "draw"),
    [
        (4, 100, lambda rng, e: rng.poisson(rng.gamma(5, e / 5))),
        (4, 100, lambda rng, e: rng.gamma(2 * rng.poisson(e / 12), 0.37)),
        (25, 40, lambda rng, e: e * np.exp(0.3 * rng.standard_t(5, e.shape))),
    ],
    ids=["small and overdispersed", "sums of a few payments", "heavy tails"],
)
def test_clean_tables_hold_the_rate_of_false_alarms(rng, side, runs, draw):
    truth = means((side, side), 50)
    alarms = sum(fit_table(draw(rng, truth)).outliers.any() for _ in range(runs))
    assert binom.sf(alarms - 1, runs, 0.05) > 0.005


def test_a_heavy_tail_in_small_counts_does_not_pass_for_outliers(rng):
    margin, design = np.geomspace(1, 5, 10), Design.of([(0,), (1,)], np.ones((10, 10), bool))
    truth = 3 * np.outer(margin, margin) / margin.mean() ** 2
    tables = rng.poisson(truth * np.exp(0.3 * rng.standard_t(5, (600, 10, 10)))).astype(float)
    tables = [t for t in tables if t.any(axis=0).all() and t.any(axis=1).all()]
    alarms = [screen(t, design, "auto", 0.05, robust=True).outliers.any() for t in tables]
    assert np.mean(alarms) <= 0.08


def test_a_summary_without_a_flag_names_the_furthest_cell_and_the_way_to_more():
    fit = fit_table(crime_2010())
    assert not fit.outliers.any()
    assert fit.poisson_flags == fit_table(crime_2010(), noise="poisson").outliers.sum() == 2
    assert "unemployment 5.6, detection 50.4, with 3" in fit.summary().headline
    assert "2 cells do stand out: pass --noise poisson" in fit.summary().details[0]


def test_a_heavy_lower_tail_does_not_hide_a_cell_far_above_the_fit(shared):
    trade = pd.read_csv(shared / "data" / "tidy" / "trade.csv", index_col=0)
    trade.loc["MEX", "USA"] *= 1000  # Entered in thousands.
    fit = fit_table(trade, "quasi-independence")
    assert fit.outlying_cells.iloc[:, :2].to_numpy().tolist() == [["MEX", "USA"]]
    assert_array_equal(fit.outliers, np.abs(fit.residuals) > fit.threshold)


@pytest.mark.parametrize("noise", ["poisson", "overdispersed", "amounts"])
def test_the_short_cuts_of_a_large_table_keep_its_flags(rng, monkeypatch, noise):
    truth = means((500, 500), 20) * rng.lognormal(0, 0.5 * (noise != "poisson"), (500, 500))
    values = truth if noise == "amounts" else rng.poisson(truth)
    values += (rng.random(truth.shape) < 0.02) * 400
    quick = fit_table(values)
    monkeypatch.setattr("slicewise.tables.information.SHORTEST_LARGE_SIDE", np.inf)
    monkeypatch.setattr("slicewise.tables.stepping.SLIGHT_SHARE", 0)
    monkeypatch.setattr("slicewise.tables.cellwise.PIECE", values.size)
    full = fit_table(values)
    assert quick.noise == full.noise == noise
    assert np.count_nonzero(quick.outliers != full.outliers) <= full.outliers.sum() / 200
    assert np.median(np.abs(quick.residuals - full.residuals)) < 1e-3
    assert_allclose(quick.expected, full.expected, rtol=0.02)


@pytest.mark.parametrize("zeros", [0, 0.6])
def test_neither_outliers_nor_zeros_pass_for_a_heavy_tail(rng, zeros):
    truth, planted = means((25, 25), 50), rng.random((25, 25)) < 0.05
    flows = truth * np.exp(0.3 * rng.standard_t(5, truth.shape)) * (rng.random(truth.shape) > zeros)
    fit = fit_table(flows + planted * 200 * truth)
    assert fit.outliers[planted].mean() >= 0.9
    assert_array_equal(fit.outliers, np.abs(fit.residuals) > fit.threshold)


def test_without_a_flag_no_cell_is_left_out_of_the_fit(shared):
    path = shared / "data" / "tidy" / "powiats.csv"
    fit = fit_table(pd.read_csv(path), rows="unemployment_rate", columns="mean_wage")
    assert not fit.outliers.any()
    assert_allclose(fit.expected, fit.observed.mean(), rtol=0.1)  # The margins are nearly equal.
    assert fit.summary().headline.startswith("The table shows an association")


@given(st.integers(0, 999), st.sampled_from([1e-9, 0.37, 1e12]))
def test_amounts_do_not_depend_on_the_unit_and_have_no_pvalue(seed, unit):
    rng = np.random.default_rng(seed)
    flows = rng.lognormal(np.log(means((12, 15), 100)), 0.3) * (rng.random((12, 15)) > 0.1)
    flows[2, 3], flows[5, 6] = 1e4, 0.01
    fit, rescaled = fit_table(flows), fit_table(flows * unit)
    assert fit.outliers[2, 3]
    assert_array_equal(rescaled.outliers, fit.outliers)
    assert_allclose(rescaled.expected, fit.expected * unit, rtol=1e-6)
    assert np.isnan([fit.pvalue, rescaled.pvalue, fit.depth]).all()
    assert "p =" not in str(fit)


@pytest.mark.filterwarnings("error")
def test_an_empty_row_of_amounts_changes_nothing(rng):
    flows = rng.lognormal(np.log(means((5, 6), 100)), 0.3) * (rng.random((5, 6)) > 0.2)
    padded = fit_table(np.insert(flows, 2, 0, axis=0))
    assert_allclose(np.delete(padded.residuals, 2, axis=0), fit_table(flows).residuals, atol=1e-6)


def test_trade_is_taken_as_amounts_in_any_unit_even_when_rounded(shared):
    trade = pd.read_csv(shared / "data" / "tidy" / "trade.csv", index_col=0)
    for flows in (trade, trade.round(), (trade * 1e3).round(), (trade * 1e6).round()):
        fit = fit_table(flows, "quasi-independence")
        assert fit.noise == "amounts"
        assert np.isnan(fit.pvalue)
        assert fit.outliers.sum() < 30
    zeros = np.count_nonzero(flows == 0) - len(flows)
    assert f"leaves out {zeros:,} zeros" in fit.summary().details[0]


def test_large_counts_can_be_declared_and_counted_rows_need_not_be(rng):
    counts = rng.poisson(rng.lognormal(8, 1.5, (4, 4)))
    guessed = fit_table(counts)
    assert guessed.noise == "amounts"
    assert "--noise counts" in str(guessed).replace("\n", " ")
    assert fit_table(counts, noise="counts").pvalue < 1e-100
    rows = pd.DataFrame(np.argwhere(counts >= 0).repeat(counts.ravel(), axis=0), columns=["a", "b"])
    assert fit_table(rows, rows="a", columns="b").pvalue < 1e-100


@given(st.integers(0, 999), st.sampled_from([0.0, 0.4]))
def test_the_order_of_rows_and_columns_does_not_matter(seed, scatter):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(means((9, 14), 30) * rng.lognormal(0, scatter, (9, 14)))
    counts[1, 2] += 3000
    order = np.ix_(rng.permutation(9), rng.permutation(14))
    fit, shuffled = fit_table(counts), fit_table(counts[order])
    assert_array_equal(shuffled.outliers, fit.outliers[order])
    assert_allclose(shuffled.expected, fit.expected[order], rtol=1e-6)


def test_a_model_that_fits_few_cells_is_said_not_to_describe_the_table(rng):
    fit = fit_table(rng.poisson(rng.lognormal(8, 1, (6, 6))), noise="poisson")
    assert not fit.describes_table
    assert "does not describe" in fit.summary().headline


def test_the_input_is_unchanged_and_the_result_pickles(rng):
    counts = np.asfortranarray(rng.poisson(9, (4, 5)), np.float32)
    counts.flags.writeable = False
    fit = fit_table(counts)
    assert_array_equal(fit.expected, fit_table(counts.astype(int).tolist()).expected)
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
