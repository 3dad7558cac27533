"""From a data set to counts on a grid that suits it, in two passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.columns import in_sorted_order
from slicewise.data.dataset import Dataset
from slicewise.data.names import counted, find_column, listing
from slicewise.data.periods import YEAR_NAMES
from slicewise.density.axis import Axis
from slicewise.density.planning import Bounds, plan_axis
from slicewise.density.shapes import MIN_CLUSTER, Tally
from slicewise.density.wording import grid_remarks
from slicewise.errors import InputError, LimitError
from slicewise.summaries.bins import BinCounts, check_cells, count_bins, pilot

PILOT_ROWS = 50_000
PERIOD = "period"
_FEWER_CELLS = "Use fewer bins, columns or periods."
# Rows that arrive later may fall outside the first batch's grid; past this share that is an error.
_MOST_OFF_GRID = 0.02


@dataclass(frozen=True)
class Binned:
    """Counts on a grid, for each of the `groups` of rows; without periods there is one, None.

    `repeats` says that a weight counts rows, and is no sampling weight.
    """

    axes: tuple[Axis, ...]
    cells: BinCounts
    groups: tuple[Any, ...]
    repeats: bool
    remarks: tuple[str, ...] = ()

    def counts(self, group: int = 0) -> Floats:
        """One group's counts in units of independent rows, with rounded values spread out."""
        counts = self.cells.counts[group].astype(np.float64)
        if self.cells.counts.dtype.kind == "f":
            if not self.repeats and counts.any():
                counts *= counts.sum() / self.cells.squares[group]
            # The last digits of a sum of weights depend on the blocks; the estimate must not.
            counts = counts.astype(np.float32).astype(np.float64)
        for dimension, axis in enumerate(self.axes):
            counts = axis.unround(counts, dimension)
        return counts

    def all_remarks(self) -> tuple[str, ...]:
        return (*self.remarks, *grid_remarks(self.axes, self.cells.counts.sum(axis=0)))

    def off_grid(self) -> float:
        """The share of the weight that lies in a gap or a tail."""
        counts = self.cells.counts.sum(axis=0)
        return 1 - counts[np.ix_(*(~axis.is_stray for axis in self.axes))].sum() / counts.sum()


def without_years(data: Dataset) -> Dataset:
    """Leave out a column of years, unless the user picked it or there is no other."""
    columns = data.layout.encoding.columns
    years = [name for name in columns if name.casefold() in YEAR_NAMES]
    if data.table.choice.columns is not None or len(years) in (0, len(columns)):
        return data
    return data.without(years, "years; --by follows a density over them")


def check_dimensions(names: Sequence[str], most: int, bins: int | None) -> int:
    """The number of columns, after refusing too many of them or of bins."""
    if len(names) > most:
        raise LimitError(
            f"This takes at most {most} columns, and the table has {len(names):,}: "
            f"{listing(names)}. Choose some with --columns, or slicewise.choose."
        )
    check_cells([bins or 1] * len(names), _FEWER_CELLS)
    return len(names)


def bin_rows(
    data: Dataset,
    bins_for: Callable[[float], int],
    *,
    bounds: Any,
    weight_kind: str,
    seed: int,
    fill: bool = False,
) -> Binned:
    """Plan a grid from a sample and count all rows on it. `bins_for` takes the number of rows."""
    names, (group, groups) = data.feature_names, _groups(data)
    limits = parse_bounds(bounds, names)
    taken, own_weights, weights = pilot(data, PILOT_ROWS, seed)
    if len(taken) == 0:
        raise InputError("All weights are zero, or too few are positive.")
    repeats = weights.are_repeats(weight_kind)
    # Under sampling weights the grid follows the rows, or a heavy one would pass for a point mass.
    tallies = [Tally.of(column, own_weights if repeats else None) for column in taken.T]
    bins = bins_for(weights.effective_rows(weight_kind))

    def plan(tallies: Sequence[Tally]) -> tuple[Axis, ...]:
        columns = zip(names, tallies, limits, strict=True)
        axes = tuple(plan_axis(name, tally, own, bins, fill=fill) for name, tally, own in columns)
        check_cells([len(groups)] * bool(group) + [axis.size for axis in axes], _FEWER_CELLS)
        return axes

    is_sample = data.n_rows > PILOT_ROWS
    if is_sample and any(len(tally) == 1 for tally in tallies):
        tallies = [_with_other_values(data, j, tally) for j, tally in enumerate(tallies)]
    axes = plan(tallies)
    cells, strays = count_bins(data, axes, group)
    if is_sample and not fill and any(len(own) >= MIN_CLUSTER for own in strays):
        # A cluster too small for the sample shows among the rows that fell outside its plan.
        fuller = plan([_joined(*pair) for pair in zip(tallies, strays, strict=True)])
        if any(
            len(new.segments) > len(old.segments) for new, old in zip(fuller, axes, strict=True)
        ):
            axes, cells = fuller, count_bins(data, fuller, group)[0]

    remarks = []
    if is_sample:
        remarks.append(f"Placed the bins from a sample of {len(taken):,} rows, and counted all.")
    if column := data.layout.weights:
        remarks.append(weights.remark(column, weight_kind))
    return Binned(axes, cells, groups, repeats, tuple(remarks))


