import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import slicewise as sw
from benchmarks.calibration.family import subspace_error, wide_sample
from slicewise.data.dataset import Block
from slicewise.reduce.concentrated import resampling_pvalue
from slicewise.reduce.selection import select_columns


@pytest.fixture
def wide(rng):
    return wide_sample(1, 200, rng, 400)


def assert_same(first, second):
    assert_array_equal(first.support_, second.support_)
    assert_allclose(first.eigenvalues_, second.eigenvalues_, atol=1e-6)


@pytest.mark.parametrize(("count", "most_error"), [(1, 0.1), (2, 0.25)])
def test_the_true_columns_and_their_directions_are_found(count, most_error, rng):
    x, y, truth = wide_sample(count, 500, rng)
    model = sw.SparseSIR(count).fit(x, y)
    assert model.support_[truth.any(axis=0)].all()
    assert model.support_.sum() <= 5 * count + 1
    assert subspace_error(model.components_, truth) < most_error
    assert model.n_significant_ >= count


def test_the_result_is_sir_on_the_chosen_columns(wide):
    x, y, _ = wide
    model = sw.SparseSIR(2).fit(x, y)
    plain = sw.SIR(2).fit(x[:, model.support_], y)
    assert_allclose(model.transform(x), plain.transform(x[:, model.support_]), atol=1e-9)
    assert_allclose(model.dimension_test_["pvalue"][1:], plain.dimension_test_["pvalue"][1:])
    assert f"depends on {model.support_.sum()} of 400 columns" in model.summary().headline


def test_noise_rarely_gives_a_column(rng):
    """6 of 20 has a chance below 0.1% at the 5% level."""
    fits = [sw.SparseSIR().fit(rng.standard_t(3, (80, 300)), rng.random(80)) for _ in range(20)]
    assert sum(fit.support_.any() for fit in fits) < 6
    empty = next(fit for fit in fits if not fit.support_.any())
    assert empty.transform(np.ones((2, 300))).shape == (2, 0)
    assert "None of 300 columns" in empty.summary().headline


def test_rare_dummies_are_found_in_sparse_and_dense_tables(rng):
    x = (rng.random((400, 600)) < 0.05).astype(float)
    y = 3 * x[:, :3].sum(axis=1) + rng.standard_normal(400) / 2
    dense, compressed = (sw.SparseSIR().fit(table, y) for table in (x, sparse.csr_array(x)))
    assert dense.support_[:3].all()
    assert_same(dense, compressed)
    assert_allclose(compressed.transform(sparse.coo_matrix(x)), dense.transform(x), atol=1e-9)


def test_the_resampling_tail_bounds_the_binomial_one():
    residuals = np.where(np.arange(1000) < 100, 1.0, 0.0)
    column = np.isin(np.arange(1000), [*range(8), *range(500, 512)]).astype(float)
    pvalue = resampling_pvalue(column, residuals, np.zeros(1000), np.ones(1000))
    assert stats.binom.sf(8, 20, 0.1) < pvalue < 2 * stats.binom.sf(7, 20, 0.1)


def test_order_units_types_and_monotone_maps_change_nothing(wide, rng):
    x, y = wide[0].astype(np.float32), wide[1]
    order = rng.permutation(200)
    changed = np.asfortranarray(x[order] * rng.uniform(0.01, 100, 400) + 1e6)
    assert_same(sw.SparseSIR().fit(x, y), sw.SparseSIR().fit(changed, np.arctan(y[order])))


def test_frequencies_stand_for_repeated_rows(wide, rng):
    (x, y, _), counts = wide, rng.integers(0, 3, 200)
    repeated = sw.SparseSIR().fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert_same(sw.SparseSIR().fit(x, y, counts), repeated)


def test_copied_rows_in_clusters_do_not_pass_for_evidence(rng):
    rows = np.arange(60).repeat(6)
    x, y = rng.standard_normal((60, 200))[rows], rng.standard_normal(60)[rows]
    assert sw.SparseSIR().fit(x, y).support_.sum() > 5
    assert sw.SparseSIR().fit(x, y, groups=rows).support_.sum() <= 1


def test_copies_constants_and_classes(wide):
    frame = pd.DataFrame(wide[0]).add_prefix("x").assign(copy=wide[0][:, 0], one=1.0)
    model = sw.SparseSIR().fit(frame, np.where(wide[0][:, 0] > 0, "up", "down"))
    assert model.support_[0]
    assert not model.support_[-2:].any()
    assert model.n_components_ == 1


def test_a_symmetric_column_is_selected_on_request(rng):
    x = rng.standard_normal((400, 500))
    y = x[:, 7] ** 2 + x[:, 20] + rng.standard_normal(400) / 2
    assert {7, 20} <= set(select_columns(Block(x, y, None, np.arange(len(y)))))


def test_no_matrix_of_columns_by_columns_is_formed(rng):
    x = sparse.random_array((300, 20_000), density=0.01, format="csr", rng=rng)
    tracemalloc.start()
    sw.SparseSIR().fit(x, rng.standard_normal(300))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 300 * 20_000  # Less even than the table, were it dense.


def test_a_constant_response_is_refused(wide):
    with pytest.raises(sw.InputError, match="same value"):
        sw.SparseSIR().fit(wide[0], np.ones(200))
