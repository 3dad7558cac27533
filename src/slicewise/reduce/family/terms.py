"""The terms that a test sums over the rows, and the test that their mean is zero."""

from typing import NamedTuple

import numpy as np
from scipy import special

from slicewise.arrays import Floats, Ints
from slicewise.reduce.quadratic import quadratic_moments, tempered
from slicewise.reduce.rows import Rows

_NEGLIGIBLE = 1e-9


def softened(scores: Floats, rows: Rows) -> Floats:
    """Rows of bounded length, in their old directions: heavy tails then carry no weight."""
    squares = np.einsum("ij,ij->i", scores, scores)
    soft = scores / np.sqrt(squares + (rows.mean(squares) or 1.0))[:, None]
    return soft - rows.mean(soft)


def pair_products(scores: Floats) -> Floats:
    """The upper triangle of each row's outer product, scaled to keep its length."""
    first, second = np.triu_indices(scores.shape[1])
    return scores[:, first] * scores[:, second] * np.where(first == second, 1, np.sqrt(2))


def row_products(first: Floats, second: Floats) -> Floats:
    """Each column of `first` times each of `second`."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def slice_indicators(labels: Ints) -> Floats:
    """A column of 0 and 1 for each slice that has rows."""
    return (labels[:, None] == np.unique(labels)).astype(float)


class ChiSquare(NamedTuple):
    statistic: float = 0.0
    df: float = 0.0
    pvalue: float = 1.0


def squared_sum_test(
    statistic: float, terms: Floats, rows: Rows, emphasis: Floats | None = None
) -> ChiSquare:
    """Test that `terms` have mean 0. `statistic` is the squared length of their weighted sum.

    It is scaled to the χ² law that has its mean and variance. If the terms were given unequal
    variances on purpose, in the ratios of `emphasis`, the law has the skewness that follows too.
    """
    design, weights = tempered(rows.design), rows.block.weights
    mean, half_variance = quadratic_moments(design.units(terms, rows.block))
    if weights is not None and not design.sampling and not design.n_clusters:
        # The rows that a frequency stands for form pairs with one another, too.
        half_variance += weights * np.maximum(weights - 1, 0) @ np.sum(terms**2, axis=1) ** 2
    if half_variance <= _NEGLIGIBLE * mean**2:
        return ChiSquare()
    degrees = mean**2 / half_variance
    if emphasis is not None:
        degrees *= (np.sum(emphasis**2) ** 2 / (emphasis.sum() * np.sum(emphasis**3))) ** 2
    scaled = max(degrees + (statistic - mean) * np.sqrt(degrees / half_variance), 0.0)
    return ChiSquare(scaled, degrees, float(special.chdtrc(degrees, scaled)))
