import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning

from slicewise import InputError, SparseComponents
from slicewise.datasets.factors import normal_factors, spending_factors
from slicewise.sparse import sparse_loadings
from slicewise.sparse.ascent import constrain
from slicewise.sparse.covariance import RowCovariance
from slicewise.sparse.rows import Centred


def test_pitprops_components_are_those_of_a_general_optimiser(pitprops, expected):
    for wanted in expected["pitprops"]["scotlass"]:
        model = SparseComponents(6, wanted["bound"]).fit(pitprops)
        assert_allclose(model.components_, wanted["loadings"], atol=1e-4)
        assert_allclose(model.explained_variance_, wanted["adjusted_variance"], atol=1e-4)
        assert np.count_nonzero(model.components_, axis=1).tolist() == wanted["nonzero"]


def test_the_widest_bound_gives_ordinary_components(pitprops, expected):
    model = SparseComponents(13, np.sqrt(13)).fit(pitprops)
    assert_allclose(model.explained_variance_, expected["pitprops"]["eigenvalues"], rtol=1e-8)
    assert_allclose(model.inverse_transform(model.transform(pitprops)), pitprops, atol=1e-9)


def test_the_automatic_bound_keeps_most_of_pitprops_variance(pitprops):
    model = SparseComponents(6).fit(pitprops)
    assert model.explained_variance_ratio_.sum() > 0.84
    assert (model.components_ == 0).any(axis=1).all()


@pytest.mark.parametrize("size", [12, 16, 20, 24, 28])
def test_the_automatic_bound_stops_at_the_last_true_column_wherever_the_grid_falls(rng, size):
    x = rng.standard_normal((3_000, 300))
    x[:, :size] += rng.standard_normal((3_000, 1))
    used = SparseComponents(1).fit(x).components_[0] != 0
    assert used[:size].all()
    assert used[size:].sum() <= 2


def test_variances_are_adjusted_for_correlated_scores(pitprops):
    model = SparseComponents(13, 1.5).fit(pitprops)
    scores = np.cov(model.transform(pitprops).T, bias=True)
    assert_allclose(model.explained_variance_, np.linalg.cholesky(scores).diagonal() ** 2)
    assert model.explained_variance_ratio_.sum() <= 1 < np.trace(scores) / 13


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=60).filter(any), st.floats(1, 6))
def test_a_step_is_feasible_and_reaches_its_dual_bound_despite_ties(target, bound):
    a = np.array(target, dtype=float)
    v = constrain(a[None].copy(), np.array([bound]))[0]

    def dual(cut):
        return np.linalg.norm(np.maximum(np.abs(a) - cut, 0)) + cut * bound

    least = optimize.minimize_scalar(dual, bounds=(0, 4), options={"xatol": 1e-10}).fun
    assert np.linalg.norm(v) == pytest.approx(1)
    assert np.abs(v).sum() <= bound + 1e-9
    assert a @ v == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("shape", [(2_000, 20), (300, 400)])
def test_planted_columns_are_found_with_no_option_given(rng, shape):
    planted = normal_factors(rng, *shape)
    model = SparseComponents(2).fit(planted.x)
    assert model.components_[:, :8].any(axis=0).all()
    assert planted.angle(model.components_) < 10


def test_the_number_of_components_is_found(rng):
    assert SparseComponents().fit(normal_factors(rng, 1_000).x).n_components_ == 2


@pytest.mark.parametrize("robust", [False, True])
def test_order_units_and_shifts_do_not_matter(rng, robust):
    x = normal_factors(rng).x
    changed = rng.permutation(x) * [100, *[1] * 19] + [0, 1e9, *[0] * 18]
    first, second = (SparseComponents(2, robust=robust).fit(rows) for rows in (x, changed))
    assert_allclose(second.components_, first.components_, atol=1e-5)


def test_the_largest_loading_is_positive(rng):
    x = normal_factors(rng).x * rng.choice([-1, 1], 20)
    loadings = SparseComponents(4, 1.8).fit(x).components_
    assert_array_equal(loadings.max(axis=1), np.abs(loadings).max(axis=1))


def test_scores_do_not_depend_on_the_batch(rng):
    x = normal_factors(rng).x
    model = SparseComponents(2).fit(x)
    assert_allclose(model.transform(x[:1]), model.transform(x)[:1], rtol=1e-12)


