"""Least squares on many regressors, and how much it shrinks the residuals."""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.design import CLUSTER
from slicewise.reduce.rows import Rows
from slicewise.summaries.moments import group_sums

_NEGLIGIBLE = 1e-9
_CACHED_ROWS = 2_048


@dataclass(frozen=True)
class Span:
    """The span of some regressors. Its orthonormal basis is ``regressors @ mixing``."""

    regressors: Floats
    mixing: Floats
    weights: Floats | None

    @classmethod
    def of(cls, regressors: Floats, weights: Floats | None) -> "Span":
        scaled = regressors if weights is None else regressors * np.sqrt(weights)[:, None]
        return cls(regressors, inverse_root(scaled.T @ scaled), weights)

    @property
    def rank(self) -> int:
        return self.mixing.shape[1]

    def coordinates(self, values: Floats) -> Floats:
        weighted = values if self.weights is None else (values.T * self.weights).T
        return self.mixing.T @ (self.regressors.T @ weighted)

    def residuals(self, values: Floats) -> Floats:
        fitted = self.regressors @ (self.mixing @ self.coordinates(values))
        return np.subtract(values, fitted, out=fitted)


def cached_runs(n_rows: int) -> list[slice]:
    """Runs of rows that fit the processor's cache."""
    return [slice(at, at + _CACHED_ROWS) for at in range(0, n_rows, _CACHED_ROWS)]


def inverse_root(scatter: Floats) -> Floats:
    """Columns M with M′·scatter·M = I, for all of the matrix that is not rounding error."""
    lengths = np.sqrt(np.diag(scatter))
    real = lengths > _NEGLIGIBLE * lengths.max(initial=0)
    factors = np.divide(1, lengths, out=np.zeros_like(lengths), where=real)[:, None]
    values, axes = np.linalg.eigh(factors * scatter * factors.T)
    kept = values > _NEGLIGIBLE
    return factors * axes[:, kept] / np.sqrt(values[kept])


def leverages(
    regressors: Floats, rows: Rows, mixing: Floats | None = None, along: Floats | None = None
) -> Floats:
    """The share of each row's residual variance that a fit takes away.

    The regressors are orthonormal, or `mixing` makes them so. With clusters, it is the share of
    a cluster's sum of residuals, or of their products with the columns of `along`.
    """

    def mixed(some: Floats) -> Floats:
        return some if mixing is None else some @ mixing

    if rows.design.n_clusters:
        clusters = rows.block.labels[CLUSTER]
        along = np.ones((len(clusters), 1)) if along is None else along
        totals = np.bincount(clusters, rows.weights * np.einsum("ij,ij->i", along, along))
        sums = (group_sums(regressors, clusters, len(totals), rows.weights * f) for f in along.T)
        taken = sum(np.sum(mixed(own) ** 2, axis=1) for own in sums)
        return (taken / np.where(totals > 0, totals, 1))[clusters]
    if rows.design.sampling:
        # A heavy row pulls the fit to itself, and passes its noise on to the light ones.
        basis = mixed(regressors)
        passed = basis @ ((basis.T * rows.weights**2) @ basis)
        return np.einsum("ij,ij->i", 2 * rows.weights[:, None] * basis - passed, basis)
    runs = (mixed(regressors[run]) for run in cached_runs(len(regressors)))
    return np.concatenate([np.einsum("ij,ij->i", basis, basis) for basis in runs])


def restored(residuals: Floats, leverage: Floats) -> Floats:
    """Residuals with the variance that they had before the fit."""
    return residuals / np.sqrt(np.maximum(1 - leverage, 0.05))[:, None]
