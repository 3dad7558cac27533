"""How rows were sampled, and so how their terms add up to a variance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from slicewise.arrays import Floats, product
from slicewise.data.dataset import Block
from slicewise.summaries.keyed import KeyedSums
from slicewise.summaries.sampling import hashed_folds

Accumulated = Floats | KeyedSums
CLUSTER, TIME = "groups", "time"
FEWEST_CLUSTERS = 10


@dataclass(frozen=True)
class Design:
    """Whether weights are sampling weights (of mean 1), and the number of clusters, if any.

    The clusters of `serial` rows are stretches of time. These are not quite independent, so their
    variances are multiplied by `inflation`.
    """

    sampling: bool = False
    n_clusters: int = 0
    serial: bool = False
    inflation: float = 1.0

    @property
    def degrees_of_freedom(self) -> float:
        return self.n_clusters - 1.0 if self.n_clusters else np.inf

    def accumulate(self, terms: Floats, block: Block, diagonal: bool = False) -> Accumulated:
        """A mergeable summary of one row of `terms` per row of the block."""
        if self.n_clusters:
            return KeyedSums.of(block.labels[CLUSTER], terms, block.weights)
        return _products(self.units(terms, block), diagonal)

    def covariance(self, summary: Accumulated, diagonal: bool = False) -> Floats:
        """The covariance of the weighted sum of the terms, from their merged summary."""
        if not isinstance(summary, KeyedSums):
            return summary
        correction = self.inflation * self.n_clusters / self.degrees_of_freedom
        return correction * _products(summary.totals()[1], diagonal)

    def transformed(self, summary: Accumulated, linear: Callable[[Floats], Floats]) -> Accumulated:
        """The summary that the terms would have had after a `linear` map of their rows."""
        if isinstance(summary, KeyedSums):
            return KeyedSums(tuple((keys, linear(sums)) for keys, sums in summary.pieces))
        return linear(linear(summary).T)

    def units(self, terms: Floats, block: Block) -> Floats:
        """Independent rows whose cross-product is the covariance of the terms' weighted sum."""
        if self.n_clusters:
            sums = KeyedSums.of(block.labels[CLUSTER], terms, block.weights).totals()[1]
            return np.sqrt(self.inflation) * sums
        return terms if block.weights is None else terms * self.unit_weights(block.weights)[:, None]

    def variances(self, terms: Floats, block: Block) -> Floats:
        """The variance of each column's weighted sum, for rows that are all at hand."""
        return self.covariance(self.accumulate(terms, block, diagonal=True), diagonal=True)

    def unit_weights(self, weights: Floats) -> Floats:
        # A frequency of w stands for w independent rows; a sampling weight scales one.
        return weights if self.sampling else np.sqrt(weights)

    def folds(self, block: Block, n_folds: int, seed: int) -> np.ndarray:
        """A fold for each row. Clusters stay whole, and are dealt out evenly."""
        if not self.n_clusters:
            return hashed_folds(block.rows, n_folds, seed)
        codes = block.labels[CLUSTER]
        size = max(self.n_clusters, codes.max(initial=0) + 1)
        return np.random.default_rng(seed).permutation(size)[codes] % n_folds


INDEPENDENT = Design()


def _products(units: Floats, diagonal: bool) -> Floats:
    return np.einsum("ij,ij->j", units, units) if diagonal else product(units.T, units)


def quantile(level: float, degrees_of_freedom: Floats | float = np.inf) -> Floats:
    """The multiple of a standard error that a two-sided interval spans on each side."""
    return special.stdtrit(np.minimum(degrees_of_freedom, 1e15), (1 + level) / 2)
