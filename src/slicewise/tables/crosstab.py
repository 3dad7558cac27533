"""Cells from a table that is already counted: an array, or a cross-table with labels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.inputs import as_table
from slicewise.data.names import counted, unique_name
from slicewise.data.row_labels import with_row_labels
from slicewise.errors import InputError
from slicewise.tables.cells import RAW_ROWS, Cells, check_shape

_NAME_LABELS = "Pass --labels {} or --no-labels (in Python, labels= with that name or False)."


def cross_table(data: Any, labels: Any = None) -> Cells:
    """`labels` names a frame's columns of row labels; False means none, None works them out."""
    if hasattr(type(data), "toarray"):  # Asking SciPy if it is sparse would slow the command.
        check_shape(data.shape)
        data = data.toarray()
    if isinstance(data, pd.Series):
        return _from_frame(data.to_frame(name=0), has_columns=False).without_totals()
    if isinstance(data, np.ndarray | list | tuple):
        return _from_array(data)
    if isinstance(data, pd.DataFrame):
        frame, notes = data, tuple(data.attrs.get("notes", ()))
    else:
        table = as_table(data)
        check_shape((table.n_rows, len(table.kinds)))
        frame, notes = table.to_frame(), table.notes
    if frame.empty:
        raise InputError("The table has no cells.")
    frame, notes = with_row_labels(frame, notes, _NAME_LABELS, labels)
    if frame.shape[1] == 0:
        raise InputError(f"The table has no column of counts. {RAW_ROWS}")
    cells = _from_frame(frame, has_columns=frame.shape[1] > 1)
    return replace(cells, notes=(*notes, *cells.notes)).without_totals()


def _from_array(data: Any) -> Cells:
    try:
        if np.iscomplexobj(data):
            raise TypeError("they are complex")
        values = np.ma.array(data, dtype=np.float64, copy=True, order="C").filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The counts must be a rectangular array of numbers: {error}") from None
    if values.ndim == 0 or values.size == 0:
        raise InputError(f"The table has no cells; its shape is {values.shape}.")
    check_shape(values.shape)
    axes = ("row", "column") if values.ndim == 2 else [f"axis{k}" for k in range(values.ndim)]
    levels = tuple(tuple(range(size)) for size in values.shape)
    return Cells(np.asarray(values), tuple(axes), levels, len(values))


def _from_frame(frame: pd.DataFrame, has_columns: bool) -> Cells:
    """One axis for each level of the index and of the columns."""
    if isinstance(frame.index, pd.MultiIndex) and has_columns:
        # Two columns of labels with one value for each row, a code and a name, are one axis.
        unique = [
            k for k in range(frame.index.nlevels) if frame.index.get_level_values(k).is_unique
        ]
        if unique and len(frame) > 1:
            frame = frame.set_axis(frame.index.get_level_values(unique[0]))
    axes: list[str] = []
    levels, places = [], []
    for index, role in [(frame.index, "row"), (frame.columns, "column")][: 1 + has_columns]:
        if index.has_duplicates:
            label = index[index.duplicated()].tolist()[0]
            raise InputError(f"More than one {role} is labelled {label!r}. {RAW_ROWS}")
        codes = []
        for k, name in enumerate(index.names):
            code, labels = pd.factorize(index.get_level_values(k))
            if (code < 0).any():
                raise InputError(f"{role.title()} {code.argmin() + 1} of the table has no label.")
            is_named = name not in (None, "", "column 1", "Unnamed: 0")
            name = str(name) if is_named else role + (str(k + 1) if index.nlevels > 1 else "")
            axes.append(unique_name(name, axes))
            levels.append(tuple(labels.tolist()))
            codes.append(code[:, None] if role == "row" else code)
        places += codes
    check_shape([len(labels) for labels in levels])
    values = np.zeros([len(labels) for labels in levels])
    values[tuple(places)] = _numbers(frame)
    absent = values.size - frame.size
    notes = (f"Took {counted(absent, 'absent combination')} of labels as 0.",) if absent else ()
    return Cells(values, tuple(axes), tuple(levels), len(frame), notes)


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    if not all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes))):
        converted = frame.astype(object).apply(pd.to_numeric, errors="coerce")
        for row, column in np.argwhere((converted.isna() & frame.notna()).to_numpy())[:1]:
            raise InputError(
                f"The cell (row {frame.index.tolist()[row]!r}, column {frame.columns[column]!r}) "
                f"holds {str(frame.iat[row, column])!r}, which is not a count. {RAW_ROWS}"
            )
        frame = converted
    return frame.to_numpy(np.float64, na_value=np.nan)
