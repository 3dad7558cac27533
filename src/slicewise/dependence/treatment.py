"""Decide what kind of rows these are, pair them at a lag, and make them ready for a test."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.names import counted, listing
from slicewise.data.timeline import Timeline
from slicewise.dependence import grouped
from slicewise.dependence.autoregression import has_few_cycles
from slicewise.dependence.blocks import Blocks
from slicewise.dependence.evidence import FEWEST_ROWS, OwnPast, SeriesRows, Treated
from slicewise.dependence.filtering import Filter, shocks_of
from slicewise.dependence.lookalikes import sorting_column, stacked_units
from slicewise.dependence.neighbours import naming_column
from slicewise.dependence.order import shows_order
from slicewise.dependence.rows import (
    SAY_INDEPENDENT,
    HeldRows,
    Rows,
    Untestable,
    check_held_in_order,
)
from slicewise.errors import InputError
from slicewise.findings import format_value

_NEIGHBOURS_ALIKE = "since they have no dates but neighbours are alike"


@dataclass(frozen=True)
class Arrangement:
    """The `kind` of the rows with the `reason` for it, and where they lie in time and among units.

    The kind is "independent", "series", "panel", "clusters", "neighbours" or "own past".
    """

    kind: str
    reason: str
    timeline: Timeline | None = None


def arrange(blocks: Blocks, rows: str, *, lagged: bool) -> Arrangement:
    """What kind of rows these are. `rows` is the user's word on it, or "auto"."""
    timeline, data = blocks.timeline, blocks.data
    if rows == "independent" and not lagged:
        return Arrangement("independent", "as asked")
    reason = "as asked"
    if rows == "auto" and not (lagged or (timeline and timeline.is_binding)):
        if not shows_order(blocks.rows):
            return Arrangement("independent", "since their order shows no trend, cycle or memory")
        # Scattered dates, such as birthdays, are not what ordered these rows.
        timeline = timeline if timeline and timeline.is_in_order else None
        name = None if timeline else naming_column(data.table)
        if key := sorting_column(data, blocks.rows.outline.stretch, is_named=bool(name)):
            return Arrangement("independent", f"since sorting by {key} explains their order")
        reason = _NEIGHBOURS_ALIKE
        if name:
            rows, reason = "neighbours", f"since they have names ({name}) and no dates"
    elif rows == "auto":
        reason = "since a lag was given"
    why = "A lag was given." if lagged else "The order of the rows matters."
    check_held_in_order(data.table, sum(blocks.rows.shape[1:]), why)
    if rows == "neighbours":
        return Arrangement("neighbours", reason)
    if timeline is not None and timeline.repeats:
        raise InputError(
            f"Several rows share one {timeline.time}, so they are not one series, and no column "
            "tells a panel's units apart. Name one with groups= (--cluster), keep one period with "
            f"where= (--where) or, if the rows are independent, say {SAY_INDEPENDENT}."
        )
    if timeline is None and rows == "auto" and (found := stacked_units(data, blocks.rows.joint())):
        return Arrangement("panel", "since the columns jump where each unit starts", found)
    timeline = timeline or Timeline(np.arange(data.table.n_rows))
    if timeline.units is not None and rows == "series":
        raise InputError(
            f"The rows are a stacked panel of {timeline.unit}, not one series. Keep one unit with "
            'where= (--where), or leave rows at "auto" to test the panel.'
        )
    if timeline.units is not None and rows == "auto":
        return Arrangement("panel" if timeline.time else "clusters", "", timeline)
    if lagged and timeline.units is None and np.array_equal(*blocks.rows.held()):
        return Arrangement("own past", "", timeline)
    if rows == "independent":
        return Arrangement("independent", reason, timeline)
    return Arrangement(
        "series", f"in the order of {timeline.time}" if timeline.time else reason, timeline
    )


def paired(blocks: Blocks, arrangement: Arrangement, lag: int) -> Rows:
    """X in each period beside Y `lag` periods later. The ends are trimmed, never wrapped."""
    timeline = arrangement.timeline
    if timeline is None:
        return blocks.rows
    block, n_x = blocks.rows.joint(), blocks.rows.shape[1]
    keys = timeline.keys[block.rows]
    now = np.flatnonzero(keys >= 0)[np.argsort(keys[keys >= 0], kind="stable")]
    later = pd.Index(keys[now]).get_indexer(keys[now] + lag)
    if abs(lag) > timeline.periods.max() or (later >= 0).sum() < 3:
        raise InputError(
            f"A lag of {lag:,} leaves fewer than 3 of the {counted(len(block), 'row')}."
        )
    rows = block.take(now[later >= 0])
    if lag:
        rows.x[:, n_x:] = block.x[now[later[later >= 0]], n_x:]
    return HeldRows(rows, n_x)


