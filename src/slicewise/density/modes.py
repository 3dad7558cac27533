"""The peaks of a density on a grid, without those that a few rows could make or unmake."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.density.surface import Surface
from slicewise.density.tensors import outer

# Strength is the rows above a lesser peak's saddle, in standard deviations of the count there.
CLEAR_STRENGTH = 2.0
# A saddle above this share of a peak's height leaves a shoulder; a weak peak needs a deeper dip.
_HIGHEST_SADDLE, _HIGHEST_WEAK_SADDLE = 0.95, 0.75
_MOST_PEAKS = 200


@dataclass(frozen=True)
class Mode:
    """A peak, the probability in its basin, and how clearly it stands out (NaN for the highest)."""

    location: Floats
    density: float
    share: float
    strength: float


def least_strength(by_splines: bool, rows: float) -> float:
    """The strength that chance seldom gives a peak.

    Splines smooth most chance peaks away. Kernels leave more of them, the more rows there are.
    """
    return 0.5 if by_splines else float(np.clip(np.log10(max(rows, 1)) - 1, 1, 2.5))


def find_modes(surface: Surface, rows: float, least: float) -> list[Mode]:
    """The modes of each cluster and at each point mass, the weightiest first."""
    runs = [[run for run in axis.runs if not axis.is_stray[run.start]] for axis in surface.axes]
    modes = []
    for block in product(*runs):
        mass = surface.probabilities[block]
        if mass.sum() * rows < 3 and mass.sum() < 0.3:
            continue
        pairs = list(zip(surface.axes, block, strict=True))
        heights = mass / outer([axis.widths[run] / axis.widths[run.start] for axis, run in pairs])
        for peak, share, strength in _peaks(heights / heights.max(), mass, rows, least):
            cell = np.unravel_index(peak, mass.shape)
            location = np.concatenate(
                [
                    axis.values(np.array([run.start + cell[j]]), _vertex(heights, cell, j))
                    for j, (axis, run) in enumerate(pairs)
                ]
            )
            for j, axis in enumerate(surface.axes):
                location[j] = axis.rounded(location[j]) if axis.is_discrete else location[j]
            density = float(np.exp(surface.log_density(location[None])[0]))
            modes.append(Mode(location, density, share, strength))
    return sorted(modes, key=lambda mode: -mode.share)


def _peaks(
    heights: Floats, mass: Floats, rows: float, least: float
) -> list[tuple[int, float, float]]:
    """Merge each weak peak into the neighbour across its highest saddle, the lowest peak first."""
    basins = _basins(heights)
    flat, weights = heights.ravel(), mass.ravel()
    peaks, basins = np.unique(basins, return_inverse=True)
    shares = np.bincount(basins, weights)
    # Ripples in empty space are not worth a search for their saddles.
    by_share = np.argsort(-shares, kind="stable")
    considered = by_share[: min(max((shares * rows >= 0.5).sum(), 1), _MOST_PEAKS)]
    considered = considered[np.argsort(flat[peaks[considered]], kind="stable")]
    number = np.full(len(peaks), len(considered))
    number[considered] = np.arange(len(considered))
    basins, peaks, shares = number[basins], peaks[considered], shares[considered]
    saddles = _saddles(basins.reshape(heights.shape), heights, len(peaks) + 1)[:-1, :-1]

    found = []
    for own in range(len(peaks) - 1):
        higher = own + 1 + saddles[own, own + 1 :].argmax()
        level = saddles[own, higher]
        cap = (basins == own) & (flat > level)
        excess = rows * (weights[cap] * (1 - level / flat[cap])).sum()
        strength = excess / np.sqrt(rows * weights[cap].sum() + 3)
        highest = _HIGHEST_SADDLE if strength >= CLEAR_STRENGTH else _HIGHEST_WEAK_SADDLE
        if least == 0 or (strength >= least and level < highest * flat[peaks[own]]):
            found.append((int(peaks[own]), float(shares[own]), float(strength)))
        else:
            basins[basins == own] = higher
            shares[higher] += shares[own]
        # Whatever this peak touches, its higher neighbour reaches through it.
        saddles[higher] = saddles[:, higher] = np.maximum(
            saddles[higher], saddles[own].clip(max=level)
        )
    return [*found, (int(peaks[-1]), float(shares[-1]), np.nan)]


def _basins(heights: Floats) -> Ints:
    """For each cell, the flat position of the peak that steepest ascent leads to."""
    best, uphill = heights, np.arange(heights.size).reshape(heights.shape)
    # The highest of the 3 × 3 × … neighbours is found one axis at a time.
    for axis in range(heights.ndim):
        before = best.swapaxes(0, axis), uphill.swapaxes(0, axis)
        top, where = before[0].copy(), before[1].copy()
        for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])):
            other, place = before[0][there], before[1][there]
            better = (other > top[here]) | ((other == top[here]) & (place < where[here]))
            np.copyto(top[here], other, where=better)
            np.copyto(where[here], place, where=better)
        best, uphill = top.swapaxes(0, axis), where.swapaxes(0, axis)
    pointers = uphill.ravel()
    while not np.array_equal(further := pointers[pointers], pointers):
        pointers = further
    return pointers


def _saddles(basins: Ints, heights: Floats, count: int) -> Floats:
    """The highest pass between each pair of basins."""
    saddles = np.zeros((count, count))
    for axis in range(heights.ndim):
        own, height = basins.swapaxes(0, axis), heights.swapaxes(0, axis)
        border = own[1:] != own[:-1]
        passes = np.minimum(height[1:][border], height[:-1][border])
        np.maximum.at(saddles, (own[1:][border], own[:-1][border]), passes)
    return np.maximum(saddles, saddles.T)


def _vertex(heights: Floats, cell: tuple, axis: int) -> Floats:
    """The top of the parabola through a peak and its two neighbours, in bins from the peak."""
    line = heights[(*cell[:axis], slice(None), *cell[axis + 1 :])]
    if not 0 < cell[axis] < len(line) - 1:
        return np.zeros(1)
    left, top, right = line[cell[axis] - 1 : cell[axis] + 2] / line[cell[axis]]
    return np.array([(right - left) / (2 * max(2 * top - left - right, 1e-12))]).clip(-0.5, 0.5)
