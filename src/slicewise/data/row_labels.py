"""Tell the columns that label a cross-table's rows from those that hold its counts."""

import re
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.names import find_columns, listing
from slicewise.errors import InputError

_COUNT_HEADER = re.compile(r"counts?|freq(uency)?|n|value|amount")
_LABEL_HEADER = re.compile(r"unnamed: 0|index|year|.*[\\/].*|")


def with_row_labels(
    frame: pd.DataFrame, notes: tuple[str, ...], remedy: str, labels: Any = None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The frame with its `labels` as the index, and the `notes` of its file with what was done.

    False means no labels, and None works them out. In doubt, `remedy` is given the column's name.
    """
    if labels is None:
        names = _label_columns(frame, remedy, is_from_file=bool(notes))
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
    return frame, notes


def _is_numbered(index: pd.Index) -> bool:
    return index.name is None and pd.api.types.is_integer_dtype(index)


def _label_columns(frame: pd.DataFrame, remedy: str, is_from_file: bool) -> list[Any]:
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
            f"Column {corner!r} could hold the rows' labels or counts. {remedy.format(corner)}"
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
