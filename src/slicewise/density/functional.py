"""The estimator of principal components of curves."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.data.loop import merge, single_threaded_blas
from slicewise.data.names import counted
from slicewise.data.prepare import prepare
from slicewise.density.basis import CurveBasis, Splines
from slicewise.density.components import Sparsity, check_variants, principal_functions
from slicewise.density.describe_curves import describe_curves
from slicewise.density.outlying import FEWEST_CURVES, curve_weights, fit_curve_rule
from slicewise.errors import InputError, LimitError, check_choice, check_count, check_not_negative
from slicewise.estimator import ComponentEstimator
from slicewise.findings import Findings
from slicewise.sparse.robust import DistanceRule
from slicewise.sparse.spread import rule_sample
from slicewise.summaries.bins import check_cells
from slicewise.summaries.moments import Moments
from slicewise.summaries.sampling import seed_from
from slicewise.summaries.weights import WEIGHT_KINDS, Weights

MAX_SPLINES = 1_000
_DEFAULT_SPLINES, _DEFAULT_COMPONENTS = 25, 3
# A curve with less weight than this is reported as outlying.
OUTLYING_WEIGHT = 0.5


class FunctionalPCA(ComponentEstimator):
    """The main shapes in which curves differ from their mean, on a basis of cubic B-splines.

    Each row is a curve, and each column a point on it. A weight function ξ has ∫ξ² = 1 and
    maximises the variance of the scores ∫ξ(x − mean). Its largest coefficient is positive.

    Parameters
    ----------
    n_components : int, optional
        By default 3, or as many as there are.
    grid : array, optional
        The increasing points at which the curves were measured. By default the columns' names
        if those are increasing numbers, such as years; otherwise equal steps from 0 to 1.
    n_basis : int, optional
        The number of splines: by default 25, and at most one per point.
    smoothing : float, default 0
        Silverman's λ: the constraint becomes ∫ξ² + λ∫ξ″² = 1, with the grid scaled to [0, 1].
    robust : bool, default False
        Give outlying curves almost no weight.
    sparse : bool, default False
        Make the weight functions exactly 0 where they would add little.
    bound : float or "auto", default "auto"
        How sparse, as in `SparseComponents`: √s allows about s splines.
    weight_kind : {"auto", "frequency", "sampling"}, default "auto"
        What `sample_weight` means. The scale of sampling weights changes nothing. "auto"
        takes whole numbers as frequencies, and others as sampling weights.
    random_state : int, default 0
        Seeds the sample that sets the robust cut-offs for very many curves.

    Attributes
    ----------
    grid_, mean_, std_ : arrays of shape (m,)
        The points, and the mean and standard-deviation curves there.
    components_ : array of shape (k, m)
        The weight functions at the points. `evaluate` gives them anywhere.
    explained_variance_ : array of shape (k,)
        The variances of the scores, with divisor n − 1.
    explained_variance_ratio_ : array of shape (k,)
        The share of the curves' variance that each component adds to those before it.
    n_components_, n_basis_ : int
    n_outliers_ : int
        The number of curves that a robust fit gave less than half their weight.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        grid: Any = None,
        n_basis: int | None = None,
        smoothing: float = 0.0,
        robust: bool = False,
        sparse: bool = False,
        bound: Any = "auto",
        weight_kind: str = "auto",
        random_state: Any = 0,
    ):
        self.n_components = n_components
        self.grid = grid
        self.n_basis = n_basis
        self.smoothing = smoothing
        self.robust = robust
        self.sparse = sparse
        self.bound = bound
        self.weight_kind = weight_kind
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to the rows of `X`. `y` is ignored; `sample_weight` may name a column."""
        data = prepare(X, None, sample_weight, dummies=False)
        self._lay_out(data)
        self._rule = None
        if self.robust:
            taken = rule_sample(data, seed_from(self.random_state), self.weight_kind)
            curves = self._basis.coefficients(taken)
            if len(curves) < FEWEST_CURVES:
                raise InputError(
                    f"A robust fit needs {FEWEST_CURVES} curves; there are {len(curves)}."
                )
            self._rule = fit_curve_rule(self._basis.euclidean(curves))
        return self._solve(data, None)

    @available_if(lambda model: not model.robust)
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add curves; the result is that of one fit to all so far. Not for a robust model."""
        if not hasattr(self, "_totals"):
            return self.fit(X, y, sample_weight)
        return self._solve(self._next_batch(X, None, sample_weight), self._totals)

    def transform(self, X: Any) -> Floats:
        """The scores of each curve; NaN for one that lacks a value."""
        return self._apply(self._scores, X)

    def inverse_transform(self, X: Any) -> Floats:
        """The curves, at `grid_`, that the components make of the scores `X`."""
        scores = self._checked_scores(X)
        overlaps = self._functions @ self._basis.gram @ self._functions.T
        return self.mean_ + scores @ np.linalg.solve(overlaps, self.components_)

    def evaluate(self, points: Any) -> Floats:
        """The weight functions at any points within the grid, one function per row."""
        check_is_fitted(self)
        points = np.atleast_1d(np.asarray(points, dtype=float))
        low, high = self.grid_[[0, -1]]
        if points.ndim != 1 or not ((points >= low) & (points <= high)).all():
            raise InputError(f"evaluate takes a vector of points from {low:g} to {high:g}.")
        values = self._splines.at((points - low) / self._length)
        return self._functions @ values.T / np.sqrt(self._length)

    def curve_weights(self, X: Any) -> Floats:
        """The robust weight of each curve: 1 if it is regular, near 0 if it is far out."""
        check_is_fitted(self)
        if (rule := self._rule) is None:
            raise InputError("curve_weights needs a fit with robust=True.")
        basis = self._basis
        return self._apply(lambda x: curve_weights(rule, basis.euclidean(basis.coefficients(x))), X)

    def summary(self) -> Findings:
        """The components in words and tables."""
        check_is_fitted(self)
        return describe_curves(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def _lay_out(self, data: Dataset) -> None:
        """Check the parameters, and set up the grid and the basis."""
        check_variants(self.robust, self.sparse, self.bound)
        check_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        check_not_negative("smoothing", self.smoothing)
        for option in ("n_components", "n_basis"):
            if (value := getattr(self, option)) is not None:
                check_count(option, value, least=1 + (option == "n_basis"))
        grid = _grid(self.grid, data)
        size = self.n_basis or min(_DEFAULT_SPLINES, len(grid))
        if size > len(grid):
            raise InputError(f"n_basis is {size}, but the curves have only {len(grid)} points.")
        if size > MAX_SPLINES:
            raise LimitError(f"n_basis is {size:,}; the limit is {MAX_SPLINES:,}.")
        check_cells([len(grid), size], "Use fewer splines or points.")
        self.grid_, self.n_basis_, self._length = grid, size, grid[-1] - grid[0]
        points = (grid - grid[0]) / self._length
        self._splines = Splines.over(points, size)
        self._basis = self._splines.basis(points)

    def _solve(self, data: Dataset, earlier: tuple[Moments, Weights, int] | None) -> Self:
        basis = self._basis
        totals = merge(earlier, data.summarise(partial(_summarise, basis, self._rule)))
        moments, weights, outliers = totals
        if weights.rows < 2:
            raise InputError(
                f"Components need two curves whose weight is not zero; got {weights.rows} sample."
            )
        repeats = weights.are_repeats(self.weight_kind)
        most = min(int(weights.total if repeats else weights.rows) - 1, self.n_basis_)
        if (self.n_components or 0) > most:
            raise InputError(
                f"n_components is {self.n_components}, but {counted(weights.rows, 'curve')} on "
                f"{self.n_basis_} splines have at most {most}."
            )
        curves = weights.effective_rows(self.weight_kind)
        with single_threaded_blas():
            values, vectors = np.linalg.eigh(moments.covariance / max(1 - 1 / curves, 1e-12))
            root = (vectors * np.sqrt(values.clip(min=0))).T
            found = principal_functions(
                root,
                basis.gram,
                self.n_components or min(_DEFAULT_COMPONENTS, most),
                penalty=self.smoothing * self._splines.products(2) if self.smoothing else None,
                sparsity=Sparsity(self.bound, curves) if self.sparse else None,
            )
        if len(found.shares) == 0:
            raise InputError("All curves are the same, so there are no components.")
        self._remember(data)
        self._totals, self._functions, self._centre = totals, found.coefficients, moments.mean
        self.mean_ = basis.design @ moments.mean
        self.std_ = np.linalg.norm(basis.design @ root.T, axis=1)
        self.components_ = found.coefficients @ basis.design.T / np.sqrt(self._length)
        self.explained_variance_ = found.variances * self._length
        self.explained_variance_ratio_ = found.shares
        self.n_components_, self.n_outliers_ = len(found.shares), outliers
        return self

    def _scores(self, x: Floats) -> Floats:
        centred = self._basis.coefficients(x) - self._centre
        return centred @ (self._basis.gram @ self._functions.T * np.sqrt(self._length))


def _grid(given: Any, data: Dataset) -> Floats:
    names = data.feature_names
    if len(names) < 2:
        raise InputError("A curve needs two points, and X has 1 feature(s).")
    try:
        grid = np.array(names if given is None else given, dtype=float)
    except (TypeError, ValueError):
        grid = np.empty(0)
    if grid.shape == (len(names),) and np.isfinite(grid).all() and (np.diff(grid) > 0).all():
        return grid
    if given is None:
        return np.linspace(0, 1, len(names))
    raise InputError(f"grid must hold {len(names):,} increasing numbers, one for each column used.")


def _summarise(
    basis: CurveBasis, rule: DistanceRule | None, block: Block
) -> tuple[Moments, Weights, int]:
    coefficients, outliers = basis.coefficients(block.x), 0
    if rule is not None:
        own = curve_weights(rule, basis.euclidean(coefficients))
        outliers = int(((own < OUTLYING_WEIGHT) & (block.row_weights > 0)).sum())
        block = replace(block, weights=block.row_weights * own)
    return Moments.of(coefficients, weights=block.weights), Weights.of(block), outliers
