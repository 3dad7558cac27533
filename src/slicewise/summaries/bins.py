"""Counts of rows per cell of a grid, and the small sample from which a grid is planned."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from slicewise.arrays import Floats, Ints, product
from slicewise.data.dataset import Block, Dataset, Layout
from slicewise.data.parts import Part, TakenPart
from slicewise.errors import LimitError
from slicewise.summaries.sampling import uniform_hash
from slicewise.summaries.weights import Weights

MAX_CELLS = 4_000_000
# Past this many rows only a hashed share of the strays is kept, so that memory stays bounded.
_ROWS_WITH_ALL_STRAYS = 10**8


class Binning(Protocol):
    """The cells of one column, which between them cover every number."""

    @property
    def size(self) -> int:
        """The number of cells."""

    def locate(self, values: Floats) -> tuple[Ints, Ints]:
        """The cell of each value, as a new array; and the positions of those in stray cells."""


@dataclass(frozen=True)
class BinCounts:
    """Per group: the total weight in each cell (G × cells…), and the sum of squared weights."""

    counts: NDArray[Any]  # Whole numbers unless the rows have weights.
    squares: NDArray[Any]

    @classmethod
    def of(cls, cells: Ints, shape: tuple[int, ...], weights: Floats | None) -> "BinCounts":
        """Count flat cell numbers; the first entry of `shape` is the number of groups."""
        counts = np.zeros(shape, np.intp if weights is None else np.float64)
        # Unlike `bincount`, this makes no pass to check the cells first.
        np.add.at(counts.reshape(-1), cells.astype(np.intp), 1 if weights is None else weights)
        if weights is None:
            return cls(counts, counts.reshape(shape[0], -1).sum(axis=1))
        if shape[0] == 1:
            return cls(counts, np.atleast_1d(product(weights, weights)))
        return cls(counts, np.bincount(cells // math.prod(shape[1:]), weights**2, shape[0]))

    def merge(self, other: "BinCounts") -> "BinCounts":
        return BinCounts(self.counts + other.counts, self.squares + other.squares)

    def placed(self, positions: Iterable[int], n_groups: int) -> "BinCounts":
        """These groups at their positions among more groups, the others being empty."""
        at = list(positions)
        counts = np.zeros((n_groups, *self.counts.shape[1:]), self.counts.dtype)
        counts[at] = self.counts
        return BinCounts(counts, np.bincount(at, self.squares, n_groups))


def check_cells(shape: Sequence[int], remedy: str) -> None:
    """Refuse, before any work, a grid that is too large."""
    if (cells := math.prod(map(int, shape))) > MAX_CELLS:
        raise LimitError(
            f"A grid of {' × '.join(f'{size:,}' for size in shape)} has {cells:,} cells; the "
            f"limit is {MAX_CELLS:,}. {remedy}"
        )


def pilot(data: Dataset, size: int, seed: int) -> tuple[Floats, Floats | None, Weights]:
    """One row from each of about `size` equal runs of rows, its weight, and all rows' weights.

    Which row is taken depends on row numbers alone. Only those taken are encoded, and a sorted
    file is covered evenly. Rows of weight 0 are left out.
    """
    stride = -(-data.n_rows // size)
    places = (uniform_hash(np.arange(min(size, data.n_rows)), seed) * stride).astype(np.intp)
    blocks, weights = data.table.summarise(partial(_pilot_part, data.layout, stride, places))
    taken = Block.join(blocks)
    if weights is None:
        return taken.x, None, Weights.equal(data.n_rows)
    positive = taken.row_weights > 0
    return taken.x[positive], taken.row_weights[positive], weights


def count_bins(
    data: Dataset, axes: Sequence[Binning], group: str | None = None
) -> tuple[BinCounts, list[Floats]]:
    """Count the rows per cell and per level of the label `group`, in one pass.

    Also returns, for each column, the values that fell in its stray cells.
    """
    shape = (len(data.levels(group)) if group else 1, *(axis.size for axis in axes))
    share = _ROWS_WITH_ALL_STRAYS / data.n_rows
    counts, strays = data.summarise(partial(_count, tuple(axes), shape, group, share))
    return counts, [np.concatenate([np.empty(0), *pieces]) for pieces in strays]


def _pilot_part(
    layout: Layout, stride: int, places: Ints, part: Part
) -> tuple[list[Block], Weights | None]:
    runs = np.arange(part.offset // stride, -(-(part.offset + part.n_rows) // stride))
    at = runs * stride + places.take(runs, mode="wrap") - part.offset
    at = at[(at >= 0) & (at < part.n_rows)]
    weights = Weights.of(layout.block(part, predictors=False)) if layout.weights else None
    return [layout.block(TakenPart(part, at, part.offset, len(at)))], weights


def _count(
    axes: tuple[Binning, ...], shape: tuple[int, ...], group: str | None, share: float, block: Block
) -> tuple[BinCounts, tuple[list[Floats], ...]]:
    cells: Ints | None = block.labels[group].astype(np.int32) if group else None
    strays = []
    for column, axis in enumerate(axes):
        own, at = axis.locate(block.x[:, column])
        strays.append(_strays(block, column, at, share))
        if cells is not None:
            cells *= axis.size
            own += cells
        cells = own
    assert cells is not None
    return BinCounts.of(cells, shape, block.weights), tuple(strays)


def _strays(block: Block, column: int, at: Ints, share: float) -> list[Floats]:
    if len(at) == 0:
        return []
    if block.weights is not None:
        at = at[block.weights[at] > 0]
    return [block.x[at[uniform_hash(block.rows[at], 0) < share], column]]
