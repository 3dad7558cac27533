"""Turn years across the columns into a panel, with one row for each unit and year."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.files import read
from slicewise.data.files.typed import with_named_index
from slicewise.data.names import counted, listing
from slicewise.data.periods import PERIOD, PERIOD_NAMES
from slicewise.errors import InputError

# The World Bank's DataBank says each year twice: "2010 [YR2010]".
_ECHO = re.compile(r" ?\[YR\d{4}\]")


def to_panel(data: Any, names: str | Iterable[str] | None = None) -> pd.DataFrame:
    """Move the years in a table's column names into a column called ``year``.

    Columns such as ``2010``, ``wage_2010`` or ``total;2010;[m2]`` become one column for each
    measure. The other columns are the keys, and may not repeat. Quarters and months
    (``2010Q1``, ``2010M01``) go into a column called ``period``. A table that already has
    its years in a column only has that column renamed.

    Parameters
    ----------
    data : frame or path
        The table.
    names : str or list of str, optional
        A name for each measure. By default, its heading without the year, or ``value``.

    Returns
    -------
    pandas.DataFrame
        One row for each unit and year that has a value. ``attrs["measures"]`` names the measures.
    """
    frame = as_frame(data)
    measures = _measures(list(frame))
    panel = _stacked(frame, measures) if measures else _already_long(frame)
    return panel if names is None else renamed(panel, name_list(names))


def as_frame(data: Any) -> pd.DataFrame:
    """A path or any data frame as a pandas frame whose columns are named by text."""
    if isinstance(data, str | os.PathLike):
        return read(data)
    if not isinstance(data, pd.DataFrame):
        from slicewise.data.inputs import as_table

        return as_table(data).to_frame()
    return with_named_index(data)


def source_of(frame: pd.DataFrame, otherwise: str = "the table") -> str:
    return frame.attrs.get("source", otherwise)


def name_list(names: str | Iterable[str]) -> list[str]:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)


def renamed(panel: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The panel with new names for its measures."""
    measures = panel.attrs["measures"]
    check_name_count(names, measures)
    result = panel.rename(columns=dict(zip(measures, names, strict=True)))
    if repeats := list(result.columns[result.columns.duplicated()]):
        raise InputError(f"--names would give two columns the name {repeats[0]!r}.")
    result.attrs["measures"] = tuple(names)
    return result


def check_name_count(names: Sequence[str], measures: Sequence[str]) -> None:
    if len(names) != len(measures):
        raise InputError(
            f"--names gives {counted(len(names), 'name')} for {counted(len(measures), 'measure')}: "
            f"{listing(map(repr, measures))}."
        )


def refuse_duplicates(frame: pd.DataFrame, keys: Sequence[str], source: str) -> None:
    repeated = frame.duplicated(list(keys), keep=False) if keys else pd.Series(len(frame) > 1)
    if not repeated.any():
        return
    if not keys:
        raise InputError(f"{source} has no column that tells its rows apart.")
    first = frame.loc[repeated, list(keys)].iloc[0]
    example = listing(f"{key} = {value}" for key, value in first.items())
    raise InputError(
        f"{source} has duplicate keys in {counted(repeated.sum(), 'row')}, first {example}. "
        "Remove the repeats, keep one kind of row with --where, or join --on further columns."
    )


def _measures(columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each heading without its period, the column of each period."""
    readings = {column: _readings(column) for column in columns}
    shared = Counter(heading for options in readings.values() for heading, _ in options)
    measures: dict[str, dict[str, str]] = defaultdict(dict)
    for column, options in readings.items():
        if not options:
            continue
        # In "2010 (2015=100)" the period is the year that differs between columns.
        heading, period = max(options, key=lambda option: shared[option[0]])
        if period in measures[heading]:
            raise InputError(f"Both {measures[heading][period]!r} and {column!r} hold {period}.")
        measures[heading][period] = column
    return {name: found for name, found in measures.items() if len(found) > 1} or dict(measures)


def _readings(column: str) -> list[tuple[str, str]]:
    text = _ECHO.sub("", column)
    return [(_heading(text[: m.start()], text[m.end() :]), m[0]) for m in PERIOD.finditer(text)]


def _heading(before: str, after: str) -> str:
    parts = [part.strip(" _-.,") for side in (before, after) for part in side.split(";")]
    heading = " ".join(dict.fromkeys(filter(None, parts))).replace("( )", "").strip()
    # R puts an X before a name that starts with a digit.
    return "value" if heading in ("", "X") else heading


def _stacked(frame: pd.DataFrame, measures: dict[str, dict[str, str]]) -> pd.DataFrame:
    source = source_of(frame)
    moved = {column for found in measures.values() for column in found.values()}
    keys = [name for name in frame if name not in moved]
    refuse_duplicates(frame, keys, source)
    periods = sorted({period for found in measures.values() for period in found})
    are_years = all(map(str.isdigit, periods))
    time = "year" if are_years else "period"
    if taken := [name for name in (time, *measures) if name in keys]:
        raise InputError(f"{source} already has a column {taken[0]!r}. Rename it.")
    values = {
        name: frame.reindex(columns=[found.get(period) for period in periods]).to_numpy().ravel()
        for name, found in measures.items()
    }
    filled = np.flatnonzero(np.logical_or.reduce([pd.notna(v) for v in values.values()]))
    rows, places = np.divmod(filled, len(periods))
    panel = frame[keys].take(rows).reset_index(drop=True)
    panel[time] = np.array(periods, dtype=int if are_years else None)[places]
    for name, column in values.items():
        panel[name] = pd.Series(column[filled]).infer_objects()
    span = f"{periods[0]} to {periods[-1]}" if periods[1:] else periods[0]
    note = f"Turned the columns for {span} of {source} into {counted(len(panel), 'row')}"
    if empty := len(frame) * len(periods) - len(panel):
        note += f", leaving out {empty:,} that had no value"
    panel.attrs = {
        "source": f"the panel from {source}",
        "notes": (*frame.attrs.get("notes", ()), f"{note}."),
        "measures": tuple(measures),
    }
    return panel


def _already_long(frame: pd.DataFrame) -> pd.DataFrame:
    times = [name for wanted in PERIOD_NAMES for name in frame if name.casefold() == wanted]
    if not times:
        raise InputError(
            f"{source_of(frame)} has no year in its column names, and no column of years. Its "
            f"columns are {listing(frame)}."
        )
    time = "year" if frame[times[0]].dtype.kind in "fiu" else "period"
    panel = frame.rename(columns={times[0]: time})
    panel.attrs["measures"] = tuple(name for name in panel.select_dtypes("number") if name != time)
    return panel


def has_periods(frame: pd.DataFrame) -> bool:
    return any(name.casefold() in PERIOD_NAMES or PERIOD.search(name) for name in frame)
