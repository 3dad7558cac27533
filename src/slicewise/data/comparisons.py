"""The tree of a condition: columns compared with values, and the logic that joins them."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools
from slicewise.errors import InputError

ORDERINGS = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Comparison:
    """One column against values, which stay text until the column's type is known."""

    column: str
    relation: str
    values: tuple[str, ...] = ()

    def holds(self, columns: Any) -> Bools:
        column = _series(columns[self.column])
        if self.relation == "missing":
            return column.isna().to_numpy()
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = self.holds({self.column: column.cat.categories})
            return np.append(levels, False)[column.cat.codes]
        if self.relation == "like":
            result = _as_text(column).str.fullmatch(_pattern(self.values[0]))
        elif self.relation == "in":
            result = column.isin([self._typed(value, column) for value in self.values])
        else:
            result = ORDERINGS[self.relation](column, self._typed(self.values[0], column))
        return result.to_numpy(dtype=bool, na_value=False)

    def has_letters(self) -> bool:
        return any(value.lower() != value.upper() for value in self.values)

    def _typed(self, value: str, column: pd.Series) -> Any:
        is_date = pd.api.types.infer_dtype(column) in ("datetime64", "date")
        if column.dtype.kind not in "fiub" and not is_date:
            return value
        try:
            if is_date:
                time = pd.to_datetime(value, format="ISO8601")
                return time.tz_localize(column.dt.tz) if column.dtype.kind == "M" else time.date()
            number = float({"true": "1", "false": "0"}.get(value.lower(), value))
        except ValueError:
            held = "dates such as 2024-01-31" if is_date else "numbers"
            raise InputError(
                f"--where compares {self.column!r}, which holds {held}, with {value!r}."
            ) from None
        return np.float32(number) if column.dtype == np.float32 else number


@dataclass(frozen=True)
class Logic:
    word: str
    parts: tuple["Node", ...]

    def holds(self, columns: Any) -> Bools:
        masks = [part.holds(columns) for part in self.parts]
        if self.word == "not":
            return ~masks[0]
        return (np.logical_and if self.word == "and" else np.logical_or).reduce(masks)

    def has_letters(self) -> bool:
        return any(part.has_letters() for part in self.parts)


Node = Comparison | Logic


def _series(column: Any) -> pd.Series:
    return column.to_pandas() if hasattr(column, "to_pandas") else pd.Series(column, copy=False)


def _as_text(column: pd.Series) -> pd.Series:
    is_number = column.dtype.kind in "fiu"
    text = column.astype("string")
    return text.str.removesuffix(".0") if is_number else text


def _pattern(like: str) -> str:
    wildcards: Mapping[str, str] = {"*": ".*", "%": ".*", "?": ".", "_": "."}
    return "".join(wildcards.get(sign) or re.escape(sign) for sign in like)
