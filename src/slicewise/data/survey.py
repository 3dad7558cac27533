"""A first look at a table: what is missing, and which categories occur."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Ints
from slicewise.data.columns import Column, in_sorted_order, kind_of
from slicewise.data.parts import Part, TakenPart
from slicewise.data.table import Table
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
    names = list(dict.fromkeys(names))
    listed = [name for name in names if name in labels or table.kinds[name] == "text"]
    look = partial(_survey_part, names, listed, frozenset(labels), complete, {})
    n_rows, missing, values = table.summarise(look)
    found = dict(zip(listed, values, strict=True))
    return Survey(
        n_rows,
        dict(zip(names, missing.tolist(), strict=True)),
        {name: own.distinct() for name, own in found.items()},
        {name: own.declared for name, own in found.items() if own.declared is not None},
    )


def is_missing(column: Column) -> Bools:
    return column.codes < 0 if kind_of(column) == "text" else np.isnan(column)


def complete_rows(columns: Mapping[str, Column], names: Sequence[str]) -> Bools:
    return ~np.logical_or.reduce([is_missing(columns[name]) for name in names])


@dataclass(frozen=True)
class _Values:
    """A column's values in pieces, which may repeat each other; no more are kept past `most`."""

    pieces: tuple[pd.Index, ...]
    size: int
    most: float
    declared: pd.Index | None = None

    def merge(self, other: "_Values") -> "_Values":
        if (settled := len(self.pieces[0])) > self.most:
            return self
        declared = _declared(self.declared, other.declared)
        joined = _Values(self.pieces + other.pieces, self.size + other.size, self.most, declared)
        # Dropping repeats only when the values have doubled keeps the total work linear.
        if joined.size < 2 * settled + MAX_LEVELS:
            return joined
        values = joined.distinct()
        return replace(joined, pieces=(values,), size=len(values))

    def distinct(self) -> pd.Index:
        first, *rest = [piece for piece in self.pieces if len(piece)] or self.pieces[:1]
        return first.append(rest).unique() if rest else first


def _survey_part(
    names: Sequence[str],
    listed: Sequence[str],
    labels: frozenset[str],
    complete: Sequence[str],
    too_many: dict[str, _Values],
    part: Part,
) -> tuple[int, Ints, tuple[_Values, ...]]:
    """Through `too_many`, the parts of a pass spare one another the reading of identifiers."""
    spared = too_many.copy()
    if complete:
        keep = np.flatnonzero(complete_rows(part.read(complete), complete))
        part = TakenPart(part, keep, part.offset, len(keep))
    columns = part.read([name for name in names if name not in spared])
    missing = [0 if name in spared else _count_missing(columns[name], name, part) for name in names]
    values = {n: spared.get(n) or _values_in(columns[n], every=n in labels) for n in listed}
    too_many.update({name: own for name, own in values.items() if len(own.pieces[0]) > own.most})
    return part.n_rows, np.array(missing, dtype=int), tuple(values.values())


def _values_in(column: Column, *, every: bool) -> _Values:
    """The values that occur; of too many, unless `every` is set, an even sample of too many."""
    declared = None
    if kind_of(column) == "text":
        codes = pd.unique(column.codes)
        codes = codes[codes >= 0]
        values = column.categories[codes[:: 1 if every else len(codes) // (MAX_LEVELS + 1) or 1]]
        declared = column.categories if column.ordered else None
    else:
        values = pd.Index(pd.unique(column)).dropna()
    return _Values((values,), len(values) + 1, np.inf if every else MAX_LEVELS, declared)


def _declared(first: pd.Index | None, second: pd.Index | None) -> pd.Index | None:
    """One order of categories from two files' orders, of which either may lack some."""
    if first is None or second is None:
        return second if first is None else first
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
