"""A test of the model that keeps its level when most cells are nearly empty."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import chdtrc

from slicewise.arrays import Floats
from slicewise.tables.cellwise import summed
from slicewise.tables.design import Design
from slicewise.tables.information import information
from slicewise.tables.sampling import sampler

LEAST_EXPECTED = 5
MOST_CELLS_ALWAYS_SIMULATED = 500
# Drawing stops once this many tables fit as badly as the data (Besag and Clifford 1991).
EXCEEDANCES = 100
SMALLEST_PVALUE = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Excess:
    """Variation beyond that of Poisson counts.

    Under the model `total` has mean 0, standard deviation `deviation`, and the skewness of χ²
    on `degrees` degrees of freedom. If counts have variance e + b·e², its mean is b times `slope`.
    """

    total: float
    deviation: float
    degrees: float
    slope: float

    @property
    def pvalue(self) -> float:
        quantile = self.degrees + np.sqrt(2 * self.degrees) * self.total / self.deviation
        return float(chdtrc(self.degrees, max(quantile, 0)))


def excess_variation(counts: Floats, expected: Floats, leverage: Floats) -> Excess:
    """Σ [(n − e)² − n + e·h] / (e + 1): like X², but no nearly empty cell can dominate it."""

    def sums(n: Floats, e: Floats, h: Floats) -> tuple[Any, ...]:
        weights = 1 / (e + 1)
        shares = e * weights
        variances = 2 * shares**2 * (1 - h)
        total, slope = weights @ ((n - e) ** 2 - n + e * h), (shares * e) @ (1 - h)
        return total, variances.sum(), variances @ (2 * weights + 4 * shares), slope

    total, second, third, slope = summed(sums, counts, expected, leverage)
    return Excess(float(total), np.sqrt(second), 8 * second**3 / third**2, slope)


def goodness_of_fit(
    counts: Floats, expected: Floats, pearson: float, design: Design, rng: np.random.Generator
) -> tuple[float, str]:
    """The p-value of the maximum-likelihood fit and its X², and the name of the method."""
    n, e = design.cells(counts), design.cells(expected)
    if e.min() >= LEAST_EXPECTED:
        return max(float(chdtrc(design.df, pearson)), SMALLEST_PVALUE), "chi-squared"
    if design.n_cells > MOST_CELLS_ALWAYS_SIMULATED:
        leverage = np.minimum(design.cells(information(design, expected).variance()) * e, 1)
        excess = excess_variation(n, e, leverage)
        bias = (e / (e + 1) * (1 - leverage)) @ design.cells(_overlap(counts, design))
        if excess.degrees >= 30 and bias < excess.deviation:
            corrected = replace(excess, total=excess.total - bias)
            return max(corrected.pvalue, SMALLEST_PVALUE), "cumulants"
    return _simulated(counts, expected, pearson, design, rng), "simulated"


def _overlap(counts: Floats, design: Design) -> Floats:
    """The share by which a cell's variance, given the margins, exceeds e(1 − h).

    It is the factor N/(N − 1) of the hypergeometric law, for each margin that fitted ones share.
    """
    shared = [frozenset(a) & frozenset(b) for a, b in combinations(design.margins, 2)]
    overlap = np.zeros(counts.shape)
    for margin in set(shared):
        if not any(margin < other for other in shared):
            holders = sum(margin <= set(fitted) for fitted in design.margins)
            overlap += (holders - 1) / np.maximum(design.total(counts, tuple(margin)) - 1, 1)
    return overlap


def _simulated(
    counts: Floats, expected: Floats, pearson: float, design: Design, rng: np.random.Generator
) -> float:
    """The share of tables with the observed margins whose X² is as large."""
    draw, most = sampler(counts, expected, design, rng)
    centre = expected.ravel()
    weights = np.divide(1, centre, out=np.zeros_like(centre), where=centre > 0)
    enough = min(EXCEEDANCES, (most + 1) // 10)
    as_large = np.empty(0, bool)
    while len(as_large) < most:
        size = min(max(2 * enough, len(as_large)), most - len(as_large), 2**21 // counts.size + 1)
        drawn = (draw(size) - centre) ** 2 @ weights
        as_large = np.append(as_large, drawn >= pearson * (1 - 1e-9) - 1e-9)
        if as_large.sum() >= enough:
            return enough / int(np.flatnonzero(as_large)[enough - 1] + 1)
    return (1 + int(as_large.sum())) / (most + 1)
