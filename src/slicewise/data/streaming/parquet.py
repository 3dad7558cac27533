"""Parquet files as partitions, decoded a few columns and rows at a time."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import pyarrow as pa
import pyarrow.parquet as pq

from slicewise.data import loop
from slicewise.data.columns import Column, Kind
from slicewise.data.parts import CELLS_PER_PART, Part, spans
from slicewise.data.streaming.arrow import columns_of, is_plain_text, kind_of_type
from slicewise.data.streaming.partitions import LazyPart, Partition, SeenKinds, data_row
from slicewise.errors import InputError

# Small row groups are joined into partitions of about this size, to spare the cost of a task.
_CELLS_PER_PARTITION = 8 * CELLS_PER_PART
_BUFFER_BYTES = 2**16


@dataclass(frozen=True)
class ParquetSource:
    """A file as it was when scanned. `name` is what messages call it."""

    path: Path
    name: str
    stamp: tuple[int, int]

    @classmethod
    def at(cls, path: Path, name: str) -> "ParquetSource":
        with _reading(name):
            return cls(path.absolute(), name, _stamp(path))

    @property
    def n_cells(self) -> int:
        return _footer(self).num_rows * _footer(self).num_columns

    def listed(self) -> set[str]:
        """The files that this one refers to, if it is the ``_metadata`` of a set."""
        footer = _footer(self)
        return {footer.row_group(g).column(0).file_path for g in range(footer.num_row_groups)}

    def kinds(self) -> SeenKinds:
        with _reading(self.name):
            schema = self.open().schema_arrow
        # pandas stores an unnamed index under such a name; it is no column of the user's.
        fields = [field for field in schema if not field.name.startswith("__index_level_")]
        fields = [field for field in fields if field.name != "__null_dask_index__"]
        kinds = {field.name: kind_of_type(field.type) for field in fields}
        if len(kinds) < len(fields):
            raise InputError(f"Some columns of {self.name} have the same name. Rename them.")
        return kinds

    def empty_columns(self) -> set[str]:
        """The columns that the footer shows to have no value."""
        footer = _footer(self)
        groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
        return {
            footer.schema.column(j).path
            for j in range(footer.num_columns)
            if all(_count_nulls(group.column(j)) == group.num_rows for group in groups)
        }

    def partitions(self, kinds: Mapping[str, Kind], offset: int) -> Iterator[Partition]:
        """The file's row groups, as rows of a table from row `offset` on."""
        footer = _footer(self)
        groups: list[int] = []
        first = n_rows = 0
        for group in range(footer.num_row_groups):
            groups.append(group)
            n_rows += footer.row_group(group).num_rows
            if n_rows * len(kinds) >= _CELLS_PER_PARTITION or group == footer.num_row_groups - 1:
                opener = partial(self._parts, kinds, groups, offset, first, n_rows)
                yield Partition(opener, offset + first, n_rows)
                groups, first, n_rows = [], first + n_rows, 0

    def open(self) -> pq.ParquetFile:
        if _stamp(self.path) != self.stamp:
            raise InputError(f"{self.name} has changed since it was scanned. Scan it again.")
        # Without these two settings Arrow holds a whole row group in memory, whatever its size.
        return pq.ParquetFile(
            self.path,
            metadata=_footer(self),
            read_dictionary=_coded_text(self),
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,
            page_checksum_verification=True,
        )

    def _parts(
        self, kinds: Mapping[str, Kind], groups: list[int], offset: int, first: int, n_rows: int
    ) -> Iterator[Part]:
        # Parts as long as Arrow's batches need no copy.
        length = max(size for _, size in spans(n_rows, len(kinds)))
        cuts = [(start, min(length, n_rows - start)) for start in range(0, n_rows, length)]
        with _reading(self.name):
            reader = _Reader(self.open(), self.name, groups, [size for _, size in cuts])
        for number, (start, size) in enumerate(cuts):
            fetch = partial(reader.columns, reader.new_shelf(number))
            namer = partial(data_row, self.name, first + start)
            yield LazyPart(fetch, kinds, offset + first + start, size, namer)


