"""Each method's kernel: a matrix in whitened units whose leading eigenvectors are directions."""

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.sliced import Sliced


def sir_kernel(sliced: Sliced) -> Floats:
    """The covariance of the slices' means (Li 1991)."""
    weighted = np.sqrt(sliced.shares)[:, None] * sliced.means
    return weighted.T @ weighted


def save_kernel(sliced: Sliced) -> Floats:
    """How far the slices' covariances are from the overall one (Cook and Weisberg 1991)."""
    return _mean_square(sliced, sliced.covariances - np.eye(sliced.means.shape[1]))


def sir2_kernel(sliced: Sliced) -> Floats:
    """How far the slices' covariances are from their own mean (Li 1991)."""
    covariances = sliced.covariances
    return _mean_square(sliced, covariances - np.tensordot(sliced.shares, covariances, 1))


def directional_kernel(sliced: Sliced) -> Floats:
    """Directional regression (Li and Wang 2007), which sees both means and spreads."""
    means, first_order = sliced.means, sir_kernel(sliced)
    second_moments = sliced.covariances + means[:, :, None] * means[:, None, :]
    second_order = _mean_square(sliced, second_moments - np.eye(len(first_order)))
    return 2 * (second_order + first_order @ first_order + np.trace(first_order) * first_order)


def hessian_kernel(centred: Floats, weighted_residuals: Floats) -> Floats:
    """Σ r·xx′, which for whitened normal rows is n times the link's mean Hessian (Li 1992)."""
    return (centred.T * weighted_residuals) @ centred


def _mean_square(sliced: Sliced, matrices: Floats) -> Floats:
    stacked = (np.sqrt(sliced.shares)[:, None, None] * matrices).reshape(-1, matrices.shape[-1])
    return stacked.T @ stacked
