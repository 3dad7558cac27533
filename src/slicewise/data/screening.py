"""Decide which columns of a table can serve as predictors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Floats
from slicewise.data.columns import as_numbers
from slicewise.data.names import listing
from slicewise.data.parts import Part
from slicewise.data.survey import MAX_LEVELS, Survey
from slicewise.data.table import Table
from slicewise.errors import InputError, LimitError

MAX_DUMMIES = 200
# Fewer codes than this, with this many rows each on average, are kinds of things and not units.
_MANY_CODES, _ROWS_PER_CODE = 20, 10
IDENTIFIER = "identifier"
DATES = "dates"
_MOSTLY = 0.8
_ID_NAME = re.compile(r"(?i:(.*[ _.])?id)|.*[a-z](ID|Id)")
# These names can also stand for measurements, so the column must count up as well.
_COUNTER_NAME = re.compile(r"no\.?|nr\.?|lp\.?|row([ _]?(no|num|number))?|obs|idx|index|#", re.I)


@dataclass(frozen=True)
class Screened:
    """The columns to use, and the reason against each of the others."""

    used: list[str]
    left_out: dict[str, str]

    @property
    def identifiers(self) -> tuple[str, ...]:
        return tuple(name for name, why in self.left_out.items() if why in (IDENTIFIER, DATES))

    def why_none(self) -> str:
        """The message for a table none of whose columns is used."""
        gappy = [name for name, why in self.left_out.items() if why.endswith(("empty", "missing"))]
        others = listing(f"{n} ({why})" for n, why in self.left_out.items() if n not in gappy)
        if not (names := listing(gappy, 4)):
            return f"No column is left to use{': ' + others if others else ''}."
        return (
            f"No column is left to use. Over half of the values are missing in {names}. "
            "Name the columns to use with --x (slicewise.choose) or, if years run across the "
            f"table, add --panel (slicewise.to_panel).{f' Also left out: {others}.' * bool(others)}"
        )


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
    if _is_number(values).mean() < _MOSTLY:
        return
    # The survey keeps only some of many values, so the stray word is looked for in all rows.
    stray = table.summarise(partial(_first_word, name))
    if not stray:
        if values.str.isdigit().all():
            return
        raise InputError(f"Column {name!r} holds numbers stored as text. Convert or drop it.")
    where, word = stray[0]
    raise InputError(
        f"Column {name!r} holds numbers, but {word!r} in {where}. Correct or empty that cell, "
        "or drop the column."
    )


def is_near_unique(name: str, found: Survey) -> bool:
    count = len(found.seen[name])
    return count > MAX_LEVELS or count > max((found.n_rows - found.missing[name]) / 2, 4)


def _objection(table: Table, name: str, found: Survey, dummies: bool) -> str | None:
    missing = 0 if len(found.seen.get(name, ())) > MAX_LEVELS else found.missing[name]
    if missing == found.n_rows:
        return "empty"
    if missing > found.n_rows / 2:
        return f"{missing / found.n_rows:.0%} missing"
    if table.kinds[name] == "date":
        return DATES
    if table.kinds[name] == "number":
        return IDENTIFIER if _is_serial_number(table, name) else None
    refuse_numbers_as_text(table, name, found)
    count = len(found.seen[name])
    if is_near_unique(name, found) or count > MAX_DUMMIES:
        return IDENTIFIER
    are_few = count < _MANY_CODES and found.n_rows - missing >= _ROWS_PER_CODE * count
    if _is_code(found.seen[name]) and not (are_few and dummies):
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


def _is_serial_number(table: Table, name: str) -> bool:
    """Whether whole numbers identify rows or units, going by the column's name."""
    is_id = _ID_NAME.fullmatch(name.strip())
    if not (is_id or _COUNTER_NAME.fullmatch(name.strip())):
        return False
    fractions, falls, ends = table.summarise(partial(_steps, name))
    rises = not falls and all(last < first for (_, last), (first, _) in pairwise(ends))
    return not fractions and bool(is_id or rises)


def _steps(name: str, part: Part) -> tuple[int, int, list[Floats]]:
    """The numbers of fractions and of steps that do not rise, and the first and last value."""
    values = as_numbers(part.read([name])[name])
    values = values[~np.isnan(values)]
    ends = [values[[0, -1]]] if len(values) else []
    return int((values % 1 != 0).sum()), int((np.diff(values) <= 0).sum()), ends


def _is_number(words: pd.Index) -> Bools:
    return np.isfinite(pd.to_numeric(words, errors="coerce").to_numpy(float, na_value=np.nan))


def _is_code(values: pd.Index) -> bool:
    """Whether the values are digits, but for a few such as "unknown", some with a leading zero."""
    words = values.astype(str)
    return words.str.isdigit().mean() >= _MOSTLY and words.str.fullmatch(r"0\d+").any()


def _first_word(name: str, part: Part) -> list[tuple[str, str]]:
    column = part.read([name])[name]
    used, codes = np.unique(column.codes, return_inverse=True)
    is_word = used >= 0
    is_word[is_word] = ~_is_number(column.categories[used[is_word]])
    return [(part.locate(int(at)), column[at]) for at in np.flatnonzero(is_word[codes])[:1]]
