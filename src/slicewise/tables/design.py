"""The linear algebra of a hierarchical log-linear model, without its design matrix.

The logarithm of a fitted cell is a sum with one parameter from each fitted margin. The largest
margin's block of X'WX is diagonal and is eliminated, so only the others need a factorisation.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy.linalg import lapack

from slicewise.arrays import Bools, Floats, Ints
from slicewise.errors import LimitError

Margin = tuple[int, ...]

MAX_PARAMETERS = 5_000
MAX_CROSS_PRODUCTS = 50_000_000
# Relative to a unit diagonal. A cell that the others cannot predict gets a huge variance from it.
RIDGE = 1e-11
# A smaller matrix is multiplied faster as a dense one, however empty it is.
LEAST_SPARSE = 1_000_000


@dataclass(frozen=True)
class Design:
    """A model's `margins`, largest first, and the `live` cells that it describes."""

    margins: tuple[Margin, ...]
    live: Bools

    @classmethod
    def of(cls, margins: Iterable[Iterable[int]], live: Bools) -> "Design":
        """Drop the margins that others imply, and refuse a model too large to factorise."""
        sets = {frozenset(margin) for margin in margins}
        maximal = sorted(tuple(sorted(s)) for s in sets if not any(s < other for other in sets))
        sizes = {margin: prod(live.shape[axis] for axis in margin) for margin in maximal}
        maximal.sort(key=lambda margin: -sizes[margin])
        largest, others = sizes[maximal[0]], sum(sizes[margin] for margin in maximal[1:])
        if others > MAX_PARAMETERS or largest * others > MAX_CROSS_PRODUCTS:
            raise LimitError(
                f"The model's largest margin has {largest:,} entries and the others {others:,}. "
                f"The limits are {MAX_PARAMETERS:,} for the others and {MAX_CROSS_PRODUCTS:,} for "
                "the product. Merge categories, or fit fewer margins."
            )
        return cls(tuple(maximal), live)

    def on(self, live: Bools) -> "Design":
        """The same model on other cells."""
        return self if np.array_equal(live, self.live) else Design(self.margins, live)

    @property
    def is_two_way(self) -> bool:
        """Whether the model is independence of rows and columns, on any set of cells."""
        return self.live.ndim == 2 and len(self.margins) == 2

    @cached_property
    def n_cells(self) -> int:
        return int(np.count_nonzero(self.live))

    @cached_property
    def rank(self) -> int:
        if self.is_two_way:
            used = sum(np.count_nonzero(self.live.any(axis=axis)) for axis in (0, 1))
            return int(used) - _count_blocks(self.live)
        return int(np.count_nonzero(self.total(self.live, self.margins[0]))) + len(self.free)

    @property
    def df(self) -> int:
        return self.n_cells - self.rank

    def across(self, margin: Margin) -> Margin:
        """The axes that a margin sums over."""
        return tuple(axis for axis in range(self.live.ndim) if axis not in margin)

    def cells(self, table: Floats) -> Floats:
        """The live cells of `table` in a row, which may be a view of it."""
        return table.ravel() if self.n_cells == table.size else table[self.live]

    def total(self, cells: Floats | Bools, margin: Margin) -> Floats:
        """A margin of `cells`, shaped to broadcast against them."""
        return cells.sum(axis=self.across(margin), keepdims=True)

    def lines(self, cells: Floats | Ints, margin: Margin) -> Floats:
        """`cells` with one row for each entry of the margin."""
        moved = cells.transpose(*margin, *self.across(margin))
        return moved.reshape(prod(moved.shape[: len(margin)]), -1)  # type: ignore[return-value]

    def spread(self, entries: Floats | Ints, margin: Margin) -> Floats:
        """One value for each entry of the margin, shaped to broadcast against the cells."""
        shape = [size if axis in margin else 1 for axis, size in enumerate(self.live.shape)]
        return entries.reshape(shape)  # type: ignore[return-value]

    @cached_property
    def codes(self) -> list[Ints]:
        """Each cell's parameter in each margin. All margins but the first share one numbering."""
        codes: list[Ints] = []
        start = 0
        for position, margin in enumerate(self.margins):
            size = prod(self.live.shape[axis] for axis in margin)
            codes.append(self.spread(np.arange(start, start + size), margin).astype(np.intp))
            start += size if position else 0
        return codes

    @cached_property
    def free(self) -> Ints:
        """Parameters outside the first margin that, with it, make a basis on the live cells."""
        if len(self.margins) == 1:
            return np.empty(0, np.intp)
        schur = _eliminate(self, self.live.astype(float)).schur
        if schur.diagonal().max() < 1e-9:  # LAPACK accepts its first pivot at any tolerance.
            return np.empty(0, np.intp)
        _, pivots, rank, _ = lapack.dpstrf(schur, tol=1e-9)
        return np.sort(pivots[:rank] - 1)

    def matrix(self) -> Floats:
        """The design matrix of the live cells, of full column rank. For small tables only."""
        first, *others = (np.broadcast_to(code, self.live.shape)[self.live] for code in self.codes)
        rest = np.zeros((self.n_cells, len(self.free)))
        for code in others:
            rest += code[:, None] == self.free
        return np.hstack([first[:, None] == np.unique(first), rest])


