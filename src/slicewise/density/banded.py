"""The banded linear algebra of a tensor product of local bases with difference penalties."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigvalsh

from slicewise.arrays import Floats, Ints
from slicewise.density.tensors import along_each, outer

# Up to this many basis functions, a dense product beats a sparse one.
_MOST_DENSE = 50


@dataclass(frozen=True)
class TensorBasis:
    """For each axis, `sizes` cubic B-splines over its `cells`, or one coefficient per cell.

    Coefficients interact only within a few steps along each axis. So a symmetric matrix over them
    is held as a vector of those entries, which `band` lays out for LAPACK.
    """

    cells: tuple[int, ...]
    sizes: tuple[int, ...]
    order: int

    @cached_property
    def orders(self) -> list[int]:
        """The order of the differences on each axis, lower where the axis is too short."""
        return [max(min(self.order, size - 1), 1) for size in self.sizes]

    def expand(self, coefficients: Floats) -> Floats:
        return along_each(self._designs, coefficients.reshape(self.sizes))

    def project(self, table: Floats) -> Floats:
        return along_each(self._transposes, table).ravel()

    def information(self, weights: Floats) -> Floats:
        """The entries of B'WB, without forming B."""
        return along_each(self._products, weights).ravel()[self._layout[0]]

    @cached_property
    def penalties(self) -> Floats:
        """For each axis, the entries of the matrix of its sum of squared differences."""
        identities = [self._entries(axis, sparse.eye_array(k)) for axis, k in enumerate(self.sizes)]
        rows = []
        for axis, steps in enumerate(self._differences):
            factors = [*identities]
            factors[axis] = self._entries(axis, steps.T @ steps)
            rows.append(outer(factors).ravel()[self._layout[0]])
        return np.array(rows)

    def roughness(self, coefficients: Floats) -> Floats:
        """For each axis, the sum of squared differences."""
        table = coefficients.reshape(self.sizes)
        steps = (np.diff(table, order, axis).ravel() for axis, order in enumerate(self.orders))
        return np.array([own @ own for own in steps])

    def pull(self, coefficients: Floats, strengths: Floats) -> Floats:
        """The gradient of half the penalty."""
        table, total = coefficients.reshape(self.sizes), np.zeros(self.sizes)
        for axis, order in enumerate(self.orders):
            steps = np.diff(table, order, axis).swapaxes(0, axis) * strengths[axis]
            for shift, factor in enumerate(_difference_weights(order)):
                total.swapaxes(0, axis)[shift : shift + len(steps)] += factor * steps
        return total.ravel()

    def penalty_ranks(self, strengths: Floats, step: float) -> Floats:
        """How fast the penalty's log determinant grows with each log strength, over `step`."""
        if len(self.sizes) == 1:
            return np.array([self.sizes[0] - self.orders[0]], dtype=float)
        parts = strengths[:, None] * self._spectra
        return np.log1p(np.expm1(step) * parts / parts.sum(axis=0)).sum(axis=1) / step

    def band(self, entries: Floats) -> Floats:
        """The lower band of the matrix with these entries, in Fortran order."""
        _, places, width = self._layout
        band = np.zeros((math.prod(self.sizes), width))
        band.ravel()[places] = entries
        return band.T

    @cached_property
    def _designs(self) -> list[Any]:
        designs = map(_design, self.cells, self.sizes)
        return [own.toarray() if own.shape[1] <= _MOST_DENSE else own for own in designs]

    @cached_property
    def _transposes(self) -> list[Any]:
        return [design.T for design in self._designs]

    @cached_property
    def _differences(self) -> list[Any]:
        return [
            sparse.diags_array(
                _difference_weights(order), offsets=range(order + 1), shape=(size - order, size)
            )
            for size, order in zip(self.sizes, self.orders, strict=True)
        ]

    @cached_property
    def _offsets(self) -> list[Ints]:
        """The steps to a coefficient's partners. On the first axis symmetry spares half."""
        pairs = zip(self.cells, self.sizes, self.orders, strict=True)
        reaches = [order if cells == size else 3 for cells, size, order in pairs]
        return [np.arange(-reach if axis else 0, reach + 1) for axis, reach in enumerate(reaches)]

    @cached_property
    def _products(self) -> list[Any]:
        """Per axis, the product of each basis function with each partner, in every cell."""
        products = []
        for design, offsets in zip(self._designs, self._offsets, strict=True):
            columns = sparse.csr_array(design.T)
            own, partner = np.divmod(np.arange(len(offsets) * columns.shape[0]), len(offsets))
            partner = (own + offsets[partner]) % columns.shape[0]
            products.append(columns[own].multiply(columns[partner]).tocsr())
        return products

    def _entries(self, axis: int, matrix: Any) -> Floats:
        entries = np.zeros((self.sizes[axis], len(self._offsets[axis])))
        for column, offset in zip(entries.T, self._offsets[axis], strict=True):
            diagonal = matrix.diagonal(offset)
            column[max(-offset, 0) :][: len(diagonal)] = diagonal
        return entries.ravel()

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, int]:
        """Which pairs of coefficients lie in the lower band, their places there, and its width."""
        own, distance, exists = np.zeros(1, np.intp), np.zeros(1, np.intp), np.ones(1, bool)
        for size, offsets in zip(self.sizes, self._offsets, strict=True):
            index, step = np.repeat(np.arange(size), len(offsets)), np.tile(offsets, size)
            own = np.add.outer(own * size, index).ravel()
            distance = np.add.outer(distance * size, step).ravel()
            exists = np.logical_and.outer(exists, (index + step >= 0) & (index + step < size))
        kept = np.flatnonzero(exists.ravel() & (distance >= 0))
        width = int(distance[kept].max()) + 1
        return kept, own[kept] * width + distance[kept], width

    @cached_property
    def _spectra(self) -> Floats:
        """Each axis's penalty in the basis that makes them all diagonal, less the null space."""
        values = [eigvalsh((steps.T @ steps).toarray()).clip(min=0) for steps in self._differences]
        for own, order in zip(values, self.orders, strict=True):
            own[:order] = 0
        spectra = np.array(np.meshgrid(*values, indexing="ij")).reshape(len(values), -1)
        return spectra[:, spectra.any(axis=0)]


