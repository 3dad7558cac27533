"""The first pass of every sliced method: moments per slice, then in whitened units."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import InputError
from slicewise.reduce.design import CLUSTER, INDEPENDENT, Design
from slicewise.reduce.slicing import Slices
from slicewise.reduce.whitening import Whitening
from slicewise.summaries.keyed import KeyedSums
from slicewise.summaries.moments import Moments, check_width


@dataclass(frozen=True)
class Sliced:
    """Moments of the predictors by slice, and what inference needs of the sampling design.

    `moments` has a group per pool; unless slices are many, each slice is a pool. `centres` are
    the slices' means less the overall mean. With sampling weights, `noise` holds the moments
    under squared weights and `quartic` each pool's sum of fourth powers. With clusters,
    `clusters` holds each cluster's weight and sum of x in each slice. `at_cuts` is the mean of
    the centred x around each moving cut.
    """

    slices: Slices
    moments: Moments
    counts: Floats
    centres: Floats
    whitening: Whitening
    noise: Moments | None = None
    quartic: Floats | None = None
    clusters: KeyedSums | None = None
    at_cuts: Floats | None = None

    @classmethod
    def from_moments(cls, slices: Slices, moments: Moments) -> "Sliced":
        """From one group of moments per slice, of independent rows."""
        whitening = Whitening.of(moments.mean, moments.covariance)
        return cls(slices, moments, moments.counts, moments.means - whitening.mean, whitening)

    @property
    def total(self) -> float:
        return self.moments.total

    @property
    def shares(self) -> Floats:
        return self.counts / self.total

    @cached_property
    def means(self) -> Floats:
        """The slices' means of the whitened predictors (S × rank)."""
        return self.centres @ self.whitening.matrix

    @cached_property
    def covariances(self) -> Floats:
        """The pools' covariances of the whitened predictors (pools × rank × rank)."""
        matrix = self.whitening.matrix
        return matrix.T @ self.moments.scatters @ matrix / self.moments.counts[:, None, None]

    @property
    def cluster_leverage(self) -> float:
        """The share of a cluster's summed residual that a fit on the columns takes away."""
        if self.clusters is None:
            return 0.0
        keys, sums = self.clusters.totals()
        sums = KeyedSums.of(keys // len(self.slices), sums).pieces[0][1]
        whitened = (sums[:, 1:] - sums[:, :1] * self.whitening.mean) @ self.whitening.matrix
        return min(float(np.vdot(whitened, whitened)) / self.total**2, 0.95)

    def check_enough_rows(self) -> None:
        rank, count = self.whitening.rank, len(self.slices)
        if self.total < rank + count - 1e-6:
            raise InputError(
                f"{rank:,} columns and {count:,} slices need at least {rank + count:,} rows, "
                f"and there are {self.total:,.0f}. Use SparseSIR (--method sparse), fewer "
                "columns or fewer slices."
            )


def summarise_slices(
    data: Dataset, slices: Slices, design: Design = INDEPENDENT, *, windows: bool = False
) -> Sliced:
    """One pass over the data. `windows` asks for the means around moving cuts too."""
    check_width(len(data.feature_names), slices.n_pools, "SparseSIR (--method sparse)")
    summarise = partial(_summarise, slices, design, windows and len(slices.moving) > 0)
    return _from_summary(slices, data.summarise(summarise))


def sliced_rows(rows: Block, slices: Slices, design: Design = INDEPENDENT) -> Sliced:
    """The same for rows that are at hand."""
    return _from_summary(slices, _summarise(slices, design, False, rows))


def _from_summary(slices: Slices, summary: tuple) -> Sliced:
    moments, fine, noise, quartic, clusters, around = summary
    whitening = Whitening.of(moments.mean, moments.covariance)
    counts, means = moments.counts, moments.means
    if fine is not None:
        counts, means = _means(fine.dense(len(slices)))
    if not counts.all():
        raise InputError(f"Slice {int(counts.argmin()) + 1} of {len(slices)} is empty. Move a cut.")
    at_cuts = None if around is None else _means(around)[1] - whitening.mean
    centres = means - whitening.mean
    return Sliced(slices, moments, counts, centres, whitening, noise, quartic, clusters, at_cuts)


def with_ones(x: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x])


def _means(sums: Floats) -> tuple[Floats, Floats]:
    return sums[:, 0], sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)


def _summarise(slices: Slices, design: Design, windows: bool, block: Block) -> tuple:
    x, weights, labels = block.x, block.weights, slices.of(block.y)
    pooled = slices.n_pools < len(slices)
    pools = slices.pools[labels] if pooled else labels
    fine = KeyedSums.of(labels, with_ones(x), weights) if pooled else None
    noise = quartic = clusters = None
    if design.n_clusters:
        keys = block.labels[CLUSTER] * len(slices) + labels
        clusters = KeyedSums.of(keys, with_ones(x), weights)
    elif design.sampling and weights is not None:
        noise = Moments.of(x, pools, slices.n_pools, weights**2)
        quartic = np.bincount(pools, weights**4, slices.n_pools)
    around = _window_sums(slices.windows, block) if windows else None
    return Moments.of(x, pools, slices.n_pools, weights), fine, noise, quartic, clusters, around


def _window_sums(windows: Floats, block: Block) -> Floats:
    inside = (block.y >= windows[:, :1]) & (block.y <= windows[:, 1:])
    rows = np.flatnonzero(inside.any(axis=0))
    weights = 1.0 if block.weights is None else block.weights[rows]
    return (inside[:, rows] * weights) @ with_ones(block.x[rows])
