"""Coefficients along a grid of penalties, and the penalty that meets a bound."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, sparse

from slicewise.arrays import Bools, Floats
from slicewise.sparse.problems import Problem
from slicewise.sparse.rows import reciprocal

PATH_TOLERANCE, FINAL_TOLERANCE = 1e-7, 1e-12
GRID_SIZE = 100
# A path is traced in stretches of this many coefficients, and held sparse.
_MOST_CELLS = 2_000_000
# No penalty below this share of the largest is tried: it is least squares in all but name.
_FLOOR = 1e-9
# Descent that needs more sweeps than this gives way to least angle regression.
_BRIEF_SWEEPS = 300


@dataclass(frozen=True)
class Solutions:
    """A standardised solution per penalty, whether each converged, and the most sweeps taken.

    An exact method counts as one sweep.
    """

    vectors: Floats
    settled: Bools
    n_sweeps: int = 1

    @classmethod
    def exact(cls, vectors: Floats) -> "Solutions":
        return cls(vectors, np.ones(len(vectors), dtype=bool))


@dataclass(frozen=True)
class Solver:
    """The elastic net's mix, and the most sweeps of coordinate descent at one penalty."""

    l1_ratio: float
    max_iter: int

    def solve(
        self,
        problem: Problem,
        penalties: Floats,
        start: Floats | None = None,
        tolerance: float = PATH_TOLERANCE,
    ) -> Solutions:
        """Solve at each of the `penalties`, which descend."""
        penalties = penalties / problem.scaling.y_scale
        if not problem.cross.any():
            return Solutions.exact(np.zeros((len(penalties), len(problem.cross))))
        is_smooth = self.l1_ratio == 0 or penalties[0] == 0
        if is_smooth and (exact := problem.ridge(penalties)) is not None:
            return Solutions.exact(exact)
        if is_smooth or self.l1_ratio < 1 or not problem.allows_angles:
            return self._descend(problem, penalties, start, tolerance)
        if not problem.suits_angles:
            brief = replace(self, max_iter=min(self.max_iter, _BRIEF_SWEEPS))
            if (found := brief._descend(problem, penalties, start, tolerance)).settled.all():
                return found
        vectors = _between_knots(problem, penalties)
        # Least angle regression is exact but for ties and dependent columns; descent mends those.
        if (right := _violations(problem, vectors, penalties) <= 1e-7).all():
            return Solutions.exact(vectors)
        rest = slice(int(right.argmin()), None)
        mended = self._descend(problem, penalties[rest], vectors[rest][0], tolerance)
        vectors[rest], right[rest] = mended.vectors, mended.settled
        return Solutions(vectors, right, mended.n_sweeps)

    def size(self, problem: Problem, vectors: Floats) -> Any:
        """What a bound limits: the sum of absolute coefficients; for ridge, of their squares."""
        sizes = np.abs(vectors) * problem.scaling.y_scale
        return (sizes if self.l1_ratio else sizes**2).sum(axis=-1)

    def grid(self, problem: Problem, is_wide: bool) -> Floats:
        """Penalties down from the smallest that selects nothing, as glmnet spaces them."""
        top = np.abs(problem.cross).max() * problem.scaling.y_scale / max(self.l1_ratio, 1e-3)
        # glmnet's grid for ridge starts 1,000 times too high to end near least squares.
        depth = (1e-2 if is_wide else 1e-4) * (1e-3 if self.l1_ratio < 1e-3 else 1)
        return (top or 1.0) * np.geomspace(1, depth, GRID_SIZE)

    def penalty_for(self, problem: Problem, bound: float, grid: Floats) -> float:
        """The penalty at which the coefficients' size is `bound`; 0 if least squares meets it."""
        free = problem.ridge(np.zeros(1))
        if free is not None and self.size(problem, free[0]) <= bound:
            return 0.0
        if bound == 0:
            return float(grid[0]) if self.l1_ratio >= 1e-3 else np.inf
        latest = None

        def surplus(log_penalty: float) -> float:
            nonlocal latest
            latest = self.solve(problem, np.exp([log_penalty]), latest, FINAL_TOLERANCE).vectors[0]
            return float(self.size(problem, latest) - bound)

        high = np.log(grid[0])
        while surplus(high) > 0:
            high += 2
        while surplus(high - 1) < 0:
            high -= 1
            if high < np.log(_FLOOR * grid[0]):
                return float(np.exp(high))
        return float(np.exp(optimize.brentq(surplus, high - 1, high, xtol=1e-13)))

    def _descend(
        self, problem: Problem, penalties: Floats, start: Floats | None, tolerance: float
    ) -> Solutions:
        _, vectors, gaps, sweeps = problem.descend(
            penalties,
            l1_ratio=self.l1_ratio,
            coef_init=None if start is None else start.copy(),
            tol=tolerance,
            max_iter=self.max_iter,
            return_n_iter=True,
            check_input=False,
        )
        vectors = _without_rounding(problem, vectors.T)
        return Solutions(vectors, gaps <= 100 * tolerance, max(1, *sweeps))


