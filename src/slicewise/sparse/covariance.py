"""A covariance matrix, held as such or, where it would be too large, through its rows."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from slicewise.arrays import Floats
from slicewise.data.loop import single_threaded_blas
from slicewise.sparse.rows import Centred, deviations, few_used, reciprocal

MOST_AUTOMATIC_COMPONENTS = 8
# A share of a variance that is only rounding.
NOTHING_LEFT = 1e-10
# Up to this width a dense eigensolver beats Lanczos's method.
_DENSE_WIDTH = 300
_ROUGH_PRODUCTS = 4
_MOST_KEPT_CELLS = 2**23


class Covariance(Protocol):
    """A positive semi-definite matrix C. Vectors are passed and returned as rows."""

    @property
    def diagonal(self) -> Floats: ...

    def times(self, vectors: Floats) -> Floats:
        """The product of each vector with C."""

    def less(self, factor: Floats) -> "Covariance":
        """C minus the outer product of `factor` with itself."""

    def rescaled(self, factors: Floats) -> "Covariance":
        """The covariance of the variables multiplied by `factors`."""

    def squared_lengths(self, values: Floats, vectors: Floats) -> Floats:
        """The squared length of each column of C, or its part along the given eigenvectors."""


@dataclass(frozen=True)
class MatrixCovariance:
    matrix: Floats

    @property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    def times(self, vectors: Floats) -> Floats:
        if (used := few_used(vectors)) is not None:
            return vectors[:, used] @ self.matrix[used]
        return vectors @ self.matrix

    def less(self, factor: Floats) -> Covariance:
        return MatrixCovariance(self.matrix - np.outer(factor, factor))

    def rescaled(self, factors: Floats) -> Covariance:
        return MatrixCovariance(self.matrix * np.outer(factors, factors))

    def squared_lengths(self, values: Floats, vectors: Floats) -> Floats:
        return np.einsum("ij,ij->i", self.matrix, self.matrix)


class _Products:
    """Products with the covariance of `rows`.

    An ascent uses much the same few variables for hundreds of steps. For a long sparse matrix
    their rows of the covariance are therefore kept, and a step no longer reads all of it.
    """

    def __init__(self, rows: Centred):
        self.rows, width = rows, len(rows.mean)
        room = min(8 * rows.values.nnz, _MOST_KEPT_CELLS) if sparse.issparse(rows.values) else 0
        self.kept, self.slots = np.empty((room // width, width)), np.full(width, -1)

    def __call__(self, vectors: Floats) -> Floats:
        used = few_used(vectors) if len(self.kept) else None
        if used is None or 2 * len(used) > len(self.kept):
            return self.rows.covariance_times(vectors)
        if len(new := used[self.slots[used] < 0]):
            if (first := self.slots.max() + 1) + len(new) > len(self.kept):
                self.slots[:], first, new = -1, 0, used
            self.slots[new] = np.arange(first, first + len(new))
            self.kept[self.slots[new]] = self.rows.covariance_rows(new)
        return vectors[:, used] @ self.kept[self.slots[used]]


@dataclass(frozen=True)
class RowCovariance:
    """The covariance of some rows, scaled by `factors`, less the outer products of `removed`."""

    products: _Products
    factors: Floats
    removed: Floats
    diagonal: Floats

    @classmethod
    def of(cls, rows: Centred) -> "RowCovariance":
        width = len(rows.mean)
        return cls(_Products(rows), np.ones(width), np.empty((0, width)), rows.variances())

    def times(self, vectors: Floats) -> Floats:
        products = self.products(vectors * self.factors) * self.factors
        return products - (vectors @ self.removed.T) @ self.removed

    def less(self, factor: Floats) -> Covariance:
        removed = np.vstack([self.removed, factor])
        return RowCovariance(self.products, self.factors, removed, self.diagonal - factor**2)

    def rescaled(self, factors: Floats) -> Covariance:
        return RowCovariance(
            self.products,
            self.factors * factors,
            self.removed * factors,
            self.diagonal * factors**2,
        )

    def squared_lengths(self, values: Floats, vectors: Floats) -> Floats:
        return values**2 @ vectors**2


def covariance_of(rows: Centred) -> Covariance:
    """The covariance of rows, in the form that is cheaper for a few eigenvectors."""
    narrow = len(rows.mean) <= _DENSE_WIDTH
    return MatrixCovariance(rows.covariance()) if narrow else RowCovariance.of(rows)


def leading(covariance: Covariance, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues, descending, and their eigenvectors as rows."""
    width = len(covariance.diagonal)
    count = min(count, width)
    if not covariance.diagonal.any():
        return np.zeros(count), np.eye(count, width)
    if width <= max(_DENSE_WIDTH, 3 * count):
        is_held = isinstance(covariance, MatrixCovariance)
        matrix = covariance.matrix if is_held else covariance.times(np.eye(width))  # type: ignore[attr-defined]
        values, vectors = linalg.eigh(matrix, subset_by_index=(width - count, width - 1))
        if len(values) < count:  # LAPACK's subset drivers can come back empty at equal eigenvalues.
            values, vectors = (found[..., -count:] for found in np.linalg.eigh(matrix))
    else:
        operator = LinearOperator(
            (width, width), lambda vector: covariance.times(vector.reshape(1, -1))[0], dtype=float
        )
        start = np.random.default_rng(0).standard_normal(width)
        with single_threaded_blas():
            values, vectors = eigsh(operator, count, which="LA", v0=start, tol=1e-12)
    return values[::-1], np.ascontiguousarray(vectors.T[::-1])


def roughly_leading(covariance: Covariance, count: int) -> tuple[Floats, Floats]:
    """As `leading`, from a few block products. What stays inexact is close to other eigenvalues."""
    width = len(covariance.diagonal)
    if width <= _DENSE_WIDTH:
        return leading(covariance, count)
    vectors = np.random.default_rng(0).standard_normal((2 * count, width))
    for _ in range(_ROUGH_PRODUCTS):
        vectors = np.linalg.qr(covariance.times(vectors).T)[0].T
    values, turns = np.linalg.eigh(covariance.times(vectors) @ vectors.T)
    return values[::-1][:count], turns.T[::-1][:count] @ vectors


def count_components(covariance: Covariance, n_rows: float) -> int:
    """How many eigenvalues of the correlation matrix exceed those of pure noise."""
    spread = deviations(np.zeros(1), covariance.diagonal)
    values, _ = leading(covariance.rescaled(reciprocal(spread)), MOST_AUTOMATIC_COMPONENTS)
    noise_edge = (1 + np.sqrt(np.count_nonzero(spread) / n_rows)) ** 2
    return int((values > noise_edge).sum())
