"""The estimator of canonical correlations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.apply import apply_to_rows
from slicewise.data.beside import as_matrix_input
from slicewise.data.inputs import as_table
from slicewise.dependence import pairs
from slicewise.dependence.batches import KeptRows
from slicewise.dependence.blocks import Blocks, as_cells, is_names, read_batch, read_blocks
from slicewise.dependence.decomposition import Decomposition, decompose
from slicewise.dependence.evidence import Treated
from slicewise.dependence.inquiry import Inquiry, Options, check_lag
from slicewise.dependence.rows import HeldRows, Rows, Untestable
from slicewise.errors import InputError, check_count
from slicewise.estimator import TableEstimator
from slicewise.findings import Findings
from slicewise.summaries.sampling import seed_from

MOST_PAIRS = 100
_MOST_KEPT_COLUMNS = 1_000


class CanonicalCorrelation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):
    """Whether two blocks of columns are related, through how many pairs of factors, and which.

    Parameters
    ----------
    n_components : int, "auto" or None, default None
        The pairs that get weights, loadings and scores: so many, the real ones (one at least),
        or all. "All" stops at 100 pairs, unless more are real.
    rows : {"auto", "independent", "series", "neighbours"}, default "auto"
        "auto" tells a time series, a panel and a cross-section apart by their dates, names and
        order. "neighbours" is a cross-section whose nearby rows are alike, such as districts.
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
        All correlations of the data as given, descending; regularised if there is a ridge.
    n_significant_ : int or None
        The number of real pairs. None if no valid test is known; `refusal_` then says why.
    pvalue_ : float
        The p-value of independence. It joins the tests of all pairs together and of the first
        alone, and no pair is real unless it reaches `alpha`.
    statistic_ : float
        The mean squared correlation of the tested rows.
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
        "independent", "series", "panel", "clusters", "neighbours" or "own past"; and what was
        done, in words.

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
        rows, kind = inquiry.rows, arrangement.kind
        self._solve(options, blocks, rows, inquiry.treated)
        n, p, q = rows.shape
        can_go_on = not (self.lag or self.counts) and (max(p, q) < n or p + q <= _MOST_KEPT_COLUMNS)
        self._kept = KeptRows.of(rows, kind != "independent") if can_go_on else None
        self.row_kind_ = kind
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of independent rows. The correlations are those of all rows so far.

        The first batch decides which columns are used. Beyond two million cells, tests that need
        rows use a sample. Rows whose order matters get correlations, but no test.
        """
        options, watch = self._options(), self.rows == "auto"
        if self.lag or self.counts or self.rows in ("series", "neighbours"):
            raise InputError("partial_fit takes independent rows, without a lag or counts.")
        if not hasattr(self, "_kept"):
            blocks = read_blocks(X, y, None, None, rows=self.rows, lagged=False, counts=False)
            kept = KeptRows.start(HeldRows(blocks.rows.joint(), blocks.rows.shape[1]), watch=watch)
        elif self._kept is None:
            raise InputError("partial_fit cannot continue a fit to lagged or very wide blocks.")
        else:
            blocks = read_batch(X, y, self._batches, self.encoding_, type(self).__name__)
            block, n_x = blocks.rows.joint(), blocks.rows.shape[1]
            batch = HeldRows(replace(block, rows=block.rows + self._batches.notes.rows_read), n_x)
            kept = self._kept.recoded(
                self._batches.encoding.terms, blocks.data.layout.encoding.terms, n_x
            )
            kept = kept.joined_by(batch, watch=watch)
        is_grouped = blocks.timeline is not None and blocks.timeline.units is not None
        kept = replace(kept, is_ordered=kept.is_ordered or is_grouped)
        self._solve(options, blocks, kept, partial(kept.treated, watch=watch))
        self._kept, self.row_kind_ = kept, "independent"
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
        if self.n_components not in (None, "auto"):
            check_count("n_components, if not None or 'auto',", self.n_components)
        seed = seed_from(self.random_state)
        return Options(
            self.rows, self.counts, self.drop_factors, self.assume_gaussian, self.alpha, seed
        )

    def _decompose(self, rows: Rows) -> Decomposition:
        n, *widths = rows.shape
        ridge: Any = self.ridge if self.ridge != "auto" else "scaled" if max(widths) > n else 0.0
        found = decompose(rows, ridge, drop_factors=self.drop_factors)
        if isinstance(self.n_components, Integral) and int(self.n_components) > len(found.values):
            raise InputError(
                f"n_components is {self.n_components}, but these blocks have only "
                f"{len(found.values)} pairs."
            )
        return found

    def _solve(
        self, options: Options, blocks: Blocks, rows: Rows, treat: Callable[[], Treated]
    ) -> None:
        found = self._decompose(rows)
        ridge: Any = "if crowded" if self.ridge in ("auto", 0) else self.ridge
        try:
            treated = treat()
            evidence = options.evidence(treated, ridge, found if treated.rows is rows else None)
            tested = pairs.TestedPairs.of(evidence, self.alpha, blocks.names)
        except Untestable as refusal:
            self._keep_test(None, len(found.values), "The rows were not tested.", str(refusal))
        else:
            self._keep_test(tested, len(found.values), treated.account, None)
        self._keep_pairs(blocks, found)

    def _keep_test(
        self, tested: pairs.TestedPairs | None, n_pairs: int, account: str, refusal: str | None
    ) -> None:
        self.n_significant_ = tested.count if tested else None
        self.statistic_ = float(np.mean(tested.correlations**2)) if tested else np.nan
        self.pvalue_ = tested.verdict.value if tested else np.nan
        self.debiased_correlations_ = tested.debiased if tested else np.full(n_pairs, np.nan)
        self.tested_, self.row_treatment_, self.refusal_ = tested, account, refusal

    def _keep_pairs(self, blocks: Blocks, found: Decomposition) -> None:
        data = replace(blocks.data, input_columns=blocks.inputs)
        self._remember(data)
        self._encodings, self._compositions = blocks.encodings, blocks.compositions
        self.encoding_, self.feature_names_ = blocks.encodings[0], blocks.names[0]
        if not self.encoding_.named:
            self.__dict__.pop("feature_names_in_", None)
        self.data_notes_ = data.notes.leaving_out(found.left_out(data.feature_names))
        self.correlations_, self.n_rows_, self.lag_ = found.values, found.n_rows, int(self.lag)
        self.n_forced_, self.ridges_ = found.n_forced, found.ridges
        self.ranks_ = found.x.rank, found.y.rank
        real = self.n_significant_ or 1
        wanted: Any = self.n_components
        usual = {None: min(max(real, MOST_PAIRS), len(found.values)), "auto": real}
        self.n_components_ = int(usual.get(wanted, wanted))
        directions = pairs.directions(found, self.n_components_)
        self.x_weights_, self.y_weights_ = pairs.weights(found, directions, blocks.names)
        self.x_loadings_, self.y_loadings_ = pairs.loadings(found, directions, blocks.names)
        self.x_mean_, self.y_mean_ = found.x.mean, found.y.mean

    def _second(self, X: Any, y: Any) -> Any:
        """The table that holds Y's columns."""
        is_words = isinstance(y, str | list | tuple) and is_names(
            y, as_table(as_cells(X), known={})
        )
        return X if is_words else as_matrix_input(y)

    def _scores(self, side: int, data: Any) -> Floats:
        mean = (self.x_mean_, self.y_mean_)[side]
        weights = (self.x_weights_, self.y_weights_)[side].to_numpy()
        centre = mean @ weights
        residuals = self._compositions[side].residuals if self._compositions else np.asarray
        data = as_matrix_input(data) if hasattr(data, "to_frame") else as_cells(data)
        encoding, model = self._encodings[side], type(self).__name__
        return apply_to_rows(lambda x: residuals(x) @ weights - centre, data, encoding, model=model)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.lag == 0
        tags.target_tags.multi_output = True
        return tags
