"""Exact order statistics of one column, with ties and weights."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.summaries.runs import OrderStatistics, Runs, on_grid, weight_unit
from slicewise.summaries.selection import StreamedValues

__all__ = ["OrderStatistics", "Runs", "SortedValues", "order_statistics"]

# A streamed column of up to this many rows is sorted in memory, which takes one pass.
MAX_SORTED_ROWS = 2**21


@dataclass(frozen=True)
class SortedValues:
    """Order statistics of a column that is held in memory."""

    values: Floats
    cumulative: Floats | None

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "SortedValues":
        if weights is None:
            return cls(np.sort(values), None)
        order = np.argsort(values)
        order = order[weights[order] > 0]
        counted = on_grid(weights[order], weight_unit(len(order), weights.max(initial=0)))
        return cls(values[order], np.concatenate([[0.0], np.cumsum(counted)]))

    @property
    def total(self) -> float:
        return float(len(self.values) if self.cumulative is None else self.cumulative[-1])

    def runs(self, ranks: Floats) -> Runs:
        after = (
            np.ceil(ranks) if self.cumulative is None else np.searchsorted(self.cumulative, ranks)
        )
        return self._runs_of(self.values[np.clip(after - 1, 0, len(self.values) - 1).astype(int)])

    def distinct(self, most: int) -> Runs | None:
        starts = [0]
        while starts[-1] < len(self.values):
            if len(starts) > most:
                return None
            starts.append(int(self.values.searchsorted(self.values[starts[-1]], "right")))
        return self._runs_of(self.values[starts[:-1]])

    def _runs_of(self, values: Floats) -> Runs:
        start, end = self.values.searchsorted(values), self.values.searchsorted(values, "right")
        if self.cumulative is None:
            return Runs(values, start.astype(float), end.astype(float))
        return Runs(values, self.cumulative[start], self.cumulative[end])


def order_statistics(data: Dataset, column: int | None = None) -> OrderStatistics:
    """Order statistics of one column of the matrix, or of the response if `column` is None."""
    if not data.table.in_memory and data.n_rows > MAX_SORTED_ROWS:
        return StreamedValues(data, column)
    pieces = data.summarise(partial(_piece, column), predictors=column is not None)
    values, weights = zip(*pieces, strict=True)
    return SortedValues.of(
        np.concatenate(values), None if weights[0] is None else np.concatenate(weights)
    )


def _piece(column: int | None, block: Block) -> list[tuple[Floats, Floats | None]]:
    return [(block.y if column is None else block.x[:, column].copy(), block.weights)]
