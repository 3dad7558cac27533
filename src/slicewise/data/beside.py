"""Put two inputs of any kind side by side, as one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.columns import Column, end_to_end
from slicewise.data.parts import ColumnsPart, MatrixPart, Part, spans
from slicewise.data.streaming.combining import side_by_side, with_columns
from slicewise.data.streaming.partitions import StreamedTable
from slicewise.data.table import Table
from slicewise.errors import InputError


def beside(left: Table, right: Table, names: Mapping[str, str], role: str) -> Table:
    """The columns of `left`, then those of `right` that `names` maps new names to.

    `role` is what messages call the right one.
    """
    if left.n_rows != right.n_rows:
        raise InputError(f"X has {left.n_rows:,} rows, but {role} has {right.n_rows:,}.")
    kinds = {new: right.kinds[old] for new, old in names.items()}
    if isinstance(left, StreamedTable) and isinstance(right, StreamedTable):
        renamed = [with_columns(part, kinds, partial(_renamed, names)) for part in right.parts]
        joint: Table = side_by_side(left, replace(right, kinds=kinds, parts=renamed), role)
    elif all(isinstance(table.parts[0], MatrixPart) for table in (left, right)):
        every = {**left.kinds, **kinds}
        parts = [_TwoMatrices(left, right, names, *span) for span in spans(left.n_rows, len(every))]
        joint = replace(left, kinds=every, parts=parts)
    elif right.in_memory and isinstance(first := right.parts[0], ColumnsPart):
        joint = left.widened({new: first.columns[old] for new, old in names.items()})
    else:
        right.check_gathering(len(names))
        pieces = right.summarise(lambda part: [_renamed(names, part, list(names))])
        joint = left.widened(end_to_end(pieces))
    return replace(
        joint,
        named=left.named or right.named,
        notes=tuple(dict.fromkeys((*left.notes, *right.notes))),
    )


def as_matrix_input(values: Any) -> Any:
    """A single column of any library as a one-column table; anything else as it is."""
    if isinstance(values, pd.Series):
        return values.to_frame(name="y" if values.name is None else values.name)
    if hasattr(values, "to_frame") and not isinstance(values, Table):
        return values.to_frame()
    is_array_like = hasattr(values, "__array__") and not hasattr(values, "shape")
    if is_array_like or isinstance(values, list | tuple | pd.Categorical):
        values = np.asarray(values)
    if getattr(values, "ndim", 2) != 1:
        return values
    return values[:, None] if values.dtype.kind in "fiubc" else pd.DataFrame({"y": values})


def _renamed(names: Mapping[str, str], part: Part, wanted: list[str]) -> dict[str, Column]:
    columns = part.read([names[name] for name in wanted])
    return {name: columns[names[name]] for name in wanted}


@dataclass(frozen=True)
class _TwoMatrices(Part):
    """The same rows of two in-memory matrices."""

    left: Table
    right: Table
    names: Mapping[str, str]
    offset: int
    n_rows: int

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        return dict(zip(names, self.matrix(names).T, strict=True))

    def matrix(self, names: Sequence[str]) -> Floats:
        ours = [name for name in names if name not in self.names]
        theirs = [name for name in names if name in self.names]
        joint = np.empty((self.n_rows, len(names)))
        self._fill(joint[:, : len(ours)], self.left, ours)
        self._fill(joint[:, len(ours) :], self.right, [self.names[name] for name in theirs])
        if (placed := ours + theirs) != list(names):
            joint = joint[:, [placed.index(name) for name in names]]
        return joint

    def _fill(self, target: Floats, table: Table, names: list[str]) -> None:
        for part in table.parts:
            assert isinstance(part, MatrixPart)
            start = max(part.offset, self.offset)
            stop = min(part.offset + part.n_rows, self.offset + self.n_rows)
            if start < stop:
                values = part.values[start - part.offset : stop - part.offset]
                piece = replace(part, values=values)
                target[start - self.offset : stop - self.offset] = piece.matrix(names)
