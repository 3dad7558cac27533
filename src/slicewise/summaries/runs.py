"""Runs of equal values in a sorted column, and the questions that they answer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from slicewise.arrays import Floats


@dataclass(frozen=True)
class Runs:
    """Runs of equal values, with the total weight `below` each and `through` its end."""

    values: Floats
    below: Floats
    through: Floats


class OrderStatistics(Protocol):
    """A column's values in sorted order. Rows of weight 0 do not count."""

    @property
    def total(self) -> float:
        """The total weight."""

    def runs(self, ranks: Floats) -> Runs:
        """For each rank, the first run whose `through` reaches it; the last run past the end."""

    def distinct(self, most: int) -> Runs | None:
        """All runs, or None if there are more than `most`."""


def weight_unit(count: int, largest: float) -> float:
    """The finest power of two whose multiples add up exactly, for `count` weights."""
    return float(np.ldexp(1.0, np.frexp(count * largest)[1] - 52))


def on_grid(weights: Floats, unit: float) -> Floats:
    """Positive weights as multiples of `unit`, so that no sum depends on the order of its terms."""
    return np.maximum(np.rint(weights / unit), 1) * unit
