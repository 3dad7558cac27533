"""Small operations on tables of any dimension."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from slicewise.arrays import Floats


def along(matrix: Any, array: Floats, axis: int) -> Floats:
    """Multiply each line of `array` along `axis` by a dense or sparse matrix."""
    moved = array.swapaxes(0, axis)
    product = matrix @ moved.reshape(len(moved), -1)
    return product.reshape(-1, *moved.shape[1:]).swapaxes(0, axis)


def along_each(matrices: Sequence[Any], array: Floats) -> Floats:
    for axis in reversed(range(len(matrices))):
        array = along(matrices[axis], array, axis)
    return array


def outer(vectors: Sequence[Floats]) -> Floats:
    """The table whose cells are products of one entry from each vector."""
    return reduce(np.multiply.outer, vectors, np.ones(()))


def margin_of(table: Floats, keep: Sequence[int]) -> Floats:
    """Sum a table over all axes but those in `keep`, which come back in that order."""
    margin = table.sum(axis=tuple(axis for axis in range(table.ndim) if axis not in keep))
    return margin.transpose(np.argsort(np.argsort(keep)))
