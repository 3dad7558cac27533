"""The eigenproblem that all kernels share, with its rule for signs."""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.whitening import Whitening


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues by falling size, with their vectors as columns in whitened units."""

    values: Floats
    vectors: Floats
    whitening: Whitening

    def directions(self, count: int | None = None) -> Floats:
        """The leading directions as rows, in the columns' own units."""
        return (self.whitening.matrix @ self.vectors[:, :count]).T


def decompose(kernel: Floats, whitening: Whitening, trend: Floats | None = None) -> Spectrum:
    """Solve a kernel given in whitened units. `trend` orients the vectors: see `signs`."""
    values, vectors = np.linalg.eigh(kernel)
    order = np.argsort(-np.abs(values), kind="stable")
    vectors = vectors[:, order]
    return Spectrum(values[order], vectors * signs(vectors, whitening, trend), whitening)


def signs(vectors: Floats, whitening: Whitening, trend: Floats | None) -> Floats:
    """The sign that makes each index rise with the response.

    `trend` is the covariance of the whitened predictors with a standardised form of the response.
    Where there is none, or an index has no trend, its largest standardised coefficient is positive.
    """
    standardised = whitening.scale[:, None] * whitening.matrix @ vectors
    largest = standardised[np.abs(standardised).argmax(axis=0), np.arange(vectors.shape[1])]
    rise = np.zeros(vectors.shape[1]) if trend is None else trend @ vectors
    return np.sign(np.where(np.abs(rise) > 1e-7, rise, largest))


def slice_trend(sliced: Sliced) -> Floats | None:
    """The covariance of the whitened predictors with the slice's rank; None for classes."""
    if not sliced.slices.ordered:
        return None
    return (sliced.shares * np.linspace(-1, 1, len(sliced.slices))) @ sliced.means
