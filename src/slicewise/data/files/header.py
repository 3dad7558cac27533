"""Find a table's header among the lines above its data, and name the columns from it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from slicewise.data.files.cells import is_number, is_word

Row = Sequence[str]
YEAR = r"(?<![\d.])(?:1[89]|20)\d\d(?!\d)"
NOTE = re.compile(
    r"(sources?|notes?|footnotes?|źród[łl]\w+|uwag[ai]|quelle|fuente)\s*:|data from |last updated"
    r"|# |\*+\s*\w|©|```",
    re.IGNORECASE,
)
_MOST_DETAILS = 30


def filled(row: Row) -> int:
    return len(row) - list(row).count("")


def label_of(row: Row) -> str:
    return next(filter(None, row), "")


def measures_of(row: Row, numeric: frozenset[int]) -> list[str]:
    """The row's cells in the fields that mostly hold numbers."""
    return [cell for j, cell in enumerate(row) if cell and j in numeric]


def main_row(rows: Sequence[Row], numeric: frozenset[int], width: int) -> int:
    """The first row that is full enough to be a header rather than a title."""
    used = max(map(filled, rows))
    least = min(used, max(2, used // 2 + 1))

    def is_full(row: Row) -> bool:
        if NOTE.match(label_of(row)) and (len(row) != width or filled(row) < max(used, 2)):
            return False
        has_empty_corner = used == 2 == len(row) and not row[0] and any(row)
        return filled(row) >= least or has_empty_corner

    full = [i for i, row in enumerate(rows) if is_full(row)]
    main = full[0] if full else next(i for i, row in enumerate(rows) if any(row))
    # In a narrow table, lines like "Exported,2024-01-31" are as full as the header below them.
    for i in full[1:_MOST_DETAILS]:
        above = [row for row in rows[main:i] if any(row)]
        whole = [row for row in above if len(row) == width]
        if any(filled(row) > 2 for row in whole) or _hold_data(whole[1:], numeric):
            break
        measures = measures_of(rows[i], numeric)
        is_heading = all(map(is_word, measures)) or (measures[1:] and _are_years(measures))
        stands_apart = not any(rows[i - 1]) or not whole
        if not numeric and stands_apart and _are_apart([*above, rows[i]], rows[i + 1 :]):
            main = i
        if measures and is_heading and stands_apart and len(rows[i]) == width:
            main = i if _hold_data(rows[i + 1 :], numeric) else main
    return main


def top_row(rows: Sequence[Row], main: int) -> int:
    """The first of the header's rows: group names may stand above the main one."""
    top = main
    while top and len(above := rows[top - 1]) == len(rows[main]):
        fills_corner = filled(above[:2]) == 2 and not rows[top][0]
        if not (any(above[2:]) or fills_corner):
            break
        top -= 1
    return top


def end_row(rows: Sequence[Row], main: int, numeric: frozenset[int], width: int) -> int:
    """Just past the header's last row: years or units may stand below the main one."""
    end = main + 1
    for i in range(end, len(rows) - 1):
        if _continues(rows[i], rows[end - 1], numeric, width):
            end = i + 1
        elif any(rows[i]):
            break
    return end


def looks_like_data(row: Row, below: Sequence[Row], numeric: frozenset[int]) -> bool:
    """Whether the row holds numbers that are neither years nor the rising labels of columns."""
    measures = measures_of(row, numeric)
    if not row[0] or not measures or not all(map(is_number, measures)) or _are_years(measures):
        return False
    steps = _steps(measures)
    if steps and set(steps) == {1}:
        return False
    if len(steps) < 2 or min(steps) <= 0:
        return True
    rising = (min(_steps(measures_of(other, numeric)), default=0) > 0 for other in below)
    return sum(rising) > len(below) / 2


def column_names(
    header: Sequence[Row], body: Sequence[Row], width: int
) -> tuple[list[str], list[int]]:
    """The columns' names, and the header rows that these do not draw on."""
    if not header:
        return [f"x{j + 1}" for j in range(width)], []
    if len(header) == 1 and len(header[0]) == width - 1 and body:
        # R leaves out the heading of its row names. Other programs end only data rows with a sign.
        ends_empty = not any(row[-1] for row in body if len(row) == width)
        header = [[*header[0], ""] if ends_empty else ["", *header[0]]]
    width = max(width, *map(len, header)) if any(header[-1][width:]) else width
    grid = [[*row, *[""] * width][:width] for row in header]
    grid[0][0] = grid[0][0].removeprefix("# ") if len(grid) == 1 else grid[0][0]
    used = [j for j in range(width) if any(row[j] for row in grid)]
    for i, row in enumerate(grid):
        if len({row[j] for j in used} - {""}) == len(used):
            return list(row), [k for k, other in enumerate(grid) if k != i and any(other)]
    grid = list(filter(any, grid))
    names = _joined(grid)
    repeats = {name for name, times in Counter(names).items() if times > 1}
    for upper, lower in pairwise(grid):
        # A merged cell has its text in its first column only.
        for j in range(1, width):
            if not upper[j] and lower[j] and (names[j] in repeats or re.search(YEAR, lower[j])):
                upper[j] = upper[j - 1] if lower[j - 1] else ""
    return _joined(grid), []


def distinct(names: Row) -> dict[str, str]:
    """A name of its own for each column, mapped to its tidied heading."""
    headings = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
    given, result = set(headings), {}
    for j, heading in enumerate(headings, start=1):
        name = heading or f"column {j}"
        while name in result or (name != heading and name in given):
            name = f"{name} ({j})"
        result[name] = heading
    return result


def _hold_data(rows: Sequence[Row], numeric: frozenset[int]) -> bool:
    return sum(any(map(is_number, measures_of(row, numeric))) for row in rows[:8]) > 1


def _are_apart(upper: Sequence[Row], lower: Sequence[Row]) -> bool:
    """Whether the lower rows hold categories, none of which occurs in the upper ones."""
    labels = [cell for row in lower for cell in row if cell]
    is_apart = set(labels).isdisjoint(cell for row in upper for cell in row)
    return is_apart and len(set(labels)) < 0.75 * len(labels)


def _are_years(cells: Row) -> bool:
    return all(re.fullmatch(YEAR, cell) for cell in cells)


def _steps(cells: Row) -> list[float]:
    plain = [cell.replace(",", ".") for cell in cells if re.fullmatch(r"-?\d+([.,]\d+)?", cell)]
    return [float(b) - float(a) for a, b in pairwise(plain)] if len(plain) == len(cells) else []


def _continues(row: Row, above: Row, numeric: frozenset[int], width: int) -> bool:
    measures = measures_of(row, numeric)
    if not measures or len(row) != width:
        return False
    keys_blank = len(measures) == filled(row) and len(numeric) < width
    if _are_years(measures):
        under_group = len(measures_of(above, numeric)) < len(measures) == len(numeric)
        return (keys_blank and not row[0]) or (under_group and bool(above[0]))
    if any(map(is_number, measures)):
        return False
    # One word among missing values is more likely a stray cell, unless it is bracketed as a unit.
    words = set(filter(is_word, measures))
    return len(words) > 1 or any(keys_blank or word[0] in "([" for word in words)


def _joined(grid: Sequence[Row]) -> list[str]:
    return [" ".join(dict.fromkeys(filter(None, cells))) for cells in zip(*grid, strict=True)]
