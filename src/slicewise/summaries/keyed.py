"""Sums of rows by key, for keys too many to keep a dense table per block."""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.summaries.moments import group_sums


@dataclass(frozen=True)
class KeyedSums:
    """Pieces of (keys, sums), in which a key may recur."""

    pieces: tuple[tuple[Ints, Floats], ...]

    @classmethod
    def of(cls, keys: Ints, rows: Floats, weights: Floats | None = None) -> "KeyedSums":
        distinct, positions = np.unique(keys, return_inverse=True)
        return cls(((distinct, group_sums(rows, positions, len(distinct), weights)),))

    def merge(self, other: "KeyedSums") -> "KeyedSums":
        joined = KeyedSums(self.pieces + other.pieces)
        first, *rest = (len(keys) for keys, _ in joined.pieces)
        # Adding up only when the pieces have doubled keeps the total work linear.
        return KeyedSums((joined.totals(),)) if sum(rest) > first else joined

    def totals(self) -> tuple[Ints, Floats]:
        """The distinct keys in order, and each one's sum."""
        keys, sums = map(np.concatenate, zip(*self.pieces, strict=True))
        return KeyedSums.of(keys, sums).pieces[0]

    def dense(self, n_keys: int) -> Floats:
        """One row for each key below `n_keys`."""
        keys, sums = map(np.concatenate, zip(*self.pieces, strict=True))
        return group_sums(sums, keys, n_keys)
