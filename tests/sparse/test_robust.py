from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse

from slicewise import InputError, SparseComponents, load, save
from slicewise.datasets.factors import budgets, normal_factors, spending_factors
from slicewise.sparse import fit_row_rule

DESIGNS = {
    "continuous": (partial(normal_factors, outlying=0.1), "distance", 8),
    "mostly zero": (partial(spending_factors, outlying=0.05), "size", 5),
    "mostly zero, 15%": (partial(spending_factors, outlying=0.15), "size", 5),
    "skewed": (partial(spending_factors, filled=1, outlying=0.1), "size", 5),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_robust_components_hold_where_classical_ones_are_lost(rng, name):
    design, rule, limit = DESIGNS[name]
    angles = []
    for planted in (design(rng) for _ in range(9)):
        fits = [SparseComponents(2, 2, r, standardize=False).fit(planted.x) for r in (False, True)]
        angles.append([planted.angle(model.components_) for model in fits])
        assert fits[1].rule_ == rule
        assert fits[1].outlier_map(planted.x)["dropped"][planted.outlying].all()
    classical, robust = np.median(angles, axis=0)
    assert classical > 80
    assert robust < limit


@pytest.mark.parametrize("filled", [0.1, 1])
def test_clean_rows_that_carry_skewed_factors_are_kept(rng, filled):
    planted = spending_factors(rng, filled=filled)
    model = SparseComponents(2, robust=True).fit(planted.x)
    assert model.n_outliers_ < 0.05 * len(planted.x)
    assert planted.angle(model.components_) < 5


def test_zeros_and_ones_have_no_outliers(rng):
    model = SparseComponents(2, robust=True).fit(spending_factors(rng).x > 0)
    assert model.n_outliers_ == 0


@pytest.mark.parametrize("design", [normal_factors, spending_factors])
def test_a_rule_judges_dense_and_sparse_rows_alike(rng, design):
    x = design(rng, outlying=0.05).x
    rows = sparse.csr_array(x)
    assert_allclose(fit_row_rule(rows, 2).excess(rows), fit_row_rule(x, 2).excess(x), rtol=1e-8)


def test_a_robust_fit_is_the_plain_fit_of_the_rows_kept(rng):
    x = normal_factors(rng, outlying=0.1).x
    model = SparseComponents(2, robust=True).fit(x)
    kept = ~model.outlier_map(x)["dropped"]
    assert model.n_outliers_ == (~kept).sum()
    assert_allclose(model.components_, SparseComponents(2).fit(x[kept]).components_, atol=1e-9)


def test_the_map_tells_the_kinds_of_outlier_apart(rng):
    model = SparseComponents(2, 2, robust=True, standardize=False).fit(normal_factors(rng).x)
    along, across = np.eye(5).repeat(4, axis=1)[[0, 3]] * 15
    found = model.outlier_map(np.array([0 * along, along * 0.5, across, along + across]))
    assert list(found["kind"]) == ["regular", "good leverage", "orthogonal outlier", "bad leverage"]
    assert_array_equal(found["dropped"], [False, True, True, True])


def test_outlying_rows_are_listed_by_their_labels():
    frame = budgets()
    model = SparseComponents(robust=True).fit(frame)
    assert set(frame["household"][frame["gas"] > 2000]) <= set(model.outliers_["label"])
    assert_array_equal(model.outliers_["label"], frame["household"][model.outliers_["row"]])
    assert model.outliers_["excess"].is_monotonic_decreasing


def test_the_map_needs_a_robust_fit(rng):
    x = normal_factors(rng).x
    with pytest.raises(InputError, match="robust=True"):
        SparseComponents(2).fit(x).outlier_map(x)


@pytest.mark.parametrize("width", [2, 20])  # Two columns leave no distance from two components.
@pytest.mark.parametrize("design", [normal_factors, spending_factors])
def test_a_saved_model_judges_new_rows_as_the_fitted_one_does(rng, tmp_path, design, width):
    old, new = (design(rng, outlying=0.1).x[:, :width] for _ in range(2))
    model = SparseComponents(2, robust=True).fit(old)
    save(model, tmp_path / "model.json")
    saved = load(tmp_path / "model.json")
    new[0] = 1e3
    assert model.outlier_map(new)["dropped"][0]
    assert_frame_equal(saved.outlier_map(new), model.outlier_map(new))
    assert (saved.rule_, saved.orthogonal_cutoff_) == (model.rule_, model.orthogonal_cutoff_)
