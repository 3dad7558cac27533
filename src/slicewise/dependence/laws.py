"""The limiting laws of the spectra of pure noise: Wachter, Marchenko–Pastur and Tracy–Widom."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import airy

from slicewise.arrays import Floats
from slicewise.errors import InputError


class Law(ABC):
    """A distribution with SciPy's method names. Each takes a number or an array."""

    @property
    @abstractmethod
    def edges(self) -> tuple[float, float]:
        """The ends of the interval on which the density is positive."""

    @property
    def atoms(self) -> dict[float, float]:
        """The probability of each single point that has any."""
        return {}

    @abstractmethod
    def pdf(self, x: ArrayLike) -> Any:
        """The density. It integrates to 1 less the mass of the atoms."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Any:
        """The distribution function, atoms included."""

    def sf(self, x: ArrayLike) -> Any:
        """The upper tail."""
        return 1 - self.cdf(x)

    def ppf(self, probability: ArrayLike) -> Any:
        """The quantile function."""
        from scipy.optimize import brentq

        ends = (*self.edges, *self.atoms)
        low, high = max(min(ends), -10.0), min(max(ends), 20.0 if np.isinf(max(ends)) else np.inf)

        def quantile(share: float) -> float:
            if not 0 < share < 1:
                return {0: min(ends), 1: max(ends)}.get(share, np.nan)  # type: ignore[call-overload]
            if self.cdf(low) >= share:
                return low
            if share > 1 - self.atoms.get(high, 0.0):
                return high
            return brentq(lambda x: self.cdf(x) - share, low, high, xtol=1e-13)

        return _each(quantile, probability)


@dataclass(frozen=True)
class Wachter(Law):
    """The law of the sample canonical correlations (not their squares) of unrelated blocks.

    Parameters
    ----------
    c1, c2 : float
        Each block's rank divided by n − 1, in either order. The law describes as many
        correlations as the narrower block has columns. If ``c1 + c2 > 1``, some equal 1.

    Examples
    --------
    >>> [round(edge, 3) for edge in Wachter(0.3, 0.4).edges]
    [0.105, 0.953]
    """

    c1: float
    c2: float

    def __post_init__(self) -> None:
        if not (0 < self.c1 <= 1 and 0 < self.c2 <= 1):
            raise InputError(f"c1 and c2 must lie in (0, 1]; got {self.c1!r} and {self.c2!r}.")

    @property
    def edges(self) -> tuple[float, float]:
        first, second = (self.c1 * (1 - self.c2)) ** 0.5, (self.c2 * (1 - self.c1)) ** 0.5
        return abs(first - second), min(first + second, 1.0)

    @property
    def atoms(self) -> dict[float, float]:
        excess = self.c1 + self.c2 - 1
        return {1.0: excess / min(self.c1, self.c2)} if excess > 0 else {}

    def pdf(self, x: ArrayLike) -> Any:
        r, (low, high) = np.asarray(x, dtype=float), self.edges
        with np.errstate(all="ignore"):
            density = np.sqrt((r**2 - low**2) * (high**2 - r**2)) / (r * (1 - r**2))
        return np.where((r <= low) | (r >= high), 0, density / (np.pi * min(self.c1, self.c2)))[()]

    def cdf(self, x: ArrayLike) -> Any:
        r, (low, high) = np.asarray(x, dtype=float), self.edges
        a, b, square = low**2, high**2, np.clip(r, low, high) ** 2
        # The density of r² splits into a term in 1/r² and its mirror image in 1/(1 − r²).
        area = _area(a, b, square) + _area(1 - b, 1 - a, 1 - a) - _area(1 - b, 1 - a, 1 - square)
        return np.where(r >= 1, 1, np.clip(area / (2 * np.pi * min(self.c1, self.c2)), 0, 1))[()]


@dataclass(frozen=True)
class MarchenkoPastur(Law):
    """The law of the eigenvalues of the correlation matrix of unrelated columns.

    Parameters
    ----------
    c : float
        The number of columns divided by n − 1. Above 1, some eigenvalues equal 0.
    """

    c: float

    def __post_init__(self) -> None:
        if not 0 < self.c < np.inf:
            raise InputError(f"c must be positive; got {self.c!r}.")

    @property
    def edges(self) -> tuple[float, float]:
        return (1 - self.c**0.5) ** 2, (1 + self.c**0.5) ** 2

    @property
    def atoms(self) -> dict[float, float]:
        return {0.0: 1 - 1 / self.c} if self.c > 1 else {}

    def pdf(self, x: ArrayLike) -> Any:
        x, (low, high) = np.asarray(x, dtype=float), self.edges
        with np.errstate(all="ignore"):
            density = np.sqrt((high - x) * (x - low)) / (2 * np.pi * self.c * x)
        return np.where((x <= low) | (x >= high), 0, density)[()]

    def cdf(self, x: ArrayLike) -> Any:
        x, (low, high) = np.asarray(x, dtype=float), self.edges
        band = _area(low, high, np.clip(x, low, high)) / (2 * np.pi * self.c)
        return np.clip(band + self.atoms.get(0.0, 0.0) * (x >= 0), 0, 1)[()]


@dataclass(frozen=True)
class TracyWidom(Law):
    """The law of the centred and scaled largest eigenvalue of real data (β = 1).

    It is computed as a Fredholm determinant (Bornemann 2010), so the upper tail keeps its
    relative accuracy however small it is.
    """

    @property
    def edges(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def pdf(self, x: ArrayLike) -> Any:
        return _each(_tracy_widom_density, x)

    def cdf(self, x: ArrayLike) -> Any:
        return np.exp(_each(_tracy_widom_log_cdf, x))

    def sf(self, x: ArrayLike) -> Any:
        return -np.expm1(_each(_tracy_widom_log_cdf, x))


def _each(function: Callable[[float], float], x: ArrayLike) -> Any:
    values = np.asarray(x, dtype=float)
    results = [np.nan if np.isnan(value) else function(value) for value in values.flat]
    return np.reshape(results, values.shape)[()]


def _area(a: float, b: float, x: Any) -> Any:
    """The integral of √((t − a)(b − t)) / t from a to x."""
    rise, fall = np.sqrt(np.maximum(x - a, 0)), np.sqrt(np.maximum(b - x, 0))
    tilted = np.arctan2(b**0.5 * rise, a**0.5 * fall)
    return rise * fall + (a + b) * np.arctan2(rise, fall) - 2 * (a * b) ** 0.5 * tilted


# Outside this range the distribution function is 0 or 1 to double precision.
_LOWEST, _HIGHEST = -8.0, 110.0


def _tracy_widom_log_cdf(s: float) -> float:
    if not _LOWEST <= s <= _HIGHEST:
        return -np.inf if s < 0 else 0.0
    if s > 10:  # The kernel is so small here that its trace is all that counts.
        nodes, weights = _quadrature(s)
        return -float(weights @ airy(2 * nodes + s)[0])
    eigenvalues = np.linalg.eigvalsh(_airy_kernels(s)[0])
    return float(np.log1p(-np.minimum(eigenvalues, 1 - 1e-16)).sum())


def _tracy_widom_density(s: float) -> float:
    if not _LOWEST <= s <= _HIGHEST:
        return 0.0
    kernel, derivative = _airy_kernels(s)
    rest = np.eye(len(kernel)) - kernel
    return max(-np.linalg.det(rest) * np.trace(np.linalg.solve(rest, derivative)), 0.0)


def _airy_kernels(s: float) -> Floats:
    """The discretised operator with kernel Ai(x + y + s), and its derivative in s."""
    nodes, weights = _quadrature(s)
    i, j = np.triu_indices(len(nodes))
    kernels = np.empty((2, len(nodes), len(nodes)))
    values = np.sqrt(weights[i] * weights[j]) * airy(nodes[i] + nodes[j] + s)[:2]
    kernels[:, i, j] = kernels[:, j, i] = values
    return kernels


def _quadrature(s: float) -> tuple[Floats, Floats]:
    nodes, weights = _legendre()
    half = max(16 - s, 8) / 2
    return half * (nodes + 1), half * weights


@cache
def _legendre() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(48)