@lru_cache(maxsize=8)
def tensor_basis(cells: tuple[int, ...], sizes: tuple[int, ...], order: int) -> TensorBasis:
    """A basis whose index tables are shared by all fits of this shape."""
    return TensorBasis(cells, sizes, order)


def refined(coarse: TensorBasis, fine: TensorBasis, coefficients: Floats) -> Floats:
    """The coefficients in `fine` that come closest to the function with these in `coarse`."""
    matrices = list(map(_refinement, fine.cells, coarse.sizes, fine.sizes))
    return along_each(matrices, coefficients.reshape(coarse.sizes)).ravel()


@lru_cache(maxsize=16)
def _refinement(cells: int, coarse: int, fine: int) -> Floats:
    old, new = _design(cells, coarse), _design(cells, fine)
    return np.linalg.lstsq((new.T @ new).toarray(), (new.T @ old).toarray())[0]


def _difference_weights(order: int) -> list[float]:
    return [(-1.0) ** (order - k) * math.comb(order, k) for k in range(order + 1)]


def _design(cells: int, size: int) -> Any:
    """Cubic B-splines on equally spaced knots, at the cells' centres."""
    if cells == size:
        return sparse.eye_array(cells, format="csr")
    first, t = np.divmod((np.arange(cells) + 0.5) / cells * (size - 3), 1)
    s = 1 - t
    values = np.column_stack([s**3, 4 - 3 * t**2 * (1 + s), 4 - 3 * s**2 * (1 + t), t**3]) / 6
    columns = first.astype(np.intp)[:, None] + np.arange(4)
    return sparse.csr_array(
        (values.ravel(), columns.ravel(), np.arange(cells + 1) * 4), (cells, size)
    )
