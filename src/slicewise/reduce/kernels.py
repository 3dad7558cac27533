"""Each method's kernel: a matrix in whitened units whose leading eigenvectors are directions."""

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.sliced import Sliced


def sir_kernel(sliced: Sliced) -> Floats:
    """The covariance of the slices' means (Li 1991)."""
    weighted = np.sqrt(sliced.shares)[:, None] * sliced.means
    return weighted.T @ weighted


def directional_kernel(sliced: Sliced) -> Floats:
    """Directional regression (Li and Wang 2007), which sees both means and spreads."""
    means, first_order = sliced.means, sir_kernel(sliced)
    second_moments = sliced.covariances + means[:, :, None] * means[:, None, :]
    second_order = _mean_square(sliced, second_moments - np.eye(len(first_order)))
    return 2 * (second_order + first_order @ first_order + np.trace(first_order) * first_order)


def _mean_square(sliced: Sliced, matrices: Floats) -> Floats:
    stacked = (np.sqrt(sliced.shares)[:, None, None] * matrices).reshape(-1, matrices.shape[-1])
    return stacked.T @ stacked
