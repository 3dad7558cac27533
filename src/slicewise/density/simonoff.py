"""Simonoff's (1995) estimator: a joint distribution from smoothed lines of counts.

In two dimensions f = [f(x₂|x₁) f(x₁) f(x₁|x₂) f(x₂)]^½. In general, for a set S of axes,
f_S = [Π_j f(x_j | the rest of S) f_{S−j}]^(1/|S|). Each conditional is estimated within coarse
slices of the other axes and interpolated between the slices' centres.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag

from slicewise.arrays import Floats
from slicewise.density.smoothers import normalised, smooth_lines
from slicewise.density.tensors import along, margin_of

# A factor is the distribution of one axis, given the slices of some others.
Key = tuple[int, tuple[int, ...]]
Factors = Mapping[Key, Floats]


@dataclass(frozen=True)
class Slicing:
    """One axis: the `runs` of cells that are smoothed apart, and its slices.

    `members` (slices × cells) marks each slice's cells, and `blend` (cells × slices) interpolates
    between slices. Both are None where each cell is its own slice.
    """

    runs: tuple[slice, ...]
    members: Floats | None = None
    blend: Floats | None = None

    @classmethod
    def of(cls, runs: Sequence[slice], slices: Sequence[int]) -> "Slicing":
        """Cut each run into its number of near-equal slices."""
        members, blends = [], []
        for run, wanted in zip(runs, slices, strict=True):
            cells = np.arange(run.stop - run.start)
            count = min(wanted, len(cells))
            own = (cells * count // len(cells) == np.arange(count)[:, None]).astype(float)
            centres = own @ cells / own.sum(axis=1)
            members.append(own)
            blends.append(np.column_stack([np.interp(cells, centres, e) for e in np.eye(count)]))
        return cls(tuple(runs), block_diag(*members), block_diag(*blends))

    def slices(self, run: int) -> int:
        """The number of slices in one run."""
        cells = self.runs[run]
        if self.members is None:
            return cells.stop - cells.start
        return int(self.members[:, cells].any(axis=1).sum())


def slice_count(rows: float, dimensions: int) -> int:
    """Slices per axis: they grow as n^(2/7) in two dimensions."""
    return max(math.ceil(1.5 * rows ** (2 / (2 * dimensions + 3)) - 1e-9), 1)


def keys(dimensions: int) -> list[Key]:
    """All factors, the marginals first."""
    return [
        (axis, given)
        for size in range(dimensions)
        for axis in range(dimensions)
        for given in combinations([other for other in range(dimensions) if other != axis], size)
    ]


def lines_of(table: Floats, key: Key, slicings: Sequence[Slicing]) -> Floats:
    """The totals along a factor's axis, for each combination of its slices."""
    axis, given = key
    table = margin_of(table, [*given, axis])
    for place, other in enumerate(given):
        if slicings[other].members is not None:
            table = along(slicings[other].members, table, place)
    return table


def estimate_factors(
    counts: Floats,
    slicings: Sequence[Slicing],
    smoothers: Sequence[str],
    possible: Floats | None = None,
) -> dict[Key, Floats]:
    """Every marginal and conditional distribution, with one smoother for each axis.

    An empty slice takes the marginal.
    """
    factors: dict[Key, Floats] = {}
    for key in keys(counts.ndim):
        table = lines_of(counts, key, slicings)
        lines = table.reshape(-1, table.shape[-1])
        allowed = None
        if possible is not None:
            allowed = (lines_of(possible, key, slicings).reshape(lines.shape) > 0).astype(float)
        smooth = np.zeros(lines.shape)
        for run in slicings[key[0]].runs:
            own = smooth_lines(
                lines[:, run], smoothers[key[0]], None if allowed is None else allowed[:, run]
            )
            smooth[:, run] = own * lines[:, run].sum(axis=1, keepdims=True)
        if key[1]:
            smooth[smooth.sum(axis=1) == 0] = factors[key[0], ()]
        factors[key] = normalised(smooth if allowed is None else smooth * allowed).reshape(
            table.shape
        )
    return factors


def combine(factors: Factors, slicings: Sequence[Slicing]) -> Floats:
    """The joint distribution of these factors, each first made a distribution itself."""
    everything = tuple(range(len(slicings)))
    joint: dict[tuple[int, ...], Floats] = {(): np.ones(())}
    for size in range(1, len(slicings) + 1):
        for axes in combinations(everything, size):
            product = np.ones(())
            for place, axis in enumerate(axes):
                given = axes[:place] + axes[place + 1 :]
                curves = normalised(factors[axis, given].clip(min=0))
                for position, other in enumerate(given):
                    if slicings[other].blend is not None:
                        curves = along(slicings[other].blend, curves, position)
                product = product * np.moveaxis(curves * joint[given][..., None], -1, place)
            root = product ** (1 / size)
            joint[axes] = root / max(root.sum(), 1e-300)
    return joint[everything]
