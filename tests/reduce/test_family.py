"""SAVE, SIR II, directional regression and pHd."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

import slicewise as sw
from benchmarks.calibration.family import sampled, subspace_error
from benchmarks.designs import dated
from slicewise.data.prepare import prepare
from slicewise.reduce import kernels
from slicewise.reduce.family.polynomials import Polynomials
from slicewise.reduce.quadratic import quadratic_moments
from slicewise.reduce.sliced import summarise_slices
from slicewise.reduce.slicing import slice_response

METHODS = [sw.SAVE, sw.SIRII, sw.DirectionalRegression, sw.PHD]
TOO_WIDE = {"check_sample_weight_equivalence_on_dense_data": "it has more columns than rows"}
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def bowl(rng):
    return sampled("gaussian", "sym", rng, 400, 5)[:2]


def assert_same(first, second, rtol=1e-7):
    assert_allclose(first.eigenvalues_, second.eigenvalues_, rtol=rtol)
    assert_allclose(first.dimension_test_, second.dimension_test_, rtol=100 * rtol)


@parametrize_with_checks(
    [*(method(1) for method in METHODS), sw.PartialSIR(1), sw.SparseSIR(1)],
    expected_failed_checks=lambda model: {} if isinstance(model, sw.SparseSIR) else TOO_WIDE,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_kernels_match_their_definitions(rng):
    x, y, *_ = sampled("skewed", "mix", rng, 60, 3)
    data = prepare(x, y)
    sliced = summarise_slices(data, slice_response(data, 4))
    first = kernels.sir_kernel(sliced)
    assert_allclose(kernels.save_kernel(sliced), kernels.sir2_kernel(sliced) + first @ first)

    # Directional regression averages (2I − E[(z − z′)(z − z′)ᵀ | both slices])² over pairs.
    z, labels = (x - x.mean(axis=0)) @ sliced.whitening.matrix, sliced.slices.of(y)
    total = np.zeros((3, 3))
    for g, h in np.ndindex(4, 4):
        steps = (z[labels == g][:, None] - z[labels == h]).reshape(-1, 3)
        departure = 2 * np.eye(3) - steps.T @ steps / len(steps)
        total += len(steps) / 60**2 * departure @ departure
    assert_allclose(kernels.directional_kernel(sliced), total)


@pytest.mark.parametrize("growth", [0, 2])
def test_polynomials_know_their_gradients(growth, rng):
    indices = rng.standard_normal((30, 2))
    basis = Polynomials(indices, 400, growth)
    coefficients = rng.standard_normal((basis.values.shape[1], 3))
    for axis, step in enumerate(1e-6 * np.eye(2)):
        up, down = (Polynomials(indices + s, 400, growth).values for s in (step, -step))
        slopes = (up - down) @ coefficients / 2e-6
        assert_allclose(basis.gradients(coefficients)[:, :, axis], slopes, atol=1e-6)


@each_method
def test_a_symmetric_link_is_found_and_described(method, bowl):
    model = method().fit(pd.DataFrame(bowl[0], columns=list("abcde")).assign(y=bowl[1]), "y")
    assert subspace_error(model.components_[:1], [[1]]) < 0.25
    assert model.dimension_test_["pvalue"][0] < 1e-6
    assert "most correlated with a (" in model.summary().headline
    assert_allclose(model.transform(bowl[0]).std(axis=0), 1)


@pytest.mark.parametrize(
    ("design", "model"),
    [
        ("multivariate t", "sym"),
        ("skewed", "lin"),
        ("clustered", "null"),
        ("sampling weights", "sym"),
    ],
)
def test_the_dimension_is_rarely_too_large(design, model, rng):
    """The published tests fail most runs of these designs; 7 of 30 has a chance below 0.1%."""
    too_many = np.zeros(2)
    for _ in range(30):
        x, y, options, roles = sampled(design, model, rng, 400, 6)
        fits = (m(**options).fit(x, y, **roles) for m in (sw.SAVE, sw.DirectionalRegression))
        too_many += [fit.n_components_ > (model != "null") for fit in fits]
    assert too_many.max() < 7


def test_batches_of_units_give_the_variance_of_all_pairs(rng):
    units = rng.standard_normal((1500, 400)) * rng.lognormal(0, 0.5, (1500, 1))
    units *= np.linspace(0.2, 2, 400)
    gram = units @ units.T
    mean, half_variance = quadratic_moments(units)
    assert mean == pytest.approx(np.trace(gram))
    assert half_variance == pytest.approx(np.sum(gram**2) - np.sum(np.diag(gram) ** 2), rel=0.05)


def test_dated_rows_leave_the_test_its_power(rng):
    tables = [sampled("dated AR(0.5)", "sym", rng)[:2] for _ in range(10)]
    assert sum(sw.SAVE().fit(dated(x), y).n_components_ == 1 for x, y in tables) >= 8


def test_each_method_counts_what_it_can_see(rng):
    x, y, *_ = sampled("gaussian", "mix", rng, 1500, 5)
    tests = {
        m: m(2).fit(x, y).dimension_test_["pvalue"] for m in (sw.DirectionalRegression, sw.PHD)
    }
    assert tests[sw.DirectionalRegression][1] < 1e-9 < tests[sw.DirectionalRegression][2]
    assert tests[sw.PHD][0] < 1e-9 < tests[sw.PHD][1]


@each_method
def test_row_order_units_and_shifts_change_nothing(method, bowl, rng):
    x, y = bowl[0], bowl[1].round()
    order = rng.permutation(len(y))
    changed = (x * [100, 1, 1e-3, 1, 1] + [0, 1e9, 0, 0, 0])[order]
    assert_same(method().fit(x, y), method().fit(changed, y[order]), rtol=1e-5)


@given(st.sampled_from(METHODS), st.integers(0, 10_000))
def test_frequencies_stand_for_repeated_rows(method, seed):
    rng = np.random.default_rng(seed)
    x, y, *_ = sampled("gaussian", "sym", rng, 150, 3)
    counts = rng.integers(0, 4, 150)
    repeated = method(1).fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert_same(method(1).fit(x, y, counts), repeated)


@each_method
def test_the_scale_of_sampling_weights_changes_nothing(method, bowl, rng):
    weights = rng.uniform(1, 3, 400)
    assert_same(*(method(weight_kind="sampling").fit(*bowl, weights * c) for c in (1, 1e4)))


@each_method
def test_copies_of_rows_in_one_cluster_add_no_evidence(method, rng):
    x, y, *_ = sampled("gaussian", "null", rng, 150, 4)
    rows = np.arange(150).repeat(4)
    clustered = method().fit(x[rows], y[rows], groups=rows)
    assert_allclose(clustered.dimension_test_.loc[0], method().fit(x, y).dimension_test_.loc[0])
    assert clustered.classical_test_ is None


@each_method
def test_redundant_columns_are_left_out_by_name(method, bowl):
    frame = pd.DataFrame(bowl[0], columns=list("abcde"))
    model = method().fit(frame.assign(copy=frame.a, one=1.0), bowl[1])
    assert set(model.data_notes_.left_out) == {"copy", "one"}
    assert_same(model, method().fit(*bowl))


@each_method
def test_a_wide_table_is_tested_on_combinations_from_other_rows(method, rng):
    x, y, *_ = sampled("gaussian", "sym", rng, 3000, 80)
    pvalues = method(1).fit(x, y).dimension_test_["pvalue"]
    assert pvalues[0] < 1e-9 < pvalues[1]


def test_a_long_table_is_tested_on_a_sample(rng):
    model = sw.SAVE(inference=False).fit(*sampled("gaussian", "sym", rng, 41_000, 3)[:2])
    assert model.n_components_ >= 1
    assert "tested on a sample of" in str(model.summary())


def test_without_inference_a_given_count_is_not_tested(bowl):
    model = sw.SAVE(2, inference=False).fit(*bowl)
    assert model.components_.shape == (2, 5)
    assert model.dimension_test_.empty
    assert "no test was run" in model.summary().headline


def test_classes_that_differ_only_in_spread(rng):
    labels = rng.choice(["calm", "wild"], 600)
    x = rng.standard_normal((600, 4))
    x[labels == "wild", 2] *= 3
    assert sw.SAVE().fit(x, labels).correlations_[0, 2] > 0.99


def test_many_classes_keep_their_own_covariances(rng):
    x, labels = rng.standard_normal((800, 2)), np.arange(800) % 40
    z = (x - x.mean(axis=0)) @ np.linalg.inv(np.linalg.cholesky(np.cov(x.T, ddof=0))).T
    departures = np.array([np.cov(z[labels == c].T, ddof=0) - np.eye(2) for c in range(40)])
    expected = np.linalg.eigvalsh((departures @ departures).mean(axis=0))[::-1]
    assert_allclose(sw.SAVE().fit(x, labels.astype(str)).eigenvalues_, expected)


def test_a_response_that_copies_a_dummy_has_one_direction(rng):
    dummies = rng.random((300, 4)) < 0.3
    assert sw.SAVE().fit(dummies, dummies[:, 0]).n_components_ == 1


def test_phd_sees_nothing_in_an_exact_line(bowl):
    assert sw.PHD().fit(bowl[0], bowl[0] @ np.arange(5)).n_components_ == 0


def test_poorly_determined_directions_are_said_to_be(rng):
    x, y, *_ = sampled("gaussian", "sym", rng, 1000, 5)
    assert "poorly determined" not in str(sw.SAVE().fit(x, y).summary())
    x[0, 3] = 200  # One far row takes the leading direction.
    assert "poorly determined" in str(sw.SAVE().fit(x, y).summary())


@each_method
def test_bad_input_is_refused(method, bowl):
    x, y = bowl
    with pytest.raises(sw.InputError, match="same value in every row"):
        method().fit(x, np.full(400, 0.1))
    with pytest.raises(sw.InputError, match="SparseSIR"):
        method().fit(x[:5], y[:5])
    with pytest.raises(sw.InputError, match="at most 5"):
        method(6).fit(x, y)


def test_phd_refuses_unordered_classes(bowl):
    with pytest.raises(sw.InputError, match="numeric response"):
        sw.PHD().fit(bowl[0], np.array(list("abcd") * 100))
