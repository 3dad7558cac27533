"""One set of rows as a standardised least-squares problem, for scikit-learn's solvers.

With the response scaled to variance 1, G the predictors' covariance and c their covariance
with the response, the objective is zᵀGz/2 − cᵀz + λ(α‖z‖₁ + (1 − α)‖z‖²/2).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sklearn  # Its solvers load on first use, so that sparse components need not wait for them.
from scipy import linalg, sparse

from slicewise.arrays import Bools, Floats
from slicewise.sparse.rows import Centred, dense, deviations, reciprocal
from slicewise.summaries.moments import Moments, check_squares

# Least angle regression takes a step per column that enters; ridge, one eigendecomposition.
_MOST_ROWS_FOR_ANGLES, _MOST_ROWS_FOR_KERNEL = 400, 3_000
_FEW_COLUMNS, _MANY_COLUMNS = 25, 150
_FIRST_COLUMNS, _MOST_WORKING_COLUMNS = 200, 1_500


@dataclass(frozen=True)
class Scaling:
    """Means and deviations. `factors` turn z into coefficients, and are 0 for unused columns."""

    mean: Floats
    spread: Floats
    factors: Floats
    y_mean: float
    y_spread: float

    @classmethod
    def of(cls, means: Floats, variances: Floats, usable: Any, standardize: bool) -> "Scaling":
        """From the moments of the predictors and then the response."""
        check_squares(variances)
        spread = deviations(means, variances)
        factors = reciprocal(spread[:-1]) if standardize else (spread[:-1] > 0) * 1.0
        return cls(means[:-1], spread[:-1], factors * usable, float(means[-1]), float(spread[-1]))

    @property
    def y_scale(self) -> float:
        return self.y_spread or 1.0


class Problem(ABC):
    """Vectors z are passed and returned as rows, one for each penalty."""

    scaling: Scaling
    cross: Floats

    @abstractmethod
    def times(self, vectors: Floats) -> Floats:
        """The product of each vector with G."""

    @abstractmethod
    def ridge(self, penalties: Floats) -> Floats | None:
        """The exact solutions for α = 0, or None if the problem is too large for that."""

    @abstractmethod
    def knots(self, smallest: float, gain: float) -> tuple[Floats, Floats]:
        """The lasso's corners down to `smallest`, with the response multiplied by `gain`."""

    @abstractmethod
    def descend(self, penalties: Floats, **options: Any) -> tuple[Any, ...]:
        """What scikit-learn's ``enet_path`` returns."""

    @property
    @abstractmethod
    def allows_angles(self) -> bool:
        """Whether least angle regression can be afforded."""

    @property
    @abstractmethod
    def suits_angles(self) -> bool:
        """Whether least angle regression finds the lasso's path sooner than coordinate descent."""

    @abstractmethod
    def is_quick(self, l1_ratio: float) -> bool:
        """Whether a whole path costs little more than its sparse end."""


class MomentProblem(Problem):
    """From the moments of the predictors and then the response."""

    def __init__(self, moments: Moments, usable: Bools | bool, standardize: bool) -> None:
        covariance = moments.covariance
        self.scaling = Scaling.of(moments.mean, covariance.diagonal(), usable, standardize)
        factors = self.scaling.factors
        self.gram = covariance[:-1, :-1] * factors * factors[:, None]
        self.cross = covariance[-1, :-1] * factors * reciprocal(np.array(self.scaling.y_spread))

    def times(self, vectors: Floats) -> Floats:
        return vectors @ self.gram

    def ridge(self, penalties: Floats) -> Floats:
        return _ridge(*self._spectrum, self.cross, penalties) * (self.scaling.factors > 0)

    def knots(self, smallest: float, gain: float) -> tuple[Floats, Floats]:
        options = _angle_options(smallest * gain, len(self.cross))
        return sklearn.linear_model.lars_path_gram(
            self.cross * gain, self.gram, n_samples=1, **options
        )[::2]

    def descend(self, penalties: Floats, **options: Any) -> tuple[Any, ...]:
        return _descend_on_gram(self.gram, self.cross, penalties, **options)

    @property
    def allows_angles(self) -> bool:
        return True

    @property
    def suits_angles(self) -> bool:
        width = len(self.cross)
        return width <= _FEW_COLUMNS or (width <= _MANY_COLUMNS and not self._is_well_conditioned)

    def is_quick(self, l1_ratio: float) -> bool:
        width = len(self.cross)
        if l1_ratio == 0 or width <= _FEW_COLUMNS:
            return True
        return width <= _MANY_COLUMNS and (l1_ratio == 1 or self._is_well_conditioned)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        return np.linalg.eigh(self.gram)

    @cached_property
    def _is_well_conditioned(self) -> bool:
        """Whether the correlation matrix has no eigenvalue below 0.02."""
        lowered, variances = self.gram.copy(), self.gram.diagonal()
        np.fill_diagonal(lowered, np.where(variances > 0, 0.98 * variances, 1))
        return bool(linalg.lapack.dpotrf(lowered.T, overwrite_a=True, clean=False)[1] == 0)


