"""Sliced inverse regression for tables with more columns than rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.data.names import counted, listing
from slicewise.errors import check_count
from slicewise.findings import Findings
from slicewise.reduce.columns import column_spread, dense_columns
from slicewise.reduce.describe import cautions, coefficient_tables, main_columns, spectrum_tables
from slicewise.reduce.design import Design
from slicewise.reduce.dimension import Columns, first_accepted, no_test, sir_dimension_test
from slicewise.reduce.problem import Problem
from slicewise.reduce.reducer import Reducer, preview, shares
from slicewise.reduce.selection import MOST_COLUMNS, select_columns, slices_of
from slicewise.reduce.sir import sir_spectrum
from slicewise.reduce.sliced import Sliced, sliced_rows
from slicewise.reduce.slicing import Slices, check_varies
from slicewise.summaries.moments import Moments
from slicewise.summaries.order import SortedValues, order_statistics
from slicewise.summaries.sampling import sample, seed_from

_MOST_SPARSE_ROWS = 200_000


class SparseSIR(Reducer):
    """Sliced inverse regression on the few columns of a wide table that matter.

    Columns are chosen step by step, by tests that allow for their number; SIR then runs on the
    chosen ones. The table may have more columns than rows, and may be a SciPy sparse matrix. Like
    SIR it cannot see a symmetric link such as y = x²; `IndexRegressor` can.

    Parameters
    ----------
    n_components : "auto", int or float
        The number of directions: chosen by the dimension test, given, or the fewest that reach this
        share of the eigenvalues. There are never more directions than chosen columns.
    n_slices : int
        The number of slices. A categorical response is its own slices.
    inference : bool
        Whether to run the dimension test where `n_components` does not need it.
    weight_kind : "auto", "frequency" or "sampling"
        What `sample_weight` means. The scale of sampling weights changes nothing. "auto"
        takes whole numbers as frequencies, and others as sampling weights.
    normal_scores : bool
        Whether to replace skewed predictors by their normal scores; for dense input only.
    random_state : int
        The seed of the sample that chooses the columns of a long table.

    Attributes
    ----------
    support_ : array of bool (d,)
        Which columns were chosen. With no signal, none is in about 95% of tables.
    components_ : array (K, d)
        The directions in the columns' own units, with 0 outside the support.
    eigenvalues_, explained_ratio_ : array
        Those of SIR on the chosen columns.
    dimension_test_ : DataFrame
        SIR's test on the chosen columns. Dimension 0 has no p-value: the choice of any column
        rejects it. The table has no rows if no column was chosen, or the test was not run.
    n_components_, n_significant_ : int
        The directions kept, and those that the test finds.
    """

    title = "Sparse sliced inverse regression"

    def __init__(
        self,
        n_components: int | float | str = "auto",
        n_slices: int = 10,
        inference: bool = True,
        *,
        weight_kind: str = "auto",
        normal_scores: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.inference = inference
        self.weight_kind = weight_kind
        self.normal_scores = normal_scores
        self.random_state = random_state

    def summary(self) -> Findings:
        """The chosen columns in words, with the directions and the dimension test."""
        check_is_fitted(self)
        title, notes = f"{self.title} of {self.response_name_}", self.data_notes_.sentences()
        among = f"of {counted(len(self.support_), 'column')}"
        if not self.support_.any():
            return Findings(title, f"None {among} stands out from chance.", notes=notes)
        chosen = np.array(self.feature_names_)[self.support_]
        headline = (
            f"{self.response_name_} depends on {len(chosen)} {among} ({listing(chosen)}), through "
            f"{counted(self.n_components_, 'direction')}. {main_columns(self)}"
        )
        eigenvalues, test = spectrum_tables(self)
        test = replace(
            test,
            frame=test.frame[1:].reset_index(drop=True),
            note=f"{test.note} The choice of columns has rejected 0.",
        )
        tables = [*coefficient_tables(self, self.n_components_), eigenvalues]
        caution = "These rows chose the columns, so the coefficients have no valid intervals."
        details = (caution, *cautions(self, self.n_components_))
        return Findings(
            title, headline, details, (*tables, test) if len(test.frame) else tuple(tables), notes
        )

    def _fit(self, problem: Problem) -> None:
        check_count("n_slices", self.n_slices, least=2)
        data, seed = problem.data, seed_from(self.random_state)
        order = order_statistics(data)
        check_varies(order, data)
        slices = slices_of(order, self.n_slices, data.classes is not None)
        self._count(np.ones(1), len(slices) - 1, 0)  # Refuses a bad count before the work.
        rows = _working_rows(problem, seed)
        support = select_columns(
            rows,
            problem.design,
            classes=not slices.ordered,
            n_slices=self.n_slices,
            symmetric=False,
        )
        self.dimension_test_, self.n_significant_ = no_test(), min(len(support), 1)
        if len(support) and (self.inference or self.n_components == "auto"):
            chosen = replace(rows, x=dense_columns(rows.x, support))
            self.dimension_test_, self.n_significant_ = self._test(chosen, slices, problem.design)
        self._keep_support(data, slices, support)
        if len(rows) < data.n_rows and data.n_rows > problem.sample_size:
            self._remark(f"The columns were chosen on a sample of {len(rows):,} rows.")
        if len(support) == MOST_COLUMNS:
            self._remark(f"The choice stopped at {MOST_COLUMNS} columns; more may matter.")
        self.predictor_ = problem.predictor(self.mean_, self.components_)
        self.preview_ = preview(problem, self.mean_, self.components_)

    def _test(self, rows: Block, slices: Slices, design: Design) -> tuple[Columns, int]:
        """SIR's test on the chosen columns, from one direction on.

        Their choice is the test of no direction. It favours columns that add to the directions
        which exist, and so leaves the test of further ones its level.
        """
        own = slices_of(SortedValues.of(rows.y, rows.weights), self.n_slices, not slices.ordered)
        sliced = sliced_rows(rows, own, design)
        table = sir_dimension_test(sliced, sir_spectrum(sliced), design).table
        table["pvalue"][0] = np.nan
        return {name: table[name] for name in no_test()}, 1 + first_accepted(table["pvalue"][1:])

    def _keep_support(self, data: Dataset, slices: Slices, support: Ints) -> None:
        """Run SIR on the chosen columns of all rows, and spread its results over all columns."""
        width = len(self.feature_names_)
        moments, spread = data.summarise(partial(_summarise, slices, support))
        self.mean_, self.scale_ = spread.mean, np.sqrt(spread.scatter / spread.total)
        self.support_ = np.isin(np.arange(width), support)
        self.eigenvalues_, self.collinear_groups_ = np.empty(0), []
        self.components_, self.correlations_ = np.zeros((2, 0, width))
        if len(support):
            sliced = Sliced.from_moments(slices, moments)
            spectrum, whitening = sir_spectrum(sliced), sliced.whitening
            count = self._count(spectrum.values, len(slices) - 1, self.n_significant_)
            directions = spectrum.directions(count)
            self.eigenvalues_ = spectrum.values
            self.components_ = np.zeros((len(directions), width))
            self.components_[:, support] = directions
            self.correlations_ = np.full(self.components_.shape, np.nan)
            self.correlations_[:, support] = whitening.correlations(directions)
            names = np.array(self.feature_names_)[support]
            self.collinear_groups_ = [names[g].tolist() for g in whitening.collinear_groups()]
        self.explained_ratio_ = shares(self.eigenvalues_)
        self.n_components_ = self.n_leading_ = len(self.components_)

    def _remark(self, sentence: str) -> None:
        self.data_notes_ = self.data_notes_.remarking(sentence)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.normal_scores
        return tags


class _Spread:
    """Each column's mean and centred sum of squares."""

    def __init__(self, total: float, mean: Floats, scatter: Floats) -> None:
        self.total, self.mean, self.scatter = total, mean, scatter

    def merge(self, other: "_Spread") -> "_Spread":
        total, shift = self.total + other.total, other.mean - self.mean
        share = other.total / total
        scatter = self.scatter + other.scatter + self.total * share * shift**2
        return _Spread(total, self.mean + share * shift, scatter)


def _summarise(slices: Slices, support: Ints, block: Block) -> tuple:
    if not len(block):
        return None, None
    weights = block.row_weights
    mean, scale = column_spread(block.x, weights / weights.sum())
    chosen = dense_columns(block.x, support)
    moments = Moments.of(chosen, slices.of(block.y), len(slices), block.weights)
    return moments, _Spread(weights.sum(), mean, weights.sum() * scale**2)


def _working_rows(problem: Problem, seed: int) -> Block:
    data = problem.data
    is_sparse = data.table.in_memory and sparse.issparse(data.layout.block(data.table.parts[0]).x)
    return sample(data, _MOST_SPARSE_ROWS if is_sparse else problem.sample_size, seed)
