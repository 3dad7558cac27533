"""Streamed tables made from others: two side by side, or other rows or columns of one."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, islice
from typing import Any

import numpy as np

from slicewise.arrays import Bools
from slicewise.data.columns import Column, Kind, end_to_end
from slicewise.data.loop import map_merge
from slicewise.data.parts import Part, TakenPart
from slicewise.data.streaming.partitions import LazyPart, Partition, StreamedTable
from slicewise.errors import InputError


def side_by_side(left: StreamedTable, right: StreamedTable, role: str) -> StreamedTable:
    """The columns of both tables, which must differ in name, however each is partitioned.

    `role` is what messages call the right one.
    """
    if left.n_rows != right.n_rows:
        raise InputError(f"X has {left.n_rows:,} rows, but {role} has {right.n_rows:,}.")
    starts = [partition.offset for partition in right.parts]
    parts = []
    for own in left.parts:
        first = bisect_right(starts, own.offset) - 1
        others = right.parts[first : max(bisect_left(starts, own.offset + own.n_rows), first + 1)]
        sources = [(partition.open, len(partition.inputs)) for partition in (own, *others)]
        inputs = tuple(item for partition in (own, *others) for item in partition.inputs)
        opener = partial(_paired, frozenset(right.kinds), role, sources)
        parts.append(Partition(opener, own.offset, own.n_rows, inputs))
    return replace(
        left,
        kinds={**left.kinds, **right.kinds},
        parts=parts,
        runner=right.runner if left.runner is map_merge else left.runner,
        resources=(*left.resources, *right.resources),
    )


def only_rows(table: StreamedTable, keep: Callable[[Part], Bools]) -> StreamedTable:
    """The rows that `keep` marks, numbered afresh. Counting them takes a pass."""
    sizes = table.by_partition(lambda part: int(keep(part).sum()))
    parts = [
        Partition(partial(_kept, old.open, keep, end - size), end - size, size, old.inputs)
        for old, size, end in zip(table.parts, sizes, accumulate(sizes), strict=True)
    ]
    return replace(table, parts=parts)


def with_columns(
    partition: Partition,
    kinds: Mapping[str, Kind],
    fetch: Callable[[Part, list[str]], Mapping[str, Column]],
) -> Partition:
    """The same rows, with the columns that `fetch` makes from each part."""
    return replace(partition, open=partial(_derived, partition.open, kinds, fetch))


@dataclass(frozen=True)
class _PairedPart(Part):
    """A part, and beside it the same rows of `others`, which hold the columns `theirs`."""

    base: Part
    others: Sequence[Part]
    theirs: frozenset[str]
    offset: int
    n_rows: int

    @property
    def shared_rows(self) -> slice:
        start = self.offset - self.others[0].offset
        return slice(start, start + self.n_rows)

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        columns = self.base.read([name for name in names if name not in self.theirs])
        wanted = [name for name in names if name in self.theirs]
        joined = end_to_end([other.read(wanted) for other in self.others])
        columns |= {name: column[self.shared_rows] for name, column in joined.items()}
        return {name: columns[name] for name in names}

    def held_matrix(self, names: Sequence[str]) -> Any:
        return self.base.held_matrix(names) if self.theirs.isdisjoint(names) else None

    def locate(self, position: int) -> str:
        return self.base.locate(position)

    @property
    def row_labels(self) -> Any:
        return getattr(self.base, "row_labels", None)

    def check_labels(self, role: str) -> None:
        first, *rest = (getattr(other, "row_labels", None) for other in self.others)
        if self.row_labels is None or first is None:
            return
        if not self.row_labels.equals(first.append(rest)[self.shared_rows]):
            raise InputError(
                f"X and {role} have different row labels, or the same ones in another order. "
                f"Make {role} a column of X, and pass its name."
            )


def _paired(
    theirs: frozenset[str], role: str, sources: list[tuple[Any, int]], *inputs: Any
) -> Iterator[Part]:
    supply = iter(inputs)
    own, *streams = [opener(*islice(supply, count)) for opener, count in sources]
    coming = (part for stream in streams for part in stream)
    held = [next(coming)]
    for part in own:
        while held[-1].offset + held[-1].n_rows < part.offset + part.n_rows:
            held = [other for other in held if other.offset + other.n_rows > part.offset]
            held.append(next(coming))
        paired = _PairedPart(part, tuple(held), theirs, part.offset, part.n_rows)
        paired.check_labels(role)
        yield paired


def _derived(
    open_base: Callable[..., Iterator[Part]], kinds: Mapping[str, Kind], fetch: Any, *inputs: Any
) -> Iterator[Part]:
    for part in open_base(*inputs):
        yield LazyPart(partial(fetch, part), kinds, part.offset, part.n_rows, part.locate)


def _kept(
    open_all: Callable[..., Iterator[Part]],
    keep: Callable[[Part], Bools],
    offset: int,
    *inputs: Any,
) -> Iterator[Part]:
    for part in open_all(*inputs):
        rows = np.flatnonzero(keep(part))
        yield TakenPart(part, rows, offset, len(rows))
        offset += len(rows)
