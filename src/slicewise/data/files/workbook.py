"""One sheet of a workbook, read by the same layout and rules as a text file."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Literal

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.data.files.cells import is_number
from slicewise.data.files.convert import Surprise, convert
from slicewise.data.files.layout import HEAD_ROWS, TAIL_ROWS, find_footer, find_layout
from slicewise.data.files.options import Reading, option
from slicewise.data.files.rules import Rule, Sample
from slicewise.data.names import listing
from slicewise.errors import InputError


def read_workbook(path: Path, reading: Reading) -> tuple[pa.Table, list[str]]:
    try:
        book = fastexcel.read_excel(path)
        as_text = cache(partial(_load, book, kind="string"))
        name = _chosen_sheet(book.sheet_names, as_text, reading.sheet, path.name)
        # Text shows the layout, but only numbers keep every digit. A thread needs its own reader.
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(lambda: _load(fastexcel.read_excel(path), name, "float"))
            grid, stored = as_text(name), loading.result()
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path.name} is damaged or is not a workbook: {cause}") from None
    source = f"sheet {name!r} of {path.name}"
    head = _rows(grid[:HEAD_ROWS])
    layout = find_layout(head, range(1, len(head) + 1), reading.header, source)
    first = layout.first_row
    tail_start = max(first, len(grid) - TAIL_ROWS)
    n_data, footer_notes = find_footer(_rows(grid[tail_start:]), layout)

    def body(cells: pa.RecordBatch) -> dict[str, pa.Array]:
        return dict(zip(layout.names, cells[first : tail_start + n_data].columns, strict=True))

    cells, numbers = body(grid), body(stored)
    rules = Sample(reading, layout, "", source).settle(cells)
    if any(rule.decimal == "," for rule in rules.values()):
        # A typed 1.234 means 1234 here, unlike a stored one. Only stored ones load as booleans.
        truths = body(_load(book, name, "boolean"))
        numbers = {n: pc.if_else(truths[n].is_valid(), numbers[n], None) for n in numbers}
    exact = {n: _in_full(cells[n], numbers[n], rule) for n, rule in rules.items()}
    try:
        batch, account = convert(exact, rules, layout, reading)
    except Surprise as surprise:
        place = f"row {first + surprise.position + 1:,} of {source}"
        raise surprise.as_error(cells, rules, place) from None
    notes = [f"Used the sheet {name!r}."] if len(book.sheet_names) > 1 else []
    return pa.table(batch), [*notes, *layout.notes, *footer_notes, *account.sentences(rules)]


def _in_full(cells: pa.Array, numbers: pa.Array, rule: Rule) -> pa.Array:
    """The cells with all the digits of their numbers, which fastexcel rounds when it makes text."""
    if rule.kind != "number":
        return cells
    if numbers.null_count == cells.null_count:
        return numbers
    spelled = pc.replace_substring(numbers.cast(pa.string()), ".", rule.decimal or ".")
    return pc.coalesce(spelled, cells)


def _chosen_sheet(
    names: list[str],
    as_text: Callable[[str], pa.RecordBatch],
    wanted: str | int | None,
    source: str,
) -> str:
    if wanted is not None:
        # A name wins over a position, so that a sheet called "2" can be had.
        choices = {str(j): name for j, name in enumerate(names, start=1)}
        choices |= {name.casefold(): name for name in names}
        if (name := choices.get(str(wanted).casefold())) is None:
            raise InputError(f"{source} has no sheet {wanted!r}, only {listing(map(repr, names))}.")
        return name
    if len(names) == 1:
        return names[0]
    filled = [name for name in names if len(as_text(name))] or names[:1]
    tables = [name for name in filled if _holds_numbers(as_text(name))] or filled
    if len(tables) > 1:
        raise InputError(
            f"{source} has tables on the sheets {listing(map(repr, tables))}. Choose one, as in "
            f"{option('sheet', tables[0])}."
        )
    return tables[0]


def _load(
    book: fastexcel.ExcelReader, name: str, kind: Literal["string", "float", "boolean"]
) -> pa.RecordBatch:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind, eager=True)


def _rows(grid: pa.RecordBatch) -> list[list[str]]:
    columns = [[(cell or "").strip() for cell in column.to_pylist()] for column in grid.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _holds_numbers(grid: pa.RecordBatch) -> bool:
    """Whether a sheet is a table of numbers rather than prose about one."""
    rows = [row for row in _rows(grid[:HEAD_ROWS]) if any(row)]
    return sum(any(map(is_number, row)) for row in rows) >= max(2, len(rows) / 3)
