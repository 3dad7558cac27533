"""Kötter's matrix V = Σ^(−1/2) M Σ^(−1/2): its bias correction and its elements' covariance."""

from functools import partial, reduce

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.data.loop import merge
from slicewise.errors import LimitError
from slicewise.reduce.design import Accumulated, Design
from slicewise.reduce.influence import cut_terms
from slicewise.reduce.kernels import sir_kernel
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.slicing import Slices
from slicewise.reduce.whitening import Whitening

MOST_COLUMNS = 40


def slice_noise(sliced: Sliced) -> Floats:
    """What noise in the slices' means adds to M, in the columns' own units."""
    pools, moments = sliced.slices.pools, sliced.moments
    spare = np.bincount(pools, np.maximum(sliced.counts - 1, 0))
    free = np.bincount(pools, (1 - sliced.shares) * (sliced.counts > 1))
    factors = free / (sliced.total * np.where(spare > 0, spare, 1))
    # A pool's scatter includes that between its slices, which is no noise.
    pool_centres = (np.arange(len(spare))[:, None] == pools) * sliced.counts @ sliced.centres
    between = sliced.centres - (pool_centres / moments.counts[:, None])[pools]
    between *= np.sqrt(factors[pools] * sliced.counts)[:, None]
    return np.tensordot(factors, moments.scatters, 1) - between.T @ between


def corrected_trace(sliced: Sliced, values: Floats, design_effect: float) -> float:
    matrix = sliced.whitening.matrix
    return float(values.sum() - design_effect * np.vdot(slice_noise(sliced) @ matrix, matrix))


def kotter_matrix(sliced: Sliced, noise_factor: float = 0.0) -> Floats:
    """V over the kept columns, less `noise_factor` times the noise: 1 gives V*."""
    matrix = sliced.whitening.matrix
    rotation = _root(sliced.whitening)[2]
    kernel = sir_kernel(sliced) - noise_factor * matrix.T @ slice_noise(sliced) @ matrix
    return rotation.T @ kernel @ rotation


def element_covariance(data: Dataset, sliced: Sliced, design: Design) -> Floats:
    """The covariance of V's upper triangle, row by row. One pass, at O(d⁴) per row."""
    whitening = sliced.whitening
    if whitening.rank > MOST_COLUMNS:
        raise LimitError(
            f"element_covariance takes at most {MOST_COLUMNS} columns; there are {whitening.rank}."
        )
    roots, axes, rotation = _root(whitening)
    inverse_root = whitening.matrix @ rotation
    cuts = (cut_terms(sliced, inverse_root.T) @ inverse_root).transpose(1, 0, 2)
    matrix = kotter_matrix(sliced)
    fixed = (whitening.mean, inverse_root, sliced.centres @ inverse_root, cuts, roots, axes, matrix)
    summary = data.summarise(partial(_summarise, sliced.slices, design, fixed))
    return design.covariance(summary) / sliced.total**2


def _root(whitening: Whitening) -> tuple[Floats, Floats, Floats]:
    """Σ^(1/2)'s eigenvalues and axes, and the rotation from whitened units to Σ^(−1/2)·x."""
    axes, inverse_roots, right = np.linalg.svd(whitening.matrix[whitening.kept])
    return 1 / inverse_roots, axes, (axes @ right).T


def _summarise(slices: Slices, design: Design, fixed: tuple, block: Block) -> Accumulated:
    chunks = (block.take(slice(at, at + 1024)) for at in range(0, max(len(block), 1), 1024))
    return reduce(merge, (design.accumulate(_terms(slices, c, *fixed), c) for c in chunks))


def _terms(
    slices: Slices,
    block: Block,
    mean: Floats,
    inverse_root: Floats,
    slice_means: Floats,
    cuts: Floats,
    roots: Floats,
    axes: Floats,
    matrix: Floats,
) -> Floats:
    labels = slices.of(block.y)
    z = (block.x - mean) @ inverse_root
    within = z - slice_means[labels]
    # The derivative of Σ^(1/2) solves a Sylvester equation, which is diagonal on Σ's axes.
    root_change = (_outer(z @ axes * roots) - np.diag(roots**2)) / np.add.outer(roots, roots)
    half = axes / roots @ root_change @ (axes.T @ matrix)
    terms = _outer(z) - _outer(within) - matrix + cuts[labels] - half - half.transpose(0, 2, 1)
    return terms[:, *np.triu_indices(len(matrix))]


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]
