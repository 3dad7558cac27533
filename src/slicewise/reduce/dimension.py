"""How many of SIR's directions are real.

The statistic n·Σ λ over the trailing eigenvalues tends to a weighted sum of χ²₁ variables (Bura
and Cook 2001). Its mean and variance follow from the first pass's summaries.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from slicewise.arrays import Floats, Ints
from slicewise.errors import LimitError
from slicewise.reduce.design import INDEPENDENT, Design
from slicewise.reduce.quadratic import quadratic_moments, tempered, weighted_chi2_pvalue
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.spectrum import Spectrum
from slicewise.summaries.moments import MAX_SUMMARY_BYTES, Moments, group_sums

LEVEL = 0.05
# Among many slices or columns, the test stops at this many directions.
MOST_TESTED = 31

# A test's table by columns: dimension, statistic, pvalue and perhaps more.
Columns = dict[str, Any]


@dataclass(frozen=True)
class DimensionTest:
    """One row per dimension tested, and the first that is not rejected.

    `design_effect` is the factor by which weights or clusters inflate the noise in slice means.
    """

    table: Columns
    dimension: int
    design_effect: float = 1.0


def no_test() -> Columns:
    return {"dimension": np.empty(0, int), "statistic": np.empty(0), "pvalue": np.empty(0)}


def first_accepted(pvalues: Floats, level: float = LEVEL) -> int:
    """The first dimension that is not rejected; one more than the last if all are."""
    return int(np.append(pvalues > level, True).argmax())


def sir_dimension_test(
    sliced: Sliced, spectrum: Spectrum, design: Design, strata: Ints | None = None
) -> DimensionTest:
    """`strata` gives each slice's level, if the predictors were centred within levels."""
    rank, n_slices = sliced.whitening.rank, len(sliced.slices)
    fixed = np.ones((n_slices, 1)) if strata is None else np.eye(strata.max() + 1)[strata]
    free = n_slices - fixed.shape[1]
    dimensions = np.arange(min(rank, free, MOST_TESTED))
    statistics = sliced.total * np.cumsum(spectrum.values[::-1])[::-1][dimensions]
    leading = spectrum.vectors[:, : len(dimensions)]
    frame = _slice_frame(sliced, fixed, leading)

    plain = _pooled_moments(sliced, sliced.moments, leading, frame)
    moments, noise = plain, plain[:, 0]
    if sliced.clusters is not None:
        *pairs, noise = np.array(list(_cluster_moments(sliced, spectrum, frame, fixed))).T
        moments = np.column_stack(pairs) * tempered(design).inflation ** np.array([1, 2])
    elif sliced.noise is not None:
        moments = _pooled_moments(sliced, sliced.noise, leading, frame)
        noise = moments[:, 0]
    pvalues = np.array(list(map(weighted_chi2_pvalue, statistics, *moments.T)))

    degrees = (rank - dimensions) * (free - dimensions)
    classical = special.chdtrc(degrees, statistics) if design == INDEPENDENT else np.nan
    columns = {"dimension": dimensions, "statistic": statistics, "pvalue": pvalues}
    table = {**columns, "li_df": degrees, "li_pvalue": classical}
    found = first_accepted(pvalues)
    last = min(found, len(dimensions) - 1)
    return DimensionTest(table, found, noise[last] / plain[last, 0] if plain[last, 0] > 0 else 1.0)


def _slice_frame(sliced: Sliced, fixed: Floats, leading: Floats) -> Floats:
    """Orthonormal columns over the slices: the `fixed` ones, then each direction's slice means."""
    columns = np.column_stack([fixed, sliced.means @ leading[:, :-1]])
    return np.linalg.qr(np.sqrt(sliced.shares)[:, None] * columns)[0]


def _pooled_moments(sliced: Sliced, noise: Moments, leading: Floats, frame: Floats) -> Floats:
    """The statistic's mean and half its variance at each dimension, for independent rows."""
    pools, counts = sliced.slices.pools, sliced.moments.counts
    sizes = noise.counts**2 / sliced.quartic if noise is sliced.noise else counts  # type: ignore[operator]
    slice_sizes = sliced.counts * (sizes / counts)[pools]
    members = [frame[pools == pool] for pool in range(len(counts))]
    overlap = np.array([rows.T @ rows for rows in members])

    # From here on the first axis runs over the dimensions.
    used = np.arange(frame.shape[1] - leading.shape[1], frame.shape[1]) + 1
    traces, products = _trailing_traces(sliced, noise, leading)
    leverage = np.cumsum(frame**2, axis=1).T[used - 1]
    traces, squares = traces[:, pools], np.einsum("mss->ms", products)[:, pools]
    total = np.einsum("mst,mst->m", _corner_products(overlap, used), products)
    # A row's product with itself belongs to the mean, not to the variance.
    own = traces**2 / sizes[pools] + squares * (1 / slice_sizes - 1 / sizes[pools])
    total += np.sum((1 - 2 * leverage) * squares - (1 - leverage) ** 2 * own, axis=1)
    return np.column_stack([np.sum((1 - leverage) * traces, axis=1), total])


