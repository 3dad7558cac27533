"""Parquet and Stata files, whose columns already have types."""

import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.data.files.options import Reading
from slicewise.data.names import counted, listing
from slicewise.errors import InputError


def read_typed(file: Path, reading: Reading, *, is_stata: bool) -> tuple[pd.DataFrame, list[str]]:
    try:
        frame, notes = _stata(file) if is_stata else (_parquet(file), [])
    except (OSError, ValueError, struct.error, pa.ArrowException) as error:
        kind = "Stata" if is_stata else "Parquet"
        raise InputError(f"{file.name} is damaged or is not a {kind} file: {error}") from None
    if words := reading.markers:
        hits = frame.isin([*words, *reading.missing_numbers])
        frame = frame.mask(hits)
        notes.append(f"Read {counted(hits.sum().sum(), 'value')} as missing, as asked.")
    for name in reading.text_columns(list(frame)):
        frame[name] = frame[name].convert_dtypes().astype("string")
    return frame, notes


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with each named level of its index as a column, and text for column names."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return (frame.reset_index(named) if named else frame).rename(columns=str)


def is_whole(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a column of floats holds whole numbers without gaps, such as years."""
    if column.null_count or not pa.types.is_floating(column.type):
        return False
    if len(column) and not column[0].as_py().is_integer():
        return False
    values = np.asarray(column)
    return bool((values == np.floor(values)).all() and (np.abs(values) < 2**53).all())


def _parquet(file: Path) -> pd.DataFrame:
    return with_named_index(pd.read_parquet(file)).reset_index(drop=True)


def _stata(file: Path) -> tuple[pd.DataFrame, list[str]]:
    # pandas' own labelling refuses repeated labels, and turns a measure with one label into text.
    with pd.read_stata(file, iterator=True, convert_categoricals=False) as reader:
        frame = reader.read()
        label_sets = list(map(reader.value_labels().get, reader._lbllist))
    columns, notes = {}, []
    for (name, column), labels in zip(frame.items(), label_sets, strict=True):
        if pd.api.types.is_string_dtype(column.dtype):
            column = column.mask(column == "")
        elif column.dtype.kind in "iu" or is_whole(pa.array(column.to_numpy())):
            column = column.astype(np.int64)
        if labels:
            codes = np.unique(column.dropna())
            labelled = [code for code in codes if code in labels]
            if len(labelled) > len(codes) / 2:
                words = {code: labels.get(code, f"{code:.15g}") for code in codes}
                order = list(dict.fromkeys(words.values()))
                column = column.map(words).astype(pd.CategoricalDtype(order))
            elif labelled:
                odd = listing(f"{code:.15g} ({labels[code]!r})" for code in labelled)
                notes.append(f"Kept {name} as numbers, with {odd}; --missing empties a code.")
        columns[name] = column
    return pd.DataFrame(columns, copy=False), notes
