"""Split a chunk of CSV into columns: as text for any chunk, or at speed for a clean one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from slicewise.data.files.dialect import Dialect, records
from slicewise.data.files.rules import Rule
from slicewise.data.names import counted


class Malformed(Exception):
    """A chunk is not regular CSV; `find_fault` says where."""


def as_text(chunk: bytes, dialect: Dialect, names: Sequence[str]) -> dict[str, pa.Array]:
    """The chunk's cells as text, with null for empty."""
    if not chunk or chunk.isspace():
        return dict.fromkeys(names, pa.array([], pa.string()))
    text = dialect.regular(chunk)
    blank = f" \t{dialect.separator}"
    try:
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        raise Malformed from None
    columns = {name: table[name].combine_chunks() for name in names}
    # An unclosed quote in the last field takes in every row below it.
    if b'"' in text and table.num_rows:
        last = (columns[names[-1]][-1].as_py() or "").replace('"', '""').encode()
        if last and text.endswith(b'"' + last) and text.count(b'"') % 2:
            raise Malformed
    return columns


def as_typed(
    chunk: bytes, dialect: Dialect, rules: Mapping[str, Rule], gap: str
) -> dict[str, pa.Array] | None:
    """The chunk with its plain numbers already read, or None if it needs a closer look."""
    import polars as pl

    text = dialect.regular(chunk)
    marks = {rule.decimal for rule in rules.values() if rule.kind == "number"}
    # Polars takes a point for a decimal mark whatever it is told.
    mark = "." if "." in marks else None if b"." in text else "," if "," in marks else ""
    schema = {
        name: pl.Float64
        if rule.plain and not rule.may_be_code and rule.decimal == mark
        else pl.String
        for name, rule in rules.items()
    }
    try:
        frame = pl.read_csv(
            text,
            has_header=False,
            schema=schema,
            separator=dialect.separator,
            decimal_comma=mark == ",",
            null_values={name: gap for name in schema if gap and schema[name] == pl.Float64}
            or None,
        )
    except pl.exceptions.PolarsError:
        return None
    table = frame.to_arrow()
    columns = {}
    for name, kind in schema.items():
        column = table[name].combine_chunks()
        columns[name] = column if kind == pl.Float64 else column.cast(pa.string())
    has_gaps = table.column(len(schema) - 1).null_count
    return None if has_gaps and _has_short_rows(text, dialect, columns, len(frame)) else columns


def find_fault(chunk: bytes, dialect: Dialect, width: int) -> tuple[int, str]:
    """The line of a malformed chunk (counted from 0) that is at fault, and what is wrong there."""
    try:
        chunk.decode()
    except UnicodeDecodeError as error:
        return chunk.count(b"\n", 0, error.start), "the text is not UTF-8. Give its --encoding."
    starts, rows = records(chunk.splitlines(keepends=True), dialect)
    for start, row in zip(starts, rows, strict=True):
        if len(row) != width and any(row):
            cause = "The row is cut off or lacks a cell"
            if len(row) > width:
                cause = f"A cell may hold {dialect.separator!r} without quotes"
            return start, (
                f"there are {counted(len(row), 'field')} where the table has {width}. {cause}; "
                "correct it, or pass --separator or --header if the table was misjudged."
            )
    return starts[-1], "a quote is never closed. The file may be cut off."


def _has_short_rows(
    text: bytes, dialect: Dialect, columns: Mapping[str, pa.Array], n_rows: int
) -> bool:
    """Polars fills a short row with nulls in silence, so the separators are counted."""
    found = np.count_nonzero(np.frombuffer(text, np.uint8) == ord(dialect.separator))
    expected = n_rows * (len(columns) - 1)
    if b'"' in text:
        texts = (column for column in columns.values() if pa.types.is_string(column.type))
        expected += sum(
            pc.sum(pc.count_substring(c, dialect.separator)).as_py() or 0 for c in texts
        )
    return bool(found != expected)
