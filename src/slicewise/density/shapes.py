"""What a sample of one column shows: point masses, rounding, clusters, long tails, edges."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from scipy.special import ndtri

from slicewise.arrays import Bools, Floats
from slicewise.density.pieces import Warp

MIN_CLUSTER = 5
_MOST_ATOMS, _MOST_CLUSTERS = 5, 4
_NEIGHBOURS = 10


@dataclass(frozen=True)
class Tally:
    """Sorted distinct values, each with the number of rows that it stands for."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Tally":
        if weights is None:
            distinct, counts = np.unique(values, return_counts=True)
            return cls(distinct, counts.astype(float))
        distinct, position = np.unique(values, return_inverse=True)
        return cls(distinct, np.bincount(position, weights).astype(float))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, keep: Any) -> "Tally":
        return Tally(self.values[keep], self.counts[keep])

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def _middles(self) -> Floats:
        return self.counts.cumsum() - self.counts / 2

    def quantiles(self, levels: Any) -> Floats:
        """Quantiles that interpolate between tied values, so that they never coincide."""
        return np.interp(np.multiply(levels, self.total), self._middles, self.values)


def find_atoms(tally: Tally) -> Bools:
    """Mark the values that are far more common than their neighbours."""
    counts = tally.counts
    if len(tally) < 3 or (len(tally) <= 12 and find_step(tally)):
        return np.zeros(len(tally), dtype=bool)
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    marked = (counts >= 4 * beside + 8) & (counts >= 0.002 * tally.total)
    _, heap = find_heaping(tally)
    for at in np.flatnonzero(marked) if heap else ():
        # Round figures are no point masses, unless one dwarfs the next ones or ends the range.
        first, stop = tally.values.searchsorted(tally.values[at] + heap * np.array([-1.01, 1.01]))
        rival = np.delete(counts[first:stop], at - first).max(initial=0)
        marked[at] = counts[at] >= (4 if 0 < at < len(tally) - 1 else 1.5) * rival
    if marked.sum() > _MOST_ATOMS:
        marked &= counts > np.sort(counts[marked])[-_MOST_ATOMS - 1]
    return marked


def find_heaping(tally: Tally) -> tuple[float, float]:
    """The origin and the unit of the coarsest round figures on which values heap; or zeros."""
    tied = tally[tally.counts >= 3]
    if len(tied) < 3:
        return 0.0, 0.0
    commonest = np.sort(tied.values[np.argsort(-tied.counts, kind="stable")[:6]])
    least, most = 1.5 * find_step(tally), 1.5 * np.ptp(tally.quantiles([0.25, 0.75]))
    pairs = ((high - low, low) for low, high in combinations(commonest.tolist(), 2))
    for unit, origin in sorted(pairs, reverse=True):
        if least < unit <= most and _heaps_on(tally, origin, unit):
            return origin, unit
    return 0.0, 0.0


def find_step(tally: Tally) -> float:
    """The unit to which nearly all values are rounded, or 0."""
    if len(tally) < 2 or tally.counts.max() < 2:
        return 0.0
    gaps = np.diff(tally.values)
    weights = np.minimum(tally.counts[:-1], tally.counts[1:])
    step = np.quantile(gaps, 0.25, weights=weights, method="inverted_cdf")
    # An average of many gaps stays exact over many steps, also for single-precision data.
    step = gaps[np.abs(gaps / step - 1) < 0.01].mean()
    multiples = (tally.values - tally.values[tally.counts.argmax()]) / step
    on_lattice = np.abs(multiples - np.rint(multiples)) < 0.02
    if tally.counts[on_lattice].sum() < 0.9 * tally.total:
        return 0.0
    if len(tally) == 2 or np.sort(tally.counts[on_lattice])[:-1].sum() > 0.5 * (
        tally.total - tally.counts.max()
    ):
        return float(step)
    return 0.0


def split_clusters(tally: Tally) -> list[Tally]:
    """Cut at gaps that are wide beside the spacing of the values on both sides."""
    values, last = tally.values, len(tally) - 1
    if last < 1:
        return [tally]
    gaps = np.diff(values)
    at = np.sort(np.argpartition(-gaps, min(50, last - 1))[:50])
    cuts: list[int] = []
    for cut in at[np.argsort(-gaps[at], kind="stable")].tolist():
        first = max((other + 1 for other in cuts if other < cut), default=0)
        stop = min((other + 1 for other in cuts if other > cut), default=last + 1)
        if _separates(tally[first : cut + 1], tally[cut + 1 : stop]):
            cuts.append(cut)
        if len(cuts) == _MOST_CLUSTERS - 1:
            break
    edges = [0, *sorted(cut + 1 for cut in cuts), last + 1]
    return [tally[start:stop] for start, stop in pairwise(edges)]


