"""Smooth functions of a few indices, with their gradients."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from slicewise.arrays import Floats

# Indices are squeezed into the unit ball; this many standard deviations go to 0.7.
_RADIUS = 2.5
_MOST_DEGREE, _MOST_TERMS = 9, 60


@dataclass(frozen=True)
class Polynomials:
    """All monomials, up to some degree, of indices squeezed into the unit ball.

    They are bounded, so that far rows cannot sway a fit. With a `growth` of 2 they grow like
    squares instead, as an unbounded response needs.
    """

    indices: Floats
    n_rows: float
    growth: int = 0

    @cached_property
    def values(self) -> Floats:
        return self._monomials * self._radii**self.growth if self.growth else self._monomials

    def gradients(self, coefficients: Floats) -> Floats:
        """The derivatives of ``values @ coefficients``: rows × functions × indices."""
        n_rows, count = self.indices.shape
        lowered = _derivatives(count, self._degree) @ coefficients
        inner = self._monomials @ lowered.transpose(1, 2, 0).reshape(len(coefficients), -1)
        inner = inner.reshape(n_rows, -1, count)
        degrees = np.array([len(term) for term in _terms(count, self._degree)])
        radial = self._monomials @ ((self.growth - degrees)[:, None] * coefficients)
        inner += radial[:, :, None] * (self.indices / self._radii)[:, None, :]
        return inner * self._radii[:, :, None] ** (self.growth - 1)

    @cached_property
    def _radii(self) -> Floats:
        return np.sqrt(_RADIUS**2 + np.einsum("ij,ij->i", self.indices, self.indices))[:, None]

    @property
    def _degree(self) -> int:
        count, most = self.indices.shape[1], min(1.3 * np.sqrt(self.n_rows), _MOST_TERMS)
        fitting = [d for d in range(_MOST_DEGREE + 1) if comb(count + d, d) <= most]
        return max([2, *fitting])

    @cached_property
    def _monomials(self) -> Floats:
        squeezed = np.ascontiguousarray((self.indices / self._radii).T)
        terms = _terms(len(squeezed), self._degree)
        monomials = np.ones((len(terms), len(self.indices)))
        for term, position in list(terms.items())[1:]:
            np.multiply(monomials[terms[term[:-1]]], squeezed[term[-1]], out=monomials[position])
        return monomials.T


@cache
def _terms(count: int, degree: int) -> dict[tuple[int, ...], int]:
    """The position of each monomial, which is written as the list of its factors."""
    factors = (combinations_with_replacement(range(count), d) for d in range(degree + 1))
    return {term: at for at, term in enumerate(term for terms in factors for term in terms)}


@cache
def _derivatives(count: int, degree: int) -> Floats:
    """For each variable, the map from a polynomial's coefficients to its derivative's."""
    terms = _terms(count, degree)
    maps = np.zeros((count, len(terms), len(terms)))
    for term, position in terms.items():
        for at, variable in enumerate(term):
            maps[variable, terms[term[:at] + term[at + 1 :]], position] += 1
    return maps
