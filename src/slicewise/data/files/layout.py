"""Find a table among the titles, header rows and footers of a file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from slicewise.data.files import header
from slicewise.data.files.cells import is_number, is_word
from slicewise.data.files.header import Row, filled, label_of, measures_of
from slicewise.data.names import counted, listing
from slicewise.errors import InputError

HEAD_ROWS, TAIL_ROWS = 100, 60
_TOTAL = re.compile(r"((grand )?totals?|sum[am]?e?|razem|ogółem|(ins)?gesamt):?", re.IGNORECASE)
_FRED_CODES = ("transform:", "transform", "factors")


@dataclass(frozen=True)
class Layout:
    """Where the data begin, and the name of each field of a row.

    `numeric` are the positions of the fields that mostly hold numbers. `nameless` are the names
    given to fields that had none. `categories` are words like "Total" that label ordinary rows.
    """

    names: tuple[str, ...]
    first_row: int
    numeric: frozenset[int]
    nameless: tuple[str, ...]
    categories: frozenset[str]
    notes: tuple[str, ...]


def find_layout(
    rows: Sequence[Row], lines: Sequence[int], header_line: int | None, source: str
) -> Layout:
    """The layout of a table whose first rows, trimmed, start on these `lines` (counted from 1)."""
    if not any(map(any, rows)):
        raise InputError(f"{source} is empty.")
    top = next((i for i, n in enumerate(lines) if n >= (header_line or 0) and any(rows[i])), None)
    if top is None:
        raise InputError(f"{source} has nothing from line {header_line} on, which --header names.")
    body = list(filter(any, rows[top:]))
    width = usual_width(body)
    numeric = _numeric_fields(body[len(body) // 3 + 1 :], width)
    notes: list[str] = []
    main = top
    if header_line is None:
        main = header.main_row(rows, numeric, width)
        top = header.top_row(rows, main)
        if top < main and header.looks_like_data(rows[main], rows[main + 1 :], numeric):
            main -= 1  # A header that leaves many columns without a name.
        notes += _check_header(rows[main], rows[main + 1 :], numeric, lines[main], source)
    end = top if header_line == 0 else header.end_row(rows, main, numeric, width)
    headings, unused = header.column_names(rows[top:end], rows[end:], width)
    if above := sum(map(any, rows[:top])):
        notes.append(f"Left out {counted(above, 'line')} above the header.")
    if unused:
        others = listing(lines[top + i] for i in unused)
        notes.append(f"Left out further header text on line{'s' * bool(unused[1:])} {others}.")
    while end < len(rows) and (not any(rows[end]) or _holds_codes(rows[end])):
        if any(rows[end]):
            notes.append(f"Left out line {lines[end]} ({rows[end][0]!r}), which holds codes.")
        end += 1
    names = header.distinct(headings)
    if renamed := [name for name, heading in names.items() if heading not in ("", name)]:
        notes.append(f"Renamed repeated column names to {listing(renamed)}.")
    nameless = tuple(name for name, heading in names.items() if not heading)
    totals = Counter(filter(_TOTAL.fullmatch, map(label_of, rows[end:])))
    categories = frozenset(label for label, times in totals.items() if times > 1)
    return Layout(tuple(names), end, numeric, nameless, categories, tuple(notes))


def find_footer(rows: Sequence[Row], layout: Layout) -> tuple[int, list[str]]:
    """How many of the table's last rows are data, and a note on the others."""
    end = len(rows)
    for position in reversed(range(len(rows))):
        row = rows[position]
        if not any(row):
            end = position if end == position + 1 else end
        elif _is_note(row, layout):
            end = position
        elif not _is_sparse(row, layout):
            break
        elif position and not any(rows[position - 1]) and layout.numeric:
            end = position
    notes = []
    if below := sum(map(any, rows[end:])):
        notes.append(f"Left out {counted(below, 'line')} of notes below the table.")
    label = label_of(rows[end - 1]) if end > 1 else ""
    recurs = label in layout.categories or label in map(label_of, rows[: end - 1])
    if _TOTAL.fullmatch(label) and layout.numeric and not recurs:
        return end - 1, [f"Left out the last row ({label!r}), which holds totals.", *notes]
    return end, notes


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields. Rows of one or two may be titles, and weigh less."""
    tally = Counter(map(len, rows))
    return max(tally, key=lambda width: (tally[width] * min(width, 3), width))


def _numeric_fields(body: Sequence[Row], width: int) -> frozenset[int]:
    whole = [row for row in body if len(row) == width]
    numeric = set()
    for j, cells in enumerate(zip(*whole, strict=True)):
        # A few cells settle a field, and a wide table has many.
        some = list(filter(None, cells))[:5]
        if sum(map(is_number, some)) > len(some) / 2 or _outnumber_words(cells):
            numeric.add(j)
    return frozenset(numeric)


def _outnumber_words(cells: Row) -> bool:
    return not all(map(is_word, cells[:5])) and sum(map(is_number, cells)) > sum(
        map(is_word, cells)
    )


def _check_header(
    row: Row, below: Sequence[Row], numeric: frozenset[int], line: int, source: str
) -> list[str]:
    """Refuse a first row that is data, and own up to taking a row of other numbers for names."""
    measures = measures_of(row, numeric)
    if header.looks_like_data(row, below, numeric):
        raise InputError(
            f"{source} seems to have no header: line {line} holds the number {measures[0]}. "
            f"Pass --header 0 if the columns have no names, or --header {line} if these are."
        )
    are_years = measures[1:] and all(re.fullmatch(header.YEAR, cell) for cell in measures)
    if measures and row[0] and all(map(is_number, measures)) and not are_years:
        return [f"Took the numbers on line {line} for names; --header 0 reads them as data."]
    return []


def _holds_codes(row: Row) -> bool:
    """Whether this is the row in which FRED-MD and FRED-QD say how to transform each series."""
    return row[0].lower() in _FRED_CODES and all(len(cell) <= 1 for cell in row[1:])


def _is_sparse(row: Row, layout: Layout) -> bool:
    measures = measures_of(row, layout.numeric)
    return filled(row) <= min(2, len(layout.names)) and not any(map(is_number, measures))


def _is_note(row: Row, layout: Layout) -> bool:
    label = label_of(row)
    is_short = len(row) < len(layout.names)
    if header.NOTE.match(label):
        return is_short or not any(map(is_number, measures_of(row, layout.numeric)))
    is_prose = " " in label and is_word(label) and filled(row) == 1 < len(layout.names)
    return is_prose and (0 in layout.numeric or (is_short and len(label.split()) > 4))
