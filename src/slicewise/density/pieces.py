"""The stretches that make up one axis of a grid.

Each piece maps its values to positions from 0 to its number of cells, and back. `log_slope` is
the logarithm of that map's derivative, which turns a probability per cell into a density.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats

# Steep enough for draws to have a variance, slow enough for far points to have a mild score.
_TAIL_INDEX = 4
# A value this close below an edge, in bins, counts as on it: rounding errors then move no row.
ON_EDGE = 1e-4


@dataclass(frozen=True)
class Warp:
    """The map asinh((x − centre) / scale), or the same without asinh if it is not `bent`."""

    centre: float
    scale: float
    bent: bool = False

    def __call__(self, x: Floats) -> Floats:
        z = (x - self.centre) / self.scale
        return np.arcsinh(z) if self.bent else z

    def inverse(self, u: Floats) -> Floats:
        return self.centre + self.scale * (np.sinh(u) if self.bent else u)

    def log_slope(self, x: Floats) -> Floats:
        return -np.log(np.hypot(x - self.centre if self.bent else 0 * x, self.scale))


@dataclass(frozen=True)
class Segment:
    """Where rows lie: `size` bins of equal width after the warp.

    If the values are rounded, they are `origin` plus whole multiples of `step`. If only some
    are, as reported incomes tend to be, the segment is `heaped`.
    """

    lower: float
    upper: float
    size: int
    warp: Warp
    origin: float = 0.0
    step: float = 0.0
    heaped: bool = False

    def position(self, x: Floats, shift: float = 0.0) -> Floats:
        start, per_unit = self._line
        # This runs on every row, so it works in place.
        z = x - self.warp.centre
        if self.warp.bent:
            z *= 1 / self.warp.scale
            np.arcsinh(z, out=z)
        z *= per_unit if self.warp.bent else per_unit / self.warp.scale
        z += shift - start * per_unit
        return z

    def value(self, position: Floats) -> Floats:
        start, per_unit = self._line
        return self.warp.inverse(start + position / per_unit).clip(self.lower, self.upper)

    def log_slope(self, x: Floats) -> Floats:
        return self.warp.log_slope(x) + np.log(self._line[1])

    @cached_property
    def _line(self) -> tuple[float, float]:
        start, stop = self.warp(np.array([self.lower, self.upper]))
        return start, self.size / (stop - start)


@dataclass(frozen=True)
class Gap:
    """One flat cell between segments, or out to a far outlier or a bound."""

    lower: float
    upper: float
    size = 1

    def position(self, x: Floats) -> Floats:
        return (x - self.lower) / (self.upper - self.lower)

    def value(self, position: Floats) -> Floats:
        return self.lower + position * (self.upper - self.lower)

    def log_slope(self, x: Floats) -> Floats:
        return np.full(len(x), -np.log(self.upper - self.lower))


@dataclass(frozen=True)
class Tail:
    """One endless cell whose density falls off as a power. A negative `scale` points left."""

    edge: float
    scale: float
    size = 1

    @property
    def lower(self) -> float:
        return self.edge if self.scale > 0 else -np.inf

    @property
    def upper(self) -> float:
        return np.inf if self.scale > 0 else self.edge

    def position(self, x: Floats) -> Floats:
        beyond = self._distance(x) ** -_TAIL_INDEX
        return 1 - beyond if self.scale > 0 else beyond

    def value(self, position: Floats) -> Floats:
        beyond = 1 - position if self.scale > 0 else position
        with np.errstate(divide="ignore"):
            return self.edge + self.scale * (beyond ** (-1 / _TAIL_INDEX) - 1)

    def log_slope(self, x: Floats) -> Floats:
        return np.log(_TAIL_INDEX / abs(self.scale)) - (_TAIL_INDEX + 1) * np.log(self._distance(x))

    def _distance(self, x: Floats) -> Floats:
        return 1 + np.abs((x - self.edge) / self.scale).clip(max=1e300)


@dataclass(frozen=True)
class Atom:
    """One value with a probability of its own, such as a mass of exact zeros."""

    lower: float
    size = 1

    @property
    def upper(self) -> float:
        return self.lower

    def position(self, x: Floats) -> Floats:
        return np.full(len(x), 0.5)

    def value(self, position: Floats) -> Floats:
        return np.full(len(position), self.lower)

    def log_slope(self, x: Floats) -> Floats:
        return np.zeros(len(x))


Piece = Segment | Gap | Tail | Atom
