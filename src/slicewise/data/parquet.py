"""Parquet files as partitions, decoded a few columns and rows at a time."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from slicewise.data.arrow import columns_of, kind_of_type
from slicewise.data.streamed import LazyPart, Partition, SeenKinds, data_row
from slicewise.data.table import CELLS_PER_PART, Column, Kind, Part, spans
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
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,
            page_checksum_verification=True,
        )

    def _parts(
        self, kinds: Mapping[str, Kind], groups: list[int], offset: int, first: int, n_rows: int
    ) -> Iterator[Part]:
        cuts = spans(n_rows, len(kinds))
        with _reading(self.name):
            file = self.open()
        with file:
            reader = _Reader(file, self.name, groups, batch_size=max(cuts[0][1], 1))
            for start, size in cuts:
                fetch = partial(reader.columns, start, size)
                namer = partial(data_row, self.name, first + start)
                yield LazyPart(fetch, kinds, offset + first + start, size, namer)


class _Reader:
    """Reads forward through row groups, and decodes a column only once it has been asked for."""

    def __init__(self, file: pq.ParquetFile, name: str, groups: list[int], batch_size: int):
        self.schema, self.name = file.schema_arrow, name
        self.batches = partial(file.iter_batches, batch_size, groups, use_threads=False)
        self.cursors: dict[str, _Cursor] = {}

    def columns(self, start: int, size: int, names: Sequence[str]) -> dict[str, Column]:
        columns: dict[str, Column] = {}
        with _reading(self.name):
            if new := [name for name in names if name not in self.cursors]:
                schema = pa.schema(map(self.schema.field, new))
                self.cursors |= dict.fromkeys(new, _Cursor(self.batches(columns=new), schema))
            rows = [
                c.rows(start, size) for c in dict.fromkeys(map(self.cursors.__getitem__, names))
            ]
        for table in rows:
            columns |= columns_of(table)
        return columns


class _Cursor:
    """Cuts a stream of batches at other places than their own."""

    def __init__(self, batches: Iterator[pa.RecordBatch], schema: pa.Schema):
        self.batches, self.schema = batches, schema
        self.held: list[pa.RecordBatch] = []
        self.end = 0

    def rows(self, start: int, size: int) -> pa.Table:
        while self.end < start + size:
            if (batch := next(self.batches, None)) is None:
                raise OSError("it has fewer rows than its footer says")
            self.held = [*self.held, batch] if self.end > start else [batch]
            self.end += len(batch)
        if size == 0:
            return self.schema.empty_table()
        table = pa.Table.from_batches(self.held)
        table = table.slice(len(table) - (self.end - start))
        self.held = table.slice(size).to_batches()
        return table.slice(0, size).select(self.schema.names)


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


def _stamp(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _count_nulls(chunk: Any) -> int | None:
    return chunk.statistics.null_count if chunk.is_stats_set else None
