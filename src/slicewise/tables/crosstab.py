"""Cells from a table that is already counted: an array, or a cross-table with labels."""

import re
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.inputs import as_table
from slicewise.data.names import counted, find_columns, listing, unique_name
from slicewise.errors import InputError
from slicewise.tables.cells import RAW_ROWS, Cells, check_shape

_COUNT_HEADER = re.compile(r"counts?|freq(uency)?|n|value|amount")
_LABEL_HEADER = re.compile(r"unnamed: 0|index|year|.*[\\/].*|")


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
    if labels is None:
        names = _label_columns(frame, is_from_file=bool(notes))
    else:
        known = {str(name): name for name in frame.columns}
        names = [known[name] for name in find_columns(labels or (), known)]
    if names:
        frame = frame.set_index(names, append=not _is_numbered(frame.index))
        notes += (f"Took the labels from {listing(names)}.",)
    texts = frame.select_dtypes(exclude=["number", "bool"]) if names else {}
    if words := [name for name, column in texts.items() if _is_words(column)]:
        frame = frame.drop(columns=words)
        notes += (f"Left out {listing(words)} (text).",)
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


def _is_numbered(index: pd.Index) -> bool:
    return index.name is None and pd.api.types.is_integer_dtype(index)


def _label_columns(frame: pd.DataFrame, is_from_file: bool) -> list[Any]:
    """The leading columns of text; or else a later one, or a first column that reads as labels."""
    if _has_a_row_per_cell(frame):
        return list(frame.columns[:-1])
    is_text = [_is_text(column) for _, column in frame.items()]
    leading = is_text.index(False) if False in is_text else len(is_text)
    if is_text.count(False) == 1 and leading > 1:
        return [name for name, text in zip(frame.columns, is_text, strict=True) if text]
    if not leading and _is_numbered(frame.index):
        for name, column in frame.items():
            if _is_words(column) and column.is_unique and not column.hasnans:
                return [name]
    if leading or not _is_numbered(frame.index) or frame.shape[1] < 2:
        return list(frame.columns[:leading])
    first, (corner, *headers) = frame.iloc[:, 0], map(str, frame.columns)
    if not first.is_unique or first.hasnans:
        return []
    is_blank = corner == "column 1" and headers[0] != "column 2"
    is_odd_one = not _is_number(corner) and all(map(_is_number, headers[:2]))
    if is_blank or is_odd_one or _LABEL_HEADER.fullmatch(corner.strip().casefold()):
        return [frame.columns[0]]
    if is_from_file and len(first) > 2 and first.is_monotonic_increasing:
        if np.allclose(np.diff(first), 1):
            return [frame.columns[0]]
        raise InputError(
            f"Column {corner!r} could hold the rows' labels or counts. Pass --labels {corner} or "
            "--no-labels (in Python, labels= with that name or False)."
        )
    return []


def _has_a_row_per_cell(frame: pd.DataFrame) -> bool:
    """Whether the last column holds counts and all the others, numeric or not, their labels."""
    last = frame.columns[-1]
    if not _is_numbered(frame.index) or not isinstance(last, str) or not 3 <= frame.shape[1] <= 20:
        return False
    keys = frame.iloc[:, :-1]
    sizes = keys.nunique().tolist()
    is_grid = prod(sizes) == len(keys) or _COUNT_HEADER.fullmatch(last.strip().casefold())
    is_labels = max(sizes) < len(keys) and not keys.duplicated().any()
    return bool(is_grid and is_labels and not _is_text(frame.iloc[:, -1]))


def _is_text(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column) and column.dtype != bool:
        return False
    return pd.api.types.infer_dtype(column) not in (
        "integer",
        "floating",
        "mixed-integer-float",
        "decimal",
        "empty",
    )


def _is_words(column: pd.Series) -> bool:
    """Text without any number. A word among numbers is an error instead."""
    return _is_text(column) and not any(_is_number(str(value)) for value in column.unique())


def _is_number(word: str) -> bool:
    return re.fullmatch(r"-?\d+([.,]\d+)?", word.strip()) is not None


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
