"""From a data set in parts to a penalised fit: choose the penalty, trace the path, solve."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from slicewise.arrays import Floats, Ints
from slicewise.data.loop import single_threaded_blas
from slicewise.sparse.folds import FoldPlan
from slicewise.sparse.paths import FINAL_TOLERANCE, Path, Solver, coefficients, standardised, trace
from slicewise.sparse.problems import Problem, Scaling
from slicewise.sparse.rows import reciprocal
from slicewise.sparse.validation import Parts, Validation, cross_validate


@dataclass(frozen=True)
class Request:
    """`penalty` is a number, or "1se" or "min" for cross-validation; a `bound` overrides it."""

    solver: Solver
    penalty: float | str
    bound: float | None
    grid: Floats | None
    standardize: bool

    @property
    def validates(self) -> bool:
        return self.bound is None and isinstance(self.penalty, str)


@dataclass(frozen=True)
class Selection:
    """A fit. `copies` maps each column left out as a copy to the column that it repeats."""

    coef: Floats
    penalty: float
    bound: float
    error: float
    scaling: Scaling
    copies: dict[int, int]
    path: Path
    validation: Validation | None
    converged: bool
    n_sweeps: int


def select(parts: Parts, plan: FoldPlan, request: Request, n_rows: float) -> Selection:
    # Convergence is judged from the duality gaps and reported once, not once per penalty.
    with warnings.catch_warnings(), single_threaded_blas():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return _select(parts, plan, request, n_rows)


def _select(parts: Parts, plan: FoldPlan, request: Request, n_rows: float) -> Selection:
    solver, everything = request.solver, np.ones(plan.n_parts, dtype=bool)
    problem = parts.problem(everything, True, request.standardize)
    # The lasso could split a coefficient between copies in any way; with a ridge part they share.
    copies = _copies(problem) if solver.l1_ratio == 1 else {}
    usable = np.ones(len(problem.cross), dtype=bool)
    usable[list(copies)] = False
    problem_of = partial(parts.problem, usable=usable, standardize=request.standardize)
    problem = problem_of(everything) if copies else problem
    is_quick = problem.is_quick(solver.l1_ratio)
    usual = solver.grid(problem, is_wide=n_rows < len(usable))
    grid, validation = usual if request.grid is None else request.grid, None
    if request.bound is not None:
        penalty = solver.penalty_for(problem, request.bound, usual)
    elif isinstance(request.penalty, str):
        validation = cross_validate(
            parts,
            plan,
            problem_of,
            solver,
            grid,
            n_columns=len(usable),
            is_quick=is_quick,
            is_open=request.grid is None,
        )
        penalty = validation.penalty_1se if request.penalty == "1se" else validation.penalty_min
        grid = validation.penalties
    else:
        penalty = request.penalty
    if validation is None and request.grid is None and not is_quick:
        grid = np.append(grid[grid > penalty][::4], penalty or grid[-1])
    path, settled = trace(problem, solver, grid)
    start = np.zeros(len(usable))
    start[path.columns] = path.coefs[np.abs(np.minimum(penalty, grid[0]) - grid).argmin()]
    final = solver.solve(
        problem, np.array([penalty]), standardised(problem, start), FINAL_TOLERANCE
    )
    coefs = coefficients(problem, final.vectors)
    return Selection(
        coefs[0],
        float(penalty),
        float(solver.size(problem, final.vectors[0])),
        float(parts.errors(everything, coefs, problem.scaling)[0]),
        problem.scaling,
        copies,
        path,
        validation,
        bool(final.settled[0] and settled[grid >= penalty].all())
        and (validation is None or validation.converged),
        final.n_sweeps,
    )


def _copies(problem: Problem) -> dict[int, int]:
    """Columns perfectly correlated with an earlier one, which agree on any random combination."""
    sizes = problem.scaling.spread * problem.scaling.factors
    varying, inverse = np.flatnonzero(sizes), reciprocal(sizes)
    if len(varying) < 2:
        return {}
    probes = np.random.default_rng(0).standard_normal((3, len(sizes)))
    marks = (problem.times(probes * inverse) * inverse)[:, varying]
    marks *= np.sign(marks[0]) / np.abs(marks).max()
    order = np.argsort(marks[0])
    same = np.abs(np.diff(marks[:, order])).max(axis=0) < 1e-10
    if not same.any():
        return {}
    runs = np.flatnonzero(np.append(True, ~same))
    columns: Ints = varying[order]
    firsts = np.repeat(np.minimum.reduceat(columns, runs), np.diff(runs, append=len(columns)))
    repeats = columns != firsts
    return dict(sorted(zip(columns[repeats].tolist(), firsts[repeats].tolist(), strict=True)))
