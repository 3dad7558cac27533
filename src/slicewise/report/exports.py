"""Tables as files: CSV that a spreadsheet cannot run, and LaTeX."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from slicewise.data.loop import in_order
from slicewise.data.writing import whole_file
from slicewise.errors import InputError
from slicewise.findings import Exhibit
from slicewise.report.formats import TABLE_FORMATS, check_result, format_of
from slicewise.report.latex import to_latex

_ROWS_PER_PIECE = 50_000
_FORMULA = r"^\s*[=+\-@]"
_SIGNED_NUMBER = r"^\s*[+\-]?(\d+\.?\d*|\.\d+)([eE][+\-]?\d+)?$"


def export_tables(result: Any, path: str | os.PathLike[str]) -> list[Path]:
    """Write the tables of a result's summary, with all their rows, as CSV or LaTeX.

    Parameters
    ----------
    result : fitted model or result
        Anything with a ``summary()``.
    path : path
        ``name.tex`` gets every table. ``name.csv`` gets the first, and each further table
        goes beside it, into ``name-<its title>.csv``.

    Returns
    -------
    list of Path
        The files written.
    """
    check_result(result)
    tables = result.summary().tables
    files = export_paths(tables, path)
    if format_of(path, TABLE_FORMATS) == "tex":
        with whole_file(path) as draft:
            draft.write_text("\n".join(map(to_latex, tables)), encoding="utf-8")
    else:
        for table, file in zip(tables, files, strict=True):
            write_csv(table.frame, file)
    return files


def export_paths(tables: Sequence[Exhibit], path: str | os.PathLike[str]) -> list[Path]:
    """The files that `export_tables` writes for these tables."""
    if not tables:
        raise InputError("This result has no table to export.")
    files = [first := Path(path)]
    if format_of(path, TABLE_FORMATS) == "csv":
        for number, table in enumerate(tables[1:], start=2):
            words = "-".join(re.findall(r"\w+", table.title.lower()))[:40].rstrip("-")
            file = first.with_stem(f"{first.stem}-{words}")
            files.append(file.with_stem(f"{file.stem}-{number}") if file in files else file)
    return files


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a frame's columns, but not its index, as a CSV file with every digit.

    Text is quoted. Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    table = _csv_table(frame)
    texts = [column for column in table.columns if pa.types.is_large_string(column.type)]
    is_ascii = "".join(table.column_names).isascii() and all(
        pc.all(pc.string_is_ascii(column), min_count=0).as_py() for column in texts
    )
    with whole_file(path) as draft, draft.open("wb") as file:
        if not is_ascii:
            file.write(codecs.BOM_UTF8)  # Without the mark, Excel garbles letters outside ASCII.
        file.writelines(_pieces(table))


def csv_pieces(frame: pd.DataFrame) -> Iterator[bytes]:
    """The content of `write_csv` in UTF-8, some rows at a time."""
    return _pieces(_csv_table(frame))


def _pieces(table: pa.Table) -> Iterator[bytes]:
    def piece(start: int) -> bytes:
        sink, options = pa.BufferOutputStream(), pyarrow.csv.WriteOptions(include_header=start == 0)
        pyarrow.csv.write_csv(table.slice(start, _ROWS_PER_PIECE), sink, options)
        return sink.getvalue().to_pybytes()

    return in_order(piece, range(0, max(len(table), 1), _ROWS_PER_PIECE))


def _csv_table(frame: pd.DataFrame) -> pa.Table:
    names = _inert(pa.array([str(name) for name in frame.columns], pa.string()))
    return pa.table([_csv_column(column) for _, column in frame.items()], names.to_pylist())


def _csv_column(column: pd.Series) -> Any:
    if pd.api.types.is_numeric_dtype(column):
        numbers = pa.array(column, from_pandas=True)
        # Files give long codes as floats, which must not come back with an exponent.
        is_whole = (
            column.dtype.kind == "f"
            and not ((column - column.round()).abs().gt(0) | (column.abs() >= 2**53)).any()
        )
        return numbers.cast(pa.int64()) if is_whole else numbers
    return _inert(pa.array(column.astype("string"), pa.large_string(), from_pandas=True))


def _inert(texts: Any) -> Any:
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _SIGNED_NUMBER)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
