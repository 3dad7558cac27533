"""A table made ready for a method: complete rows of numbers, served block by block."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from slicewise.arrays import Bools, Floats, Ints
from slicewise.data.encoding import Encoding, Term
from slicewise.data.notes import DataNotes
from slicewise.data.parts import Part, TakenPart
from slicewise.data.survey import complete_rows
from slicewise.data.table import Table
from slicewise.errors import InputError

S = TypeVar("S")
RowTest = Callable[[Ints], Bools]


@dataclass(frozen=True)
class Block:
    """Complete rows of a data set. The arrays may be views of the user's: never write to them.

    `x` is float64 in either memory order, or a CSR array. `y` is float64, holds class numbers
    for a categorical response, and is empty where there is none. `rows` are positions in the
    whole table, so that folds and samples do not depend on the blocks.
    """

    x: Any
    y: Floats
    weights: Floats | None
    rows: Ints
    labels: Mapping[str, Ints] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def row_weights(self) -> Floats:
        """The weights, or 1 for each row where there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, keep: Any) -> "Block":
        """The rows that a mask, a slice or positions select."""
        return Block(
            self.x[keep],
            self.y[keep] if len(self.y) else self.y,
            None if self.weights is None else self.weights[keep],
            self.rows[keep],
            {role: codes[keep] for role, codes in self.labels.items()},
        )

    @staticmethod
    def join(blocks: list["Block"]) -> "Block":
        first = blocks[0]
        if len(blocks) == 1:
            return first
        weights = [block.weights for block in blocks if block.weights is not None]
        return Block(
            _stacked([block.x for block in blocks]),
            np.concatenate([block.y for block in blocks]),
            np.concatenate(weights) if weights else None,
            np.concatenate([block.rows for block in blocks]),
            {role: np.concatenate([b.labels[role] for b in blocks]) for role in first.labels},
        )


@dataclass(frozen=True)
class Layout:
    """The role of each column. It holds no rows, so it is cheap to send to a worker."""

    encoding: Encoding
    response: Term | None
    weights: str | None
    labels: Mapping[str, Term]
    incomplete: tuple[str, ...]
    steps: tuple[Callable[[Block], Block], ...] = ()

    def block(self, part: Part, predictors: bool = True, only: RowTest | None = None) -> Block:
        rows: Ints = np.arange(part.offset, part.offset + part.n_rows)
        if only is not None:
            part, rows = _kept(part, rows, only(rows))
        if self.incomplete:
            complete = complete_rows(part.read(self.incomplete), self.incomplete)
            part, rows = _kept(part, rows, complete)
        terms = [*filter(None, [self.response]), *self.labels.values()]
        names = [*(term.column for term in terms), *filter(None, [self.weights])]
        columns = part.read(list(dict.fromkeys(names)))
        x: Floats = np.empty((part.n_rows, 0))
        if predictors or self.steps:
            x = self.encoding.matrix(part)
            if not self.encoding.named:  # Arrays skip the survey, to save a pass over them.
                self.encoding.check_finite(x, part)
        block = Block(
            x,
            self._response(columns, part),
            self._weights(columns, part),
            rows,
            {role: term.codes(columns[term.column]) for role, term in self.labels.items()},
        )
        for step in self.steps:
            block = step(block)
        return block

    def _response(self, columns: Mapping[str, Any], part: Part) -> Floats:
        if self.response is None:
            return np.empty(0)
        column = columns[self.response.column]
        if self.response.levels is None:
            return self.response.numbers(column, part)
        return self.response.codes(column).astype(np.float64)

    def _weights(self, columns: Mapping[str, Any], part: Part) -> Floats | None:
        if self.weights is None:
            return None
        weights = np.asarray(columns[self.weights], dtype=np.float64)
        if (negative := weights < 0).any():
            where = part.locate(int(negative.argmax()))
            raise InputError(f"The weight {self.weights!r} is negative in {where}.")
        return weights


@dataclass(frozen=True)
class Dataset:
    """What every method fits: a table, the roles of its columns, and what was left out.

    `input_columns` are all the table's columns but those named as response, weights or labels.
    `identifiers` are the ones among them that can label rows.
    """

    table: Table
    layout: Layout
    notes: DataNotes
    input_columns: tuple[str, ...]
    identifiers: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return self.notes.rows_used

    @property
    def feature_names(self) -> list[str]:
        return self.layout.encoding.feature_names

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The levels of a categorical response."""
        response = self.layout.response
        return response.levels if response and not response.coded else None

    @property
    def response_name(self) -> str:
        if (response := self.layout.response) is None:
            return ""
        return (
            f"{response.name}={response.levels[-1]}"
            if response.coded and response.levels
            else response.name
        )

    def with_indicator(self) -> "Dataset":
        """This data set, with a response of two classes read as 0 and 1."""
        if self.layout.response is None or len(self.classes or ()) != 2:
            return self
        return replace(
            self, layout=replace(self.layout, response=replace(self.layout.response, coded=True))
        )

    def levels(self, role: str) -> tuple[Any, ...]:
        """The values behind the codes in ``block.labels[role]``."""
        return self.layout.labels[role].levels or ()

    def summarise(
        self,
        function: Callable[[Block], S],
        *,
        predictors: bool = True,
        only: RowTest | None = None,
    ) -> S:
        """One pass: apply `function` to each block, which may be empty, and merge the results.

        With ``predictors=False`` the blocks' `x` need not be read. With `only`, a test of row
        numbers, the other rows are neither encoded nor checked.
        """
        return self.table.summarise(
            partial(_summarise_part, function, self.layout, predictors, only)
        )

    def collect(self, *, predictors: bool = True) -> Block:
        """All rows at once."""
        self.table.check_gathering(2 + (len(self.feature_names) if predictors else 0))
        return Block.join(self.summarise(lambda block: [block], predictors=predictors))

    def leaving_out(self, reasons: Mapping[str, str]) -> "Dataset":
        """This data set, with notes on columns that stay in its matrix but play no part."""
        return replace(self, notes=self.notes.leaving_out(reasons))

    def without(self, columns: Sequence[str], reason: str) -> "Dataset":
        """This data set without some predictors, which its notes then name."""
        encoding = self.layout.encoding
        terms = tuple(term for term in encoding.terms if term.column not in columns)
        layout = replace(self.layout, encoding=replace(encoding, terms=terms))
        return replace(self, layout=layout).leaving_out(dict.fromkeys(columns, reason))

    def remarking(self, *sentences: str) -> "Dataset":
        return replace(self, notes=self.notes.remarking(*sentences))

    def mapped(self, step: Callable[[Block], Block]) -> "Dataset":
        """This data set with `step` applied to each block as it is read; `notes` are kept."""
        return replace(self, layout=replace(self.layout, steps=(*self.layout.steps, step)))


def _stacked(matrices: list[Any]) -> Any:
    if isinstance(matrices[0], np.ndarray):
        return np.vstack(matrices)
    from scipy import sparse

    return sparse.vstack(matrices, format="csr")


def _kept(part: Part, rows: Ints, keep: Bools) -> tuple[Part, Ints]:
    positions = np.flatnonzero(keep)
    if len(positions) == len(rows):
        return part, rows
    return TakenPart(part, positions, part.offset, len(positions)), rows[positions]


def _summarise_part(
    function: Callable[[Block], S],
    layout: Layout,
    predictors: bool,
    only: RowTest | None,
    part: Part,
) -> S:
    return function(layout.block(part, predictors, only))