class RowProblem(Problem):
    """From dense or sparse rows, for tables whose cross-products would be larger than they are."""

    def __init__(
        self, x: Any, y: Floats, weights: Floats | None, usable: Bools | bool, standardize: bool
    ) -> None:
        rows, response = Centred.of(x, weights), Centred.of(y[:, None], weights)
        means = np.append(rows.mean, response.mean)
        variances = np.append(rows.variances(), response.variances())
        self.scaling = Scaling.of(means, variances, usable, standardize)
        self.rows = rows.times(self.scaling.factors)
        self.y = response.values[:, 0] * reciprocal(np.array(self.scaling.y_spread))
        self.cross = self.rows.covariances(self.y[:, None])[0]

    def times(self, vectors: Floats) -> Floats:
        return self.rows.covariance_times(vectors)

    def ridge(self, penalties: Floats) -> Floats | None:
        if len(self.y) > _MOST_ROWS_FOR_KERNEL:
            return None
        roots = np.sqrt(self.rows.shares)
        duals = _ridge(*self._spectrum, roots * self.y, penalties)
        duals -= np.outer(duals @ roots, roots)
        return (duals * roots) @ self.rows.values

    def knots(self, smallest: float, gain: float) -> tuple[Floats, Floats]:
        x, y = self._dense_rows
        return sklearn.linear_model.lars_path(
            x, y * gain, **_angle_options(smallest * gain, len(y))
        )[::2]

    def descend(self, penalties: Floats, **options: Any) -> tuple[Any, ...]:
        """Solve on the few columns that may enter, and add any other that then proves it would."""
        start, limits = options.pop("coef_init"), options["l1_ratio"] * penalties[:, None]
        vectors = np.zeros((1, len(self.cross))) if start is None else start[None]
        used, found = vectors[0] != 0, None
        while limits[-1] > 0:
            pressures = (np.abs(self.cross - self.times(vectors)) / limits).max(axis=0) * ~used
            if found is not None and pressures.max() <= 1:
                return penalties, vectors.T, *found[2:]
            # Columns near their limit come too, which spares most further rounds.
            wanted = np.argsort(-pressures)[: max(np.count_nonzero(used), _FIRST_COLUMNS)]
            used[wanted[pressures[wanted] >= min(0.8, pressures.max())]] = True
            if len(columns := np.flatnonzero(used)) > _MOST_WORKING_COLUMNS:
                break
            gram, own = (
                self.rows.only(columns).covariance(),
                None if start is None else start[columns],
            )
            found = _descend_on_gram(gram, self.cross[columns], penalties, coef_init=own, **options)
            vectors = np.zeros((len(penalties), len(self.cross)))
            vectors[:, columns] = found[1].T
        return self._descend_on_rows(penalties, coef_init=start, **options)

    def _descend_on_rows(self, penalties: Floats, **options: Any) -> tuple[Any, ...]:
        if sparse.issparse(self.rows.values):
            x, y = self._sparse_columns, self.y
            options |= {"X_offset": self.rows.offset, "X_scale": 1.0}
            if np.ptp(self.rows.shares):
                options["sample_weight"] = self.rows.shares * len(y)
        else:
            x, y = self._dense_rows
        return sklearn.linear_model.enet_path(x, y, alphas=penalties, precompute=False, **options)

    @property
    def allows_angles(self) -> bool:
        return not sparse.issparse(self.rows.values)

    @property
    def suits_angles(self) -> bool:
        return self.allows_angles and len(self.y) <= _MOST_ROWS_FOR_ANGLES

    def is_quick(self, l1_ratio: float) -> bool:
        if l1_ratio == 0:
            return len(self.y) <= _MOST_ROWS_FOR_KERNEL
        return l1_ratio == 1 and self.suits_angles

    @cached_property
    def _dense_rows(self) -> tuple[Floats, Floats]:
        roots = np.sqrt(self.rows.shares * len(self.y))
        return np.multiply(self.rows.values, roots[:, None], order="F"), self.y * roots

    @cached_property
    def _sparse_columns(self) -> Any:
        columns = sparse.csc_array(self.rows.values)
        columns.indices, columns.indptr = sparse.safely_cast_index_arrays(columns)
        return columns

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        """Of the products of rows with rows; centring the rows projects out the weights' roots."""
        weighted, roots = self.rows.weighted(), np.sqrt(self.rows.shares)
        kernel = dense(weighted @ weighted.T)
        kernel -= np.outer(kernel @ roots, roots)
        kernel -= np.outer(roots, roots @ kernel)
        return np.linalg.eigh(kernel)


def _descend_on_gram(gram: Floats, cross: Floats, penalties: Floats, **options: Any) -> Any:
    # Given G and c, the solver reads only the number of rows and the response's length.
    x, y = np.zeros((1, len(cross))), np.ones(1)
    gram = np.ascontiguousarray(gram)
    return sklearn.linear_model.enet_path(
        x, y, alphas=penalties, precompute=gram, Xy=cross, **options
    )


def _ridge(values: Floats, vectors: Floats, target: Floats, penalties: Floats) -> Floats:
    """(A + λI)⁻¹ `target` from A's spectrum. At λ = 0 this is the shortest solution."""
    real = values > len(values) * np.finfo(float).eps * values[-1]
    values, vectors = values[real], vectors[:, real]
    return (target @ vectors / (values + penalties[:, None])) @ vectors.T


def _angle_options(smallest: float, rank: int) -> dict[str, Any]:
    return {"method": "lasso", "alpha_min": smallest, "max_iter": 4 * rank + 20}
