"""A user's table of counts as an array with labelled axes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from slicewise.arrays import Bools, Floats, Ints
from slicewise.data.row_labels import with_row_labels
from slicewise.data.totals import without_totals
from slicewise.errors import InputError
from slicewise.summaries.bins import check_cells

_REMEDY = "Merge some categories."
_SET_INDEX = "Pass frame.set_index({!r}) if it holds labels, and else frame.to_numpy()."


@dataclass(frozen=True)
class LabelledCounts:
    """Counts as float64, with each axis's name and labels.

    Where totals were left out, `notes` name them and `kept` marks each axis's other positions.
    """

    counts: Floats
    names: tuple[str, ...]
    indexes: tuple[pd.Index, ...]
    notes: tuple[str, ...] = ()
    kept: tuple[Bools, ...] = ()

    @property
    def labels(self) -> tuple[tuple[Any, ...], ...]:
        return tuple(map(tuple, self.indexes))

    @property
    def ordered(self) -> tuple[bool, ...]:
        return tuple(map(_has_order, self.indexes))

    @property
    def ranks(self) -> list[Ints]:
        """For each axis, its positions in the labels' own order.

        ``value_counts()`` lists the commonest value first, which is not its neighbours' order.
        """
        return [own.argsort() if _has_order(own) else np.arange(len(own)) for own in self.indexes]

    @property
    def ndim(self) -> int:
        return self.counts.ndim

    def first(self, marked: Bools) -> str:
        """Name the first marked cell."""
        place = np.unravel_index(marked.argmax(), marked.shape)
        words = ", ".join(str(own[at]) for own, at in zip(self.indexes, place, strict=True))
        return f"The count at ({words}) is {self.counts[place]:g}"

    def only(self, kept: tuple[Bools, ...]) -> "LabelledCounts":
        """The table without the lines of totals, and with its labels as they were before those."""
        pairs = enumerate(zip(self.indexes, kept, strict=True))
        indexes = [own if keep.all() else _retyped(own[keep], axis) for axis, (own, keep) in pairs]
        return replace(self, counts=self.counts[np.ix_(*kept)], indexes=tuple(indexes), kept=kept)

    def mask(self, structural_zeros: Any) -> Bools:
        """The declared impossible cells, checked against the counts."""
        if structural_zeros is None:
            return np.zeros(self.counts.shape, dtype=bool)
        marked = _as_table(structural_zeros)
        if marked.counts.shape == tuple(map(len, self.kept)):
            marked = marked.only(self.kept)
        is_labelled = isinstance(structural_zeros, pd.Series | pd.DataFrame)
        if marked.counts.shape != self.counts.shape or not np.isin(marked.counts, (0, 1)).all():
            raise InputError(
                f"structural_zeros must be true or false for each cell, in the table's shape "
                f"{self.counts.shape}."
            )
        if is_labelled and marked.labels != self.labels:
            raise InputError("structural_zeros has other labels than the table, or another order.")
        if (taken := (marked.counts > 0) & (self.counts > 0)).any():
            raise InputError(f"{self.first(taken)}, but that cell is a structural zero.")
        return marked.counts > 0


def labelled_counts(counts: Any) -> LabelledCounts:
    """Leave out a table's totals, and check that the rest holds counts."""
    counts, notes = _with_labels(counts)
    table = _as_table(counts)
    if not all(isinstance(index, pd.RangeIndex) for index in table.indexes):
        body = without_totals(table.counts, table.names, list(map(_as_words, table.indexes)))
        pairs = zip(table.counts.shape, body.kept, strict=True)
        kept = tuple(np.isin(np.arange(size), own) for size, own in pairs)
        table = replace(table.only(kept), notes=(*notes, *body.notes))
    if (bad := ~(np.isfinite(table.counts) & (table.counts >= 0))).any():
        raise InputError(f"{table.first(bad)}; counts must be finite and not negative.")
    if table.counts.sum() == 0:
        raise InputError("The table has no counts.")
    if table.counts.max() < 1:
        raise InputError("The table holds shares. Pass counts: they say how much to smooth.")
    return table


def _with_labels(counts: Any) -> tuple[Any, tuple[str, ...]]:
    """A frame as it was read from a file, with its columns of labels made the index."""
    if not isinstance(counts, pd.DataFrame) or counts.empty:
        return counts, ()
    frame, notes = with_row_labels(counts, tuple(counts.attrs.get("notes", ())), _SET_INDEX)
    if frame.shape[1] in (0, counts.shape[1]):
        return counts, notes
    return frame.squeeze(axis="columns"), notes


def _as_table(counts: Any) -> LabelledCounts:
    indexes: list[pd.Index] = []
    if isinstance(counts, pd.Series) and isinstance(counts.index, pd.MultiIndex):
        index = counts.index
        if index.has_duplicates or any((codes < 0).any() for codes in index.codes):
            raise InputError("The table's labels must be present, and name each cell once.")
        indexes = list(index.levels)
        check_cells(index.levshape, _REMEDY)
        values = np.zeros(index.levshape)
        values[tuple(index.codes)] = _numbers(counts)
    else:
        if sparse.issparse(counts):
            check_cells(counts.shape, _REMEDY)
            counts = counts.toarray()
        values = _numbers(counts)
        if isinstance(counts, pd.Series | pd.DataFrame):
            indexes = list(counts.axes)
    if values.ndim == 0 or values.size == 0:
        raise InputError("counts must be a table with at least one cell.")
    check_cells(values.shape, _REMEDY)
    indexes = indexes or [pd.RangeIndex(size) for size in values.shape]
    names = (f"axis {j}" if own.name is None else str(own.name) for j, own in enumerate(indexes))
    return LabelledCounts(values, tuple(names), tuple(indexes))


def _numbers(counts: Any) -> Floats:
    try:
        return np.array(counts, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"counts must be a table of numbers ({error}).") from None


def _as_words(index: pd.Index) -> list[Any]:
    """pandas labels the totals of nested rows ("All", "")."""
    if index.nlevels == 1:
        return index.tolist()
    return [" ".join(map(str, label)).strip() for label in index]


def _retyped(labels: pd.Index, axis: int) -> pd.Index:
    """A word among numbers makes them objects or, in the first column of a file, text."""
    if axis == 0 and labels.inferred_type == "string":
        numbers = pd.to_numeric(labels, errors="coerce")
        return labels if numbers.hasnans or numbers.has_duplicates else numbers
    return labels.infer_objects() if labels.nlevels == 1 else labels


def _has_order(index: pd.Index) -> bool:
    if isinstance(index, pd.CategoricalIndex):
        return bool(index.ordered) or _has_order(index.categories)
    return index.dtype.kind in "iufMm" or isinstance(index, pd.IntervalIndex | pd.PeriodIndex)
