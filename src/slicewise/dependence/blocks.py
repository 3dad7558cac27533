"""From the arguments X and Y to two blocks of one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.beside import as_matrix_input, beside
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding
from slicewise.data.inputs import as_table, check_same_index
from slicewise.data.names import find_columns, listing
from slicewise.data.prepare import prepare
from slicewise.data.table import Choice, Table
from slicewise.dependence.counts import Composition, as_compositions
from slicewise.dependence.rows import Rows, rows_of
from slicewise.dependence.timeline import Timeline, find_timeline
from slicewise.errors import InputError


@dataclass(frozen=True)
class Blocks:
    """Two blocks over the same complete rows, which `data` serves with X's columns first.

    The `encodings` turn a new X and Y into matrices, and the `compositions` turn counts into
    residuals. `inputs` are the columns that a new X has.
    """

    data: Dataset
    rows: Rows
    encodings: tuple[Encoding, Encoding]
    compositions: tuple[Composition, Composition] | None
    names: tuple[list[str], list[str]]
    inputs: tuple[str, ...]
    timeline: Timeline | None

    @property
    def shares_columns(self) -> bool:
        return len(set(self.data.feature_names)) < len(self.data.feature_names)


@dataclass(frozen=True)
class _Side:
    """A block's candidate columns in the joint table, and whether the user named them."""

    columns: Sequence[str]
    picked: bool


def read_blocks(
    X: Any, Y: Any, time: Any, groups: Any, *, rows: str, lagged: bool, counts: bool
) -> Blocks:
    """Check both blocks and choose their columns. Only `lagged` blocks may share a column."""
    X, Y = as_cells(X), as_cells(None if Y is X and lagged else Y)
    table = as_table(as_matrix_input(X) if isinstance(X, pd.Series) else X)
    inputs, x_side = tuple(table.kinds), _side(table)
    joint, own_names, y_named = table, {}, table.named
    if Y is None:
        if not lagged:
            raise InputError(
                "This method requires y to be passed, but the target y is None. Give a second "
                "block, or a lag to set X against its own past."
            )
        y_side = x_side
    elif is_names(Y, table):
        y_side = _Side([c for c in find_columns(Y, inputs) if c not in table.choice.drop], True)
        if not lagged and x_side.picked and (both := set(x_side.columns) & set(y_side.columns)):
            raise InputError(
                f"{listing(sorted(both))} would be in both blocks. Without a lag, a column can be "
                "in one only."
            )
        if not x_side.picked:
            x_side = replace(x_side, columns=[c for c in x_side.columns if c not in y_side.columns])
        inputs = tuple(c for c in inputs if c in x_side.columns or c not in y_side.columns)
    else:
        check_same_index(X, Y, "Y")
        other = as_table(as_matrix_input(Y))
        y_side, y_named = _side(other), other.named
        own_names = _fresh_names(y_side.columns, other.named, table)
        y_side = replace(y_side, columns=list(own_names))
        logged = [new for new, old in own_names.items() if old in other.choice.log]
        joint = beside(table, other, own_names, "Y")
        joint = replace(joint, choice=Choice(log=(*table.choice.log, *logged)))

    timeline, sides = None, [x_side, y_side]
    if rows != "independent" or lagged:
        picked = {name for side in sides if side.picked for name in side.columns}
        free = [name for name in joint.kinds if name not in picked]
        width = len(x_side.columns) + len(y_side.columns)
        timeline = find_timeline(joint, free, X, width, time, groups)
    clock = _clock_columns(timeline, sides, own_names)
    sides = [replace(side, columns=[c for c in side.columns if c not in clock]) for side in sides]

    data = _prepared(joint, *sides)
    x_terms, y_terms = (_terms(data, *side) for side in zip("XY", sides, strict=True))
    layout = replace(data.layout, encoding=Encoding((*x_terms, *y_terms), joint.named))
    notes = data.notes.leaving_out(dict.fromkeys(clock, "marks the period or the unit"))
    data = replace(data, layout=layout, notes=notes)
    x_names, y_names = Encoding(x_terms).feature_names, Encoding(y_terms).feature_names
    if own_names:
        y_terms = tuple(replace(term, column=own_names[term.column]) for term in y_terms)
    encodings = Encoding(x_terms, table.named), Encoding(y_terms, y_named)
    compositions = None
    if counts:
        data, compositions = as_compositions(data, len(x_names))
    source = rows_of(data, len(x_names), outlined=rows == "auto" and not lagged)
    y_names = encodings[1].feature_names if y_named else y_names
    return Blocks(data, source, encodings, compositions, (x_names, y_names), inputs, timeline)


