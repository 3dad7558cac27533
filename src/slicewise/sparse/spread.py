"""The mean and covariance of a data set, from its moments or, if it is very wide, its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.data.loop import merge
from slicewise.sparse.covariance import Covariance, MatrixCovariance, RowCovariance
from slicewise.sparse.rows import Centred, check_rows, holds_sparse, joint_moments, prefers_rows
from slicewise.summaries.moments import Moments, check_squares, check_width
from slicewise.summaries.sampling import sample
from slicewise.summaries.weights import Weights

# A rule is fitted on a sample past this many rows, or this many dense cells.
MOST_RULE_ROWS, MOST_RULE_CELLS = 100_000, 10_000_000


@dataclass(frozen=True)
class Spread:
    """`moments` is None for a table that is held as rows."""

    mean: Floats
    covariance: Covariance
    weights: Weights
    moments: Moments | None

    def __post_init__(self) -> None:
        check_squares(self.covariance.diagonal)

    @classmethod
    def of(cls, data: Dataset) -> "Spread":
        if not prefers_rows(data):
            return cls.from_moments(data)
        block = data.collect()
        weights = Weights.of(block)
        check_rows(len(block), weights.total)
        rows = Centred.of(block.x, block.weights)
        return cls(rows.mean, RowCovariance.of(rows), weights, None)

    @classmethod
    def from_moments(
        cls, data: Dataset, earlier: tuple[Moments, Weights] | None = None
    ) -> "Spread":
        check_width(len(data.feature_names), 1, "fit on a sparse matrix")
        moments, weights = merge(earlier, data.summarise(_summary))
        check_rows(data.n_rows, weights.total)
        return cls(moments.mean, MatrixCovariance(moments.covariance), weights, moments)


def rule_sample_size(data: Dataset) -> int:
    if holds_sparse(data):
        return MOST_RULE_ROWS
    return min(MOST_RULE_ROWS, max(MOST_RULE_CELLS // len(data.feature_names), 1_000))


def rule_sample(data: Dataset, seed: int, weight_kind: str) -> Any:
    """The rows on which a rule is fitted.

    Frequencies repeat rows, in proportion if they are too many. Under sampling weights each row
    counts once, so that a heavy outlier cannot pass for the majority.
    """
    size = rule_sample_size(data)
    block = sample(data, size, seed)
    found = Weights.of(block)
    check_rows(data.n_rows, found.total)
    if (weights := block.weights) is None:
        return block.x
    if not found.are_repeats(weight_kind):
        return block.x[np.flatnonzero(weights)]
    ends = np.round(weights.cumsum() * min(size / weights.sum(), 1)).astype(int)
    return block.x[np.repeat(np.arange(len(block)), np.diff(ends, prepend=0))]


def _summary(block: Block) -> tuple[Moments, Weights]:
    return joint_moments(block.x, block.y, block.weights), Weights.of(block)
