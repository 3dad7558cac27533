"""CSV and TSV of any size: settle the layout and rules from the head, then apply them to chunks."""

import io
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from slicewise.data.files import parsers
from slicewise.data.files.chunks import chunks, encoding_of
from slicewise.data.files.convert import Account, Surprise, convert
from slicewise.data.files.dialect import find_dialect, records
from slicewise.data.files.layout import HEAD_ROWS, TAIL_ROWS, find_footer, find_layout
from slicewise.data.files.options import Reading
from slicewise.data.files.rules import Rule, Sample
from slicewise.errors import InputError

T = TypeVar("T")
_Converted = tuple[pa.RecordBatch, Account]
MOST_THREADS = 8
_MOST_FOOTER_BYTES = 2**18


def convert_text(
    path: str | os.PathLike[str],
    store: Callable[[Iterator[pa.RecordBatch]], T],
    reading: Reading | None = None,
) -> tuple[T, tuple[str, ...]]:
    """Convert a CSV or TSV file to typed batches, on all cores and in bounded memory.

    `store` takes an iterator of at least one batch, all with one schema (float64, string and
    timestamp), and must use it up. Its result is returned, with the notes of what was read.
    If a late cell changes a column's rule (text in a column that was empty, a first leading
    zero), the iterator raises and `store` is called afresh, so it must start from nothing.
    """
    text = _Text(Path(path), reading or Reading())
    while True:
        try:
            return store(text.batches()), text.notes()
        except _Revised:
            continue


class _Revised(Exception):
    """The rules have changed, so the batches so far are void."""


class _Text:
    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        self.encoding = reading.encoding or encoding_of(path)
        head = next(chunks(path, self.encoding))
        # Rows are only told apart here; their bytes are checked when they are parsed.
        lines = _first_lines(head)
        self.dialect = find_dialect(lines, reading.delimiter)
        starts, rows = records(lines, self.dialect)
        self.layout = find_layout(rows, [n + 1 for n in starts], reading.header, path.name)
        self.lines_above = [*starts, len(lines)][self.layout.first_row]
        self.start = sum(map(len, lines[: self.lines_above]))
        self.footer_notes: list[str] = []
        self.account = Account()
        self.sample = Sample(reading, self.layout, self.dialect.separator, path.name)
        self.tried: list[dict[str, Rule]] = []

    def batches(self) -> Iterator[pa.RecordBatch]:
        self.account = Account()
        is_void = False
        for index, (chunk, work) in enumerate(self._jobs()):
            before = self.tried[-1]
            try:
                batch, account = work()
            except (Surprise, parsers.Malformed):
                batch, account = self._revised(index, chunk)
                is_void = is_void or self._voids(before)
            # Void or not, the pass goes on, so that one more pass meets all the late cells.
            if not is_void:
                self.account.add(account)
                yield batch
        if is_void:
            raise _Revised

    def notes(self) -> tuple[str, ...]:
        notes = [*self.layout.notes, *self.footer_notes, *self.account.sentences(self.tried[-1])]
        if not self.encoding.startswith("utf") and not self.reading.encoding:
            notes.insert(0, f"Took the text for {self.encoding}; --encoding names another.")
        return tuple(notes)

    def _jobs(self) -> Iterator[tuple[bytes, Callable[[], _Converted]]]:
        """Each chunk and the call that gives its batch. Later chunks are parsed meanwhile."""
        body = self._body()
        head = next(body)
        cells = self._cells(0, head)
        self.tried = self.tried or [self.sample.settle(cells)]
        yield head, lambda: self._converted(cells, self.tried[-1])
        threads = min(pa.cpu_count(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            waiting: deque[tuple[bytes, Callable[[], _Converted]]] = deque()
            for chunk in body:
                gaps = tuple(self.account.markers)
                future = pool.submit(self._parsed, chunk, self.tried[-1], gaps)
                waiting.append((chunk, future.result))
                if len(waiting) > threads:
                    yield waiting.popleft()
            yield from waiting

    def _body(self) -> Iterator[bytes]:
        """The chunks, without the header and the footer."""
        pieces = chunks(self.path, self.encoding, len(self.layout.names))
        chunk = next(pieces)[self.start :]
        for following in pieces:
            yield chunk
            chunk = following
        tail = _last_lines(chunk)
        starts, rows = records(tail, self.dialect)
        n_data, self.footer_notes = find_footer(rows, self.layout)
        footer = tail[[*starts, len(tail)][n_data] :]
        yield chunk[: len(chunk) - sum(map(len, footer))]

    def _parsed(self, chunk: bytes, rules: dict[str, Rule], gaps: tuple[str, ...]) -> _Converted:
        try:
            columns = parsers.as_typed(chunk, self.dialect, rules, gaps)
        except parsers.Malformed:
            columns = parsers.as_text(chunk, self.dialect, self.layout.names)
        return self._converted(columns, rules)

    def _converted(self, columns: dict[str, pa.Array], rules: dict[str, Rule]) -> _Converted:
        return convert(columns, rules, self.layout, self.reading)

    def _cells(self, index: int, chunk: bytes) -> dict[str, pa.Array]:
        try:
            return parsers.as_text(chunk, self.dialect, self.layout.names)
        except parsers.Malformed:
            line, fault = parsers.find_fault(chunk, self.dialect, len(self.layout.names))
            raise InputError(f"In {self._place(index, line)}, {fault}") from None

    def _revised(self, index: int, chunk: bytes) -> _Converted:
        """The batch of a chunk that broke the rules, under new ones; or a message."""
        cells = self._cells(index, chunk)
        while True:
            try:
                return self._converted(cells, self.tried[-1])
            except Surprise as surprise:
                late = {name: cells[name] for name in surprise.positions if index}
                if (rules := self.sample.settle(late)) in self.tried:
                    place = self._place(index, self._line_of(surprise.position, chunk))
                    raise surprise.as_error(cells, self.tried[-1], place) from None
                self.tried.append(rules)

    def _voids(self, before: dict[str, Rule]) -> bool:
        """Whether earlier batches would differ now. An empty, nameless field was no column."""
        rules = self.tried[-1]
        is_wider = any(rules[name].kind != before[name].kind for name in self.layout.nameless)
        return is_wider or not all(rule.extends(before[name]) for name, rule in rules.items())

    def _line_of(self, position: int, chunk: bytes) -> int:
        starts, rows = records(chunk.splitlines(keepends=True), self.dialect)
        width = len(self.layout.names)
        return [n for n, row in zip(starts, rows, strict=True) if len(row) == width][position]

    def _place(self, index: int, line: int) -> str:
        # Lines are counted only for a message, since that takes a tenth as long as parsing.
        before = sum(chunk.count(b"\n") for chunk in islice(self._body(), index))
        return f"line {self.lines_above + before + line + 1:,} of {self.path.name}"


def _first_lines(chunk: bytes) -> list[bytes]:
    return list(islice(io.BytesIO(chunk), HEAD_ROWS))


def _last_lines(chunk: bytes) -> list[bytes]:
    """The chunk's last lines, from the start of a row."""
    start = len(chunk)
    for _ in range(TAIL_ROWS):
        start = chunk.rfind(b"\n", 0, max(start - 1, 0)) + 1
        if len(chunk) - start > _MOST_FOOTER_BYTES:
            break
    lines = deque(io.BytesIO(chunk[start:]))
    quotes = chunk.count(b'"', start)
    while quotes % 2 and lines:
        quotes -= lines.popleft().count(b'"')
    return list(lines)
