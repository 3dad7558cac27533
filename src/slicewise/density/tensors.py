"""Small operations on tables of any dimension."""

from collections.abc import Sequence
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
    table = np.ones(())
    for vector in vectors:
        table = np.multiply.outer(table, vector)
    return table


def margin_of(table: Floats, keep: Sequence[int]) -> Floats:
    """Sum a table over all axes but those in `keep`."""
    return table.sum(axis=tuple(axis for axis in range(table.ndim) if axis not in keep))
