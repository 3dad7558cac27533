"""Apply the columns' rules to a batch of cells, and keep account of what that did."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.data.files import cells as spelling
from slicewise.data.files import dates
from slicewise.data.files.cells import blanked, count
from slicewise.data.files.labels import tidied
from slicewise.data.files.layout import Layout
from slicewise.data.files.options import Reading, option
from slicewise.data.files.rules import Rule
from slicewise.data.names import counted, listing
from slicewise.errors import InputError

# Statistics Poland's long layout writes a missing value as 0, with one of these flags beside it.
_FLAG_OF_VALUE = {"Wartosc": "Atrybut", "Wartość": "Atrybut", "Value": "Attribute"}
_NO_DATA_FLAGS = ("x", "n", "-")
_NO_NUMBER = pa.scalar(None, pa.float64())
# Below this many rows, the calls that convert a column cost more than its cells.
_SHORT = 1_000


class Surprise(Exception):
    """Cells that their columns' rules do not cover: the position of the first in each column."""

    def __init__(self, positions: Mapping[str, int]) -> None:
        self.positions = positions
        self.name = min(positions, key=positions.__getitem__)
        self.position = positions[self.name]

    def as_error(
        self, cells: Mapping[str, pa.Array], rules: Mapping[str, Rule], place: str
    ) -> InputError:
        rule = rules[self.name]
        word = cells[self.name][self.position].as_py().strip()
        held = {"date": "dates", "boolean": "true and false"}.get(rule.kind, "numbers")
        if rule.decimal and spelling.is_number(word) and ("." in word or "," in word):
            held += f" with the decimal mark {rule.decimal!r}"
        return InputError(
            f"Column {self.name!r} holds {held}, but {word!r} in {place}. Correct that cell, or "
            f"pass {option('missing', word)} if it means no value, or {option('text', self.name)} "
            "if the column holds labels."
        )


@dataclass
class Account:
    """What became of the cells of one or more batches."""

    counts: Counter[str] = field(default_factory=Counter)
    markers: set[str] = field(default_factory=set)
    slips: set[str] = field(default_factory=set)

    def add(self, other: "Account") -> None:
        self.counts += other.counts
        self.markers |= other.markers
        self.slips |= other.slips

    def sentences(self, rules: Mapping[str, Rule]) -> list[str]:
        counts, lines = self.counts, []
        if counts["empty"]:
            lines.append(f"Left out {counted(counts['empty'], 'row')} with no value at all.")
        if markers := sorted(self.markers - {""}):
            lines.append(f"Read {listing(map(repr, markers))} as missing.")
        if self.slips:
            lines.append(f"Read {listing(sorted(self.slips))}; --text keeps a column as typed.")
        if counts["declared"]:
            lines.append(f"Read {counted(counts['declared'], 'number')} as missing, as asked.")
        if counts["flagged"]:
            lines.append(f"Dropped the flags of {counted(counts['flagged'], 'number')}.")
        if counts["no data"]:
            lines.append(f"Read {counted(counts['no data'], 'zero')} flagged 'no data' as missing.")
        if counts["zeros"]:
            lines.append(
                f"Kept {counted(counts['zeros'], 'zero')}, though Statistics Poland's wide layout "
                "also writes 0 for no data; --missing 0 reads them as missing."
            )
        for unit in spelling.UNITS:
            if names := [name for name, rule in rules.items() if rule.unit == unit]:
                lines.append(f"Dropped the sign {unit} from {listing(names)}.")
        if names := [name for name, rule in rules.items() if rule.date_format == dates.TWO_WAY]:
            lines.append(
                f"Kept {listing(names)} as text, since the day could come first or second; "
                "--dates dmy or --dates mdy settles it."
            )
        return lines


def convert(
    columns: Mapping[str, pa.Array], rules: Mapping[str, Rule], layout: Layout, reading: Reading
) -> tuple[pa.RecordBatch, Account]:
    """Typed columns from columns of text, or of numbers that a parser has already read."""
    account = Account()
    columns = {**columns, **_in_bulk(columns, rules, account)}
    typed, uncovered = {}, {}
    for name, rule in rules.items():
        try:
            typed[name] = _column(name, columns[name], rule, account)
        except Surprise as surprise:
            uncovered[name] = surprise.position
    if uncovered:
        raise Surprise(uncovered)
    numeric = [name for name, rule in rules.items() if rule.kind == "number"]
    for decimal in {rules[name].decimal for name in numeric} if reading.markers else ():
        declared = spelling.to_numbers(pa.array(reading.markers), decimal or ".").drop_null()
        for name in (name for name in numeric if rules[name].decimal == decimal):
            hits = pc.is_in(typed[name], declared)
            account.counts["declared"] += count(hits)
            typed[name] = pc.if_else(hits, _NO_NUMBER, typed[name])
    for name in layout.nameless:
        if rules[name].kind == "blank":
            del typed[name]
    batch = pa.record_batch(typed)
    if all(column.null_count for column in typed.values()):
        filled = np.logical_or.reduce([np.asarray(c.is_valid()) for c in typed.values()])
        account.counts["empty"] += int(np.count_nonzero(~filled))
        batch = batch.filter(filled)
    return _mind_polish_zeros(batch, account), account


