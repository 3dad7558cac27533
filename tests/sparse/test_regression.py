import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from slicewise import InputError, SparseRegression, load, save


def test_the_columns_that_matter_are_selected_and_named(wages):
    model = SparseRegression().fit(wages, "wage")
    assert model.selected_ == ["school", "region=west", "age"]
    assert "school (+), region=west (+) and age (−)" in model.summary().headline
    assert model.score(wages, "wage") == pytest.approx(model.r2_)


def test_units_and_shifts_change_only_the_units_of_the_answer(wages):
    changed = wages.assign(school=wages["school"] * 100, age=wages["age"] + 1e9)
    changed["wage"] = changed["wage"] / 1000
    first, second = (SparseRegression().fit(frame, "wage") for frame in (wages, changed))
    assert second.selected_ == first.selected_
    assert_allclose(second.predict(changed) * 1000, first.predict(wages), rtol=1e-6)


def test_row_order_does_not_matter_at_a_given_penalty(wages):
    model = SparseRegression(0.1)
    wanted = model.fit(wages, "wage").coef_
    assert_allclose(model.fit(wages.sample(frac=1, random_state=0), "wage").coef_, wanted)


@pytest.mark.parametrize("dtype", [np.int8, bool, np.float32])
@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csc_matrix])
def test_narrow_types_give_the_float64_result(rng, dtype, container):
    x = (rng.integers(0, 100, (200, 4)) * (rng.random((200, 4)) < 0.5)).astype(dtype)
    y = x[:, 0] / x[:, 0].std() + rng.standard_normal(200)
    wanted = SparseRegression().fit(x.astype(float), y).coef_
    assert_allclose(SparseRegression().fit(container(x), y).coef_, wanted, rtol=1e-9)


def test_copies_and_constants_are_left_out_and_named(wages):
    model = SparseRegression().fit(wages.assign(months=12 * wages["age"], one=0.1), "wage")
    assert_allclose(model.coef_, [*SparseRegression().fit(wages, "wage").coef_, 0, 0])
    assert set(model.data_notes_.left_out) == {"months", "one"}


@pytest.mark.parametrize("width", [5, 40])
def test_shares_that_add_up_to_one_are_fitted(rng, width):
    shares = rng.dirichlet(np.ones(width), 300)
    y = shares[:, 0] / shares[:, 0].std() + 0.1 * rng.standard_normal(300)
    model = SparseRegression().fit(shares, y)
    assert model.selected_[0] == "x0"
    assert model.converged_
    assert model.held_out_r2_ > 0.98


def test_an_almost_exact_relation_is_followed_past_the_usual_grid(rng):
    x = rng.standard_normal((200, 3))
    model = SparseRegression().fit(x, x @ [1e5, 1, 0] + 0.01 * rng.standard_normal(200))
    # Errors are told apart down to 1e-13 of the response's variance, and so is the shrinkage.
    assert_allclose(model.coef_, [1e5, 1, 0], atol=2 * 1e5 * 1e-13**0.5)


def test_a_constant_response_gives_the_intercept(wages):
    model = SparseRegression().fit(wages.assign(wage=0.1), "wage")
    assert (model.selected_, model.intercept_) == ([], 0.1)
    assert "constant" in model.summary().headline


def test_missing_values_are_counted_in_frames_and_refused_in_arrays(wages):
    wages.loc[7, "wage"] = np.nan
    assert SparseRegression().fit(wages, "wage").n_rows_ == 299
    with pytest.raises(InputError, match="row 7"):
        SparseRegression().fit(wages[["school", "age"]].to_numpy(), wages["wage"].to_numpy())


def test_rows_are_never_paired_wrongly(wages):
    x, y = wages.drop(columns="wage"), wages["wage"]
    with pytest.raises(InputError, match=r"300.*299|299.*300"):
        SparseRegression().fit(x, y.to_numpy()[1:])
    with pytest.raises(InputError, match=r"labels|index"):
        SparseRegression().fit(x, y[::-1])


def test_a_response_of_two_classes_is_a_probability(wages):
    wages["wage"] = np.where(wages["wage"] > 21, "well paid", "poorly paid")
    model = SparseRegression().fit(wages, "wage")
    assert model.response_name_ == "wage=well paid"
    assert model.predict(wages).mean() == pytest.approx((wages["wage"] == "well paid").mean())
    with pytest.raises(InputError, match="3 classes"):
        SparseRegression().fit(wages, "region")


def test_a_sparse_matrix_is_never_made_dense(rng):
    x = sparse.random_array((4_000, 20_000), density=0.001, format="csr", rng=rng)
    y = 10 * x[:, :5].sum(axis=1) + 0.01 * rng.standard_normal(4_000)
    tracemalloc.start()
    model = SparseRegression(0.05).fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.05 * 8 * 4_000 * 20_000
    assert set(model.selected_) <= {f"x{j}" for j in range(5)}
    assert model.r2_ > 0.8


