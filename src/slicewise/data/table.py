"""A table: named columns, cut into parts that can be read one at a time, anywhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from slicewise.arrays import Floats, Ints
from slicewise.data.loop import in_order, map_merge
from slicewise.errors import LimitError

S = TypeVar("S")
Kind = Literal["number", "text", "date"]
# Numbers are a NumPy array with NaN for missing, text a pandas Categorical, dates datetime64.
Column = Any

CELLS_PER_PART = 2**20
MAX_GATHERED_BYTES = 2**32


def kind_of(column: Column) -> Kind:
    if isinstance(column, pd.Categorical):
        return "text"
    return "date" if column.dtype.kind == "M" else "number"


def as_numbers(column: Column) -> Floats:
    """A column of numbers or dates as float64; dates count days from 1970."""
    if kind_of(column) == "date":
        return (column - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return np.asarray(column, dtype=np.float64)


def join(pieces: Sequence[Mapping[str, Column]]) -> dict[str, Column]:
    """The columns of consecutive runs of rows, end to end."""
    return {name: _joined([piece[name] for piece in pieces]) for name in pieces[0]}


def _joined(columns: list[Column]) -> Column:
    first = columns[0]
    if len(columns) == 1:
        return first
    if kind_of(first) != "text":
        return np.concatenate(columns)
    if all(column.categories is first.categories for column in columns):
        shared = np.concatenate([column.codes for column in columns])
        return pd.Categorical.from_codes(shared, dtype=first.dtype, validate=False)
    known = [column for column in columns if len(column.categories)] or [first]
    levels = known[0].categories.append([column.categories for column in known[1:]]).unique()
    dtype = pd.CategoricalDtype(
        levels if known[0].ordered else in_sorted_order(levels), known[0].ordered
    )
    codes = [np.append(dtype.categories.get_indexer(c.categories), -1)[c.codes] for c in columns]
    return pd.Categorical.from_codes(np.concatenate(codes), dtype=dtype, validate=False)


def with_labels(labels: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Columns of the user's that label rows, then a result's values, which keep their names."""
    return labels.rename(columns=lambda n: f"{n} (input)" if n in values else n).join(values)


def in_sorted_order(values: pd.Index) -> pd.Index:
    """Values sorted; as text, if they are of kinds that cannot be compared."""
    try:
        return values.sort_values()
    except TypeError:
        return values[values.astype(str).argsort()]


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


@dataclass(frozen=True)
class Choice:
    """The columns that a user picked (None for all), dropped, or wants in logarithms."""

    columns: tuple[str, ...] | None = None
    drop: tuple[str, ...] = ()
    log: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """Any input, as the rest of the product sees it.

    `named` is false for arrays, whose columns are called x0, x1, … and in which a missing
    value is an error. `runner` is the map-and-merge that reaches the parts.
    """

    kinds: Mapping[str, Kind]
    parts: Sequence[Part] = field(repr=False)
    named: bool = True
    in_memory: bool = True
    choice: Choice = Choice()
    notes: tuple[str, ...] = ()
    runner: Callable[..., Any] = field(default=map_merge, repr=False)

    @property
    def n_rows(self) -> int:
        return sum(part.n_rows for part in self.parts)

    def summarise(self, function: Callable[[Part], S]) -> S:
        """One pass: apply `function` to each part and merge the results."""
        return self.runner(function, self.parts)

    def each(self, function: Callable[[Part], S]) -> Iterator[S]:
        """One pass: `function` of each part in order, with only a few results held at a time."""
        return in_order(function, self.parts)

    def can_gather(self, n_columns: int) -> bool:
        return self.in_memory or 8 * self.n_rows * n_columns <= MAX_GATHERED_BYTES

    def check_gathering(self, n_columns: int) -> None:
        """Refuse to bring more of a streamed table into memory than the limit."""
        if not self.can_gather(n_columns):
            size = 8 * self.n_rows * n_columns
            raise LimitError(
                f"This step needs all {self.n_rows:,} rows in memory, which would take "
                f"{size / 2**30:,.1f} GiB; the limit is {MAX_GATHERED_BYTES / 2**30:g} GiB. "
                "Use fewer rows or columns."
            )

    def widened(self, columns: Mapping[str, Column]) -> "Table":
        """This table with further in-memory columns of the same length."""
        parts = [
            WidenedPart(
                part,
                ColumnsPart(columns, part.offset, part.n_rows).read(list(columns)),
                part.offset,
                part.n_rows,
            )
            for part in self.parts
        ]
        kinds = {name: kind_of(column) for name, column in columns.items()}
        return replace(self, kinds={**self.kinds, **kinds}, parts=parts)

    def to_frame(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """The named columns of all rows, in memory."""
        wanted = list(self.kinds if names is None else names)
        self.check_gathering(len(wanted))
        pieces = self.summarise(lambda part: [part.read(wanted)])
        # A column at a time, so that its pieces are freed before the next is joined.
        columns = {
            name: _joined([piece.pop(name) for piece in pieces]) for name in pieces[0].copy()
        }
        for name, column in columns.items():
            if not self.in_memory and kind_of(column) == "text" and not column.ordered:
                columns[name] = column.reorder_categories(in_sorted_order(column.categories))
        return pd.DataFrame(columns, pd.RangeIndex(self.n_rows), copy=len(pieces) == 1)


def spans(n_rows: int, n_columns: int) -> list[tuple[int, int]]:
    """The offset and length of each part of an in-memory table.

    A part fits the processor's cache, unless the table is so wide that merging its
    cross-products would then cost more than making them.
    """
    width = max(n_columns, 16)
    rows = max(CELLS_PER_PART // width, min(32 * width, 8 * CELLS_PER_PART // width), 1)
    count = max(-(-n_rows // rows), 1)
    edges = [n_rows * number // count for number in range(count + 1)]
    return [(start, stop - start) for start, stop in pairwise(edges)]
