"""Parts of a table: runs of rows whose columns can be read, and how long such a run is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.columns import Column, as_numbers

CELLS_PER_PART = 2**20


def rows_of(columns: Mapping[str, Column], start: int, n_rows: int) -> dict[str, Column]:
    return {name: column[start : start + n_rows] for name, column in columns.items()}


class Part(ABC):
    """Consecutive rows of a table, the first of which is row `offset`."""

    offset: int
    n_rows: int

    @abstractmethod
    def read(self, names: Sequence[str]) -> dict[str, Column]:
        """The named columns. Callers never write to them."""

    def matrix(self, names: Sequence[str]) -> Floats:
        """The named numeric columns side by side, as float64."""
        if (values := self.held_matrix(names)) is not None:
            return values.astype(np.float64, copy=False)
        columns = self.read(names)
        stacked = np.empty((len(names), self.n_rows))
        for row, name in zip(stacked, names, strict=True):
            row[:] = as_numbers(columns[name])
        return stacked.T

    def held_matrix(self, names: Sequence[str]) -> Any:
        """The named columns in their own type if they are held as a matrix; otherwise None."""
        return None

    def locate(self, position: int) -> str:
        """Name a row of this part in a message."""
        return f"row {self.offset + position}"


@dataclass(frozen=True)
class ColumnsPart(Part):
    """Rows of columns that are in memory."""

    columns: Mapping[str, Column]
    offset: int
    n_rows: int
    row_namer: Callable[[int], str] = "row {}".format

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        rows = slice(self.offset, self.offset + self.n_rows)
        return {name: self.columns[name][rows] for name in names}

    def locate(self, position: int) -> str:
        return self.row_namer(self.offset + position)


@dataclass(frozen=True)
class MatrixPart(Part):
    """Rows of a dense or sparse matrix, which are not copied if they are float64."""

    values: Any
    positions: Mapping[str, int]
    offset: int
    n_rows: int

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        return {name: self.values[:, self.positions[name]] for name in names}

    def held_matrix(self, names: Sequence[str]) -> Any:
        if list(names) == list(self.positions):
            return self.values
        return self.values[:, [self.positions[name] for name in names]]


@dataclass(frozen=True)
class WidenedPart(Part):
    """A part with further columns beside it, such as a response given as an array."""

    base: Part
    extra: Mapping[str, Column]
    offset: int
    n_rows: int

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        own = [name for name in names if name not in self.extra]
        columns = self.base.read(own) if own else {}
        return {name: self.extra[name] if name in self.extra else columns[name] for name in names}

    def held_matrix(self, names: Sequence[str]) -> Any:
        return self.base.held_matrix(names) if self.extra.keys().isdisjoint(names) else None

    def locate(self, position: int) -> str:
        return self.base.locate(position)


@dataclass(frozen=True)
class TakenPart(Part):
    """The rows of a part at some `positions`."""

    base: Part
    positions: Ints
    offset: int
    n_rows: int

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        return {name: column[self.positions] for name, column in self.base.read(names).items()}

    def held_matrix(self, names: Sequence[str]) -> Any:
        values = self.base.held_matrix(names)
        return None if values is None else values[self.positions]

    def locate(self, position: int) -> str:
        return self.base.locate(int(self.positions[position]))


def spans(n_rows: int, n_columns: int, *, may_widen: bool = True) -> list[tuple[int, int]]:
    """The offset and length of each part of an in-memory table.

    A part fits the processor's cache, unless the table is so wide that merging its
    cross-products would then cost more than making them. A narrow table counts as wider,
    unless it is very long and has no text that `may_widen` it into dummies.
    """
    width = max(n_columns, 16 if may_widen or n_rows < 4 * CELLS_PER_PART else 4)
    rows = max(CELLS_PER_PART // width, min(32 * width, 8 * CELLS_PER_PART // width), 1)
    count = max(-(-n_rows // rows), 1)
    edges = [n_rows * number // count for number in range(count + 1)]
    return [(start, stop - start) for start, stop in pairwise(edges)]
