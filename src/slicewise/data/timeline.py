"""Find when each row was observed and, in a panel, on which unit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Floats, Ints
from slicewise.data.columns import Column, as_column, as_numbers, kind_of
from slicewise.data.inputs import as_vector
from slicewise.data.names import find_column, listing
from slicewise.data.periods import PARTS, is_called, is_named_as_time
from slicewise.data.table import Table
from slicewise.errors import InputError

_MOST_UNIT_CANDIDATES = 50


@dataclass(frozen=True)
class Timeline:
    """The period and unit of each row of a table, as numbers that are −1 where unknown.

    Consecutive periods differ by 1. `time` and `unit` say where they come from, and `columns`
    are the table's columns that hold them. `stamps` are the periods as the table writes them.
    """

    periods: Ints
    units: Ints | None = None
    time: str = ""
    unit: str = ""
    columns: tuple[str, ...] = ()
    stamps: Any = None
    is_regular: bool = True

    @property
    def is_binding(self) -> bool:
        """Whether this is plainly a series or a panel, and not a cross-section with a date."""
        return self.units is not None or (self.is_regular and not self.repeats)

    @property
    def is_in_order(self) -> bool:
        steps = np.diff(self.periods[self.periods >= 0])
        return bool((steps >= 0).all() or (steps <= 0).all())

    @cached_property
    def repeats(self) -> bool:
        """Whether two rows have the same period and unit."""
        known = self.keys[self.keys >= 0]
        return len(pd.unique(known)) < len(known)

    @cached_property
    def keys(self) -> Ints:
        """A number that sorts rows by unit and period, with room for any lag between units."""
        if self.units is None:
            return self.periods
        keys = self.units * (3 * int(self.periods.max()) + 3) + self.periods
        return np.where((self.units < 0) | (self.periods < 0), -1, keys)


def time_columns(table: Table, free: Sequence[str]) -> list[str]:
    """Those of the `free` columns that may tell the time."""
    return [name for name in free if _may_tell_time(name, table.kinds[name])] if table.named else []


def find_timeline(
    table: Table,
    free: Sequence[str],
    index: Mapping[str, Column],
    time: Any = None,
    groups: Any = None,
    beside: Any = None,
) -> Timeline | None:
    """The timeline that `time` and `groups` give, or that the `index` or `free` columns show.

    If `time` or `groups` is a vector, it must pair with the rows of the user's table `beside`.
    """
    named = time_columns(table, free)

    def given(value: Any, role: str) -> dict[str, Column]:
        if not isinstance(value, str):
            return {role: as_vector(value, role, beside, table.n_rows)}
        return {value: index[value]} if value in index else read([find_column(value, table.kinds)])

    def read(names: Sequence[str]) -> dict[str, Column]:
        frame = table.to_frame(names) if names else {}
        return {name: as_column(frame[name]) for name in names}

    if time is None:
        in_index = {name: c for name, c in index.items() if _may_tell_time(name, kind_of(c))}
        clocks = [_timed(clock) for clock in _clocks({**in_index, **read(named)})]
        clocks = [clock for clock in clocks if clock.periods.max() > 0]
    else:
        clocks = [replace(_timed(given(time, "time")), is_regular=True)]
    if groups is not None:
        units = given(groups, "groups")
        found = next((t for c in clocks if not (t := _grouped(c, units)).repeats), None)
        if found is None and time is not None:
            raise InputError(f"Some {listing(units)} has two rows for one {clocks[0].time}.")
        return found or stacked(_codes(units), listing(units), tuple(units))
    for clock in clocks:
        if not clock.repeats:
            return clock
        others = [name for name in free if name not in clock.columns and table.named]
        others = sorted(others, key=lambda name: table.kinds[name] != "text")
        labels = {name: column for name, column in index.items() if name not in clock.columns}
        if panel := _as_panel(clock, {**labels, **read(others[:_MOST_UNIT_CANDIDATES])}):
            return panel
    return clocks[0] if clocks else None


def stacked(units: Ints, unit: str, columns: tuple[str, ...] = ()) -> Timeline:
    """Units without dates: each one's rows count from 0."""
    return Timeline(pd.Series(units).groupby(units).cumcount().to_numpy(), units, "", unit, columns)