@dataclass(frozen=True)
class Path:
    """The coefficients at each penalty, from the largest penalty down.

    Attributes
    ----------
    penalties, bounds, n_selected, intercepts : arrays of shape (L,)
    columns : array of shape (m,)
        The positions of the columns that are selected anywhere on the path.
    coefs : array of shape (L, m)
        Their coefficients, in the data's units.
    """

    penalties: Floats
    bounds: Floats
    n_selected: Any
    intercepts: Floats
    columns: Any
    coefs: Floats


def trace(problem: Problem, solver: Solver, penalties: Floats) -> tuple[Path, Bools]:
    """The path over `penalties`, and whether the solver converged at each."""
    pieces, bounds, settled, start = [], [], [], None
    length = max(_MOST_CELLS // len(problem.cross), 1)
    for first in range(0, len(penalties), length):
        found = solver.solve(problem, penalties[first : first + length], start)
        vectors, start = found.vectors, found.vectors[-1]
        pieces.append(sparse.csr_array(coefficients(problem, vectors)))
        bounds.append(solver.size(problem, vectors))
        settled.append(found.settled)
    coefs = sparse.vstack(pieces, format="csr")
    columns = np.unique(coefs.indices)
    intercepts = problem.scaling.y_mean - coefs @ problem.scaling.mean
    counts, held = np.diff(coefs.indptr), coefs[:, columns].toarray()
    path = Path(penalties, np.concatenate(bounds), counts, intercepts, columns, held)
    return path, np.concatenate(settled)


def coefficients(problem: Problem, vectors: Floats) -> Floats:
    """Standardised solutions in the data's units."""
    return vectors * (problem.scaling.factors * problem.scaling.y_scale) + 0.0


def standardised(problem: Problem, coef: Floats) -> Floats:
    """The inverse of `coefficients`."""
    return coef * reciprocal(problem.scaling.factors * problem.scaling.y_scale)


def _between_knots(problem: Problem, penalties: Floats) -> Floats:
    """The lasso's path is straight between its corners."""
    gain = 1e6 / np.abs(problem.cross).max()  # The solver's own tolerances are absolute.
    knots, corners = problem.knots(penalties[-1], gain)
    places = np.interp(-penalties * gain, -knots, np.arange(len(knots)))
    places = np.where(np.abs(places - places.round()) < 1e-10, places.round(), places)
    before, share = places.astype(int), places % 1
    after = np.minimum(before + 1, len(knots) - 1)
    vectors = (corners[:, before] * (1 - share) + corners[:, after] * share).T / gain
    return _without_rounding(problem, vectors)


def _without_rounding(problem: Problem, vectors: Floats) -> Floats:
    """A column at the point of entering or leaving the path can hold a rounding error for 0."""
    vectors[np.abs(vectors) * problem.scaling.spread * problem.scaling.factors < 1e-14] = 0
    return vectors


def _violations(problem: Problem, vectors: Floats, penalties: Floats) -> Floats:
    """How far each vector is from the lasso's conditions of optimality, relative to its penalty."""
    slopes = (problem.cross - problem.times(vectors)) / penalties[:, None]
    return np.where(vectors != 0, np.abs(slopes - np.sign(vectors)), np.abs(slopes) - 1).max(axis=1)
