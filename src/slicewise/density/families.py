"""The marginal and conditional curves of Simonoff's estimator, followed over periods."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats
from slicewise.density.axis import Axis
from slicewise.density.basis import CurveBasis, Splines
from slicewise.density.kernels import cell_deviations
from slicewise.density.simonoff import (
    Key,
    Slicing,
    combine,
    estimate_factors,
    keys,
    lines_of,
    slice_count,
)
from slicewise.density.tensors import margin_of

# Among the cells of an axis, a point mass or a gap weighs as if spread over this share of them.
_LONE_WIDTH = 0.2


@dataclass(frozen=True)
class Family:
    """One curve in every period (periods × cells), its axis, and the share of rows behind it."""

    curves: Floats
    axis: int
    share: float


@dataclass(frozen=True)
class Families:
    """All periods' curves, as probabilities per cell, so that no unit weights one over another.

    A period's row of `curves` holds its curves end to end; `shares` gives each factor's pooled
    share of rows per slice.
    """

    curves: Floats
    shares: dict[Key, Floats]
    slicings: Sequence[Slicing]

    @classmethod
    def of(
        cls, counts: Floats, slicings: Sequence[Slicing], smoothers: Sequence[str]
    ) -> "Families":
        """Estimate the curves of each period in `counts` (periods × cells…)."""
        pooled = np.mean([own / own.sum() for own in counts], axis=0)
        shares = {key: lines_of(pooled, key, slicings).sum(axis=-1) for key in keys(len(slicings))}
        factors = (estimate_factors(own, slicings, smoothers) for own in counts)
        rows = [np.concatenate([own[key].ravel() for key in shares]) for own in factors]
        return cls(np.array(rows), shares, slicings)

    def __iter__(self) -> Iterator[Family]:
        for key, tables in self._tables(self.curves).items():
            lines = tables.reshape(len(tables), -1, tables.shape[-1])
            for line, share in enumerate(self.shares[key].ravel().tolist()):
                yield Family(lines[:, line], key[0], share)

    def densities(self, curves: Floats) -> Floats:
        """The joint distribution that each row of curves combines to."""
        tables = self._tables(curves)
        factors = ({key: own[row] for key, own in tables.items()} for row in range(len(curves)))
        return np.array([combine(own, self.slicings) for own in factors])

    def _tables(self, curves: Floats) -> dict[Key, Floats]:
        ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        pieces = zip(self.shares, np.split(curves, ends[:-1], axis=1), self._shapes, strict=True)
        return {key: piece.reshape(len(curves), *shape) for key, piece, shape in pieces}

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        cells = [slicing.runs[-1].stop for slicing in self.slicings]
        return [(*own.shape, cells[axis]) for (axis, _), own in self.shares.items()]


def common_slicing(counts: Floats, axis: Axis, dimension: int, slices: int | None) -> Slicing:
    """One set of slices for all periods: the number given, or enough for a typical period.

    Where the rows drift, as wages do, a period covers only part of the axis. The slices are then
    as many more as it takes for each period to keep its own number.
    """
    margins = margin_of(counts, [0, dimension + 1])
    numbers = []
    for run in axis.runs:
        own = margins[:, run][margins[:, run].any(axis=1)]
        number = slices or 1
        if slices is None and len(own):
            drift = cell_deviations(own.sum(axis=0, keepdims=True))[0] / np.median(
                cell_deviations(own)
            )
            rows = own.sum() / len(own)
            number = round(slice_count(rows, counts.ndim - 1) * max(drift, 1))
        numbers.append(number)
    return Slicing.of(axis.runs, numbers)


def cell_weights(axis: Axis) -> Floats:
    """What each cell's squared probability counts for in the distance between two curves."""
    lone = min(1 / (_LONE_WIDTH * axis.pieces[axis.main].size), 1)
    return np.concatenate([np.full(p.size, lone if p.size == 1 else 1.0) for p in axis.pieces])


def axis_basis(axis: Axis, size: int) -> CurveBasis:
    """`size` splines on each stretch that has more cells than that; elsewhere the cells."""
    weights, bases = cell_weights(axis), []
    for run in axis.runs:
        if (cells := run.stop - run.start) <= size:
            bases.append(CurveBasis.of_cells(cells, weights[run.start]))
        else:
            points = (np.arange(cells) + 0.5) / cells
            splines = Splines.over(points, size)
            bases.append(CurveBasis(splines.at(points), cells * splines.products()))
    return CurveBasis.joined(bases)
