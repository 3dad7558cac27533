"""The signs that separate a text file's fields."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from slicewise.data.files.cells import is_number
from slicewise.data.files.layout import usual_width

# In order of preference: commas also occur inside the fields of files separated otherwise.
_SEPARATORS = "\t;|,"
# Stands for the separator of a file that has one column.
_NONE = "\x1f"
_EUROSTAT_KEYS = re.compile(rb"(\w+,)+\w+\\\w+\s*\t")

csv.field_size_limit(2**30)


@dataclass(frozen=True)
class Dialect:
    """`padded` if spaces follow the separators; `packed` if commas split the first field."""

    separator: str
    padded: bool = False
    packed: bool = False

    def regular(self, text: bytes) -> bytes:
        """The text as plain CSV, with its lines where they were."""
        if self.packed:
            return text.replace(b",", b"\t")
        if self.padded and b' "' in text:
            sign = re.escape(self.separator.encode())
            return re.sub(rb'("[^"]*")|(?<=' + sign + rb") +", rb"\1", text)
        return text


def find_dialect(lines: Sequence[bytes], separator: str | None) -> Dialect:
    if separator in (None, "\t") and lines and _EUROSTAT_KEYS.match(lines[0]):
        return Dialect("\t", packed=True)
    separator = separator or _separator(lines)
    sign = separator.encode()
    filled = [line for line in lines if sign in line]
    return Dialect(separator, padded=all(sign + b" " in line for line in filled[-3:]))


def records(lines: Sequence[bytes], dialect: Dialect) -> tuple[list[int], list[list[str]]]:
    """The line on which each row starts (counted from 0), and its trimmed cells."""
    texts = (dialect.regular(line).decode(errors="replace") for line in lines)
    reader = csv.reader(
        (text.rstrip("\r\n").replace("\r", " ") + "\n" for text in texts),
        delimiter=dialect.separator,
    )
    starts, rows = [0], []
    for row in reader:
        rows.append(list(map(str.strip, row)))
        starts.append(reader.line_num)
    return starts[:-1], rows


def _separator(lines: Sequence[bytes]) -> str:
    text = b"".join(lines)
    if declared := re.match(rb"sep=([\t -~])\r?\n", text):
        return declared[1].decode()
    signs = [sign for sign in _SEPARATORS if sign.encode() in text]
    tables = {sign: _filled_rows(lines, sign) for sign in signs}
    best = max(tables, key=lambda sign: _regularity(tables[sign]), default=_NONE)
    if best == _NONE or not _regularity(tables[best]):
        return _NONE
    if best == "," and len(tables[best][0]) == 1:
        # One column of numbers with decimal commas.
        return _NONE if all(is_number(row[0]) for row in _filled_rows(lines, _NONE)[1:]) else best
    return best


def _filled_rows(lines: Sequence[bytes], sign: str) -> list[list[str]]:
    return [row for row in records(lines, Dialect(sign, padded=True))[1] if row not in ([], [""])]


def _regularity(rows: Sequence[Sequence[str]]) -> float:
    width = usual_width(rows) if rows else 0
    return sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0
