"""The estimator of a joint density."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin, clone
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding
from slicewise.data.loop import single_threaded_blas
from slicewise.data.names import find_column, listing
from slicewise.density import estimate
from slicewise.density.binning import FEWER_CELLS, WEIGHTINGS, Binned, bin_rows
from slicewise.density.modes import find_modes
from slicewise.density.simonoff import slice_count
from slicewise.density.smoothers import SMOOTHERS
from slicewise.density.surface import Surface
from slicewise.density.wording import describe_density, grid_remarks, modes_table, point_masses
from slicewise.errors import InputError, LimitError, check_choice, check_count
from slicewise.estimator import TableEstimator
from slicewise.findings import Findings
from slicewise.summaries.bins import check_cells, count_bins
from slicewise.summaries.sampling import seed_from

# Rows that arrive later may fall outside the first batch's grid; past this share that is an error.
_MOST_OFF_GRID = 0.02


class BinnedDensity(DensityMixin, TableEstimator):
    """The joint density of up to five columns, from counts in bins.

    Long tails, far outliers, distant clusters, rounded values and masses of one exact value are
    found in the data and allowed for. The log density is finite on the whole support.

    Parameters
    ----------
    method : {"auto", "simonoff"}
        ``"auto"`` fits the log density with penalised splines, up to three columns.
        ``"simonoff"`` combines smoothed marginal and conditional densities.
    bins : int, optional
        Bins per column. For ``"simonoff"`` these are the slices on which it conditions, by
        default 1.5 n^(2/7) for two columns.
    smoother : str
        How ``"simonoff"`` smooths each line of counts: a method of `smooth_counts`.
    bounds : pair, list of pairs or dict, optional
        The support: ``(0, None)`` for all columns, or ``{"rate": (0, 100)}``.
    weighting : {"auto", "frequency", "sampling"}
        Whether a weight is a number of repeats, or a sampling weight whose scale means nothing.
        ``"auto"`` takes small whole numbers, and tabulated counts, as repeats.
    random_state : int
        Seeds the sample that places the bins of a large table, and `sample`.

    Attributes
    ----------
    modes_ : DataFrame
        Each mode's place, density, share of the probability and strength.
    point_masses_ : DataFrame
        Values with a probability of their own.
    probabilities_ : ndarray
        The probability of each cell. They sum to 1.
    cells_ : list of ndarray
        For each column, the lower and upper end of each cell.
    method_ : str
        ``"splines"`` or ``"simonoff"``.
    bins_ : int
        Bins per column, or slices for ``"simonoff"``.
    effective_rows_ : float
        The number of equally weighted rows that the data are worth.
    """

    not_exported = ("surface_", "binned_")

    def __init__(
        self,
        method: str = "auto",
        *,
        bins: int | None = None,
        smoother: str = "gaussian",
        bounds: Any = None,
        weighting: str = "auto",
        random_state: Any = 0,
    ):
        self.method = method
        self.bins = bins
        self.smoother = smoother
        self.bounds = bounds
        self.weighting = weighting
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the density of the numeric columns of `X`. `y` is ignored."""
        return self._estimate(self._bin(self._prepare(X, None, sample_weight, dummies=False)))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The first batch fixes the grid, which reaches out to any finite `bounds`."""
        if not hasattr(self, "binned_"):
            data = self._prepare(X, None, sample_weight, dummies=False)
            return self._estimate(self._bin(data, growing=True))
        data = self._prepare_batch(X, sample_weight)
        before = self.binned_
        cells, _ = count_bins(data, before.axes)
        binned = replace(before, cells=before.cells.merge(cells))
        inside = np.ix_(*(~axis.is_stray for axis in before.axes))
        off_grid = [1 - b.counts()[inside].sum() / b.counts().sum() for b in (before, binned)]
        if off_grid[1] > max(off_grid[0], _MOST_OFF_GRID):
            raise InputError(
                f"{off_grid[1]:.0%} of all rows would lie outside the first batch's grid. Give "
                "bounds that cover the rows to come, or fit all rows at once."
            )
        self._count_batch(data)
        return self._estimate(binned)

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row: −inf outside declared bounds, NaN if incomplete.

        In a row at a point mass, that column contributes its probability, as in a Tobit model.
        """
        check_is_fitted(self)
        return self._apply(self.surface_.log_density, X)

    def score(self, X: Any, y: Any = None) -> float:
        """The log likelihood of the complete rows."""
        return float(np.nansum(self.score_samples(X)))

    def grid(self, points: int = 128) -> list[Floats]:
        """For each column, values that cover the data, for `evaluate`."""
        check_is_fitted(self)
        check_count("points", points)
        check_cells([points], "Ask for fewer points.")
        return self.surface_.grid(points)

    def evaluate(self, *values: Any) -> Floats:
        """The density, apart from point masses, at each combination of one vector per column."""
        check_is_fitted(self)
        grid = [np.atleast_1d(np.asarray(own, dtype=np.float64)) for own in values]
        if len(grid) != len(self.feature_names_) or any(
            own.ndim != 1 or not np.isfinite(own).all() for own in grid
        ):
            names = listing(self.feature_names_)
            raise InputError(f"evaluate takes one vector of finite values for each of {names}.")
        check_cells([len(own) for own in grid], "Ask for fewer points.")
        return self.surface_.on_grid(grid)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Draw rows from the density, by default with the estimator's own seed."""
        check_is_fitted(self)
        check_count("n_samples", n_samples)
        seed = seed_from(self.random_state if random_state is None else random_state)
        return self.surface_.sample(n_samples, np.random.default_rng(seed))

    def marginal(self, columns: str | int | Sequence[str | int]) -> "BinnedDensity":
        """The density of some columns, by name or position, with the others integrated out."""
        wanted = [columns] if isinstance(columns, str | int | np.integer) else columns
        keep = list(dict.fromkeys(map(self._position, wanted)))
        return self._derived(keep, self.surface_.marginal(keep), self.effective_rows_)

    def conditional(self, given: Mapping[Any, float]) -> "BinnedDensity":
        """The density of the other columns where these have the given values."""
        values = {self._position(column): float(value) for column, value in given.items()}
        surface, share, terms = self.surface_, 1.0, []
        for position, value in sorted(values.items(), reverse=True):
            axis = surface.axes[position]
            if not (np.isfinite(value) and axis.support[0] <= value <= axis.support[1]):
                raise InputError(f"{axis.name} = {value:g} is outside the support.")
            surface = surface.section(position, value)
            # About a tenth of an axis informs the estimate at one value.
            share *= 1 if value in dict(axis.atoms) else axis.size / 10
            terms.append(f"{axis.name} = {value:g}")
        total = surface.probabilities.sum()
        keep = [j for j in range(len(self.feature_names_)) if j not in values]
        rows = self.effective_rows_ * min(total * share, 1)
        derived = self._derived(keep, Surface(surface.axes, surface.probabilities / total), rows)
        derived.data_notes_ = self.data_notes_.remarking(f"Given {listing(terms[::-1])}.")
        return derived

    def summary(self) -> Findings:
        check_is_fitted(self)
        return describe_density(self)

    def _bin(self, data: Dataset, growing: bool = False) -> Binned:
        check_choice("method", self.method, ("auto", "simonoff"))
        check_choice("smoother", self.smoother, SMOOTHERS)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        dimensions = check_dimensions(data, estimate.MAX_DIMENSIONS, self.bins)
        by_splines = self.method == "auto" and dimensions <= estimate.MAX_SPLINE_DIMENSIONS
        self.method_ = "splines" if by_splines else "simonoff"
        return bin_rows(
            data,
            partial(self._bins_for, dimensions, 1e4 if growing else 0),
            bounds=self.bounds,
            weighting=self.weighting,
            seed=seed_from(self.random_state),
            fill=growing,
        )

    def _bins_for(self, dimensions: int, least_rows: float, rows: float) -> int:
        bins = estimate.default_bins(max(rows, least_rows), dimensions)
        if self.method_ == "splines":
            return self.bins or bins
        if self.smoother == "local":
            bins = min(bins, 100)
        if dimensions > 3:
            return max(self.bins or 0, bins)
        return estimate.fine_bins(self.bins or min(slice_count(rows, dimensions), bins), bins)

    def _estimate(self, binned: Binned) -> Self:
        counts, axes = binned.counts(), binned.axes
        remarks = [*binned.remarks, *grid_remarks(axes, binned.cells.counts[0])]
        self.bins_ = axes[0].pieces[axes[0].main].size
        with single_threaded_blas():
            if self.method_ == "splines":
                probabilities, converged = estimate.by_splines(counts, axes)
                remarks += [] if converged else ["The choice of smoothing did not fully settle."]
            else:
                self.bins_ = self.bins or min(slice_count(counts.sum(), len(axes)), self.bins_)
                slicings = estimate.slicings_for(counts, axes, self.bins)
                probabilities = estimate.by_simonoff(counts, slicings, self.smoother)
        rows = float(counts.sum())
        self.binned_, self.remarks_ = binned, tuple(remarks)
        return self._adopt(Surface(axes, estimate.with_background(probabilities, axes, rows)), rows)

    def _adopt(self, surface: Surface, rows: float) -> Self:
        self.surface_, self.effective_rows_ = surface, rows
        self.probabilities_ = surface.probabilities
        self.cells_ = [axis.cells for axis in surface.axes]
        self.modes_: pd.DataFrame = modes_table(find_modes(surface, rows), self.feature_names_)
        self.point_masses_ = point_masses(surface)
        return self

    def _position(self, column: Any) -> int:
        check_is_fitted(self)
        names = self.feature_names_
        if isinstance(column, str):
            return names.index(find_column(column, names))
        if column not in range(len(names)):
            raise InputError(f"There is no column {column!r}; positions end at {len(names) - 1}.")
        return int(column)

    def _derived(self, keep: Sequence[int], surface: Surface, rows: float) -> "BinnedDensity":
        if not keep:
            raise InputError("At least one column must be left.")
        other = clone(self).set_params(bounds=[axis.support for axis in surface.axes])
        other.encoding_ = Encoding(
            tuple(self.encoding_.terms[j] for j in keep), self.encoding_.named
        )
        other.feature_names_, other.n_features_in_ = other.encoding_.feature_names, len(keep)
        for name in ("data_notes_", "n_rows_", "method_", "bins_", "remarks_"):
            setattr(other, name, getattr(self, name))
        return other._adopt(surface, rows)


def check_dimensions(data: Dataset, most: int, bins: int | None) -> int:
    """The number of columns, after refusing too many of them or of bins."""
    names = data.feature_names
    if len(names) > most:
        raise LimitError(
            f"This takes at most {most} columns, and the table has {len(names):,}: "
            f"{listing(names)}. Choose some with --columns, or slicewise.choose."
        )
    if bins is not None:
        check_count("bins", bins, least=2)
        check_cells([bins] * len(names), FEWER_CELLS)
    return len(names)
