"""How the columns of a table become a matrix of numbers, at the fit and ever after."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Floats, Ints
from slicewise.data.columns import Column, as_numbers, kind_of
from slicewise.data.names import listing
from slicewise.data.parts import Part
from slicewise.errors import InputError


@dataclass(frozen=True)
class Term:
    """One column of the table: a number, its logarithm, or categories with their `levels`.

    Categories become dummies or, if `coded`, one column that holds each row's level number.
    """

    column: str
    log: bool = False
    levels: tuple[Any, ...] | None = None
    coded: bool = False

    @property
    def name(self) -> str:
        return f"log({self.column})" if self.log else self.column

    @property
    def feature_names(self) -> list[str]:
        """The term's columns in the matrix. The first level is the base and has none."""
        if self.levels is None or self.coded:
            return [self.name]
        return [f"{self.column}={level}" for level in self.levels[1:]]

    @property
    def labels(self) -> tuple[str, ...]:
        """The levels, if they are text."""
        levels = self.levels or ()
        return levels if all(isinstance(level, str) for level in levels) else ()

    def numbers(self, column: Column, part: Part) -> Floats:
        values = as_numbers(column)
        if not self.log:
            return values
        if (bad := values <= 0).any():
            position = int(bad.argmax())
            raise InputError(
                f"Column {self.column!r} is {values[position]:g} in {part.locate(position)}, "
                "which has no logarithm."
            )
        return np.log(values)

    def codes(self, column: Column) -> Ints:
        """Each row's position among the levels; −1 if it is missing or not among them."""
        if kind_of(column) == "text":
            if len(column.categories) > len(column):  # A part of a frame has all of its categories.
                found = self._index.get_indexer(column.categories[column.codes])
                return np.where(column.codes < 0, -1, found)
            return np.append(self._index.get_indexer(column.categories), -1)[column.codes]
        return self._index.get_indexer(column)

    def is_unknown(self, column: Column) -> Bools:
        """Which rows have a category that the fit never saw."""
        return (self.codes(column) < 0) & ~pd.isna(column)

    def check_known(self, column: Column, part: Part, among: Bools | bool = True) -> None:
        """Refuse such a category in the marked rows."""
        if (unknown := self.is_unknown(column) & among).any():
            position = int(unknown.argmax())
            raise InputError(
                f"Column {self.column!r} is {str(column[position])!r} in {part.locate(position)}. "
                f"The model knows only {listing(self._index)}."
            )

    @cached_property
    def _index(self) -> pd.Index:
        index = pd.Index(self.levels)
        index.get_indexer(index[:1])  # Builds its hash table, which threads must not race to do.
        return index


@dataclass(frozen=True)
class Encoding:
    """The terms that make up the matrix of predictors. `named` is false for a fit on an array."""

    terms: tuple[Term, ...]
    named: bool = True

    @cached_property
    def columns(self) -> list[str]:
        return [term.column for term in self.terms]

    @cached_property
    def feature_names(self) -> list[str]:
        return [name for term in self.terms for name in term.feature_names]

    @cached_property
    def feature_columns(self) -> list[str]:
        """For each column of the matrix, the table's column that it comes from."""
        return [term.column for term in self.terms for _ in term.feature_names]

    @property
    def known(self) -> dict[str, tuple[str, ...]] | None:
        """What a reader of new rows must not guess again: the labels of each column of text."""
        return {term.column: term.labels for term in self.terms} if self.named else None

    def matrix(self, part: Part) -> Floats:
        """The part's rows as float64, with NaN where a value is missing."""
        if self._is_plain:
            return part.matrix(self.columns)
        columns = part.read(self.columns)
        stacked = np.zeros((len(self.feature_names), part.n_rows))
        start = 0
        for term in self.terms:
            rows = stacked[start : start + len(term.feature_names)]
            if term.levels is None:
                rows[0] = term.numbers(columns[term.column], part)
            else:
                codes = term.codes(columns[term.column])
                if term.coded:
                    rows[0] = codes
                else:
                    rows[codes[codes > 0] - 1, np.flatnonzero(codes > 0)] = 1
                rows[:, codes < 0] = np.nan
            start += len(rows)
        return stacked.T

    def check_width(self, width: int, model: str) -> None:
        """Refuse new rows whose columns cannot be matched by position."""
        if width != len(self.terms):
            raise InputError(
                f"X has {width} features, but {model} is expecting {len(self.terms)} features "
                "as input."
            )

    def check_finite(self, x: Any, part: Part, *, allow_missing: bool = False) -> None:
        """Name the first infinite or missing cell of the part's matrix, if there is one."""
        cells = x if isinstance(x, np.ndarray) else x.data
        if np.isfinite(cells).all():
            return
        if (bad := np.isinf(cells) if allow_missing else ~np.isfinite(cells)).any():
            first = int(bad.argmax())
            row, column = (
                divmod(first, x.shape[1]) if cells is x else (at[first] for at in x.tocoo().coords)
            )
            name = self.feature_columns[column]
            raise not_finite(f"Column {name!r}", x[row, column], part, row)

    @cached_property
    def _is_plain(self) -> bool:
        return not any(term.log or term.levels is not None for term in self.terms)


def not_finite(what: str, value: float, part: Part, position: int) -> InputError:
    """The error for an infinite value anywhere, or a missing one in an array."""
    where = part.locate(int(position))
    if np.isinf(value):
        return InputError(f"{what} is infinite in {where}.")
    return InputError(
        f"{what} is missing (NaN) in {where}. Remove such rows, or pass a data frame: "
        "its incomplete rows are left out and counted."
    )
