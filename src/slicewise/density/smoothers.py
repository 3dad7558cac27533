"""The smoothers of counts by name, for whole tables and for many lines at once."""

import math

import numpy as np

from slicewise.arrays import Floats
from slicewise.density import kernels
from slicewise.density.kernels import Smoothed, blur, plug_in_widths, smooth_by_kernels
from slicewise.density.local import smooth_locally
from slicewise.density.poisson import fit_poisson
from slicewise.density.tensors import margin_of
from slicewise.errors import LimitError

SMOOTHERS = ("gaussian", "penalised", "ordered", "boundary", "local", "aitchison-aitken")
KERNELS = {
    "aitchison-aitken": kernels.aitchison_aitken,
    "ordered": kernels.geometric,
    "boundary": kernels.local_linear,
}
# These smoothers weigh every cell against its whole line; the limit is on cells × line length.
MAX_PAIRS = {"ordered": 20_000_000, "boundary": 20_000_000, "local": 2_000_000}
# The most coefficients per axis that keep a penalised fit quick, by the number of axes.
_COEFFICIENTS = {1: 10**9, 2: 50, 3: 11, 4: 5}
MAX_PENALISED_AXES = max(_COEFFICIENTS)


def smooth_table(
    counts: Floats,
    possible: Floats,
    method: str,
    *,
    order: int = 2,
    smoothing: Floats | None = None,
) -> Smoothed:
    """Smooth a table along all its axes. `possible` is 0 at structural zeros and 1 elsewhere."""
    check_pairs(method, counts.size, max(counts.shape))
    if method == "penalised":
        return _penalised(counts, possible, order, smoothing)
    if method == "gaussian":
        return _gaussian(counts, possible, smoothing)
    if method == "local":
        return smooth_locally(counts, possible, order - 1, smoothing)
    return smooth_by_kernels(counts, possible, [KERNELS[method]] * counts.ndim, smoothing)


def smooth_lines(lines: Floats, method: str, possible: Floats | None = None) -> Floats:
    """Smooth each line of counts as a multinomial of its own. An empty line stays 0."""
    check_pairs(method, lines.size, lines.shape[1])
    rows = lines.sum(axis=1, keepdims=True)
    if lines.shape[1] == 1:
        return (rows > 0).astype(float)
    if method == "gaussian":
        widths = plug_in_widths(lines)
        if possible is None:
            return normalised(blur(lines, widths))
        return normalised(possible * blur(lines / blur(possible, widths).clip(min=1e-9), widths))
    masks = np.ones(lines.shape) if possible is None else possible
    smooth = np.zeros(lines.shape)
    for at in np.flatnonzero(rows):
        smooth[at] = smooth_table(lines[at], masks[at], method).probabilities
    return smooth


def normalised(curves: Floats) -> Floats:
    """Each line along the last axis scaled to sum to 1; a line of zeros stays so."""
    return curves / curves.sum(axis=-1, keepdims=True).clip(min=1e-300)


def check_pairs(method: str, cells: int, length: int) -> None:
    if cells * length > MAX_PAIRS.get(method, math.inf):
        raise LimitError(
            f"The {method!r} smoother takes at most {MAX_PAIRS[method]:,} cells × length of the "
            f"longest axis; this has {cells:,} × {length:,}. Use 'gaussian' or 'penalised'."
        )


def _penalised(counts: Floats, possible: Floats, order: int, weights: Floats | None) -> Smoothed:
    if counts.ndim > MAX_PENALISED_AXES:
        raise LimitError(
            f"Penalised likelihood takes at most {MAX_PENALISED_AXES} axes; use method='ordered'."
        )
    # With too few occupied cells, a polynomial that the penalty leaves free collapses onto them.
    occupied = min(np.count_nonzero(margin_of(counts, [axis])) for axis in range(counts.ndim))
    if weights is None:
        order = 1 if occupied < order or counts.sum() < 2 * order else order
    sizes = [_COEFFICIENTS[counts.ndim]]
    given = None if weights is None else 2 * weights
    fit = fit_poisson(counts, sizes, order, possible=possible > 0, strengths=given)
    return Smoothed(fit.expected / fit.expected.sum(), fit.strengths / 2)


def _gaussian(counts: Floats, possible: Floats, widths: Floats | None) -> Smoothed:
    if widths is None:
        margins = [margin_of(counts, [axis])[None] for axis in range(counts.ndim)]
        widths = np.concatenate([plug_in_widths(margin) for margin in margins])
        widths *= max(counts.sum(), 1) ** (1 / 5 - 1 / (4 + counts.ndim))
    for axis, width in enumerate(widths):
        counts = possible * blur(counts / blur(possible, width, axis).clip(min=1e-9), width, axis)
    return Smoothed(counts / counts.sum(), widths)
