"""Split a chunk of CSV into columns: as text for any chunk, or as numbers for a clean one."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
from pyarrow import csv

from slicewise.data.files.dialect import Dialect, records
from slicewise.data.files.rules import Rule
from slicewise.data.names import counted


class Malformed(Exception):
    """A chunk is not regular CSV, or not of the types expected; `find_fault` says where."""


def as_text(chunk: bytes, dialect: Dialect, names: Sequence[str]) -> dict[str, pa.Array]:
    """The chunk's cells as text, with null for empty."""
    types = dict.fromkeys(names, pa.string())
    return _parsed(chunk, dialect, types, null_values=[""], strings_can_be_null=True)


def as_typed(
    chunk: bytes, dialect: Dialect, rules: Mapping[str, Rule], gaps: Collection[str]
) -> dict[str, pa.Array]:
    """The chunk with its plain numbers already read, and with null for `gaps` among them."""
    mark = "," if any(rule.decimal == "," for rule in rules.values()) else "."
    marks = {mark} if mark.encode() in chunk else {mark, ""}
    types = {
        name: pa.float64() if rule.is_bare and rule.decimal in marks else pa.string()
        for name, rule in rules.items()
    }
    return _parsed(chunk, dialect, types, null_values=["", *gaps], decimal_point=mark)


def _parsed(
    chunk: bytes, dialect: Dialect, types: Mapping[str, pa.DataType], **conversion: object
) -> dict[str, pa.Array]:
    if not chunk or chunk.isspace():
        return {name: pa.array([], kind) for name, kind in types.items()}
    text = dialect.regular(chunk)
    blank = f" \t{dialect.separator}"
    try:
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=[*types], use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
            ),
            csv.ConvertOptions(column_types=types, **conversion),
        )
    except pa.ArrowInvalid:
        raise Malformed from None
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    # An unclosed quote in the last field takes in every row below it.
    if table.num_rows and isinstance(last := columns[-1][-1].as_py(), str):
        is_open = last and text.endswith(b'"' + last.replace('"', '""').encode())
        if is_open and text.count(b'"') % 2:
            raise Malformed
    return dict(zip(types, columns, strict=True))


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
