"""The estimator of a joint density."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin, clone
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding
from slicewise.data.loop import single_threaded_blas
from slicewise.data.names import listing
from slicewise.data.prepare import prepare
from slicewise.density import estimate
from slicewise.density.binning import Binned, check_dimensions, without_years
from slicewise.density.describe_density import describe_density
from slicewise.density.frames import grid_frame, modes_table, point_masses
from slicewise.density.gridded import GridEstimator
from slicewise.density.modes import find_modes, least_strength
from slicewise.density.surface import Surface
from slicewise.errors import InputError, check_choice, check_count, check_not_negative
from slicewise.findings import Findings
from slicewise.summaries.sampling import seed_from

# The grid of a first batch is as fine as this many rows would need.
_ROWS_TO_COME = 1e4


class BinnedDensity(DensityMixin, GridEstimator):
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
    weight_kind : {"auto", "frequency", "sampling"}, default "auto"
        What `sample_weight` means. The scale of sampling weights changes nothing. "auto"
        takes whole numbers as frequencies, and others as sampling weights.
    min_strength : float, optional
        The least strength of a lesser mode. By default one that chance seldom gives; 0 lists
        every peak that holds half a row.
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
    counts_ : ndarray or None
        The rows, or their weight, in each cell; None for a marginal or conditional density.
    cells_ : list of ndarray
        For each column, the lower and upper end of each cell.
    method_ : str
        ``"splines"`` or ``"simonoff"``.
    bins_ : int
        Bins per column, or slices for ``"simonoff"``.
    effective_rows_ : float
        The number of equally weighted rows that the data are worth.
    """

    not_exported = ("surface_", "axes_", "counts_")

    def __init__(
        self,
        method: str = "auto",
        *,
        bins: int | None = None,
        smoother: str = "gaussian",
        bounds: Any = None,
        weight_kind: str = "auto",
        min_strength: float | None = None,
        random_state: Any = 0,
    ):
        self.method = method
        self.bins = bins
        self.smoother = smoother
        self.bounds = bounds
        self.weight_kind = weight_kind
        self.min_strength = min_strength
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the density of the numeric columns of `X`. `y` is ignored."""
        return self._start(X, sample_weight, growing=False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The first batch fixes the grid, which reaches out to any finite `bounds`."""
        if not hasattr(self, "surface_"):
            return self._start(X, sample_weight, growing=True)
        return self._estimate(*self._add_batch(X, sample_weight))

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row: −inf outside declared bounds, NaN if incomplete.

        In a row at a point mass, that column contributes its probability, as in a Tobit model.
        """
        check_is_fitted(self)
        return self._apply(self.surface_.log_density, X)

    def score(self, X: Any, y: Any = None) -> float:
        """The log likelihood of the complete rows."""
        return float(np.nansum(self.score_samples(X)))

    def evaluate(self, *values: Any) -> Floats:
        """The density, apart from point masses, at each combination of one vector per column."""
        grid = self._checked_grid(values)
        return self.surface_.on_grid(grid)

    def to_frame(self, points: int | None = None) -> pd.DataFrame:
        """The density on a grid, one row per point. By default the grid has about 10,000."""
        grid = self._grid_for_frame(points)
        return grid_frame(self.feature_names_, grid, {"density": self.evaluate(*grid)})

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
        values = self._given(given)
        surface, share, terms = self.surface_, 1.0, []
        for position, value in sorted(values.items(), reverse=True):
            axis = surface.axes[position]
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
        """The modes and quantiles, in words and tables."""
        check_is_fitted(self)
        return describe_density(self)

    def _start(self, X: Any, weights: Any, growing: bool) -> Self:
        check_choice("method", self.method, ("auto", "simonoff"))
        self._check_binning()
        if self.min_strength is not None:
            check_not_negative("min_strength", self.min_strength)
        data = without_years(prepare(X, None, weights, dummies=False))
        dimensions = check_dimensions(data.feature_names, estimate.MAX_DIMENSIONS, self.bins)

        def bins_for(rows: float) -> int:
            rows = max(rows, _ROWS_TO_COME * growing)
            if self._uses_splines(dimensions):
                return self.bins or estimate.default_bins(rows, dimensions)
            return estimate.simonoff_bins(dimensions, self.bins, self.smoother, rows)

        return self._estimate(data, self._bin(data, bins_for, growing))

    def _uses_splines(self, dimensions: int) -> bool:
        return self.method == "auto" and dimensions <= estimate.MAX_SPLINE_DIMENSIONS

    def _estimate(self, data: Dataset, binned: Binned) -> Self:
        counts, axes, converged = binned.counts(), binned.axes, True
        with single_threaded_blas():
            if self._uses_splines(len(axes)):
                probabilities, converged = estimate.by_splines(counts, axes)
                self.method_, self.bins_ = "splines", axes[0].pieces[axes[0].main].size
            else:
                slicings = estimate.slicings_for(counts, axes, self.bins)
                probabilities = estimate.by_simonoff(counts, slicings, self.smoother)
                self.method_, self.bins_ = "simonoff", slicings[0].slices(axes[0].main)
        self._remember(data)
        self._binned = binned
        self.remarks_ = binned.all_remarks()
        if not converged:
            self.remarks_ += ("The choice of smoothing did not fully settle.",)
        rows = float(counts.sum())
        surface = Surface(axes, estimate.with_background(probabilities, axes, rows))
        return self._adopt(surface, rows, binned.cells.counts[0])

    def _adopt(self, surface: Surface, rows: float, counts: Floats | None) -> Self:
        self.surface_, self.axes_, self.effective_rows_ = surface, surface.axes, rows
        self.probabilities_, self.counts_ = surface.probabilities, counts
        self.cells_ = [axis.cells for axis in surface.axes]
        least = self.min_strength
        if least is None:
            least = least_strength(self.method_ == "splines", rows)
        self.modes_ = modes_table(find_modes(surface, rows, least), self.feature_names_)
        self.point_masses_ = point_masses(surface)
        return self

    def _derived(self, keep: Sequence[int], surface: Surface, rows: float) -> "BinnedDensity":
        if not keep:
            raise InputError("At least one column must be left.")
        other = clone(self)
        other.method_, other.bins_ = self.method_, self.bins_
        return derived_density(other, self, keep, surface, rows)


def derived_density(
    model: BinnedDensity, source: GridEstimator, keep: Sequence[int], surface: Surface, rows: float
) -> BinnedDensity:
    """Make `model` the density `surface` of the columns `keep` of a fitted `source`."""
    terms = tuple(source.encoding_.terms[j] for j in keep)
    model.encoding_ = Encoding(terms, source.encoding_.named)
    model.feature_names_, model.n_features_in_ = model.encoding_.feature_names, len(keep)
    model.data_notes_, model.n_rows_ = source.data_notes_, source.n_rows_
    model.bounds = [axis.support for axis in surface.axes]
    model.remarks_, model._binned = source.remarks_, None
    return model._adopt(surface, rows, None)
