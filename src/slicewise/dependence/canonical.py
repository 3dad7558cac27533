"""The estimator of canonical correlations."""

from collections import Counter
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.apply import apply_to_rows
from slicewise.data.beside import as_matrix_input
from slicewise.data.inputs import as_table, check_same_index
from slicewise.dependence import pairs
from slicewise.dependence.batches import History
from slicewise.dependence.blocks import Blocks, as_cells, is_names, read_blocks
from slicewise.dependence.decomposition import Decomposition, decompose
from slicewise.dependence.inquiry import Inquiry, Options, check_lag
from slicewise.dependence.order import shows_order
from slicewise.dependence.rows import SAY_INDEPENDENT, HeldRows, Rows, Untestable
from slicewise.dependence.treatment import Treated
from slicewise.errors import InputError, check_count
from slicewise.estimator import TableEstimator
from slicewise.findings import Findings
from slicewise.summaries.sampling import seed_from


class CanonicalCorrelation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):
    """Whether two blocks of columns are related, through how many pairs of factors, and which.

    Parameters
    ----------
    n_components : int, "significant" or None, default None
        The pairs that `transform` returns: so many, the real ones (one at least), or all.
    rows : {"auto", "independent", "series"}, default "auto"
        "auto" tells a time series, a panel and a cross-section apart by their dates and order.
    lag : int, default 0
        Pair X in each period with Y so many periods later.
    ridge : "auto" or float, default "auto"
        Added to the diagonal of each block's correlation matrix. "auto" is 0 unless a block has
        more columns than rows; then it is each block's columns over n − 1.
    drop_factors : bool, default False
        The double-sparsity procedure: first drop each block's factors that lie below the
        Marchenko–Pastur band.
    counts : bool, default False
        The columns are the cells of a contingency table. Compare the blocks' compositions, so
        that a total that varies from period to period is no link.
    assume_gaussian : bool, default False
        For independent rows, take p-values from the Gaussian formulas whatever the rows look like.
    alpha : float, default 0.05
        The level at which pairs are counted.
    random_state : int, Generator or None, default 0
        Seeds the permutations.

    Attributes
    ----------
    correlations_ : ndarray
        All canonical correlations of the data as given, descending; regularised if there is a ridge.
    n_significant_ : int or None
        The number of real pairs. None if no valid test is known; `refusal_` then says why.
    statistic_, pvalue_ : float
        The mean squared correlation of the tested rows, and the p-value of independence.
    debiased_correlations_ : ndarray
        Estimates of the real pairs' population correlations, and NaN for the others.
    x_weights_, y_weights_ : DataFrame
        Per column and pair, in the columns' own units. The scores have variance 1.
    x_loadings_, y_loadings_ : DataFrame
        Each column's correlation with its block's scores. X's largest is positive.
    tested_ : TestedPairs or None
        The correlations, null band and loadings of the rows as they were tested. For series and
        panels, read these: pairs of the raw rows may be trends and nothing else.
    n_forced_ : int
        The number of leading correlations that equal 1 whatever the data.
    ranks_, ridges_ : tuple
        The number of factors, and the ridge, of X and of Y.
    row_kind_, row_treatment_ : str
        "independent", "series", "panel", "clusters" or "own past"; and what was done, in words.

    Examples
    --------
    >>> from slicewise.datasets.series import economy
    >>> CanonicalCorrelation().fit(economy(), "output_*").n_significant_
    3
    """

    def __init__(
        self,
        n_components: int | str | None = None,
        *,
        rows: str = "auto",
        lag: int = 0,
        ridge: float | str = "auto",
        drop_factors: bool = False,
        counts: bool = False,
        assume_gaussian: bool = False,
        alpha: float = 0.05,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.rows = rows
        self.lag = lag
        self.ridge = ridge
        self.drop_factors = drop_factors
        self.counts = counts
        self.assume_gaussian = assume_gaussian
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, time: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, frame, path or source
            The first block, or a table that holds both.
        y : array, frame, source, or names
            The second block, or its columns in `X`: names, ranges or patterns. With a lag and no
            second block, X is set against its own past.
        time, groups : vector or str, optional
            Each row's period, and its unit or cluster, where the table does not show them itself.
        """
        options = self._options()
        blocks, arrangement = options.read(X, y, time, groups, lagged=self.lag != 0)
        inquiry = Inquiry(blocks, arrangement, self.lag, self.alpha)
        found = self._decompose(inquiry.rows)
        try:
            tested = self._test(options, inquiry.treated(), inquiry.rows, found, blocks.names)
        except Untestable as refusal:
            tested = _untested(found, refusal)
        self._keep(found, tested, blocks)
        self.row_kind_ = arrangement.kind
        n, p, q = inquiry.rows.shape
        can_go_on = max(p, q) < n or p + q <= 1000
        self._history = (
            History.of(inquiry.rows, arrangement.kind != "independent") if can_go_on else None
        )
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of independent rows. The correlations are those of all rows so far.

        The first batch decides the columns and their categories. Beyond two million cells, tests
        that need rows use a sample. Rows in an order get correlations, but no test.
        """
        options, watch = self._options(), self.rows == "auto"
        if self.lag or self.counts or self.rows == "series":
            raise InputError("partial_fit takes independent rows, without a lag or counts.")
        blocks = None
        if hasattr(self, "correlations_"):
            batch, notes = self._batch(X, y)
            if self._history is None:
                raise InputError("partial_fit cannot continue a fit to blocks this wide.")
            history = (
                self._history.joined_by(batch, watch=watch) if len(batch.block) else self._history
            )
            names = self._names
        else:
            blocks = read_blocks(X, y, None, None, rows="independent", lagged=False, counts=False)
            batch = HeldRows(blocks.rows.joint(), blocks.rows.shape[1])
            history, names = History.start(batch, watch=watch), blocks.names
        found = self._decompose(history)
        try:
            if watch and (history.is_ordered or shows_order(history.kept)):
                raise Untestable(
                    "The order of the rows matters, and the test for time series needs them all "
                    f"at once: use fit. If they are independent, say {SAY_INDEPENDENT}."
                )
            treated = Treated(history, "The rows came in batches and were treated as independent.")
            tested = self._test(options, treated, history, found, names)
        except Untestable as refusal:
            tested = _untested(found, refusal)
        if blocks is None:
            self._notes = notes
        self._keep(found, tested, blocks)
        self.row_kind_, self._history = "independent", history
        return self

    def transform(self, X: Any, y: Any = None) -> Any:
        """X's scores or, as in scikit-learn's CCA, the pair of X's and Y's if `y` is given."""
        check_is_fitted(self)
        scores = self._scores(0, X)
        return scores if y is None else (scores, self._scores(1, self._second(X, y)))

    def summary(self) -> Findings:
        """The finding in words, with the pairs and the columns that make them."""
        from slicewise.dependence.describe import canonical_findings

        check_is_fitted(self)
        return canonical_findings(self)

    def _options(self) -> Options:
        check_lag(self.lag)
        if self.ridge != "auto" and not (isinstance(self.ridge, Real) and 0 <= self.ridge < np.inf):
            raise InputError(f"ridge must be 'auto' or a number from 0 up; got {self.ridge!r}.")
        if self.n_components not in (None, "significant"):
            check_count("n_components, if not None or 'significant',", self.n_components)
        seed = seed_from(self.random_state)
        return Options(
            self.rows, self.counts, self.drop_factors, self.assume_gaussian, self.alpha, seed
        )

    def _decompose(self, rows: Rows) -> Decomposition:
        n, *widths = rows.shape
        ridge: Any = self.ridge if self.ridge != "auto" else "scaled" if max(widths) > n else 0.0
        found = decompose(rows, ridge, drop_factors=self.drop_factors)
        if self.n_components not in (None, "significant") and int(self.n_components) > len(
            found.values
        ):
            raise InputError(
                f"n_components is {self.n_components}, but these blocks have only "
                f"{len(found.values)} pairs."
            )
        return found

    def _test(
        self,
        options: Options,
        treated: Treated,
        rows: Rows,
        found: Decomposition,
        names: pairs.Names,
    ) -> dict[str, Any]:
        ridge: Any = "if crowded" if self.ridge in ("auto", 0) else self.ridge
        evidence = options.evidence(treated, ridge, found if treated.rows is rows else None)
        overall, each = evidence.test("mean_square", self.alpha), evidence.test_pairs(self.alpha)
        count = sum(test.value <= self.alpha for test in each)
        tested = pairs.TestedPairs.of(evidence, each, count, names)
        return {
            "n_significant_": count,
            "statistic_": evidence.statistic("mean_square"),
            "pvalue_": overall.value,
            "pvalue_source_": overall.source,
            "pvalue_floor_": overall.floor,
            "debiased_correlations_": tested.debiased,
            "tested_": tested,
            "row_treatment_": treated.account,
            "refusal_": None,
        }

    def _keep(self, found: Decomposition, tested: dict[str, Any], blocks: Blocks | None) -> None:
        """Set the attributes, once nothing can fail. `blocks` is None for a further batch."""
        if blocks is not None:
            self._remember(replace(blocks.data, input_columns=blocks.inputs))
            self._encodings, self._compositions = blocks.encodings, blocks.compositions
            self._notes, self._names = blocks.data.notes, blocks.names
            self._joint_names = blocks.data.feature_names
            self.encoding_, self.feature_names_ = blocks.encodings[0], blocks.names[0]
            if not self.encoding_.named:
                vars(self).pop("feature_names_in_", None)
        self.correlations_, self.n_rows_, self.lag_ = found.values, found.n_rows, int(self.lag)
        vars(self).update(tested)
        self.n_forced_, self.ridges_ = found.n_forced, found.ridges
        self.ranks_ = found.x.rank, found.y.rank
        directions = pairs.directions(found)
        self.x_weights_, self.y_weights_ = pairs.weights(found, directions, self._names)
        self.x_loadings_, self.y_loadings_ = pairs.loadings(found, directions, self._names)
        self.x_mean_, self.y_mean_ = found.x.mean, found.y.mean
        self.data_notes_ = self._notes.leaving_out(found.left_out(self._joint_names))
        wanted: Any = self.n_components or len(found.values)
        self.n_components_ = (tested["n_significant_"] or 1) if wanted == "significant" else wanted

    def _batch(self, X: Any, y: Any) -> tuple[HeldRows, Any]:
        """A further batch's complete rows, encoded as the first was, and the account of all rows."""
        x = self._encoded(0, X, np.asarray)
        if y is None:
            raise InputError("partial_fit requires y to be passed, but the target y is None.")
        check_same_index(X, y, "Y")
        second = self._encoded(1, self._second(X, y), np.asarray)
        if len(x) != len(second):
            raise InputError(f"X has {len(x):,} rows, but Y has {len(second):,}.")
        block, notes = HeldRows.of(x, second).block, self._notes
        gaps = np.isnan(block.x)
        columns = [c for encoding in self._encodings for c in encoding.feature_columns]
        missing = Counter(notes.missing) + Counter(
            dict(zip(columns, gaps.sum(axis=0).tolist(), strict=True))
        )
        block = replace(block, rows=block.rows + notes.rows_read).take(~gaps.any(axis=1))
        read, used = notes.rows_read + len(x), notes.rows_used + len(block)
        return HeldRows(block, x.shape[1]), replace(
            notes, rows_read=read, rows_used=used, missing=dict(missing)
        )

    def _second(self, X: Any, y: Any) -> Any:
        """The table that holds Y's columns."""
        is_words = isinstance(y, str | list | tuple) and is_names(y, as_table(as_cells(X)))
        return X if is_words else as_matrix_input(y)

    def _scores(self, side: int, data: Any) -> Floats:
        mean = (self.x_mean_, self.y_mean_)[side]
        weights = (self.x_weights_, self.y_weights_)[side].to_numpy()[:, : self.n_components_]
        residuals = self._compositions[side].residuals if self._compositions else np.asarray
        return self._encoded(side, data, lambda x: (residuals(x) - mean) @ weights)

    def _encoded(self, side: int, data: Any, function: Any) -> Floats:
        data = as_matrix_input(data) if hasattr(data, "to_frame") else as_cells(data)
        return apply_to_rows(function, data, self._encodings[side], model=type(self).__name__)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.lag == 0
        tags.target_tags.multi_output = True
        return tags


def _untested(found: Decomposition, refusal: Untestable) -> dict[str, Any]:
    return {
        "n_significant_": None,
        "statistic_": np.nan,
        "pvalue_": np.nan,
        "pvalue_source_": "",
        "pvalue_floor_": np.nan,
        "debiased_correlations_": np.full(len(found.values), np.nan),
        "tested_": None,
        "row_treatment_": "The rows were not tested.",
        "refusal_": str(refusal),
    }
