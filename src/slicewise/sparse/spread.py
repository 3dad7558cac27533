"""The mean and covariance of a data set, from its moments or, if it is very wide, its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.data.loop import merge
from slicewise.errors import InputError
from slicewise.sparse.covariance import Covariance, MatrixCovariance, RowCovariance
from slicewise.sparse.rows import Centred, check_rows, holds_sparse, joint_moments, prefers_rows
from slicewise.summaries.moments import Moments, check_width
from slicewise.summaries.sampling import sample

# A rule is fitted on a sample past this many rows, or this many dense cells.
MOST_RULE_ROWS, MOST_RULE_CELLS = 100_000, 10_000_000


@dataclass(frozen=True)
class Spread:
    """`weights` holds their sum, their sum of squares and the number that are not whole."""

    mean: Floats
    covariance: Covariance
    weights: Floats
    moments: Moments | None

    def __post_init__(self) -> None:
        if not np.isfinite(self.covariance.diagonal).all():
            raise InputError("Some values are too large to square. Give them in larger units.")

    @classmethod
    def of(cls, data: Dataset) -> "Spread":
        if not prefers_rows(data):
            return cls.from_moments(data)
        block = data.collect()
        weights = _weight_sums(block)
        check_rows(len(block), weights[0])
        rows = Centred.of(block.x, block.weights)
        return cls(rows.mean, RowCovariance.of(rows), weights, None)

    @classmethod
    def from_moments(cls, data: Dataset, earlier: tuple[Moments, Floats] | None = None) -> "Spread":
        check_width(len(data.feature_names), 1, "fit on a sparse matrix")
        moments, weights = merge(earlier, data.summarise(_summary))
        check_rows(data.n_rows, weights[0])
        return cls(moments.mean, MatrixCovariance(moments.covariance), weights, moments)

    def repeats_rows(self, weight_kind: str) -> bool:
        """Whether the weights are frequencies, which fractions cannot be."""
        return weight_kind == "frequency" and not self.weights[2]

    def n_effective(self, weight_kind: str) -> float:
        """The number of repeated rows; for sampling weights, Kish's effective number."""
        total, squares, _ = self.weights
        return float(total if self.repeats_rows(weight_kind) else total**2 / squares)


def rule_sample_size(data: Dataset) -> int:
    if holds_sparse(data):
        return MOST_RULE_ROWS
    return min(MOST_RULE_ROWS, max(MOST_RULE_CELLS // len(data.feature_names), 1_000))


def rule_sample(data: Dataset, seed: int, weight_kind: str = "sampling") -> Any:
    """The rows on which a rule is fitted.

    Frequencies repeat rows, in proportion if they are too many. Under sampling weights each row
    counts once, so that a heavy outlier cannot pass for the majority.
    """
    size = rule_sample_size(data)
    block = sample(data, size, seed)
    check_rows(data.n_rows, _weight_sums(block)[0])
    if (weights := block.weights) is None:
        return block.x
    if weight_kind == "sampling" or (weights % 1).any():
        return block.x[np.flatnonzero(weights)]
    ends = np.round(weights.cumsum() * min(size / weights.sum(), 1)).astype(int)
    return block.x[np.repeat(np.arange(len(block)), np.diff(ends, prepend=0))]


def _summary(block: Block) -> tuple[Moments, Floats]:
    return joint_moments(block.x, block.y, block.weights), _weight_sums(block)


def _weight_sums(block: Block) -> Floats:
    each = np.ones(len(block)) if block.weights is None else block.weights
    return np.array([each.sum(), each @ each, np.count_nonzero(each % 1)])
