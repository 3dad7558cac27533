"""Turn one block's columns into uncorrelated factors."""

from dataclasses import dataclass, replace

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.loop import single_threaded_blas
from slicewise.dependence.laws import MarchenkoPastur
from slicewise.summaries.cholesky import COLLINEAR, cholesky_in_order
from slicewise.summaries.moments import check_squares, varies


@dataclass(frozen=True)
class Factors:
    """A block's factors: the scores ``((x - mean) / lengths) @ whitener`` are orthogonal.

    Attributes
    ----------
    mean, lengths : ndarray (columns)
        The means, and the lengths of the centred columns; infinite for a constant one.
    whitener, structure : ndarray (columns × rank)
        The weights of the columns in each factor, and the products of the two.
    shrinkage : ndarray (rank)
        The squared length of each factor: 1 without a ridge.
    eigenvalues : ndarray or None
        The non-zero eigenvalues of the correlation matrix, descending, if the factors are its
        principal components.
    redundant : ndarray of int
        The columns that were left out as combinations of others.
    own_scores : ndarray (rows × rank) or None
        The scores of the rows that the factors came from, where finding the factors gave them.
    """

    mean: Floats
    lengths: Floats
    whitener: Floats
    structure: Floats
    shrinkage: Floats
    eigenvalues: Floats | None
    redundant: Ints
    own_scores: Floats | None = None

    @property
    def rank(self) -> int:
        return len(self.shrinkage)

    @property
    def n_varying(self) -> int:
        return int(np.isfinite(self.lengths).sum())

    def scores(self, x: Floats) -> Floats:
        return (x - self.mean) @ (self.whitener / self.lengths[:, None])

    def scores_of_own(self, x: Floats) -> Floats:
        """The scores of `x`, which must be all the rows that the factors came from."""
        return self.scores(x) if self.own_scores is None else self.own_scores

    def rough_scores(self, x: Floats) -> Floats:
        """In single precision, which takes half the time and serves for a diagnosis."""
        whitener, scales = self.whitener.astype(np.float32), 1 / self.lengths
        scores, step = np.empty((len(x), self.rank), np.float32), max(2**15 // x.shape[1], 256)
        # A few rows at a time stay in the processor's cache.
        for start in range(0, len(x), step):
            z = x[start : start + step] - self.mean
            z *= scales
            np.dot(z.astype(np.float32), whitener, out=scores[start : start + step])
        return scores

    def spectrum(self) -> Floats:
        """The non-zero eigenvalues of the correlation matrix, descending."""
        if self.eigenvalues is not None:
            return self.eigenvalues
        return np.linalg.eigvalsh(self.structure.T @ self.structure)[::-1]

    def with_ridge(self, ridge: float) -> "Factors":
        """Principal factors, each shrunk the more the less variance it has."""
        assert self.eigenvalues is not None
        variances = self.eigenvalues[: self.rank]
        shrinkage = variances / (variances + ridge)
        root = np.sqrt(shrinkage)
        return replace(
            self,
            whitener=self.whitener * root,
            structure=self.structure * root,
            shrinkage=shrinkage,
            own_scores=None if self.own_scores is None else self.own_scores * root,
        )

    def above_noise(self, dimensions: int) -> "Factors":
        """The principal factors whose variance reaches the lower Marchenko–Pastur edge."""
        assert self.eigenvalues is not None
        edge = MarchenkoPastur(self.n_varying / dimensions).edges[0]
        kept = int((self.eigenvalues >= edge).sum())
        return replace(
            self,
            whitener=self.whitener[:, :kept],
            structure=self.structure[:, :kept],
            shrinkage=self.shrinkage[:kept],
            own_scores=None,
        )


def lengths_of(squares: Floats, mean: Floats, n_rows: int) -> Floats:
    """Column lengths from sums of squares. Variation in the last two bits counts as none."""
    check_squares(squares)
    lengths = np.sqrt(np.maximum(squares, 0))
    return np.where(varies(mean, lengths / np.sqrt(max(n_rows, 1))), lengths, np.inf)


def correlations(scatter: Floats, row_lengths: Floats, column_lengths: Floats) -> Floats:
    scaled = scatter / column_lengths
    scaled /= row_lengths[:, None]
    return scaled


def standardised(x: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns centred and of length 1, or zero if constant; their means; their lengths."""
    z = x - x[:1]  # A real row, so that a constant column becomes exactly 0.
    shift = z.sum(axis=0) / max(len(x), 1)
    z -= shift
    mean = x[:1].sum(axis=0) + shift
    lengths = lengths_of(np.einsum("ij,ij->j", z, z), mean, len(x))
    z /= lengths
    return z, mean, lengths


def triangular_factors(mean: Floats, lengths: Floats, matrix: Floats) -> Factors:
    """Factors by Cholesky's method, which is the fastest and shows which columns are redundant."""
    if not matrix.diagonal().any():
        return principal_factors(mean, lengths, matrix)
    # SciPy has its own BLAS, whose threads would fight NumPy's for the cores.
    with single_threaded_blas():
        root, inverse, kept = cholesky_in_order(matrix)
    whitener, structure = inverse, root.T
    if len(kept) < len(mean):
        whitener = np.zeros((len(mean), len(kept)))
        whitener[kept] = inverse
        structure = matrix @ whitener
    redundant = np.setdiff1d(np.flatnonzero(np.isfinite(lengths)), kept, assume_unique=True)
    return Factors(mean, lengths, whitener, structure, np.ones(len(kept)), None, redundant)


def principal_factors(mean: Floats, lengths: Floats, matrix: Floats) -> Factors:
    variances, directions = _leading_eigenpairs(matrix)
    return _principal(mean, lengths, variances, directions * np.sqrt(variances))


def principal_factors_of_rows(x: Floats) -> Factors:
    """The same from the rows' own n × n products, for a block that is wider than it is long."""
    z, mean, lengths = standardised(x)
    if x.shape[1] < len(x):
        return principal_factors(mean, lengths, z.T @ z)
    variances, scores = _leading_eigenpairs(z @ z.T)
    return replace(_principal(mean, lengths, variances, z.T @ scores), own_scores=scores)


def _principal(mean: Floats, lengths: Floats, variances: Floats, structure: Floats) -> Factors:
    whitener, none = structure / variances, np.empty(0, dtype=int)
    return Factors(mean, lengths, whitener, structure, np.ones(len(variances)), variances, none)


def _leading_eigenpairs(products: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(products)
    kept = np.flatnonzero(values > COLLINEAR * values[-1])[::-1]
    return values[kept], vectors[:, kept]
