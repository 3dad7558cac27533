"""How far a few extreme rows, meeting by chance, can move the correlations of independent rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from slicewise.arrays import Floats
from slicewise.dependence.decomposition import Decomposition
from slicewise.dependence.factors import Factors
from slicewise.dependence.formulas import TraceMoments, trace_moments
from slicewise.dependence.rows import LONG_TABLE, HeldRows, Rows

# Leverages are counted in bins of a quarter of an octave, from 1 downwards.
_BINS = 160
_LEVERAGES = 2.0 ** (-(np.arange(_BINS) + 0.5) / 4)
_MOST_INFLATION, _MOST_MEETINGS = 0.03, 0.02


@dataclass(frozen=True)
class Extremes:
    """The leverages of the rows in each block (2 × 3 × bins).

    Per bin: the number of rows, and the sums of the squares and cubes of their centred leverages.
    A row of X and one of Y that meet add the product of their leverages to Σr².
    """

    found: Decomposition
    bins: Floats

    @classmethod
    def of(cls, rows: Rows, found: Decomposition) -> "Extremes":
        if isinstance(rows, HeldRows):
            return cls(found, _binned(Factors.scores_of_own, found, *rows.held()))
        return cls(found, rows.summarise(partial(_binned, Factors.rough_scores, found)))

    @property
    def moments(self) -> TraceMoments:
        return trace_moments(self.found, self.bins[:, 1:].sum(axis=2))

    @property
    def are_harmless(self) -> bool:
        """Whether meetings that matter are rare, and the others leave Σr²'s variance alone."""
        is_rare = self.chance_of(0) < _MOST_MEETINGS
        return self._are_mild or (is_rare and self.inflation_by_slight_meetings < _MOST_INFLATION)

    @property
    def inflation_by_slight_meetings(self) -> float:
        is_slight = np.outer(_LEVERAGES, _LEVERAGES) <= self._notable
        added = self.bins[0, 1] @ is_slight @ self.bins[1, 1] / self.found.n_rows
        return float(added / trace_moments(self.found).variance)

    def chance_of(self, excess: float) -> float:
        """The chance of one meeting that makes half of an `excess` in r²: a floor for p-values."""
        if self._are_mild:
            return 0.0
        is_large = np.outer(_LEVERAGES, _LEVERAGES) > max(excess / 2, self._notable)
        return float(self.bins[0, 0] @ is_large @ self.bins[1, 0] / self.found.n_rows)

    @property
    def _are_mild(self) -> bool:
        return abs(self.moments.inflation) < _MOST_INFLATION

    @property
    def _notable(self) -> float:
        """The r² at which a pair leaves the null band."""
        return np.sqrt(np.prod(self.found.ranks)) / self.found.n_rows


def is_plainly_tame(rows: Rows, found: Decomposition) -> bool:
    """Whether a glance at a long table shows that no rows are extreme, which spares a pass.

    Extreme rows that the glance missed would leave its columns short of their variance.
    """
    if found.n_rows < LONG_TABLE:
        return False
    n, size = found.n_rows, len(rows.glance)
    # Rows with a share s of a variance meet notably with a chance of at most s² / √(pq).
    tolerance = np.clip(0.1 * np.prod(found.ranks) ** 0.25, 7 * np.sqrt(2 / size), 0.6)
    spreads = []
    for factors, block in zip((found.x, found.y), rows.split(rows.glance), strict=True):
        scores = factors.rough_scores(block)
        shares = np.einsum("ij,ij->j", scores, scores) * n / size
        if np.abs(shares - 1).max() > tolerance:
            return False
        spreads.append(n * float(np.einsum("ij,ij->i", scores, scores).var()))
    return bool(np.prod(spreads) / n < _MOST_INFLATION / 3 * trace_moments(found).variance)


def _binned(
    scores_of: Callable[[Factors, Floats], Floats], found: Decomposition, x: Floats, y: Floats
) -> Floats:
    sums = []
    for factors, block in ((found.x, x), (found.y, y)):
        scores = scores_of(factors, block)
        leverages = np.einsum("ij,ij->i", scores, scores).astype(float)
        bins = (-4 * np.log2(np.clip(leverages, _LEVERAGES[-1], 1))).astype(np.intp)
        excess = leverages - factors.shrinkage.sum() / found.n_rows
        sums.append([np.bincount(bins, w, _BINS) for w in (None, excess**2, excess**2 * excess)])
    return np.array(sums, dtype=float)
