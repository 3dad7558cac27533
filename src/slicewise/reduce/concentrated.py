"""The test of a column that is mostly zero, or otherwise lives on a few rows.

A test that estimates its variance from those rows alone mistakes their signal for noise. This one
takes the residuals' law from all rows of like fitted value, and bounds the tail by Chernoff's rule.
"""

import numpy as np
from scipy import special

from slicewise.arrays import Floats

# A column is concentrated if fewer rows than this would carry its sum of squares evenly.
_FEW_ROWS = 40
_BINS, _GRID, _LARGEST_ROWS = 6, 48, 256
_TILTS = np.array([0.25, 0.5, 0.75, 1.0, 1.4, 2.0])


def is_concentrated(column: Floats, weights: Floats) -> bool:
    squares = column**2
    return bool((weights @ squares) ** 2 < _FEW_ROWS * (weights @ squares**2))


def resampling_pvalue(column: Floats, residuals: Floats, fitted: Floats, weights: Floats) -> float:
    """The chance of so large a Σ column·residual, if residuals were drawn anew within bins."""
    rounded = fitted.round(9)  # Rounding errors must not split rows of one fitted value.
    levels = np.arange(1, _BINS) / _BINS
    edges = np.unique(np.quantile(rounded, levels, weights=weights, method="inverted_cdf"))
    bins = np.unique(edges.searchsorted(rounded), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    centred = residuals - (np.bincount(bins, weights * residuals) / totals)[bins]
    variances = weights * column**2 * (np.bincount(bins, weights * centred**2) / totals)[bins]
    total = weights @ (column * centred)
    if variances.sum() <= 0:
        return 1.0

    # Each residual is shared between the two nearest points of a grid, which keeps the mean.
    grid = np.linspace(-1, 1, _GRID) * np.abs(centred).max()
    position = np.interp(centred, grid, np.arange(_GRID))
    below = np.minimum(position.astype(int), _GRID - 2)
    chances = np.zeros((len(totals), _GRID))
    np.add.at(chances, (bins, below), weights * (below + 1 - position) / totals[bins])
    np.add.at(chances, (bins, below + 1), weights * (position - below) / totals[bins])

    large = np.argsort(-np.abs(column), kind="stable")[:_LARGEST_ROWS]
    tilts = _TILTS * total / variances.sum()
    exponents = tilts[:, None, None] * column[large, None] * grid
    exact = special.logsumexp(exponents, axis=2, b=chances[bins[large]]) @ weights[large]
    cumulants = exact + tilts**2 / 2 * (variances.sum() - variances[large].sum())
    return float(2 * special.ndtr(-np.sqrt(2 * np.max(tilts * total - cumulants, initial=0))))