def _in_bulk(
    columns: Mapping[str, pa.Array], rules: Mapping[str, Rule], account: Account
) -> dict[str, pa.Array]:
    """Short columns of numbers, converted as one where they share a rule that covers them all."""
    alike = defaultdict(list)
    for name, cells in columns.items():
        is_numeric = rules[name].kind in ("number", "blank")
        if is_numeric and len(cells) < _SHORT and isinstance(cells, pa.StringArray):
            alike[rules[name]].append(name)
    typed: dict[str, pa.Array] = {}
    for rule, names in alike.items():
        with suppress(Surprise):  # Taken one by one, the columns will tell which is at fault.
            numbers = _column("", pa.concat_arrays([columns[n] for n in names]), rule, account)
            size = len(numbers) // len(names)
            typed |= {name: numbers.slice(j * size, size) for j, name in enumerate(names)}
    return typed


def _column(name: str, cells: pa.Array, rule: Rule, account: Account) -> pa.Array:
    if isinstance(cells, pa.DoubleArray):
        return cells
    if rule.kind == "text":
        return _by_distinct(cells, lambda written: _labels(name, written, rule, account))
    if rule.may_be_code:
        _refuse(name, pc.and_(pc.starts_with(cells, "0"), _is_padded(cells)))
    if rule.plain and (numbers := _plain(cells, rule)) is not None:
        return numbers
    if (times := dates.plain_dates(cells, rule.date_format)) is not None:
        return times
    trimmed = pc.utf8_trim_whitespace(cells)
    bare = trimmed if rule.plain or rule.kind == "date" else spelling.unflagged(trimmed)
    values = blanked(bare, rule.missing)
    if values.null_count > cells.null_count:
        account.markers.update(bare.filter(values.is_null()).drop_null().unique().to_pylist())
    account.counts["flagged"] += count(pc.not_equal(values, trimmed))
    typed = _values(values, rule)
    if typed.null_count > values.null_count:
        _refuse(name, pc.and_(typed.is_null(), values.is_valid()))
    return typed


def _by_distinct(cells: pa.Array, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    coded = cells.dictionary_encode()
    values = function(coded.dictionary)
    return cells if values.equals(coded.dictionary) else values.take(coded.indices)


def _labels(name: str, written: pa.Array, rule: Rule, account: Account) -> pa.Array:
    labels, slips = tidied(blanked(pc.utf8_trim_whitespace(written), rule.missing), rule.spellings)
    account.slips.update(f"{slip!r} as {label!r} in {name}" for slip, label in slips.items())
    return labels


def _values(values: pa.Array, rule: Rule) -> pa.Array:
    if rule.kind == "blank":
        return pa.nulls(len(values), pa.float64())
    if rule.kind == "date":
        return _by_distinct(values, lambda written: dates.to_dates(written, rule.date_format))
    if rule.kind == "boolean":
        places = pc.index_in(values, pa.array(spelling.TRUE + spelling.FALSE))
        return pc.less(places, len(spelling.TRUE)).cast(pa.float64())
    if (numbers := _plain(values, rule)) is not None:
        return numbers
    bare = spelling.undecorated(values, rule.unit)
    numbers = spelling.to_numbers(bare, rule.decimal or ".")
    if not rule.decimal:
        # The first mark in a file of whole numbers is new evidence, not something to guess at.
        return pc.if_else(pc.match_substring_regex(bare, "[.,]"), _NO_NUMBER, numbers)
    if rule.unit == "%":
        # Among percentages, a bare 0.5 may mean 0.5% or 50%.
        is_clear = pc.or_(pc.match_substring(values, "%"), pc.equal(numbers, 0))
        return pc.if_else(is_clear, numbers, _NO_NUMBER)
    return numbers


def _plain(cells: pa.Array, rule: Rule) -> pa.Array | None:
    if rule.unit or (not rule.decimal and count(pc.match_substring(cells, "."))):
        return None
    return spelling.plain_numbers(cells, rule.decimal)


def _is_padded(cells: pa.Array) -> pa.Array:
    return pc.and_(pc.ascii_is_decimal(cells), pc.greater(pc.binary_length(cells), 1))


def _refuse(name: str, bad: pa.Array) -> None:
    if count(bad):
        raise Surprise({name: pc.index(bad, True).as_py()})


def _mind_polish_zeros(batch: pa.RecordBatch, account: Account) -> pa.RecordBatch:
    names = batch.schema.names
    if names[:2] not in (["Kod", "Nazwa"], ["Code", "Name"]):
        return batch
    for value, flag in _FLAG_OF_VALUE.items():
        if value in names and flag in names and pa.types.is_floating(batch[value].type):
            flags = batch[flag].cast(pa.string()).fill_null("")
            absent = pc.and_(pc.is_in(flags, pa.array(_NO_DATA_FLAGS)), pc.equal(batch[value], 0))
            account.counts["no data"] += count(absent)
            numbers = pc.if_else(absent, _NO_NUMBER, batch[value])
            batch = batch.set_column(names.index(value), value, numbers)
            return batch.set_column(names.index(flag), flag, flags)
    measures = [batch[name] for name in names[2:] if name.endswith("]")]
    numeric = [column for column in measures if pa.types.is_floating(column.type)]
    account.counts["zeros"] += sum(count(pc.equal(column, 0)) for column in numeric)
    return batch
