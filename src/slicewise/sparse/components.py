"""Sparse and robust principal components as an estimator."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.data.prepare import prepare
from slicewise.errors import InputError, check_choice, check_count
from slicewise.estimator import ComponentEstimator
from slicewise.findings import Findings
from slicewise.sparse.ascent import MAX_STEPS
from slicewise.sparse.covariance import count_components, leading
from slicewise.sparse.describe_components import component_findings
from slicewise.sparse.formulas import component_scores
from slicewise.sparse.outliers import OutlierMap, map_rows, rule_attributes
from slicewise.sparse.robust import RULES, RowRule, fit_row_rule
from slicewise.sparse.rows import deviations, reciprocal
from slicewise.sparse.scotlass import check_bounds, sparse_loadings
from slicewise.sparse.spread import Spread, rule_sample, rule_sample_size
from slicewise.summaries.sampling import seed_from
from slicewise.summaries.weights import WEIGHT_KINDS


class SparseComponents(ComponentEstimator):
    """Principal components that each rest on a few columns (SCoTLASS), optionally robust.

    Each component maximises the variance of its scores over unit vectors whose absolute loadings
    add up to at most `bound`, once the earlier components are regressed out. The first of each
    component's largest loadings is positive. Text columns are left out.

    Parameters
    ----------
    n_components : int or "auto", default "auto"
        "auto" counts the eigenvalues of the correlation matrix that exceed those of pure noise,
        from 1 to 8.
    bound : float, list of float or "auto", default "auto"
        From 1 (one column) to √p (ordinary components); s equal loadings need √s. "auto" chooses
        for each component by BIC, never denser than 95% of the ordinary variance needs.
    robust : bool, default False
        Find outlying rows, and fit the components without them.
    rule : {"auto", "distance", "size"}, default "auto"
        How outlying rows are found: by their distance from the bulk, or by the size of their
        non-zero cells. "auto" takes "size" where columns are mostly tied or are skewed.
    standardize : bool, default True
        Use the correlation matrix, or else the covariance matrix.
    weight_kind : {"auto", "frequency", "sampling"}, default "auto"
        What `sample_weight` means. The scale of sampling weights changes nothing. "auto"
        takes whole numbers as frequencies, and others as sampling weights.
    max_iter : int, default 5_000
        The most steps for one component.
    random_state : int, default 0
        Seeds the samples of a robust fit to a long table.

    Attributes
    ----------
    components_ : array of shape (k, p)
        Scores are ``(x - mean_) / scale_ @ components_.T``.
    mean_, scale_ : arrays of shape (p,)
    explained_variance_, explained_variance_ratio_ : arrays of shape (k,)
        Adjusted variances: what each component adds to those before it, with divisor n.
    ordinary_variance_ratio_ : array of shape (k,)
        The shares of ordinary principal components, for comparison.
    bounds_ : array of shape (k,)
    n_components_ : int
    n_significant_ : int or None
        The eigenvalues that exceed those of pure noise, where they were counted. With none, one
        component is still given.
    converged_ : bool
    n_iter_ : int
        The most steps that a component took.
    rule_, rule_reason_ : str or None
        The rule of a robust fit, and why it was used.
    n_outliers_ : int
        The number of rows dropped by the rule.
    outliers_ : DataFrame or None
        The dropped rows, worst first, at most 1,000. `outlier_map` judges any rows.
    outlier_map_ : DataFrame or None
        The points of the map: all rows up to 5,000, beyond that a sample and `outliers_`.
    score_cutoff_, orthogonal_cutoff_ : float
        The lines of the map; infinite where there is none.
    """

    rule_: str | None
    score_cutoff_: float
    orthogonal_cutoff_: float
    not_exported = ("outlier_map_", "judge_", "n_iter_")

    def __init__(
        self,
        n_components: int | str = "auto",
        bound: Any = "auto",
        robust: bool = False,
        *,
        rule: str = "auto",
        standardize: bool = True,
        weight_kind: str = "auto",
        max_iter: int = MAX_STEPS,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.bound = bound
        self.robust = robust
        self.rule = rule
        self.standardize = standardize
        self.weight_kind = weight_kind
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit a table or a matrix. `y` is ignored; `sample_weight` may name a column."""
        count, seed = self._count(), seed_from(self.random_state)
        data = prepare(X, None, sample_weight, dummies=False, accept_sparse=True)
        _check_width(count, data)
        if not self.robust:
            return self._solve(data, Spread.of(data), count)
        sample = rule_sample(data, seed, self.weight_kind)
        rule = fit_row_rule(sample, count, self.rule)
        spread = Spread.of(data.mapped(partial(_kept, rule)))
        return self._solve(data, spread, count, _Robust(rule, sample, seed))

    @available_if(lambda model: not model.robust)
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows; the result is that of one fit to all rows so far.

        The first batch decides which columns are used. A robust model has no such method.
        """
        count, earlier = self._count(), getattr(self, "_totals", None)
        if earlier is not None:
            data = self._next_batch(X, None, sample_weight)
            return self._solve(data, Spread.from_moments(data, earlier), count)
        if hasattr(self, "components_"):
            raise InputError(
                "partial_fit cannot continue a robust fit, or one to a very wide table. Start a "
                "new model, and give it every batch by partial_fit."
            )
        data = prepare(X, None, sample_weight, dummies=False, accept_sparse=True)
        _check_width(count, data)
        return self._solve(data, Spread.from_moments(data), count)

    def transform(self, X: Any) -> Floats:
        """The scores of each row; NaN for a row that lacks a value."""
        return self._apply(self._scores, X)

    def inverse_transform(self, X: Any) -> Floats:
        """The points in the components' subspace that have the scores `X`."""
        scores = self._checked_scores(X)
        return self.mean_ + scores @ np.linalg.pinv(self.components_).T * self.scale_

    def outlier_map(self, X: Any) -> pd.DataFrame:
        """For each row of `X`: whether the rule drops it, its two distances, and its kind."""
        check_is_fitted(self)
        if self.judge_ is None:
            raise InputError("This model has no rule for outlying rows. Fit with robust=True.")
        measures = self._apply(self.judge_.measure, X)
        return self.judge_.frame(np.arange(len(measures)), measures)

    def summary(self) -> Findings:
        """The components and the rows left out, in words and tables."""
        check_is_fitted(self)
        return component_findings(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _count(self) -> int | None:
        """Check the parameters, and give the number of components if they state it."""
        check_choice("robust", self.robust, (True, False))
        check_choice("standardize", self.standardize, (True, False))
        check_choice("rule", self.rule, RULES)
        check_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        check_count("max_iter", self.max_iter)
        if self.rule != "auto" and not self.robust:
            raise InputError(f"The rule {self.rule!r} applies only to a robust fit.")
        count: Any = self.n_components
        if count == "auto":
            count = len(self.bound) if np.ndim(self.bound) else None
        if count is not None or self.n_components is None:
            check_count("n_components, unless 'auto',", count)
        check_bounds(self.bound, count or 1)
        return count

    def _solve(
        self, data: Dataset, spread: Spread, count: int | None, robust: "_Robust | None" = None
    ) -> Self:
        n_rows = spread.weights.effective_rows(self.weight_kind)
        sizes = deviations(spread.mean, spread.covariance.diagonal)
        factors = reciprocal(sizes) if self.standardize else (sizes > 0) * 1.0
        covariance = spread.covariance.rescaled(factors)
        significant = None if count else count_components(covariance, n_rows)
        count = count or significant or 1
        found = sparse_loadings(
            covariance, count, self.bound, n_rows=n_rows, max_steps=self.max_iter
        )
        self._remember(data)
        goes_on = spread.moments is not None and robust is None
        self._totals = (spread.moments, spread.weights) if goes_on else None
        self.components_, self.n_components_ = found.components, len(found.components)
        self.mean_, self.n_significant_ = spread.mean, significant
        self.scale_ = np.where(sizes > 0, sizes, 1.0) if self.standardize else np.ones(len(sizes))
        self.explained_variance_ = found.variances
        self.explained_variance_ratio_ = found.variances / found.total
        self.ordinary_variance_ratio_ = leading(covariance, self.n_components_)[0] / found.total
        self.bounds_, self.converged_ = found.bounds, bool(found.converged.all())
        self.n_iter_ = found.n_steps
        reason = "constant in the rows kept" if robust else "constant"
        constant = {data.feature_names[j]: reason for j in np.flatnonzero(sizes == 0)}
        self.data_notes_ = data.notes.leaving_out(constant)
        if weights := data.layout.weights:
            remark = spread.weights.remark(weights, self.weight_kind)
            self.data_notes_ = self.data_notes_.remarking(remark)
        if self.n_components_ < count:
            self.data_notes_ = self.data_notes_.remarking(
                f"No variance is left after {self.n_components_} of the {count} components."
            )
        self.judge_: OutlierMap | None = None
        self.n_outliers_, self.outlier_map_, self.outliers_ = 0, None, None
        if robust:
            self.judge_ = OutlierMap.of(
                robust.rule, spread.mean, factors, found.components, covariance, robust.sample
            )
            self._list_outliers(data, self.judge_, robust.seed)
        self.__dict__.update(rule_attributes(self.judge_))
        if not self.converged_:
            message = "The components stopped short of convergence. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _list_outliers(self, data: Dataset, judge: OutlierMap, seed: int) -> None:
        self.n_outliers_, self.outlier_map_, self.outliers_ = map_rows(data, judge, seed)
        if (size := rule_sample_size(data)) < data.n_rows:
            self.data_notes_ = self.data_notes_.remarking(
                f"The cut-offs for outlying rows come from a sample of about {size:,} rows, and "
                "were applied to all."
            )

    def _scores(self, x: Any) -> Floats:
        return component_scores(self.mean_, self.scale_, self.components_, x)


@dataclass(frozen=True)
class _Robust:
    rule: RowRule
    sample: Any
    seed: int


def _kept(rule: RowRule, block: Block) -> Block:
    return block.take(np.flatnonzero(rule.keeps(block.x)))


def _check_width(count: int | None, data: Dataset) -> None:
    if count and count > (width := len(data.feature_names)):
        raise InputError(
            f"n_components is {count}, but there are only {width} columns (n_features = {width})."
        )
