"""Make rows that come in groups ready for a test: panels, clusters, and neighbouring places."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.names import counted
from slicewise.data.table import Table
from slicewise.data.timeline import Timeline
from slicewise.dependence import panel
from slicewise.dependence.evidence import FEWEST_ROWS, GroupedRows, SeededMoves, Treated
from slicewise.dependence.neighbours import neighbourhoods
from slicewise.dependence.rearranging import can_flip, flips, swaps
from slicewise.dependence.rows import SAY_INDEPENDENT, HeldRows, Rows, Untestable
from slicewise.errors import InputError

_FLIPS, _SWAPS = "sign changes of whole groups", "swaps of whole units"
_ONE_UNIT = "Add units, or test one unit's series at a time with where= (--where)."


def as_panel(rows: Rows, timeline: Timeline, reason: str, level: float) -> Treated:
    units, named = _units(rows, timeline)
    periods = _ranks(timeline.periods[rows.joint().rows])
    (n, p, q), n_units, n_periods = rows.shape, int(units.max()) + 1, int(periods.max()) + 1
    is_balanced = n == n_units * n_periods
    moves: SeededMoves
    # Units with other gaps are not alike, so swapping them is a last resort.
    if not is_balanced and can_flip(units):
        moves, source = partial(flips, units), _FLIPS
    else:
        moves, source = _swaps(panel.strata(units, level), named, level, _ONE_UNIT), _SWAPS
    # The period effects matter if their share of the dimensions rivals the statistic's spread.
    if not is_balanced and n_periods / n > 0.1 / np.sqrt(p * q):
        moves = partial(_kept_within, moves, units, periods)
    evidence = partial(GroupedRows, moves=moves, source=source)
    account = (
        f"The rows were treated as a panel of {named} over {counted(n_periods, 'period')}"
        f"{f' ({timeline.time})' if timeline.time else f', {reason}'}. The means of units and of "
        "periods were removed, so the finding is about changes within a unit."
    )
    x, y = (panel.within(block, units, periods) for block in rows.held())
    return Treated(HeldRows.of(x, y), account, n_units + n_periods - 2, evidence)


def as_clusters(rows: Rows, timeline: Timeline, level: float) -> Treated:
    units, named = _units(rows, timeline)
    strata, account = panel.strata(units, level), f"The rows were treated as clusters: {named}."
    if not strata and can_flip(units):
        return _flipped_whole(rows, units, account)
    remedy = f"Cluster by a finer column or, if all rows are independent, say {SAY_INDEPENDENT}."
    evidence = partial(GroupedRows, moves=_swaps(strata, named, level, remedy), source=_SWAPS)
    return Treated(rows, account, 0, evidence)


def _flipped_whole(rows: Rows, units: Ints, account: str) -> Treated:
    mean = np.full((len(units), 1), len(units) ** -0.5)
    evidence = partial(GroupedRows, moves=partial(flips, units), source=_FLIPS, fixed=mean)
    return Treated(rows, account, 0, evidence)


def as_neighbours(rows: Rows, table: Table, reason: str) -> Treated:
    n, p, q = rows.shape
    if n < FEWEST_ROWS:
        raise Untestable(
            f"Neighbouring rows are alike, and a test that allows for it needs {FEWEST_ROWS} rows; "
            f"{n} were given. If they are independent, say {SAY_INDEPENDENT}."
        )
    kept, groups, regions, label = neighbourhoods(table, rows.joint().rows, p * q)
    count = int(groups[-1]) + 1
    which = f"groups in {label}" if label else f"stretches of about {len(kept) / count:,.0f} rows"
    account = (
        f"The rows were treated as a cross-section, {reason}. Neighbouring rows are alike, so the "
        f"means of the {count:,} {which} were removed, and the test allows for any likeness within "
        "each. The finding is about differences between neighbours."
    )
    if len(kept) < n:
        account += f" The test leaves out {n - len(kept):,} rows, to keep the stretches apart."
    x, y = (panel.within_groups(block[kept], groups) for block in rows.held())
    pairs = zip(rows.held(), (x, y), strict=True)
    if label and any(
        (np.ptp(block, axis=0) * ~inside.any(axis=0)).any() for block, inside in pairs
    ):
        account = (
            f"The rows were treated as {count:,} clusters ({label}): neighbouring rows are alike, "
            "and some columns vary only between these groups."
        )
        return _flipped_whole(rows, regions, account)
    evidence = partial(GroupedRows, moves=partial(flips, regions), source=_FLIPS)
    return Treated(HeldRows.of(x, y), account, count - 1, evidence)


def _kept_within(
    moves: SeededMoves, units: Ints, periods: Ints, seed: int, block: Floats
) -> Iterator[Floats]:
    return panel.kept_within(units, periods, moves(seed, block))


def _swaps(strata: list[Ints], named: str, level: float, remedy: str) -> SeededMoves:
    if not strata:
        raise InputError(
            f"The rows are stacked in {named}, not one series. The test swaps whole units, and "
            f"needs at least {panel.fewest_units(level)} with equally many rows, which together "
            f"hold half of the rows or more. {remedy}"
        )
    return partial(swaps, strata)


def _units(rows: Rows, timeline: Timeline) -> tuple[Ints, str]:
    """Each row's unit, numbered from 0, and the units in words."""
    assert timeline.units is not None
    units = _ranks(timeline.units[rows.joint().rows])
    return units, f"{units.max() + 1:,} units ({timeline.unit})"


def _ranks(codes: Ints) -> Ints:
    return np.unique(codes, return_inverse=True)[1]
