"""The part of a model file that says how a table's columns become numbers."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.encoding import Encoding, Term
from slicewise.errors import InputError
from slicewise.storage.fields import DamageError, Fields


def write_columns(encoding: Encoding) -> dict[str, Any]:
    return {"match_by_name": encoding.named, "columns": list(map(write_term, encoding.terms))}


def read_columns(fields: Fields) -> Encoding:
    terms = tuple(map(read_term, fields.records("columns")))
    fields.require(terms, "columns", "is empty")
    return Encoding(terms, fields.value("match_by_name", bool))


def write_term(term: Term) -> dict[str, Any]:
    if term.levels is None:
        return {"name": term.column, "use": "log" if term.log else "number"}
    levels = [_write_level(level, term.column) for level in term.levels]
    return {"name": term.column, "use": "effects" if term.coded else "dummies", "levels": levels}


def read_term(fields: Fields) -> Term:
    name, use = fields.value("name", str), fields.value("use", str)
    if use in ("number", "log"):
        return Term(name, log=use == "log")
    fields.require(use in ("dummies", "effects"), "use", "is unknown")
    try:
        levels = tuple(map(_read_level, fields.value("levels", list)))
    except (KeyError, TypeError, ValueError):
        raise DamageError(f"{fields.place}levels holds something other than categories") from None
    fields.require(0 < len(set(levels)) == len(levels), "levels", "is empty or repeats a value")
    return Term(name, levels=levels, coded=use == "effects")


def _write_level(level: Any, column: str) -> Any:
    if isinstance(level, np.generic):
        level = level.item()
    if isinstance(level, str | int) or (isinstance(level, float) and math.isfinite(level)):
        return level
    if isinstance(level, pd.Timestamp):
        return {"date": level.isoformat()}
    if isinstance(level, pd.Interval) and isinstance(level.left, Real):
        left, right = (
            float(end) if math.isfinite(end) else None for end in (level.left, level.right)
        )
        return {"left": left, "right": right, "closed": level.closed}
    raise InputError(
        f"Column {column!r} has the category {level!r}, which a model file cannot hold. "
        "Convert the column to text before the fit."
    )


def _read_level(level: Any) -> Any:
    if isinstance(level, str | int | float):
        return level
    if "date" in level:
        return pd.Timestamp(level["date"])
    left = -math.inf if level["left"] is None else level["left"]
    right = math.inf if level["right"] is None else level["right"]
    return pd.Interval(left, right, level["closed"])
