"""Settle, from a sample of its cells, what each column holds and how it is spelled."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.data.files import cells as spelling
from slicewise.data.files import dates
from slicewise.data.files.cells import blanked, count
from slicewise.data.files.labels import Spellings, known_spellings, usual_spellings
from slicewise.data.files.layout import Layout
from slicewise.data.files.options import Reading, option
from slicewise.data.files.plain import Tally, tally_plain
from slicewise.errors import InputError

# Whole numbers with more digits than float64 keeps are identifiers, unless they are round.
MOST_DIGITS = 15
_MOST_STEPS = 10


@dataclass(frozen=True)
class Rule:
    """How one column's cells become values.

    A "blank" column has shown no value yet. `plain` numbers have no flag, unit or thousands mark.
    A column of numbers `may_be_code` if all have the same length, so that a leading zero further
    down would make them text. `decimal` is empty where nothing in the file shows the mark.
    """

    kind: Literal["number", "boolean", "date", "text", "blank"]
    missing: tuple[str, ...] = spelling.NO_NUMBER
    decimal: str = ""
    unit: str = ""
    plain: bool = False
    may_be_code: bool = False
    date_format: str = ""
    spellings: Spellings = ()

    @property
    def is_bare(self) -> bool:
        """Whether a parser may read the cells as numbers, without a look at their spelling."""
        return self.plain and not self.may_be_code

    def extends(self, earlier: "Rule") -> bool:
        """Whether every cell that the earlier rule covered keeps its value under this one."""
        if self.kind != "number" or earlier.kind not in ("number", "blank"):
            return self == earlier
        same_unit = earlier.kind == "blank" or earlier.unit == self.unit
        return same_unit and earlier.decimal in ("", self.decimal)


@dataclass(frozen=True)
class _Evidence:
    """A column's rule so far, the cells that prove each decimal mark, and those that fit both."""

    rule: Rule
    proofs: Mapping[str, int] = field(default_factory=dict)
    two_way: pa.Array = ()
    has_whole: bool = False
    has_words: bool = False


class Sample:
    """Some cells of each column, as text with null for empty, and what they show."""

    def __init__(self, reading: Reading, layout: Layout, separator: str, source: str) -> None:
        self.reading, self.layout, self.separator, self.source = reading, layout, separator, source
        self.as_text = set(reading.asked_as_text(layout.names))
        self.known = reading.known_columns(set(layout.names))
        self.number = Rule("number", (*spelling.NO_NUMBER, *reading.markers), plain=True)
        self.cells: dict[str, pa.Array] = {}
        self.found: dict[str, _Evidence] = {}

    def settle(self, further: Mapping[str, pa.Array]) -> dict[str, Rule]:
        """The rule of each column, once these cells have joined the sample."""
        for name, cells in further.items():
            self.cells[name] = (
                pa.concat_arrays([self.cells[name], cells]) if name in self.cells else cells
            )
        # A first column without a heading holds the row names of R or pandas.
        first = self.layout.names[0]
        if first in self.layout.nameless and len(self.cells[first].drop_null()):
            self.as_text.add(first)
        if first in further and _are_row_labels(self.cells[first], self.number.missing):
            self.as_text.add(first)
        others = {name: self.cells[name] for name in further if name not in self.as_text}
        tallies = tally_plain(others, self.number.missing)
        for name in further:
            if (tally := tallies.get(name)) and not _may_be_identifier(tally):
                self.found[name] = _of_tally(tally, self.number)
            else:
                cells = self.cells[name].drop_null()
                self.found[name] = _examine(cells, self.number, self.reading, name in self.as_text)
        totals = {mark: sum(e.proofs.get(mark, 0) for e in self.found.values()) for mark in ".,"}
        return {name: self._rule(name, totals) for name in self.found}

    def _rule(self, name: str, totals: Mapping[str, int]) -> Rule:
        evidence = self.found[name]
        if levels := self.known.get(name):
            missing = (*(s for s in spelling.NO_TEXT if s not in levels), *self.reading.markers)
            return Rule("text", missing, spellings=known_spellings(levels))
        if evidence.has_words and self.reading.known is not None and name not in self.known:
            return _text_rule(self.cells[name], self.reading)  # The model has no use for it.
        if evidence.rule.kind != "number":
            return evidence.rule
        if dates.are_serial(name, self.cells[name]):
            return Rule("date", evidence.rule.missing, date_format=dates.SERIAL)
        decimal = self.reading.decimal or _decimal(evidence, totals)
        if not decimal and len(evidence.two_way):
            decimal = _customary_decimal(evidence, self.separator, name, self.source)
        return _changed(evidence.rule, decimal=decimal)


# The columns of a wide file share a few rules.
_changed = lru_cache(maxsize=64)(replace)


def _are_row_labels(cells: pa.Array, missing: tuple[str, ...]) -> bool:
    """Whether rising numbers end in a word, as the rows of a cross-table with margins do."""
    last = (cells[-1].as_py() or "").strip() if len(cells) > 2 else ""
    if not last[:1].isalpha() or last in missing or spelling.is_number(last):
        return False
    numbers = spelling.to_numbers(cells[:-1], ".")
    return numbers.null_count <= 1 and bool((np.diff(numbers.drop_null()) > 0).all())


def _may_be_identifier(tally: Tally) -> bool:
    return tally.n_whole == tally.n_cells and tally.shortest > MOST_DIGITS


def _of_tally(tally: Tally, number: Rule) -> _Evidence:
    """What `_examine` would find in a column of bare numbers."""
    may_be_code = tally.n_whole == tally.n_cells and 1 < tally.shortest == tally.longest
    proofs = {tally.mark: tally.n_marked - len(tally.two_way)}
    rule = _changed(number, may_be_code=True) if may_be_code else number
    return _Evidence(rule, proofs, tally.two_way, tally.n_whole > 0)


