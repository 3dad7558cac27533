"""How unusual the correlations are, for each kind of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from slicewise.arrays import Bools, Floats, Ints
from slicewise.dependence import formulas
from slicewise.dependence.decomposition import Decomposition, Ridge, decompose
from slicewise.dependence.extremes import Extremes, is_plainly_tame
from slicewise.dependence.rearranging import (
    Rearranged,
    permutations,
    shifts,
    squared_values,
    successions,
)
from slicewise.dependence.rows import LONG_TABLE, HeldRows, Rows, Untestable
from slicewise.dependence.shifts import shifted_traces

TRACES = ("mean_square", "ridge")
STATISTICS = (*TRACES, "likelihood_ratio", "largest_root")
# The fewest rows for three moments to give a tail, and for the Gaussian formulas to serve unasked.
_MOMENT_ROWS, _FORMULA_ROWS = 20, 500
_TOLERABLE_INFLATION = 0.25
_MOMENTS = "the statistic's moments"


@dataclass(frozen=True)
class PValue:
    """A p-value, where it comes from, and the smallest that could have come from there."""

    value: float
    source: str
    floor: float = formulas.SMALLEST_PVALUE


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
        most = min(most, scores.n_orders)
        return PValue(scores.pvalue(_MEASURES.get(name, _trace), most), source, 1 / (most + 1))

    def test_pairs(self, level: float) -> list[PValue]:
        """A p-value for each pair in turn, up to the first above `level`."""
        scores, found, source = self.draws
        sides = (found.left, found.right)
        left, right = sides if found.x.rank <= found.y.rank else sides[::-1]
        most = min(max(99, ceil(5 / level) - 1), scores.n_orders)
        pvalues = scores.pair_pvalues(left, found.values, right, level, most)
        return [PValue(float(pvalue), source, 1 / (most + 1)) for pvalue in pvalues]

    def band(self) -> tuple[float, float]:
        """Where the correlations of unrelated blocks lie."""
        return self.draws.scores.band() if self.found.is_regularised else self.found.null_law.edges


@dataclass(frozen=True)
class IndependentRows(Evidence):
    """Formulas where they hold for the rows at hand, and permutations elsewhere."""

    assume_gaussian: bool = False

    def test(self, name: str, level: float) -> PValue:
        found = self.found
        if name == "largest_root":
            return self._root_test(0, level) or super().test(name, level)
        trace, gaussian = float(np.sum(found.values**2)), formulas.trace_moments(found)
        if name == "likelihood_ratio":
            if not self._is_gaussian_enough:
                return super().test(name, level)
            shape = (*found.ranks, found.dimensions)
            pvalue = formulas.likelihood_ratio_pvalue(self.statistic(name), *shape)
            return self._floored(pvalue, _MOMENTS, trace - gaussian.mean)
        if not self._is_gaussian_enough and found.n_rows >= _MOMENT_ROWS and self._extremes:
            moments = self._extremes.moments
            # Three moments miss the far tail where a few rows that meet would make the result.
            if moments.variance > 0 and (moments.inflation < 0.5 or moments.skewness < 1):
                return PValue(moments.pvalue(trace), "the moments over all row permutations")
        by_formula = self._by_formula(gaussian.pvalue, trace, gaussian.mean, _MOMENTS, level)
        return by_formula or super().test(name, level)

    def test_pairs(self, level: float) -> list[PValue]:
        tests: list[PValue] = []
        while len(tests) < len(self.found.values) and not (tests and tests[-1].value > level):
            if (test := self._root_test(len(tests), level)) is None:
                return super().test_pairs(level)
            tests.append(max([test, *tests[-1:]], key=lambda each: each.value))
        return tests

    @cached_property
    def draws(self) -> Draws:
        x, y = self.rows.sample(self.seed)
        found, source = self.found, "row permutations"
        if len(x) < found.n_rows:
            source += f" of a sample of {len(x):,} rows"
            if not (np.ptp(x, axis=0).any() and np.ptp(y, axis=0).any()):
                raise Untestable(
                    f"One block varies in so few rows that a sample of {len(x):,} misses them "
                    "all, and the table is too long to permute whole."
                )
            found = _decomposed_alike(x, y, found)
        # Sorting by a mix of all columns makes the draws the same in any order of the rows.
        keys = (
            (block - factors.mean) @ (wave(np.arange(1.0, block.shape[1] + 1)) / factors.lengths)
            for factors, block, wave in ((found.x, x, np.sin), (found.y, y, np.cos))
        )
        order = np.argsort(next(keys) + next(keys))
        orders = partial(permutations, len(x), self.seed)
        return _draws(found, x[order], y[order], orders, source)

    def _root_test(self, pair: int, level: float) -> PValue | None:
        found = self.found
        (p, q), m = found.ranks, found.dimensions

        def tail(square: float) -> float:
            return formulas.largest_root_pvalue(square**0.5, p - pair, q - pair, m - pair)

        law = "the F distribution" if p == 1 else "the Tracy–Widom law"
        square, edge = found.values[pair] ** 2, found.null_law.edges[1] ** 2
        return self._by_formula(tail, square, edge, law, level)

    def _by_formula(
        self, tail: Callable[[float], float], value: float, usual: float, source: str, level: float
    ) -> PValue | None:
        """The Gaussian `tail` of a `value`, or None if it takes permutations to judge that."""
        if self._is_gaussian_enough:
            return self._floored(tail(value), source, value - usual)
        if self.found.n_rows < LONG_TABLE or not self._has_formulas or not self._extremes:
            return None
        if self._extremes.inflation_by_slight_meetings > _TOLERABLE_INFLATION:
            return None
        # Extreme rows only thicken the tail, so a plain result either way needs no draws.
        if (pvalue := tail(value)) > 2 * level:
            return PValue(pvalue, source)
        bound = tail((value + usual) / 2) + self._extremes.chance_of(value - usual)
        return PValue(bound, source, bound) if value > usual and bound <= level / 5 else None

    def _floored(self, pvalue: float, source: str, excess: float) -> PValue:
        floor = self._extremes.chance_of(excess) if self._extremes else 0
        return PValue(max(pvalue, floor), source, max(floor, formulas.SMALLEST_PVALUE))

    @cached_property
    def _is_gaussian_enough(self) -> bool:
        if self._is_tame or not self._has_formulas or self.found.n_rows < _FORMULA_ROWS:
            return self._is_tame
        return self._extremes is not None and self._extremes.are_harmless

    @property
    def _has_formulas(self) -> bool:
        return not self.found.is_regularised and sum(self.found.ranks) < self.found.dimensions

    @cached_property
    def _is_tame(self) -> bool:
        return self._has_formulas and (
            self.assume_gaussian or is_plainly_tame(self.rows, self.found)
        )

    @cached_property
    def _extremes(self) -> Extremes | None:
        """None where a pass over the rows is needless or, after `partial_fit`, impossible."""
        return (
            Extremes.of(self.rows, self.found) if self.rows.is_whole and not self._is_tame else None
        )


@dataclass(frozen=True)
class SeriesRows(Evidence):
    """Circular shifts of filtered series. `fixed` spans what both blocks lack and shifts move."""

    fixed: Floats

    def test(self, name: str, level: float) -> PValue:
        if name not in TRACES:
            return super().test(name, level)
        scores, n = self.draws.scores, self.found.n_rows
        traces = shifted_traces(scores.f, scores.g)
        exceedances, rounds = _reaching(traces, traces[0]).sum(), 1
        # A scan over lags needs p-values below 1/n. They come from shifts of shuffled stretches.
        rng = np.random.default_rng(self.seed)
        while level < 0.05 and rounds * n * level < 5 and exceedances < 10:
            stretches = np.array_split(np.roll(np.arange(n), rng.integers(n)), 8)
            order = np.concatenate([stretches[at] for at in rng.permutation(8)])
            exceedances += _reaching(shifted_traces(scores.f, scores.g[order]), traces[0]).sum()
            rounds += 1
        return PValue(float(exceedances / (rounds * n)), self.draws.source, 1 / (rounds * n))

    @cached_property
    def draws(self) -> Draws:
        found, n = self.found, self.found.n_rows
        # A direction that both blocks lack would look like dependence: refill it to the average.
        f, g = (
            np.hstack(
                [side.scores(x), self.fixed * np.sqrt(side.shrinkage.sum() / found.dimensions)]
            )
            for side, x in zip((found.x, found.y), self.rows.held(), strict=True)
        )
        scores = Rearranged.of(f, g, partial(shifts, n, self.seed), n - 1)
        return Draws(scores, found, "circular shifts")


@dataclass(frozen=True)
class GroupedRows(Evidence):
    """Swaps of whole units, which keep whatever links the rows of one unit."""

    swaps: Callable[[], Iterator[Ints]]

    @cached_property
    def draws(self) -> Draws:
        return _draws(self.found, *self.rows.held(), self.swaps, "swaps of whole units")


@dataclass(frozen=True)
class OwnPast(Evidence):
    """A `series` against itself `lag` rows on. The null is that its rows are in no order."""

    series: Floats
    lag: int

    @cached_property
    def draws(self) -> Draws:
        # On a circle, the given order is exactly one among all orders of the rows.
        x, y = self.series, np.roll(self.series, -self.lag, axis=0)
        orders = partial(successions, len(x), self.lag, self.seed)
        return _draws(_decomposed_alike(x, y, self.found), x, y, orders, "row permutations")


def _draws(
    found: Decomposition, x: Floats, y: Floats, orders: Callable[[], Iterator[Ints]], source: str
) -> Draws:
    return Draws(Rearranged.of(found.x.scores(x), found.y.scores(y), orders), found, source)


def _decomposed_alike(x: Floats, y: Floats, found: Decomposition) -> Decomposition:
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
