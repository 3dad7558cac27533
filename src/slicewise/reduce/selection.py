"""Choose the few columns of a wide table on which a response depends, through any link.

Each round screens all columns in one product with the table, then tests a short list step by step.
No matrix of columns by columns is formed.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import sparse

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block
from slicewise.data.loop import single_threaded_blas
from slicewise.data.survey import MAX_LEVELS
from slicewise.reduce.columns import chunks, column_spread, dense_columns
from slicewise.reduce.design import CLUSTER, INDEPENDENT, Design
from slicewise.reduce.quadratic import tempered
from slicewise.reduce.slicing import Slices, slice_values
from slicewise.reduce.stepwise import REPEATED, Sampling, Stepwise, first_passing, squared_lengths
from slicewise.summaries.moments import varies
from slicewise.summaries.order import OrderStatistics, SortedValues

MOST_COLUMNS = 500
_SHORT_LIST, _SHORT_LIST_OF_SQUARES = 40, 10
# Columns enter on this many times the p-value that they need to stay, since several can be clear
# together and none alone.
_LENIENCE = 20.0


def select_columns(
    rows: Block,
    design: Design = INDEPENDENT,
    *,
    classes: bool = False,
    n_slices: int = 10,
    symmetric: bool = True,
    level: float = 0.05,
) -> Ints:
    """The positions, in rising order, of the columns that say something about y; maybe none.

    The rows may be sparse, and their y holds class numbers if `classes` is set. `symmetric` looks
    also for columns that act only through their size, as in y = x². `level` is about the chance
    that any column without an effect is chosen.
    """
    x, y, weights, clusters = rows.x, rows.y, rows.weights, rows.labels.get(CLUSTER)
    order = SortedValues.of(y, weights)
    if order.distinct(1):
        return np.empty(0, np.intp)
    roots = np.ones(len(y)) if weights is None else np.sqrt(weights)
    codes = None if clusters is None else np.unique(clusters, return_inverse=True)[1]
    frequencies = weights is not None and not design.sampling
    sampling = Sampling(roots, frequencies, codes, tempered(design).inflation)
    labels = slices_of(order, n_slices, classes).of(y)
    with single_threaded_blas():
        search = Stepwise(slice_functions(labels, roots, not classes), not classes, sampling)
        _search(Columns(x, roots), search, level / x.shape[1] / (1 + symmetric), symmetric)
    return np.array(sorted(key for key in search.vectors if key >= 0), np.intp)


def slices_of(order: OrderStatistics, n_slices: int, classes: bool) -> Slices:
    """Slices whose number does not depend on the table's width."""
    if not classes:
        return slice_values(order, min(n_slices, max(int(order.total) // 4, 2)))
    runs = order.distinct(MAX_LEVELS)
    assert runs is not None
    return Slices.at(runs.values[:-1], ordered=False)


class Columns:
    """A table's columns, scaled to variance 1, for screening them all and fetching a few."""

    def __init__(self, x: Any, roots: Floats) -> None:
        self.x, self.roots = sparse.csc_array(x) if sparse.issparse(x) else x, roots
        self.shares = roots**2 / (roots @ roots)
        self.mean, self.scale = column_spread(self.x, self.shares)
        varying = varies(self.mean, self.scale)
        self.factors = np.divide(1, self.scale, out=np.zeros(len(varying)), where=varying)
        if sparse.issparse(x):
            # Centring would fill the matrix; residuals are orthogonal to constants anyway.
            self.scaled = self.x @ sparse.diags_array(self.factors)
            return
        self.scaled = np.empty_like(x, np.float32)  # Screening only ranks, so needs few digits.
        for rows, columns in chunks(x):
            centred = x[rows, columns] - self.mean[columns]
            np.multiply(centred, self.factors[columns], out=self.scaled[rows, columns])

    def fetch(self, columns: Ints) -> Floats:
        """Standardised columns, in full precision and without the weights."""
        return (dense_columns(self.x, columns) - self.mean[columns]) * self.factors[columns]

    @cached_property
    def squares(self) -> Any:
        """The squares of the standardised columns, up to a constant for each."""
        squares = self.scaled**2
        if sparse.issparse(squares):
            return squares - self.scaled @ sparse.diags_array(2 * self.mean * self.factors)
        return squares

    @cached_property
    def square_variances(self) -> Floats:
        return column_spread(self.squares, self.shares)[1] ** 2

    @cached_property
    def row_sizes(self) -> Floats:
        return np.asarray(self.squares.sum(axis=1), float)

    def short_list(self, search: Stepwise, count: int, *, squared: bool = False) -> Ints:
        """The columns, not yet chosen, that add most to the search's fit."""
        matrix, variances = (self.squares, self.square_variances) if squared else (self.scaled, 1.0)
        fit = search.fit
        probes = np.column_stack([search.basis[:, 1:], fit.variates()])
        probes *= np.sqrt(self.shares)[:, None]
        products = (probes.astype(matrix.dtype).T @ matrix).astype(float)
        left = np.maximum(variances - squared_lengths(products[: fit.size]), 1e-5)
        promise = fit.promise((products[fit.size :] / np.sqrt(left)).T)
        promise[[key for key in search.vectors if key >= 0]] = -np.inf
        best = np.argsort(-promise, kind="stable")[:count]
        return np.sort(best[np.isfinite(promise[best])])


def slice_functions(labels: Ints, roots: Floats, ordered: bool) -> Floats:
    """An orthonormal basis of the centred functions of the slice; if ordered, smooth ones first."""
    counts = np.bincount(labels, roots**2)
    ranks = 2 * (np.cumsum(counts) - counts / 2) / counts.sum() - 1
    raw = legvander(ranks, len(counts) - 1) if ordered else np.tri(len(counts))
    basis = np.linalg.qr(np.sqrt(counts)[:, None] * raw)[0][:, 1:] / np.sqrt(counts)[:, None]
    return basis[labels] * roots[:, None]


def _search(columns: Columns, search: Stepwise, level: float, symmetric: bool) -> None:
    """Alternate growing and pruning until a set recurs. The square of column j has the key ~j."""
    n_rows = search.sampling.n_rows
    most = min(int(n_rows / np.log(max(n_rows, 3))), MOST_COLUMNS)
    protected: set[int] = set()
    seen: set[frozenset[int]] = set()
    while frozenset(search.vectors) not in seen:
        seen.add(frozenset(search.vectors))
        keys = columns.short_list(search, _SHORT_LIST + len(search.vectors))
        pool = columns.fetch(keys) * columns.roots[:, None]
        search.grow(keys, pool, min(_LENIENCE * level, 0.05), most)
        search.prune(level, protected)
        if symmetric and frozenset(search.vectors) in seen and len(search.vectors) + 1 < most:
            found = _symmetric_column(columns, search, level)
            search.add(found)
            protected |= set(found)


def _symmetric_column(columns: Columns, search: Stepwise, level: float) -> dict[int, Floats]:
    """The best column whose spread, given the chosen ones, varies with the response."""
    keys = columns.short_list(search, _SHORT_LIST_OF_SQUARES, squared=True)
    values, roots = columns.fetch(keys), columns.roots[:, None]
    raw = search.residual(values * roots) ** 2 / roots
    squares = search.residual(raw)
    # Rows that are large in all columns would make every square seem to matter.
    chosen = np.array([key for key in search.vectors if key >= 0], np.intp)
    others = columns.row_sizes - np.sum(columns.fetch(chosen) ** 2, axis=1)
    sizes = search.residual((others[:, None] - values**2) * roots)
    slopes = np.einsum("ij,ij->j", sizes, squares) / (squared_lengths(sizes) + roots.T @ roots)
    least = REPEATED * (squared_lengths(raw) + np.vdot(roots, roots))
    least[squared_lengths(squares) <= least] = np.inf
    best = first_passing(search.fit, squares - slopes * sizes, least, level)
    if best is None:
        return {}
    return {int(keys[best]): values[:, best] * columns.roots, ~int(keys[best]): raw[:, best]}
