"""Arithmetic on every cell of a large table, in pieces that stay in the processor's cache."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from slicewise.arrays import Floats

F = TypeVar("F", bound=Callable[..., Any])
PIECE = 2**13


def cellwise(function: F) -> F:
    """For a function whose result in each cell depends on that cell alone.

    Its first argument has the result's shape. The others have it too, or are no arrays. No
    intermediate result is then as large as the table.
    """

    @wraps(function)
    def in_pieces(*arguments: Any) -> Any:
        if arguments[0].size <= 2 * PIECE:
            return function(*arguments)
        result = np.empty(arguments[0].shape)
        for own, *piece in _pieces(result, *arguments):
            own[:] = function(*piece)
        return result

    return cast(F, in_pieces)


def summed(function: Callable[..., Any], *arguments: Any) -> Floats:
    """The sums over all cells, from a `function` that gives them for some."""
    if arguments[0].size <= 2 * PIECE:
        return np.array(function(*arguments))
    return np.sum([function(*piece) for piece in _pieces(*arguments)], axis=0)


def _pieces(*arguments: Any) -> Iterator[list[Any]]:
    flat = [own.ravel() if isinstance(own, np.ndarray) else own for own in arguments]
    for start in range(0, flat[0].size, PIECE):
        yield [own[start : start + PIECE] if isinstance(own, np.ndarray) else own for own in flat]
