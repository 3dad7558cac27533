"""From a data set to counts on a grid that suits it, in two passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Dataset
from slicewise.data.names import counted, find_column
from slicewise.density.axis import Axis
from slicewise.density.planning import Bounds, plan_axis
from slicewise.density.shapes import MIN_CLUSTER, Tally, find_step
from slicewise.errors import InputError
from slicewise.summaries.bins import BinCounts, Weights, check_cells, count_bins, pilot

PILOT_ROWS = 100_000
WEIGHTINGS = ("auto", "frequency", "sampling")
FEWER_CELLS = "Use fewer bins or columns."


@dataclass(frozen=True)
class Binned:
    """Counts on a grid. `repeats` says that a weight counts rows, and is no sampling weight."""

    axes: tuple[Axis, ...]
    cells: BinCounts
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


def bin_rows(
    data: Dataset,
    bins_for: Callable[[float], int],
    *,
    bounds: Any,
    weighting: str,
    seed: int,
    group: str | None = None,
    fill: bool = False,
) -> Binned:
    """Plan a grid from a sample and count all rows on it. `bins_for` takes the number of rows."""
    names = data.feature_names
    limits = parse_bounds(bounds, names)
    taken, weights = pilot(data, PILOT_ROWS, seed)
    if len(taken) == 0:
        raise InputError("All weights are zero, or too few are positive.")
    each = np.ones(len(taken)) if taken.weights is None else taken.weights
    tallies = [Tally.of(column, each) for column in taken.x.T]
    repeats = _are_repeats(weights, tallies) if weighting == "auto" else weighting == "frequency"
    if not repeats:
        # The grid follows the rows, or one heavy row would pass for a point mass.
        tallies = [Tally.of(column, np.ones(len(taken))) for column in taken.x.T]
    rows = weights.total if repeats else weights.total**2 / weights.squares
    bins = bins_for(rows)

    def plan(tallies: Sequence[Tally]) -> tuple[Axis, ...]:
        columns = zip(names, tallies, limits, strict=True)
        axes = tuple(plan_axis(name, tally, own, bins, fill=fill) for name, tally, own in columns)
        groups = [len(data.levels(group))] if group else []
        check_cells([*groups, *(axis.size for axis in axes)], FEWER_CELLS)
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
    if taken.weights is not None:
        reading = "numbers of repeats" if repeats else "sampling weights"
        remarks.append(f"Read the weights as {reading}, worth {counted(rows, 'row')}.")
    return Binned(axes, cells, repeats, tuple(remarks))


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


def _are_repeats(weights: Weights, tallies: Sequence[Tally]) -> bool:
    """Small whole numbers count rows, as does a tabulation; populations and surveys do not."""
    if not weights.whole:
        return False
    if weights.total <= 10 * weights.rows and (weights.least == 1 or weights.rows < 30):
        return True
    return weights.least == 1 and all(len(own) <= 500 and find_step(own) for own in tallies)


def _joined(tally: Tally, strays: Floats) -> Tally:
    new = strays[~np.isin(strays, tally.values)]
    return Tally.of(np.append(tally.values, new), np.append(tally.counts, np.ones(len(new))))


def _with_other_values(data: Dataset, column: int, tally: Tally) -> Tally:
    """Look for the rare other values of a column that is constant in the sample."""
    if len(tally) > 1:
        return tally
    value = tally.values[0]
    others = data.summarise(lambda block: [block.x[block.x[:, column] != value, column]])
    return _joined(tally, np.concatenate(others))