@pytest.mark.parametrize("shape", [(300, 20), (60, 400)])
def test_dense_rows_sparse_rows_and_the_matrix_agree(rng, shape):
    x = spending_factors(rng, *shape, filled=0.3).x
    x[:, -1] = 2020 + rng.integers(3, size=len(x))
    wanted = sparse_loadings(np.corrcoef(x.T), 2, 1.8, n_rows=len(x))
    for rows in (x, sparse.csr_array(x)):
        model = SparseComponents(2, 1.8).fit(rows)
        assert_allclose(model.components_, wanted.components, atol=1e-8)
        scores = (x - x.mean(axis=0)) / x.std(axis=0) @ wanted.components.T
        assert_allclose(model.transform(rows), scores, rtol=0, atol=1e-9)


@pytest.mark.parametrize("robust", [False, True])
def test_a_sparse_matrix_is_never_made_dense(rng, robust):
    x = sparse.random_array((8_000, 4_000), density=0.001, format="csr", rng=rng)
    tracemalloc.start()
    SparseComponents(1, 1.5, robust).fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 8 * 8_000 * 4_000


@pytest.mark.parametrize("bound", [1, 1.2, "auto"])
def test_copies_complementary_dummies_and_constants_are_fitted(rng, bound):
    a, male = rng.standard_normal(100), rng.random(100) < 0.5
    frame = pd.DataFrame({"a": a, "b": a, "c": -2 * a, "male": male, "female": ~male, "one": 0.1})
    model = SparseComponents(4, bound).fit(frame)
    assert model.n_components_ == 2
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    assert model.data_notes_.left_out == {"one": "constant"}
    assert "No variance is left after 2" in str(model.summary())


def test_as_many_components_as_rows_stop_at_the_rank(rng):
    x = rng.standard_normal((5, 5))
    model = SparseComponents(5, 1.5).fit(x)
    assert model.n_components_ == 4
    assert np.isfinite(model.transform(x)).all()


def test_stopping_short_is_kept_in_the_result(pitprops):
    with pytest.warns(ConvergenceWarning):
        model = SparseComponents(2, 2, max_iter=1).fit(pitprops)
    assert not model.converged_
    assert "short of convergence" in str(model.summary())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bound": 0.5}, "bound"),
        ({"bound": np.nan}, "bound"),
        ({"n_components": 2, "bound": [2, 2, 2]}, "3 values"),
        ({"n_components": 0}, "n_components"),
        ({"n_components": 21}, "only 20 columns"),
        ({"rule": "size"}, "robust"),
        ({"robust": True, "rule": "depth"}, "rule"),
    ],
)
def test_a_bad_option_is_named(rng, options, words):
    with pytest.raises(InputError, match=words):
        SparseComponents(**options).fit(normal_factors(rng).x)


@pytest.mark.parametrize("robust", [False, True])
def test_constant_columns_alone_are_refused(robust):
    with pytest.raises(InputError, match="No column varies"):
        SparseComponents(robust=robust).fit(np.full((20, 3), 0.1))


def test_the_scale_of_sampling_weights_changes_nothing(rng):
    x, weights = normal_factors(rng, outlying=0.1).x, rng.integers(1, 4, 200)
    model = SparseComponents(robust=True, weight_kind="sampling")
    wanted = model.fit(x, sample_weight=weights / 7).components_
    assert_allclose(model.fit(x, sample_weight=1000 * weights).components_, wanted, atol=1e-9)
    assert "as sampling weights" in str(model.summary())


def test_the_headline_says_when_nothing_stands_out_from_noise(rng):
    uncorrelated = np.linalg.qr(rng.normal(size=(200, 6)))[0]
    assert SparseComponents().fit(uncorrelated).summary().headline.startswith("No component")
    assert SparseComponents().fit(normal_factors(rng).x).summary().headline.startswith("2 comp")


def test_kept_rows_of_a_sparse_covariance_give_its_products(rng):
    x = sparse.random_array((2_000, 400), density=0.002, format="csr", rng=rng)
    weights = rng.uniform(0.5, 2, 2_000)
    covariance = RowCovariance.of(Centred.of(x, weights))
    expected = np.cov(x.toarray().T, aweights=weights, bias=True)
    for first in range(0, 200, 5):  # More columns than there is room for, half of them new.
        vectors = np.zeros((2, 400))
        vectors[:, first : first + 10] = rng.standard_normal((2, 10))
        assert_allclose(covariance.times(vectors), vectors @ expected, atol=1e-14)


def test_the_ascent_settles_where_eigenvalues_are_close(rng):
    noise = rng.standard_normal((60, 60))
    found = sparse_loadings(np.eye(60) + 1e-4 * (noise + noise.T), 1, 4, n_rows=1e8)
    assert found.converged.all()
