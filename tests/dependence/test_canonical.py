import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency
from sklearn.utils.estimator_checks import parametrize_with_checks

from slicewise import CanonicalCorrelation, InputError, choose


def fit(*data, **options):
    return CanonicalCorrelation(**options).fit(*data)


@parametrize_with_checks([CanonicalCorrelation()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_correlations_and_weights_match_r(savings, expected):
    model, reference = fit(*savings), expected["savings"]
    assert_allclose(model.correlations_, reference["correlations"], atol=1e-10)
    signs = np.sign(model.x_weights_.iloc[0] * reference["x_weights"][0]).to_numpy()
    assert_allclose(model.x_weights_ * signs, reference["x_weights"], rtol=1e-8)
    assert_allclose(model.y_weights_ * signs, reference["y_weights"], rtol=1e-8)
    assert model.y_loadings_.index.tolist() == reference["y"]
    assert model.row_kind_ == "independent"


def test_redundant_and_constant_columns_are_left_out_by_name(savings, expected):
    x, y = savings
    model = fit(x.assign(rest=100 - x.pop15 - x.pop75, one=1.0, again=x.pop15), y)
    reference = expected["savings"]["correlations_with_redundant_column"]
    assert_allclose(model.correlations_, reference, atol=1e-8)
    assert model.ranks_ == (2, 3)
    assert model.data_notes_.left_out["one"] == "constant"
    assert len(model.data_notes_.left_out) == 3


def test_scores_have_the_stated_correlations_and_loadings(blocks):
    x, y = blocks()
    model = fit(x, y)
    u, v = model.transform(x, y)
    r, eye = np.diag(model.correlations_), np.eye(4)
    assert_allclose(np.cov(u.T, v.T), np.block([[eye, r], [r, eye]]), atol=1e-10)
    assert_allclose(model.y_loadings_, np.corrcoef(y.T, v.T)[:4, 4:], atol=1e-10)
    assert_allclose(model.transform(x[:1]), u[:1], atol=1e-12)
    loadings = model.x_loadings_.to_numpy()
    assert_array_equal(loadings.max(axis=0), np.abs(loadings).max(axis=0))


@given(st.integers(0, 2**32 - 1), st.integers(1, 6), st.integers(1, 6))
def test_row_order_units_and_shifts_change_nothing(seed, p, q):
    rng = np.random.default_rng(seed)
    x, y, order = rng.normal(size=(40, p)), rng.normal(size=(40, q)), rng.permutation(40)
    first = fit(x, y, rows="independent")
    second = fit((x * 10 ** rng.uniform(-4, 4, p))[order], y[order] * 100 + 1e9, rows="independent")
    assert_allclose(second.correlations_, first.correlations_, atol=1e-7)
    assert second.pvalue_ == pytest.approx(first.pvalue_, rel=1e-5)
    assert second.tested_.strongest == first.tested_.strongest
    assert second.n_significant_ == first.n_significant_


@pytest.mark.parametrize("dtype", [np.int32, np.float32, bool])
def test_narrow_types_give_the_double_precision_result(blocks, dtype):
    x, y = ((side > 0 if dtype is bool else 1e5 * side).astype(dtype) for side in blocks())
    assert_allclose(
        fit(x, y).correlations_, fit(x.astype(float), y.astype(float)).correlations_, atol=1e-13
    )


def test_single_columns_give_the_absolute_correlation(blocks):
    x, y = blocks(p=1, q=1, correlations=[-0.5])
    assert_allclose(fit(x, y[:, 0]).correlations_, [abs(np.corrcoef(x.T, y.T)[0, 1])])


def test_a_copied_column_gives_one_correlation_of_one(blocks):
    x, _ = blocks()
    model = fit(x, x[:, [2]])
    assert_allclose(model.correlations_, [1])
    assert model.n_significant_ == 1


def test_correlations_forced_to_one_are_marked_and_not_counted(blocks):
    x, y = blocks(40, 40, 10, ())
    model = fit(x, y)
    assert (model.n_forced_, model.n_significant_) == (10, 0)
    assert_allclose(model.correlations_, np.ones(10))
    assert np.isfinite(model.transform(x)).all()
    assert "must equal 1" in str(model.summary())


@pytest.mark.parametrize(("shape", "ridge"), [((30, 50, 70), "auto"), ((80, 6, 5), 0.5)])
def test_ridge_correlations_match_the_textbook_formula(blocks, shape, ridge):
    x, y = blocks(*shape)
    model, (n, p, q) = fit(x, y, ridge=ridge), shape
    assert model.ridges_ == ((p / (n - 1), q / (n - 1)) if ridge == "auto" else (0.5, 0.5))
    r = np.corrcoef(x.T, y.T)
    left = np.linalg.solve(r[:p, :p] + model.ridges_[0] * np.eye(p), r[:p, p:])
    right = np.linalg.solve(r[p:, p:] + model.ridges_[1] * np.eye(q), r[p:, :p])
    squares = np.sort(np.linalg.eigvals(left @ right).real)[::-1]
    assert_allclose(model.correlations_**2, squares[: min(q, n - 1)], atol=1e-10)
    assert_allclose(model.transform(x).var(axis=0, ddof=1), 1)


def test_many_pairs_match_a_plain_decomposition(blocks):
    x, y = blocks(2500, 110, 120)
    bases = [np.linalg.qr(side - side.mean(axis=0))[0] for side in (x, y)]
    model = fit(x, y)
    assert_allclose(model.correlations_, np.linalg.svdvals(bases[0].T @ bases[1]), atol=1e-10)
    assert model.x_weights_.shape == (110, 100)
    assert model.tested_.source == "the Tracy–Widom law"


def test_three_planted_pairs_are_counted_and_debiased(blocks):
    planted = [0.9, 0.8, 0.7]
    model = fit(*blocks(1000, 100, 150, planted), n_components="auto")
    assert model.n_significant_ == model.n_components_ == 3
    assert_allclose(model.debiased_correlations_[:3], planted, atol=0.05)
    assert model.correlations_[2] > 0.75
    assert np.isnan(model.debiased_correlations_[3:]).all()


def test_double_sparsity_drops_the_redundant_factors(blocks, rng):
    x, y = (np.hstack([s, s + 0.05 * rng.normal(size=s.shape)]) for s in blocks(200, 30, 40, ()))
    model = fit(x, y, drop_factors=True)
    assert model.ranks_ == (30, 40)
    assert model.tested_.band[1] == pytest.approx(0.7604, abs=1e-3)
    with pytest.raises(InputError, match="fewer columns than rows"):
        fit(x[:50], y[:50], drop_factors=True)


def test_two_text_columns_give_pearsons_statistic(rng):
    frame = pd.DataFrame({"a": rng.choice(list("pqr"), 300), "b": rng.choice(list("wxyz"), 300)})
    pearson = chi2_contingency(pd.crosstab(frame.a, frame.b)).statistic
    assert 300 * np.sum(fit(frame, "b").correlations_ ** 2) == pytest.approx(pearson)


def test_frames_names_and_files_agree_with_arrays(blocks, framed, tmp_path):
    x, y = blocks()
    frame, wanted = framed(x, y), fit(x, y)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in (
        (frame, "b*"),
        (choose(frame, "a0:a4"), ["b0", "b1", "b2", "b3"]),
        (pl.from_pandas(frame.iloc[:, :5]), y),
        (x, frame.iloc[:, 5:]),
        (pd.DataFrame(x), pd.DataFrame(y)),
        (tmp_path / "t.csv", "b0:b3"),
    ):
        model = pickle.loads(pickle.dumps(fit(*data)))
        assert_allclose(model.correlations_, wanted.correlations_, atol=1e-12)
        assert_allclose(model.transform(*data), wanted.transform(x, y), atol=1e-10)


def test_incomplete_rows_are_counted_in_frames_and_named_in_arrays(blocks, framed):
    x, y = blocks()
    y[17, 1] = np.nan
    model = fit(framed(x, y), "b*")
    assert (model.n_rows_, model.data_notes_.missing) == (199, {"b1": 1})
    with pytest.raises(InputError, match="row 17"):
        fit(x, y)


def test_unpaired_blocks_are_refused(blocks):
    x, y = blocks(50)
    with pytest.raises(InputError, match="50 rows, but Y has 49"):
        fit(x, y[:49])
    with pytest.raises(InputError, match="another order"):
        fit(pd.DataFrame(x), pd.DataFrame(y)[::-1])
    with pytest.raises(InputError, match="Every column of Y is constant"):
        fit(x, np.ones(50))


@pytest.mark.parametrize(
    "option",
    [
        {"rows": "iid"},
        {"lag": 1.5},
        {"ridge": -1},
        {"alpha": 2},
        {"n_components": 9},
        {"counts": "no"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(blocks, option):
    with pytest.raises(InputError, match=next(iter(option))):
        fit(*blocks(), **option)


@pytest.mark.parametrize(("sign", "word"), [(1, "higher"), (-1, "lower")])
def test_the_summary_says_which_way_the_columns_move(rng, sign, word):
    price, noise = rng.normal(size=(2, 200))
    model = CanonicalCorrelation().fit({"price": price, "sales": sign * price + noise}, "sales")
    assert f"links higher price with {word} sales." in model.summary().details[0]
