"""What every reduction estimator shares: its input, its attributes and its transform."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Dataset
from slicewise.errors import InputError, check_count, check_share
from slicewise.estimator import TableEstimator
from slicewise.findings import Findings
from slicewise.reduce.dimension import Columns
from slicewise.reduce.predictor import project
from slicewise.reduce.problem import Problem, label_roles, pose
from slicewise.reduce.whitening import Whitening

PLOTTED_ROWS = 3_000
# A summary leads with the directions that together reach this share of the eigenvalues.
LEADING_SHARE = 0.95


@dataclass(frozen=True)
class Preview:
    """Some rows, for plots: their indices, and their responses or class numbers."""

    indices: Floats
    y: Floats
    classes: tuple[Any, ...] | None


class _FrameOnDemand:
    """An attribute that is set as columns and read as a frame, which is slow to build."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, model: Any, columns: Columns) -> None:
        vars(model)[self.name] = columns

    def __get__(self, model: Any, owner: type) -> pd.DataFrame:
        stored = vars(model) if model is not None else {}
        if self.name not in stored:
            raise AttributeError(self.name)
        if not isinstance(stored[self.name], pd.DataFrame):
            stored[self.name] = pd.DataFrame(stored[self.name])
        return stored[self.name]


class IndexModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):
    """A model of a response through a few linear indices of the predictors."""

    not_exported: tuple[str, ...] = ("predictor_", "preview_")
    weight_kind: str
    normal_scores: bool

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        absorb: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, frame, path or source
            The predictors, or a table that holds the named columns too.
        y : vector or str
            The response, or its column's name.
        sample_weight : vector or str, optional
            Frequencies; sampling weights if any is a fraction, or if ``weight_kind="sampling"``.
        groups : vector or str, optional
            Clusters of dependent rows, such as a district seen in several years. By default
            a code or name that repeats as a panel's does is used.
        absorb : str or list of str, optional
            Columns whose fixed effects are removed first.
        """
        data = self._prepare(X, y, sample_weight, labels=label_roles(groups, absorb))
        return self.fit_problem(self._pose(data))

    def _pose(self, data: Dataset) -> Problem:
        return pose(data, weight_kind=self.weight_kind, normal_scores=self.normal_scores)

    def fit_problem(self, problem: Problem) -> Self:
        """Fit rows that are already prepared, as another model of this family hands them over."""
        self._remember(problem.data)
        self.encoding_ = problem.encoding
        self.response_name_ = problem.data.response_name
        self._fit(problem)
        return self

    def transform(self, X: Any) -> Floats:
        """The indices of each row. They have mean 0 and variance 1 on the fitted rows."""
        check_is_fitted(self)
        return self._apply(self.predictor_.transform, X)

    def _fit(self, problem: Problem) -> None:
        raise NotImplementedError

    def _keep_directions(self, problem: Problem, whitening: Whitening, components: Floats) -> None:
        """Set the attributes that follow from directions in the columns' own units (K × d)."""
        names, notes = self.feature_names_, self.data_notes_
        self.components_, self.n_components_ = components, len(components)
        self.mean_, self.scale_ = whitening.mean, whitening.scale
        self.correlations_ = whitening.correlations(components)
        self.collinear_groups_ = [[names[j] for j in g] for g in whitening.collinear_groups()]
        sources = dict(zip(names, problem.data.layout.encoding.feature_columns, strict=True))
        rare = whitening.rare_dummies(list(sources.values()), problem.n_observations)
        self.rare_columns_ = [names[j] for j in np.flatnonzero(rare)]
        known, reasons = notes.left_out.keys(), whitening.left_out(names).items()
        self.data_notes_ = notes.leaving_out(
            {name: why for name, why in reasons if known.isdisjoint({name, sources[name]})}
        )
        self.predictor_ = problem.predictor(whitening.mean, components)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Reducer(IndexModel):
    """An eigenvalue method. Subclasses set `title` and call `_keep` from `_fit`."""

    title: str
    n_components: int | float | str
    dimension_test_ = _FrameOnDemand()

    def summary(self) -> Findings:
        """The finding in words, with the directions, their coefficients and the tests."""
        from slicewise.reduce.describe import reducer_findings

        check_is_fitted(self)
        return reducer_findings(self)

    def _count(self, eigenvalues: Floats, available: int, significant: int) -> int:
        """The number of directions that `n_components` asks for."""
        wanted = self.n_components
        if wanted == "auto":
            return significant
        if isinstance(wanted, Real) and not isinstance(wanted, Integral):
            check_share("n_components, as a share,", wanted)
            return min(reaching(shares(eigenvalues), float(wanted)), available)
        check_count("n_components, if not 'auto' or a share,", wanted)
        if int(wanted) > available:
            raise InputError(
                f"n_components is {wanted}, but these columns and slices allow at most {available}."
            )
        return int(wanted)

    def _keep(
        self,
        problem: Problem,
        whitening: Whitening,
        components: Floats,
        eigenvalues: Floats,
        test: Columns,
        significant: int,
    ) -> None:
        self._keep_directions(problem, whitening, components)
        self.eigenvalues_, self.explained_ratio_ = eigenvalues, shares(eigenvalues)
        self.dimension_test_, self.n_significant_ = test, significant
        leading = reaching(self.explained_ratio_, LEADING_SHARE)
        chosen_by_test = self.n_components == "auto"
        self.n_leading_ = min(len(components), leading) if chosen_by_test else len(components)
        self.preview_ = preview(problem, whitening.mean, components)


def shares(eigenvalues: Floats) -> Floats:
    return np.abs(eigenvalues) / (np.abs(eigenvalues).sum() or 1.0)


def reaching(ratios: Floats, share: float) -> int:
    """The fewest leading directions whose shares reach `share`."""
    return int(np.searchsorted(np.cumsum(ratios), share - 1e-12)) + 1


def preview(problem: Problem, mean: Floats, components: Floats) -> Preview:
    rows = problem.sample(PLOTTED_ROWS)
    return Preview(project(rows.x, mean, components), rows.y, problem.data.classes)
