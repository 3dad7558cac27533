"""Names for the array types in signatures, and two helpers for sums over blocks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def product(left: Any, right: Any) -> Floats:
    """``left @ right``, for sums over many rows within a pass.

    ``@`` stops all other threads if its result has under 500 cells. `np.dot` does not, but it
    would copy a matrix that is not in one piece.
    """
    in_one_piece = all(isinstance(side, np.ndarray) and side.flags.forc for side in (left, right))
    return np.dot(left, right) if in_one_piece else left @ right


def leading_bits(values: Any, bits: int) -> Any:
    """`values` without their last bits, which depend on the order in which blocks were added up.

    A search that starts from them would magnify the difference.
    """
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.rint(np.ldexp(fractions, bits)), exponents - bits)
