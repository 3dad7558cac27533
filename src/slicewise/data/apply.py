"""Apply a fitted function to new rows, encoded as the fit's rows were."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.encoding import Encoding
from slicewise.data.inputs import as_table
from slicewise.data.names import find_column
from slicewise.data.parts import Part
from slicewise.data.screening import refuse_numbers_as_text
from slicewise.data.survey import complete_rows, survey
from slicewise.data.table import Table
from slicewise.errors import InputError


def apply_to_rows(
    function: Callable[[Any], Floats],
    data: Any,
    encoding: Encoding,
    *,
    model: str,
    accept_sparse: bool = False,
    strict: bool = True,
) -> Floats:
    """`function` of the matrix of each block of `data`, stacked. Incomplete rows get NaN.

    Columns are matched by name where both the fit and `data` have names, else by position.
    An unknown category in a complete row is an error if `strict`, and otherwise a missing value.
    """
    table = as_table(data, accept_sparse=accept_sparse, known=encoding.known)
    if table.n_rows == 0:
        raise InputError("The table has no rows.")
    matched = _matched(encoding, table, model)
    return _stacked(
        table.each(partial(_apply, function, matched, table.named, strict)), table.n_rows
    )


def needed_column(name: str, table: Table) -> str:
    """The column of new rows that stands for one of the fit's."""
    return find_column(name, table.kinds, ", which the model needs")


def _stacked(pieces: Iterator[Floats], n_rows: int) -> Floats:
    """The pieces end to end, each written to its place as it arrives."""
    stacked, start = None, 0
    for piece in pieces:
        if stacked is None:
            stacked = np.empty((n_rows, *piece.shape[1:]), piece.dtype)
        stacked = stacked.astype(np.result_type(stacked, piece), copy=False)
        stacked[start : start + len(piece)] = piece
        start += len(piece)
    assert stacked is not None
    return stacked


def _matched(encoding: Encoding, table: Table, model: str) -> Encoding:
    if encoding.named and table.named:
        names = [needed_column(name, table) for name in encoding.columns]
    else:
        encoding.check_width(len(table.kinds), model)
        names = list(table.kinds)
    if names != encoding.columns:
        terms = (replace(t, column=name) for t, name in zip(encoding.terms, names, strict=True))
        encoding = replace(encoding, terms=tuple(terms))
    for term in encoding.terms:
        if term.levels is None and table.kinds[term.column] == "text":
            refuse_numbers_as_text(table, term.column, survey(table, [term.column]))
            raise InputError(f"Column {term.column!r} holds text, but the model needs numbers.")
    return encoding


def _apply(
    function: Callable[[Any], Floats],
    encoding: Encoding,
    allow_missing: bool,
    strict: bool,
    part: Part,
) -> Floats:
    for term in encoding.terms if strict else ():
        if term.levels is not None and term.is_unknown(part.read([term.column])[term.column]).any():
            # The fit did not see the categories of incomplete rows either, and those get NaN.
            columns = part.read(encoding.columns)
            term.check_known(columns[term.column], part, complete_rows(columns, encoding.columns))
    x = encoding.matrix(part)
    encoding.check_finite(x, part, allow_missing=allow_missing)
    complete = ~np.isnan(x @ np.ones(x.shape[1])) if allow_missing else np.True_
    if complete.all():
        return function(x)
    values = function(x[complete])
    padded = np.full((part.n_rows, *values.shape[1:]), np.nan)
    padded[complete] = values
    return padded