def _count_blocks(live: Bools) -> int:
    """The groups of rows that are joined to each other through the live cells of some columns."""
    rows_left: Bools = np.asarray(live.any(axis=1))
    columns_left, blocks = np.ones(live.shape[1], bool), 0
    while rows_left.any():
        rows, blocks = np.flatnonzero(rows_left)[:1], blocks + 1
        while len(rows):
            rows_left[rows] = False
            columns = live[rows].any(axis=0) & columns_left
            columns_left &= ~columns
            rows = np.flatnonzero(rows_left & live[:, columns].any(axis=1))
    return blocks


class Factorised:
    """X'WX for the given weights of the cells, in any model."""

    def __init__(self, design: Design, weights: Floats) -> None:
        self._design, self._blocks = design, _eliminate(design, weights)
        free, scale = design.free, self._blocks.scale
        self._inverse = np.zeros((len(scale), len(scale)))
        if len(free):
            chosen = np.ix_(free, free)
            reduced = self._blocks.schur[chosen]
            reduced.flat[:: len(free) + 1] += RIDGE
            upper = lapack.dpotri(lapack.dpotrf(reduced.T, overwrite_a=True)[0])[0]
            self._inverse[chosen] = upper + np.triu(upper, 1).T
            self._inverse *= scale * scale[:, None]

    def solve(self, gradient: Floats) -> Floats:
        design, blocks = self._design, self._blocks
        first, *others = (design.total(gradient, margin).ravel() for margin in design.margins)
        rest = self._inverse @ (np.concatenate([[], *others]) - first @ blocks.shares)
        step = (first / blocks.diagonal - blocks.shares @ rest)[design.codes[0]]
        for code in design.codes[1:]:
            step = step + rest[code]
        return np.broadcast_to(step, gradient.shape)

    def variance(self) -> Floats:
        blocks, (first, *others) = self._blocks, self._design.codes
        mixed = blocks.shares @ self._inverse
        variance = (1 / blocks.diagonal + (blocks.shares * mixed).sum(axis=1))[first]
        for code in others:
            own = sum(self._inverse[code, other] for other in others)
            variance = variance + own - 2 * mixed[first, code]
        return np.broadcast_to(np.maximum(variance, 1e-300), self._design.live.shape)


@dataclass(frozen=True)
class _Blocks:
    """X'WX with the first margin eliminated. `schur` is multiplied by `scale` on both sides."""

    diagonal: Floats
    shares: Any
    schur: Floats
    scale: Floats


def _eliminate(design: Design, weights: Floats) -> _Blocks:
    (largest, *margins), (first, *codes) = design.margins, design.codes
    floor = 1e-30 * (weights.max() or 1)
    diagonal = design.total(weights, largest).ravel() + floor
    width = sum(code.size for code in codes)
    gram, entries = np.zeros((width, width)), []
    for margin, code in zip(margins, codes, strict=True):
        entries.append((design.total(weights, largest + margin), first, code))
        for other_margin, other in zip(margins, codes, strict=True):
            gram[code, other] = design.total(weights, margin + other_margin)
    scale, cross = 1 / np.sqrt(gram.diagonal() + floor), _matrix(entries, (len(diagonal), width))
    halves = cross * (1 / np.sqrt(diagonal))[:, None]
    products = halves.T @ halves
    gram -= products if isinstance(products, np.ndarray) else products.toarray()
    gram *= scale * scale[:, None]
    return _Blocks(diagonal, cross * (1 / diagonal)[:, None], gram, scale)


def _matrix(entries: list[tuple[Floats, Ints, Ints]], shape: tuple[int, int]) -> Any:
    """Values in their rows and columns; sparse if few, as between margins that share an axis."""
    if (
        prod(shape) < LEAST_SPARSE
        or sum(values.size for values, _, _ in entries) > prod(shape) / 25
    ):
        dense = np.zeros(shape)
        for values, rows, columns in entries:
            dense[rows, columns] = values
        return dense
    from scipy.sparse import coo_array

    flat = [np.reshape(np.broadcast_arrays(*entry), (3, -1)) for entry in entries]
    values, *places = np.hstack(flat)
    return coo_array((values, np.array(places, np.intp)), shape)
