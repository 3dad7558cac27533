"""P-values in closed form, for independent rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, gammaincc, polygamma

from slicewise.arrays import Floats
from slicewise.dependence.decomposition import Decomposition
from slicewise.dependence.laws import TracyWidom

SMALLEST_PVALUE = 1e-300


@dataclass(frozen=True)
class TraceMoments:
    """The moments of Σr² over all permutations of one block's rows.

    The mean and variance are exact (Kazi-Aoual et al. 1995). `inflation` is the variance over
    what Gaussian rows would give, less 1: it is large when both blocks have a few extreme rows.
    """

    mean: float
    variance: float
    skewness: float
    inflation: float

    def pvalue(self, trace: float) -> float:
        return _skewed_tail((trace - self.mean) / np.sqrt(self.variance), self.skewness)


def trace_moments(found: Decomposition, leverages: Floats | None = None) -> TraceMoments:
    """From each block's sums of squared and cubed centred `leverages`, or for Gaussian rows."""
    n = float(found.n_rows)
    m, g = n - 1, n / (n - 2)
    shrinkages = found.x.shrinkage, found.y.shrinkage
    mean = shrinkages[0].sum() * shrinkages[1].sum() / m
    s2, s3 = (np.array([_central_sum(d, m, power) for d in shrinkages]) for power in (2, 3))
    variance = gaussian = 2 * s2.prod() / ((m - 1) * (m + 2))
    third = 8 * m * s3.prod() / ((m - 1) * (m - 2) * (m + 2) * (m + 4))
    if leverages is not None:
        h2, h3 = leverages.T
        variance = 2 * np.prod(s2 - g * h2) / (n * (n - 3)) + g**2 * h2.prod() / m
        third += g**3 * n * h3.prod() / (m * (n - 2))
    with np.errstate(all="ignore"):
        return TraceMoments(mean, variance, third / variance**1.5, variance / gaussian - 1)


def log_wilks(correlations: Floats) -> float:
    """Σ log(1 − r²), the logarithm of the likelihood ratio to the power 2/n."""
    with np.errstate(divide="ignore"):
        return float(np.log1p(-(np.minimum(correlations, 1) ** 2)).sum())


def likelihood_ratio_pvalue(statistic: float, p: int, q: int, m: int) -> float:
    """From the exact cumulants of `log_wilks` for Gaussian blocks of ranks p and q."""
    i = np.arange(p)
    mean, variance, third = (
        (polygamma(order, (m - q - i) / 2) - polygamma(order, (m - i) / 2)).sum()
        for order in range(3)
    )
    return _skewed_tail((mean - statistic) / np.sqrt(variance), -third / variance**1.5)


def largest_root_pvalue(correlation: float, p: int, q: int, m: int) -> float:
    """Johnstone's (2008) Tracy–Widom approximation for Gaussian blocks of ranks p ≤ q."""
    square = correlation**2
    if p == 1:  # The regression's F test, which is exact.
        return max(float(betainc((m - q) / 2, q / 2, 1 - square)), SMALLEST_PVALUE)
    gamma, phi = 2 * np.arcsin(np.sqrt((np.array([p, q]) - 0.5) / (m - 1)))
    centre = 2 * np.log(np.tan((phi + gamma) / 2))
    scale = np.cbrt(16 / ((m - 1) ** 2 * np.sin(phi + gamma) ** 2 * np.sin(phi) * np.sin(gamma)))
    with np.errstate(divide="ignore"):
        logit = np.log(square) - np.log1p(-square)
    return max(float(TracyWidom().sf((logit - centre) / scale)), SMALLEST_PVALUE)


def _central_sum(values: Floats, length: float, power: int) -> float:
    """Σ (d − mean)^power, for `values` padded with zeros to `length`."""
    mean = values.sum() / length
    return ((values - mean) ** power).sum() + (length - len(values)) * (-mean) ** power


def _skewed_tail(z: float, skewness: float) -> float:
    """The upper tail of Pearson's type III law."""
    shape = 4 / max(skewness, 0.001) ** 2
    return max(float(gammaincc(shape, max(shape + z * np.sqrt(shape), 0))), SMALLEST_PVALUE)
