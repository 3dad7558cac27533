"""Candidates for one more direction, from which the search picks one to refine."""

from collections.abc import Iterator

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.kernels import directional_kernel, sir_kernel
from slicewise.reduce.regression.refinement import IndexFit
from slicewise.reduce.rows import Rows
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.slicing import slice_values
from slicewise.reduce.whitening import Whitening
from slicewise.summaries.moments import Moments
from slicewise.summaries.order import SortedValues

LINE, _CURVATURE, _COLUMN = "least squares", "principal Hessians", "a single column"
_BINS_A_SIDE = 4


def kernels_of(rows: Rows) -> dict[str, Floats]:
    """By method, the matrix whose leading eigenvectors are its directions."""
    order, width = SortedValues.of(rows.y, rows.block.weights), rows.z.shape[1]
    whitened = Whitening(np.zeros(width), np.eye(width), np.eye(width), np.arange(width))

    def sliced(n_slices: int) -> Sliced:
        slices = slice_values(order, n_slices)
        moments = Moments.of(rows.tame, slices.of(rows.y), len(slices), rows.block.weights)
        return Sliced(slices, moments, moments.counts, moments.means, whitened)

    return {"SIR": sir_kernel(sliced(10)), "directional regression": directional_kernel(sliced(5))}


def starts_after(fit: IndexFit, kernels: dict[str, Floats]) -> Iterator[tuple[str, Floats]]:
    """Vectors with one more direction than `fit`: a kernel's own, or `fit`'s and one beside."""
    rows, others = fit.rows, fit.others
    curvature = (rows.tame.T * (rows.weights * fit.residuals)) @ rows.tame
    for name, kernel in {**kernels, _CURVATURE: curvature @ curvature}.items():
        added = others @ np.linalg.eigh(others.T @ kernel @ others)[1][:, -1]
        yield name, np.column_stack([fit.vectors, added])
        if fit.count and name in kernels:
            yield name, np.linalg.eigh(kernel)[1][:, : -fit.count - 2 : -1]
    for name, vector in ((LINE, rows.slopes), (_COLUMN, _most_bent_column(fit))):
        if (beside := others @ (others.T @ vector)).any():
            yield name, np.hstack([fit.vectors, unit(beside)])


def _most_bent_column(fit: IndexFit) -> Floats:
    """The vector of the column along which the residuals' mean varies most.

    A wave in one column, as of an age or a latitude, escapes the first two moments.
    """
    rows, whitening, kept = fit.rows, fit.rows.whitening, fit.rows.whitening.kept
    deviations = (rows.block.x[:, kept] - whitening.mean[kept]) / whitening.scale[kept]
    bins = np.clip(np.rint(2 * deviations), -_BINS_A_SIDE, _BINS_A_SIDE).astype(np.intp)
    n_bins = 2 * _BINS_A_SIDE + 1
    cells = (bins + _BINS_A_SIDE + n_bins * np.arange(len(kept))).ravel()
    sizes, sums = (
        np.bincount(cells, values.repeat(len(kept)), n_bins * len(kept)).reshape(-1, n_bins)
        for values in (rows.weights, rows.weights * fit.residuals)
    )
    column = kept[np.sum(sums**2 / np.where(sizes > 0, sizes, 1), axis=1).argmax()]
    return whitening.matrix.T @ whitening.covariance[column]


def unit(vector: Floats) -> Floats:
    return vector[:, None] / np.linalg.norm(vector)
