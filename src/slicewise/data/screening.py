"""Decide which columns of a table can serve as predictors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from slicewise.data.survey import MAX_LEVELS, Survey
from slicewise.data.table import Part, Table
from slicewise.errors import InputError, LimitError

MAX_DUMMIES = 200
IDENTIFIER = "identifier"
DATES = "dates"


@dataclass(frozen=True)
class Screened:
    """The columns to use, and the reason against each of the others."""

    used: list[str]
    left_out: dict[str, str]

    @property
    def identifiers(self) -> tuple[str, ...]:
        return tuple(name for name, why in self.left_out.items() if why in (IDENTIFIER, DATES))


def screen(table: Table, candidates: Sequence[str], found: Survey, *, dummies: bool) -> Screened:
    """Leave out identifiers, dates and mostly empty columns, unless the user picked them."""
    picked = table.choice.columns is not None
    left_out = {}
    for name in candidates:
        if picked:
            _check_picked(table, name, found, dummies)
        elif reason := _objection(table, name, found, dummies):
            left_out[name] = reason
    return Screened([name for name in candidates if name not in left_out], left_out)


def refuse_numbers_as_text(table: Table, name: str, found: Survey) -> None:
    """Stop at a column of measurements that a stray word, or quoting, has turned into text."""
    values = found.seen[name]
    if not pd.api.types.is_string_dtype(values) or len(values) <= 10 or _is_code(values):
        return
    is_number = np.isfinite(pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan))
    if is_number.mean() < 0.8 or values.str.isdigit().all():
        return
    if is_number.all():
        raise InputError(f"Column {name!r} holds numbers stored as text. Convert or drop it.")
    where, word = table.summarise(partial(_first_word, name, values[~is_number]))[0]
    raise InputError(
        f"Column {name!r} holds numbers, but {word!r} in {where}. Correct or empty that cell, "
        "or drop the column."
    )


def is_near_unique(name: str, found: Survey) -> bool:
    count = len(found.seen[name])
    return count > MAX_LEVELS or count > max((found.n_rows - found.missing[name]) / 2, 4)


def _objection(table: Table, name: str, found: Survey, dummies: bool) -> str | None:
    if found.missing[name] == found.n_rows:
        return "empty"
    if found.missing[name] > found.n_rows / 2:
        return f"{found.missing[name] / found.n_rows:.0%} missing"
    if table.kinds[name] != "text":
        return DATES if table.kinds[name] == "date" else None
    refuse_numbers_as_text(table, name, found)
    count = len(found.seen[name])
    if is_near_unique(name, found) or count > MAX_DUMMIES or _is_code(found.seen[name]):
        return IDENTIFIER
    if count == 1:
        return "constant"
    return None if dummies else "text"


def _check_picked(table: Table, name: str, found: Survey, dummies: bool) -> None:
    if table.kinds[name] != "text":
        return
    refuse_numbers_as_text(table, name, found)
    if not dummies:
        raise InputError(f"Column {name!r} holds text, and this method needs numbers.")
    if len(found.seen[name]) > MAX_LEVELS:
        raise LimitError(
            f"Column {name!r} has over {MAX_LEVELS:,} categories, too many for dummies."
        )


def _is_code(values: pd.Index) -> bool:
    words = [str(value) for value in values[:MAX_LEVELS]]
    return all(map(str.isdigit, words)) and any(re.match(r"0\d", word) for word in words)


def _first_word(name: str, words: pd.Index, part: Part) -> list[tuple[str, str]]:
    column = part.read([name])[name]
    return [(part.locate(int(at)), column[at]) for at in np.flatnonzero(column.isin(words))[:1]]
