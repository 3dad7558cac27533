"""From counts on a grid to probabilities per cell."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from slicewise.arrays import Floats
from slicewise.density.axis import Axis
from slicewise.density.poisson import fit_poisson
from slicewise.density.simonoff import Slicing, combine, estimate_factors, slice_count
from slicewise.density.smoothers import smooth_table
from slicewise.density.tensors import margin_of, outer

MAX_SPLINE_DIMENSIONS = 3
MAX_DIMENSIONS = 5
# Splines per axis, by the number of axes. A fit moves on while the data outgrow the knots.
_SPLINES = {1: (20, 40, 80, 160), 2: (16, 26, 44), 3: (8, 11)}
# The splines leave 3, 9 or 27 coefficients free of the penalty; fewer rows get a kernel.
_ROWS_FOR_SPLINES = {1: 15, 2: 30, 3: 120}
_ROWS_FOR_A_SHAPE = 4
_BACKGROUND_ROWS = 0.25
_MOST_LOCAL_BINS = 100


def default_bins(rows: float, dimensions: int) -> int:
    """Bins per axis, fine enough that binning adds nothing to the error."""
    by_size = {1: (400, 800, 800), 2: (100, 150, 200), 3: (36, 44, 56), 4: (20, 24, 30)}
    return by_size.get(dimensions, (12, 14, 16))[int(rows >= 1e4) + int(rows >= 1e6)]


def simonoff_bins(dimensions: int, slices: int | None, smoother: str, rows: float) -> int:
    """Bins per axis for Simonoff's estimator: where there is room, equally many in each slice."""
    least = default_bins(rows, dimensions)
    if smoother == "local":
        least = min(least, _MOST_LOCAL_BINS)
    if dimensions > MAX_SPLINE_DIMENSIONS:
        return max(slices or 0, least)
    slices = slices or min(slice_count(rows, dimensions), least)
    return slices * -(-least // slices)


def by_splines(counts: Floats, axes: Sequence[Axis]) -> tuple[Floats, bool]:
    """Smooth each combination of pieces on its own; also say whether all fits converged."""
    smooth, converged = np.zeros(counts.shape), True
    for block in product(*(axis.runs for axis in axes)):
        own = counts[block].squeeze()
        rows = own.sum()
        if rows == 0 or own.ndim == 0:
            shape: Floats = np.ones(own.shape)
        elif rows < _ROWS_FOR_A_SHAPE:
            shape = outer([_kernel(margin_of(counts, [j])[run]) for j, run in enumerate(block)])
        elif rows < _ROWS_FOR_SPLINES[own.ndim]:
            shape = _kernel(own)
        else:
            needles = outer([_needles(margin_of(own, [j])) for j in range(own.ndim)])
            fit = fit_poisson(own / needles, _SPLINES[own.ndim], order=3)
            shape, converged = fit.expected * needles, converged and fit.converged
        smooth[block] = (rows / shape.sum() * shape).reshape(counts[block].shape)
    return smooth / smooth.sum(), converged


def slicings_for(counts: Floats, axes: Sequence[Axis], slices: int | None) -> list[Slicing]:
    """Slices for each segment: the number given, or as many as its own rows warrant."""
    slicings = []
    for j, axis in enumerate(axes):
        margin = margin_of(counts, [j])
        numbers = [slices or slice_count(margin[run].sum(), len(axes)) for run in axis.runs]
        slicings.append(Slicing.of(axis.runs, numbers))
    return slicings


def by_simonoff(counts: Floats, slicings: Sequence[Slicing], smoother: str) -> Floats:
    factors = estimate_factors(counts, slicings, [smoother] * counts.ndim)
    return _keep_block_shares(combine(factors, slicings), counts, slicings)


def _keep_block_shares(joint: Floats, counts: Floats, slicings: Sequence[Slicing]) -> Floats:
    """Give each cluster and point mass its observed share.

    The geometric mean of the factors loses more mass where rows are few.
    """
    for block in product(*(slicing.runs for slicing in slicings)):
        joint[block] *= counts[block].sum() / max(joint[block].sum(), 1e-300)
    return joint / joint.sum()


def with_background(probabilities: Floats, axes: Sequence[Axis], rows: float) -> Floats:
    """Spread a fraction of one row over the whole support, so that no point is impossible."""
    share = _BACKGROUND_ROWS / (rows + 1)
    return (1 - share) * probabilities + share * outer([axis.background for axis in axes])


def _needles(margin: Floats) -> Floats:
    """How many times a bin's count exceeds those nearby, where it towers over them; elsewhere 1.

    Values packed into a bin or two, as around a minimum wage, would make the whole fit rough.
    """
    padded = np.pad(margin, 3, mode="reflect")
    nearby = np.max([padded[start : start + len(margin)] for start in (0, 1, 5, 6)], axis=0) + 1
    return np.where(margin > 3 * nearby + 5 * np.sqrt(nearby), margin / nearby, 1.0)


def _kernel(counts: Floats) -> Floats:
    return smooth_table(counts, np.ones(counts.shape), "gaussian").probabilities
