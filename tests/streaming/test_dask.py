import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from slicewise import InputError
from slicewise.data.apply import apply_to_rows
from slicewise.data.prepare import prepare


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 64)


@pytest.fixture
def frame(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=["y", "a", 7])
    frame["sector"] = [None] * 50 + ["retail", "mining"] * 70 + ["farm"] * 10
    return frame


def assert_same_rows(ours, expected):
    assert not ours.table.in_memory
    assert (ours.layout, ours.notes) == (expected.layout, expected.notes)
    for field in ("x", "y", "weights", "rows"):
        assert_array_equal(getattr(ours.collect(), field), getattr(expected.collect(), field))


@pytest.mark.parametrize("as_objects", [False, True])
def test_a_frame_with_late_categories_and_empty_partitions(frame, as_objects):
    frame = frame.astype({"sector": object}) if as_objects else frame
    with dask.config.set({"dataframe.convert-string": not as_objects}):
        lazy = dd.from_map(lambda rows: frame[rows], np.s_[:0, :50, 50:50, 50:], meta=frame[:0])
        assert_same_rows(prepare(lazy, "y"), prepare(frame, "y"))


@pytest.mark.parametrize("chunks", [(200, 4), (2, 4), (33, 3), ((0, 150, 0, 50), 4)])
def test_an_array_in_any_chunks_with_vectors_in_others(rng, chunks):
    x, y, weights = rng.normal(size=(200, 4)), rng.normal(size=200), rng.random(200)
    ours = prepare(da.from_array(x, chunks), da.from_array(y, 70), weights)
    assert_same_rows(ours, prepare(x, y, weights))


def test_an_array_of_unknown_length_is_measured_and_left_unchanged(rng):
    x = rng.normal(size=(200, 2))
    lazy = da.from_array(x, 50)
    lazy = lazy[lazy[:, 0] > 0]
    assert_same_rows(prepare(lazy), prepare(x[x[:, 0] > 0]))
    assert np.isnan(lazy.shape[0])


def test_sparse_chunks_stay_sparse():
    x = sparse.random_array((60, 30), density=0.1, rng=0, format="csr")
    lazy = da.from_array(x.toarray(), (20, 30)).map_blocks(sparse.csr_array, dtype=float)
    assert (prepare(lazy, accept_sparse=True).collect().x != x).nnz == 0


@pytest.mark.parametrize("response", ["y", "sector"])
def test_a_series_in_other_partitions_is_paired_row_by_row(frame, response):
    x, y = frame.drop(columns=response), frame[response]
    for given in (dd.from_pandas(y, 7), y):
        assert_same_rows(prepare(dd.from_pandas(x, 3), given), prepare(x, y))


def test_rows_are_never_paired_against_their_labels(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    sorted_by_dask = dd.from_pandas(shuffled[["a"]], 3)
    for y in (shuffled.y, dd.from_pandas(shuffled.y, 3, sort=False)):
        with pytest.raises(InputError, match="row labels"):
            prepare(sorted_by_dask, y)
    with pytest.raises(InputError, match="200 rows, but y has 199"):
        prepare(sorted_by_dask, da.ones(199))


def test_a_bad_value_is_named_by_its_row(frame):
    frame.loc[170, "a"] = np.inf
    with pytest.raises(InputError, match="'a' is infinite in row 170 of partition 3"):
        prepare(dd.from_pandas(frame, 4))
    with pytest.raises(InputError, match="'x0' is infinite in row 170"):
        prepare(da.from_array(frame[["a"]].to_numpy(), 50)).collect()


def test_a_collection_that_changes_between_passes_is_refused(frame):
    lengths = itertools.count(100)
    lazy = dd.from_delayed([dask.delayed(lambda: frame[: next(lengths)])()], meta=frame[:0])
    with pytest.raises(InputError, match="persist"):
        prepare(lazy)


def test_new_rows_keep_their_order(rng):
    x = rng.normal(size=(200, 2))
    encoding = prepare(x).layout.encoding
    assert_array_equal(apply_to_rows(np.array, da.from_array(x, 2), encoding, model="M"), x)


def test_merges_form_a_tree(rng):
    class Depth(int):
        def merge(self, other):
            return Depth(max(self, other) + 1)

    data = prepare(da.from_array(rng.normal(size=(512, 1)), 1))
    assert data.summarise(lambda block: Depth(0)) == 3 * 7