def as_cells(block: Any) -> Any:
    """A stack of cross-tables (periods × rows × columns) as one column per cell."""
    is_stack = isinstance(block, np.ndarray) and block.ndim > 2
    return block.reshape(len(block), -1) if is_stack else block


def _clock_columns(
    timeline: Timeline | None, sides: list[_Side], own_names: dict[str, str]
) -> list[str]:
    """The columns that place the rows in time, and are in a block only because all others are."""
    if timeline is None or timeline.repeats or not timeline.is_regular:
        return []
    unpicked = (name for side in sides if not side.picked for name in side.columns)
    return [name for name in unpicked if own_names.get(name, name) in timeline.columns]


def _side(table: Table) -> _Side:
    picked, dropped = table.choice.columns, set(table.choice.drop)
    columns = [name for name in (table.kinds if picked is None else picked) if name not in dropped]
    return _Side(columns, picked is not None)


def is_names(Y: Any, table: Table) -> bool:
    """Words name columns, unless there is one for each row and they are not column names."""
    if isinstance(Y, str):
        if not table.named:
            raise InputError(f"Y={Y!r} names a column, but X is an array.")
        return True
    if not table.named or not isinstance(Y, list | tuple | pd.Index):
        return False
    return all(isinstance(item, str) for item in Y) and (
        len(Y) != table.n_rows or all(item in table.kinds for item in Y)
    )


def _fresh_names(columns: Sequence[str], named: bool, beside: Table) -> dict[str, str]:
    """For each of Y's columns a name that X does not use, mapped to its own."""
    names: dict[str, str] = {}
    for column in columns:
        name = column if named else f"y{column[1:]}"
        while name in beside.kinds or name in names:
            name += "'"
        names[name] = column
    return names


def _prepared(table: Table, *sides: _Side) -> Dataset:
    """Screen the columns that the user did not name, and use all those that they did."""
    for name, side in zip("XY", sides, strict=True):
        if not side.columns:
            raise InputError(f"No column is left for {name}.")
    wanted = dict.fromkeys(name for side in sides for name in side.columns)
    picked = {name for side in sides if side.picked for name in side.columns}

    def prepared(columns: tuple[str, ...] | None, drop: tuple[str, ...] = ()) -> Dataset:
        return prepare(replace(table, choice=Choice(columns, drop, table.choice.log)))

    if len(picked) == len(wanted):
        return prepared(tuple(wanted))
    data = prepared(None, tuple(name for name in table.kinds if name not in wanted))
    if picked.isdisjoint(data.notes.left_out):
        return data
    left_out = {name: why for name, why in data.notes.left_out.items() if name not in picked}
    data = prepared(tuple(name for name in wanted if name not in left_out))
    return replace(data, notes=data.notes.leaving_out(left_out))


def _terms(data: Dataset, name: str, side: _Side) -> tuple[Any, ...]:
    by_column = {term.column: term for term in data.layout.encoding.terms}
    terms = tuple(by_column[column] for column in side.columns if column in by_column)
    if not any(term.feature_names for term in terms):
        left_out = data.notes.left_out
        reasons = listing(f"{c} ({left_out.get(c, 'constant')})" for c in side.columns)
        raise InputError(f"No column of {name} is left to use: {reasons}.")
    return terms
