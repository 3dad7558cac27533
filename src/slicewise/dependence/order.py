"""Decide whether the order of undated rows carries information.

Rows in no order have a flat spectrum. An order that these checks miss is too weak to move the
level of a test for independent rows, and a false alarm only costs that test's slight edge.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft
from scipy.special import betainc, ndtr

from slicewise.arrays import Floats
from slicewise.dependence.factors import standardised
from slicewise.dependence.rows import Rows
from slicewise.dependence.serial import effective_columns, lagged_products, memory_of_factors

_FEWEST_ROWS, _LONGEST_LAG = 6, 60


def shows_order(rows: Rows, level: float | None = None) -> bool:
    """Whether either block trends, cycles, is autocorrelated or changes its variance."""
    n, p, q = rows.shape
    outline = rows.outline
    pvalues: list[float] = []
    whitened = rows.factors if 2 * max(p, q) <= n else (None, None)
    for side, factors in zip((slice(p), slice(p, None)), whitened, strict=True):
        z = unit_columns(outline.stretch.x[:, side])
        if len(z) < _FEWEST_ROWS or not z.any():
            continue
        # Whitening brings out a slow combination that the columns' noise would hide.
        pooled = z
        if factors is not None and 2 * factors.rank <= len(z):
            pooled = unit_columns(factors.scores(outline.stretch.x[:, side]))
        pvalues += _stretch_pvalues(z, pooled)
        energy = np.einsum("ij,ij->i", z, z)
        pvalues.append(_in_one(_slow_shares(unit_columns(np.sqrt(energy)[:, None])), len(z)))
    for side, factors in zip((slice(p), slice(p, None)), whitened, strict=True):
        if len(outline.counts) and factors is not None and factors.rank:
            counts = outline.counts[:, None]
            runs = (outline.sums[:, side] - counts * factors.mean) / np.sqrt(np.maximum(counts, 1))
            runs = (runs / factors.lengths).astype(np.float32)
            scores = runs @ factors.whitener.astype(np.float32)
            pvalues += (
                _in_one(_slow_shares(runs), n),
                _in_all(_slow_shares(scores), n, factors.rank),
            )
    return bool(pvalues) and min(pvalues) * len(pvalues) < (level or min(0.1, 4 / n))


def is_flat(block: Floats, level: float) -> bool:
    """Whether the columns of one block of consecutive rows show no order."""
    z = unit_columns(block)
    return len(z) < _FEWEST_ROWS or not z.any() or 6 * min(_stretch_pvalues(z, z)) >= level


def unit_columns(block: Floats) -> Floats:
    """The varying columns, centred and of length 1."""
    z, _, lengths = standardised(block)
    return z if np.isfinite(lengths).all() else z[:, np.isfinite(lengths)]


def _stretch_pvalues(z: Floats, pooled: Floats) -> Iterator[float]:
    """Order in any one column of `z`, or spread over the columns of `pooled`."""
    # Single precision halves the time of the transforms. They run along the rows of z.T.
    is_whitened = pooled is not z
    z = np.asfortranarray(z, np.float32)
    pooled = np.asfortranarray(pooled, np.float32) if is_whitened else z
    n, effective = len(z), effective_columns(pooled)
    for shares in (_slow_shares, _wave_shares):
        own = shares(z)
        yield _in_one(own, n)
        yield _in_all(shares(pooled) if is_whitened else own, n, effective)
    if not is_whitened and 10 * effective < z.shape[1]:
        yield float(ndtr(-memory_of_factors(z.astype(float)) * np.sqrt(n)))
    lags = slice(1, min(n // 3, _LONGEST_LAG) + 1)
    width = pooled.shape[1]
    # In sparse or heavy-tailed columns a few products make the sum, and the first term says so.
    variances = np.maximum(lagged_products(pooled**2, pooled=True)[lags], width / n)
    sums = lagged_products(pooled, pooled=True)[lags] + width / n
    scores = np.abs(sums, dtype=float) / np.sqrt(variances * width / effective)
    yield float(4 * min(ndtr(-scores[0]), len(scores) * ndtr(-scores.max())))


def _slow_shares(z: Floats) -> tuple[Floats, Floats]:
    """For k = 1, 2, 4, …, the variance of each column in its k slowest cosines; and k."""
    counts = 2 ** np.arange(int(np.log2(len(z) - 2)) + 1)
    squares = fft.dct(z.T, norm="ortho")[:, 1 : counts[-1] + 1] ** 2
    return np.cumsum(np.add.reduceat(squares, counts // 2, axis=1), axis=1), counts * 1.0


def _wave_shares(z: Floats) -> tuple[Floats, Floats]:
    """The variance of each column at each frequency, which has two degrees of freedom."""
    waves = fft.rfft(z.T)[:, 1:]
    shares = (waves.real**2 + waves.imag**2) * (2 / len(z))
    if len(z) % 2 == 0:
        shares[:, -1] /= 2
    return shares, np.full(shares.shape[1], 2.0)


def _in_one(found: tuple[Floats, Floats], n: int) -> float:
    shares, free = found
    return _least_likely(shares.max(axis=0, initial=0), free, n, 1) * max(len(shares), 1)


def _in_all(found: tuple[Floats, Floats], n: int, effective: float) -> float:
    shares, free = found
    return _least_likely(shares.mean(axis=0), free, n, effective)


def _least_likely(shares: Floats, free: Floats, n: int, columns: float) -> float:
    tails = betainc(
        (n - 1 - free) * columns / 2, free * columns / 2, 1 - np.minimum(shares, 1, dtype=float)
    )
    return float(tails.min()) * len(tails)
