"""A sequence of contingency tables as counts on one grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.density.axis import Axis
from slicewise.density.labelled import LabelledCounts, labelled_counts
from slicewise.density.pieces import Segment, Warp
from slicewise.errors import InputError
from slicewise.summaries.bins import check_cells


@dataclass(frozen=True)
class TableSequence:
    """Counts (periods × cells…) on `axes` that have one cell per category.

    Equally spaced numeric labels are an axis's values. Other `categories` lie at 0, 1, 2, ….
    """

    periods: tuple[Any, ...]
    counts: Floats
    axes: tuple[Axis, ...]
    categories: tuple[tuple[Any, ...] | None, ...]
    ordered: tuple[bool, ...]
    notes: tuple[str, ...]


def stack_tables(tables: Any) -> TableSequence:
    """Match the tables' cells by label. A category that one table lacks counts 0 there."""
    if not isinstance(tables, Mapping | Sequence | np.ndarray) or isinstance(tables, str):
        raise InputError("tables must be a list of tables, or a dict with one for each period.")
    given = dict(tables if isinstance(tables, Mapping) else enumerate(tables))
    if len(given) < 2:
        raise InputError(f"Layers need at least 2 tables; got {len(given)}.")
    read = {period: _read(period, table) for period, table in given.items()}
    first = next(iter(read.values()))
    for period, table in read.items():
        is_labelled = isinstance(given[period], pd.Series | pd.DataFrame)
        if table.names != first.names or not (is_labelled or table.labels == first.labels):
            raise InputError(
                f"The table of period {period} has axes {table.names} of lengths "
                f"{table.counts.shape}, but the first has {first.names} of {first.counts.shape}."
            )
    indexes = [_all_labels([own.indexes[j] for own in read.values()]) for j in range(first.ndim)]
    indexes = [i.sort_values() if o else i for i, o in zip(indexes, first.ordered, strict=True)]
    shape = (len(read), *map(len, indexes))
    check_cells(shape, "Merge some categories or periods.")
    counts = np.zeros(shape)
    for own, table in zip(counts, read.values(), strict=True):
        places = (
            index.get_indexer(part) for index, part in zip(indexes, table.indexes, strict=True)
        )
        np.add.at(own, np.ix_(*places), table.counts)
    axes, categories = zip(*map(_axis, first.names, indexes), strict=True)
    notes = tuple(dict.fromkeys(note for table in read.values() for note in table.notes))
    return TableSequence(tuple(read), counts, axes, categories, first.ordered, notes)


def _read(period: Any, table: Any) -> LabelledCounts:
    try:
        return labelled_counts(table)
    except InputError as error:
        raise type(error)(f"Period {period}: {error}") from None


def _all_labels(indexes: Sequence[pd.Index]) -> pd.Index:
    return reduce(lambda joint, own: joint.append(own), indexes).unique()


def _axis(name: str, index: pd.Index) -> tuple[Axis, tuple[Any, ...] | None]:
    start, step, categories = 0.0, 1.0, tuple(index)
    if index.dtype.kind in "iuf" and len(index) > 1:
        steps = np.diff(index.to_numpy(float))
        if np.allclose(steps, steps.mean(), rtol=0.02, atol=0):
            start, step, categories = float(index[0]), steps.mean(), ()
    cells = Segment(
        start - step / 2, start + step * (len(index) - 0.5), len(index), Warp(start, step)
    )
    return Axis(name, (cells,), 0), categories or None
