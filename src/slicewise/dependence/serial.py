"""Sums of products of a block with its own later rows."""

import numpy as np
from scipy import fft

from slicewise.arrays import Floats


def lagged_products(block: Floats, *, pooled: bool = False) -> Floats:
    """Σ_t x[t]·x[t + h] for h = 0 … n − 1: per column (n × columns), or `pooled` over them."""
    size = fft.next_fast_len(2 * len(block), real=True)
    spectrum = fft.rfft(block.T, size)
    power = spectrum.real**2 + spectrum.imag**2
    return fft.irfft(power.sum(axis=0) if pooled else power, size).T[: len(block)]


def effective_columns(block: Floats) -> float:
    """The number of independent columns whose pooled products would vary as this block's do."""
    gram = block.T @ block if block.shape[1] <= len(block) else block @ block.T
    # Chance correlations alone add (trace)² / n to the sum of squares.
    squares, trace = np.vdot(gram, gram), np.trace(gram)
    if trace == 0:
        return 1.0
    return float(1 / max(squares / trace**2 - 1 / len(block), 1 / block.shape[1]))


def memory_of_factors(block: Floats) -> float:
    """The autocorrelation of the whitened block, which one large factor cannot hide."""
    n, width = block.shape
    z = block - block.mean(axis=0)
    gram = z.T @ z if width < n else z @ z.T
    ridge = (np.trace(gram) or 1.0) * (1 / n if 2 * width > n else 1e-9 / width)
    lagged = z[1:].T @ z[:-1] if width < n else np.roll(gram, 1, axis=0)
    regular = gram + ridge * np.eye(len(gram))
    parts = np.linalg.solve(regular, np.hstack([lagged, gram]))
    return float(np.trace(parts) / (np.trace(parts, len(gram)) or 1.0))
