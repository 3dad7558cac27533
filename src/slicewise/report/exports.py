"""Tables as CSV that a spreadsheet cannot run, and as LaTeX that compiles."""

import codecs
import os
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from slicewise.data.writing import whole_file

_FORMULA = r"^\s*[=+\-@]"
_SIGNED_NUMBER = r"^\s*[+\-]?(\d+\.?\d*|\.\d+)([eE][+\-]?\d+)?$"


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a frame's columns, but not its index, as a CSV file with every digit.

    Text is quoted. Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    content = csv_bytes(frame)
    with whole_file(path) as draft, draft.open("wb") as file:
        if not content.isascii():
            file.write(codecs.BOM_UTF8)  # Without the mark, Excel garbles letters outside ASCII.
        file.write(content)


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """The content of `write_csv`, in UTF-8."""
    names = _inert(pa.array([str(name) for name in frame.columns], pa.string()))
    table = pa.table([_csv_column(column) for _, column in frame.items()], names.to_pylist())
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, sink)
    return sink.getvalue().to_pybytes()


def _csv_column(column: pd.Series) -> Any:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    return _inert(pa.array(column.astype("string"), pa.large_string(), from_pandas=True))


def _inert(texts: Any) -> Any:
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _SIGNED_NUMBER)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
