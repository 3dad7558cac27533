"""CSV files as partitions: the text is parsed once, into temporary files that later passes map."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from slicewise.data.columns import Column, Kind
from slicewise.data.files.delimited import convert_text
from slicewise.data.files.options import Reading
from slicewise.data.files.typed import is_whole
from slicewise.data.parts import CELLS_PER_PART, Part, spans
from slicewise.data.streaming.arrow import columns_of, is_plain_text, kind_of_type
from slicewise.data.streaming.partitions import LazyPart, Partition, SeenKinds, data_row
from slicewise.errors import InputError

_CELLS_PER_FILE = 3 * CELLS_PER_PART // 2


class Scratch:
    """A temporary folder that goes when this object does, or when the program ends."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="slicewise-")).absolute()
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def __getstate__(self) -> dict[str, Path]:
        return {"path": self.path}  # A copy in another process does not own the folder.


@dataclass
class SpooledText:
    """A parsed file. `whole` are its columns of whole numbers without gaps, such as years."""

    name: str
    folder: Path
    kinds: SeenKinds = field(default_factory=dict)
    whole: set[str] = field(default_factory=set)
    sizes: list[int] = field(default_factory=list)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, path: Path, name: str, reading: Reading, folder: Path) -> "SpooledText":
        spooled = cls(name, folder)
        _, spooled.notes = convert_text(path, spooled._store, reading)
        return spooled

    def partitions(
        self, kinds: Mapping[str, Kind], offset: int, whole: frozenset[str]
    ) -> Iterator[Partition]:
        first = 0
        for number, n_rows in enumerate(self.sizes):
            place = (self._file(number), self.name, first)
            yield Partition(partial(_parts, *place, kinds, whole, offset), offset + first, n_rows)
            first += n_rows

    def _file(self, number: int) -> Path:
        return self.folder / f"{number}.arrow"

    def _store(self, batches: Iterator[pa.RecordBatch]) -> None:
        self.kinds, self.sizes = {}, []
        held: list[pa.RecordBatch] = []
        for batch in batches:
            held.append(batch)
            if sum(map(len, held)) * batch.num_columns >= _CELLS_PER_FILE:
                self._write(pa.Table.from_batches(held))
                held = []
        if held:
            self._write(pa.Table.from_batches(held))

    def _write(self, rows: pa.Table) -> None:
        rows = rows.combine_chunks()
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        self.whole = {n for n in (self.whole if self.sizes else columns) if is_whole(columns[n])}
        self.kinds = {
            name: kind_of_type(column.type)
            if column.null_count < len(rows)
            else self.kinds.get(name)
            for name, column in columns.items()
        }
        rows = pa.table({name: _compact(column) for name, column in columns.items()})
        try:
            self.folder.mkdir(exist_ok=True)
            file = str(self._file(len(self.sizes)))
            with pa.OSFile(file, "wb") as sink, pa.ipc.new_file(sink, rows.schema) as writer:
                writer.write_table(rows)
        except OSError as error:
            raise InputError(
                f"Cannot keep the parsed rows of {self.name} in {self.folder.parent}: {error}. "
                "Set TMPDIR to a folder with room for 8 bytes per cell."
            ) from None
        self.sizes.append(len(rows))


def _compact(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that repeats itself as codes, which spares each pass the hashing."""
    repeats = is_plain_text(column.type) and len(column[:1000].unique()) < 500
    return column.dictionary_encode() if repeats else column


def _parts(
    file: Path, name: str, first: int, kinds: Mapping[str, Kind], whole: frozenset[str], offset: int
) -> Iterator[Part]:
    try:
        rows = pa.ipc.open_file(pa.memory_map(str(file))).read_all()
    except (OSError, pa.ArrowException):
        raise InputError(
            f"The parsed rows of {name} are missing from {file.parent}. On a cluster, set TMPDIR "
            "to a folder that every worker sees at the same path."
        ) from None
    for start, size in spans(len(rows), len(kinds)):
        fetch = partial(_columns, rows.slice(start, size), whole)
        namer = partial(data_row, name, first + start)
        yield LazyPart(fetch, kinds, offset + first + start, size, namer)


def _columns(rows: pa.Table, whole: frozenset[str], names: list[str]) -> dict[str, Column]:
    columns = columns_of({name: rows[name] for name in names})
    return {name: own.astype(np.int64) if name in whole else own for name, own in columns.items()}
