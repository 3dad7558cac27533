"""Open a data file as a pandas frame, as its publisher wrote it."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from slicewise.data.files.options import Reading
from slicewise.data.files.typed import is_whole, read_typed
from slicewise.data.notes import size_note
from slicewise.data.where import keep_rows
from slicewise.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATA = (".dta",)


def read(
    path: str | os.PathLike[str],
    *,
    where: str | Iterable[str] | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    dates: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    text: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Read a CSV or TSV file (also compressed), a workbook, a Parquet file or a Stata file.

    Titles, footers, separators, decimal commas, flags and signs for missing values are worked
    out from the file. Where it can be read two ways, the error names the option that settles it.

    Parameters
    ----------
    path : str or path
        The file. Its extension gives the format; an unknown one means text.
    where : str or list of str, optional
        Keep the rows that meet a condition, such as ``"year >= 2010 and code not like '*000'"``.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1. By default, the one with a table.
    separator : str, optional
        The character between fields, or ``"tab"``.
    decimal : {".", ","}, optional
        The decimal mark. The other may separate thousands.
    header : int, optional
        The line of the column names, counted from 1; 0 if there are none.
    encoding : str, optional
        The text's encoding, such as ``"cp1250"``.
    dates : {"dmy", "mdy"}, optional
        The order of day and month in dates like 01/02/2024.
    missing : str, number or list, optional
        Further words or numbers that mean no value, such as ``-99``.
    text : str or list of str, optional
        Columns that hold labels, though they look like numbers. Names, ranges or patterns.

    Returns
    -------
    pandas.DataFrame
        ``attrs["notes"]`` says what was read and left out; every summary repeats it.
    """
    reading = Reading(sheet, separator, decimal, header, encoding, dates, missing, text)
    return keep_rows(read_as(path, reading), where or ())


def read_as(path: str | os.PathLike[str], reading: Reading) -> pd.DataFrame:
    """`read`, with its options as one record."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{file} is a folder." if file.is_dir() else f"There is no file {file}.")
    frame, notes = _open(file, reading)
    if frame.empty:
        raise InputError(f"{file.name} has a header but no rows of data.")
    size = size_note(len(frame), len(frame.columns), file.name)
    frame.attrs = {"source": file.name, "notes": (size, *notes)}
    return frame


def _open(file: Path, reading: Reading) -> tuple[pd.DataFrame, Iterable[str]]:
    # Each format's library is imported only for its own files.
    suffix = file.suffix.lower()
    if suffix in WORKBOOKS:
        from slicewise.data.files.workbook import read_workbook

        table, notes = read_workbook(file, reading)
        return _as_frame(table), notes
    if suffix in PARQUET + STATA:
        return read_typed(file, reading, is_stata=suffix in STATA)
    from slicewise.data.files.delimited import convert_text

    table, remarks = convert_text(file, pa.Table.from_batches, reading)
    return _as_frame(table), remarks


def _as_frame(table: pa.Table) -> pd.DataFrame:
    """A frame in which whole numbers without gaps, such as years, are integers."""
    columns = [column.cast(pa.int64()) if is_whole(column) else column for column in table.columns]
    return pa.table(columns, table.column_names).to_pandas()
