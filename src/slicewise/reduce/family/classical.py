"""The published tests of dimensions and of predictors, as R's dr computes them.

They assume normal predictors, or nearly so, and are kept for comparison with other software.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.reduce.family.terms import pair_products, row_products, slice_indicators
from slicewise.reduce.quadratic import weighted_chi2_pvalue
from slicewise.reduce.rows import Rows
from slicewise.reduce.sliced import Sliced, sliced_rows
from slicewise.reduce.slicing import Slices
from slicewise.reduce.spectrum import Spectrum
from slicewise.summaries.moments import Moments


def save_tests(
    sliced: Sliced, spectrum: Spectrum, rows: Block | None, ddof: int = 1
) -> pd.DataFrame:
    """Shao, Cook and Weisberg's (2007) marginal tests.

    The general one needs all the `rows`, and divides a covariance by their number less `ddof`.
    """
    departures = spectrum.vectors.T @ sliced.covariances @ spectrum.vectors
    departures -= np.eye(len(spectrum.values))
    statistics = sliced.total / 2 * _trailing_sums(np.tensordot(sliced.shares, departures**2, 1))
    covariance = (
        None if rows is None else _pair_covariance(spectrum, rows, np.ones(len(rows)), ddof)
    )
    return _table(statistics, len(sliced.slices) - 1, covariance)


def phd_tests(
    spectrum: Spectrum, total: float, variance: float, slopes: Floats, rows: Block | None
) -> pd.DataFrame:
    """Li's (1992) test and Cook's (1998) general one. `variance` is that of the residuals."""
    variance = variance * total / (total - 1) or np.inf
    statistics = total / (2 * variance) * _trailing_sums(np.diag(spectrum.values**2))
    if rows is None:
        return _table(statistics, 1, None)
    residuals = rows.y - (rows.x - spectrum.whitening.mean) @ slopes
    residuals = (residuals - np.average(residuals, weights=rows.weights)) / np.sqrt(variance)
    return _table(statistics, 1, _pair_covariance(spectrum, rows, residuals, 0))


def sir_coordinate_test(rows: Rows, slices: Slices, axes: Floats) -> dict[str, float]:
    """Cook's (2004) test of orthonormal `axes`, under general and constrained conditions."""
    indicators, count = slice_indicators(slices.of(rows.y)), axes.shape[1]
    indicators /= np.sqrt(rows.mean(indicators))
    slopes = rows.z.T @ (indicators * rows.weights[:, None]) / rows.total
    statistic = rows.total * np.sum((axes.T @ slopes) ** 2)
    weights = np.ones(len(slices) - 1)
    values = np.linalg.svdvals(slopes)[: len(weights)] ** 2
    weights[: len(values)] -= values

    terms = row_products(indicators - rows.mean(indicators) - rows.z @ slopes, rows.z @ axes)
    covariance = Moments.of(terms, weights=rows.block.weights).covariance
    return {
        "statistic": statistic,
        "pvalue": weighted_chi2_pvalue(
            statistic, np.trace(covariance), float(np.sum(covariance**2))
        ),
        "normal_pvalue": weighted_chi2_pvalue(
            statistic, count * weights.sum(), count * weights @ weights
        ),
    }


def save_coordinate_test(rows: Rows, slices: Slices, axes: Floats) -> dict[str, float]:
    """Shao, Cook and Weisberg's (2007) test: SAVE's test of no direction, among the `axes`."""
    block = replace(rows.block, x=rows.z @ axes)
    sliced = sliced_rows(block, slices.unpooled())
    plain = Spectrum(np.ones(axes.shape[1]), np.eye(axes.shape[1]), sliced.whitening)
    test = save_tests(sliced, plain, block, ddof=0).iloc[0]
    pvalues = {"pvalue": test["general_pvalue"], "normal_pvalue": test["normal_pvalue"]}
    return {"statistic": test["statistic"], "df": test["df"], **pvalues}


def _table(statistics: Floats, copies: int, covariance: Floats | None) -> pd.DataFrame:
    rank = len(statistics)
    left = np.arange(rank, 0, -1)
    degrees = copies * left * (left + 1) // 2
    general = np.full(rank, np.nan)
    if covariance is not None:
        starts = np.triu_indices(rank)[0].searchsorted(np.arange(rank))
        means = copies * _trailing_sums(np.diag(np.diag(covariance)))[starts]
        squares = copies * _trailing_sums(covariance**2)[starts]
        general = np.array(list(map(weighted_chi2_pvalue, statistics, means, squares)))
    return pd.DataFrame(
        {
            "dimension": np.arange(rank),
            "statistic": statistics,
            "df": degrees,
            "normal_pvalue": special.chdtrc(degrees, statistics),
            "general_pvalue": general,
        }
    )


def _pair_covariance(spectrum: Spectrum, rows: Block, factors: Floats, ddof: int) -> Floats:
    """Half the covariance of factor·(uu′ − I), for the rows' scores u."""
    scores = (rows.x - spectrum.whitening.mean) @ spectrum.directions().T
    terms = (pair_products(scores) - np.equal(*np.triu_indices(scores.shape[1]))) * factors[:, None]
    moments = Moments.of(terms, weights=rows.weights)
    return moments.scatter / (2 * (moments.total - ddof))


def _trailing_sums(matrix: Floats) -> Floats:
    """The sum of ``matrix[k:, k:]`` for each k."""
    return np.diag(matrix[::-1, ::-1].cumsum(axis=0).cumsum(axis=1))[::-1]
