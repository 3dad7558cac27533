"""Maximum likelihood and its statistics, against R, the paper and a Poisson regression."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from slicewise import InputError, LimitError, fit_table
from slicewise.datasets.crime import crime_2010
from slicewise.tables.design import Design, Factorised
from slicewise.tables.information import NearProduct, information
from slicewise.tables.likelihood import maximum_likelihood


@pytest.mark.parametrize("name", ["hair_eye_color", "titanic", "occupational_status", "crime_2010"])
def test_every_reference_fit_equals_r(shared, name):
    folder = shared / "reference" / "tables"
    reference = json.loads((folder / "expected.json").read_text())[name]
    counts = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1, usecols=-1)
    for r in reference["fits"].values():
        zeros = np.isin(np.arange(counts.size), r["structural_zeros"]).reshape(reference["shape"])
        fit = fit_table(counts.reshape(zeros.shape), r["model"], "ml", structural_zeros=zeros)
        assert_allclose(fit.expected.ravel(), r["expected"], atol=1e-6)
        assert fit.df == r["df"]
        for figure in ("pearson", "pearson_nonzero", "deviance"):
            assert getattr(fit, figure) == pytest.approx(r[figure], abs=1e-6)
        if fit.pvalue_method == "chi-squared":
            assert fit.pvalue == pytest.approx(r["pvalue_pearson_chi2"], rel=1e-6)


def test_table_2_of_the_paper():
    fit = fit_table(crime_2010(), method="ml")
    figures = (fit.pearson, fit.deviance, fit.pearson_nonzero, fit.df)
    assert figures == pytest.approx((43.32833, 42.86779, 35.82833, 16), abs=1e-5)
    assert fit.pvalue_method == "simulated"
    assert fit.pvalue < 0.001


@given(
    st.integers(0, 999), st.sampled_from([[(0, 1), (0, 2), (1, 2)], [(0, 1), (2,)], [(0,), (2,)]])
)
def test_fits_and_leverages_equal_a_poisson_regression(seed, margins):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(2, 10, (3, 4, 5))) + 1.0
    design = Design.of(margins, rng.random(counts.shape) > 0.1)
    x = np.hstack(
        [
            np.eye(counts.size)[np.broadcast_to(code, counts.shape)[design.live]]
            for code in design.codes
        ]
    )
    assert design.rank == np.linalg.matrix_rank(x)
    basis = np.linalg.svd(x)[0][:, : design.rank]
    glm = sm.GLM(counts[design.live], basis, sm.families.Poisson()).fit(tol=1e-12)
    expected = maximum_likelihood(counts, design)
    assert_allclose(expected[design.live], glm.mu, rtol=1e-7)
    leverage = Factorised(design, expected).variance() * expected
    assert_allclose(leverage[design.live], glm.get_hat_matrix_diag(), atol=1e-6)


@given(st.integers(0, 999), st.sampled_from([0.1, 0.2, 0.5]))
def test_the_rank_of_rows_by_columns_counts_their_separate_blocks(seed, share):
    live = np.random.default_rng(seed).random((9, 12)) < share
    rows, columns = np.nonzero(live)
    x = np.hstack([np.eye(9)[rows], np.eye(12)[columns]])
    assert Design.of([(0,), (1,)], live).rank == np.linalg.matrix_rank(x)


@pytest.mark.parametrize("pattern", ["scattered", "two blocks", "one cell apart", "triangle"])
def test_a_large_table_skips_the_factorisation_only_where_that_is_accurate(rng, pattern):
    rows, columns = np.indices((220, 260))
    live = {
        "scattered": rng.random(rows.shape) < 0.6,
        "two blocks": (rows < 100) == (columns < 100),
        "one cell apart": (rows == 0) == (columns == 0),
        "triangle": rows <= columns,
    }[pattern]
    weights = live * np.outer(rng.lognormal(0, 0.5, 220), rng.lognormal(0, 0.5, 260))
    design, gradient = Design.of([(0,), (1,)], live), weights * rng.normal(size=live.shape)
    chosen, exact = information(design, weights), Factorised(design, weights)
    assert isinstance(chosen, NearProduct) == (pattern == "scattered")
    assert_allclose(chosen.solve(gradient)[live], exact.solve(gradient)[live], atol=1e-7)
    assert_allclose(chosen.variance() * weights, exact.variance() * weights, atol=1e-3)


def test_a_large_three_way_model_gives_the_same_in_sparse_form(rng, monkeypatch):
    weights = rng.lognormal(size=(30, 30, 4)) * (rng.random((30, 30, 4)) > 0.1)
    design, gradient = Design.of([(0, 1), (0, 2), (1, 2)], weights > 0), weights * np.sin(weights)
    dense = Factorised(design, weights)
    monkeypatch.setattr("slicewise.tables.design.LEAST_SPARSE", 0)
    sparse = Factorised(design, weights)
    assert_allclose(sparse.variance() * weights, dense.variance() * weights, atol=1e-8)
    assert_allclose(sparse.solve(gradient), dense.solve(gradient), atol=1e-8)


def test_a_fit_on_the_boundary_is_reached_without_an_empty_margin():
    counts = np.array([[[0, 5], [3, 4]], [[6, 2], [7, 0]]])
    fit = fit_table(counts, "pairwise", "ml")
    assert_allclose(fit.expected, counts, atol=1e-6)
    assert fit.df == 0
    assert np.isnan(fit.pvalue)


def test_int32_counts_do_not_overflow():
    counts = np.array([[48000, 9000], [31000, 12000]], np.int32)
    exact = 1e5 * (48000 * 12000 - 9000 * 31000) ** 2 / (57000 * 43000 * 79000 * 21000)
    assert fit_table(counts).pearson == pytest.approx(exact)


def test_a_tiny_pvalue_stays_positive_and_a_two_by_two_table_has_no_odd_cell():
    fit = fit_table([[45, 2], [1, 44]])
    assert fit.pvalue == pytest.approx(3.0129e-19, rel=1e-4, abs=0)
    assert not fit.outliers.any()
    assert fit.summary().headline.startswith("The table shows an association")


def test_an_empty_row_is_left_out_and_named():
    table = crime_2010()
    padded = table.reindex([1.0, *table.index], fill_value=0)
    fit, plain = fit_table(padded, noise="poisson"), fit_table(table, noise="poisson")
    assert_allclose(fit.expected[1:], plain.expected)
    assert (fit.df, fit.whole_table.df) == (14, 16)
    assert "Left out unemployment 1.0 (empty)." in fit.notes


def test_structural_zeros_can_be_given_in_any_form(rng):
    counts = rng.poisson(30, (4, 4)).astype(float)
    quasi = fit_table(counts, "quasi-independence")
    assert quasi.df == 5
    assert not quasi.expected.diagonal().any()
    np.fill_diagonal(counts, np.nan)
    for zeros in ("diagonal", "missing", np.eye(4, dtype=bool), [(k, k) for k in range(4)]):
        assert_allclose(fit_table(counts, structural_zeros=zeros).expected, quasi.expected)


def test_the_diagonal_goes_by_labels_not_positions():
    table = crime_2010().set_axis(list("abcde")).set_axis(list("badcz"), axis=1)
    zeros = fit_table(table, "quasi-independence").structural_zeros
    assert np.argwhere(zeros).tolist() == [[0, 1], [1, 0], [2, 3], [3, 2]]


@pytest.mark.parametrize("method", ["robust", "ml", "ltcs", "lmwsr", "depth"])
@pytest.mark.parametrize(
    "counts",
    [[3, 4, 5], [[0, 0], [0, 5]], np.eye(4) * 7, np.eye(4) * 1.5, np.full((4, 4), 0.7)],
    ids=["one axis", "one cell", "diagonal", "diagonal amounts", "constant amounts"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_tables_get_a_finite_fit_and_no_flag(counts, method):
    fit = fit_table(counts, method=method)
    assert np.isfinite(fit.expected).all()
    assert method == "ml" or not fit.outliers.any()
    assert fit.summary().headline


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be one of"),
        ({"model": "saturated"}, "model must be"),
        ({"model": [(0, 2)]}, "model names axis 2"),
        ({"model": "unemployment + detecton"}, "Did you mean 'detection'"),
        ({"alpha": 5}, "alpha must lie"),
        ({"keep": 20}, "keep and rank_weights are for"),
        ({"method": "ltcs", "keep": 26}, "only 25 cells"),
        ({"method": "ltcs", "rank_weights": [1, 1]}, "must be 25 numbers"),
        ({"structural_zeros": [(1, 2)]}, "no cell's labels"),
        ({"structural_zeros": np.eye(4, dtype=bool)}, r"has shape \(4, 4\)"),
        ({"rows": "a"}, "give both rows and columns"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fit_table(crime_2010(), **options)


def test_sizes_past_the_limits_are_refused():
    from scipy.sparse import eye_array

    with pytest.raises(LimitError, match="10,000,000 cells"):
        fit_table(eye_array(100_000))
    with pytest.raises(LimitError, match="fit fewer margins"):
        fit_table(np.ones((60, 60, 60)), "pairwise")
    with pytest.raises(LimitError, match="at most 2,500 cells"):
        fit_table(np.ones((60, 60)), method="depth")
