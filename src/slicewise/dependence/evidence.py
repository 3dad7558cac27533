"""How unusual the correlations are, judged by rearranging the rows as their kind allows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.dependence import formulas
from slicewise.dependence.decomposition import Decomposition, Ridge, decompose
from slicewise.dependence.rearranging import (
    Moves,
    Rearranged,
    rank_pvalue,
    shifts,
    squared_values,
    successions,
)
from slicewise.dependence.rows import HeldRows, Rows
from slicewise.dependence.shifts import shifted_traces

TRACES = ("mean_square", "ridge")
STATISTICS = (*TRACES, "likelihood_ratio", "largest_root")
# Fewer rows that are not independent get no test.
FEWEST_ROWS = 20
_SHIFTS = "circular shifts"
SeededMoves = Callable[[int, Floats], Iterator[Floats]]


@dataclass(frozen=True)
class PValue:
    """A p-value, where it comes from, and the smallest that could have come from there."""

    value: float
    source: str
    floor: float = formulas.SMALLEST_PVALUE

    def joined_with(self, other: "PValue") -> "PValue":
        """Simes's test of two: the larger p-value or twice the smaller, whichever is less."""
        low, high = sorted((self, other), key=lambda test: test.value)
        value, floor = min((2 * low.value, 2 * low.floor), (high.value, high.floor))
        return PValue(value, "Simes's rule", floor)


class Draws(NamedTuple):
    """Scores to rearrange, their decomposition, and the name of the rearrangement."""

    scores: Rearranged
    found: Decomposition
    source: str


@dataclass(frozen=True)
class Evidence(ABC):
    """The tests of one decomposition."""

    rows: Rows
    found: Decomposition
    seed: int

    @property
    @abstractmethod
    def draws(self) -> Draws:
        """What the blocks would look like if they were unrelated."""

    def statistic(self, name: str) -> float:
        values = self.found.values
        if name == "likelihood_ratio":
            return formulas.log_wilks(values)
        return float(values[0] ** 2 if name == "largest_root" else np.mean(values**2))

    def test(self, name: str, level: float) -> PValue:
        """The test of all correlations together, fine enough to be compared with `level`."""
        scores, _, source = self.draws
        most = max(scores.affordable(199, 1999 if name in TRACES else 999), ceil(5 / level) - 1)
        most = min(most, scores.n_moves)
        return PValue(scores.pvalue(_MEASURES.get(name, _trace), most), source, 1 / (most + 1))

    def test_pairs(self, level: float) -> list[PValue]:
        """A p-value for each pair in turn, up to the first above `level`."""
        scores, found, source = self.draws
        sides = (found.left, found.right)
        left, right = sides if found.x.rank <= found.y.rank else sides[::-1]
        # With 120 ranks, both 5% and half of it fall on a whole rank.
        most = min(max(120, ceil(6 / level)) - 1, scores.n_moves)
        pvalues = scores.pair_pvalues(left, found.values, right, level, most)
        return [PValue(pvalue, source, 1 / (most + 1)) for pvalue in pvalues]

    def band(self) -> tuple[float, float]:
        """Where the correlations of unrelated blocks lie."""
        drawn = self.draws.scores.band()
        if self.found.is_regularised:
            return drawn
        # Rows that resemble one another correlate more by chance than the law allows.
        low, high = self.found.null_law.edges
        return low, max(high, drawn[1])


@dataclass(frozen=True)
class SeriesRows(Evidence):
    """Circular shifts of filtered series. `fixed` spans what both blocks lack and shifts move."""

    fixed: Floats

    def test(self, name: str, level: float) -> PValue:
        if name not in TRACES:
            return super().test(name, level)
        found, n = self.found, self.found.n_rows
        # A direction that both blocks lack would look like dependence: refill it to the average.
        f, g = (
            np.hstack([scores, self.fixed * np.sqrt(side.shrinkage.sum() / found.dimensions)])
            for side, scores in zip((found.x, found.y), self._scores, strict=True)
        )
        traces = shifted_traces(f, g)
        reached, rounds = _reaching(traces, traces[0]).sum(), 1
        # A scan over lags needs p-values below 1/n. They come from shifts of shuffled stretches.
        rng = np.random.default_rng(self.seed)
        while level < 0.05 and rounds * n * level < 5 and reached < 10:
            stretches = np.array_split(np.roll(np.arange(n), rng.integers(n)), 8)
            order = np.concatenate([stretches[at] for at in rng.permutation(8)])
            reached += _reaching(shifted_traces(f, g[order]), traces[0]).sum()
            rounds += 1
        return PValue(rank_pvalue(int(reached) - 1, rounds * n - 1), _SHIFTS, 1 / (rounds * n))

    @cached_property
    def draws(self) -> Draws:
        scores = Rearranged.of(*self._scores, partial(shifts, self.seed), self.fixed)
        return Draws(replace(scores, n_moves=2 * self.found.n_rows - 1), self.found, _SHIFTS)

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        x, y = self.rows.held()
        return self.found.x.scores_of_own(x), self.found.y.scores_of_own(y)


@dataclass(frozen=True)
class GroupedRows(Evidence):
    """Moves of whole groups, which keep whatever links the rows of one group.

    `moves` takes a seed and a block. `fixed` spans what both blocks lack and the moves change.
    """

    moves: SeededMoves
    source: str
    fixed: Floats | None = None

    @cached_property
    def draws(self) -> Draws:
        moves = partial(self.moves, self.seed)
        return draws_of(self.found, *self.rows.held(), moves, self.source, self.fixed)


@dataclass(frozen=True)
class OwnPast(Evidence):
    """A `series` against itself `lag` rows on. The null is that its rows are in no order."""

    series: Floats
    lag: int

    @cached_property
    def draws(self) -> Draws:
        # On a circle, the given order is exactly one among all orders of the rows.
        x, y = self.series, np.roll(self.series, -self.lag, axis=0)
        moves = partial(successions, self.lag, self.seed)
        return draws_of(decomposed_alike(x, y, self.found), x, y, moves, "row permutations")


@dataclass(frozen=True)
class Treated:
    """The `rows` to test, from which `removed` dimensions are missing, and an `account` of them.

    `evidence` is None for independent rows.
    """

    rows: Rows
    account: str
    removed: int = 0
    evidence: Callable[[Rows, Decomposition, int], Evidence] | None = None


def draws_of(
    found: Decomposition,
    x: Floats,
    y: Floats,
    moves: Moves,
    source: str,
    fixed: Floats | None = None,
) -> Draws:
    scores = Rearranged.of(found.x.scores_of_own(x), found.y.scores_of_own(y), moves, fixed)
    return Draws(scores, found, source)


def decomposed_alike(x: Floats, y: Floats, found: Decomposition) -> Decomposition:
    ridge: Ridge = "scaled" if found.is_regularised else "if crowded"
    return decompose(HeldRows.of(x, y), ridge, drop_factors=found.drops_factors)


def _reaching(traces: Floats, observed: float) -> Bools:
    return traces >= observed - 1e-9 * np.ptp(traces) - 1e-13


def _trace(cross: Floats) -> float:
    return float(np.vdot(cross, cross))


_MEASURES: dict[str, Callable[[Floats], float]] = {
    "largest_root": lambda cross: float(squared_values(cross)[-1]),
    "likelihood_ratio": lambda cross: -formulas.log_wilks(np.sqrt(squared_values(cross))),
}
