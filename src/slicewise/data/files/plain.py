"""Tally the spellings of bare numbers in many columns at once, since a wide file has thousands."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.arrays import Ints
from slicewise.data.files.cells import TWO_WAY, blanked

# A leading zero may belong to a code, which takes a closer look.
_BARE = r"^-?((0|[1-9]\d*)([.,]\d+)?|[.,]\d+)([eE][-+]?\d+)?$"


class Tally(NamedTuple):
    """A column of bare numbers, whose decimal `mark` stands in `n_marked` cells.

    `two_way` are those that could be read with the other mark too. `n_whole` cells hold digits
    alone. `shortest` and `longest` are the cells' lengths.
    """

    mark: str
    n_marked: int
    two_way: pa.Array
    n_whole: int
    n_cells: int
    shortest: int
    longest: int


def tally_plain(columns: Mapping[str, pa.Array], missing: Collection[str]) -> dict[str, Tally]:
    """The columns that hold some bare numbers with one mark, and else only signs for missing."""
    if not columns:
        return {}
    cells = blanked(pa.concat_arrays(list(columns.values())), missing)
    ends = _counts_before(cells.is_valid(), np.cumsum([0, *map(len, columns.values())]))
    cells = cells.drop_null()

    def per_column(mask: pa.Array) -> Ints:
        return np.diff(_counts_before(mask, ends))

    sizes = np.diff(ends)
    points, commas = (per_column(pc.match_substring(cells, mark)) for mark in ".,")
    is_bare = per_column(pc.match_substring_regex(cells, _BARE)) == sizes
    is_plain = is_bare & (sizes > 0) & ((points == 0) | (commas == 0))
    # Patterns are slow, and few cells end in a mark and three digits.
    fourth_last = pc.binary_slice(cells.cast(pa.binary()), -4, -3)
    is_two_way = pc.is_in(fourth_last, pa.array([b".", b","]))
    confirmed = pc.match_substring_regex(cells.filter(is_two_way), TWO_WAY)
    is_two_way = pc.replace_with_mask(is_two_way, is_two_way, confirmed)
    two_way, cuts = cells.filter(is_two_way), _counts_before(is_two_way, ends).tolist()
    lengths = pc.binary_length(cells).to_numpy()
    # A last length gives each column one to start from, also an empty column at the end.
    shortest = np.minimum.reduceat(np.append(lengths, 2**30), ends[:-1])
    longest = np.maximum.reduceat(np.append(lengths, 0), ends[:-1])
    whole = per_column(pc.ascii_is_decimal(cells))
    figures = np.column_stack([whole, sizes, shortest, longest]).tolist()
    marked, names = (points + commas).tolist(), list(columns)
    return {
        names[j]: Tally(
            "," if commas[j] else ".", marked[j], two_way[cuts[j] : cuts[j + 1]], *figures[j]
        )
        for j in np.flatnonzero(is_plain).tolist()
    }


def _counts_before(mask: pa.Array, positions: Ints) -> Ints:
    return np.searchsorted(np.flatnonzero(mask.to_numpy(zero_copy_only=False)), positions)
