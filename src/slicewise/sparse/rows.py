"""Operations on rows that work alike on dense and sparse matrices, and keep sparse ones sparse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Dataset
from slicewise.errors import InputError
from slicewise.summaries.moments import MAX_SUMMARY_BYTES, Moments, rows_by_group, take_rows, varies


@dataclass(frozen=True)
class Centred:
    """Weighted rows about their `mean`: the deviations are ``values - offset``.

    The `offset` of dense rows is 0. `shares` are the weights, which add up to 1.
    """

    values: Any
    offset: Floats
    mean: Floats
    shares: Floats

    @classmethod
    def of(cls, x: Any, weights: Floats | None = None) -> "Centred":
        shares = np.full(x.shape[0], 1 / x.shape[0]) if weights is None else weights / weights.sum()
        # Shifting by a real row keeps the digits of time stamps and makes constants exactly 0.
        origin = x[[shares.argmax()]]
        if sparse.issparse(x):
            origin = origin.toarray()[0] * (shares @ (x != 0) > 0.5)
            values = shifted(x, origin)
            offset = shares @ values
            return cls(values, offset, origin + offset, shares)
        values = x - origin
        offset = shares @ values
        values -= offset
        return cls(values, np.zeros_like(offset), origin[0] + offset, shares)

    def variances(self) -> Floats:
        """Each column's variance, with divisor n."""
        if sparse.issparse(self.values):
            return np.maximum(self.shares @ self.values.power(2) - self.offset**2, 0)
        return np.einsum("i,ij,ij->j", self.shares, self.values, self.values)

    def times(self, factors: Floats) -> "Centred":
        """These rows with each column multiplied by its factor; `mean` stays as it is."""
        return Centred(scaled(self.values, factors), self.offset * factors, self.mean, self.shares)

    def only(self, columns: Ints) -> "Centred":
        return Centred(
            self._columns(columns), self.offset[columns], self.mean[columns], self.shares
        )

    def covariance_times(self, vectors: Floats) -> Floats:
        """The product of each vector, given as a row, with the covariance matrix."""
        return self.covariances(self.project(vectors))

    def covariance_rows(self, columns: Ints) -> Floats:
        """Some rows of the covariance matrix."""
        products = dense(scaled(self._columns(columns).T, self.shares) @ self.values)
        return products - np.outer(self.offset[columns], self.offset)

    def project(self, vectors: Floats) -> Floats:
        """The deviations' scores (n × m) on m vectors given as rows."""
        if sparse.issparse(self.values) or (used := few_used(vectors)) is None:
            return self.values @ vectors.T - vectors @ self.offset
        return self.values[:, used] @ vectors[:, used].T

    def covariances(self, scores: Floats) -> Floats:
        """The covariances (m × p) of m centred columns of `scores` with the columns."""
        return (scores.T * self.shares) @ self.values

    def covariance(self) -> Floats:
        weighted = self.weighted()
        return dense(weighted.T @ weighted) - np.outer(self.offset, self.offset)

    def weighted(self) -> Any:
        """`values`, each row multiplied by the root of its share."""
        roots = np.sqrt(self.shares)
        if sparse.issparse(self.values):
            return sparse.diags_array(roots) @ self.values
        return self.values * roots[:, None]

    def _columns(self, columns: Ints) -> Any:
        if sparse.issparse(self.values):
            return self._transposed[columns].T
        return self.values.take(columns, axis=1)

    @cached_property
    def _transposed(self) -> Any:
        return sparse.csr_array(self.values.T)


def joint_moments(
    x: Any, y: Floats, weights: Floats | None, groups: Ints | None = None, n_groups: int = 1
) -> Moments:
    """The moments per group of the columns of `x` and then `y`, which may be empty."""
    is_sparse, width = sparse.issparse(x), x.shape[1] + bool(len(y))
    if groups is None and not (is_sparse or len(y)):
        return Moments.of(x, weights=weights)
    if is_sparse and len(y):
        x = sparse.hstack([x, sparse.csr_array(y[:, None])], format="csr")
    if not is_sparse and n_groups > 2:
        x = np.ascontiguousarray(x)  # As in `Moments.of`, whole rows are gathered faster.
    counts, means = np.zeros(n_groups), np.zeros((n_groups, width))
    scatters = np.zeros((n_groups, width, width))
    members = [np.arange(x.shape[0])] if groups is None else rows_by_group(groups, n_groups)
    for group, rows in enumerate(members):
        own = None if weights is None else weights[rows]
        counts[group] = len(rows) if own is None else own.sum()
        if counts[group] == 0:
            continue
        if is_sparse:
            centred = Centred.of(x[rows], own)
            means[group], scatters[group] = centred.mean, counts[group] * centred.covariance()
        else:
            taken = x if groups is None else take_rows(x, rows)
            found = Moments.of(np.column_stack([taken, y[rows]]), weights=own)
            means[group], scatters[group] = found.means[0], found.scatters[0]
    return Moments(counts, means, scatters)


def prefers_rows(data: Dataset, n_groups: int = 1) -> bool:
    """Whether a table is so wide that its rows serve better than its cross-products."""
    width = len(data.feature_names)
    if 8 * n_groups * (width + 1) ** 2 > MAX_SUMMARY_BYTES:
        return True
    if holds_sparse(data):
        return width > 300 and (width > 1_000 or 4 * width > data.n_rows)
    return width > max(data.n_rows, 100)


def holds_sparse(data: Dataset) -> bool:
    """Whether the user gave a sparse matrix, perhaps with a response beside it."""
    return sparse.issparse(data.table.parts[0].held_matrix(data.layout.encoding.columns))


def check_rows(n_rows: int, total_weight: float) -> None:
    if n_rows < 2:
        raise InputError("The table has 1 sample (complete row), and a fit needs at least 2.")
    if not total_weight:
        raise InputError("All sample weights are zero.")


def few_used(vectors: Floats) -> Ints | None:
    """The columns in which any vector is non-zero, if they are few enough to save work."""
    if vectors.shape[1] <= 100:
        return None
    used = np.flatnonzero(vectors.any(axis=0))
    return used if 4 * len(used) < vectors.shape[1] else None


def deviations(mean: Floats, variances: Floats) -> Floats:
    """Standard deviations, with 0 for columns that vary by rounding alone."""
    spread = np.sqrt(np.maximum(variances, 0))
    return np.where(varies(mean, spread), spread, 0.0)


def reciprocal(values: Floats) -> Floats:
    """1 / `values`, with 0 for 0."""
    return np.divide(1, values, out=np.zeros(np.shape(values)), where=values != 0)


def shifted(x: Any, origin: Floats) -> Any:
    """``x - origin``. In a sparse matrix, only the columns with a non-zero origin fill up."""
    if not sparse.issparse(x):
        return x - origin
    ones = sparse.csr_array(np.ones((x.shape[0], 1)))
    return x - ones @ sparse.csr_array(origin[None])


def scaled(x: Any, factors: Floats) -> Any:
    """`x` with each column multiplied by its factor."""
    return x @ sparse.diags_array(factors) if sparse.issparse(x) else x * factors


def squared_lengths(x: Any) -> Floats:
    return x.power(2).sum(axis=1) if sparse.issparse(x) else np.einsum("ij,ij->i", x, x)


def dense(matrix: Any) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
