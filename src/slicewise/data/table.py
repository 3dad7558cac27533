"""A table: named columns, cut into parts that can be read one at a time, anywhere."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pandas as pd

from slicewise.data.columns import Column, Kind, concatenated, in_sorted_order, kind_of
from slicewise.data.loop import in_order, map_merge
from slicewise.data.parts import Part, WidenedPart, rows_of
from slicewise.errors import LimitError

S = TypeVar("S")
MAX_GATHERED_BYTES = 2**32


def with_labels(labels: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Columns of the user's that label rows, then a result's values, which keep their names."""
    return labels.rename(columns=lambda n: f"{n} (input)" if n in values else n).join(values)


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
    value is an error. `runner` is the map-and-merge that reaches the parts. `index` is a pandas
    frame's, which may hold dates or units.
    """

    kinds: Mapping[str, Kind]
    parts: Sequence[Part] = field(repr=False)
    named: bool = True
    in_memory: bool = True
    choice: Choice = Choice()
    notes: tuple[str, ...] = ()
    runner: Callable[..., Any] = field(default=map_merge, repr=False)
    index: pd.Index | None = field(default=None, repr=False, compare=False)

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
            WidenedPart(part, rows_of(columns, part.offset, part.n_rows), part.offset, part.n_rows)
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
            name: concatenated([piece.pop(name) for piece in pieces]) for name in pieces[0].copy()
        }
        for name, column in columns.items():
            if not self.in_memory and kind_of(column) == "text" and not column.ordered:
                columns[name] = column.reorder_categories(in_sorted_order(column.categories))
        return pd.DataFrame(columns, pd.RangeIndex(self.n_rows), copy=len(pieces) == 1)
