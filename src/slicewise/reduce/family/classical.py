"""The published dimension tests of SAVE and pHd, as R's dr computes them.

They assume normal predictors, or nearly so, and are kept for comparison with other software.
"""

import numpy as np
import pandas as pd
from scipy import special

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.reduce.design import weighted_chi2_pvalue
from slicewise.reduce.family.conditioning import pair_products
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.spectrum import Spectrum

# The general tests form a covariance of all pairs of columns, at about this many operations.
_MOST_WORK = 2e8


def save_tests(sliced: Sliced, spectrum: Spectrum, rows: Block | None) -> pd.DataFrame:
    """Shao, Cook and Weisberg's (2007) marginal tests. The general one needs all the `rows`."""
    departures = spectrum.vectors.T @ sliced.covariances @ spectrum.vectors
    departures -= np.eye(len(spectrum.values))
    statistics = sliced.total / 2 * _trailing_sums(np.tensordot(sliced.shares, departures**2, 1))
    return _table(statistics, len(sliced.slices) - 1, spectrum, rows, None)


def phd_tests(
    spectrum: Spectrum, total: float, variance: float, slopes: Floats, rows: Block | None
) -> pd.DataFrame:
    """Li's (1992) test and Cook's (1998) general one. `variance` is that of the residuals."""
    variance = variance * total / (total - 1) or np.inf
    statistics = total / (2 * variance) * _trailing_sums(np.diag(spectrum.values**2))
    if rows is None:
        return _table(statistics, 1, spectrum, None, None)
    residuals = rows.y - (rows.x - spectrum.whitening.mean) @ slopes
    residuals = (residuals - np.average(residuals, weights=rows.weights)) / np.sqrt(variance)
    return _table(statistics, 1, spectrum, rows, residuals)


def _table(
    statistics: Floats, copies: int, spectrum: Spectrum, rows: Block | None, factors: Floats | None
) -> pd.DataFrame:
    rank = len(statistics)
    left = np.arange(rank, 0, -1)
    degrees = copies * left * (left + 1) // 2
    general = np.full(rank, np.nan)
    if rows is not None and len(rows) * (rank**2 / 2) ** 2 <= _MOST_WORK:
        general = _general_pvalues(statistics, copies, spectrum, rows, factors)
    return pd.DataFrame(
        {
            "dimension": np.arange(rank),
            "statistic": statistics,
            "df": degrees,
            "normal_pvalue": special.chdtrc(degrees, statistics),
            "general_pvalue": general,
        }
    )


def _general_pvalues(
    statistics: Floats, copies: int, spectrum: Spectrum, rows: Block, factors: Floats | None
) -> Floats:
    scores = (rows.x - spectrum.whitening.mean) @ spectrum.directions().T
    first, second = np.triu_indices(len(statistics))
    terms = pair_products(scores) - (first == second)
    terms = terms if factors is None else terms * factors[:, None]
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    terms -= np.average(terms, axis=0, weights=weights)
    divisor = weights.sum() - (factors is None)  # As in dr, which differs between the two.
    covariance = (terms.T * weights) @ terms / (2 * divisor)
    starts = first.searchsorted(np.arange(len(statistics)))
    means = copies * _trailing_sums(np.diag(np.diag(covariance)))[starts]
    squares = copies * _trailing_sums(covariance**2)[starts]
    return np.array(list(map(weighted_chi2_pvalue, statistics, means, squares)))


def _trailing_sums(matrix: Floats) -> Floats:
    """The sum of ``matrix[k:, k:]`` for each k."""
    return np.diag(matrix[::-1, ::-1].cumsum(axis=0).cumsum(axis=1))[::-1]
