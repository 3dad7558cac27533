"""The mean and covariance of a data set, from its moments or, if it is very wide, its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.data.loop import merge
from slicewise.errors import InputError
from slicewise.sparse.covariance import Covariance, MatrixCovariance, RowCovariance
from slicewise.sparse.rows import Centred, check_rows, joint_moments, prefers_rows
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

    @property
    def n_effective(self) -> float:
        """Whole weights repeat rows; for others this is Kish's effective number of rows."""
        total, squares, fractional = self.weights
        return float(total**2 / squares if fractional else total)


def rule_sample(data: Dataset, seed: int) -> Any:
    """The rows on which a rule is fitted. Each counts once, unless its weight is 0."""
    size = MOST_RULE_ROWS
    if not sparse.issparse(getattr(data.table.parts[0], "values", None)):
        size = min(size, max(MOST_RULE_CELLS // len(data.feature_names), 1_000))
    block = sample(data, size, seed)
    if block.weights is not None:
        block = block.take(np.flatnonzero(block.weights))
    check_rows(data.n_rows, len(block))
    return block.x


def _summary(block: Block) -> tuple[Moments, Floats]:
    return joint_moments(block.x, block.y, block.weights), _weight_sums(block)


def _weight_sums(block: Block) -> Floats:
    each = np.ones(len(block)) if block.weights is None else block.weights
    return np.array([each.sum(), each @ each, np.count_nonzero(each % 1)])
