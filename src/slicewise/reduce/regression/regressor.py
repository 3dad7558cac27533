"""Directions and a fitted link, as one regression model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.data.loop import single_threaded_blas
from slicewise.errors import InputError, check_count
from slicewise.estimator import TableRegressor
from slicewise.findings import Findings
from slicewise.reduce.columns import column_spread
from slicewise.reduce.design import CLUSTER, INDEPENDENT, Design
from slicewise.reduce.intervals import Estimates
from slicewise.reduce.methods import is_wide, reducer_named
from slicewise.reduce.problem import Problem, pose
from slicewise.reduce.reducer import PLOTTED_ROWS, IndexModel, Preview, Reducer
from slicewise.reduce.regression.assessment import assess
from slicewise.reduce.regression.held_out import held_out_of, hold_out, set_aside
from slicewise.reduce.regression.recipe import Fitted, Recipe, narrowed
from slicewise.reduce.regression.search import MOST_DIRECTIONS
from slicewise.reduce.rows import Rows, thinned
from slicewise.reduce.sir import SIR
from slicewise.reduce.slicing import check_varies
from slicewise.summaries.order import SortedValues
from slicewise.summaries.sampling import seed_from

_LINK_ROWS = 50_000
_MOST_COPIES = 10
_OF_THE_REDUCER = ("eigenvalues_", "explained_ratio_", "dimension_test_", "n_significant_")


class IndexRegressor(TableRegressor, IndexModel):
    """Regression through at most three linear indices and a smooth link.

    By default the link chooses its own directions and their number. It finds monotone and symmetric
    links, and a direction that drives only the response's spread. On a wide table it selects
    columns first.

    Parameters
    ----------
    method : "auto", "sir", "save", "sir2", "dr", "phd", "sparse" or an estimator
        Where the directions come from. An estimator such as ``SIR(n_slices=20)`` brings its own
        options, apart from those for weights and normal scores.
    n_components : "auto" or int
        The number of directions.
    refine : bool
        Whether to turn a named method's directions until the link fits best. The automatic method
        always does. Only refined directions give intervals for the marginal effects.
    inference : bool
        Whether to compute standard errors, the held-out R² and what `predict_interval` needs.
    clip : bool
        Whether to keep predictions within the range of the fitted responses.
    max_rows : int, optional
        The link is fitted to a seeded sample of about this many rows. By default 200,000, or
        50,000 where directions are not refined, and fewer past 100 columns.
    weight_kind : "auto", "frequency" or "sampling"
        What `sample_weight` means. "auto" takes whole numbers for frequencies, unless their mean
        is above 10, as that of rounded survey weights is.
    normal_scores : bool
        Whether to replace skewed predictors by their normal scores.
    random_state : int
        The seed of the sample and of the held-out folds.

    Attributes
    ----------
    components_, component_se_ : array (K, d)
        The directions in the columns' own units, each scaled to an index of variance 1 that rises
        with the response, and their standard errors. These are NaN where none is valid, as after
        columns were selected.
    n_components_ : int
        The number of directions, which may be 0.
    roles_ : list of str
        For each direction, whether it drives the "mean" or only the "spread".
    effects_ : DataFrame
        Each used column's average marginal effect and least-squares coefficient, with standard
        errors. Its ``kind`` is "slope", averaged over all rows; "switch", the change from a 0/1
        column's base level, in the rows of those two levels; or, for a column that is mostly zero,
        "nonzero slope".
    held_out_r2_, linear_r2_, n_held_out_
        R² of this model and of least squares on rows that neither saw, and the number of those.
    fences_ : dict
        Columns with a few extreme values, and the range to which each was clipped for its mean,
        scale and correlations. The link sees the values as they are.
    support_ : array of bool (d,)
        The columns that were used; on a wide table, those that were selected.
    reducer_ : estimator or None
        The named method, fitted to all rows. For the automatic method it is `SIR`, as a second
        opinion, or None on a wide table. Its ``eigenvalues_``, ``explained_ratio_``,
        ``dimension_test_`` and ``n_significant_`` are repeated here.
    """

    def __init__(
        self,
        method: str | Reducer = "auto",
        n_components: int | str = "auto",
        *,
        refine: bool = False,
        inference: bool = True,
        clip: bool = True,
        max_rows: int | None = None,
        weight_kind: str = "auto",
        normal_scores: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.refine = refine
        self.inference = inference
        self.clip = clip
        self.max_rows = max_rows
        self.weight_kind = weight_kind
        self.normal_scores = normal_scores
        self.random_state = random_state

    def predict(self, X: Any) -> Floats:
        """The fitted mean of the response for each row."""
        check_is_fitted(self)
        return self._apply(self.predictor_.predict, X)

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Lower and upper ends (n × 2) that hold this share of new responses, on average."""
        check_is_fitted(self)
        return self._apply(partial(self.predictor_.predict_interval, level=level), X)

    def component_interval(self, level: float = 0.95) -> Floats:
        """Lower and upper ends for each coefficient (K × d × 2); NaN if none is valid."""
        check_is_fitted(self)
        if not self.refined_ and hasattr(self.reducer_, "component_interval"):
            return self.reducer_.component_interval(level)[: self.n_components_]  # type: ignore[union-attr]
        return self._coefficients.interval(level)

    def marginal_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Average marginal effects and least-squares coefficients, with intervals, by column."""
        check_is_fitted(self)
        table: dict[str, Floats] = {}
        freedom = np.asarray(self._coefficients.degrees_of_freedom)[self.support_]
        for name, prefix in (("effect", ""), ("linear", "linear_")):
            centres, errors = (self.effects_[key].to_numpy() for key in (name, f"{name}_se"))
            ends = Estimates(centres, errors, freedom).interval(level)
            table |= {name: centres, f"{prefix}lower": ends[:, 0], f"{prefix}upper": ends[:, 1]}
        return pd.DataFrame(table, self.effects_.index)

    def summary(self) -> Findings:
        """The finding in words, with the directions and the marginal effects."""
        from slicewise.reduce.regression.describe import regressor_findings

        check_is_fitted(self)
        return regressor_findings(self)

    def _pose(self, data: Dataset) -> Problem:
        # A link would trace every row that it took for dozens of exact copies.
        return pose(data.with_indicator(), self.weight_kind, self.normal_scores, _MOST_COPIES)

    def _fit(self, problem: Problem) -> None:
        self._check(problem)
        data, seed, automatic = problem.data, seed_from(self.random_state), self.method == "auto"
        # Unrefined directions come from all rows, and leave the sample only a smooth curve to fit.
        most = problem.sample_size if automatic or self.refine else _LINK_ROWS
        size = self.max_rows or min(most, problem.sample_size)
        block, aside = problem.sample(size, seed), None
        folding = _folding(problem)
        if data.n_rows > size:
            block, aside = set_aside(block, folding, seed)
        wide = automatic and is_wide(problem)
        self._fit_reducer(problem, wide)
        check_varies(SortedValues.of(block.y), data)
        count = None if self.n_components == "auto" else int(self.n_components)
        reducer = None if automatic else self.reducer_
        recipe = Recipe(problem.design, reducer, count, wide, self.refine, self.clip)
        with single_threaded_blas():
            fitted = recipe.fit(block)
        self.selected_ = wide or hasattr(reducer, "support_")
        self._keep_fit(block, fitted)
        if self.refined_ and not self.selected_:
            self._note_unseen(problem)

        response, held = fitted.response, None
        if self.inference:
            held = (
                held_out_of(fitted, aside)
                if aside
                else hold_out(recipe, fitted, block, folding, seed)
            )
        self._keep_estimates(problem, fitted, held.refits if held else ())
        self.held_out_r2_, self.linear_r2_, self.n_held_out_ = np.nan, np.nan, 0
        if held:
            self.held_out_r2_, self.linear_r2_ = held.r2, held.linear_r2
            self.n_held_out_ = held.n_rows
            response = replace(fitted.with_spread, errors=held.errors * problem.error_inflation)
        predictor = problem.predictor(self.mean_, self.components_)
        self.predictor_ = replace(predictor, response=response)

    def _check(self, problem: Problem) -> None:
        if problem.data.classes is not None:
            raise InputError(
                f"The response {self.response_name_!r} holds categories, and a link needs numbers "
                "or two classes. Use SIR or DirectionalRegression."
            )
        if self.max_rows is not None:
            check_count("max_rows", self.max_rows, least=100)
        if self.n_components != "auto":
            check_count("n_components, if not 'auto',", self.n_components)
            if int(self.n_components) > MOST_DIRECTIONS:
                raise InputError(
                    f"A link takes at most {MOST_DIRECTIONS} directions; n_components is "
                    f"{self.n_components}."
                )

    def _fit_reducer(self, problem: Problem, wide: bool) -> None:
        self.reducer_: Reducer | None = None
        for name in _OF_THE_REDUCER:
            self.__dict__.pop(name, None)
        if wide:
            return
        if self.method == "auto":
            if problem.data.table.in_memory:  # Only such a table can be a sparse matrix.
                dense = partial(narrowed, columns=np.arange(len(self.feature_names_)))
                problem = replace(problem, data=problem.data.mapped(dense))
            reducer: Reducer = SIR(inference=False)
        elif isinstance(self.method, Reducer):
            reducer = clone(self.method)
        else:
            reducer = reducer_named(self.method, inference=self.inference)
        if self.method != "auto" and self.n_components != "auto":
            reducer.set_params(n_components=self.n_components)
        self.reducer_ = reducer.fit_problem(problem)
        self.data_notes_ = reducer.data_notes_
        self.__dict__.update({name: getattr(reducer, name) for name in _OF_THE_REDUCER})

    def _keep_fit(self, block: Block, fitted: Fitted) -> None:
        columns, whitening, found = fitted.columns, fitted.rows.whitening, fitted.found
        shares = fitted.rows.weights / fitted.rows.total
        self.mean_, self.scale_ = (
            column_spread(block.x, shares) if self.selected_ else (fitted.centre, whitening.scale)
        )
        self.mean_[columns] = fitted.centre
        self.support_ = np.isin(np.arange(len(self.mean_)), columns[whitening.kept])
        self.components_ = self._widened(fitted.components, columns, 0.0)
        self.correlations_ = self._widened(whitening.correlations(fitted.components), columns)
        self.n_components_, n_means = len(fitted.components), len(fitted.link.slopes)
        self.roles_ = ["mean"] * n_means + ["spread"] * (self.n_components_ - n_means)
        self.refined_, self.starts_ = found is not None, list(found.starts if found else ())
        self.compressed_ = found is not None and found.compressed
        names = np.array(self.feature_names_)[columns]
        self.collinear_groups_ = [names[group].tolist() for group in whitening.collinear_groups()]
        self.fences_ = {}
        if fences := fitted.rows.fences:
            self.fences_ = dict(zip(names[fences.columns].tolist(), fences.ends, strict=True))
        self.n_link_rows_ = len(block)
        self.dominant_response_ = _dominant_value(fitted.rows)
        shown = thinned(fitted.rows.block, PLOTTED_ROWS)
        self.preview_ = Preview(fitted.indices(shown.x), shown.y, None)

    def _note_unseen(self, problem: Problem) -> None:
        """Name the columns, such as very rare dummies, that vary only outside the sample."""
        known, sources = self.data_notes_.left_out, problem.data.layout.encoding.feature_columns
        columns = zip(self.feature_names_, sources, self.support_, strict=True)
        unseen = [
            name for name, source, used in columns if not (used or {name, source} & known.keys())
        ]
        reasons = dict.fromkeys(unseen, "too rare for the link's sample; raise max_rows")
        self.data_notes_ = self.data_notes_.leaving_out(reasons)

    def _keep_estimates(self, problem: Problem, fitted: Fitted, refits: Sequence[Fitted]) -> None:
        columns, kept = fitted.columns, fitted.rows.whitening.kept
        sources = np.array(problem.data.layout.encoding.feature_columns)[columns].tolist()
        rare = fitted.rows.whitening.rare_dummies(sources, fitted.rows.total)
        self.rare_columns_ = [self.feature_names_[j] for j in columns[rare]]
        # Rows that chose the columns cannot also judge them.
        with_errors = self.inference and not self.selected_
        freedom = problem.column_freedom if with_errors else np.full(len(self.mean_), np.inf)
        self.narrow_columns_ = problem.narrow_columns if with_errors else []
        found = assess(fitted, sources, rare | np.isnan(freedom[columns]), refits, with_errors)
        errors = self._widened(found.coefficients.errors, columns)
        errors[:, ~self.support_] = np.nan
        self._coefficients = Estimates(self.components_, errors, freedom)
        if not self.refined_:
            errors = getattr(self.reducer_, "component_se_", errors)[: self.n_components_]
        self.component_se_ = errors
        table = {
            "effect": found.effects.centres,
            "effect_se": found.effects.errors,
            "linear": found.linear.centres,
            "linear_se": found.linear.errors,
            "kind": found.kinds,
        }
        names = pd.Index(self.feature_names_, name="column")[columns]
        self.effects_ = pd.DataFrame(table, names).iloc[kept]

    def _widened(self, values: Floats, columns: Ints, fill: float = np.nan) -> Floats:
        result = np.full((len(values), len(self.feature_names_)), fill)
        result[:, columns] = values
        return result

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.method in ("auto", "sparse") and not self.normal_scores
        return tags


def _folding(problem: Problem) -> Design:
    """Clusters are held out whole, unless they are categories that a fit must have seen."""
    layout = problem.data.layout
    categories = [term.column for term in layout.encoding.terms if term.levels]
    is_category = CLUSTER in layout.labels and layout.labels[CLUSTER].column in categories
    return INDEPENDENT if is_category else problem.design


def _dominant_value(rows: Rows) -> float | None:
    """The response that alone makes up over half of the variance, if there is one."""
    squares = rows.weights * (rows.y - rows.mean(rows.y)) ** 2
    if len(squares) < 30 or squares.max() <= squares.sum() / 2 or len(np.unique(rows.y)) < 3:
        return None
    return float(rows.y[squares.argmax()])
