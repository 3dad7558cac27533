"""A contingency table observed over time: one row per period, one column per cell."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import InputError


@dataclass(frozen=True)
class Composition:
    """The overall share of each cell in its block."""

    shares: Floats

    def residuals(self, counts: Floats) -> Floats:
        """(count − total·share) / √total, with each period's own total; 0 for an empty period.

        Raw counts, and shares too, are linked across blocks by a total that varies.
        """
        totals = counts.sum(axis=1, keepdims=True)
        return (counts - totals * self.shares) / np.sqrt(np.where(totals > 0, totals, 1))


def as_compositions(data: Dataset, n_x: int) -> tuple[Dataset, tuple[Composition, Composition]]:
    """The data with each count replaced by its residual. The first `n_x` columns are X."""
    totals, negatives = data.summarise(_totals)
    if negatives.any():
        name = data.feature_names[int(negatives.argmax())]
        raise InputError(f"Column {name!r} has negative values, so it does not hold counts.")
    sides = np.split(totals, [n_x])
    for name, side in zip("XY", sides, strict=True):
        if np.count_nonzero(side) < 2:
            raise InputError(f"A composition needs counts in two cells at least; {name} has fewer.")
    x, y = (Composition(side / side.sum()) for side in sides)
    return data.mapped(partial(_residuals, x, y)), (x, y)


def _totals(block: Block) -> tuple[Floats, Ints]:
    return block.x.sum(axis=0), (block.x < 0).sum(axis=0)


def _residuals(first: Composition, second: Composition, block: Block) -> Block:
    x, y = np.split(block.x, [len(first.shares)], axis=1)
    return replace(block, x=np.hstack([first.residuals(x), second.residuals(y)]))
