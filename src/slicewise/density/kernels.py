"""Kernel smoothers for counts, with their widths chosen by least-squares cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct, irfft, rfft

from slicewise.arrays import Floats
from slicewise.density.tensors import along

# Smooths frequencies along one axis, within the possible cells, with a given parameter. It
# returns them with each cell's weight on itself.
Kernel = Callable[[Floats, Floats, int, float], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Smoothed:
    """Probabilities per cell, and the smoothing parameter of each axis."""

    probabilities: Floats
    smoothing: Floats


def aitchison_aitken(
    frequencies: Floats, possible: Floats, axis: int, given_away: float
) -> tuple[Floats, Floats]:
    """Each cell gives the share λ of its count to the others, in equal parts."""
    cells = possible.sum(axis, keepdims=True).clip(min=1)
    length = max(cells.max(), 2)
    pooled = given_away * length / (length - 1)
    even = possible * frequencies.sum(axis, keepdims=True) / cells
    return (1 - pooled) * frequencies + pooled * even, 1 - pooled + pooled / cells


def geometric(
    frequencies: Floats, possible: Floats, axis: int, width: float
) -> tuple[Floats, Floats]:
    """Each cell spreads its count with weights exp(−distance / width), losing none at the ends."""
    weights = np.exp(-np.minimum(np.abs(_distances(frequencies.shape[axis])) / width, 200))
    own = 1 / along(weights, possible, axis).clip(min=1)
    return possible * along(weights, frequencies * own, axis), own


def local_linear(
    frequencies: Floats, possible: Floats, axis: int, width: float
) -> tuple[Floats, Floats]:
    """A Gaussian kernel corrected at the ends, so that it reproduces straight lines."""
    distances = _distances(frequencies.shape[axis])
    weights = gaussian_weights(distances / width)
    s0, s1, s2 = (along(weights * distances**power, possible, axis) for power in range(3))
    t0, t1 = (along(weights * distances**power, frequencies, axis) for power in range(2))
    s2 = s2 + 1e-9  # A lone cell has no slope.
    scale = possible / (s0 * s2 - s1**2).clip(min=1e-30)
    return scale * (s2 * t0 - s1 * t1), scale * s2


def gaussian_weights(z: Floats) -> Floats:
    return np.exp(-np.minimum(z * z / 2, 200))


def smooth_by_kernels(
    counts: Floats, possible: Floats, kernels: Sequence[Kernel], smoothing: Floats | None = None
) -> Smoothed:
    """Apply one kernel per axis. Parameters that are not given are chosen one axis at a time."""
    rows = counts.sum()
    frequencies = counts / rows

    def apply(parameters: Floats) -> tuple[Floats, Floats]:
        estimate, own = frequencies, np.ones(())
        for axis, kernel in enumerate(kernels):
            estimate, weight = kernel(estimate, possible, axis, parameters[axis])
            own = own * weight
        return estimate, own

    def risk(parameters: Floats, axis: int, value: float) -> float:
        estimate, own = apply(np.where(np.arange(counts.ndim) == axis, value, parameters))
        left_out = (rows * estimate - own) / max(rows - 1, 1e-6)
        return float((estimate * estimate - 2 * frequencies * left_out).sum())

    if smoothing is None:
        smoothing = np.array([0.0 if kernel is aitchison_aitken else 1.0 for kernel in kernels])
        for axis in list(range(counts.ndim)) * min(counts.ndim, 2):
            cells = possible.sum(axis).max()
            if kernels[axis] is aitchison_aitken:
                most = (cells - 1) / cells
                risks = [risk(smoothing, axis, share * most) for share in (0, 0.5, 1)]
                smoothing[axis] = most * _parabola_minimum(*risks) if rows > 1 else most
            else:
                widths = np.geomspace(0.15, counts.shape[axis], 24)
                risks = [risk(smoothing, axis, width) for width in widths]
                smoothing[axis] = widths[np.argmin(risks) if rows > 1 else -1]
    estimate = apply(smoothing)[0].clip(min=0)
    return Smoothed(estimate / estimate.sum(), smoothing)


def cell_deviations(lines: Floats) -> Floats:
    """The standard deviation, in cells, of each line of counts that fill their cells evenly."""
    cells, shares = np.arange(lines.shape[1]), lines / lines.sum(axis=1).clip(min=1e-9)[:, None]
    return np.sqrt(np.maximum(shares @ cells**2 - (shares @ cells) ** 2, 0) + 1 / 12)


def plug_in_widths(lines: Floats) -> Floats:
    """Wand and Jones's two-stage plug-in bandwidth, in cells, for each line of counts.

    Lines with under 10 rows borrow the others' bandwidth, scaled to their own size.
    """
    rows = lines.sum(axis=1).clip(min=1e-9)
    cells = np.arange(lines.shape[1])
    shares = lines / rows[:, None]
    through = shares.cumsum(axis=1)
    quartiles = [
        ((level - through + shares) / shares.clip(min=1e-12)).clip(0, 1).sum(axis=1)
        for level in (0.25 + 1e-9, 0.75 - 1e-9)
    ]
    spread = np.minimum(cell_deviations(lines), (quartiles[1] - quartiles[0]).clip(min=0.4) / 1.349)
    # The share of pairs of rows at each distance.
    pairs = irfft(np.abs(rfft(shares, 2 * len(cells))) ** 2)[:, : len(cells)] * (1 + (cells > 0))

    def functional(width: Floats, hermite: list[int]) -> Floats:
        z = cells / width[:, None]
        terms = pairs * np.polyval(hermite, z * z) * gaussian_weights(z)
        return np.abs(terms.sum(axis=1)).clip(min=1e-12) / width ** (2 * len(hermite) - 1) / 2.5066

    first = 1.2304 * spread * rows ** (-1 / 9)
    second = (2.3937 / (rows * functional(first, [1, -15, 45, -15]))) ** (1 / 7)
    unit = (0.28209 / functional(second, [1, -6, 3])) ** (1 / 5)
    if (large := rows >= 10).any():
        unit[~large] = np.exp(np.average(np.log(unit[large]), weights=rows[large]))
    elif len(lines) > 1:
        pooled = lines.sum(axis=0, keepdims=True)
        unit[:] = plug_in_widths(pooled)[0] * rows.sum() ** (1 / 5)
    return (unit * rows ** (-1 / 5)).clip(0.3, len(cells))


def blur(table: Floats, widths: Floats | float, axis: int = -1) -> Floats:
    """Smooth with the discrete Gaussian kernel, reflected at the ends so that no mass is lost."""
    table = np.moveaxis(table, axis, -1)
    decay = 1 - np.cos(np.pi * np.arange(table.shape[-1]) / table.shape[-1])
    smooth = idct(dct(table) * np.exp(-np.multiply.outer(np.square(widths), decay)))
    # What is left of the transform's rounding errors would show after a square root.
    smooth -= 1e-14 * table.sum(axis=-1, keepdims=True)
    return np.moveaxis(smooth.clip(min=0), -1, axis)


def _distances(cells: int) -> Floats:
    return np.arange(float(cells)) - np.arange(cells)[:, None]


def _parabola_minimum(start: float, middle: float, end: float) -> float:
    """Where on [0, 1] the parabola through these values at 0, ½ and 1 is least."""
    curvature = 2 * (start - 2 * middle + end)
    if curvature <= 1e-15:
        return float(end <= start + 1e-15)
    return float(np.clip((3 * start - 4 * middle + end) / (2 * curvature), 0, 1))
