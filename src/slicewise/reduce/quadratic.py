"""The null law of a sum's squared length: a weighted sum of χ²₁ variables, by two moments."""

from dataclasses import replace

import numpy as np
from scipy import special

from slicewise.arrays import Floats
from slicewise.reduce.design import Design

# Past this many multiplications, the variance is estimated from some of the pairs of units.
_MOST_WORK = 1e8
_BATCH, _MOST_BATCHES = 128, 100
# Set by simulation, on series from white noise to random walks.
_TEMPERING = 0.15


def tempered(design: Design) -> Design:
    """The design for tests, which need only a little of the inflation for rows in time order.

    That is made for a fit's worst coefficient, and mostly restores what the fit took from its
    residuals. A test's terms keep any signal, so all of it would leave the test no power.
    """
    return replace(design, inflation=design.inflation**_TEMPERING)


def weighted_chi2_pvalue(statistic: float, mean: float, half_variance: float) -> float:
    """The upper tail of the scaled χ² law that has this mean and variance."""
    if mean <= 0 or half_variance <= 0:
        return 1.0
    return float(special.chdtrc(mean**2 / half_variance, statistic * mean / half_variance))


def quadratic_moments(units: Floats) -> tuple[float, float]:
    """The mean and half the variance of ‖Σ units‖², for independent rows of mean zero.

    The latter is the sum of the squared inner products of all pairs of units. As a share of its
    bound, from their lengths, it is much the same in any batch of evenly spaced units.
    """
    lengths = np.einsum("ij,ij->i", units, units)
    count = 1 if units.size * min(units.shape) <= _MOST_WORK else -(-len(units) // _BATCH)
    products = bounds = 0.0
    for start in range(0, count, -(-count // _MOST_BATCHES)):
        some, own = units[start::count], lengths[start::count]
        gram = some @ some.T if len(some) < some.shape[1] else some.T @ some
        products += np.vdot(gram, gram) - own @ own
        bounds += own.sum() ** 2 - own @ own
    mean = float(lengths.sum())
    return mean, float(products * (mean**2 - lengths @ lengths) / bounds) if bounds > 0 else 0.0
