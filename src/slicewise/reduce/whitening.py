"""Whiten the predictors, leaving out those that are constant or repeat earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from slicewise.arrays import Bools, Floats, Ints
from slicewise.errors import InputError
from slicewise.summaries.cholesky import cholesky_in_order
from slicewise.summaries.moments import check_squares, varies

# A usual mark of near collinearity: the other columns explain 80% of a column.
_HIGH_INFLATION = 5.0
FEWEST_IN_LEVEL = 8


@dataclass(frozen=True)
class Whitening:
    """``(x - mean) @ matrix`` has the identity as its covariance. Only `kept` columns enter."""

    mean: Floats
    covariance: Floats
    matrix: Floats
    kept: Ints

    @classmethod
    def of(cls, mean: Floats, covariance: Floats, *, allow_empty: bool = False) -> "Whitening":
        check_squares(covariance)
        scale = np.sqrt(np.maximum(np.diag(covariance), 0))
        varying = np.flatnonzero(varies(mean, scale))
        if not len(varying):
            if allow_empty:
                return cls(mean, covariance, np.zeros((len(mean), 0)), varying)
            raise InputError("Every predictor is constant.")
        correlation = covariance[np.ix_(varying, varying)] / np.outer(*[scale[varying]] * 2)
        _, inverse, independent = cholesky_in_order(correlation)
        kept = varying[independent]
        matrix = np.zeros((len(mean), len(kept)))
        matrix[kept] = inverse / scale[kept, None]
        return cls(mean, covariance, matrix, kept)

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def scale(self) -> Floats:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    @property
    def binary(self) -> Bools:
        """Whether each column holds 0 and 1 alone, as shown by a mean square equal to its mean."""
        return np.abs(self.scale**2 - self.mean * (1 - self.mean)) < 1e-10 * self.mean

    def left_out(self, names: Sequence[str]) -> dict[str, str]:
        """The reason for each column that is not kept."""
        varying = varies(self.mean, self.scale)
        return {
            names[j]: "a combination of earlier columns" if varying[j] else "constant"
            for j in sorted(set(range(len(names))) - set(self.kept.tolist()))
        }

    def correlations(self, directions: Floats) -> Floats:
        """Each column's correlation with each index of unit variance (K × d); NaN if left out."""
        result = np.full(directions.shape, np.nan)
        result[:, self.kept] = directions @ self.covariance[:, self.kept] / self.scale[self.kept]
        return result

    def rare_dummies(self, sources: Sequence[str], n_rows: float) -> Bools:
        """Whether each column is a 0/1 one that compares too few rows for a valid interval.

        `sources` names each one's table column, whose dummies share a base level.
        """
        if not (binary := self.binary).any():
            return binary
        source = np.unique(sources, return_inverse=True)[1]
        base = 1 - np.bincount(source, self.mean)[source]
        return binary & (n_rows * np.minimum(self.mean, base) < FEWEST_IN_LEVEL - 1e-6)

    def collinear_groups(self) -> list[Ints]:
        """Groups of columns that nearly determine one another."""
        standardised = self.matrix[self.kept] * self.scale[self.kept, None]
        inflation = np.einsum("ij,ij->i", standardised, standardised)
        suspects = np.flatnonzero(inflation > _HIGH_INFLATION)
        if not len(suspects):
            return []
        # A column is tied to those it resembles, on their own or with the others held fixed.
        unit = standardised / np.sqrt(inflation)[:, None]
        rows, scale = self.kept[suspects], self.scale
        plain = self.covariance[np.ix_(rows, self.kept)] / np.outer(scale[rows], scale[self.kept])
        links = np.zeros((self.rank, self.rank), bool)
        links[suspects] = (np.abs(plain) > 0.9) | (np.abs(unit[suspects] @ unit.T) > 0.7)
        _, group = connected_components(links, directed=False)
        groups = [self.kept[group == g] for g in np.unique(group[suspects])]
        return [members for members in groups if len(members) > 1]
