"""Open files of any size as a table that is read part by part."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.columns import Column, Kind, as_column, kind_of
from slicewise.data.files.options import Reading
from slicewise.data.names import counted, find_columns
from slicewise.data.notes import size_note
from slicewise.data.parts import Part
from slicewise.data.streaming.cluster import DaskRunner
from slicewise.data.streaming.combining import only_rows, with_columns
from slicewise.data.streaming.parquet import ParquetSource
from slicewise.data.streaming.partitions import Partition, SeenKinds, StreamedTable, common_kinds
from slicewise.data.streaming.paths import (
    Paths,
    check_endings,
    find_files,
    folder_columns,
    is_parquet,
    is_pattern,
    is_streamable,
)
from slicewise.data.table import Table
from slicewise.data.where import condition
from slicewise.errors import InputError

STREAM_FROM_CELLS = 2**24
STREAM_FROM_BYTES = 2**27
_COMPRESSION_RATIO = 8
_MOST_NOTES = 12


def scan(
    path: Paths,
    *,
    where: str | Iterable[str] | None = None,
    client: Any = None,
    **options: Any,
) -> Table:
    """Open CSV or Parquet files of any size, to be read a part at a time by ``fit`` or ``predict``.

    Parquet is read in place. CSV is parsed now, once, into temporary files of about 8 bytes per
    cell, which are removed along with the table.

    Parameters
    ----------
    path : str, path or list
        A file, a folder, a pattern such as ``"trade/*.parquet"``, or a list of them. All files
        must have the same columns, in any order. Folders named like ``year=2020`` add a column.
    where : str or list of str, optional
        Keep the rows that meet a condition, as in `read`.
    client : distributed.Client, optional
        Run each pass on this Dask cluster, whose workers must see the files at the same paths.
    **options
        The options of `read`, such as ``decimal`` or ``missing``.

    Returns
    -------
    Table
        An input for any estimator. Name the response: ``SIR().fit(scan(path), "wage")``.
    """
    reading = Reading(**options)
    files = find_files(path)
    names = [file.name if len(files) == 1 else str(file) for file in files]
    for file in files:
        if not is_streamable(file):
            raise InputError(f"Only CSV and Parquet can be streamed, and {file} is neither.")
        if is_parquet(file) != is_parquet(files[0]):
            raise InputError(f"{files[0]} and {file} differ in format. Choose CSV or Parquet.")
    opener = _scan_parquet if is_parquet(files[0]) else _scan_text
    table = opener(files, names, reading)
    source = names[0] if len(files) == 1 else counted(len(files), "file")
    if table.n_rows == 0:
        raise InputError(f"There are no rows of data in {source}.")
    table = replace(table, notes=(size_note(table.n_rows, len(table.kinds), source), *table.notes))
    if client is not None:
        table = replace(table, runner=DaskRunner(client))
    return _filtered(table, where) if where else table


def should_stream(path: str | os.PathLike[str]) -> bool:
    """Whether `path` stands for several files, or for one that is too large to read whole."""
    file = Path(path).expanduser()
    if not file.is_file():
        return file.is_dir() or is_pattern(file)
    if is_parquet(file):
        return ParquetSource.at(file, file.name).n_cells >= STREAM_FROM_CELLS
    from slicewise.data.files.chunks import COMPRESSED

    is_compressed = file.suffix.lower() in COMPRESSED
    size = file.stat().st_size * (_COMPRESSION_RATIO if is_compressed else 1)
    return is_streamable(file) and size >= STREAM_FROM_BYTES


def _scan_parquet(files: list[Path], names: list[str], reading: Reading) -> StreamedTable:
    sources = list(map(ParquetSource.at, files, names))
    seen = {source.name: source.kinds() for source in sources}
    if _disputed(seen.values()):
        for source in sources:
            empty = source.empty_columns()
            seen[source.name] = {n: None if n in empty else k for n, k in seen[source.name].items()}
    kinds = common_kinds(seen)
    table = _assembled(files, kinds, [partial(source.partitions, kinds) for source in sources])
    as_text = frozenset(reading.text_columns(table.kinds))
    if not (as_text or reading.markers):
        return table
    new_kinds: dict[str, Kind] = {**table.kinds, **dict.fromkeys(as_text, "text")}
    fetch = partial(_relabelled, reading.markers, reading.missing_numbers, as_text)
    parts = [with_columns(partition, new_kinds, fetch) for partition in table.parts]
    notes = [f"Read {', '.join(reading.markers)} as missing, as asked."] if reading.markers else []
    return StreamedTable(new_kinds, parts, notes=tuple(notes))


def _scan_text(files: list[Path], names: list[str], reading: Reading) -> StreamedTable:
    from slicewise.data.streaming.spool import (  # The CSV parsers are slow to import.
        Scratch,
        SpooledText,
    )

    scratch = Scratch()

    def parsed(number: int, reading: Reading) -> SpooledText:
        return SpooledText.of(files[number], names[number], reading, scratch.path / str(number))

    try:
        texts = [parsed(number, reading) for number in range(len(files))]
        check_endings(files)
        # Codes such as 02 and 10 look like numbers in a file that holds no leading zero.
        labels = [
            name for name, held in _disputed(t.kinds for t in texts).items() if "text" in held
        ]
        for number, text in enumerate(texts):
            if wrong := [name for name in labels if text.kinds.get(name) not in ("text", None)]:
                asked = find_columns(reading.text, text.kinds)
                texts[number] = parsed(number, replace(reading, text=[*asked, *wrong]))
        kinds = common_kinds({text.name: text.kinds for text in texts})
    except BaseException:
        scratch.remove()
        raise
    whole = frozenset(set.intersection(*(text.whole for text in texts)))
    table = _assembled(files, kinds, [partial(t.partitions, kinds, whole=whole) for t in texts])
    notes = _joint_notes({text.name: text.notes for text in texts})
    return replace(table, notes=notes, resources=(scratch,))


def _disputed(seen: Iterable[SeenKinds]) -> dict[str, set[Kind]]:
    """The columns to which the files give different kinds."""
    held: dict[str, set[Kind]] = {}
    for kinds in seen:
        for name, kind in kinds.items():
            held.setdefault(name, set()).update(filter(None, [kind]))
    return {name: kinds for name, kinds in held.items() if len(kinds) > 1}


def _assembled(files: list[Path], own: Mapping[str, Kind], cutters: list[Any]) -> StreamedTable:
    """The files end to end. Each cutter gives a file's partitions, from the row it starts at."""
    folders = {name: values for name, values in folder_columns(files).items() if name not in own}
    kinds = {**own, **{name: kind_of(values) for name, values in folders.items()}}
    parts: list[Partition] = []
    for number, cutter in enumerate(cutters):
        constants = {name: values[number : number + 1] for name, values in folders.items()}
        fetch = partial(_with_constants, constants)
        for part in cutter(parts[-1].offset + parts[-1].n_rows if parts else 0):
            if part.n_rows:
                parts.append(with_columns(part, kinds, fetch) if constants else part)
    return StreamedTable(kinds, parts)