def treat(blocks: Blocks, arrangement: Arrangement, rows: Rows, lag: int, level: float) -> Treated:
    """Make the `paired` rows ready for the test that suits their kind."""
    kind, timeline = arrangement.kind, arrangement.timeline
    if kind == "neighbours":
        return grouped.as_neighbours(rows, blocks.data.table, arrangement.reason)
    if timeline is None or kind == "independent":
        return Treated(rows, f"The rows were treated as independent, {arrangement.reason}.")
    if kind == "own past":
        series = paired(blocks, arrangement, 0).held()[0]
        account = (
            "The block was set against its own past, unfiltered: the test asks whether the order "
            "of its rows matters at all, so trends and autocorrelation count as findings."
        )
        return Treated(rows, account, 0, partial(OwnPast, series=series, lag=lag))
    if timeline.units is None:
        return _filtered(blocks, rows, timeline, arrangement.reason, level)
    if blocks.shares_columns or (lag and np.array_equal(*blocks.rows.held())):
        raise InputError(
            "In a panel, removing each unit's mean links a column to its own past, so no valid "
            "test is known for blocks that share one. Keep one unit with where= (--where)."
        )
    if kind == "clusters":
        return grouped.as_clusters(rows, timeline, level)
    return grouped.as_panel(rows, timeline, arrangement.reason, level)


def _filtered(blocks: Blocks, rows: Rows, timeline: Timeline, reason: str, level: float) -> Treated:
    positions = rows.joint().rows
    needed = max(FEWEST_ROWS, int(np.ceil(1 / level)))

    def check(n_rows: int, which: str) -> None:
        if n_rows < needed:
            raise Untestable(
                f"The rows look like a time series, whose test at the {100 * level:g}% level "
                f"needs {needed:,} of them; {n_rows:,} {which}. If they are independent, say "
                f"{SAY_INDEPENDENT}."
            )

    check(len(positions), "were given")
    shocks = shocks_of(*rows.held(), timeline.periods[positions], partial(check, which="are left"))
    n, p, q = rows.shape
    if shocks.done.is_season_widespread and has_few_cycles(n, shocks.done.season) and p * q > n * n:
        raise Untestable(
            f"These series have a season of {shocks.done.season} periods and more columns than "
            "rows, and no known test keeps its level there. Use fewer columns, or series that "
            "are seasonally adjusted."
        )
    stamps = positions + 1 if timeline.stamps is None else pd.Index(timeline.stamps[positions])
    breaks = [_stamp(stamps[row], timeline) for row in shocks.done.breaks]
    account = f"The rows were treated as a time series, {reason}. {_steps(shocks.done, breaks)}"
    if reason == _NEIGHBOURS_ALIKE:
        account += ' For places listed by region, say rows="neighbours" (--rows neighbours).'
    if not timeline.is_regular:
        account += " The dates are unevenly spaced, and were taken as consecutive."
    evidence = partial(SeriesRows, fixed=shocks.fixed)
    return Treated(HeldRows.of(shocks.x, shocks.y), account, shocks.removed, evidence)


def _stamp(value: Any, timeline: Timeline) -> str:
    if timeline.stamps is None:
        return f"row {value:,}"
    return f"{value:.10g}" if isinstance(value, float | np.number) else format_value(value)


def _steps(done: Filter, breaks: list[str]) -> str:
    differenced = int(np.count_nonzero(np.concatenate(done.differences)))
    removed = ["trends"]
    if done.season > 1:
        removed.append(f"a season of {done.season} periods")
    if breaks:
        removed.append(f"the level shifts that both blocks have at {listing(breaks)}")
    if any(done.orders):
        removed.append("what the last {} (X) and {} (Y) periods predict".format(*done.orders))
    first = f"differencing {counted(differenced, 'column')} and " if differenced else ""
    text = f"The test is of their shocks: what is left after {first}removing {listing(removed)}."
    if done.rows_lost:
        gaps = f", with {counted(done.gaps, 'gap')} in time" if done.gaps else ""
        text += f" That cost {counted(done.rows_lost, 'row')}{gaps}."
    return text
