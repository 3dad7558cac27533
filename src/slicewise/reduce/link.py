"""The link: a smooth function of up to three indices, as a plane plus Gaussian bumps."""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats

# Indices are compressed beyond about this many typical deviations, so that a few extreme rows
# neither use up the bumps nor fall between them.
_KNEE = 3.0


@dataclass(frozen=True)
class Bumps:
    """Gaussian bumps of one width at `centres` (m × K), over standardised, compressed indices."""

    location: Floats
    scale: Floats
    centres: Floats
    width: float

    def squeezed(self, indices: Floats) -> Floats:
        return _KNEE * np.arcsinh((indices - self.location) / (_KNEE * self.scale))

    def heights(self, points: Floats) -> Floats:
        """Each bump at each compressed point (n × m)."""
        rate = 1 / self.width**2
        left = np.column_stack(
            [points, np.einsum("ij,ij->i", points, points), np.ones(len(points))]
        )
        right = np.vstack(
            [self.centres.T, np.full(len(self.centres), -0.5), -np.sum(self.centres**2, axis=1) / 2]
        )
        exponents = left @ (rate * right)
        # The floor keeps clear of subnormal numbers, on which arithmetic is very slow.
        return np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)


@dataclass(frozen=True)
class Link:
    """intercept + indices·slopes + bumps·heights."""

    bumps: Bumps
    intercept: float
    slopes: Floats
    heights: Floats

    def __call__(self, indices: Floats) -> Floats:
        basis = self.bumps.heights(self.bumps.squeezed(indices))
        return self.intercept + indices @ self.slopes + basis @ self.heights

    def gradient(self, indices: Floats, basis: Floats | None = None) -> Floats:
        """The slope along each index at each row (n × K), given the bumps' `basis` if known."""
        bumps = self.bumps
        points = bumps.squeezed(indices)
        basis = bumps.heights(points) if basis is None else basis
        pull = basis @ (self.heights[:, None] * bumps.centres)
        pull -= (basis @ self.heights)[:, None] * points
        return self.slopes + pull / (bumps.width**2 * bumps.scale * np.cosh(points / _KNEE))