def add_rows(before: Binned, data: Dataset) -> Binned:
    """Count further rows on the same grid."""
    group, new = _groups(data)
    groups = tuple(dict.fromkeys([*before.groups, *new]))
    if group:
        is_sorted = all(pd.Index(own).is_monotonic_increasing for own in (before.groups, new))
        groups = tuple(in_sorted_order(pd.Index(groups))) if is_sorted else groups
        check_cells([len(groups), *(axis.size for axis in before.axes)], _FEWER_CELLS)
    sides = (before.cells, before.groups), (count_bins(data, before.axes, group)[0], new)
    earlier, later = (cells.placed(map(groups.index, own), len(groups)) for cells, own in sides)
    binned = replace(before, cells=earlier.merge(later), groups=groups)
    if binned.off_grid() > max(before.off_grid(), _MOST_OFF_GRID):
        raise InputError(
            f"{binned.off_grid():.0%} of all rows would lie outside the first batch's grid. Give "
            "bounds that cover the rows to come, or fit all rows at once."
        )
    return binned


def parse_bounds(bounds: Any, names: Sequence[str]) -> list[Bounds]:
    """Each column's support, from one pair for all, a pair per column, or pairs by name."""
    pairs: list[Any]
    if isinstance(bounds, Mapping):
        named = {find_column(str(name), names): pair for name, pair in bounds.items()}
        pairs = [named.get(name) for name in names]
    elif bounds is None or not np.iterable(bounds) or not any(map(np.iterable, bounds)):
        pairs = [bounds] * len(names)
    elif len(pairs := list(bounds)) != len(names):
        raise InputError(f"bounds has {len(pairs)} pairs for {counted(len(names), 'column')}.")
    return [_pair(name, pair) for name, pair in zip(names, pairs, strict=True)]


def _groups(data: Dataset) -> tuple[str | None, tuple[Any, ...]]:
    return (PERIOD, data.levels(PERIOD)) if PERIOD in data.layout.labels else (None, (None,))


def _pair(name: str, pair: Any) -> Bounds:
    try:
        lower, upper = (None, None) if pair is None else pair
        bounds = (
            float(-np.inf if lower is None else lower),
            float(np.inf if upper is None else upper),
        )
        if bounds[0] < bounds[1]:
            return bounds
    except (TypeError, ValueError):
        pass
    raise InputError(f"The bounds of {name!r} must be a lower and a higher number; got {pair!r}.")


def _joined(tally: Tally, strays: Floats) -> Tally:
    new = Tally.of(strays)
    at = tally.values.searchsorted(new.values)
    fresh = tally.values.take(at, mode="clip") != new.values
    pairs = (tally.values, new.values), (tally.counts, new.counts)
    return Tally(*(np.insert(old, at[fresh], added[fresh]) for old, added in pairs))


def _with_other_values(data: Dataset, column: int, tally: Tally) -> Tally:
    """Look for the rare other values of a column that is constant in the sample."""
    if len(tally) > 1:
        return tally
    value = tally.values[0]
    others = data.summarise(lambda block: [block.x[block.x[:, column] != value, column]])
    return _joined(tally, np.concatenate(others))