def choose_warp(tally: Tally) -> Warp:
    """A plain scale, or for long tails the asinh that makes the quantiles most nearly normal."""
    outer = min(max(0.025, 2.5 / tally.total), 0.2)
    levels = np.linspace(outer, 1 - outer, 39)
    quantiles, scores = tally.quantiles(levels), ndtri(levels)
    low, centre, high = tally.quantiles([0.25, 0.5, 0.75])
    spread = high - low
    if (quantiles[-1] - quantiles[0]) / spread < 1.34 * scores[-1] / ndtri(0.75) or len(tally) < 8:
        return Warp(centre, spread)
    ends = [quantiles[0] - spread / 10, quantiles[-1] + spread / 10]
    centres = np.concatenate([quantiles[::2], ends, tally.values[[0, -1]]])
    scales = spread * 2.0 ** np.arange(-8, 3)
    warped = np.arcsinh((quantiles - centres[:, None, None]) / scales[:, None])
    fit = warped @ scores / warped.std(axis=2)
    # A sharp bend among the data would put a spike there, so it is allowed only at the ends.
    fit[:-2, scales < spread / 20] = -np.inf
    fit[:, scales < find_step(tally)] = -np.inf
    fit[:, -1] = warped[:, -1] @ scores / warped[:, -1].std(axis=1)
    best = np.unravel_index(fit.round(9).argmax(), fit.shape)
    return Warp(centres[best[0]], scales[best[1]], bent=True)


def without_strays(tally: Tally) -> Tally:
    """The values that hang together with the bulk: no wide gap lies between them and it."""
    if len(tally) < 3:
        return tally
    warped = Tally(choose_warp(tally)(tally.values), tally.counts)
    outer = min(max(0.1, 2.5 / tally.total), 0.4)
    low, high = warped.quantiles([outer, 1 - outer])
    reach = (high - low) * ndtri(0.9) / ndtri(1 - outer) * (1 + 20 / tally.total)
    gaps, u = np.diff(warped.values), warped.values
    wide = (gaps > reach) & (np.diff(tally.values) > 3 * find_step(tally))
    left, right = np.flatnonzero(wide & (u[:-1] < low)), np.flatnonzero(wide & (u[1:] > high))
    kept = tally[left.max(initial=-1) + 1 : right.min(initial=len(tally)) + 1]
    return kept if len(kept) > 1 else tally


def margin(u: Floats, counts: Floats) -> float:
    """How far the grid reaches below the least of the warped values `u`.

    A tail that thins out gets room to fade. At a cliff, as rates have at 0, the grid stops.
    """
    width, rows = u[-1] - u[0], counts.sum()
    through = counts.cumsum()
    nearest = min(max(through.searchsorted(max(_NEIGHBOURS, rows / 200)), 1), len(u) - 1)
    reach = u[nearest] - u[0]
    spacing = reach / through[nearest - 1]
    if reach < 0.03 * width and spacing * rows < 2.5 * width:
        return float(spacing)
    return float(width * (0.1 + 1.3 / np.sqrt(rows + 20)))


def _heaps_on(tally: Tally, origin: float, unit: float) -> bool:
    """Whether the multiples of `unit` are clearly commoner than any values between them."""
    multiples = (tally.values - origin) / unit
    is_round = np.abs(multiples - np.rint(multiples)) < 1e-4
    # The rivals of a round figure lie between the round figures before and after it.
    own = np.rint(multiples[is_round])
    ends = multiples.searchsorted(np.column_stack([own - 1, own + 1]).ravel())
    rivals = np.maximum.reduceat(np.append(tally.counts * ~is_round, 0), ends)[::2]
    # The two that stand out most may be point masses.
    usual = np.argsort(tally.counts[is_round] - rivals)[:-2]
    heaps, others = tally.counts[is_round][usual].sum(), rivals[usual].sum()
    return bool(heaps > max(1.1 * others + 3 * np.sqrt(heaps + others), 0.01 * tally.total))


def _separates(left: Tally, right: Tally) -> bool:
    if max(len(left), len(right)) < MIN_CLUSTER:
        return False
    gap = right.values[0] - left.values[-1]
    near = left.values[-_NEIGHBOURS:], right.values[:_NEIGHBOURS]
    # The far end of a side may be a stray or another cluster, so spans come from the median gap.
    steps = [sorted((side[1:] - side[:-1]).tolist()) for side in near if len(side) > 1]
    if gap <= 3 * _NEIGHBOURS * sum(own[len(own) // 2] for own in steps):
        return False
    lesser, bulk = sorted((right, left), key=lambda side: side.total)
    low, high = bulk.quantiles([0.25, 0.75])
    return bool(lesser.total >= MIN_CLUSTER and gap > 2 * (high - low))