class _Shelf(dict[str, pa.ChunkedArray]):
    """The decoded columns of one part."""


@dataclass(frozen=True, eq=False)
class _Stream:
    """The numbered parts of some columns, which one thread at a time may advance."""

    pieces: Iterator[tuple[int, pa.Table]]
    lock: Lock


class _Reader:
    """Reads forward through row groups, and decodes a column only once it has been asked for.

    Threads may ask out of turn. What lies before the part asked for is put on the shelves of the
    parts that still exist. Columns are dealt to several streams, and a thread takes one that is
    free; Arrow's own threads take twice as long over small batches.
    """

    def __init__(self, file: pq.ParquetFile, name: str, groups: list[int], sizes: list[int]):
        self.name, self.sizes = name, sizes
        self.batches = partial(file.iter_batches, max(sizes), groups, use_threads=False)
        self.streams: dict[str, _Stream] = {}
        self.shelves: WeakValueDictionary[int, _Shelf] = WeakValueDictionary()
        self.lock = Lock()

    def new_shelf(self, number: int) -> _Shelf:
        shelf = self.shelves[number] = _Shelf()
        return shelf

    def columns(self, shelf: _Shelf, names: Sequence[str]) -> Mapping[str, Column]:
        with self.lock:
            self._start([name for name in names if name not in self.streams])
        with _reading(self.name):
            while lacking := {self.streams[name]: name for name in names if name not in shelf}:
                stream = min(lacking, key=lambda stream: stream.lock.locked())
                with stream.lock:
                    if lacking[stream] not in shelf:
                        self._advance(stream, lacking[stream])
        return columns_of({name: shelf[name] for name in names})

    def _start(self, names: list[str]) -> None:
        count = min(2 * loop.cores() - 1, len(names), len(self.sizes))
        for dealt in (names[first::count] for first in range(count)):
            pieces = enumerate(_recut(self.batches(columns=dealt), self.sizes))
            self.streams |= dict.fromkeys(dealt, _Stream(pieces, Lock()))

    def _advance(self, stream: _Stream, name: str) -> None:
        if (decoded := next(stream.pieces, None)) is None:
            raise OSError(f"its column {name!r} is damaged or ends early")
        number, rows = decoded
        if (shelf := self.shelves.get(number)) is not None:
            shelf.update(zip(rows.column_names, rows.columns, strict=True))


def _recut(batches: Iterator[pa.RecordBatch], sizes: list[int]) -> Iterator[pa.Table]:
    """The same rows in pieces of the given sizes, for as long as the batches last."""
    held: list[pa.RecordBatch] = []
    for size in sizes:
        while sum(map(len, held)) < size:
            if (batch := next(batches, None)) is None:
                return
            held.append(batch)
        rows = pa.Table.from_batches(held)
        held = rows.slice(size).to_batches()
        yield rows.slice(0, size)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(
            f"The part {name} is missing. On a cluster, each worker must find it at the same path."
        ) from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{name} is cut off, damaged or not readable: {error}") from None


@lru_cache(maxsize=8)
def _footer(source: ParquetSource) -> pq.FileMetaData:
    with _reading(source.name):
        return pq.read_metadata(source.path)


@lru_cache(maxsize=8)
def _coded_text(source: ParquetSource) -> list[str]:
    """The text columns that are so small that they must be stored as codes, and are read so."""
    footer = _footer(source)
    groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
    small = {
        footer.schema.column(j).path
        for j in range(footer.num_columns)
        if footer.schema.column(j).physical_type == "BYTE_ARRAY"
        and sum(group.column(j).total_uncompressed_size for group in groups) < 2 * footer.num_rows
    }
    schema = pq.ParquetFile(source.path, metadata=footer).schema_arrow if small else ()
    return [field.name for field in schema if field.name in small and is_plain_text(field.type)]


def _stamp(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _count_nulls(chunk: Any) -> int | None:
    return chunk.statistics.null_count if chunk.is_stats_set else None
