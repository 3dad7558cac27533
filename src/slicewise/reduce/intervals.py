"""From SIR's variances to standard errors and intervals, or to NaN where none is valid."""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats
from slicewise.errors import check_share
from slicewise.reduce.design import Design, quantile
from slicewise.reduce.influence import Variances
from slicewise.reduce.sliced import Sliced

# With normal predictors a term is a quadratic in normal scores, whose kurtosis is at most 15.
_NORMAL_KURTOSIS = 15.0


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


@dataclass(frozen=True)
class SquaredCorrelations(Estimates):
    """Eigenvalues, whose intervals are formed on Fisher's scale. `centres` are bias-corrected."""

    raw: Floats | float = 0.0

    def interval(self, level: float) -> Floats:
        raw = np.where(np.isnan(self.errors), np.nan, self.raw)
        centres = np.arctanh(np.sqrt(np.where(np.isnan(raw), np.nan, np.maximum(self.centres, 0))))
        errors = self.errors / (2 * np.sqrt(raw) * (1 - raw))
        ends = Estimates(centres, errors, self.degrees_of_freedom).interval(level)
        return np.tanh(np.maximum(ends, 0)) ** 2


@dataclass(frozen=True)
class Uncertainty:
    """Of the eigenvalues, of Ψ₁, Ψ₂, … and of the coefficients (K × d)."""

    eigenvalues: Estimates
    explained: Estimates
    coefficients: Estimates


def small_sample_factor(sliced: Sliced, design_effect: float) -> float:
    """κ: the share of rows left after fitting the columns and the slices, inverted."""
    used = (sliced.whitening.rank + len(sliced.slices) - 3) * design_effect
    return sliced.total / max(sliced.total - used, 3.0)


def sir_uncertainty(
    values: Floats,
    components: Floats,
    variances: Variances | None,
    *,
    total: float,
    factor: float,
    corrected_trace: float,
    design: Design,
) -> Uncertainty:
    """`variances` covers the significant directions; the others get no standard error."""
    corrected = 1 - factor * (1 - values)
    explained = np.cumsum(corrected) / corrected_trace if corrected_trace > 0 else values * np.nan
    value_errors, explained_errors = np.full((2, len(values)), np.nan)
    coefficient_errors = np.full(components.shape, np.nan)
    degrees = np.full(len(values), design.degrees_of_freedom)
    if variances is not None:
        count, covariance = len(variances.kurtosis), factor * variances.values
        errors = np.sqrt(np.diag(covariance)[:count])
        value_errors[:count] = np.where(values[:count] < 1 - 1e-9, errors, np.nan)
        degrees[:count] = np.minimum(degrees[:count], _tail_degrees(variances.kurtosis, total))
        for k in range(count - 1 if corrected_trace > 0 else 0):
            gradient = np.append(np.arange(count) <= k, -explained[k]) / corrected_trace
            explained_errors[k] = np.sqrt(gradient @ covariance @ gradient)
        shown = np.flatnonzero(_separated(values, covariance[:count, :count])[: len(components)])
        coefficient_errors[shown] = np.sqrt(factor * np.maximum(variances.coefficients[shown], 0))
    return Uncertainty(
        SquaredCorrelations(corrected, value_errors, degrees, values),
        Estimates(explained, explained_errors, design.degrees_of_freedom),
        Estimates(components, coefficient_errors, design.degrees_of_freedom),
    )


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
