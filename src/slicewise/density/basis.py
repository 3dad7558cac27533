"""Bases in which curves are written, with the integrals that principal components need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from slicewise.arrays import Floats

_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(4)


@dataclass(frozen=True)
class CurveBasis:
    """Functions φ at some points (`design`, points × L), and their `gram` matrix ∫φφ'."""

    design: Floats
    gram: Floats

    @classmethod
    def of_cells(cls, cells: int, width: float) -> "CurveBasis":
        """One step of this width per cell."""
        return cls(np.eye(cells), width * np.eye(cells))

    @classmethod
    def joined(cls, bases: Sequence["CurveBasis"]) -> "CurveBasis":
        """Bases on adjoining stretches, as one."""
        return cls(block_diag(*(b.design for b in bases)), block_diag(*(b.gram for b in bases)))

    def coefficients(self, curves: Floats) -> Floats:
        """The least-squares fit to each row of values at the points."""
        return curves @ self._projection

    def euclidean(self, coefficients: Floats) -> Floats:
        """Coordinates in which the distance between two rows is that between their curves."""
        return coefficients @ np.linalg.cholesky(self.gram)

    @cached_property
    def _projection(self) -> Floats:
        return np.linalg.solve(self.design.T @ self.design, self.design.T).T


@dataclass(frozen=True)
class Splines:
    """B-splines on [0, 1] with repeated end knots: cubic, unless there are under four."""

    knots: Floats
    degree: int

    @classmethod
    def over(cls, points: Floats, size: int) -> "Splines":
        """`size` splines with equally many of the increasing `points` between their knots."""
        degree, last = min(3, size - 1), len(points) - 1
        # Nearly as many splines as points would swing wildly between the points, unless the two
        # end intervals are wider: in the limit that is not-a-knot interpolation.
        inset = int(3 * size > 2 * len(points))
        ranks = np.linspace(inset, last - inset, size - degree + 1)[1:-1]
        inner = np.interp(ranks, np.arange(last + 1), points)
        return cls(np.concatenate([np.zeros(degree + 1), inner, np.ones(degree + 1)]), degree)

    def at(self, points: Floats, derivative: int = 0) -> Floats:
        """Each spline's value, or derivative, at each point."""
        from scipy.interpolate import BSpline

        identity = np.eye(len(self.knots) - self.degree - 1)
        return BSpline(self.knots, identity, self.degree)(points, derivative)

    def products(self, derivative: int = 0) -> Floats:
        """The integrals of products of two splines, or of their derivatives. They are exact."""
        breaks = np.unique(self.knots)
        halves = np.diff(breaks)[:, None] / 2
        values = self.at((breaks[:-1, None] + halves * (1 + _GAUSS_NODES)).ravel(), derivative)
        return values.T * (halves * _GAUSS_WEIGHTS).ravel() @ values

    def basis(self, points: Floats) -> CurveBasis:
        return CurveBasis(self.at(points), self.products())
