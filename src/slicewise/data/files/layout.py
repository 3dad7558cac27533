"""Find a table among the titles, header rows and footers of a file or a sheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from slicewise.data.files.cells import is_number, is_word
from slicewise.data.names import counted, listing
from slicewise.errors import InputError

Row = Sequence[str]
HEAD_ROWS, TAIL_ROWS = 100, 60
YEAR = r"(?<![\d.])(?:1[89]|20)\d\d(?![\d])"
_NOTE = re.compile(
    r"(sources?|notes?|footnotes?|źród[łl]\w+|uwag[ai]|quelle|fuente)\s*:|data from |last updated"
    r"|# |\*+\s*\w|©|```",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"((grand )?totals?|sum|suma|summe|razem|ogółem|(ins)?gesamt):?", re.IGNORECASE)
_FRED_CODES = ("transform:", "transform", "factors")


@dataclass(frozen=True)
class Layout:
    """Where the data begin, and the name of each field of a row.

    `numeric` are the positions of the fields that mostly hold numbers. `nameless` are the names
    given to fields that had none. `labels` are the totals' labels that occur as ordinary values.
    """

    names: tuple[str, ...]
    first_row: int
    numeric: frozenset[int]
    nameless: tuple[str, ...]
    labels: frozenset[str]
    notes: tuple[str, ...]


def find_layout(
    rows: Sequence[Row], lines: Sequence[int], header: int | None, source: str
) -> Layout:
    """The layout of a table whose first rows, trimmed, start on these `lines` (counted from 1)."""
    if not any(map(any, rows)):
        raise InputError(f"{source} is empty.")
    start = 0 if not header else next((i for i, n in enumerate(lines) if n >= header), len(rows))
    body = [row for row in rows[start:] if any(row)]
    if not body:
        raise InputError(f"{source} has nothing on or after line {header}, which --header names.")
    width = usual_width(body)
    numeric = _numeric_fields(body[len(body) // 3 + 1 :][-20:], width)
    if header is None:
        start, stop = _header_span(rows, lines, numeric, width, source)
    else:
        stop = start + bool(header)
    if header != 0:
        while stop < len(rows) - 1 and _continues_header(rows[stop], numeric, width):
            stop += 1
    names, unused = _names(rows[start:stop], rows[stop:], width)
    notes = []
    if above := sum(map(any, rows[:start])):
        notes.append(f"Left out {counted(above, 'line')} above the header.")
    if unused:
        others = listing(lines[start + i] for i in unused)
        notes.append(f"Left out the further header text on line {others}.")
    while stop < len(rows) and (not any(rows[stop]) or rows[stop][0].lower() in _FRED_CODES):
        if any(rows[stop]):
            notes.append(f"Left out line {lines[stop]} ({rows[stop][0]!r}), which holds codes.")
        stop += 1
    unique, nameless = _distinct(names, notes)
    totals = Counter(_label(row) for row in rows[stop:-1] if _TOTAL.fullmatch(_label(row)))
    labels = frozenset(label for label, times in totals.items() if times > 1)
    return Layout(unique, stop, numeric, nameless, labels, tuple(notes))


def find_footer(rows: Sequence[Row], layout: Layout) -> tuple[int, list[str]]:
    """How many of the table's last rows are data, and a note on the others."""
    end = len(rows)
    for position in reversed(range(len(rows))):
        row = rows[position]
        if not any(row):
            end = position if end == position + 1 else end
        elif _is_note(row, layout) or (
            _is_sparse(row, layout) and position and not any(rows[position - 1])
        ):
            end = position
        elif not _is_sparse(row, layout):
            break
    notes = []
    if below := sum(map(any, rows[end:])):
        notes.append(f"Left out {counted(below, 'line')} of notes below the table.")
    label = _label(rows[end - 1]) if end > 1 else ""
    recurs = label in layout.labels or any(label in row for row in rows[: end - 1])
    if _TOTAL.fullmatch(label) and not recurs:
        return end - 1, [f"Left out the last row ({label!r}), which holds totals.", *notes]
    return end, notes


def usual_width(rows: Sequence[Row]) -> int:
    """The number of fields that covers most cells."""
    tally = Counter(map(len, rows))
    return max(tally, key=lambda width: (tally[width] * min(width, 3), width))


