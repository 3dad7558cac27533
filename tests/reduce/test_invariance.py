"""What must not change a reduction, and the inputs that break other tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.designs import MODELS
from slicewise import SIR, IndexRegressor, InputError

SEEDS = st.integers(0, 10**6)
ESTIMATORS = pytest.mark.parametrize(
    "make", [SIR, lambda **options: IndexRegressor(inference=False, **options)], ids=["SIR", "auto"]
)


def table(seed, n=300):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 4))
    return x, MODELS["bend"].response(x, rng.standard_normal(n)), rng


def frame(seed=0):
    x, y, _ = table(seed)
    return pd.DataFrame(x, columns=list("abcd")).assign(y=y)


def assert_same_inference(first, second, rtol=1e-7):
    assert_allclose(first.eigenvalues_, second.eigenvalues_, rtol=rtol, atol=1e-12)
    assert_allclose(first.eigenvalue_interval(), second.eigenvalue_interval(), rtol=rtol)
    assert_allclose(
        first.dimension_test_["pvalue"], second.dimension_test_["pvalue"], rtol=100 * rtol
    )
    for name in ("components_", "component_se_"):
        ours, theirs = (getattr(model, name) * model.scale_ for model in (first, second))
        assert_allclose(ours, theirs, atol=10 * rtol)


@given(SEEDS, st.sampled_from([0, 1, 9]))
def test_row_order_changes_nothing_even_with_ties(seed, digits):
    x, y, rng = table(seed)
    y, order = y.round(digits), rng.permutation(len(y))
    assert_same_inference(SIR().fit(x, y), SIR().fit(x[order], y[order]))


@given(SEEDS)
def test_units_shifts_and_rising_maps_change_nothing(seed):
    x, y, _ = table(seed)
    x = np.round(x * 1024) / 1024  # So that the shifted values are exact.
    moved = SIR().fit(x * [100, 1, 1e-6, 1] + [0, 1e9, 0, -5], np.exp(y))
    assert_same_inference(SIR().fit(x, y), moved, rtol=1e-5)


@given(SEEDS)
def test_frequencies_equal_repeated_rows(seed):
    x, y, rng = table(seed)
    counts = rng.integers(0, 4, len(y))
    repeated = SIR().fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert_same_inference(SIR().fit(x, y, counts), repeated)


@given(SEEDS, st.floats(1e-4, 1e6))
def test_the_scale_of_sampling_weights_changes_nothing(seed, factor):
    x, y, rng = table(seed)
    weights = rng.lognormal(size=len(y))
    first, second = (SIR(weight_kind="sampling").fit(x, y, w) for w in (weights, factor * weights))
    assert_same_inference(first, second)


def test_the_link_follows_row_order_and_units():
    x, y, rng = table(0)
    order, units = rng.permutation(len(y)), np.array([100, 1, 1e-3, 1])
    first = IndexRegressor().fit(x, y)
    second = IndexRegressor().fit((x * units + 1e4)[order], 50 * y[order] - 7)
    assert_allclose(second.predict(x * units + 1e4), 50 * first.predict(x) - 7, atol=1e-4)
    for name in ("effect", "effect_se", "linear", "linear_se"):
        assert_allclose(second.effects_[name] * units, 50 * first.effects_[name], rtol=1e-4)


@ESTIMATORS
def test_indices_rise_with_the_response_and_ignore_the_batch(make):
    x, y, _ = table(0)
    for response in (y, -y):
        model = make().fit(x, response)
        indices = model.transform(x)
        assert np.corrcoef(indices[:, 0], response)[0, 1] > 0.8
        assert_allclose(indices.var(axis=0), 1)
        assert_allclose(model.transform(x[5:6]), indices[5:6], atol=1e-12)


@ESTIMATORS
def test_redundant_columns_are_left_out_by_name(make):
    data = frame()
    extra = data.assign(twice=data["a"], one=1.0, rest=1 - data["b"] - data["c"])
    model = make().fit(extra, "y")
    assert set(model.data_notes_.left_out) == {"twice", "one", "rest"}
    assert_allclose(model.transform(extra), make().fit(data, "y").transform(data), atol=1e-6)


@ESTIMATORS
@pytest.mark.parametrize("dtype", [np.int32, np.float32, bool])
def test_other_number_types_give_the_float64_result(make, dtype):
    x, y, _ = table(0)
    x = np.maximum(x * 2, 0).astype(dtype)
    assert_allclose(
        make().fit(x, y).components_, make().fit(x.astype(float), y).components_, atol=1e-7
    )


@ESTIMATORS
def test_frames_count_incomplete_rows_and_name_identifiers(make):
    data = frame().assign(code=[f"{i:04}" for i in range(300)], kind=list("uvw") * 100)
    data.loc[3, "y"] = np.nan
    before = data.copy()
    model = make().fit(data, "y")
    pd.testing.assert_frame_equal(data, before)
    assert (model.n_rows_, model.data_notes_.missing) == (299, {"y": 1})
    assert model.data_notes_.left_out == {"code": "identifier"}
    assert model.feature_names_[-2:] == ["kind=v", "kind=w"]
    assert_allclose(make().fit(pl.from_pandas(data), "y").components_, model.components_, atol=1e-7)


def test_a_binary_response_has_one_direction():
    x, y, _ = table(0)
    model = SIR().fit(x, y > 0)
    assert (model.n_slices_, model.n_components_) == (2, 1)
    assert_array_equal(model.eigenvalues_[1:], 0)


def _with(values, position, value):
    values = values.copy()
    values[position] = value
    return values


@ESTIMATORS
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x, y: (x, _with(y, 7, np.nan)), "row 7"),
        (lambda x, y: (_with(x, (7, 2), np.inf), y), "x2.*infinite in row 7"),
        (lambda x, y: (x[:50], y[:49]), "50.*49"),
        (lambda x, y: (x[:0], y[:0]), "no rows"),
        (lambda x, y: (x, 0 * y), "same value"),
        (lambda x, y: (0 * x, y), "constant"),
        (lambda x, y: (pd.DataFrame(x, columns=["wage", *"bcd"]), "wages"), "wage"),
        (lambda x, y: (pd.DataFrame(x), pd.Series(y)[::-1]), "order"),
    ],
)
def test_bad_input_is_named(make, spoil, words):
    with pytest.raises(InputError, match=words):
        make().fit(*spoil(*table(0)[:2]))


def test_sir_sends_a_wide_table_to_the_sparse_method(rng):
    with pytest.raises(InputError, match="SparseSIR"):
        SIR().fit(rng.standard_normal((20, 30)), rng.standard_normal(20))


def _expected_failures(estimator):
    if isinstance(estimator, SIR):
        return {"check_sample_weight_equivalence_on_dense_data": "It has more columns than rows."}
    return {}


# A fixed count, since some checks fit pure noise and then expect at least one output column.
@parametrize_with_checks([SIR(1), IndexRegressor()], expected_failed_checks=_expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
