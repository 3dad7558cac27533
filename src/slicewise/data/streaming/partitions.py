"""Tables that are not in memory: partitions, each read a small part at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from slicewise.data.columns import Column, Kind, end_to_end, kind_of
from slicewise.data.loop import map_merge, merge, on_all_cores, progress
from slicewise.data.names import listing
from slicewise.data.parts import Part, WidenedPart, rows_of
from slicewise.data.table import Table
from slicewise.errors import InputError

S = TypeVar("S")
# A column with no value in some stretch of rows says nothing about its kind there.
SeenKinds = Mapping[str, Kind | None]

_PARTITIONS_PER_ROUND = 64
_HOLDS = {"number": "numbers", "text": "text", "date": "dates"}


@dataclass(frozen=True)
class Partition(Part):
    """One task's rows. ``open(*inputs)`` yields them as parts, which any thread may read.

    `inputs` are the Dask objects that the runner must compute first, if there are any.
    """

    open: Callable[..., Iterator[Part]]
    offset: int
    n_rows: int
    inputs: tuple[Any, ...] = ()

    def parts(self) -> Iterator[Part]:
        return self.open(*self.inputs)

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        return end_to_end([part.read(names) for part in self.parts()])


@dataclass(frozen=True)
class LazyPart(Part):
    """Rows whose columns are fetched on first use."""

    fetch: Callable[[list[str]], Mapping[str, Column]]
    kinds: Mapping[str, Kind]
    offset: int
    n_rows: int
    row_namer: Callable[[int], str]
    row_labels: pd.Index | None = None
    _fetched: dict[str, Column] = field(default_factory=dict)

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        if lacking := [name for name in dict.fromkeys(names) if name not in self._fetched]:
            for name, column in self.fetch(lacking).items():
                self._fetched[name] = self._conformed(name, column)
        return {name: self._fetched[name] for name in names}

    def locate(self, position: int) -> str:
        return self.row_namer(position)

    def _conformed(self, name: str, column: Column) -> Column:
        kind, found = self.kinds[name], kind_of(column)
        if found == kind:
            # Truth values become numbers where one is missing, so they must do so in every part.
            return column.astype(np.float64) if column.dtype == bool else column
        if (present := ~pd.isna(column)).any():
            raise InputError(
                f"Column {name!r} holds {_HOLDS[kind]}, but {_HOLDS[found]} in "
                f"{self.locate(int(present.argmax()))}."
            )
        if kind == "text":
            return pd.Categorical.from_codes(np.full(self.n_rows, -1), pd.Index([], dtype=str))
        return np.full(self.n_rows, np.nan if kind == "number" else np.datetime64("NaT", "s"))


@dataclass(frozen=True)
class StreamedTable(Table):
    """A table whose parts are partitions. `resources` are kept alive for as long as it is."""

    parts: Sequence[Partition] = field(repr=False)
    in_memory: bool = False
    resources: tuple[Any, ...] = field(default=(), repr=False)

    def summarise(self, function: Callable[[Part], S]) -> S:
        if self.runner is map_merge:
            return reduce(merge, self.each(function))
        return self.runner(partial(_summarise, function), self.parts)

    def each(self, function: Callable[[Part], S]) -> Iterator[S]:
        if self.runner is map_merge:
            # Here the parts are the tasks, so that even one huge partition uses every core.
            partitions = progress.get()(self.parts, len(self.parts))
            yield from on_all_cores(function, (p for own in partitions for p in own.parts()))
            return
        task = partial(_summarise, partial(_listed, function))
        for start in range(0, len(self.parts), _PARTITIONS_PER_ROUND):
            yield from self.runner(task, self.parts[start : start + _PARTITIONS_PER_ROUND])

    def by_partition(self, function: Callable[[Part], S]) -> list[S]:
        """One pass, which merges the results within each partition only."""
        return self.runner(partial(_listed, partial(_summarise, function)), self.parts)

    def widened(self, columns: Mapping[str, Column]) -> "StreamedTable":
        parts = []
        for old in self.parts:
            own = rows_of(columns, old.offset, old.n_rows)
            parts.append(replace(old, open=partial(_widened, old.open, own, old.offset)))
        kinds = {name: kind_of(column) for name, column in columns.items()}
        return replace(self, kinds={**self.kinds, **kinds}, parts=parts)


def common_kinds(by_source: Mapping[str, SeenKinds]) -> dict[str, Kind]:
    """The columns that all files or partitions must share, in the order of the first."""
    (first, columns), *others = by_source.items()
    for source, kinds in others:
        if lacking := [name for name in columns if name not in kinds]:
            raise InputError(f"{source} lacks {listing(map(repr, lacking))}, which {first} has.")
        if extra := [name for name in kinds if name not in columns]:
            raise InputError(f"{first} lacks {listing(map(repr, extra))}, which {source} has.")
    common: dict[str, Kind] = {}
    for name in columns:
        holders: dict[Kind, str] = {}
        for source, kinds in by_source.items():
            if kind := kinds[name]:
                holders.setdefault(kind, source)
        if len(holders) > 1:
            where = " but ".join(f"{_HOLDS[kind]} in {source}" for kind, source in holders.items())
            raise InputError(f"Column {name!r} holds {where}.")
        common[name] = next(iter(holders), "number")
    return common


def data_row(source: str, first: int, position: int) -> str:
    """Name a row of a file, given the number of rows before its part."""
    return f"data row {first + position + 1} of {source}"


def _summarise(function: Callable[[Part], S], partition: Partition) -> S:
    return reduce(merge, map(function, partition.parts()))


def _listed(function: Callable[[Any], S], part: Part) -> list[S]:
    return [function(part)]


def _widened(
    open_base: Callable[..., Iterator[Part]], extra: Mapping[str, Column], offset: int, *inputs: Any
) -> Iterator[Part]:
    for part in open_base(*inputs):
        own = rows_of(extra, part.offset - offset, part.n_rows)
        yield WidenedPart(part, own, part.offset, part.n_rows)
