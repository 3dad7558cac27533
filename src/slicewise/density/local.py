"""Local polynomial likelihood for a table of counts (Simonoff 1998).

Around each cell, log μ is a sum of one polynomial per axis, fitted by Poisson likelihood with
Gaussian weights. That sum makes the likelihood factor, so each axis is solved on its own.
"""

import numpy as np
from scipy.special import xlogy

from slicewise.arrays import Floats
from slicewise.density.kernels import Smoothed, gaussian_weights
from slicewise.density.tensors import along_each

# Keeps the slopes finite where a window is empty.
_RIDGE = 1e-2


def smooth_locally(
    counts: Floats, possible: Floats, degree: int, widths: Floats | None = None
) -> Smoothed:
    """Smooth with the given widths, or with those of ten that Akaike's criterion prefers."""
    lengths = np.array(counts.shape, dtype=float)
    candidates = np.geomspace(0.7 + 0 * lengths, lengths, 10) if widths is None else [widths]
    fits = []
    for candidate in candidates:
        expected, influence = _fit(counts, degree, candidate)
        if not possible.all():
            # Impossible cells pull their neighbours down just as they would in a flat table.
            expected *= possible / _fit(1e3 * possible, degree, candidate)[0].clip(min=1e-9) * 1e3
        expected *= counts.sum() / expected.sum()
        score = (expected * influence).sum() - xlogy(counts, expected + 1e-300).sum()
        fits.append((score, Smoothed(expected / counts.sum(), candidate)))
    return min(fits, key=lambda fit: fit[0])[1]


def _fit(counts: Floats, degree: int, widths: Floats) -> tuple[Floats, Floats]:
    """Each cell's fitted count, and the variance of its logarithm per unit of that count."""
    steps = [
        (np.arange(cells) - np.arange(cells)[:, None]) / width
        for cells, width in zip(counts.shape, widths, strict=True)
    ]
    weights = [gaussian_weights(u) for u in steps]
    nearby = along_each(weights, counts).clip(min=1e-12)
    expected, leverage = nearby.copy(), np.ones(counts.shape)
    for axis, u in enumerate(steps):
        powers = u[..., None] ** np.arange(1, degree + 1)
        sums = [
            along_each([*weights[:axis], weights[axis] * power, *weights[axis + 1 :]], counts)
            for power in np.moveaxis(powers, -1, 0)
        ]
        lines = np.stack(sums, axis=-1).swapaxes(0, axis)
        rows = nearby.swapaxes(0, axis)
        normaliser, extra = _tilt(
            -u * u / 2, powers, lines.reshape(len(u), -1, degree), rows.reshape(len(u), -1, 1)
        )
        expected /= normaliser.reshape(rows.shape).swapaxes(0, axis)
        leverage += extra.reshape(rows.shape).swapaxes(0, axis)
    return expected, leverage / nearby


def _tilt(log_weights: Floats, powers: Floats, sums: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Tilt each window until its moments match the counts'; return its total and its leverage."""
    degree = powers.shape[-1]
    products = (powers[..., None] * powers[..., None, :]).reshape(*powers.shape[:2], -1)
    slopes = np.zeros(sums.shape)
    for _ in range(40):
        tilted = np.exp((log_weights[:, None] + slopes @ powers.swapaxes(1, 2)).clip(-200, 200))
        total = tilted.sum(axis=2, keepdims=True)
        mean = tilted @ powers / total
        spread = (tilted @ products / total).reshape(*mean.shape, degree)
        spread -= mean[..., None] * mean[..., None, :]
        information = rows[..., None] * spread + _RIDGE * np.eye(degree)
        sides = np.stack([sums - rows * mean - _RIDGE * slopes, mean], axis=-1)
        solved = sides / information if degree == 1 else np.linalg.solve(information, sides)
        step = solved[..., 0]
        size = np.abs(step).max(axis=2, keepdims=True)
        if size.max() < 1e-4:
            break
        slopes += step / np.maximum(size * degree**2, 1)
    return total, rows * (mean * solved[..., 1]).sum(axis=2, keepdims=True)
