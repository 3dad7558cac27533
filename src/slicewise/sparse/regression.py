"""Ridge, lasso and elastic net as an estimator."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Dataset
from slicewise.data.inputs import as_table
from slicewise.data.names import find_column
from slicewise.data.prepare import prepare
from slicewise.data.survey import survey
from slicewise.errors import InputError, check_choice, check_count
from slicewise.estimator import TableRegressor
from slicewise.findings import Findings
from slicewise.sparse.describe_regression import regression_findings
from slicewise.sparse.folds import SCHEMES, FoldPlan, one_part, plan_folds, random_folds
from slicewise.sparse.formulas import linear_response
from slicewise.sparse.paths import Solver
from slicewise.sparse.rows import check_rows
from slicewise.sparse.selection import Request, select
from slicewise.sparse.validation import MomentParts, Parts, in_parts
from slicewise.summaries.recoding import recoded
from slicewise.summaries.sampling import seed_from
from slicewise.summaries.weights import WEIGHT_KINDS

# Folds follow a lone date column up to this many rows; every distinct date is held in memory.
_MOST_DATED_ROWS = 1_000_000


class SparseRegression(TableRegressor):
    """Linear regression that keeps few columns: the lasso, the elastic net, or ridge.

    With Z the standardised columns and s the response's deviation, it minimises glmnet's
    ``‖y − ȳ − Zz‖² / 2n + λ (α ‖z‖₁ + (1 − α) ‖z‖² / 2s)``. A long table is read once, and a
    sparse matrix stays sparse.

    Parameters
    ----------
    penalty : float, "cv" or "cv_min", default "cv"
        λ. "cv" takes the largest whose held-out error is within one standard error of the
        least; "cv_min" takes the one with the least.
    l1_ratio : float, default 1.0
        α: 1 is the lasso, 0 is ridge.
    bound : float, optional
        In place of a penalty, a bound on ``Σ|z|``, or for ridge on ``Σz²``.
    cv : int, splitter or list of (train, test) positions, default 10
    folds : {"auto", "random", "blocks", "forward"}, default "auto"
        "blocks" are consecutive periods, or consecutive rows where there is no time column.
        "forward" predicts each block from the earlier ones only. "auto" is "blocks" if `fit`
        gets `time` or the table has one complete column of dates, and else "random".
    penalties : array-like, optional
        The grid for the path and for cross-validation. By default 100 values as in glmnet,
        continued while the held-out error falls, and for many columns cut once it clearly rises.
    standardize : bool, default True
        If false, the penalty and the bound apply to the coefficients in the data's units.
    weight_kind : {"auto", "frequency", "sampling"}, default "auto"
        What `sample_weight` means. Only the default grid depends on it, which is shorter where
        there are fewer rows than columns.
    max_iter : int, default 100_000
        The most sweeps of coordinate descent at one penalty.
    random_state : int, default 0
        Seeds the folds.

    Attributes
    ----------
    coef_ : array of shape (p,)
        In the data's units, in the order of `feature_names_`.
    intercept_ : float
    selected_ : list of str
        The columns with a coefficient, largest effect first.
    penalty_, bound_ : float
        λ and the matching bound, whichever way they were chosen.
    r2_, held_out_r2_ : float
        The share of the response's variance explained; the second is NaN without folds.
    path_ : Path
        `penalties`, `bounds`, `n_selected`, `intercepts`, and `coefs` of the `columns`.
    validation_ : Validation or None
        `errors`, `standard_errors`, `penalty_min` and `penalty_1se`.
    scale_ : array of shape (p,)
        The columns' standard deviations.
    converged_ : bool
    n_iter_ : int
        The sweeps of the last solve, which starts from the path; 1 for an exact method.
    """

    not_exported = ("n_iter_",)

    def __init__(
        self,
        penalty: float | str = "cv",
        l1_ratio: float = 1.0,
        bound: float | None = None,
        *,
        cv: Any = 10,
        folds: str = "auto",
        penalties: Any = None,
        standardize: bool = True,
        weight_kind: str = "auto",
        max_iter: int = 100_000,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.bound = bound
        self.cv = cv
        self.folds = folds
        self.penalties = penalties
        self.standardize = standardize
        self.weight_kind = weight_kind
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit a table or a matrix.

        `y`, `sample_weight`, `groups` and `time` are each a vector or a column's name. Rows of
        one group stay in one fold. With `time`, folds are runs of consecutive periods.
        """
        request, seed = self._request(), seed_from(self.random_state)
        self._check_target(y)
        if request.validates and groups is None and time is None and self._chooses_folds():
            X, time = _with_dates(X, y)
        labels = {"groups": groups, "time": time}
        data = _as_regression(prepare(X, y, sample_weight, labels=labels, accept_sparse=True))
        plan = plan_folds(data, self.cv, self.folds, seed) if request.validates else one_part()
        parts = in_parts(data, plan)
        is_random = self._has_random_folds() and not data.layout.labels
        return self._solve(data, parts, plan, request, seed, is_random or not request.validates)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a batch of rows; the result is that of one fit to all rows so far, in their order.

        The first batch decides which columns are used. Folds are random.
        """
        request, earlier = self._request(), getattr(self, "_moments", None)
        self._check_target(y)
        if request.validates and not self._has_random_folds():
            raise InputError("partial_fit needs random folds: cv a number, and folds='auto'.")
        if hasattr(self, "coef_") and earlier is None:
            raise InputError(
                "partial_fit cannot continue a fit to a very wide table, or one whose folds were "
                "not random. Start a new model, and give it every batch by partial_fit."
            )
        if earlier is None:
            data = prepare(X, y, sample_weight, accept_sparse=True)
            seed, first_row = seed_from(self.random_state), 0
        else:
            data, before = self._next_batch(X, y, sample_weight), self._batches
            if before.response and data.classes != before.response.levels:
                name = before.response.column
                raise InputError(f"The response {name!r} has other classes than before.")
            earlier = recoded(earlier, before.encoding.terms, data.layout.encoding.terms)
            seed, first_row = self._seed, before.notes.rows_read
        data = _as_regression(data)
        plan = random_folds(self.cv, seed, first_row) if request.validates else one_part()
        if earlier is not None and len(earlier.counts) != plan.n_parts:
            raise InputError("The number of folds cannot change between batches.")
        moments = MomentParts.of(data, plan).moments
        parts = MomentParts(moments if earlier is None else earlier.merge(moments))
        return self._solve(data, parts, plan, request, seed, True)

    def predict(self, X: Any) -> Floats:
        """The fitted response for each row; NaN for a row that lacks a value."""
        return self._apply(lambda x: linear_response(self.coef_, self.intercept_, x), X)

    def summary(self) -> Findings:
        """The selected columns and how well they predict, in words and tables."""
        check_is_fitted(self)
        return regression_findings(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _chooses_folds(self) -> bool:
        return isinstance(self.cv, Integral) and self.folds != "random"

    def _has_random_folds(self) -> bool:
        return isinstance(self.cv, Integral) and self.folds in ("auto", "random")

    def _request(self) -> Request:
        _check_number("l1_ratio", self.l1_ratio, "a number from 0 (ridge) to 1 (lasso)", most=1)
        check_count("max_iter", self.max_iter)
        check_choice("standardize", self.standardize, (True, False))
        check_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        check_choice("folds", self.folds, SCHEMES)
        if isinstance(self.cv, Integral):
            check_count("cv", self.cv, least=2)
        rule = {"cv": "1se", "cv_min": "min"}.get(str(self.penalty))
        if rule is None:
            _check_number("penalty", self.penalty, "'cv', 'cv_min' or a number from 0 up")
        if self.bound is not None:
            _check_number("bound", self.bound, "a number from 0 up")
            if rule != "1se":
                raise InputError("Give a penalty or a bound, not both.")
        return Request(
            Solver(float(self.l1_ratio), self.max_iter),
            rule or float(self.penalty),
            self.bound,
            None if self.penalties is None else _grid(self.penalties),
            self.standardize,
        )

    def _solve(
        self,
        data: Dataset,
        parts: Parts,
        plan: FoldPlan,
        request: Request,
        seed: int,
        goes_on: bool,
    ) -> Self:
        check_rows(data.n_rows, parts.counts.sum())
        total = parts.counts.sum()
        repeats = total % 1 == 0 if self.weight_kind == "auto" else self.weight_kind == "frequency"
        found = select(parts, plan, request, max(data.n_rows, total * repeats))
        self._remember(data)
        self._seed = seed
        self._moments = parts.moments if goes_on and isinstance(parts, MomentParts) else None
        names, scaling = data.feature_names, found.scaling
        reasons = {names[j]: "constant" for j in np.flatnonzero(scaling.spread == 0)}
        reasons |= {names[j]: "a copy of an earlier column" for j in found.copies}
        self.data_notes_ = data.notes.leaving_out(reasons)
        self.response_name_ = data.response_name
        self.coef_ = found.coef
        self.intercept_ = float(scaling.y_mean - found.coef @ scaling.mean)
        self.scale_, self.response_scale_ = scaling.spread, scaling.y_spread
        order = np.argsort(-np.abs(found.coef * scaling.spread), kind="stable")
        self.selected_ = [names[j] for j in order[: np.count_nonzero(found.coef)]]
        self.penalty_, self.bound_ = found.penalty, found.bound
        self.path_, self.validation_ = found.path, found.validation
        variance = scaling.y_spread**2 or np.nan
        self.r2_, self.held_out_r2_ = 1 - found.error / variance, np.nan
        if found.validation:
            error = found.validation.errors[found.validation.penalties == found.penalty][0]
            self.held_out_r2_ = float(1 - error / variance)
        self.converged_, self.n_iter_ = found.converged, found.n_sweeps
        if not found.converged:
            message = "The solver stopped short of convergence. Raise max_iter or the penalty."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self


def _with_dates(X: Any, y: Any) -> tuple[Any, str | None]:
    """`X`, not to be read again, and its column of dates if that can order the folds."""
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X, None
    if hasattr(X, "dtypes") and hasattr(X, "index"):  # Its row labels are yet to be checked.
        table = as_table(X)
    else:
        X = table = as_table(X)
    choice = table.choice
    taken = {*choice.drop, *(choice.columns or ())}
    if isinstance(y, str) and table.named:
        taken.add(find_column(y, table.kinds))
    dates = [name for name, kind in table.kinds.items() if kind == "date" and name not in taken]
    if len(dates) != 1 or table.n_rows > _MOST_DATED_ROWS:
        return X, None
    found = survey(table, dates, labels=dates)
    return X, dates[0] if not found.missing[dates[0]] and len(found.seen[dates[0]]) >= 10 else None


def _as_regression(data: Dataset) -> Dataset:
    if data.classes and len(data.classes) > 2:
        raise InputError(
            f"The response {data.response_name!r} is text with {len(data.classes):,} classes, but "
            "a regression needs numbers or two classes. SIR takes any number of classes."
        )
    return data.with_indicator()


def _check_number(option: str, value: Any, wanted: str, most: float = np.finfo(float).max) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(f"{option} must be {wanted}; got {value!r}.")


def _grid(penalties: Any) -> Floats:
    values = np.asarray(penalties)
    is_list = values.dtype.kind in "fiu" and values.ndim == 1 and len(values)
    if not is_list or not (np.isfinite(values) & (values > 0)).all():
        raise InputError(f"penalties must be a list of positive numbers; got {penalties!r}.")
    return np.unique(values.astype(float))[::-1].copy()
