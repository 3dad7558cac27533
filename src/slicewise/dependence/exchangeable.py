"""The tests for independent rows: formulas where they hold, and permutations elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from slicewise.dependence import formulas
from slicewise.dependence.evidence import Draws, Evidence, PValue, decomposed_alike
from slicewise.dependence.extremes import Extremes, is_plainly_tame
from slicewise.dependence.rearranging import Rearranged, permutations
from slicewise.dependence.rows import LONG_TABLE, Untestable

# The fewest rows for three moments to give a tail, and for the Gaussian formulas to serve unasked.
_MOMENT_ROWS, _FORMULA_ROWS = 20, 500
_TOLERABLE_INFLATION = 0.25
_MOMENTS = "the statistic's moments"


@dataclass(frozen=True)
class IndependentRows(Evidence):
    """Rows in no order. With `assume_gaussian`, the formulas serve whatever they look like."""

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

    def band(self) -> tuple[float, float]:
        return super().band() if self.found.is_regularised else self.found.null_law.edges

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
            found = decomposed_alike(x, y, found)
        # Sorting by a mix of all columns makes the draws the same in any order of the rows.
        keys = (
            (block - factors.mean) @ (wave(np.arange(1.0, block.shape[1] + 1)) / factors.lengths)
            for factors, block, wave in ((found.x, x, np.sin), (found.y, y, np.cos))
        )
        order = np.argsort(next(keys) + next(keys))
        f, g = found.x.scores_of_own(x)[order], found.y.scores_of_own(y)[order]
        return Draws(Rearranged.of(f, g, partial(permutations, self.seed), None), found, source)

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
