"""From SIR's variances to standard errors and intervals, or to NaN where none is valid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from slicewise.arrays import Floats
from slicewise.errors import check_share
from slicewise.reduce.design import Design, quantile
from slicewise.reduce.influence import Variances
from slicewise.reduce.matrix import corrected_trace
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.spectrum import Spectrum

# With normal predictors a term is a quadratic in normal scores, whose kurtosis is at most 15.
_NORMAL_KURTOSIS = 15.0
# Rows beyond a sample's largest weigh about as much as one that so many samples hold once.
_SAMPLES_PER_FAR_ROW = 4


@dataclass(frozen=True)
class Estimates:
    """Centres and standard errors of like shape, with Student's degrees of freedom."""

    centres: Floats
    errors: Floats
    degrees_of_freedom: Floats | float = np.inf

    def interval(self, level: float) -> Floats:
        """Lower and upper ends, along a new last axis."""
        check_share("level", level)
        reach = quantile(level, self.degrees_of_freedom) * self.errors
        return np.stack([self.centres - reach, self.centres + reach], axis=-1)

    def with_freedom(self, by_column: Floats) -> "Estimates":
        """With each column's own degrees of freedom, and no errors where those are NaN."""
        errors = np.where(np.isnan(by_column), np.nan, self.errors)
        return Estimates(self.centres, errors, np.fmin(by_column, self.degrees_of_freedom))


@dataclass(frozen=True)
class SquaredCorrelations(Estimates):
    """Eigenvalues, whose intervals are formed on Fisher's scale. `centres` are bias-corrected.

    `unseen` is how much lower each might be for far rows that the sample lacks.
    """

    raw: Floats | float = 0.0
    unseen: Floats | float = 0.0

    def interval(self, level: float) -> Floats:
        raw = np.where(np.isnan(self.errors), np.nan, self.raw)
        centres = np.arctanh(np.sqrt(np.where(np.isnan(raw), np.nan, np.maximum(self.centres, 0))))
        slopes = 1 / (2 * np.sqrt(raw) * (1 - raw))
        ends = Estimates(centres, slopes * self.errors, self.degrees_of_freedom).interval(level)
        # Student's quantile answers far rows that the sample has, so the two are not added.
        lowered = centres - slopes * (quantile(level) * self.errors + self.unseen)
        ends[:, 0] = np.minimum(ends[:, 0], lowered)
        return np.tanh(np.maximum(ends, 0)) ** 2


@dataclass(frozen=True)
class Uncertainty:
    """Of the eigenvalues, of Ψ₁, Ψ₂, … and of the coefficients (K × d)."""

    eigenvalues: Estimates
    explained: Estimates
    coefficients: Estimates


def small_sample_factor(sliced: Sliced, design_effect: float, along: Floats | float = 0.0) -> Any:
    """κ: the share of rows left after fitting the columns and the slices, inverted.

    Weights and clusters make each cost `design_effect` rows. A column costs more where the design
    effect `along` a direction is larger: clusters share a trend more than a single slice.
    """
    columns = sliced.whitening.rank - 1
    used = columns * np.maximum(along, design_effect) + (len(sliced.slices) - 2) * design_effect
    return sliced.total / np.maximum(sliced.total - used, 3.0)


def sir_uncertainty(
    sliced: Sliced,
    spectrum: Spectrum,
    components: Floats,
    variances: Variances | None,
    design: Design,
    design_effect: float,
) -> Uncertainty:
    """`variances` covers the significant directions; the others get no standard error."""
    values, trace = spectrum.values, corrected_trace(sliced, spectrum.values, design_effect)
    along, unseen = np.zeros((2, len(values)))
    restoring = 1 / (1 - sliced.cluster_leverage)
    if variances is not None:
        along[: len(variances.design_effects)] = (
            restoring * variances.design_effects / design.inflation
        )
    factors = small_sample_factor(sliced, design_effect, along)
    corrected = 1 - factors * (1 - values)
    explained = np.cumsum(corrected) / trace if trace > 0 else values * np.nan
    value_errors, explained_errors = np.full((2, len(values)), np.nan)
    coefficient_errors = np.full(components.shape, np.nan)
    degrees = np.full(len(values), design.degrees_of_freedom)
    if variances is not None:
        count = len(variances.coefficients)
        # All three allow for the fit, and the variances have the inflation for series already.
        growth = np.maximum(np.append(factors[:count], factors[0]), restoring) / design.inflation
        roots = np.sqrt(np.maximum(growth, 1))
        covariance = roots[:, None] * variances.values * roots
        errors = np.sqrt(np.diag(covariance)[:count])
        value_errors[:count] = np.where(values[:count] < 1 - 1e-9, errors, np.nan)
        tails = _tail_degrees(variances.term_kurtosis, sliced.total)
        degrees[:count] = np.minimum(degrees[:count], tails)
        unseen[:count] = _far_row_effects(sliced, spectrum, variances.index_kurtosis)
        for k in range(count - 1 if trace > 0 else 0):
            gradient = np.append(np.arange(count) <= k, -explained[k]) / trace
            explained_errors[k] = np.sqrt(gradient @ covariance @ gradient)
        shown = np.flatnonzero(_separated(values, covariance[:count, :count])[: len(components)])
        spreads = np.sqrt(np.maximum(variances.coefficients[shown], 0))
        coefficient_errors[shown] = roots[shown, None] * spreads
    return Uncertainty(
        SquaredCorrelations(corrected, value_errors, degrees, values, unseen),
        Estimates(explained, explained_errors, design.degrees_of_freedom),
        Estimates(components, coefficient_errors, design.degrees_of_freedom),
    )


def _far_row_effects(sliced: Sliced, spectrum: Spectrum, kurtosis: Floats) -> Floats:
    """How much one more far row would lower the eigenvalue of each heavy-tailed index.

    Such a row adds to the index's variance, and hardly to that of the slices' means. A sample
    without one has too high an eigenvalue and too small a standard error. The row's size comes
    from the Student law that has the index's kurtosis.
    """
    total, count = sliced.total, len(kurtosis)
    heavy = kurtosis - 3 > 2 * np.sqrt(24 / total)
    if not heavy.any():
        return np.zeros(count)
    degrees = 4 + 6 / np.where(heavy, kurtosis - 3, 1)
    far = -special.stdtrit(degrees, 0.5 / (_SAMPLES_PER_FAR_ROW * total)) * np.sqrt(1 - 2 / degrees)
    outermost = np.abs(sliced.means @ spectrum.vectors[:, :count]).max(axis=0)
    loss = spectrum.values[:count] * far**2 - outermost * (2 * far - outermost)
    return heavy * np.maximum(loss, 0) / total


def _tail_degrees(kurtosis: Floats, total: float) -> Floats:
    """Student's degrees of freedom for a variance that a few rows dominate."""
    return np.maximum(total / np.maximum(kurtosis - _NORMAL_KURTOSIS, 1e-300 * total), 2.0)


def _separated(values: Floats, covariance: Floats) -> np.ndarray:
    """Whether each eigenvalue stands clear of its significant neighbours.

    Directions that share an eigenvalue are determined only together, as a plane.
    """
    steps = np.diff(np.eye(len(covariance)), axis=0)
    errors = np.sqrt(np.maximum(np.diag(steps @ covariance @ steps.T), 0))
    clear = -np.diff(values[: len(covariance)]) > np.maximum(2.5 * errors, 1e-9)
    return np.append(clear, True) & np.append(True, clear)
