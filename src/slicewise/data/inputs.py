"""Turn what users pass (arrays, sparse matrices, any data frame, a path) into a table."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from slicewise.data.columns import Column, as_array, as_column, held
from slicewise.data.names import find_columns, listing
from slicewise.data.parts import ColumnsPart, MatrixPart, spans
from slicewise.data.table import Choice, Table
from slicewise.errors import InputError

if TYPE_CHECKING:
    from slicewise.data.files.options import Known


def as_table(data: Any, *, accept_sparse: bool = False, known: "Known | None" = None) -> Table:
    """View any supported input as a table, without copying or changing it.

    A file's columns are read as a fitted model had them, if they are `known`.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        from slicewise.data.files import read_as
        from slicewise.data.files.options import Reading
        from slicewise.data.streaming.scan import scan, should_stream

        if should_stream(data):
            return scan(data, known=known)
        data = read_as(data, Reading(known=known))
    if isinstance(data, Mapping) and not hasattr(data, "shape"):  # A DOK matrix is a dict too.
        data = _mapping_frame(data)
    if isinstance(data, pd.DataFrame | pd.Series):
        return _pandas_table(data.to_frame() if isinstance(data, pd.Series) else data)
    if isinstance(data, np.ndarray):
        return _matrix_table(as_array(data))
    return _other_table(data, accept_sparse)


def _other_table(data: Any, accept_sparse: bool) -> Table:
    """The inputs whose libraries a command need not wait for."""
    import narwhals as nw
    from scipy import sparse

    if is_dask(data):
        from slicewise.data.streaming.dask_inputs import dask_table

        return dask_table(data, accept_sparse=accept_sparse)
    if sparse.issparse(data):
        if not accept_sparse:
            raise InputError(
                "This method takes no sparse matrix. Pass X.toarray(), or use SparseSIR, "
                "SparseRegression or SparseComponents."
            )
        return _matrix_table(sparse.csr_array(data))
    frame = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.to_frame()
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return _columns_table({name: frame[name] for name in frame.columns}, len(frame))
    return _matrix_table(as_array(data))


def is_dask(data: Any) -> bool:
    """Whether `data` is a Dask collection, found without importing Dask."""
    return hasattr(type(data), "__dask_graph__") and hasattr(data, "to_delayed")


def choose(
    data: Any,
    columns: str | Iterable[str] | None = None,
    *,
    drop: str | Iterable[str] = (),
    log: str | Iterable[str] = (),
) -> Table:
    """Pick the columns that a method uses, and those it takes in logarithms.

    Parameters
    ----------
    data : frame, path or source
        The table. It is not copied.
    columns, drop, log : str or list of str
        Names, ranges (``"a:d"``) or patterns (``"wage_*"``). A column named in `columns` is used
        even if it looks like an identifier or is mostly empty. `log` may name the response.

    Returns
    -------
    Table
        An input for any estimator's ``fit``. The fitted model applies the same choice to new rows.
    """
    table = as_table(data)
    picked = None if columns is None else tuple(find_columns(columns, table.kinds))
    dropped, logged = (tuple(find_columns(names, table.kinds)) for names in (drop, log))
    return replace(table, choice=Choice(picked, dropped, logged))


def as_vector(values: Any, role: str, beside: Any, n_rows: int) -> Column:
    """A column given on its own, checked to pair row by row with the table `beside`."""
    if is_dask(values):
        values = values.compute()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    check_same_index(beside, values, role)
    if not hasattr(values, "ndim") and not hasattr(values, "dtype"):
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    shape = np.shape(values)
    if shape[1:] == (1,):
        from sklearn.exceptions import DataConversionWarning

        message = f"A column-vector {role} was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        values = np.ravel(values)
    elif len(shape) != 1:
        raise InputError(f"{role} must be one column; its shape is {shape}.")
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows:,} rows, but {role} has {len(values):,}.")
    return as_column(values)


def check_same_index(first: Any, second: Any, role: str) -> None:
    """Refuse to pair two pandas objects by position when their labels say otherwise."""
    labelled = all(isinstance(side, pd.Series | pd.DataFrame) for side in (first, second))
    if labelled and len(first) == len(second) and not first.index.equals(second.index):
        raise InputError(
            f"X and {role} have different row labels, or the same ones in another order. Pair "
            f"them by label with {role}.loc[X.index], or by position with {role}.to_numpy()."
        )


def column_names(frame: pd.DataFrame) -> list[str]:
    """A frame's column labels as text, which must all differ."""
    names = [str(name) for name in frame.columns.tolist()]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is called {listing(repeated)}. Rename them.")
    return names


def _mapping_frame(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """Columns by name, or the values of one row."""
    try:
        return pd.DataFrame(columns if any(map(np.ndim, columns.values())) else [columns])
    except ValueError as error:
        raise InputError(f"X must map each name to a column: {error}.") from None


def _pandas_table(frame: pd.DataFrame) -> Table:
    columns = dict(zip(column_names(frame), _each_column(frame), strict=True))
    namer = partial(_name_row, frame.index, frame.attrs.get("source"))
    table = _columns_table(columns, len(frame), row_namer=namer)
    return replace(table, notes=tuple(frame.attrs.get("notes", ())), index=frame.index)


def _each_column(frame: pd.DataFrame) -> list[Any]:
    if len(frame) >= frame.shape[1]:
        return [series for _, series in frame.items()]
    # Making a series costs as much as copying thousands of values, so these are taken at once.
    is_float = (frame.dtypes == np.float64).to_numpy()
    floats, others = iter(frame.loc[:, is_float].to_numpy().T), frame.loc[:, ~is_float].items()
    return [next(floats) if own else next(others)[1] for own in is_float]


def _name_row(index: pd.Index, source: str | None, position: int) -> str:
    label = index[position]
    if source and isinstance(label, int | np.integer):
        return f"data row {label + 1} of {source}"
    return f"row {label}"


def _columns_table(given: dict[str, Any], n_rows: int, **options: Any) -> Table:
    columns, kinds = {}, {}
    for name, values in given.items():
        columns[name], kinds[name] = held(values)
    cuts = spans(n_rows, len(columns), may_widen="text" in kinds.values())
    parts = [ColumnsPart(columns, *span, **options) for span in cuts]
    return Table(kinds, parts)


def _matrix_table(values: Any) -> Table:
    # The wording in these messages is what scikit-learn's users know, and its checks look for.
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    if values.ndim != 2:
        raise InputError(
            f"X must have rows and columns; its shape is {values.shape}. Reshape your data with "
            "X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row."
        )
    n_rows, width = values.shape
    if width == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required."
        )
    if values.dtype.kind not in "fiub":
        try:
            values = values.astype(np.float64)
        except ValueError as error:
            raise InputError(f"X holds text ({error}). Pass a data frame instead.") from None
    positions = {f"x{j}": j for j in range(width)}
    cells_per_row = values.size // max(n_rows, 1)  # Of a sparse matrix, the stored cells.
    parts = [
        MatrixPart(values[start : start + size], positions, start, size)
        for start, size in spans(n_rows, cells_per_row, may_widen=False)
    ]
    return Table(dict.fromkeys(positions, "number"), parts, named=False)
