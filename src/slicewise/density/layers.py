"""The estimator of how a density changes over periods."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.calls import recorded
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding, Term
from slicewise.data.loop import single_threaded_blas
from slicewise.data.names import counted, listing, unique_name
from slicewise.data.notes import DataNotes
from slicewise.data.prepare import prepare
from slicewise.density import decomposition, estimate
from slicewise.density.axis import Axis
from slicewise.density.binned import BinnedDensity, derived_density
from slicewise.density.binning import PERIOD, Binned, check_dimensions
from slicewise.density.components import Sparsity, check_variants
from slicewise.density.describe_layers import describe_layers
from slicewise.density.families import Families, axis_basis, cell_weights, common_slicing
from slicewise.density.frames import grid_frame
from slicewise.density.functional import OUTLYING_WEIGHT, FunctionalPCA
from slicewise.density.gridded import GridEstimator
from slicewise.density.outlying import FEWEST_CURVES
from slicewise.density.sequences import stack_tables
from slicewise.density.simonoff import Slicing
from slicewise.density.surface import Surface
from slicewise.errors import InputError, LimitError, check_count
from slicewise.findings import Findings
from slicewise.summaries.bins import MAX_CELLS, check_cells
from slicewise.summaries.sampling import seed_from

MAX_COLUMNS = 3
FEWEST_ROWS = 5
# Up to this length, each category of a table is a slice of its own.
_MOST_OWN_SLICES = 25
MAX_LAYER_CELLS = 10 * MAX_CELLS
_PERIOD_HINT = " It gives each row's period, as in fit(panel, 'year')."


class DensityLayers(GridEstimator):
    """How the joint density of up to three columns changes over periods, as a sum of layers.

    Each period's density is Simonoff's combination of marginal and conditional densities. The
    functional principal components of those curves give the layers, and for every period
    ``base_ + layers_.sum(axis=0) + remainder_`` is its density. All arrays hold probabilities per
    cell; `evaluate` turns any of them into a density at given values.

    Parameters
    ----------
    n_layers : int, optional
        By default 2; at most one less than the periods, which leaves no remainder.
    bins : int, optional
        The slices per column on which curves are conditioned. By default each period has about
        1.5 n^(2/7) across its own range.
    n_basis : int, default 50
        Splines per curve. They span all periods, of which each may cover only a part.
    robust : bool, default False
        Give outlying periods almost no weight.
    sparse : bool, default False
        Confine each layer's curves to the stretches that change most.
    bound : float or "auto", default "auto"
        How sparse, as in `FunctionalPCA`.
    smoother, bounds, weight_kind, random_state
        As in `BinnedDensity`.

    Attributes
    ----------
    periods_ : list
    densities_, remainder_ : arrays of shape (periods, cells…)
    base_ : array of shape (cells…)
        The density of the mean curves.
    layers_ : array of shape (layers, periods, cells…)
        Signed: where probability arrives and leaves. Each sums to 0.
    contrasts_ : array of shape (layers, cells…)
        Each layer's change per unit of its score.
    squared_layers_ : array of shape (layers, cells…)
        Maps of where the density varies, from the squared weight functions. Each sums to 1.
    scores_ : DataFrame
        Periods × layers, with mean 0 and variance 1. Signs make them rise over the periods.
    explained_ratio_ : array of shape (layers,)
        The share of the periods' squared distance from the base that each layer removes.
    noise_share_ : float
        About how much of that distance independent samples of these sizes would give by chance.
    period_rows_, period_weights_ : Series
        Each period's effective number of rows, and its robust weight.
    outlying_periods_ : list
        Those with less than half weight.
    bins_ : list of int
        The slices of each column.
    cells_ : list of ndarray
        For each column, the lower and upper end of each cell.
    categories_ : list
        For an axis of `fit_tables` that has no scale, the labels at 0, 1, 2, …; otherwise None.
    """

    not_exported = ("densities_", "remainder_", "layers_", "axes_")

    def __init__(
        self,
        n_layers: int | None = None,
        *,
        bins: int | None = None,
        n_basis: int = 50,
        robust: bool = False,
        sparse: bool = False,
        bound: Any = "auto",
        smoother: str = "gaussian",
        bounds: Any = None,
        weight_kind: str = "auto",
        random_state: Any = 0,
    ):
        self.n_layers = n_layers
        self.bins = bins
        self.n_basis = n_basis
        self.robust = robust
        self.sparse = sparse
        self.bound = bound
        self.smoother = smoother
        self.bounds = bounds
        self.weight_kind = weight_kind
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a panel. `y` gives each row's period: a column's name, or a vector."""
        self._check_target(y, _PERIOD_HINT)
        return self._start(X, y, sample_weight, growing=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows, of new periods or old. The first batch fixes the grid and needs two periods.

        The grid reaches out to any finite `bounds`, so give those if later periods will drift.
        """
        self._check_target(y, _PERIOD_HINT)
        if not hasattr(self, "periods_"):
            return self._start(X, y, sample_weight, growing=True)
        return self._fit_rows(*self._add_batch(X, sample_weight, {PERIOD: y}))

    @recorded
    def fit_tables(self, tables: Mapping[Any, Any] | Sequence[Any]) -> Self:
        """Fit to contingency tables: a list in the periods' order, or a dict by period.

        Labelled tables are matched by label. Text labels count as unordered, as in
        `smooth_counts`; make them an ordered categorical if they have an order.
        """
        self._check()
        found = stack_tables(tables)
        names = [axis.name for axis in found.axes]
        check_dimensions(names, MAX_COLUMNS, None)
        counts = found.counts
        slicings = [
            common_slicing(counts, axis, j, self.bins)
            if ordered and (self.bins or axis.size > _MOST_OWN_SLICES)
            else Slicing(axis.runs)
            for j, (axis, ordered) in enumerate(zip(found.axes, found.ordered, strict=True))
        ]
        self._solve(found.periods, counts, found.axes, slicings, found.ordered)
        self.remarks_ += found.notes
        self._binned, self.categories_, self.period_name_ = None, list(found.categories), PERIOD
        self.encoding_, self.feature_names_ = Encoding(tuple(map(Term, names))), names
        self.n_rows_ = round(counts.sum())
        self.data_notes_ = DataNotes(self.n_rows_, self.n_rows_, tuple(names))
        return self

    def evaluate(self, table: Any, *values: Any) -> Floats:
        """One of the fitted arrays as a density, at each combination of one vector per column."""
        grid, table = self._checked_grid(values), np.asarray(table, dtype=float)
        cells = self.base_.shape
        if table.shape[-len(cells) :] != cells:
            raise InputError(f"evaluate takes an array whose shape ends in {cells}, as base_ has.")
        found = [Surface(self.axes_, own).on_grid(grid) for own in table.reshape(-1, *cells)]
        return np.reshape(found, (*table.shape[: -len(cells)], *map(len, grid)))

    def to_frame(self, points: int | None = None) -> pd.DataFrame:
        """Each period's density, base and layers on a grid, one row per period and point."""
        grid = self._grid_for_frame(points)
        check_cells([len(self.periods_), *map(len, grid)], "Ask for fewer points.")
        tables = {"density": self.densities_, "base": self.base_}
        tables |= dict(zip(self.scores_.columns, self.layers_, strict=True))
        tables["remainder"] = self.remainder_
        tables |= {f"squared{j}": own for j, own in enumerate(self.squared_layers_, start=1)}
        shape = (len(self.periods_), *map(len, grid))
        values = {key: np.broadcast_to(self.evaluate(t, *grid), shape) for key, t in tables.items()}
        names = [unique_name(self.period_name_, self.feature_names_), *self.feature_names_]
        return grid_frame(names, [self.periods_, *grid], values)

    def density(self, period: Any = None) -> BinnedDensity:
        """One period's density, or the base, with its modes, marginals and conditionals."""
        check_is_fitted(self)
        table, rows = self.base_, self.period_rows_.mean()
        if period is not None:
            if period not in self.periods_:
                raise InputError(f"There is no period {period!r}, only {listing(self.periods_)}.")
            at = self.periods_.index(period)
            table, rows = self.densities_[at], self.period_rows_.iloc[at]
        surface = Surface(self.axes_, estimate.with_background(table, self.axes_, rows))
        model = BinnedDensity("simonoff", smoother=self.smoother, random_state=self.random_state)
        model.method_, model.bins_ = "simonoff", max(self.bins_)
        return derived_density(model, self, range(len(self.axes_)), surface, rows)

    def curves(
        self, column: str | int, given: Mapping[Any, float] | None = None, points: int = 101
    ) -> pd.DataFrame:
        """One column's marginal density, or its density at `given` values of others, by period.

        The rows are periods and the columns are values. A period that has no probability at the
        given values gets NaN.
        """
        position, values = self._position(column), self._given(given or {})
        if position in values:
            raise InputError(f"{self.feature_names_[position]} cannot be given itself.")
        grid, rows = self.grid(points)[position], []
        for table in self.densities_:
            surface = Surface(self.axes_, table).marginal([position, *values])
            for value in values.values():
                surface = surface.section(1, value)
            rows.append(surface.on_grid([grid]) / (surface.probabilities.sum() or np.nan))
        return pd.DataFrame(rows, self.scores_.index, grid)

    def components(
        self, column: str | int, given: Mapping[Any, float] | None = None
    ) -> FunctionalPCA:
        """The functional principal components of `curves`, with this model's settings."""
        curves = self.curves(column, given, max(101, 2 * self.n_basis + 1)).dropna()
        options = {name: getattr(self, name) for name in ("n_basis", "robust", "sparse", "bound")}
        return FunctionalPCA(min(self.n_layers_, len(curves) - 1) or 1, **options).fit(curves)

    def summary(self) -> Findings:
        """How the density moved, in words and tables."""
        check_is_fitted(self)
        return describe_layers(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check(self) -> None:
        self._check_binning()
        check_variants(self.robust, self.sparse, self.bound)
        check_count("n_basis", self.n_basis, least=4)
        if self.n_layers is not None:
            check_count("n_layers", self.n_layers)

    def _start(self, X: Any, y: Any, weights: Any, growing: bool) -> Self:
        self._check()
        data = prepare(X, None, weights, labels={PERIOD: y}, dummies=False)
        dimensions = check_dimensions(data.feature_names, MAX_COLUMNS, self.bins)
        bins = partial(estimate.simonoff_bins, dimensions, self.bins, self.smoother)
        periods = len(data.levels(PERIOD))
        return self._fit_rows(data, self._bin(data, lambda rows: bins(rows / periods), growing))

    def _fit_rows(self, data: Dataset, binned: Binned) -> Self:
        counts = np.array([binned.counts(group) for group in range(len(binned.groups))])
        axes = binned.axes
        slicings = [common_slicing(counts, axis, j, self.bins) for j, axis in enumerate(axes)]
        # Years come from files as floats, and 2021 should not read 2021.0.
        whole = all(isinstance(group, float) and group % 1 == 0 for group in binned.groups)
        periods = list(map(int, binned.groups)) if whole else binned.groups
        self._solve(periods, counts, axes, slicings, [True] * len(axes))
        self._remember(data)
        self._binned = binned
        self.categories_ = [None] * len(axes)
        self.period_name_ = self.scores_.index.name = data.layout.labels[PERIOD].name
        self.remarks_ += binned.all_remarks()
        return self

    def _solve(
        self,
        periods: Sequence[Any],
        counts: Floats,
        axes: tuple[Axis, ...],
        slicings: Sequence[Slicing],
        ordered: Sequence[bool],
    ) -> None:
        rows = counts.reshape(len(counts), -1).sum(axis=1)
        enough = rows > FEWEST_ROWS - 1e-6
        index = pd.Index(periods, name=PERIOD, tupleize_cols=False)
        small, index, counts, rows = index[~enough], index[enough], counts[enough], rows[enough]
        count = self._count(len(index), counts.size)
        smoothers = [self.smoother if own else "aitchison-aitken" for own in ordered]
        pairs = zip(axes, ordered, strict=True)
        bases = [axis_basis(axis, self.n_basis if own else axis.size) for axis, own in pairs]
        metric = [cell_weights(axis) for axis in axes]
        sparsity = Sparsity(self.bound, len(index)) if self.sparse else None
        rng = np.random.default_rng(seed_from(self.random_state))
        with single_threaded_blas():
            families = Families.of(counts, slicings, smoothers)
            weights: Floats = np.ones(len(index))
            if self.robust:
                weights = decomposition.period_weights(families, bases)
            found = decomposition.signed_layers(families, bases, weights, count, sparsity)
            if (count := len(found.layers)) == 0:
                raise InputError("All periods have the same counts, so there are no layers.")
            squared = decomposition.squared_layers(
                families, bases, metric, weights, count, sparsity
            )
            left = decomposition.unexplained(found, metric, weights)
            noise = decomposition.sampling_variance(
                found.densities, rows, slicings, smoothers, metric, weights, rng
            )
        self.axes_, self.cells_ = axes, [axis.cells for axis in axes]
        self.bins_ = [own.slices(axis.main) for own, axis in zip(slicings, axes, strict=True)]
        self.periods_, self.n_layers_ = index.tolist(), count
        self.densities_, self.base_, self.layers_ = found.densities, found.base, found.layers
        self.remainder_ = found.densities - found.base - found.layers.sum(axis=0)
        slopes = found.scores * (weights / weights.sum())[:, None]
        self.contrasts_ = np.einsum("tj,jt...->j...", slopes, found.layers)
        self.squared_layers_ = squared
        self.scores_ = pd.DataFrame(found.scores, index, [f"layer{j + 1}" for j in range(count)])
        self.explained_ratio_, self.noise_share_ = -np.diff(left) / left[0], min(noise / left[0], 1)
        self.period_rows_, self.period_weights_ = pd.Series(rows, index), pd.Series(weights, index)
        self.outlying_periods_ = index[weights < OUTLYING_WEIGHT].tolist()
        self.remarks_: tuple[str, ...] = ()
        if len(small):
            self.remarks_ = (
                f"Left out {counted(len(small), 'period')} with under {FEWEST_ROWS} rows: "
                f"{listing(small)}.",
            )

    def _count(self, periods: int, cells: int) -> int:
        """The number of layers, after checking that the periods allow it."""
        fewest = FEWEST_CURVES if self.robust else 2
        if periods < fewest:
            raise InputError(
                f"{'Robust layers' if self.robust else 'Layers'} need at least {fewest} periods "
                f"with {FEWEST_ROWS} rows or more; the data have {periods}."
            )
        count = self.n_layers or min(2, periods - 1)
        if count >= periods:
            raise InputError(f"{periods} periods have at most {counted(periods - 1, 'layer')}.")
        if count * cells > MAX_LAYER_CELLS:
            raise LimitError(
                f"{count} layers of all periods have {count * cells:,} cells; the limit is "
                f"{MAX_LAYER_CELLS:,}. Ask for fewer layers."
            )
        return count
