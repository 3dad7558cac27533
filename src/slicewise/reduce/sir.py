"""Sliced inverse regression, with tests and intervals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.errors import InputError, check_count
from slicewise.reduce import matrix, split
from slicewise.reduce.dimension import sir_dimension_test
from slicewise.reduce.family.incremental import Incremental
from slicewise.reduce.influence import influence_variances
from slicewise.reduce.intervals import Uncertainty, sir_uncertainty, small_sample_factor
from slicewise.reduce.kernels import sir_kernel
from slicewise.reduce.problem import Problem
from slicewise.reduce.sliced import Sliced, summarise_slices
from slicewise.reduce.slicing import slice_response
from slicewise.reduce.spectrum import Spectrum, decompose, slice_trend
from slicewise.summaries.sampling import seed_from


class SIR(Incremental):
    """Sliced inverse regression: the combinations of columns that drive a response.

    The rows are cut into slices by the response. The directions are those along which the slices'
    means differ most, against the predictors' own spread. SIR cannot see a link that is symmetric
    in an index, such as y = x²; `IndexRegressor` and `DirectionalRegression` can.

    Parameters
    ----------
    n_components : "auto", int or float
        The number of directions: chosen by the dimension test at 5%, given, or the fewest that
        reach this share of the eigenvalues.
    n_slices : int
        The number of slices. Ties, or very few rows, can leave fewer. A categorical response, or
        one with no more values than this, is its own slices.
    inference : bool
        Whether to take the second pass that standard errors need. The test needs none.
    slice_size : int, optional
        Rows per slice, in place of `n_slices`.
    cuts : sequence of float, optional
        The slices' upper ends, in place of sample quantiles.
    weight_kind : "auto", "frequency" or "sampling"
        What `sample_weight` means. The scale of sampling weights changes nothing. "auto"
        takes whole numbers as frequencies, and others as sampling weights.
    normal_scores : bool
        Whether to replace skewed predictors by their normal scores.
    split : bool
        Kötter's variant, with the covariance from one random half and the slices from the other.
        It is much noisier than the default, and has intervals for the eigenvalues only.
    element_covariance : bool
        Whether to compute `matrix_covariance_`, for up to 40 columns.
    random_state : int
        The seed of the split.

    Attributes
    ----------
    components_ : array (K, d)
        The directions, in the columns' own units, each scaled to an index of variance 1 that rises
        with the response. For classes, the largest standardised coefficient is positive.
    eigenvalues_, corrected_eigenvalues_, explained_ratio_ : array
        All eigenvalues, descending; the same less their bias; and their shares.
    eigenvalue_se_, component_se_, explained_se_ : array
        Standard errors of the eigenvalues, the coefficients and the cumulative shares Ψ. They are
        NaN where none is valid: past the tested dimension, and for the coefficients of directions
        whose eigenvalues are too close to tell apart.
    dimension_test_ : DataFrame
        The test of each dimension against a larger one, with Li's χ² test beside it.
    n_components_, n_significant_ : int
        The directions kept, and those that the test finds.
    n_slices_, cuts_, slice_sizes_
        The slices that were used.
    matrix_covariance_ : array
        The covariance of the upper triangle of `matrix_`, row by row, if it was asked for.
    """

    title = "Sliced inverse regression"

    def __init__(
        self,
        n_components: int | float | str = "auto",
        n_slices: int = 10,
        inference: bool = True,
        *,
        slice_size: int | None = None,
        cuts: Sequence[float] | None = None,
        weight_kind: str = "auto",
        normal_scores: bool = False,
        split: bool = False,
        element_covariance: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.inference = inference
        self.slice_size = slice_size
        self.cuts = cuts
        self.weight_kind = weight_kind
        self.normal_scores = normal_scores
        self.split = split
        self.element_covariance = element_covariance
        self.random_state = random_state

    def eigenvalue_interval(self, level: float = 0.95) -> Floats:
        """Lower and upper ends for each eigenvalue of the sliced response; NaN if none is valid."""
        check_is_fitted(self)
        return self._uncertainty.eigenvalues.interval(level)

    def explained_interval(self, level: float = 0.95) -> Floats:
        """Lower and upper ends for Ψ₁, Ψ₂, …; NaN from the tested dimension on."""
        check_is_fitted(self)
        return np.clip(self._uncertainty.explained.interval(level), 0, 1)

    def component_interval(self, level: float = 0.95) -> Floats:
        """Lower and upper ends for each coefficient (K × d × 2); NaN if none is valid."""
        check_is_fitted(self)
        return self._uncertainty.coefficients.interval(level)

    @property
    def matrix_(self) -> Floats:
        """Kötter's V = Σ^(−1/2) M Σ^(−1/2), over the columns that were kept."""
        return matrix.kotter_matrix(self._sliced)

    @property
    def corrected_matrix_(self) -> Floats:
        """V*: the same, less the noise in the slices' means."""
        return matrix.kotter_matrix(self._sliced, self._design_effect)

    def _fit(self, problem: Problem) -> None:
        data, design = problem.data, problem.design
        if self.split:
            if self.element_covariance:
                raise InputError("element_covariance is for the whole sample; leave split off.")
            halves = split.halves(data, design, seed_from(self.random_state))
            data = halves[1]
        problem.check_long()
        slices = slice_response(data, self.n_slices, self.slice_size, self._checked_cuts())
        windows = self.inference or self.element_covariance
        sliced = summarise_slices(data, slices, design, windows=windows)
        if not self.split:
            self._solve(problem, sliced, self.inference)
            return
        crossed, first = split.whitened_by(halves[0], sliced)
        spectrum = self._solve(problem, sliced, False, crossed)
        count = self.n_significant_ if self.inference else 0
        eigenvalues = split.split_eigenvalues(halves, first, crossed, spectrum, count, design)
        self._keep_uncertainty(replace(self._uncertainty, eigenvalues=eigenvalues))

    def _solve(
        self, problem: Problem, sliced: Sliced, inference: bool, crossed: Sliced | None = None
    ) -> Spectrum:
        """Set every attribute from the first pass. `crossed` has the other half's covariance."""
        data, design = problem.data, problem.design
        sliced.check_enough_rows()
        spectrum = sir_spectrum(sliced)
        test = sir_dimension_test(sliced, spectrum, design)
        if crossed is not None:
            sliced, spectrum = crossed, sir_spectrum(crossed)
        values, significant = spectrum.values, test.dimension
        count = self._count(values, min(len(values), len(sliced.slices) - 1), significant)
        components = spectrum.directions(count)
        self._keep(problem, sliced.whitening, components, values, test.table, significant)
        self._sliced = replace(sliced, clusters=None, noise=None)
        self._design_effect = test.design_effect
        self.n_slices_, self.slice_sizes_ = len(sliced.slices), sliced.counts
        self.cuts_ = sliced.slices.cuts if sliced.slices.ordered else None

        variances = None
        if inference and significant:
            variances = influence_variances(problem, sliced, spectrum, significant)
            if variances.n_sampled:
                self.data_notes_ = self.data_notes_.remarking(
                    "The estimates use all rows; their standard errors were computed from a seeded "
                    f"sample of {variances.n_sampled:,}."
                )
        found = sir_uncertainty(sliced, spectrum, components, variances, design, test.design_effect)
        self.narrow_columns_ = problem.narrow_columns if variances else []
        if variances:
            own = found.coefficients.with_freedom(problem.column_freedom)
            found = replace(found, coefficients=own)
        self._keep_uncertainty(found)
        if self.element_covariance:
            factor = small_sample_factor(sliced, test.design_effect)
            self.matrix_covariance_ = factor * matrix.element_covariance(data, sliced, design)
        return spectrum

    def _keep_uncertainty(self, uncertainty: Uncertainty) -> None:
        for name in self.rare_columns_:
            uncertainty.coefficients.errors[:, self.feature_names_.index(name)] = np.nan
        self._uncertainty = uncertainty
        self.corrected_eigenvalues_ = uncertainty.eigenvalues.centres
        self.eigenvalue_se_ = uncertainty.eigenvalues.errors
        self.explained_se_ = uncertainty.explained.errors
        self.component_se_ = uncertainty.coefficients.errors

    def _checked_cuts(self) -> Floats | None:
        check_count("n_slices", self.n_slices, least=2)
        if self.slice_size is not None:
            check_count("slice_size", self.slice_size, least=2)
        if self.cuts is None:
            return None
        cuts = np.asarray(self.cuts, dtype=float)
        if cuts.ndim != 1 or not len(cuts) or not (np.diff(cuts, prepend=-np.inf) > 0).all():
            raise InputError(f"cuts must be rising numbers; got {self.cuts!r}.")
        return cuts


def sir_spectrum(sliced: Sliced) -> Spectrum:
    """SIR's solution, with the eigenvalues that the number of slices forces to 0 set to 0."""
    spectrum = decompose(sir_kernel(sliced), sliced.whitening, slice_trend(sliced))
    possible = np.arange(len(spectrum.values)) < len(sliced.slices) - 1
    return replace(spectrum, values=np.maximum(spectrum.values, 0) * possible)
