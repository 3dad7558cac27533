"""Find the one format in which a column spells its dates."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.data.files.cells import cast_if_all_fit

TWO_WAY, SERIAL, ISO = "day or month first", "days since 1900", "ISO8601"
_DATE_NAME = re.compile(r"(^|[\W_])(date|datum)$", re.IGNORECASE)
_TIME = r"([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?)?"
_NUMERIC = re.compile(rf"\d\d?([-./])\d\d?\1(\d{{4}}|\d\d){_TIME}")
_FORMATS = {
    rf"\d{{4}}([-./])\d\d?\1\d\d?{_TIME}(Z|[-+]\d\d:?\d\d)?": ISO,
    r"\d\d? [A-Za-z]{3} \d{4}": "%d %b %Y",
    r"\d\d?-[A-Za-z]{3}-\d{4}": "%d-%b-%Y",
    r"[A-Za-z]{3} \d\d?, \d{4}": "%b %d, %Y",
}


def date_format(values: pa.Array, order: str | None) -> str | None:
    """The format of these distinct values: None unless all are dates, or `TWO_WAY`."""
    formats = _candidates(values[0].as_py(), order)
    readings = {format: to_dates(values, format) for format in formats}
    fitting = {format: dates for format, dates in readings.items() if not dates.null_count}
    if len(fitting) < 2:
        return next(iter(fitting), None)
    # Monthly series, as FRED writes them, fall on the first day of each month.
    monthly = [
        format
        for format, dates in fitting.items()
        if pc.max(pc.day(dates)).as_py() == 1 and len(pc.unique(pc.year(dates))) > 1
    ]
    return monthly[0] if monthly else TWO_WAY


def are_serial(name: str, cells: pa.Array) -> bool:
    """Whether dates have lost their format in a spreadsheet, leaving 45322 and the like."""
    if not _DATE_NAME.search(name):
        return False
    return not pc.match_substring_regex(cells, r"^[1-6]\d{4}(\.\d+)?$").false_count


def plain_dates(cells: pa.Array, format: str) -> pa.Array | None:
    """The cells as times if each is like 2024-01-31 12:00 and names no zone: the quick road."""
    return cast_if_all_fit(cells, pa.timestamp("us")) if format == ISO else None


def to_dates(cells: pa.Array, format: str) -> pa.Array:
    """The cells as times (in UTC, if they name a zone), with null where a cell does not fit."""
    if format == SERIAL:
        days = pd.to_numeric(cells.to_pandas(), errors="coerce")
        times = pd.to_datetime(days, unit="D", origin="1899-12-30", errors="coerce", utc=True)
    else:
        times = pd.to_datetime(cells.to_pandas(), format=format, errors="coerce", utc=True)
    return pa.array(times.dt.tz_localize(None).dt.as_unit("us"))


def _candidates(example: str, order: str | None) -> list[str]:
    match = _NUMERIC.fullmatch(example)
    if match is None:
        return [format for shape, format in _FORMATS.items() if re.fullmatch(shape, example)]
    sign, year, time = match[1], "%Y" if len(match[2]) == 4 else "%y", match[3] or ""
    if year == "%y" and sign != "/":
        # 10.11.12 is more often a product code than a date.
        return []
    clock = time[:1] + ("", "%H:%M", "%H:%M:%S")[time.count(":")] + (".%f" if "." in time else "")
    orders = [order] if order else ["dmy"] if sign == "." else ["dmy", "mdy"]
    return [f"%{each[0]}{sign}%{each[1]}{sign}{year}{clock}" for each in orders]
