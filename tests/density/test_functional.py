import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.calibration.layers import GRID, WAVES, robust_trial, sparse_trial
from slicewise import FunctionalPCA, InputError

BELLS = np.array(
    [stats.norm(0.35 + 0.04 * r, 0.1 + 0.01 * (3 * r % 5)).pdf(GRID) for r in range(8)]
)
# From FPCA in scikit-fda 0.10.1 on 12 B-splines: variances, |ξ(0.3)|, and |scores| of curve 0.
SCIKIT_FDA = {
    0: [
        [0.56668750, 0.08880920, 0.00733856],
        [1.62116483, 0.89085728, 1.05083765],
        [1.12131718, 0.34696327, 0.06391215],
    ],
    1e-4: [
        [0.37881143, 0.03566951, 0.00155069],
        [1.34257407, 0.06061085, 0.04851842],
        [0.90586263, 0.21403455, 0.01388581],
    ],
}
VARIANTS = [{}, {"smoothing": 1e-4}, {"robust": True}, {"sparse": True}]


@pytest.fixture
def curves(rng):
    return 3 + rng.normal(0, [3, 2, 1], (60, 3)) @ WAVES + rng.normal(0, 0.1, (60, 101))


@pytest.mark.parametrize("smoothing", SCIKIT_FDA)
def test_the_values_of_scikit_fda(smoothing):
    model = FunctionalPCA(3, n_basis=12, smoothing=smoothing).fit(BELLS)
    found = [model.explained_variance_, model.evaluate(0.3)[:, 0], model.transform(BELLS)[0]]
    assert_allclose(np.abs(found), SCIKIT_FDA[smoothing], atol=1e-7)


def test_shares_mean_and_deviation():
    model = FunctionalPCA(3, n_basis=12).fit(BELLS)
    assert_allclose(model.explained_variance_ratio_, np.divide(SCIKIT_FDA[0][0], 0.66406937), 1e-5)
    model = FunctionalPCA(n_basis=50).fit(BELLS)
    assert_allclose(model.mean_, BELLS.mean(axis=0), atol=1e-4)
    assert_allclose(model.std_, BELLS.std(axis=0, ddof=1), atol=1e-4)
    assert "3 components explain 100%" in model.summary().headline


@pytest.mark.parametrize("options", VARIANTS)
def test_the_share_explained_is_what_the_rebuilt_curves_recover(curves, options):
    model = FunctionalPCA(2, **options).fit(curves)
    weights = model.curve_weights(curves) if model.robust else np.ones(60)
    rebuilt = model.inverse_transform(model.transform(curves))
    left, total = (weights @ np.trapezoid((curves - own) ** 2) for own in (rebuilt, model.mean_))
    assert 1 - left / total == pytest.approx(model.explained_variance_ratio_.sum(), abs=0.002)


@pytest.mark.parametrize("options", VARIANTS)
def test_the_fit_follows_units_shifts_and_row_order(rng, curves, options):
    model = FunctionalPCA(**options).fit(curves)
    moved = FunctionalPCA(grid=2000 + 4 * GRID, **options).fit(100 * rng.permutation(curves) + 1e6)
    assert_allclose(2 * moved.components_, model.components_, atol=1e-7)
    assert_allclose(moved.transform(100 * curves + 1e6) / 200, model.transform(curves), atol=1e-7)


def test_the_robust_fit_resists_outlying_curves_and_the_classical_does_not(rng):
    trials = pd.DataFrame([robust_trial(4, rng) for _ in range(10)])
    assert trials["robust angle"].mean() < 12 < 70 < trials["classical angle"].mean()
    assert trials["curves flagged"].min() == 4


def test_a_sparse_weight_function_is_zero_away_from_the_signal(rng):
    trials = pd.DataFrame([sparse_trial(rng) for _ in range(5)]).mean()
    assert trials["sparse angle"] < 9
    assert trials["zero where it should be"] > 0.9


def test_a_loose_bound_gives_the_ordinary_components(curves):
    loose = FunctionalPCA(sparse=True, bound=5).fit(curves)
    assert_allclose(loose.components_, FunctionalPCA().fit(curves).components_, atol=1e-8)


def test_whole_weights_are_repeats_to_the_robust_rule(rng, curves):
    repeats = rng.integers(0, 4, len(curves))
    weighted = FunctionalPCA(robust=True).fit(curves, sample_weight=repeats)
    repeated = FunctionalPCA(robust=True).fit(curves.repeat(repeats, axis=0))
    far = 10 * curves
    assert repeated.curve_weights(far).min() < 0.5
    assert_allclose(weighted.curve_weights(far), repeated.curve_weights(far))


def test_batches_and_whole_weights_equal_one_fit_to_all_rows(curves):
    whole = FunctionalPCA().fit(np.vstack([curves, curves[:25]]))
    batches = FunctionalPCA().partial_fit(curves).partial_fit(curves[:25])
    weighted = FunctionalPCA().fit(curves, sample_weight=1 + (np.arange(60) < 25))
    for model in (batches, weighted):
        assert_allclose(model.transform(curves), whole.transform(curves), atol=1e-9)
        assert_allclose(model.explained_variance_, whole.explained_variance_)


def test_years_in_the_header_are_the_grid_and_few_points_are_interpolated(rng):
    years = [2000, 2001, 2002, 2005, 2010, 2011, 2020]
    frame = pd.DataFrame(rng.standard_normal((20, 7)), columns=years).assign(code="x")
    model = FunctionalPCA(7).fit(frame)
    assert model.grid_.tolist() == years
    assert_allclose(model.inverse_transform(model.transform(frame)), frame[years], atol=1e-9)


def test_as_many_splines_as_points_do_not_swing_between_them(curves):
    model = FunctionalPCA(n_basis=101).fit(curves)
    assert np.abs(model.evaluate(np.linspace(0, 1, 1001))).max() < 1.7


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({}, BELLS[:1], "two curves"),
        ({}, BELLS[[0] * 70] + 0.1, "All curves are the same"),
        ({"n_components": 8}, BELLS, "at most 7"),
        ({"n_basis": 102}, BELLS, "only 101 points"),
        ({"grid": GRID[::-1]}, BELLS, "101 increasing numbers"),
        ({"robust": True}, BELLS[:4], "needs 5 curves"),
        ({"bound": 2}, BELLS, "only to a sparse fit"),
    ],
)
def test_bad_input_is_named(options, rows, message):
    with pytest.raises(InputError, match=message):
        FunctionalPCA(**options).fit(rows)


@parametrize_with_checks([FunctionalPCA()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