def _numeric_fields(body: Sequence[Row], width: int) -> frozenset[int]:
    # A few cells settle a field, and a wide table has many.
    whole = [row for row in body if len(row) == width][: max(5, 400 // width)]
    fields = enumerate(zip(*whole, strict=True))
    return frozenset(j for j, cells in fields if sum(map(is_number, cells)) > _n_words(cells))


def _n_words(cells: Row) -> int:
    return sum(map(is_word, cells))


def _filled(row: Row) -> int:
    return len(row) - list(row).count("")


def _label(row: Row) -> str:
    return next(filter(None, row), "")


def _measures(row: Row, numeric: frozenset[int]) -> list[str]:
    return [cell for j, cell in enumerate(row) if cell and j in numeric]


def _header_span(
    rows: Sequence[Row], lines: Sequence[int], numeric: frozenset[int], width: int, source: str
) -> tuple[int, int]:
    used = max(map(_filled, rows))
    least = min(used, max(2, used // 2 + 1)) if width > 1 else 1
    full = [
        i
        for i, row in enumerate(rows)
        if (_filled(row) >= least or _names_columns(row, used))
        and not (_NOTE.match(row[0]) and (len(row) != width or _filled(row) < used))
    ] or [next(i for i, row in enumerate(rows) if any(row))]
    main = full[0]
    # In a narrow table, lines like "Exported,2024-01-31" are as full as the header below them.
    for i in full[1:]:
        above = [row for row in rows[main:i] if any(row)]
        if any(_filled(row) > 2 and len(row) == width for row in above) or len(above) > 8:
            break
        measures = _measures(rows[i], numeric)
        follows_gap = not any(rows[i - 1]) or all(len(row) != width for row in above)
        is_heading = measures and (_n_words(measures) == len(measures) or _are_periods(measures))
        if follows_gap and is_heading and len(rows[i]) == width and any(map(any, rows[i + 1 :])):
            main = i
    measures = _measures(rows[main], numeric)
    is_data = measures and all(map(is_number, measures)) and not _counts_up(measures)
    if is_data and rows[main][0]:
        raise InputError(
            f"{source} seems to have no header: line {lines[main]} holds the number {measures[0]}. "
            f"Pass --header 0 if the columns have no names, or --header {lines[main]} if these are."
        )
    start = main
    while start and any(rows[start - 1][1:]) and not _is_detail(rows[start - 1], rows[main]):
        start -= 1
    return start, main + 1


def _names_columns(row: Row, used: int) -> bool:
    """Whether this is a header with an empty corner, over a single column."""
    return used == 2 == len(row) and not row[0] and bool(row[1])


def _is_detail(row: Row, header: Row) -> bool:
    return len(row) != len(header) or not any(row[2:])


def _are_periods(cells: Row) -> bool:
    return all(re.fullmatch(YEAR, cell) for cell in cells)


def _counts_up(cells: Row) -> bool:
    """Whether numbers are years, or count columns as in 1, 2, 3."""
    if _are_periods(cells):
        return True
    if len(cells) < 2 or not all(map(str.isdecimal, cells)):
        return False
    return all(int(second) == int(first) + 1 for first, second in pairwise(cells))


def _continues_header(row: Row, numeric: frozenset[int], width: int) -> bool:
    measures = _measures(row, numeric)
    if not measures or len(row) != width:
        return False
    keys_blank = len(measures) == _filled(row)
    if len(measures) > 1 and _are_periods(measures):
        return keys_blank and not row[0]
    words = set(filter(is_word, measures))
    return not any(map(is_number, measures)) and len(words) > (0 if keys_blank else 1)


def _names(header: Sequence[Row], body: Sequence[Row], width: int) -> tuple[list[str], list[int]]:
    """The columns' names, and the header rows that these do not draw on."""
    if not header:
        return [f"x{j + 1}" for j in range(width)], []
    if len(header) == 1 and len(header[0]) == width - 1 and body:
        # R leaves out the heading of its row names. Other programs end only data rows with a sign.
        ends_empty = not any(row[-1] for row in body if len(row) == width)
        if ends_empty or is_word(_label(header[0])):
            header = [[*header[0], ""] if ends_empty else ["", *header[0]]]
    width = max(width, *map(len, header)) if any(header[-1][width:]) else width
    grid = [[*row, *[""] * width][:width] for row in header]
    used = [j for j in range(width) if any(row[j] for row in grid)]
    for i, row in enumerate(grid):
        if len({row[j] for j in used} - {""}) == len(used):
            return list(row), [other for other in range(len(grid)) if other != i]
    names = _joined(grid)
    repeats = {name for name, times in Counter(names).items() if times > 1}
    for upper, lower in pairwise(grid):
        # A merged cell has its text in its first column only.
        for j in range(1, width):
            if not upper[j] and lower[j] and (names[j] in repeats or re.search(YEAR, lower[j])):
                upper[j] = upper[j - 1] if lower[j - 1] else ""
    return _joined(grid), []


def _joined(grid: Sequence[Row]) -> list[str]:
    return [" ".join(dict.fromkeys(filter(None, cells))) for cells in zip(*grid, strict=True)]


def _distinct(names: Row, notes: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
    distinct: dict[str, None] = {}
    given, nameless, renamed = set(names), [], []
    for j, name in enumerate(names):
        new = name or f"column {j + 1}"
        while new in distinct or (new != name and new in given):
            new = f"{new} ({j + 1})"
        distinct[new] = None
        if new != name:
            (renamed if name else nameless).append(new)
    if renamed:
        notes.append(f"Renamed repeated column names to {listing(renamed)}.")
    return tuple(distinct), tuple(nameless)


def _is_sparse(row: Row, layout: Layout) -> bool:
    measures = _measures(row, layout.numeric)
    return _filled(row) <= min(2, len(layout.names) - 1) and not any(map(is_number, measures))


def _is_note(row: Row, layout: Layout) -> bool:
    label = _label(row)
    is_short = len(row) < len(layout.names)
    if _NOTE.match(label):
        return is_short or not any(map(is_number, _measures(row, layout.numeric)))
    is_prose = " " in label and is_word(label) and _filled(row) == 1 < len(layout.names)
    return is_prose and (0 in layout.numeric or (is_short and len(label.split()) > 4))
