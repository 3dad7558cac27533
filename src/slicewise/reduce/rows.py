"""Rows held in memory, in whitened units, for the steps that visit them many times."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.data.dataset import Block
from slicewise.data.loop import map_merge
from slicewise.reduce.design import INDEPENDENT, Design
from slicewise.reduce.fences import Fences
from slicewise.reduce.quadratic import quadratic_moments, tempered, weighted_chi2_pvalue
from slicewise.reduce.whitening import Whitening
from slicewise.summaries.moments import Moments
from slicewise.summaries.sampling import uniform_hash

S = TypeVar("S")

_CHUNK = 2_048
_THINNING_SEED = 2**40


@dataclass(frozen=True)
class Rows:
    """A block, its whitening, and its whitened predictors `z`.

    With `fences`, the whitening is that of the columns clipped to them, so that a few extreme
    values do not set a column's scale. Then only `tame` is exactly white.
    """

    block: Block
    whitening: Whitening
    z: Floats
    design: Design
    fences: Fences | None = None

    @classmethod
    def of(cls, block: Block, design: Design = INDEPENDENT) -> "Rows":
        whitening = _whitening(block.x, block.weights)
        return cls(block, whitening, (block.x - whitening.mean) @ whitening.matrix, design)

    @classmethod
    def fenced(cls, block: Block, design: Design) -> "Rows":
        whitening = _whitening(block.x, block.weights)
        if fences := Fences.of(thinned(block, _CHUNK), whitening):
            # Clipping must not make a repeated column look new.
            kept = np.isin(np.arange(block.x.shape[1]), whitening.kept)
            whitening = _whitening(fences.clip(block.x) * kept, block.weights)
        return cls(block, whitening, (block.x - whitening.mean) @ whitening.matrix, design, fences)

    def at_most(self, size: int) -> "Rows":
        """These rows if they are few enough, and otherwise `size` of them."""
        block = thinned(self.block, size)
        return self if block is self.block else Rows.fenced(block, self.design)

    @cached_property
    def tame(self) -> Floats:
        if self.fences is None:
            return self.z
        return (self.fences.clip(self.block.x) - self.whitening.mean) @ self.whitening.matrix

    @property
    def plain(self) -> "Rows":
        """The same rows, whitened as they are."""
        return self if self.fences is None else self._unfenced

    @cached_property
    def _unfenced(self) -> "Rows":
        return Rows.of(self.block, self.design)

    @property
    def y(self) -> Floats:
        return self.block.y

    @cached_property
    def weights(self) -> Floats:
        return self.block.row_weights

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def effective_size(self) -> float:
        """The number of independent rows that would estimate a linear fit equally well."""
        if self.design == INDEPENDENT:
            return self.total
        scores = self.tame * self.linear_residuals[:, None]
        plain = self.weights @ np.einsum("ij,ij->i", scores, scores)
        effect = self.design.variances(scores, self.block).sum() / plain if plain else 1.0
        return self.total / max(effect / self.design.inflation, 1.0)

    @cached_property
    def slopes(self) -> Floats:
        """The least-squares coefficients of the whitened predictors."""
        if self.fences is not None:
            return self.whitening.matrix.T @ (self.whitening.covariance @ self.coefficients)
        return (self.weights * (self.y - self.mean(self.y))) @ self.z / self.total

    @property
    def coefficients(self) -> Floats:
        """The same in the columns' own units."""
        return self.plain.whitening.matrix @ self.plain.slopes

    @cached_property
    def linear_residuals(self) -> Floats:
        return self.y - self.mean(self.y) - self.plain.z @ self.plain.slopes

    def mean(self, values: Floats) -> Floats:
        return self.weights @ values / self.total

    def with_response(self, y: Floats) -> "Rows":
        return replace(self, block=replace(self.block, y=y))

    def summarise(self, function: Callable[[slice], S]) -> S:
        """Merge `function` over runs of rows that fit the processor's cache."""
        size = max(_CHUNK, len(self.z) if len(self.z) < 3 * _CHUNK else 0)
        return map_merge(function, [slice(at, at + size) for at in range(0, len(self.z), size)])

    def trend_pvalue(self) -> float:
        """The p-value of "no linear trend", which holds whatever the spread of the response."""
        scores = self.tame * (self.y - self.mean(self.y))[:, None]
        statistic = np.sum((self.weights @ scores) ** 2)
        units = tempered(self.design).units(scores, self.block)
        return weighted_chi2_pvalue(statistic, *quadratic_moments(units))

    def to_vectors(self, directions: Floats) -> Floats:
        """Orthonormal columns in whitened units, nearest to directions in the columns' units."""
        whitening = self.whitening
        return orthonormal(whitening.matrix.T @ (whitening.covariance @ directions.T))

    def residual_shares(self, leverage: Floats) -> Floats:
        """The share of each row's left-out error that stays in its residual.

        `leverage` is per unit of weight.
        """
        if self.design.sampling:
            leverage = leverage * self.weights
        return np.maximum(1 - leverage, 0.02)

    def variances(self, terms: Callable[[slice], Floats]) -> Floats:
        """The variance of each column's weighted sum, for terms that are made run by run."""
        summary = self.summarise(
            lambda run: self.design.accumulate(terms(run), self.block.take(run), diagonal=True)
        )
        return self.design.covariance(summary, diagonal=True)

    def to_directions(self, vectors: Floats) -> Floats:
        return (self.whitening.matrix @ vectors).T


def _whitening(x: Floats, weights: Floats | None) -> Whitening:
    moments = Moments.of(x, weights=weights)
    return Whitening.of(moments.mean, moments.covariance, allow_empty=True)


def orthonormal(vectors: Floats) -> Floats:
    """The nearest orthonormal columns, which turn no axis more than they must."""
    left, _, right = np.linalg.svd(vectors, full_matrices=False)
    return left @ right


def complement(vectors: Floats) -> Floats:
    """Orthonormal columns that span what `vectors` leave."""
    return np.linalg.qr(vectors, mode="complete")[0][:, vectors.shape[1] :]


def thinned(block: Block, size: int, among: Bools | None = None) -> Block:
    """At most `size` rows, of all or `among` some, drawn by a hash of their numbers."""
    rows = np.arange(len(block)) if among is None else np.flatnonzero(among)
    if len(rows) > size:
        # The least hashes, not those below a share: rows that were thinned before all lie below.
        hashes = uniform_hash(block.rows[rows], _THINNING_SEED)
        rows = rows[hashes < np.partition(hashes, size)[size]]
    return block if len(rows) == len(block) else block.take(rows)
