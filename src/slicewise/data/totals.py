"""Find the rows, columns and layers of a labelled table that hold totals of the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.names import listing
from slicewise.data.subtotals import nested_totals

_TOTAL = re.compile(r"((grand|row|column|col)[ _.]?)?totals?|ogółem|razem|suma|insgesamt|gesamt")
_PERHAPS_TOTAL = re.compile(r"(all|sums?|totals?|world|overall|margin|t)\b.*")
# Published totals are sums of figures that were rounded afterwards.
ROUNDING = 0.005
_MOST_NAMED = 20


@dataclass(frozen=True)
class Body:
    """A table without its totals, the positions `kept` on each axis, and a note on each total."""

    values: Floats
    kept: tuple[Ints, ...]
    notes: tuple[str, ...]


def without_totals(values: Floats, axes: Sequence[str], levels: Sequence[Sequence[Any]]) -> Body:
    """Leave out, on each of the named `axes`, its total by name or by sum, and any subtotals."""
    kept, notes = [], []
    for axis, (name, labels) in enumerate(zip(axes, levels, strict=True)):
        lines = np.moveaxis(values, axis, 0)
        named = [at for at, label in enumerate(labels) if _is_total(label, lines, at)][-1:]
        rest = np.delete(np.arange(len(labels)), named)
        nested = rest[nested_totals(lines[rest] if named else lines)]
        kept.append(np.setdiff1d(rest, nested, assume_unique=True))
        for at in named:
            is_sum = _adds_up(lines[np.append(at, kept[-1])], 0, ROUNDING)
            doubt = "" if is_sum else " They are not the others' sums."
            notes.append(f"Left out {name} {labels[at]!r}, which holds totals.{doubt}")
        if len(nested):
            words = listing((repr(labels[at]) for at in nested), _MOST_NAMED)
            verb = "hold" if len(nested) > 1 else "holds"
            notes.append(f"Left out {name} {words}, which {verb} totals of others.")
        if len(kept[-1]) < len(labels):
            values = values.take(kept[-1], axis)
    return Body(values, tuple(kept), tuple(notes))


def _is_total(label: Any, lines: Floats, at: int) -> bool:
    if not isinstance(label, str) or len(lines) < 2:
        return False
    word = label.strip(" :*").casefold()
    if _TOTAL.fullmatch(word):
        # "Total" may be a category too, as in none, partial and total.
        sizes = np.nansum(np.abs(lines.reshape(len(lines), -1)), axis=1)
        return sizes[at] >= (1 - ROUNDING) * sizes.max() or _adds_up(lines, at, ROUNDING)
    if _PERHAPS_TOTAL.fullmatch(word):
        return len(lines) > 2 and _adds_up(lines, at, ROUNDING)
    if len(lines) < 3 or at not in (0, len(lines) - 1) or not _adds_up(lines, at, 1e-9):
        return False
    # Under any other name, the match must be too much of a coincidence: 1 + 2 = 3 is not.
    flat = np.nan_to_num(lines.reshape(len(lines), -1))
    return np.log10(np.abs(flat[at]) + 1).sum() > 4 and np.linalg.matrix_rank(flat[:50, :50]) > 1


def _adds_up(lines: Floats, at: int, tolerance: float) -> bool:
    total = np.atleast_1d(lines[at])
    others, known = np.nansum(lines, axis=0) - total, ~np.isnan(total)
    return bool((np.abs(total - others) <= tolerance * np.abs(others))[known].all())
