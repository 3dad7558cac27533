"""Penalised Poisson likelihood for a table of counts, with the smoothing chosen from the data.

The fit maximises Σ (y η − exp η) − ½ Σ_j λ_j ‖Δ_j a‖², where η is a tensor product of local bases
with coefficients a, and Δ_j takes differences along axis j. Each λ_j maximises the Laplace
marginal likelihood, where the update of Fellner and Schall leaves it unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpbtrf, dpbtrs

from slicewise.arrays import Bools, Floats
from slicewise.density.banded import TensorBasis, refined, tensor_basis

_MOST_ROUNDS = 200
# A trace of a count spread over all cells gives even one occupied cell a finite maximum.
_PSEUDO_COUNT = 0.01
_LOG_STEP = 0.1
# Data outweigh the penalty by this factor somewhere: the knots, not the penalty, limit detail.
_KNOTS_BIND = 30.0
# On finer knots, the best strength lies about this far above the one that smooths alike.
_FINER_IS_STIFFER = 1.5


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

    Given `strengths` are kept, with the first size. Cells that are not `possible` get exactly 0.
    """
    exposure = np.ones(counts.shape) if possible is None else possible.astype(float)
    counts = counts + exposure * ((_PSEUDO_COUNT if strengths is None else 1e-9) / exposure.sum())
    shapes = dict.fromkeys(tuple(min(size, n) for n in counts.shape) for size in sizes)
    basis = tensor_basis(counts.shape, next(iter(shapes)), order)
    if strengths is not None:
        return _Newton(counts, exposure, basis, strengths).solve()
    newton = _Newton(counts, exposure, basis, _first_strengths(counts, basis))
    for shape in list(shapes)[1:]:
        fit = newton.tune(may_refine=True)
        if not newton.knots_bind():
            return fit
        basis = tensor_basis(counts.shape, shape, order)
        finer = _intervals(basis) / _intervals(fit.basis)
        alike = fit.strengths * finer ** (2 * order) / finer.prod()
        coarser, newton = newton, _Newton(counts, exposure, basis, _FINER_IS_STIFFER * alike)
        newton.start_from(coarser)
    return newton.tune(may_refine=False)


