"""The trace statistic of two blocks of scores at every circular shift of one against the other.

With A = FF′ and B = GG′, each less the means of its diagonals and with a zero main diagonal,
the statistic at shift s is Σ A[i, j]·B[i + s, j + s]. Centring the diagonals takes what is left
of the autocorrelation out of the statistic's mean.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from slicewise.arrays import Floats
from slicewise.data.loop import cores
from slicewise.dependence.serial import lagged_products

_AT_ONCE = 256
_MOST_ROWS_SQUARED = 6000


def shifted_traces(f: Floats, g: Floats) -> Floats:
    """The statistic for s = 0 … n − 1, less its mean over the shifts."""
    n = len(f)
    is_wide = f.shape[1] * g.shape[1] > 2 * n and n <= _MOST_ROWS_SQUARED
    traces = _by_diagonals(f, g) if is_wide else _by_columns(f, g)
    return traces - traces.mean()


def _by_diagonals(f: Floats, g: Floats) -> Floats:
    """Correlate the wrapped diagonals of the two n × n matrices."""
    n = len(f)
    a, b = _wrapped_diagonals(f), _wrapped_diagonals(g)
    # Diagonal n − h mirrors diagonal h.
    copies = np.where(2 * np.arange(1, len(a) + 1) == n, 1.0, 2.0)
    chunks = [slice(h, h + _AT_ONCE) for h in range(0, len(a), _AT_ONCE)]
    return fft.irfft(sum(copies[h] @ (fft.rfft(a[h]).conj() * fft.rfft(b[h])) for h in chunks), n)


def _wrapped_diagonals(scores: Floats) -> Floats:
    """Row h − 1 holds the centred A[t, (t + h) mod n], for h up to n / 2."""
    n = len(scores)
    half = n // 2
    wrapped, diagonals = np.vstack([scores, scores[:half]]), np.empty((half, n))
    for start in range(0, n, _AT_ONCE):
        rows = scores[start : start + _AT_ONCE]
        products = rows @ wrapped[start : start + len(rows) + half].T
        band = sliding_window_view(products.ravel(), half + 1)[:: len(rows) + half + 1, 1:]
        diagonals[:, start : start + len(rows)] = band.T
    for h, diagonal in enumerate(diagonals, start=1):
        diagonal[: n - h] -= diagonal[: n - h].sum() / (n - h)
        diagonal[n - h :] -= diagonal[n - h :].sum() / h
    return diagonals


def _by_columns(f: Floats, g: Floats) -> Floats:
    """The same from cross-correlations of columns, in memory that grows with n alone."""
    n = len(f)
    f_spectra, g_spectra = fft.rfft(f.T), fft.rfft(g.T)
    traces = np.zeros(n)
    for spectrum in f_spectra.conj():
        crossed = fft.irfft(spectrum * g_spectra, n, workers=cores())
        traces += np.einsum("ij,ij->j", crossed, crossed)
    leverages = (fft.rfft(np.einsum("ij,ij->i", scores, scores)) for scores in (f, g))
    traces -= fft.irfft(next(leverages).conj() * next(leverages), n)

    f_jumps, g_jumps = _jumps(f), _jumps(g)
    traces -= _seam(f_jumps, g, g_spectra) + np.roll(_seam(g_jumps, f, f_spectra)[::-1], 1)
    # Σ_h α_h β_h min(h, s, n − s) for h ≤ n / 2, through the sums of its tails.
    tails = np.cumsum((f_jumps * g_jumps)[n // 2 : 0 : -1])[::-1]
    shifts = np.arange(n)
    return traces - 2 * np.append(0, np.cumsum(tails))[np.minimum(shifts, n - shifts)]


def _jumps(scores: Floats) -> Floats:
    """How the mean of each wrapped diagonal changes where it wraps."""
    n = len(scores)
    means = lagged_products(scores, pooled=True)[1:] / np.arange(n - 1, 0, -1)
    return np.append(0, means[::-1] - means)


def _seam(jumps: Floats, scores: Floats, spectra: Floats) -> Floats:
    """What one block's jumps contribute as the other's rows move across the wrap."""
    filtered = fft.irfft(fft.rfft(jumps).conj() * spectra, len(scores))
    return 2 * np.append(0, np.cumsum(np.einsum("ij,ji->i", scores, filtered))[:-1])
