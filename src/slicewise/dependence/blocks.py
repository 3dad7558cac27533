"""From the arguments X and Y to two blocks of one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.batches import Batches
from slicewise.data.beside import as_matrix_input, beside
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding, Term
from slicewise.data.inputs import as_table, check_same_index
from slicewise.data.names import find_columns, listing, unique_name
from slicewise.data.prepare import prepare
from slicewise.data.table import Choice, Table
from slicewise.data.timeline import Timeline, find_timeline, index_levels, time_columns
from slicewise.dependence.counts import Composition, as_compositions
from slicewise.dependence.rows import Rows, check_held_in_order, rows_of
from slicewise.errors import InputError
from slicewise.summaries.moments import check_dense_width

Terms = tuple[Term, ...]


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


@dataclass(frozen=True)
class _Joint:
    """X and Y as one `table`, in which Y's columns may have other than their `own_names`."""

    table: Table
    sides: tuple[_Side, _Side]
    own_names: dict[str, str]
    named: tuple[bool, bool]
    inputs: tuple[str, ...]

    def blocks(
        self,
        data: Dataset,
        terms: list[Terms],
        timeline: Timeline | None,
        *,
        counts: bool,
        outlined: bool,
    ) -> Blocks:
        encoding = Encoding((*terms[0], *terms[1]), self.table.named)
        data = replace(data, layout=replace(data.layout, encoding=encoding))
        own = tuple(replace(t, column=self.own_names.get(t.column, t.column)) for t in terms[1])
        x, y = Encoding(terms[0], self.named[0]), Encoding(own, self.named[1])
        n_x, compositions = len(x.feature_names), None
        if counts:
            data, compositions = as_compositions(data, n_x)
        names = x.feature_names, y.feature_names if y.named else encoding.feature_names[n_x:]
        rows = rows_of(data, n_x, outlined=outlined)
        return Blocks(data, rows, (x, y), compositions, names, self.inputs, timeline)


def read_blocks(
    X: Any, Y: Any, time: Any, groups: Any, *, rows: str, lagged: bool, counts: bool
) -> Blocks:
    """Check both blocks and choose their columns. Only `lagged` blocks may share a column."""
    joint, timeline = _join(X, Y, lagged), None
    if rows in ("auto", "series") or lagged:
        picked = {name for side in joint.sides if side.picked for name in side.columns}
        free = [name for name in joint.table.kinds if name not in picked]
        width = sum(len(side.columns) for side in joint.sides)
        indexed = X if isinstance(X, pd.DataFrame | pd.Series) or Y is None else Y
        index = index_levels(
            indexed.index if isinstance(indexed, pd.DataFrame | pd.Series) else None
        )
        named = time_columns(joint.table, free)
        if named or index or time is not None or groups is not None:
            why = f"The table has dates or groups ({listing(named) or 'given'})."
            check_held_in_order(joint.table, width, why)
            timeline = find_timeline(joint.table, free, index, time, groups, indexed)
    clock = _clock_columns(timeline, joint)
    sides = [replace(s, columns=[c for c in s.columns if c not in clock]) for s in joint.sides]
    data = _prepared(joint.table, *sides)
    terms = [_terms(data, *side) for side in zip("XY", sides, strict=True)]
    notes = data.notes.leaving_out(dict.fromkeys(clock, "marks the period or the unit"))
    outlined = rows == "auto" and not lagged and not (timeline and timeline.is_binding)
    return joint.blocks(
        replace(data, notes=notes), terms, timeline, counts=counts, outlined=outlined
    )


def read_batch(X: Any, Y: Any, earlier: Batches, first: Encoding, model: str) -> Blocks:
    """Further rows in the columns of the `earlier` ones, of which `first` are X's."""
    table = as_table(as_cells(X))
    if not first.named:
        first.check_width(len(table.kinds), model)
    joint = _join(X if isinstance(X, pd.DataFrame) else table, Y, lagged=False)
    data = earlier.followed_by(joint.table, None, None, model)
    terms, n_x = data.layout.encoding.terms, len(first.terms)
    joint = replace(joint, inputs=earlier.input_columns)
    return joint.blocks(data, [terms[:n_x], terms[n_x:]], None, counts=False, outlined=False)


