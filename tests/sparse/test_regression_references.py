"""SparseRegression against glmnet, and against the conditions that define its solution."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

from slicewise import SparseRegression


def assert_is_glmnets(model, fit):
    wanted = np.array(list(fit["coef"].values()))
    assert_allclose(model.coef_, wanted, atol=1e-8 * np.abs(wanted).max())
    assert_array_equal(model.coef_ == 0, wanted == 0)
    assert model.intercept_ == pytest.approx(fit["intercept"], rel=1e-7)
    assert model.converged_


@pytest.mark.parametrize(("key", "standardize"), [("fits", True), ("fits_unstandardized", False)])
def test_coefficients_are_glmnets(diabetes, expected, key, standardize):
    for fit in expected["diabetes"][key]:
        model = SparseRegression(fit["lambda"], fit["alpha"], standardize=standardize)
        assert_is_glmnets(model.fit(diabetes, "target"), fit)
        assert model.bound_ == pytest.approx(fit["l1_norm" if fit["alpha"] else "sum_of_squares"])


def test_a_bound_returns_its_penalty(diabetes, expected):
    for fit in expected["diabetes"]["fits"]:
        bound = fit["l1_norm" if fit["alpha"] else "sum_of_squares"]
        model = SparseRegression(l1_ratio=fit["alpha"], bound=bound).fit(diabetes, "target")
        assert model.penalty_ == pytest.approx(fit["lambda"], rel=1e-6)
        assert_is_glmnets(model, fit)


def test_cross_validation_is_glmnets(diabetes, expected):
    folds = PredefinedSplit(np.arange(len(diabetes)) % 10)
    for wanted in expected["diabetes"]["cv"]:
        model = SparseRegression(l1_ratio=wanted["alpha"], cv=folds).fit(diabetes, "target")
        found, length = model.validation_, len(wanted["lambda"])
        assert_allclose(found.penalties[:length], wanted["lambda"], rtol=1e-8)
        assert_allclose(found.errors[:length], wanted["mean_error"], rtol=1e-5)
        assert_allclose(found.standard_errors[:length], wanted["standard_error"], rtol=1e-5)
        assert found.penalty_min == pytest.approx(wanted["lambda_min"])
        assert model.penalty_ == pytest.approx(wanted["lambda_1se"])
        model.set_params(penalty="cv_min").fit(diabetes, "target")
        assert model.penalty_ == pytest.approx(wanted["lambda_min"])


@pytest.mark.parametrize("options", [{"penalty": 0}, {"bound": 165}, {"bound": 1e9, "l1_ratio": 0}])
def test_no_penalty_or_a_loose_bound_is_least_squares(diabetes, options):
    model = SparseRegression(**options).fit(diabetes, "target")
    design = np.column_stack([np.ones(len(diabetes)), diabetes.drop(columns="target")])
    wanted = np.linalg.lstsq(design, diabetes["target"])[0]
    assert_allclose([model.intercept_, *model.coef_], wanted, rtol=1e-8)
    assert model.penalty_ == 0


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_a_bound_of_zero_leaves_the_mean(diabetes, l1_ratio):
    model = SparseRegression(bound=0, l1_ratio=l1_ratio).fit(diabetes, "target")
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(diabetes["target"].mean())
    assert "No column" in model.summary().headline


def test_the_path_holds_the_fit_at_each_penalty(diabetes):
    path = SparseRegression().fit(diabetes, "target").path_
    for step in (5, 40, 80):
        single = SparseRegression(path.penalties[step]).fit(diabetes, "target")
        assert_allclose(path.coefs[step], single.coef_[path.columns], rtol=1e-6)
        assert path.intercepts[step] == pytest.approx(single.intercept_)
        assert path.bounds[step] == pytest.approx(single.bound_)
        assert path.n_selected[step] == len(single.selected_)


@given(
    shape=st.sampled_from([(60, 5), (200, 40), (45, 40), (30, 150), (450, 500)]),
    l1_ratio=st.sampled_from([0, 0.3, 1]),
    container=st.sampled_from([np.asarray, sparse.csr_array]),
    weighted=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_every_route_meets_the_conditions_of_optimality(shape, l1_ratio, container, weighted, seed):
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=shape) * (rng.random(shape) < 0.4)
    y = x[:, :3].sum(axis=1) + rng.standard_normal(len(x))
    weights = rng.uniform(0.2, 3, len(x)) if weighted else np.ones(len(x))
    model = SparseRegression(0.1, l1_ratio).fit(container(x), y, weights if weighted else None)
    shares = weights / weights.sum()
    spread, y_spread = (np.sqrt(shares @ (v - shares @ v) ** 2) for v in (x, y))
    residuals, z = y - model.predict(container(x)), model.coef_ * spread
    slopes = (shares * residuals) @ x / spread / 0.1 - (1 - l1_ratio) * z / y_spread
    assert shares @ residuals == pytest.approx(0, abs=1e-9)
    assert_allclose(slopes[z != 0], l1_ratio * np.sign(z[z != 0]), atol=1e-6)
    assert (np.abs(slopes[z == 0]) <= l1_ratio + 1e-6).all()
    assert model.converged_


@pytest.mark.parametrize("shape", [(80, 6), (40, 120)])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_held_out_errors_are_those_of_refitting(rng, shape, l1_ratio):
    x = rng.standard_normal(shape)
    y, folds = x[:, 0] + rng.standard_normal(len(x)), np.arange(len(x)) % 4
    model = SparseRegression(l1_ratio=l1_ratio, cv=PredefinedSplit(folds), penalties=[0.5, 0.1])
    errors = []
    for held in folds == np.arange(4)[:, None]:
        single = SparseRegression(0.1, l1_ratio).fit(x[~held], y[~held])
        errors.append(np.mean((y[held] - single.predict(x[held])) ** 2))
    found = model.fit(x, y).validation_
    assert found.errors[1] == pytest.approx(np.mean(errors), rel=1e-4)
    assert found.standard_errors[1] == pytest.approx(np.std(errors, ddof=1) / 2, rel=1e-3)