class _Newton:
    """The state of one fit in one basis."""

    def __init__(self, counts: Floats, exposure: Floats, basis: TensorBasis, strengths: Floats):
        self.exposure, self.basis, self.strengths = exposure, basis, strengths
        self.totals, rows = basis.project(counts), counts.sum()
        per_coefficient = rows / len(self.totals)
        # Past the upper limit rounding in the penalty would swamp the data.
        self.limits = 1e-4, max(per_coefficient * (1e11 if counts.ndim == 1 else 1e7), 1.0)
        # The start is the local mean count. A tenth of a row keeps empty stretches finite.
        room = basis.project(exposure) + 0.1 * exposure.sum() / rows
        self._move_to(np.log((self.totals + 0.1) / room))

    def solve(self) -> PoissonFit:
        """Fit at the given strengths."""
        for _ in range(_MOST_ROUNDS):
            if self._step() < 1e-10:
                return self._result(True)
        return self._result(False)

    def tune(self, may_refine: bool) -> PoissonFit:
        """Fit, and choose the strengths; only roughly if finer knots are sure to follow."""
        self.strengths = self.strengths.clip(*self.limits)
        secant, near = _Secant(len(self.strengths)), 20.0
        for _ in range(_MOST_ROUNDS):
            if (gain := self._step()) >= near:
                continue
            freedom, before = self._freedom(), self.strengths
            updates = np.log(freedom / (before * self.roughness + 1e-12))
            after = (before * np.exp(secant.moves(np.log(before), updates))).clip(*self.limits)
            moves, total = np.abs(np.log(after / before)), freedom.sum()
            # About the degrees of freedom that the move would add or take away.
            change = (moves * np.minimum(freedom, 1 + freedom / 5)).max()
            if change < 0.1 + 0.01 * total and gain < max(0.5, total / 40):
                return self._result(True)
            self.strengths, near = after, max(4.0, total / 4)
            if may_refine and moves.max() < 1.2 and self.knots_bind(margin=3):
                return self._result(True)
        return self._result(False)

    def knots_bind(self, margin: float = 1.0) -> bool:
        weight = self.basis.project(self.expected).max()
        return bool(weight > margin * _KNOTS_BIND * self.strengths.min())

    def start_from(self, coarser: "_Newton") -> None:
        """Begin at the fit on fewer knots, unless the usual start is better."""
        self._advance(refined(coarser.basis, self.basis, coarser.coefficients) - self.coefficients)

    def _result(self, converged: bool) -> PoissonFit:
        return PoissonFit(self.expected, self.strengths, self.basis, converged)

    def _move_to(self, coefficients: Floats) -> None:
        self.coefficients, self.roughness = coefficients, self.basis.roughness(coefficients)
        # The lower limit keeps clear of subnormal numbers, which are slow.
        self.expected = np.exp(self.basis.expand(coefficients).clip(-200, 200))
        self.expected *= self.exposure
        self.likelihood = float(self.totals @ coefficients - self.expected.sum())

    def _objective(self) -> float:
        return self.likelihood - float(self.strengths @ self.roughness) / 2

    def _step(self) -> float:
        """Take Newton's step. It returns twice the rise that was due, or 0 if none can be had."""
        self.entries = self.basis.information(self.expected) + self.strengths @ self.basis.penalties
        self.factor = self._factor(self.entries)
        gradient = self.totals - self.basis.project(self.expected)
        gradient -= self.basis.pull(self.coefficients, self.strengths)
        step = dpbtrs(self.factor, gradient, lower=1)[0]
        gain = float(gradient @ step)
        return gain if gain * self._advance(step) > 1e-12 * abs(self._objective()) else 0.0

    def _advance(self, step: Floats) -> float:
        """Take the step, halved until the objective rises, and return the share taken."""
        start, current = self.coefficients, self._objective()
        for halvings in range(30):
            self._move_to(start + step / 2**halvings)
            if self._objective() >= current - 1e-13 * abs(current):
                return 0.5**halvings
        self._move_to(start)
        return 0.0

    def _factor(self, entries: Floats) -> Floats:
        ridge = 1e-10
        while True:
            band = self.basis.band(entries)
            band[0] += ridge
            factor, failed = dpbtrf(band, lower=1, overwrite_ab=1)
            if not failed:
                return factor
            ridge *= 1000

    def _freedom(self) -> Floats:
        """The degrees of freedom that each penalty leaves.

        The trace of H⁻¹λS is the derivative of log det H in log λ. One more banded factorisation
        gives it as a difference quotient, where the inverse would be dense.
        """
        slopes = []
        for strength, penalty in zip(self.strengths, self.basis.penalties, strict=True):
            stiffer = self._factor(self.entries + np.expm1(_LOG_STEP) * strength * penalty)
            slopes.append(2 * np.log(stiffer[0] / self.factor[0]).sum() / _LOG_STEP)
        return (self.basis.penalty_ranks(self.strengths, _LOG_STEP) - slopes).clip(min=1e-6)


class _Secant:
    """Seeks the log strengths at which the plain update is 0. That update alone creeps."""

    def __init__(self, axes: int):
        self.slopes = np.full(axes, 0.7)
        self.last: tuple[Floats, Floats] | None = None

    def moves(self, logs: Floats, updates: Floats) -> Floats:
        if self.last is not None:
            went, fell = logs - self.last[0], self.last[1] - updates
            # After a short move, the other axes' moves have more to do with the fall.
            slopes = np.divide(fell, went, out=self.slopes.copy(), where=np.abs(went) > 0.02)
            self.slopes = slopes.clip(np.maximum(0.4 * self.slopes, 0.1), 1)
        self.last = logs, updates
        return (updates / self.slopes).clip(-2.3, 2.3)


def _intervals(basis: TensorBasis) -> Floats:
    sizes = np.array(basis.sizes, dtype=float)
    return np.where(sizes == basis.cells, sizes, sizes - 3)


def _first_strengths(counts: Floats, basis: TensorBasis) -> Floats:
    """A start on the rough side, from which the updates do not overlook real detail."""
    intervals = _intervals(basis)
    reach = np.maximum(intervals / 25, 0.7)
    return min(counts.sum(), 1e4) / intervals.prod() * reach ** (2 * np.array(basis.orders))