def _join(X: Any, Y: Any, lagged: bool) -> _Joint:
    X, Y = as_cells(X), as_cells(None if Y is X and lagged else Y)
    table = as_table(as_matrix_input(X) if isinstance(X, pd.Series) else X)
    inputs, x_side, named = tuple(table.kinds), _side(table), (table.named, table.named)
    if Y is None:
        if not lagged:
            raise InputError(
                "This method requires y to be passed, but the target y is None. Give a second "
                "block, or a lag to set X against its own past."
            )
        return _Joint(table, (x_side, x_side), {}, named, inputs)
    if is_names(Y, table):
        y_side = _Side([c for c in find_columns(Y, inputs) if c not in table.choice.drop], True)
        both = set(x_side.columns) & set(y_side.columns)
        if not x_side.picked:
            x_side = replace(x_side, columns=[c for c in x_side.columns if c not in both])
        elif both and not lagged:
            raise InputError(
                f"{listing(sorted(both))} would be in both blocks. Without a lag, a column can "
                "be in one only."
            )
        only_y = set(y_side.columns) - set(x_side.columns)
        return _Joint(
            table, (x_side, y_side), {}, named, tuple(c for c in inputs if c not in only_y)
        )
    check_same_index(X, Y, "Y")
    other = as_table(as_matrix_input(Y))
    y_side = _side(other)
    own_names = _fresh_names(y_side.columns, other.named, table)
    logged = [new for new, old in own_names.items() if old in other.choice.log]
    joint = beside(table, other, own_names, "Y")
    joint = replace(joint, choice=Choice(log=(*table.choice.log, *logged)))
    sides = x_side, replace(y_side, columns=list(own_names))
    return _Joint(joint, sides, own_names, (table.named, other.named), inputs)


def as_cells(block: Any) -> Any:
    """A stack of cross-tables (periods × rows × columns) as one column per cell."""
    is_stack = isinstance(block, np.ndarray) and block.ndim > 2
    return block.reshape(len(block), -1) if is_stack else block


def _clock_columns(timeline: Timeline | None, joint: _Joint) -> list[str]:
    """The columns that place the rows in time, and are in a block only because all others are."""
    if timeline is None or not timeline.is_binding:
        return []
    unpicked = (name for side in joint.sides if not side.picked for name in side.columns)
    return [name for name in unpicked if joint.own_names.get(name, name) in timeline.columns]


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
        names[unique_name(column if named else f"y{column[1:]}", beside.kinds, names)] = column
    return names


def _prepared(table: Table, *sides: _Side) -> Dataset:
    """Screen the columns that the user did not name, and use all those that they did."""
    for name, side in zip("XY", sides, strict=True):
        if not side.columns:
            raise InputError(f"No column is left for {name}.")
    wanted = dict.fromkeys(name for side in sides for name in side.columns)
    picked = {name for side in sides if side.picked for name in side.columns}

    def prepared(columns: tuple[str, ...] | None, drop: tuple[str, ...] = ()) -> Dataset:
        chosen = replace(table, choice=Choice(columns, drop, table.choice.log))
        return prepare(chosen, check_width=check_dense_width)

    if len(picked) == len(wanted):
        return prepared(tuple(wanted))
    data = prepared(None, tuple(name for name in table.kinds if name not in wanted))
    if picked.isdisjoint(data.notes.left_out):
        return data
    left_out = {name: why for name, why in data.notes.left_out.items() if name not in picked}
    data = prepared(tuple(name for name in wanted if name not in left_out))
    return data.leaving_out(left_out)


def _terms(data: Dataset, name: str, side: _Side) -> Terms:
    by_column = {term.column: term for term in data.layout.encoding.terms}
    terms = tuple(by_column[column] for column in side.columns if column in by_column)
    if not any(term.feature_names for term in terms):
        left_out = data.notes.left_out
        reasons = listing(f"{c} ({left_out.get(c, 'constant')})" for c in side.columns)
        raise InputError(f"No column of {name} is left to use: {reasons}.")
    return terms
