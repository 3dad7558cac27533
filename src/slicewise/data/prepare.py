"""From the arguments of ``fit`` to a data set."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.columns import Column
from slicewise.data.dataset import Dataset, Layout
from slicewise.data.encoding import Encoding, Term, not_finite
from slicewise.data.inputs import as_table, as_vector, is_dask
from slicewise.data.names import find_column, listing, unique_name
from slicewise.data.notes import DataNotes
from slicewise.data.parts import Part
from slicewise.data.screening import Screened, is_near_unique, refuse_numbers_as_text, screen
from slicewise.data.streaming.combining import side_by_side
from slicewise.data.streaming.partitions import StreamedTable
from slicewise.data.survey import Survey, is_missing, survey
from slicewise.data.table import Table
from slicewise.errors import InputError

_RESPONSE, _WEIGHTS = "y", "sample_weight"


def prepare(
    data: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    labels: Mapping[str, Any] | None = None,
    dummies: bool = True,
    accept_sparse: bool = False,
    check_width: Callable[[int], None] | None = None,
) -> Dataset:
    """Check the input, choose its columns and count what is left out.

    `y`, `sample_weight` and each value of `labels` (clusters, periods, folds) is a column's name,
    a vector or None. Other text columns become dummies, or are left out if `dummies` is false.
    `check_width` may refuse a huge table by its number of numeric columns, before any pass.
    """
    table = as_table(data, accept_sparse=accept_sparse)
    if table.n_rows == 0:
        raise InputError("The table has no rows.")
    given = {_RESPONSE: y, _WEIGHTS: sample_weight, **(labels or {})}
    own_columns = list(table.kinds)
    table, roles = _attach(table, data, given)
    roles, repeats = _response_once(table, roles, getattr(y, "name", None))
    inputs = [name for name in own_columns if name not in roles.values()]
    label_roles = {role: name for role, name in roles.items() if role not in (_RESPONSE, _WEIGHTS)}

    choice = table.choice
    barred = {*roles.values(), *choice.drop, *repeats}
    candidates = [
        n for n in (inputs if choice.columns is None else choice.columns) if n not in barred
    ]
    if check_width and not table.can_gather(len(candidates)):
        check_width(sum(table.kinds[name] == "number" for name in candidates))
    look = partial(survey, table, labels=list(label_roles.values()))
    surveyed = list(dict.fromkeys([*(candidates if table.named else ()), *roles.values()]))
    found = look(surveyed)
    screened = Screened(candidates, {})
    if table.named:
        screened = screen(table, candidates, found, dummies=dummies)
    _check_roles(table, roles, screened, found)

    surveyed = [name for name in surveyed if name not in screened.left_out]
    missing = {name: found.missing[name] for name in surveyed if found.missing[name]}
    if missing:
        needed = [name for name in surveyed if name in missing or name in found.seen]
        found = _survey_complete_rows(table, missing, partial(look, needed))

    term = partial(_term, table, found)
    layout = Layout(
        Encoding(tuple(map(term, screened.used)), table.named),
        term(roles[_RESPONSE]) if _RESPONSE in roles else None,
        roles.get(_WEIGHTS),
        {role: Term(name, levels=found.levels(name)) for role, name in label_roles.items()},
        tuple(missing),
    )
    used = tuple(screened.used)
    notes = DataNotes(table.n_rows, found.n_rows, used, missing, screened.left_out, table.notes)
    notes = notes.leaving_out(dict.fromkeys(repeats, "the response is made from it"))
    return Dataset(table, layout, notes, tuple(inputs), screened.identifiers)


def _attach(table: Table, data: Any, given: Mapping[str, Any]) -> tuple[Table, dict[str, str]]:
    """Give each role a column: one that the table has, or a vector put beside it."""
    roles = {}
    vectors: dict[str, Column] = {}
    for role, value in given.items():
        if isinstance(value, str):
            if not table.named:
                raise InputError(f"{role}={value!r} names a column, but X is an array.")
            roles[role] = find_column(value, table.kinds)
        elif value is not None:
            name = value.name if isinstance(getattr(value, "name", None), str) else role
            name = role if not name or hasattr(value, "chunks") else name  # Dask's own key
            roles[role] = name = unique_name(name, table.kinds, vectors)
            if isinstance(table, StreamedTable) and _pairs_on_dask(data, value):
                from slicewise.data.streaming.dask_inputs import dask_vector

                table = side_by_side(table, dask_vector(value, name), role)
            else:
                vectors[name] = as_vector(value, role, data, table.n_rows)
    return (table.widened(vectors) if vectors else table), roles


def _response_once(
    table: Table, roles: dict[str, str], name: Any
) -> tuple[dict[str, str], list[str]]:
    """Keep ``fit(df, df.wage)`` and ``fit(df, np.log(df.wage))`` from fitting wage to itself.

    Returns the roles, and the column that the response follows in rank, if it is no exact copy.
    """
    response, choice = roles.get(_RESPONSE), table.choice
    is_twin = isinstance(name, str) and name != response and name in table.kinds
    if not (response and is_twin and table.in_memory) or name in (*choice.drop, *roles.values()):
        return roles, []
    frame = table.to_frame([name, response])
    if frame[name].equals(frame[response]):
        return roles | {_RESPONSE: name}, []
    ranks = (pd.factorize(frame[own], sort=True)[0] for own in (name, response))
    return roles, [name] if np.array_equal(*ranks) else []


def _pairs_on_dask(data: Any, vector: Any) -> bool:
    """A Dask vector stays where it is; a series joins a Dask frame so that labels are compared."""
    is_frame = is_dask(data) and hasattr(data, "columns")
    return is_dask(vector) or (is_frame and isinstance(vector, pd.Series))


def _check_roles(table: Table, roles: Mapping[str, str], screened: Screened, found: Survey) -> None:
    if not screened.used:
        raise InputError(screened.why_none())
    weights, response = roles.get(_WEIGHTS), roles.get(_RESPONSE)
    if weights and table.kinds[weights] != "number":
        raise InputError(f"The weights {weights!r} must be numbers.")
    if response and table.kinds[response] == "text":
        refuse_numbers_as_text(table, response, found)
        if is_near_unique(response, found):
            raise InputError(f"The response {response!r} is text with too many different values.")


def _survey_complete_rows(table: Table, missing: Mapping[str, int], look: Any) -> Survey:
    if not table.named:
        table.summarise(partial(_refuse_missing, next(iter(missing))))
    found = look(complete=list(missing))
    if found.n_rows == 0:
        worst = sorted(missing, key=lambda name: -missing[name])
        counts = listing(f"{name} ({missing[name]:,})" for name in worst)
        raise InputError(f"No row is complete. Values are missing in {counts}; drop some columns.")
    return found


def _refuse_missing(name: str, part: Part) -> None:
    if (gaps := is_missing(part.read([name])[name])).any():
        raise not_finite(name, np.nan, part, int(gaps.argmax()))


def _term(table: Table, found: Survey, name: str) -> Term:
    log = name in table.choice.log
    if table.kinds[name] != "text":
        return Term(name, log)
    if log:
        raise InputError(f"Column {name!r} holds text, which has no logarithm.")
    return Term(name, levels=found.levels(name))
