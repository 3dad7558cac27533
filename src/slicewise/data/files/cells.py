"""How statistical offices and spreadsheets spell numbers, dates and missing values."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

NO_TEXT = ("", "NA", "N/A", "#N/A", "NULL", "NaN", "..", ":")
NO_NUMBER = (
    *NO_TEXT,
    *("na", "n/a", "N.A.", "n.a.", "n.a", "nan", "NAN", "null", "Null", "None", "none", "<NA>"),
    *(".", "...", "…", "-", "--", "–", "—", "?", "x", "X", "b.d.", "n.d.", "\\N", "(NA)", "(X)"),
    ": m",
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
TRUE, FALSE = ("true", "True", "TRUE"), ("false", "False", "FALSE")
UNITS = ("%", "$", "€", "£", "zł")

# Eurostat's flags. "k" and "m" are absent, since after a number they may mean thousand or million.
_LETTERS = "bcdefinprsuz"
FLAG = rf"( [{_LETTERS}]{{1,4}}| [a-z]{{0,3}}@[CN]| ?\([{_LETTERS}]{{1,4}}\)| ?\*{{1,3}})$"
# A number that is a thousand times larger under one decimal mark than under the other.
TWO_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_SPACES = "[ \u00a0\u202f\u2009'’]"
_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: rf"^[-+]?((\d+|[1-9]\d{{0,2}}(([{other}]\d{{3}})+|({_SPACES}\d{{3}})+))([{mark}]\d*)?"
    rf"|[{mark}]\d+)([eE][-+]?\d+)?$|^[-+]?([iI]nf|INF|[iI]nfinity)$"
    for mark, other in _OTHER.items()
}
_ANY_NUMBER = re.compile("|".join(_NUMBER.values()))
_DECORATION = re.compile(rf"{FLAG}|\s?({'|'.join(map(re.escape, UNITS))})\s?|^\((?=.*\)$)|\)$|^−")
_NOTHING = pa.scalar(None, pa.string())


def is_number(cell: str) -> bool:
    """Whether one cell is a number in any spelling."""
    return _ANY_NUMBER.match(cell) is not None or bool(_ANY_NUMBER.match(_DECORATION.sub("", cell)))


def is_word(cell: str) -> bool:
    return cell not in NO_NUMBER and not is_number(cell) and re.sub(FLAG, "", cell) != ":"


def blanked(cells: pa.Array, markers: Collection[str]) -> pa.Array:
    """The cells, with null for each of the markers."""
    return pc.if_else(pc.is_in(cells, pa.array(markers, pa.string())), _NOTHING, cells)


def unflagged(cells: pa.Array) -> pa.Array:
    # Patterns are slow, and most cells end in a digit. To replace is slower still than to match.
    trimmed = pc.ascii_rtrim(cells, f" {_LETTERS}CN)*")
    flagged = pc.not_equal(trimmed, cells).fill_null(False)
    suspects = cells.filter(flagged)
    if not pc.match_substring_regex(suspects, rf"[\d:]( [{_LETTERS}]{{1,4}}| ?\*)$").false_count:
        return trimmed
    return pc.replace_with_mask(cells, flagged, pc.replace_substring_regex(suspects, FLAG, ""))


def undecorated(cells: pa.Array, unit: str) -> pa.Array:
    """The cells without their unit, and with each kind of minus as a leading hyphen."""
    if unit:
        cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, unit, ""))
    negative = r"^(?:[−–](.+)|\(([\d.,]+)\)|([\d.,]+)-)$"
    return pc.replace_substring_regex(cells, negative, r"-\1\2\3")


def spells_number(cells: pa.Array, decimal: str) -> pa.Array:
    return pc.match_substring_regex(cells, _NUMBER[decimal])


def to_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    """Undecorated cells as float64, with null where a cell is no number."""
    cells = pc.if_else(spells_number(cells, decimal), cells, _NOTHING)
    cells = pc.replace_substring_regex(cells, f"[{_OTHER[decimal]}]|{_SPACES}", "")
    return pc.replace_substring(cells, ",", ".").cast(pa.float64())


def plain_numbers(cells: pa.Array, decimal: str) -> pa.Array | None:
    """The cells as float64 if each is a bare number: the quick road, which most columns take."""
    if decimal == ",":
        if count(pc.match_substring(cells, ".")):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    return cast_if_all_fit(cells, pa.float64())


def cast_if_all_fit(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        # A cast that fails is slow, so a few cells go first.
        if len(cells) > 256:
            cells[:16].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def count(mask: pa.Array) -> int:
    return int(mask.true_count)
