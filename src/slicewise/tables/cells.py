"""A table of counts with its labels, and the model that a user names for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Floats
from slicewise.data.names import find_column, listing
from slicewise.data.totals import without_totals
from slicewise.errors import InputError, LimitError
from slicewise.tables.design import Margin

MAX_CELLS = 10_000_000
RAW_ROWS = "For raw rows, name the two variables with rows= and columns= (--rows and --columns)."
QUASI_INDEPENDENCE = "quasi-independence"


@dataclass(frozen=True)
class Cells:
    """Counts or amounts, NaN where missing, with a name and labels for each axis."""

    values: Floats
    axes: tuple[str, ...]
    levels: tuple[tuple[Any, ...], ...]
    n_rows: int
    notes: tuple[str, ...] = ()

    def name(self, cell: Sequence[int]) -> str:
        parts = zip(self.axes, self.levels, cell, strict=True)
        return ", ".join(f"{axis} {levels[at]!r}" for axis, levels, at in parts)

    def without_totals(self) -> "Cells":
        body = without_totals(self.values, self.axes, self.levels)
        pairs = zip(self.levels, body.kept, strict=True)
        levels = tuple(tuple(labels[at] for at in kept.tolist()) for labels, kept in pairs)
        return replace(self, values=body.values, levels=levels, notes=(*self.notes, *body.notes))

    def check(self, allowed: Bools) -> None:
        """Name the first allowed cell that is missing, negative or infinite."""
        bad = allowed & ~((self.values >= 0) & (self.values < np.inf))
        if not bad.any():
            return
        cell = np.argwhere(bad)[0]
        value, more = self.values[tuple(cell)], np.count_nonzero(bad) - 1
        message = f"The cell ({self.name(cell)}) is {describe_bad(value)}"
        message += f"; {more:,} more cannot be used either." if more else "."
        if np.isnan(value):
            message += (
                " Write 0 if nothing was counted there. If the cell cannot occur, make it a "
                "structural zero: 'missing' does so for all blank cells, 'diagonal' for those."
            )
        if more and self.values.ndim == 2:
            message += f" {RAW_ROWS}"
        raise InputError(message)


def describe_bad(value: float) -> str:
    return "missing" if np.isnan(value) else f"negative ({value:g})" if value < 0 else "infinite"


def check_shape(shape: Sequence[int]) -> None:
    if prod(shape) > MAX_CELLS:
        raise LimitError(
            f"A table of {' × '.join(f'{size:,}' for size in shape)} has more than "
            f"{MAX_CELLS:,} cells. Merge categories, or use fewer bins."
        )


def margins_of(model: Any, axes: Sequence[str]) -> list[Margin]:
    """The margins that `model` fits, as positions of axes."""
    everything = range(len(axes))
    if isinstance(model, str):
        if model in ("independence", QUASI_INDEPENDENCE):
            return [(axis,) for axis in everything]
        if model == "pairwise":
            return list(combinations(everything, min(len(axes), 2)))
        if not {"*", "+"} & set(model) and model not in axes:
            raise InputError(
                f"model must be 'independence', {QUASI_INDEPENDENCE!r}, 'pairwise' or margins "
                f"such as 'a*b + c', of the axes {listing(axes)}; got {model!r}."
            )
        model = [[name.strip() for name in term.split("*")] for term in model.split("+")]
    if not np.iterable(model) or len(model := list(model)) == 0:
        raise InputError(f"model must list at least one margin; got {model!r}.")
    terms = (term if np.iterable(term) and not isinstance(term, str) else [term] for term in model)
    return [tuple(_axis(axis, axes) for axis in term) for term in terms]


def _axis(axis: Any, axes: Sequence[str]) -> int:
    if isinstance(axis, str):
        return axes.index(find_column(axis, axes))
    if not isinstance(axis, int | np.integer) or not 0 <= axis < len(axes):
        raise InputError(f"model names axis {axis!r}; the table has axes 0 to {len(axes) - 1}.")
    return int(axis)


def structural_mask(cells: Cells, zeros: Any) -> Bools:
    """The cells that cannot occur, from a word, a mask or a list of cells by their labels."""
    mask = np.zeros(cells.values.shape, bool)
    if zeros is None:
        return mask
    if isinstance(zeros, str):
        if zeros not in ("diagonal", "missing"):
            raise InputError(f"structural_zeros must be 'diagonal' or 'missing'; got {zeros!r}.")
        return diagonal(cells) if zeros == "diagonal" else np.isnan(cells.values)
    if isinstance(zeros, pd.DataFrame) and mask.ndim == 2:
        rows, columns = np.nonzero(zeros.to_numpy(bool))
        zeros = list(zip(zeros.index[rows], zeros.columns[columns], strict=True))
    elif all(isinstance(flag, bool | np.bool_) for flag in np.asarray(zeros, object).flat):
        if np.size(zeros) and np.shape(zeros) != mask.shape:
            raise InputError(
                f"structural_zeros has shape {np.shape(zeros)}; the table has {mask.shape}."
            )
        return np.array(zeros, bool) if np.size(zeros) else mask
    elif isinstance(zeros, np.ndarray):
        raise InputError("structural_zeros must be an array of booleans, or a list of cells.")
    positions = [{label: at for at, label in enumerate(levels)} for levels in cells.levels]
    for cell in zeros:
        try:
            mask[tuple(known[label] for known, label in zip(positions, cell, strict=True))] = True
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"structural_zeros lists {cell!r}, which is no cell's labels."
            ) from None
    return mask


def diagonal(cells: Cells) -> Bools:
    """Cells with one label on the first two axes; by position if the axes share no label."""
    if cells.values.ndim < 2:
        raise InputError("A table with one axis has no diagonal.")
    rows, columns = (np.array([str(label) for label in levels]) for levels in cells.levels[:2])
    same = rows[:, None] == columns
    if not same.any():
        if len(rows) != len(columns):
            raise InputError(
                f"The table has no diagonal: {cells.axes[0]} and {cells.axes[1]} share no label, "
                f"and have {len(rows):,} and {len(columns):,} levels."
            )
        same = np.eye(len(rows), dtype=bool)
    return np.broadcast_to(
        same.reshape(same.shape + (1,) * (cells.values.ndim - 2)), cells.values.shape
    )