def _corner_products(matrices: Floats, sizes: Ints) -> Floats:
    """For each size, the inner products of the matrices' top left corners of that size."""
    positions = np.arange(matrices.shape[1])
    inside = np.maximum.outer(positions, positions).ravel() < sizes[:, None, None]
    flat = matrices.reshape(len(matrices), -1)
    return flat * inside @ flat.T


def _trailing_traces(sliced: Sliced, noise: Moments, leading: Floats) -> tuple[Floats, Floats]:
    """tr W_s and tr W_s·W_t of the pools' second moments, without 0, 1, … leading directions."""
    matrix, n_pools = sliced.whitening.matrix, len(noise.counts)
    offsets = (noise.means - sliced.whitening.mean) @ matrix
    second = matrix.T @ noise.scatters @ matrix
    second += (noise.counts[:, None] * offsets)[:, :, None] * offsets[:, None, :]
    second /= sliced.moments.counts[:, None, None]
    flat = second.reshape(n_pools, -1)
    traces, products = np.einsum("sii->s", second), flat @ flat.T
    images = second @ leading
    corners = leading.T @ images
    count, by_direction = leading.shape[1], images.transpose(2, 0, 1)
    earlier = np.tri(count, k=-1)
    crossed = (by_direction @ by_direction.transpose(0, 2, 1)).reshape(count, n_pools**2)
    products = products - 2 * (earlier @ crossed).reshape(count, n_pools, n_pools)
    inside = earlier @ np.einsum("sii->is", corners)
    return traces - inside, products + _corner_products(corners, np.arange(count))


def _cluster_moments(
    sliced: Sliced, spectrum: Spectrum, frame: Floats, fixed: Floats
) -> Iterator[tuple[float, float, float]]:
    """The same moments from whole clusters, and the mean with any signal taken out."""
    assert sliced.clusters is not None
    keys, sums = sliced.clusters.totals()
    _, cluster = np.unique(keys // len(frame), return_inverse=True)
    shape = (cluster.max() + 1, len(frame), len(spectrum.values))
    if 8 * np.prod(shape, dtype=float) > MAX_SUMMARY_BYTES:
        raise LimitError(
            "{:,} clusters, {:,} slices and {:,} columns are too many together. ".format(*shape)
            + "Use fewer slices or larger clusters."
        )
    scores = np.zeros(shape)
    centred = sums[:, 1:] - sums[:, :1] * sliced.whitening.mean
    scores[cluster, keys % len(frame)] = centred @ spectrum.directions().T
    scores /= np.sqrt(sliced.counts)[:, None]
    shares = np.bincount(cluster, sums[:, 0]) / sliced.total
    if (n_fixed := fixed.shape[1]) > 1:
        scores -= frame[:, : n_fixed - 1] @ (frame[:, : n_fixed - 1].T @ scores)
        # Centring within levels shrinks the sums of clusters that make up much of a level.
        sizes = group_sums(fixed[keys % len(frame)], cluster, len(scores), sums[:, 0])
        leverage = sizes**2 @ (1 / sizes.sum(axis=0)) / sizes.sum(axis=1)
        scores /= np.sqrt(np.maximum(1 - leverage, 0.05))[:, None, None]
    for m, column in enumerate(frame.T[n_fixed - 1 :]):
        scores -= column[:, None] * (column @ scores)[:, None, :]
        units = scores[:, :, m:].reshape(len(scores), -1)
        residual = units - np.outer(shares, units.sum(axis=0))
        # Centring ties the clusters together, at the cost of one cluster's worth of freedom.
        factor, (mean, half_variance) = 1 / float(1 - shares @ shares), quadratic_moments(units)
        yield factor * mean, factor**2 * half_variance, factor * np.vdot(residual, residual)
