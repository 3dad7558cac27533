"""The link: a smooth function of up to three indices, as a plane plus Gaussian bumps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slicewise.arrays import Floats, Ints

# Indices are compressed beyond about this many typical deviations, so that a few extreme rows
# neither use up the bumps nor fall between them.
_KNEE = 1.5
_RUN = 2_048


@dataclass(frozen=True)
class Bumps:
    """Gaussian bumps of one width at `centres` (m × K), over standardised, compressed indices."""

    location: Floats
    scale: Floats
    centres: Floats
    width: float

    def squeezed(self, indices: Floats) -> Floats:
        return _KNEE * np.arcsinh((indices - self.location) / (_KNEE * self.scale))

    def heights(self, points: Floats, out: Floats | None = None) -> Floats:
        """Each bump at each compressed point (n × m, in Fortran order)."""
        # Minus half the squared distance, as one matrix product.
        left = np.vstack([points.T, np.einsum("ij,ij->i", points, points), np.ones(len(points))])
        halves = np.full(len(self.centres), -0.5)
        right = np.column_stack([self.centres, halves, halves * np.sum(self.centres**2, axis=1)])
        exponents = np.matmul(right / self.width**2, left, out=None if out is None else out.T)
        # The floor keeps clear of subnormal numbers, on which arithmetic is very slow.
        return np.exp(np.maximum(exponents, -60, out=exponents), out=exponents).T

    def turned(self, order: Ints, signs: Floats) -> "Bumps":
        """The same bumps over ``indices[:, order] * signs``."""
        location, centres = self.location[order] * signs, self.centres[:, order] * signs
        return Bumps(location, self.scale[order], centres, self.width)


@dataclass(frozen=True)
class Link:
    """intercept + indices·slopes + bumps·heights."""

    bumps: Bumps
    intercept: float
    slopes: Floats
    heights: Floats

    def __call__(self, indices: Floats) -> Floats:
        return _in_runs(self._values, indices)

    def gradient(self, indices: Floats, basis: Floats | None = None) -> Floats:
        """The slope along each index at each row (n × K), given the bumps' `basis` if known."""
        if basis is None and len(indices) > _RUN:
            return _in_runs(self.gradient, indices)
        bumps = self.bumps
        points = bumps.squeezed(indices)
        basis = bumps.heights(points) if basis is None else basis
        pull = basis @ (self.heights[:, None] * bumps.centres)
        pull -= (basis @ self.heights)[:, None] * points
        return self.slopes + pull / (bumps.width**2 * bumps.scale * np.cosh(points / _KNEE))

    def turned(self, order: Ints, signs: Floats) -> "Link":
        """The same function of ``indices[:, order] * signs``."""
        bumps = self.bumps.turned(order, signs)
        return replace(self, bumps=bumps, slopes=self.slopes[order] * signs)

    def _values(self, indices: Floats) -> Floats:
        basis = self.bumps.heights(self.bumps.squeezed(indices))
        return self.intercept + indices @ self.slopes + basis @ self.heights


def _in_runs(function: Callable[[Floats], Floats], indices: Floats) -> Floats:
    """Short runs keep the matrix of rows by bumps small, and in the processor's cache."""
    starts = range(0, max(len(indices), 1), _RUN)
    return np.concatenate([function(indices[at : at + _RUN]) for at in starts])
