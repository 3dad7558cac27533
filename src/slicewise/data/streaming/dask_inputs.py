"""Dask arrays, frames and series as tables, which are never gathered in one place."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import dask
import numpy as np
import pandas as pd

from slicewise.data.columns import Column, Kind, as_column, kind_of
from slicewise.data.inputs import as_table, column_names
from slicewise.data.parts import Part, spans
from slicewise.data.streaming.cluster import DaskRunner
from slicewise.data.streaming.partitions import (
    LazyPart,
    Partition,
    SeenKinds,
    StreamedTable,
    common_kinds,
)
from slicewise.errors import InputError


def dask_table(data: Any, *, accept_sparse: bool = False) -> StreamedTable:
    """A table with one partition for each of the collection's."""
    if hasattr(data, "chunks"):
        return _array_table(data, accept_sparse)
    if not hasattr(data, "columns") or data.ndim != 2:
        raise InputError("X must have rows and columns: pass a Dask array or data frame.")
    return _frame_table(data.to_delayed())


def dask_vector(values: Any, name: str) -> StreamedTable:
    """A Dask vector, or a pandas series with its row labels, as a table of the column `name`."""
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(f"{name} must be one column; it has {values.ndim} dimensions.")
    if isinstance(values, pd.Series):
        chunks = [values.iloc[start : start + size] for start, size in spans(len(values), 1)]
        pieces = [dask.delayed(chunk, traverse=False) for chunk in chunks]
    elif hasattr(values, "chunks"):
        pieces = list(values.to_delayed().ravel())
    else:
        pieces = values.to_delayed()
    frames = [dask.delayed(_one_column)(piece, name) for piece in pieces]
    return _frame_table(frames, labelled=not hasattr(values, "chunks"))


def _array_table(array: Any, accept_sparse: bool) -> StreamedTable:
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    shaped_alike = np.empty((0, *array.shape[1:]), array.dtype)
    kinds = as_table(shaped_alike if array.ndim == 2 else np.broadcast_to(0, array.shape)).kinds
    if len(array.chunks[1]) > 1:
        array = array.rechunk({0: "auto", 1: -1})
    sizes = array.chunks[0]
    parts = [
        Partition(
            partial(_matrix_parts, accept_sparse, end - size, size), end - size, size, (chunk,)
        )
        for chunk, size, end in zip(array.to_delayed()[:, 0], sizes, accumulate(sizes), strict=True)
    ]
    return StreamedTable(kinds, parts, named=False, runner=DaskRunner())


def _matrix_parts(accept_sparse: bool, offset: int, n_rows: int, chunk: Any) -> Iterator[Part]:
    _check_length(chunk, n_rows)
    parts: Any = as_table(chunk, accept_sparse=accept_sparse).parts
    return (replace(part, offset=offset + part.offset) for part in parts)


def _frame_table(frames: list[Any], *, labelled: bool = True) -> StreamedTable:
    sizes, seen = zip(*dask.compute(*map(dask.delayed(_describe), frames)), strict=True)
    kinds = common_kinds({f"partition {number}": own for number, own in enumerate(seen)})
    parts = []
    for number, (frame, size, end) in enumerate(zip(frames, sizes, accumulate(sizes), strict=True)):
        opener = partial(_frame_parts, kinds, number if labelled else None, end - size, size)
        parts.append(Partition(opener, end - size, size, (frame,)))
    return StreamedTable(kinds, parts, runner=DaskRunner())


def _describe(frame: pd.DataFrame) -> tuple[int, SeenKinds]:
    kinds: dict[str, Kind | None] = {}
    for name, (_, series) in zip(column_names(frame), frame.items(), strict=True):
        # The first value tells the kind, except among Python objects.
        present = series if series.dtype == object else series.iloc[:1]
        is_empty = pd.isna(present.array).all() and series.isna().all()
        kinds[name] = None if is_empty else kind_of(as_column(present))
    return len(frame), kinds


def _frame_parts(
    kinds: Mapping[str, Kind], number: int | None, offset: int, n_rows: int, frame: pd.DataFrame
) -> Iterator[Part]:
    _check_length(frame, n_rows)
    frame = frame.set_axis(column_names(frame), axis=1)
    for start, size in spans(n_rows, len(kinds)):
        rows = frame.iloc[start : start + size]
        labels = None if number is None else rows.index
        namer = partial(_name_row, labels, number, offset + start)
        yield LazyPart(partial(_columns, rows), kinds, offset + start, size, namer, labels)


def _columns(rows: pd.DataFrame, names: list[str]) -> dict[str, Column]:
    return {name: as_column(rows[name]) for name in names}


def _name_row(labels: pd.Index | None, number: int | None, offset: int, position: int) -> str:
    if labels is None:
        return f"row {offset + position}"
    return f"row {labels[position]} of partition {number}"


def _one_column(values: Any, name: str) -> pd.DataFrame:
    if isinstance(values, np.ndarray):
        return pd.DataFrame({name: values.ravel()})
    return pd.DataFrame(values).set_axis([name], axis=1)


def _check_length(chunk: Any, n_rows: int) -> None:
    if chunk.shape[0] != n_rows:
        raise InputError(
            f"A Dask partition had {n_rows:,} rows and now has {chunk.shape[0]:,}. A fit reads its "
            "input several times: call .persist() on a collection that changes between reads."
        )
