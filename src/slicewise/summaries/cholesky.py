"""Factor a correlation matrix, leaving out the columns that earlier ones determine."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from slicewise.arrays import Floats, Ints

# A column whose share of unexplained variance is below this adds only rounding error.
COLLINEAR = 1e-10
# Rounding leaves about this share unexplained, times a column's squared regression coefficients.
_ROUNDING = 1e-14


class Cholesky(NamedTuple):
    """``root.T @ root`` is the matrix of the `kept` columns, and `inverse` whitens them.

    Both are upper triangular.
    """

    root: Floats
    inverse: Floats
    kept: Ints


def cholesky_in_order(correlations: Floats) -> Cholesky:
    """At least one column must vary. A constant one may be given as zeros."""
    kept = np.flatnonzero(correlations.diagonal())
    while True:
        own = correlations if len(kept) == len(correlations) else correlations[np.ix_(kept, kept)]
        root, failed = lapack.dpotrf(own.T)
        if failed or root.diagonal().min() ** 2 <= COLLINEAR:
            root, independent = _skipping(own)
            kept = kept[independent]
        inverse = lapack.dtrtri(root)[0]
        # A small difference of two large columns hides behind their rounding error.
        is_noise = np.einsum("ij,ij->j", inverse, inverse) > 1 / _ROUNDING
        if not is_noise.any():
            return Cholesky(root, inverse, kept)
        kept = np.delete(kept, is_noise.argmax())


def _skipping(correlations: Floats) -> tuple[Floats, Ints]:
    root = np.zeros(correlations.shape)
    for j in range(len(root)):
        unexplained = correlations[j, j:] - root[:j, j] @ root[:j, j:]
        if unexplained[0] > COLLINEAR:
            root[j, j:] = unexplained / np.sqrt(unexplained[0])
    kept = np.flatnonzero(root.diagonal())
    return root[np.ix_(kept, kept)], kept
