import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from slicewise import InputError
from slicewise.data.beside import as_matrix_input, beside
from slicewise.data.inputs import as_table
from slicewise.data.prepare import prepare

FORMS = {
    "array": np.asarray,
    "frame": lambda values: pd.DataFrame(values).add_prefix("x"),
    "dask": lambda values: da.from_array(values, (7 * values.shape[1], -1)),
}


@pytest.mark.parametrize("left", FORMS)
@pytest.mark.parametrize("right", FORMS)
def test_any_two_inputs_pair_row_by_row(rng, monkeypatch, left, right):
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 64)
    x, y = rng.normal(size=(100, 20)), rng.normal(size=(100, 3))
    tables = as_table(FORMS[left](x)), as_table(FORMS[right](y))
    joint = beside(*tables, {"c": "x2", "a": "x0"}, "Y")
    assert_array_equal(prepare(joint).collect().x, np.hstack([x, y[:, [2, 0]]]))


def test_lengths_must_match():
    with pytest.raises(InputError, match="X has 3 rows, but Y has 2"):
        beside(as_table(np.eye(3)), as_table(np.eye(2)), {"a": "x0"}, "Y")


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series, da.from_array])
def test_one_column_of_any_library_is_a_table(form):
    assert_array_equal(as_table(as_matrix_input(form([1.0, 2.0]))).to_frame(), [[1], [2]])
