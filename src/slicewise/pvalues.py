"""Adjust p-values for the number of tests."""

import numpy as np

from slicewise.arrays import Floats


def holm(pvalues: Floats) -> Floats:
    """P-values adjusted so that the chance of any false finding is at most the level.

    NaN stands for a test that was not made, and stays NaN.
    """
    order = np.argsort(pvalues, kind="stable")
    remaining = np.count_nonzero(~np.isnan(pvalues)) - np.arange(len(order))
    adjusted = np.maximum.accumulate(pvalues[order] * remaining)
    return np.minimum(adjusted, 1)[np.argsort(order)]
