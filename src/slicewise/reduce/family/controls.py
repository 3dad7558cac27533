"""What a test of some predictors holds fixed: the others, and smooth functions of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.reduce.design import Design
from slicewise.reduce.dimension import LEVEL
from slicewise.reduce.family.polynomials import Polynomials
from slicewise.reduce.family.remainder import RemainderTest, remainder_test
from slicewise.reduce.family.spans import cached_runs, leverages
from slicewise.reduce.family.terms import pair_products, row_products
from slicewise.reduce.rows import Rows, thinned
from slicewise.reduce.slicing import Slices

_MOST_INDICES, _MOST_PRODUCTS, _INDEX_ROWS = 3, 90, 5_000
# A needless index costs little, and a missed one can spoil the level.
_INDEX_LEVEL = 0.25
# No new search is needed if, without the tested columns, the clear indices keep the first
# correlation, and the doubtful ones the second.
_UNMOVED, _RECOGNISABLE = 0.99, 0.5


@dataclass(frozen=True)
class Controls:
    """Rows and their slices, with the search for indices that all hypotheses share."""

    rows: Rows
    slices: Slices
    seed: int

    def curves(self, others: Floats, scores: Floats) -> Floats:
        """Functions of the indices that drive the response among the orthonormal `others`.

        The rows' distance from the mean in them is one too, since a row that is far out there
        tends to be so in the tested `scores`.
        """
        z, n_rows = self.rows.z, self._effective_rows
        if not others.size:
            return np.ones((len(z), 1))
        clear, found = (_basis(self._whole.directions(level)) for level in (LEVEL, _INDEX_LEVEL))
        # An idle column can stand in for a curved function of the others, and so hide an index.
        moved = _cosine(others, clear) <= _UNMOVED or _cosine(others, found) <= _RECOGNISABLE
        directions = self._search(others).directions(_INDEX_LEVEL) if moved else found.T @ others
        vectors = others @ _basis(directions)
        # Products with all other columns span the curves of slightly turned indices too.
        turning = moved and len(directions) * z.shape[1] <= min(n_rows / 8, _MOST_PRODUCTS)
        distances = self._distances - np.sum(scores**2, axis=1, keepdims=True)
        distances /= distances + others.shape[1]

        def of(run: slice) -> Floats:
            indices, far = z[run] @ vectors, distances[run]
            pairs = row_products(indices, z[run] @ others) if turning else pair_products(indices)
            return np.hstack([Polynomials(indices, n_rows).values, pairs, far, far**2])

        curves = np.empty((len(z), of(slice(1)).shape[1]))
        for run in cached_runs(len(z)):
            curves[run] = of(run)
        return curves

    @cached_property
    def basis(self) -> Floats:
        """An orthonormal basis of all the columns."""
        return self.rows.z / np.sqrt(self.rows.total)

    @cached_property
    def leverage(self) -> Floats:
        """That of a linear fit on all the columns."""
        return leverages(self.basis, self.rows)

    @cached_property
    def _whole(self) -> RemainderTest:
        return self._search(np.eye(self.rows.z.shape[1]))

    def _search(self, axes: Floats) -> RemainderTest:
        # With few clusters, a test that allowed for them would miss indices.
        few, design = replace(self._few, x=self._few.x @ axes), Design(self.rows.design.sampling)
        return remainder_test(
            few, design, self.slices, "full", self.seed, most=_MOST_INDICES, level=_INDEX_LEVEL
        )

    @cached_property
    def _effective_rows(self) -> float:
        """The rows, or fewer if they come in clusters: it sets how rich the curves may be."""
        rows = self.rows
        if not rows.design.n_clusters:
            return rows.total
        return rows.total / max(rows.weights @ self.leverage / rows.z.shape[1], 1)

    @cached_property
    def _distances(self) -> Floats:
        return np.einsum("ij,ij->i", self.rows.z, self.rows.z)[:, None]

    @cached_property
    def _few(self) -> Block:
        return thinned(replace(self.rows.block, x=self.rows.z), _INDEX_ROWS)


def _basis(directions: Floats) -> Floats:
    return np.linalg.qr(directions.T)[0]


def _cosine(space: Floats, vectors: Floats) -> float:
    """Of the widest angle between orthonormal `vectors` and an orthonormal `space`."""
    if vectors.shape[1] > space.shape[1]:
        return 0.0
    return float(np.linalg.svdvals(space.T @ vectors).min(initial=1))
