"""Counts of rows per cell of a grid, and the small sample from which a grid is planned."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from slicewise.arrays import Bools, Floats, Ints
from slicewise.data.dataset import Block, Dataset, RowTest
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
        counts = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
        if weights is None:
            return cls(counts, counts.reshape(shape[0], -1).sum(axis=1))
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


def pilot(data: Dataset, size: int, seed: int) -> tuple[Block, Weights]:
    """One row from each of about `size` equal runs of rows, and the weights of all rows.

    Which row is taken depends on row numbers alone. Only those taken are hashed, and a sorted
    file is covered evenly. Rows of weight 0 are left out.
    """
    stride = -(-data.n_rows // size)
    is_taken = partial(_is_taken, stride, seed)
    if data.layout.weights is None:
        blocks = data.summarise(lambda block: [block], only=is_taken if stride > 1 else None)
        return Block.join(blocks), Weights.equal(data.n_rows)
    blocks, weights = data.summarise(partial(_weighted_pilot, is_taken))
    return Block.join(blocks), weights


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


def _is_taken(stride: int, seed: int, rows: Ints) -> Bools:
    taken = np.full(len(rows), stride == 1)
    if stride > 1 and len(rows):
        runs = np.arange(rows[0] // stride, rows[-1] // stride + 1)
        wanted = runs * stride + (uniform_hash(runs, seed) * stride).astype(np.intp)
        at = rows.searchsorted(wanted).clip(max=len(rows) - 1)
        taken[at[rows[at] == wanted]] = True
    return taken


def _weighted_pilot(is_taken: RowTest, block: Block) -> tuple[list[Block], Weights]:
    assert block.weights is not None
    at = np.flatnonzero(is_taken(block.rows))
    return [block.take(at[block.weights[at] > 0])], Weights.of(block)


def _count(
    axes: tuple[Binning, ...], shape: tuple[int, ...], group: str | None, share: float, block: Block
) -> tuple[BinCounts, tuple[list[Floats], ...]]:
    cells: Ints | None = block.labels[group].astype(np.intp) if group else None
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
