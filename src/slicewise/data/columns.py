"""One column, of any library, as numbers, text or dates."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.errors import InputError

Kind = Literal["number", "text", "date"]
# Numbers are a NumPy array with NaN for missing, text a pandas Categorical, dates datetime64.
Column = Any

_PANDAS_COLUMNS = (pd.Series, pd.Categorical, pd.Index)


def kind_of(column: Column) -> Kind:
    if isinstance(column, pd.Categorical):
        return "text"
    return "date" if column.dtype.kind == "M" else "number"


def as_numbers(column: Column) -> Floats:
    """A column of numbers or dates as float64; dates count days from 1970."""
    if kind_of(column) == "date":
        return (column - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return np.asarray(column, dtype=np.float64)


def as_column(values: Any) -> Column:
    """One column of any library as numbers, text or dates."""
    column = _typed(values)
    return _coded(column, sort=True) if isinstance(column, pd.Series) else column


def held(values: Any) -> tuple[Column, Kind]:
    """One column of a frame and its kind, with any text left uncoded until it is read."""
    column = _typed(values)
    return (
        (_LazyText(column), "text") if isinstance(column, pd.Series) else (column, kind_of(column))
    )


def as_array(values: Any) -> Any:
    if np.ma.is_masked(values):
        return values.astype(np.float64 if values.dtype.kind in "fiub" else object).filled(np.nan)
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError("The rows of X differ in length.") from None


def end_to_end(pieces: Sequence[Mapping[str, Column]]) -> dict[str, Column]:
    """The columns of consecutive runs of rows, end to end."""
    return {name: concatenated([piece[name] for piece in pieces]) for name in pieces[0]}


def concatenated(columns: list[Column]) -> Column:
    first = columns[0]
    if len(columns) == 1:
        return first
    if kind_of(first) != "text":
        return np.concatenate(columns)
    if all(column.categories is first.categories for column in columns):
        shared = np.concatenate([column.codes for column in columns])
        return pd.Categorical.from_codes(shared, dtype=first.dtype, validate=False)
    known = [column for column in columns if len(column.categories)] or [first]
    levels = known[0].categories.append([column.categories for column in known[1:]]).unique()
    dtype = pd.CategoricalDtype(
        levels if known[0].ordered else in_sorted_order(levels), known[0].ordered
    )
    codes = [np.append(dtype.categories.get_indexer(c.categories), -1)[c.codes] for c in columns]
    return pd.Categorical.from_codes(np.concatenate(codes), dtype=dtype, validate=False)


def in_sorted_order(values: pd.Index) -> pd.Index:
    """Values sorted; as text, if they are of kinds that cannot be compared."""
    try:
        return values.sort_values()
    except TypeError:
        return values[values.astype(str).argsort()]


def _typed(values: Any) -> Column | pd.Series:
    """The same, but text that is not yet in categories stays a series."""
    if type(values) is not np.ndarray and not isinstance(values, _PANDAS_COLUMNS):
        import narwhals as nw

        series = nw.from_native(values, pass_through=True, allow_series=True)
        if isinstance(series, nw.Series):
            is_plain = series.dtype.is_float() or series.dtype.is_integer()
            values = series.to_numpy() if is_plain else series.to_pandas()
        values = values if isinstance(values, pd.Series) else as_array(values)
    dtype = values.dtype
    if dtype.kind == "c":
        raise InputError("Complex data not supported.")
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical(values)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiubM":
        return values if isinstance(values, np.ndarray) else values.to_numpy()
    return _converted(pd.Series(values))


def _converted(series: pd.Series) -> Column | pd.Series:
    held = pd.api.types.infer_dtype(series, skipna=True)
    if held in ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"):
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    if held in ("datetime", "datetime64", "date"):
        return pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy()
    if held in ("timedelta", "timedelta64"):
        return (pd.to_timedelta(series) / pd.Timedelta(days=1)).to_numpy()
    if held == "period":
        return series.dt.to_timestamp().to_numpy()
    return series if held == "string" else series.astype("string")


def _coded(text: pd.Series, *, sort: bool) -> pd.Categorical:
    return pd.Categorical.from_codes(*pd.factorize(text, sort=sort), validate=False)


class _LazyText:
    """Text that is coded a part at a time, when first read. Most of an identifier never is."""

    def __init__(self, text: pd.Series) -> None:
        self._text = text
        self._parts: dict[int, pd.Categorical] = {}

    def __getitem__(self, rows: slice) -> pd.Categorical:
        if rows.start not in self._parts:
            part = self._text.iloc[rows]
            # Joining several parts sorts their categories.
            self._parts[rows.start] = _coded(part, sort=len(part) == len(self._text))
        return self._parts[rows.start]