def test_stopping_short_is_said_once_and_kept_in_the_result(rng):
    x = rng.standard_normal((100, 1)) + 0.05 * rng.standard_normal((100, 30))
    with pytest.warns(ConvergenceWarning) as caught:
        model = SparseRegression(0.001, 0.5, max_iter=1).fit(x, x[:, 0] - x[:, 1])
    assert len(caught) == 1
    assert not model.converged_
    assert "short of convergence" in str(model.summary())


@pytest.fixture
def firms(rng):
    """Sixty firms, five rows each. The columns identify a firm but say nothing of a new one."""
    own = rng.standard_normal((60, 81)).repeat(5, axis=0)
    frame = pd.DataFrame(own + 0.05 * rng.standard_normal(own.shape)).add_prefix("x")
    return frame.rename(columns={"x0": "y"}).assign(firm=np.arange(60).repeat(5))


@pytest.mark.parametrize(
    ("options", "role"),
    [({}, "groups"), ({}, "time"), ({"cv": GroupKFold(5)}, "groups"), ({"folds": "blocks"}, None)],
)
def test_folds_that_follow_groups_or_time_do_not_leak(firms, options, role):
    assert SparseRegression().fit(firms.drop(columns="firm"), "y").held_out_r2_ > 0.9
    table, labels = (firms, {role: "firm"}) if role else (firms.drop(columns="firm"), {})
    assert SparseRegression(**options).fit(table, "y", **labels).held_out_r2_ < 0.3


def test_a_date_column_orders_the_folds_in_any_row_order(firms):
    dated = firms.assign(firm=pd.to_datetime(firms["firm"], unit="D"))
    model = SparseRegression().fit(dated.sample(frac=1, random_state=0), "y")
    wanted = SparseRegression().fit(firms, "y", time="firm").validation_
    assert "consecutive values of firm" in model.validation_.folds
    assert_allclose(model.validation_.errors, wanted.errors, rtol=1e-6)


def test_forward_folds_use_the_past_only(wages):
    ours = SparseRegression(cv=5, folds="forward").fit(wages, "wage").validation_
    theirs = SparseRegression(cv=TimeSeriesSplit(5)).fit(wages, "wage").validation_
    assert_allclose(ours.errors, theirs.errors, rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"penalty": -1}, "penalty"),
        ({"penalty": "best"}, "penalty"),
        ({"penalty": np.nan}, "penalty"),
        ({"penalty": 1, "bound": 1}, "not both"),
        ({"bound": -1}, "bound"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"cv": 1}, "cv"),
        ({"cv": "ten"}, "cv"),
        ({"cv": [([0, 1], [1, 2]), ([3, 4], [5])]}, "both training and test"),
        ({"folds": "yearly"}, "folds"),
        ({"penalty": 1, "folds": "yearly"}, "folds"),
        ({"penalties": [1, 0]}, "penalties"),
    ],
)
def test_a_bad_option_is_named(wages, options, words):
    with pytest.raises(InputError, match=words):
        SparseRegression(**options).fit(wages, "wage")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_a_wide_path_solved_on_few_columns_is_the_path_on_all(rng, form, l1_ratio):
    x = rng.standard_normal((450, 1_100)) * (rng.random((450, 1_100)) < 0.1)
    x[:, 1] += 3 * x[:, 0]
    y = 3 * x[:, 0] - x[:, 1] + x[:, 2:300].sum(axis=1) / 5  # Column 0 shows only beside column 1.
    z, y, grid = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std(), [0.2, 0.1, 0.02]
    model = SparseRegression(grid[-1], l1_ratio, penalties=grid).fit(form(x), y)
    expected = enet_path(z, y, l1_ratio=l1_ratio, alphas=grid, tol=1e-12, max_iter=10**5)[1].T
    assert np.count_nonzero(expected[-1]) > 200
    assert_allclose(model.coef_ * model.scale_, expected[-1], atol=1e-6)
    used = model.path_.columns
    assert_allclose(model.path_.coefs * model.scale_[used], expected[:, used], atol=1e-3)


@pytest.mark.parametrize("coded", [True, False])  # Files hold such a response in either form.
def test_a_saved_response_of_two_classes_keeps_its_name_and_score(wages, tmp_path, coded):
    wages["wage"] = np.where(wages["wage"] > 21, "well paid", "poorly paid")
    model = SparseRegression().fit(wages, "wage")
    expected = model.score(wages, "wage")
    model.response_term_ = replace(model.response_term_, coded=coded)
    save(model, tmp_path / "model.json")
    saved = load(tmp_path / "model.json")
    assert saved.response_name_ == "wage=well paid"
    assert saved.score(wages, "wage") == pytest.approx(expected)
