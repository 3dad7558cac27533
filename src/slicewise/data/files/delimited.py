"""CSV and TSV of any size: settle the layout and rules from the head, then apply them to chunks."""

import io
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from slicewise.data.files import parsers
from slicewise.data.files.chunks import chunks, encoding_of
from slicewise.data.files.convert import Account, Surprise, convert
from slicewise.data.files.dialect import find_dialect, records
from slicewise.data.files.layout import HEAD_ROWS, TAIL_ROWS, find_footer, find_layout
from slicewise.data.files.options import Reading
from slicewise.data.files.rules import Rule, settle
from slicewise.errors import InputError

T = TypeVar("T")
# Below this size, importing Polars costs more than its faster parser saves.
POLARS_FROM_BYTES = 2**24
MOST_THREADS = 8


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
        lines = list(islice(io.BytesIO(head), HEAD_ROWS))
        self.dialect = find_dialect(lines, reading.delimiter, path.name)
        starts, rows = records(lines, self.dialect)
        self.layout = find_layout(rows, [n + 1 for n in starts], reading.header, path.name)
        self.lines_above = [*starts, len(lines)][self.layout.first_row]
        self.start = sum(map(len, lines[: self.lines_above]))
        self.footer_notes: list[str] = []
        self.account = Account()
        self.sample: dict[str, pa.Array] = {}
        self.tried: list[dict[str, Rule]] = []

    def batches(self) -> Iterator[pa.RecordBatch]:
        self.account = Account()
        body = self._body()
        head = next(body)
        cells = self._explained(0, head, lambda: parsers.as_text(head, self.dialect, self._names))
        if not self.tried:
            self.sample = cells
            self.tried.append(self._settled())
        yield self._finished(0, head, lambda: self._converted(cells))
        threads = min(pa.cpu_count(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            waiting: deque[tuple[int, bytes, Future]] = deque()
            for index, chunk in enumerate(chain(body, [None] * threads), start=1):
                if chunk is not None:
                    waiting.append((index, chunk, pool.submit(self._parsed, chunk)))
                if waiting and (chunk is None or len(waiting) > threads):
                    index, chunk, future = waiting.popleft()
                    yield self._finished(index, chunk, future.result)

    def notes(self) -> tuple[str, ...]:
        notes = [*self.layout.notes, *self.footer_notes, *self.account.sentences(self.tried[-1])]
        if not self.encoding.startswith("utf") and not self.reading.encoding:
            notes.insert(0, f"Took the text for {self.encoding}; --encoding names another.")
        return tuple(notes)

    @property
    def _names(self) -> tuple[str, ...]:
        return self.layout.names

    def _body(self) -> Iterator[bytes]:
        """The chunks, without the header and the footer."""
        pieces = chunks(self.path, self.encoding)
        chunk = next(pieces)[self.start :]
        for following in pieces:
            yield chunk
            chunk = following
        tail = _last_lines(chunk)
        starts, rows = records(tail, self.dialect)
        n_data, self.footer_notes = find_footer(rows, self.layout)
        footer = tail[[*starts, len(tail)][n_data] :]
        yield chunk[: len(chunk) - sum(map(len, footer))]

    def _settled(self) -> dict[str, Rule]:
        return settle(
            self.sample, self.reading, self.layout, self.dialect.separator, self.path.name
        )

    def _parsed(self, chunk: bytes) -> tuple[pa.RecordBatch, Account]:
        columns = None
        if self.path.stat().st_size >= POLARS_FROM_BYTES:
            columns = parsers.as_typed(chunk, self.dialect, self.tried[-1])
        return self._converted(columns or parsers.as_text(chunk, self.dialect, self._names))

    def _converted(self, columns: dict[str, pa.Array]) -> tuple[pa.RecordBatch, Account]:
        return convert(columns, self.tried[-1], self.layout, self.reading)

    def _finished(
        self, index: int, chunk: bytes, work: Callable[[], tuple[pa.RecordBatch, Account]]
    ) -> pa.RecordBatch:
        batch, account = self._explained(index, chunk, work)
        self.account.add(account)
        return batch

    def _explained(self, index: int, chunk: bytes, work: Callable[[], T]) -> T:
        """Do some work on a chunk, and turn what stops it into new rules or a message."""
        try:
            return work()
        except parsers.Malformed:
            line, fault = parsers.find_fault(chunk, self.dialect, len(self._names))
            raise InputError(f"In {self._place(index, line)}, {fault}") from None
        except Surprise as surprise:
            name = surprise.name
            if index:
                self.sample = {
                    **self.sample,
                    name: pa.concat_arrays([self.sample[name], surprise.cells]),
                }
            if (rules := self._settled()) not in self.tried:
                self.tried.append(rules)
                raise _Revised from None
            starts, rows = records(chunk.splitlines(keepends=True), self.dialect)
            kept = [n for n, row in zip(starts, rows, strict=True) if len(row) == len(self._names)]
            place = self._place(index, kept[surprise.position])
            raise surprise.as_error(self.tried[-1][name], place) from None

    def _place(self, index: int, line: int) -> str:
        # Lines are counted only for a message, since that takes a tenth as long as parsing.
        before = sum(chunk.count(b"\n") for chunk in islice(self._body(), index))
        return f"line {self.lines_above + before + line + 1:,} of {self.path.name}"


def _last_lines(chunk: bytes) -> list[bytes]:
    """The chunk's last lines, from the start of a row."""
    start = len(chunk)
    for _ in range(TAIL_ROWS):
        start = chunk.rfind(b"\n", 0, max(start - 1, 0)) + 1
    lines = deque(io.BytesIO(chunk[start:]))
    quotes = chunk.count(b'"', start)
    while quotes % 2 and lines:
        quotes -= lines.popleft().count(b'"')
    return list(lines)