def index_levels(index: pd.Index | None) -> dict[str, Column]:
    """The levels of a frame's index that may say more than the row's number."""
    levels = [] if index is None else [index.get_level_values(at) for at in range(index.nlevels)]
    return {
        str(level.name or ("the index" if len(levels) == 1 else f"index level {at}")): as_column(
            level
        )
        for at, level in enumerate(levels)
        if len(levels) > 1 or level.name or isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)
    }


def _may_tell_time(name: str, kind: str) -> bool:
    return kind == "date" or is_named_as_time(name)


def _clocks(columns: Mapping[str, Column]) -> Iterator[dict[str, Column]]:
    """Each set of columns that could tell the time: dates first, then year with month and so on."""
    usable = {name: c for name, c in columns.items() if pd.isna(c).mean() <= 0.1}
    dates = [name for name, column in usable.items() if kind_of(column) == "date"]
    parts = [n for part in PARTS for n in usable if is_called(part, n) and n not in dates]
    rest = [[name] for name in usable if name not in (*dates, *parts)]
    for names in filter(None, [*([name] for name in dates), parts, *rest]):
        yield {name: usable[name] for name in names}


def _timed(clock: Mapping[str, Column]) -> Timeline:
    ticks: Floats = np.zeros(1)
    for position, column in enumerate(clock.values()):
        values = _ordinals(column)
        if position:
            codes, distinct = pd.factorize(values, sort=True)
            values = ticks * len(distinct) + np.where(codes < 0, np.nan, codes)
        ticks = values
    codes, distinct = pd.factorize(ticks, sort=True)
    steps = np.diff(distinct) if len(distinct) > 1 else np.ones(1)
    usual, long = np.quantile(steps, [0.5, 0.93], method="lower")
    # Steps that recur, such as weekends or the turn of a year in 202412, are not gaps.
    advances = np.where(steps > 1.5 * long, np.minimum(np.rint(steps / usual), 10**6), 1)
    periods = np.append(0, np.cumsum(advances)).astype(np.intp)
    is_regular = bool(np.mean(np.abs(steps / usual - 1) < 0.15) >= 0.7)
    stamps = next(iter(clock.values())) if len(clock) == 1 else None
    known = np.where(codes < 0, -1, periods[codes])
    return Timeline(known, None, listing(clock), "", tuple(clock), stamps, is_regular)


def _ordinals(column: Column) -> Floats:
    if kind_of(column) != "text":
        return as_numbers(column)
    # 2001Q3 and 2001M7 sort by their numbers; other words keep the order in which they appear.
    words = column.categories.astype(str)
    if words.str.match(r"\d{4}").all():
        numbers = [tuple(map(int, re.findall(r"\d+", word))) for word in words]
        codes = np.append(np.argsort(sorted(range(len(words)), key=numbers.__getitem__)), -1)
        codes = codes[column.codes]
    else:
        codes = column.codes if column.ordered else pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def _codes(labels: Mapping[str, Column]) -> Ints:
    numbers = pd.DataFrame(labels).groupby(list(labels), observed=True).ngroup()
    return numbers.fillna(-1).to_numpy(np.intp)


def _grouped(clock: Timeline, labels: Mapping[str, Column]) -> Timeline:
    columns = (*clock.columns, *labels)
    return replace(clock, units=_codes(labels), unit=listing(labels), columns=columns)


def _as_panel(clock: Timeline, labels: Mapping[str, Column]) -> Timeline | None:
    """The panel whose units one label, or all text together, tells apart."""
    texts = {name: column for name, column in labels.items() if kind_of(column) == "text"}
    whole = [n for n, c in labels.items() if kind_of(c) == "number" and not (c[:100] % 1).any()]
    for names in filter(None, [*([name] for name in (*texts, *whole)), list(texts)]):
        panel = _grouped(clock, {name: labels[name] for name in names})
        assert panel.units is not None
        # Few chance labels tell apart the rows of every period and are still seen twice each.
        if 2 * (panel.units.max() + 1) <= len(panel.units) and not panel.repeats:
            return panel
    return None
