"""A first look at a table: what is missing, and which categories occur."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools
from slicewise.data.table import Column, Part, Table, in_sorted_order, kind_of
from slicewise.errors import InputError

# Past this many values, a text column is only known to have "too many" and memory stays bounded.
MAX_LEVELS = 5_000


@dataclass(frozen=True)
class Survey:
    """Counts of rows and of missing values, and the values seen in each column of categories.

    The values of a column in `ordered` keep their declared order; others are sorted. A column
    with too many values is not read to its end, so its count of missing values may fall short.
    """

    n_rows: int
    missing: Mapping[str, int]
    seen: Mapping[str, pd.Index]
    ordered: Mapping[str, pd.Index]
    unbounded: frozenset[str]
    settled: Mapping[str, int] = field(default_factory=dict)

    def merge(self, other: "Survey") -> "Survey":
        seen, settled = dict(self.seen), dict(self.settled)
        for name, values in self.seen.items():
            if name in self.unbounded:
                # Dropping repeats only when the values have doubled keeps the total work linear.
                seen[name] = values.append(other.seen[name])
                if len(seen[name]) > 2 * settled.get(name, 0):
                    seen[name] = seen[name].unique()
                    settled[name] = len(seen[name])
            elif len(values) <= MAX_LEVELS:
                seen[name] = values.union(other.seen[name], sort=False)
        missing = {name: count + other.missing[name] for name, count in self.missing.items()}
        ordered = {**other.ordered, **self.ordered}
        for name in self.ordered.keys() & other.ordered.keys():
            ordered[name] = _declared(self.ordered[name], other.ordered[name])
        return Survey(self.n_rows + other.n_rows, missing, seen, ordered, self.unbounded, settled)

    def levels(self, name: str) -> tuple[Any, ...]:
        seen, declared = self.seen[name], self.ordered.get(name)
        if declared is None or not seen.isin(declared).all():
            return tuple(in_sorted_order(seen).tolist())
        values = declared[declared.isin(seen)]
        return tuple(values.tolist())


def survey(
    table: Table, names: Sequence[str], *, labels: Sequence[str] = (), complete: Sequence[str] = ()
) -> Survey:
    """Survey the named columns, over the rows that have a value in each column of `complete`.

    The values of `labels` are all kept, whatever their kind and number. Infinities are refused.
    """
    found = table.summarise(partial(_survey_part, names, frozenset(labels), complete, {}))
    return replace(found, seen={name: values.unique() for name, values in found.seen.items()})


def is_missing(column: Column) -> Bools:
    return column.codes < 0 if kind_of(column) == "text" else np.isnan(column)


def complete_rows(columns: Mapping[str, Column], names: Sequence[str]) -> Bools:
    return ~np.logical_or.reduce([is_missing(columns[name]) for name in names])


def _survey_part(
    names: Sequence[str],
    labels: frozenset[str],
    complete: Sequence[str],
    too_many: dict[str, pd.Index],
    part: Part,
) -> Survey:
    """Through `too_many`, the parts of a pass spare one another the reading of identifiers."""
    seen, ordered = too_many.copy(), {}
    columns = part.read([name for name in names if name not in seen])
    keep = complete_rows(part.read(complete), complete) if complete else slice(None)
    missing = dict.fromkeys(seen, 0)
    for name, whole in columns.items():
        column = whole[keep]
        missing[name] = _count_missing(column, name, part)
        if kind_of(column) == "text":
            seen[name] = _values_in(column, every=name in labels)
            if len(seen[name]) > MAX_LEVELS and name not in labels:
                too_many[name] = seen[name]
            if column.ordered:
                ordered[name] = column.categories
        elif name in labels:
            seen[name] = pd.Index(pd.unique(column)).dropna()
    n_rows = part.n_rows if isinstance(keep, slice) else int(keep.sum())
    return Survey(n_rows, missing, seen, ordered, labels)


def _values_in(column: pd.Categorical, *, every: bool) -> pd.Index:
    """The values that occur; of too many, unless `every` is set, an even sample of too many."""
    codes = pd.unique(column.codes)
    codes = codes[codes >= 0]
    return column.categories[codes if every else codes[:: max(len(codes) // (MAX_LEVELS + 1), 1)]]


def _declared(first: pd.Index, second: pd.Index) -> pd.Index:
    """One order of categories from two files' orders, of which either may lack some."""
    if first.equals(second):
        return first
    return second if first.isin(second).all() else first.union(second, sort=False)


def _count_missing(column: Column, name: str, part: Part) -> int:
    if kind_of(column) == "number":
        if column.dtype.kind != "f" or np.isfinite(column).all():
            return 0
        if (infinite := np.isinf(column)).any():
            where = part.locate(int(infinite.argmax()))
            raise InputError(f"Column {name!r} is infinite in {where}.")
    return int(is_missing(column).sum())
