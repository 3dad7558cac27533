"""Cells from raw rows, in passes of mergeable summaries, so that the rows may be streamed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Floats, Ints
from slicewise.data.columns import Column, as_numbers
from slicewise.data.dataset import Dataset, Layout
from slicewise.data.encoding import Encoding, Term
from slicewise.data.inputs import as_table, column_names
from slicewise.data.names import find_column, find_columns
from slicewise.data.notes import DataNotes
from slicewise.data.parts import Part
from slicewise.data.screening import refuse_numbers_as_text
from slicewise.data.survey import MAX_LEVELS, Survey, complete_rows, survey
from slicewise.data.table import Table
from slicewise.errors import InputError, LimitError, check_count
from slicewise.summaries.cuts import interval_of
from slicewise.summaries.order import order_statistics
from slicewise.tables.cells import Cells, check_shape, describe_bad

DEFAULT_BINS = 5
# A numeric column with no more values than this keeps them as categories. Beside a column of
# counts, whole numbers are codes or years far more often than measurements.
FEW_VALUES, FEW_CODES = 12, 300


@dataclass(frozen=True)
class _Axis:
    """A column's categories: the `term`'s levels, or bins that each end at one of the `cuts`."""

    term: Term
    labels: tuple[Any, ...]
    cuts: Floats | None = None
    note: str = ""

    def codes(self, column: Column) -> Ints:
        if self.cuts is None:
            return self.term.codes(column)
        return interval_of(as_numbers(column), self.cuts)


def tabulate(data: Any, variables: Sequence[Any], count: str | None, bins: Any) -> Cells:
    """Count the rows, or add up the column `count`, for each combination of the `variables`."""
    table, names, count = _chosen(data, variables, count)
    wishes = dict.fromkeys(names, bins)
    if isinstance(bins, Mapping):
        wishes = dict.fromkeys(names) | {find_column(n, names): wish for n, wish in bins.items()}

    found = survey(table, names)
    missing = {name: number for name, number in found.missing.items() if number}
    if missing:
        found = survey(table, names, complete=list(missing))
    if found.n_rows == 0:
        raise InputError(f"No row has a value in each of {', '.join(names)}.")
    if count and any(table.kinds[name] != "text" for name in names):  # The counts place the cuts.
        table.summarise(lambda part: _counts(part.read([*names, count]), names, count, part).size)
    notes = DataNotes(table.n_rows, found.n_rows, (*names, *filter(None, [count])), missing)
    axes = [
        _categories(table, name, found)
        if table.kinds[name] == "text"
        else _binned(table, name, count, notes, wishes[name])
        for name in names
    ]
    check_shape([len(axis.labels) for axis in axes])
    values = table.summarise(partial(_count, axes, count, tuple(missing)))
    remarks = (*table.notes, *notes.sentences(), *(axis.note for axis in axes if axis.note))
    cells = Cells(values, tuple(names), tuple(a.labels for a in axes), found.n_rows, remarks)
    return cells.without_totals() if count else cells


def _chosen(
    data: Any, variables: Sequence[Any], count: str | None
) -> tuple[Table, list[str], str | None]:
    """The table, and the names of its axes and of its counts."""
    is_frame = isinstance(data, pd.DataFrame)
    source = data if is_frame else as_table(data)
    known = column_names(source) if is_frame else list(source.kinds)
    names = [name for wanted in variables for name in find_columns(wanted, known)]
    count = None if count is None else find_column(count, known)
    if len({*names, count}) <= len(names):
        raise InputError("rows, columns, layers and count must name different columns.")
    if is_frame:  # Its other columns of text would be encoded for nothing.
        source = as_table(data.loc[:, [name in (*names, count) for name in known]])
    if source.n_rows == 0:
        raise InputError("The table has no rows.")
    if count and source.kinds[count] != "number":
        raise InputError(f"The counts in column {count!r} must be numbers.")
    return source, names, count


def _counts(columns: Mapping[str, Column], names: list[str], count: str, part: Part) -> Floats:
    """The column of counts, checked in the rows that belong to a cell."""
    values = as_numbers(columns[count])
    bad = ~((values >= 0) & (values < np.inf)) & complete_rows(columns, names)
    for at in np.flatnonzero(bad)[:1]:
        cell = ", ".join(f"{name} {str(columns[name][at])!r}" for name in names)
        raise InputError(
            f"The count of the cell ({cell}) is {describe_bad(values[at])} in {part.locate(at)}."
        )
    return values


def _categories(table: Table, name: str, found: Survey) -> _Axis:
    refuse_numbers_as_text(table, name, found)
    if len(found.seen[name]) > MAX_LEVELS:
        raise LimitError(f"Column {name!r} has over {MAX_LEVELS:,} categories. Merge some.")
    return _Axis(Term(name, levels=found.levels(name)), found.levels(name))


def _binned(table: Table, name: str, count: str | None, notes: DataNotes, bins: Any) -> _Axis:
    term, is_date = Term(name), table.kinds[name] == "date"
    if np.ndim(bins):
        cuts = pd.to_datetime(list(bins)).to_numpy() if is_date else np.asarray(bins)
        if (
            cuts.dtype.kind not in "fiuM"
            or not len(cuts)
            or not (np.diff(as_numbers(cuts)) > 0).all()
        ):
            raise InputError(f"The cuts of {name!r} in bins must be increasing numbers.")
        return _Axis(term, _ranges(as_numbers(cuts), is_date), as_numbers(cuts))
    if bins is not None:
        check_count("bins", bins, least=0)

    layout = Layout(Encoding(()), term, count, {}, tuple(notes.missing))
    values = order_statistics(Dataset(table, layout, notes, ()))
    if values.total == 0:
        raise InputError("Every count is 0.")
    runs = values.distinct(
        (FEW_CODES if count else FEW_VALUES) if bins is None else bins or MAX_LEVELS
    )
    if runs is None and bins == 0:
        raise LimitError(f"Column {name!r} has over {MAX_LEVELS:,} values. Put them in bins.")
    if runs and (bins is not None or len(runs.values) <= FEW_VALUES or not (runs.values % 1).any()):
        labels = (_day(v) if is_date else int(v) if v % 1 == 0 else v for v in runs.values.tolist())
        return _Axis(term, tuple(labels), runs.values[:-1])

    bins = bins or DEFAULT_BINS
    runs = values.runs(values.total * np.arange(1, bins + 1) / bins)
    cuts = np.unique(runs.values[runs.values < runs.values[-1]])
    if (runs.values[:-1] == runs.values[-1]).any():  # Ties at the top get a bin of their own.
        cuts = np.union1d(cuts, values.runs(runs.below[-1:]).values)
    if len(cuts) == 0:
        raise InputError("bins must be at least 2, or 0 to keep every value.")
    note = f"Cut {name} into {len(cuts) + 1} bins, as equal in count as its ties allow."
    return _Axis(term, _ranges(cuts, is_date), cuts, note)


def _day(days: float) -> str:
    return str(pd.Timestamp(days, unit="D").round("ms")).removesuffix(" 00:00:00")


def _ranges(cuts: Floats, is_date: bool) -> tuple[str, ...]:
    """Labels of the bins, with as few digits as tell the cuts well apart."""
    blur = np.diff(cuts).min() / 200 if len(cuts) > 1 else 0
    digits = next(
        (d for d in range(4, 17) if all(abs(float(f"{c:.{d}g}") - c) <= blur for c in cuts)), 17
    )
    ends = [
        _day(cut)
        if is_date
        else np.format_float_positional(
            cut, max(digits, len(f"{abs(cut):.0f}")), fractional=False, trim="-"
        )
        for cut in cuts
    ]
    return (f"≤ {ends[0]}", *(f"({a}, {b}]" for a, b in pairwise(ends)), f"> {ends[-1]}")


def _count(axes: list[_Axis], count: str | None, incomplete: tuple[str, ...], part: Part) -> Floats:
    names = [axis.term.column for axis in axes]
    columns = part.read([*names, *filter(None, [count])])
    keep = complete_rows(columns, incomplete) if incomplete else slice(None)
    cells = np.zeros(part.n_rows, np.intp)
    for axis in axes:
        cells *= len(axis.labels)
        cells += axis.codes(columns[axis.term.column])
    shape = [len(axis.labels) for axis in axes]
    weights = _counts(columns, names, count, part)[keep] if count else None
    return np.bincount(cells[keep], weights, prod(shape)).astype(float).reshape(shape)