def _decimal(evidence: _Evidence, totals: Mapping[str, int]) -> str:
    """The column's own mark, unless a few typing slips could account for it; then the file's."""
    own = {mark: evidence.proofs.get(mark, 0) for mark in totals}
    if own["."] != own[","] and max(own.values()) > len(evidence.two_way) / 10:
        return max(own, key=own.__getitem__)
    others = {mark: totals[mark] - own[mark] for mark in totals}
    if others["."] != others[","]:
        return max(others, key=others.__getitem__)
    return "." if own["."] else ""


def _customary_decimal(evidence: _Evidence, separator: str, name: str, source: str) -> str:
    two_way = evidence.two_way.to_pylist()
    commas = [value for value in two_way if "," in value]
    # A program that wrote 2.5 as 2.500 would not write 203 as 203.
    looks_grouped = evidence.has_whole and any(value.endswith("0") for value in two_way)
    if not commas and separator != ";" and not looks_grouped:
        return "."
    value = (commas or two_way)[0]
    mark, other = ",." if commas else ".,"
    raise InputError(
        f"Column {name!r} of {source} holds {value!r}, which can be read two ways. Pass "
        f"{option('decimal', mark)} if it means {float(value.replace(',', '.')):g}, or "
        f"{option('decimal', other)} if it means {value.replace(mark, '')}."
    )


def _examine(cells: pa.Array, number: Rule, reading: Reading, as_text: bool) -> _Evidence:
    missing = number.missing
    # Codes keep their leading zeros, also those with a point: 01.1 and 01.10 are two industries.
    is_dotted_code = count(pc.match_substring_regex(cells, r"^0\d+\.\d{1,3}$")) > 0
    as_text = as_text or (is_dotted_code and not reading.decimal)
    cells = pc.utf8_trim_whitespace(cells)
    written = blanked(cells, missing).drop_null()
    if as_text:
        return _Evidence(_text_rule(written, reading))
    values = blanked(spelling.unflagged(written), missing).drop_null()
    if not len(values):
        only_letters = count(pc.is_in(cells, pa.array(["x", "X"])))
        return _Evidence(_text_rule(cells, reading) if only_letters else Rule("blank", missing))
    if count(pc.is_in(values, pa.array(spelling.TRUE + spelling.FALSE))) == len(values):
        return _Evidence(Rule("boolean", missing))
    return _numbers(written, values, number, reading) or _Evidence(_other_rule(written, reading))


def _numbers(written: pa.Array, values: pa.Array, rule: Rule, reading: Reading) -> _Evidence | None:
    """What the values show if they are numbers, apart from a few stray words."""
    if count(pc.match_substring_regex(values, r"\d|^[-+]?[iI]nf")) < len(values) / 2:
        return None
    units = [u for u in spelling.UNITS if count(pc.match_substring(values, u)) > len(values) / 2]
    unit = units[0] if units else ""
    bare = spelling.undecorated(values, unit)
    point, comma = (spelling.spells_number(bare, mark) for mark in ".,")
    numbers, words = bare.filter(pc.or_(point, comma)), bare.filter(pc.invert(pc.or_(point, comma)))
    if len(numbers) < max(len(words), 1) or len(words.unique()) > max(2, len(values) / 20):
        return None
    digits = values.filter(pc.ascii_is_decimal(values))
    if len(digits) == len(numbers) and len(words) > 2 and len(values.unique()) <= _MOST_STEPS:
        return None  # A scale such as 1, 2, 3 and 4+.
    if len(digits) == len(numbers):
        rule = _digits_rule(digits, rule, reading)
    if rule.kind == "text":
        return _Evidence(rule)
    plain = written.equals(bare) and any(
        spelling.plain_numbers(written, mark) is not None for mark in ".,"
    )
    proofs = {".": count(pc.and_not(point, comma)), ",": count(pc.and_not(comma, point))}
    two_way = numbers.filter(pc.match_substring_regex(numbers, spelling.TWO_WAY))
    rule = replace(rule, unit=unit, plain=plain)
    return _Evidence(rule, proofs, two_way, bool(len(digits)), bool(len(words)))


def _digits_rule(digits: pa.Array, number: Rule, reading: Reading) -> Rule:
    lengths = pc.binary_length(digits).to_numpy()
    padded = np.asarray(pc.starts_with(digits, "0")) & (lengths > 1)
    is_too_long = lengths.min() > MOST_DIGITS and pc.ends_with(digits, "00").false_count
    if padded.any() or is_too_long:
        return _text_rule(digits, reading)
    return replace(number, may_be_code=bool(1 < lengths.min() == lengths.max()))


def _other_rule(values: pa.Array, reading: Reading) -> Rule:
    format = dates.date_format(values.unique(), reading.dates)
    if format in (None, dates.TWO_WAY):
        rule = _text_rule(values, reading)
        return replace(rule, date_format=format or "", spellings=usual_spellings(values))
    return Rule("date", (*spelling.NO_NUMBER, *reading.markers), date_format=format)


def _text_rule(values: pa.Array, reading: Reading) -> Rule:
    # Among country codes NA is Namibia, and among continents North America.
    codes = pc.match_substring_regex(values, "^[A-Z]{2}$")
    keeps_na = count(codes) > len(values) / 2
    missing = [sign for sign in spelling.NO_TEXT if sign != "NA" or not keeps_na]
    return Rule("text", (*missing, *reading.markers))
