"""Penalised Poisson likelihood for a table of counts, with the smoothing chosen from the data.

The fit maximises Σ (y η − exp η) − ½ Σ_j λ_j ‖Δ_j a‖², where η is a tensor product of local bases
with coefficients a, and Δ_j takes differences along axis j. Each λ_j maximises the Laplace
marginal likelihood, by the updates of Fellner and Schall.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpbtrf, dpbtrs

from slicewise.arrays import Bools, Floats
from slicewise.density.banded import TensorBasis, tensor_basis

_MOST_ROUNDS = 200
# A trace of a count spread over all cells gives even one occupied cell a finite maximum.
_PSEUDO_COUNT = 0.01
_LOG_STEP = 0.1
# Data outweigh the penalty by this factor somewhere: the knots, not the penalty, limit detail.
_KNOTS_BIND = 30.0


@dataclass(frozen=True)
class PoissonFit:
    """Expected counts, the strength λ on each axis, and the basis in which it applies."""

    expected: Floats
    strengths: Floats
    basis: TensorBasis
    converged: bool


def fit_poisson(
    counts: Floats,
    sizes: Sequence[int],
    order: int,
    *,
    possible: Bools | None = None,
    strengths: Floats | None = None,
) -> PoissonFit:
    """Fit with the first of `sizes`, basis functions per axis, that the data do not outgrow.

    Given `strengths` are kept. Cells that are not `possible` get exactly 0.
    """
    exposure = np.ones(counts.shape) if possible is None else possible.astype(float)
    tune = strengths is None
    counts = counts + exposure * ((_PSEUDO_COUNT if tune else 1e-9) / exposure.sum())
    fit = None
    for size in sizes:
        basis = tensor_basis(counts.shape, tuple(min(size, n) for n in counts.shape), order)
        if fit is None:
            start = None
            first = _first_strengths(counts, basis) if strengths is None else strengths
        elif basis.sizes == fit.basis.sizes or not _knots_bind(fit):
            break
        else:
            finer = _intervals(basis) / _intervals(fit.basis)
            start, first = fit.expected, fit.strengths * finer ** (2 * order) / finer.prod()
        fit = _Newton(counts, exposure, basis, first).run(start, tune)
    assert fit is not None
    return fit


class _Newton:
    """The state of one fit in one basis."""

    def __init__(self, counts: Floats, exposure: Floats, basis: TensorBasis, strengths: Floats):
        self.counts, self.exposure, self.basis = counts, exposure, basis
        self.totals = basis.project(counts)
        per_coefficient = counts.sum() / len(self.totals)
        # Past the upper limit rounding in the penalty would swamp the data.
        self.limits = 1e-4, max(per_coefficient * (1e11 if counts.ndim == 1 else 1e7), 1.0)
        self.strengths = strengths
        self.coefficients = np.full(len(self.totals), np.log(counts.sum() / exposure.sum()))
        self.expected = self._expected(self.coefficients)

    def run(self, start: Floats | None, tune: bool) -> PoissonFit:
        if start is not None:
            self._start_from(start)
        freedom: Floats = np.full(self.counts.ndim, np.inf)
        moves: Floats = np.zeros(self.counts.ndim)
        for _ in range(_MOST_ROUNDS):
            entries = self.basis.information(self.expected) + self.strengths @ self.basis.penalties
            factor = self._factor(entries)
            gradient = self.totals - self.basis.project(self.expected)
            gradient -= self.basis.pull(self.coefficients, self.strengths)
            step = dpbtrs(factor, gradient, lower=1)[0]
            gain = gradient @ step
            moved = self._advance(step, gain)
            if not tune:
                if gain < 1e-10 or not moved:
                    return self._result(True)
            elif gain < max(4.0, freedom.sum() / 4 if np.isfinite(freedom[0]) else 20) or not moved:
                former, freedom = freedom, self._freedom(entries, factor)
                if np.abs(freedom - former).max() < 0.05 + 0.005 * freedom.sum() and (
                    gain < 0.1 or not moved
                ):
                    return self._result(True)
                moves = self._retune(freedom, moves)
        return self._result(False)

    def _result(self, converged: bool) -> PoissonFit:
        return PoissonFit(self.expected, self.strengths, self.basis, converged)

    def _expected(self, coefficients: Floats) -> Floats:
        # The lower limit keeps clear of subnormal numbers, which are slow.
        return np.exp(self.basis.expand(coefficients).clip(-200, 200)) * self.exposure

    def _objective(self, coefficients: Floats, expected: Floats) -> float:
        penalty = self.strengths @ self.basis.roughness(coefficients) / 2
        return float(self.totals @ coefficients - expected.sum() - penalty)

    def _factor(self, entries: Floats) -> Floats:
        ridge = 1e-10
        while True:
            band = self.basis.band(entries)
            band[0] += ridge
            factor, failed = dpbtrf(band, lower=1, overwrite_ab=1)
            if not failed:
                return factor
            ridge *= 1000

    def _start_from(self, expected: Floats) -> None:
        """Begin at the weighted least-squares fit to the logarithm of an earlier estimate."""
        weights = expected + 1e-4 * expected.mean()
        entries = self.basis.information(weights) + self.strengths @ self.basis.penalties
        target = self.basis.project(weights * np.log(expected.clip(min=1e-80)))
        self._advance(dpbtrs(self._factor(entries), target, lower=1)[0] - self.coefficients, 1.0)

    def _advance(self, step: Floats, gain: float) -> bool:
        """Take the step, halved until the objective rises."""
        current = self._objective(self.coefficients, self.expected)
        for halvings in range(30):
            coefficients = self.coefficients + step / 2**halvings
            expected = self._expected(coefficients)
            if self._objective(coefficients, expected) >= current - 1e-13 * abs(current):
                self.coefficients, self.expected = coefficients, expected
                return gain / 2**halvings > 1e-12 * abs(current)
        return False

    def _freedom(self, entries: Floats, factor: Floats) -> Floats:
        """The degrees of freedom that each penalty leaves.

        The trace of H⁻¹λS is the derivative of log det H in log λ. One more banded factorisation
        gives it as a difference quotient, where the inverse would be dense.
        """
        slopes = []
        for strength, penalty in zip(self.strengths, self.basis.penalties, strict=True):
            stiffer = self._factor(entries + np.expm1(_LOG_STEP) * strength * penalty)
            slopes.append(2 * np.log(stiffer[0] / factor[0]).sum() / _LOG_STEP)
        return (self.basis.penalty_ranks(self.strengths, _LOG_STEP) - slopes).clip(min=1e-6)

    def _retune(self, freedom: Floats, former: Floats) -> Floats:
        """Update the strengths, and return the change in their logarithms."""
        roughness = self.strengths * self.basis.roughness(self.coefficients)
        moves = np.log(freedom / (roughness + 1e-12))
        # The plain update creeps; while it keeps its direction, momentum speeds it up.
        moves += 0.6 * former * (moves * former > 0) * np.minimum(np.abs(moves) * 5, 1)
        moves = moves.clip(-2.3, 2.3)
        self.strengths = (self.strengths * np.exp(moves)).clip(*self.limits)
        return moves


def _intervals(basis: TensorBasis) -> Floats:
    sizes = np.array(basis.sizes, dtype=float)
    return np.where(sizes == basis.cells, sizes, sizes - 3)


def _first_strengths(counts: Floats, basis: TensorBasis) -> Floats:
    """A start on the rough side, from which the updates do not overlook real detail."""
    intervals = _intervals(basis)
    reach = np.maximum(intervals / 25, 0.7)
    return min(counts.sum(), 1e4) / intervals.prod() * reach ** (2 * np.array(basis.orders))


def _knots_bind(fit: PoissonFit) -> bool:
    return bool(fit.basis.project(fit.expected).max() > _KNOTS_BIND * fit.strengths.min())