def _with_constants(
    constants: Mapping[str, Column], part: Part, names: list[str]
) -> dict[str, Column]:
    repeated = {name: constants[name].repeat(part.n_rows) for name in names if name in constants}
    return part.read([name for name in names if name not in constants]) | repeated


def _relabelled(
    markers: Sequence[str],
    numbers: Sequence[float],
    as_text: frozenset[str],
    part: Part,
    names: list[str],
) -> dict[str, Column]:
    columns = part.read(names)
    for name, column in columns.items():
        if kind_of(column) == "text":
            column = column.remove_categories(column.categories.intersection(markers))
        elif kind_of(column) == "number" and (hits := np.isin(column, numbers)).any():
            column = np.where(hits, np.nan, column)
        if name in as_text and kind_of(column) != "text":
            column = as_column(pd.Series(column).astype("string").str.removesuffix(".0"))
        columns[name] = column
    return columns


def _joint_notes(by_file: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Each file's notes; one that all files share is said once."""
    if len(by_file) == 1:
        return tuple(*by_file.values())
    counts = Counter(note for notes in by_file.values() for note in set(notes))
    lines = dict.fromkeys(
        f"{'In each file' if counts[note] == len(by_file) else name}: {note}"
        for name, notes in by_file.items()
        for note in notes
    )
    more = [f"And {counted(len(lines) - _MOST_NOTES, 'more such note')}."]
    return (*list(lines)[:_MOST_NOTES], *(more if len(lines) > _MOST_NOTES else ()))


def _filtered(table: StreamedTable, where: str | Iterable[str]) -> StreamedTable:
    parsed = condition(where, table.kinds)
    kept = only_rows(table, lambda part: parsed.mask(part.read(parsed.columns)))
    return replace(kept, notes=(*table.notes, parsed.note(table.n_rows, kept.n_rows)))
