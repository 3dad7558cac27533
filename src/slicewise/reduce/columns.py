"""The columns of a wide table, dense or sparse, without a copy of the whole."""

from typing import Any

import numpy as np
from scipy import sparse

from slicewise.arrays import Floats, Ints
from slicewise.summaries.moments import check_squares, group_sums

_CELLS_PER_CHUNK = 2**16


def dense_columns(x: Any, columns: Ints) -> Floats:
    picked = x[:, columns]
    return picked.toarray() if sparse.issparse(picked) else picked


def column_spread(x: Any, shares: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, for rows whose `shares` add up to 1."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, variance = (_sparse_moments if sparse.issparse(x) else _dense_moments)(x, shares)
    check_squares(variance)
    return mean, np.sqrt(np.maximum(variance, 0))


def _dense_moments(x: Floats, shares: Floats) -> tuple[Floats, Floats]:
    # Measured from a real row, a constant column is exactly 0 and a shifted one keeps its digits.
    origin, (first, second) = x[shares.argmax()], np.zeros((2, x.shape[1]))
    for rows, columns in chunks(x):
        shifted = x[rows, columns] - origin[columns]
        first[columns] += shares[rows] @ shifted
        second[columns] += shares[rows] @ np.square(shifted, out=shifted)
    return origin + first, second - first**2


def _sparse_moments(x: Any, shares: Floats) -> tuple[Floats, Floats]:
    cells = sparse.coo_array(sparse.csc_array(x))
    cells.sum_duplicates()
    own, width = shares[cells.row], x.shape[1]
    full = np.bincount(cells.col, minlength=width) == len(shares)
    origin = np.where(full, sparse.csr_array(x[[shares.argmax()]]).toarray()[0], 0)
    shifted = cells.data - origin[cells.col]
    first, second = group_sums(np.column_stack([shifted, shifted**2]), cells.col, width, own).T
    return origin + first, second - first**2


def chunks(x: Floats) -> list[tuple[slice, slice]]:
    """Pieces that follow the memory order and fit the processor's cache."""
    by_column = x.flags.f_contiguous
    length, breadth = x.shape[::-1] if by_column else x.shape
    step = max(_CELLS_PER_CHUNK // breadth, 1)
    pieces = [(slice(at, at + step), slice(None)) for at in range(0, length, step)]
    return [piece[::-1] for piece in pieces] if by_column else pieces
