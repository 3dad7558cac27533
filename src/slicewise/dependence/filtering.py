"""Reduce two blocks of series to their shocks: what their own past and the calendar leave open.

No single remedy keeps a test's level on ordered rows, so the steps are applied in turn:
differences, seasonal means, one autoregressive filter per block, an even variance, and the
removal of the slowest waves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import lcm

import numpy as np
from scipy import fft
from scipy.special import chdtri

from slicewise.arrays import Floats, Ints
from slicewise.dependence.autoregression import burg_residuals, innovations
from slicewise.dependence.breaks import common_steps
from slicewise.dependence.panel import less_means
from slicewise.dependence.serial import effective_columns, lagged_products

LONGEST_SEASON, MOST_WAVES = 400, 6
_CALENDAR_SEASONS = (28, 30, 48, 52, 96, 168, 365)
# What is left of a column below this share of its spread is rounding error.
_VANISHED = 1e-9


@dataclass(frozen=True)
class Filter:
    """What was done to the rows.

    Attributes
    ----------
    differences : tuple of ndarray
        How often each column of X and of Y was differenced.
    orders : tuple of int
        The order of the autoregressive filter of X and of Y.
    season : int
        The period whose means were removed; 1 if none was found.
    is_season_widespread : bool
        Whether that season shows in a block as a whole, and not only in a few columns.
    breaks : ndarray of int
        The given rows from which both blocks have another level.
    gaps, rows_lost : int
        The number of gaps in time, and of rows that the steps used up.
    """

    differences: tuple[Ints, Ints]
    orders: tuple[int, int]
    season: int
    is_season_widespread: bool
    breaks: Ints
    gaps: int
    rows_lost: int


@dataclass(frozen=True)
class Shocks:
    """Filtered blocks, from which `removed` dimensions besides the mean are missing.

    `fixed` spans those of them that a shift would move, such as the trend.
    """

    x: Floats
    y: Floats
    fixed: Floats
    removed: int
    done: Filter


def shocks_of(x: Floats, y: Floats, periods: Ints, check: Callable[[int], None]) -> Shocks:
    """Filter blocks that were seen in `periods`. `check` refuses too small a number of rows."""
    (dx, x_times), (dy, y_times) = _differenced(x), _differenced(y)
    depth = len(x) - min(len(dx), len(dy))
    # A difference across a gap is large in both blocks at once, so it is left out.
    kept = depth + np.flatnonzero(periods[depth:] - periods[: len(x) - depth] == depth)
    check(len(kept))
    blocks = [_standardised(block[kept - len(x)], periods[kept]) for block in (dx, dy)]
    season, is_widespread = _common_season(blocks, periods[kept])
    if season > 1:
        blocks = [_standardised(block, periods[kept], season) for block in blocks]
    blocks = [innovations(block, season) for block in blocks]
    orders = len(kept) - len(blocks[0]), len(kept) - len(blocks[1])
    cycles = (len(kept) - max(orders)) // season
    kept = kept[-season * (fft.prev_fast_len(cycles) if cycles > 2000 else cycles) :]
    check(len(kept))
    blocks = [_even(block[-len(kept) :], periods[kept]) for block in blocks]
    steps = common_steps(*blocks)
    basis, fixed = _slow_patterns(periods[kept], season, steps)
    fx, fy = (_without(block, basis, periods[kept] % season) for block in blocks)
    gaps = int((np.diff(periods) > 1).sum())
    done = Filter(
        (x_times, y_times), orders, season, is_widespread, kept[steps], gaps, len(x) - len(kept)
    )
    return Shocks(fx, fy, fixed, season - 1 + basis.shape[1], done)


def _slow_patterns(periods: Ints, season: int, steps: Ints) -> tuple[Floats, Floats]:
    """A basis of the slowest waves, the trend and the `steps`; and what a shift moves of it."""
    n, phases = len(periods), periods % season
    # Whole waves and whole seasons span the same space after any shift, so their absence from
    # both blocks does not pass for dependence. With the waves go curved trends.
    waves = min(n // 32, MOST_WAVES, (n // season - 1) // 2)
    angles = np.outer(np.arange(n) * (2 * np.pi / n), np.arange(1, waves + 1))
    patterns = [np.sin(angles), np.cos(angles), periods[:, None], np.arange(n)[:, None] >= steps]
    basis = _basis(np.hstack(patterns), phases)
    fixed = basis[:, 2 * waves :]
    if season > 1 and (np.diff(periods) > 1).any():
        dummies = phases[:, None] == np.unique(phases)[1:]
        fixed = np.hstack([fixed, np.linalg.qr(dummies - dummies.mean(axis=0))[0]])
    return basis, fixed


def _differenced(block: Floats) -> tuple[Floats, Ints]:
    """Difference, at most twice, the columns whose autocorrelation exceeds about a half."""
    times = np.zeros(block.shape[1], dtype=int)
    for done in range(2):
        steps, centred = np.diff(block, axis=0), block - block.mean(axis=0)
        persistent = (_squares(steps) < _squares(centred)) & (times == done)
        if not persistent.any():
            break
        # A straight line leaves only rounding error, which must not be taken for shocks.
        steps[:, np.ptp(steps, axis=0) < _VANISHED * np.abs(steps[0])] = 0
        block, times = np.where(persistent, steps, block[1:]), times + persistent
    return block, times


def _standardised(block: Floats, periods: Ints, season: int = 1) -> Floats:
    return _without(block, _basis(periods[:, None] * 1.0, periods % season), periods % season)


def _basis(patterns: Floats, phases: Ints) -> Floats:
    return np.linalg.qr(_less_seasonal_means(patterns, phases))[0]


def _without(block: Floats, basis: Floats, phases: Ints) -> Floats:
    """Columns of variance 1 without seasonal means or the `basis`; zero if nothing is left."""
    block = block - block[0]
    before = _squares(block)
    block = _less_seasonal_means(block, phases)
    block -= basis @ (basis.T @ block)
    after = _squares(block)
    is_left = after > _VANISHED**2 * before
    block *= np.sqrt(np.divide(len(block), after, out=np.zeros_like(after), where=is_left))
    return block


def _less_seasonal_means(block: Floats, phases: Ints) -> Floats:
    return less_means(block, phases) if phases.any() else block - block.mean(axis=0)


def _common_season(blocks: list[Floats], times: Ints) -> tuple[int, bool]:
    (_, weaker, first), (_, stronger, second) = sorted(_season(block, times) for block in blocks)
    both = lcm(weaker, stronger)
    return both if both <= min(len(times) // 10, LONGEST_SEASON) else stronger, first or second


def _season(block: Floats, times: Ints) -> tuple[float, int, bool]:
    """The evidence, the period whose means explain most, and whether they do so block-wide."""
    recent = max(int((times > times[-1] - 20 * LONGEST_SEASON).sum()), 4)
    block = burg_residuals(block[-recent:], 1)
    times = times[-len(block) :]
    # Two outliers are always some period apart.
    block = _standardised(np.clip(_standardised(block, times), -3, 3), times)
    block = block[:, block.any(axis=0)]
    n, width = block.shape
    periods = np.arange(2, min(n // 4, LONGEST_SEASON) + 1)
    # A long season costs many dimensions, so it needs many cycles or the calendar's word.
    periods = periods[(periods <= max(26, n // 20)) | np.isin(periods, _CALENDAR_SEASONS)]
    if not len(periods) or not width:
        return 0.0, 1, False
    spaced = np.zeros((times[-1] - times[0] + 1, width))
    spaced[times - times[0]] = block
    products = lagged_products(spaced)
    same_phase = np.array([products[period::period].sum(axis=0) for period in periods]) / n
    explained = np.clip((1 + 2 * same_phase) * periods[:, None] / n, 0, 1 - 1e-12)
    free = periods - 1
    # Scaled so that chance gives χ² with `free` degrees of freedom.
    ratios = -(n - periods[:, None] / 2) * np.log1p(-explained)
    in_few = np.maximum(ratios - chdtri(free, 1e-4 / width / periods)[:, None], 0).mean(axis=1)
    # The margin of 30% is for a spectrum that the short filter has not quite flattened.
    effective = effective_columns(block)
    in_all = ratios.mean(axis=1) - 1.3 * chdtri(free * effective, 1e-3 / periods) / effective
    evidence = np.maximum(in_few, in_all)
    best = int(evidence.argmax())
    if evidence[best] <= 0:
        return 0.0, 1, False
    return float(evidence[best]), int(periods[best]), bool(in_all[best] > 0)


def _even(block: Floats, periods: Ints) -> Floats:
    """Divide the rows by their local spread, so that calm and wild years count alike."""
    block = _standardised(block, periods)
    # Steps show the spread of the shocks, and not that of a curved trend.
    steps = np.diff(block, axis=0)
    energy = np.pad(np.einsum("ij,ij->i", steps, steps), (1, 0), "edge")
    half_width = max(len(block) // 8, 10)
    local = _smoothed(energy, half_width) / _smoothed(np.ones(len(block)), half_width)
    return block / np.sqrt(local / (energy.mean() or 1.0) + 0.05)[:, None]


def _smoothed(values: Floats, width: int) -> Floats:
    """Sums under a triangular window, as two running sums."""
    sums = np.pad(values, width - 1)
    for _ in range(2):
        running = np.concatenate([[0.0], np.cumsum(sums)])
        sums = running[width:] - running[:-width]
    return sums


def _squares(block: Floats) -> Floats:
    return np.einsum("ij,ij->j", block, block)
