"""Exact order statistics of a column that is never held in memory.

A sample gives pivots, and a pass counts the rows below and at each. A rank then lies on a pivot,
as it does within any long run of ties, or in a short gap between two. Gaps that are small enough
are read whole; larger ones get pivots of their own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slicewise.arrays import Bools, Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import InputError
from slicewise.summaries.runs import Runs, on_grid, weight_unit
from slicewise.summaries.sampling import uniform_hash

PIVOTS = 2**13
MOST_VALUES = 2**21


@dataclass(frozen=True)
class _Known:
    """Sorted values, from −∞ to ∞, with the rows and weight (2 × n) below and through each.

    Gap g holds the rows strictly between values g and g + 1.
    """

    values: Floats
    below: Floats
    through: Floats

    @property
    def gap_rows(self) -> Floats:
        return self.below[0, 1:] - self.through[0, :-1]

    def runs(self, at: Any) -> Runs:
        return Runs(self.values[at], self.below[1, at], self.through[1, at])

    def adding(self, values: Floats, below: Floats, through: Floats) -> "_Known":
        at = self.values.searchsorted(values)
        return _Known(
            np.insert(self.values, at, values),
            np.insert(self.below, at, below, axis=1),
            np.insert(self.through, at, through, axis=1),
        )


class _Largest(float):
    def merge(self, other: "_Largest") -> "_Largest":
        return max(self, other)


class StreamedValues:
    """Order statistics in two passes, and one more for each call that reaches new ranks."""

    def __init__(self, data: Dataset, column: int | None):
        self._data, self._column, self._unit, self._rounds = data, column, 0.0, 0
        count, largest, drawn = self._pass(partial(_first_look, PIVOTS / max(data.n_rows, 1)))
        self._unit = weight_unit(count, largest)
        values = np.unique([-np.inf, *drawn, np.inf])
        self._known = self._coarse = _Known(values, *self._pass(partial(_count, values)))

    @property
    def total(self) -> float:
        return float(self._known.through[1, -1])

    def runs(self, ranks: Floats) -> Runs:
        if self.total == 0:
            raise InputError("Every weight is zero.")
        if len(self._known.values) > 2 * MOST_VALUES:
            self._known = self._coarse
        ranks = np.clip(ranks, np.finfo(float).tiny, self.total)
        while True:
            at = self._known.through[1].searchsorted(ranks)
            in_gap = self._known.below[1, at] >= ranks
            if not in_gap.any():
                return self._known.runs(at)
            self._refine(np.unique(at[in_gap]) - 1)

    def distinct(self, most: int) -> Runs | None:
        while True:
            gaps = np.flatnonzero(self._known.gap_rows)
            if len(self._known.values) - 2 + len(gaps) > most:
                return None
            if len(gaps) == 0:
                return self._known.runs(slice(1, -1))
            self._refine(gaps)

    def _refine(self, gaps: Ints) -> None:
        known = self._known
        rows = known.gap_rows[gaps].sum()
        if rows <= MOST_VALUES:
            self._read_whole(self._with_neighbours(gaps))
            return
        share = max(PIVOTS, 4 * len(gaps)) / rows
        # Each round needs its own seed: the rows that the last one drew are pivots already.
        self._rounds += 1
        draw = partial(_draw, known.values[gaps], known.values[gaps + 1], share, self._rounds)
        pivots = np.unique(self._pass(draw))
        self._known = known.adding(pivots, *self._pass(partial(_count, pivots)))

    def _with_neighbours(self, gaps: Ints) -> Ints:
        """Callers next ask for ranks about √n away, so read those too where there is room."""
        known = self._known
        starts, sizes = known.through[0, :-1], known.gap_rows
        reach = 2 * np.sqrt(known.through[0, -1])
        first = np.maximum(starts.searchsorted(starts[gaps] - reach, "right") - 1, 0)
        end = starts.searchsorted(starts[gaps] + sizes[gaps] + reach, "right")
        opened = np.bincount(first, minlength=len(sizes) + 1)
        covered = np.cumsum(opened - np.bincount(end, minlength=len(sizes) + 1))[:-1] > 0
        wider = np.flatnonzero(covered & (sizes > 0))
        return wider if sizes[wider].sum() <= MOST_VALUES else gaps

    def _read_whole(self, gaps: Ints) -> None:
        known = self._known
        pieces = self._pass(partial(_gather, known.values[gaps], known.values[gaps + 1]))
        cells, weights = np.concatenate(pieces, axis=1)
        values, run = np.unique(cells, return_inverse=True)
        sizes = np.array([np.bincount(run), np.bincount(run, weights)])
        gap = known.values.searchsorted(values) - 1
        before = np.cumsum(sizes, axis=1) - sizes
        below = known.through[:, gap] + (before - before[:, gap.searchsorted(gap)])
        self._known = known.adding(values, below, below + sizes)

    def _pass(self, function: Callable[[Floats, Floats | None, Ints], Any]) -> Any:
        on_block = partial(_on_block, function, self._column, self._unit)
        return self._data.summarise(on_block, predictors=self._column is not None)


def _on_block(function: Callable[..., Any], column: int | None, unit: float, block: Block) -> Any:
    values = block.y if column is None else block.x[:, column]
    if block.weights is None:
        return function(values, None, block.rows)
    counted = block.weights > 0
    weights = block.weights[counted]
    weights = on_grid(weights, unit) if unit else weights
    return function(values[counted], weights, block.rows[counted])


def _first_look(
    share: float, values: Floats, weights: Floats | None, rows: Ints
) -> tuple[int, _Largest, list[float]]:
    largest = 1.0 if weights is None else float(weights.max(initial=0))
    return len(values), _Largest(largest), values[uniform_hash(rows, 0) < share].tolist()


def _count(
    pivots: Floats, values: Floats, weights: Floats | None, rows: Ints
) -> tuple[Floats, Floats]:
    """The rows and the weight below each pivot, and through it."""
    if weights is None:
        ordered, cumulative = np.sort(values), np.arange(len(values) + 1.0)
    else:
        order = np.argsort(values)
        ordered, cumulative = values[order], np.append(0.0, np.cumsum(weights[order]))
    start, end = ordered.searchsorted(pivots), ordered.searchsorted(pivots, "right")
    return np.array([start, cumulative[start]]), np.array([end, cumulative[end]])


def _inside(lows: Floats, highs: Floats, values: Floats) -> Bools:
    """Whether each value lies strictly within one of the sorted, disjoint intervals."""
    gap = lows.searchsorted(values) - 1
    return (gap >= 0) & (values < highs[gap])


def _draw(
    lows: Floats,
    highs: Floats,
    share: float,
    seed: int,
    values: Floats,
    weights: Floats | None,
    rows: Ints,
) -> list[float]:
    drawn = values[uniform_hash(rows, seed) < share]
    return drawn[_inside(lows, highs, drawn)].tolist()


def _gather(
    lows: Floats, highs: Floats, values: Floats, weights: Floats | None, rows: Ints
) -> list[Floats]:
    if weights is None:
        values = np.sort(values)  # Sorting and then searching beats searching in random order.
    inside = np.flatnonzero(_inside(lows, highs, values))
    own = np.ones(len(inside)) if weights is None else weights[inside]
    return [np.array([values[inside], own])] if len(inside) else []
