"""Cross-validation of a path of penalties, from the moments of each fold or from its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, cast

import numpy as np
from scipy import sparse

from slicewise.arrays import Bools, Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.data.loop import in_order
from slicewise.errors import InputError
from slicewise.sparse.folds import FoldPlan
from slicewise.sparse.paths import Solver, coefficients
from slicewise.sparse.problems import MomentProblem, Problem, RowProblem, Scaling
from slicewise.sparse.rows import joint_moments, prefers_rows
from slicewise.summaries.moments import Moments, check_width

_FIRST_STRETCH, _STRETCH = 30, 10
# The error has clearly passed its least after so many steps, if it is so many standard errors up.
_CLEARLY_PAST = ((15, 1), (10, 4))
_DEEPEST = 1e-8
_MOST_SERIAL_COLUMNS = 150


class Parts(Protocol):
    """A data set in parts, any of which can be fitted or predicted."""

    @property
    def counts(self) -> Floats:
        """The total weight of each part."""

    def problem(self, parts: Bools, usable: Bools | bool, standardize: bool) -> Problem: ...

    def errors(self, parts: Bools, coefs: Floats, fitted: Scaling) -> Floats:
        """The mean squared error of each row of `coefs`, about the means they were fitted at."""


@dataclass(frozen=True)
class MomentParts:
    moments: Moments

    @classmethod
    def of(cls, data: Dataset, plan: FoldPlan) -> "MomentParts":
        check_width(len(data.feature_names) + 1, plan.n_parts, "fewer folds or a sparse matrix")
        return cls(cast(Moments, data.summarise(partial(_moments, plan))))

    @property
    def counts(self) -> Floats:
        return self.moments.counts

    def problem(self, parts: Bools, usable: Bools | bool, standardize: bool) -> Problem:
        return MomentProblem(self._pooled(parts), usable, standardize)

    def errors(self, parts: Bools, coefs: Floats, fitted: Scaling) -> Floats:
        held = self._pooled(parts)
        residual = np.column_stack([-coefs, np.ones(len(coefs))])
        bias = residual @ (held.means[0] - np.append(fitted.mean, fitted.y_mean))
        spread = np.einsum("ij,ij->i", residual @ held.scatters[0], residual) / held.total
        return np.maximum(spread, 0) + bias**2

    def _pooled(self, parts: Bools) -> Moments:
        # Unlike `take`, this copies no cross-products.
        stack = self.moments.scatters
        scatter = (parts @ stack.reshape(len(stack), -1)).reshape(1, *stack.shape[1:])
        own = Moments(self.counts[parts], self.moments.means[parts], scatter)
        return Moments(np.array([own.total]), own.mean[None], own.scatter[None])


@dataclass(frozen=True)
class RowParts:
    block: Block
    parts: Ints
    counts: Floats

    @classmethod
    def of(cls, data: Dataset, plan: FoldPlan) -> "RowParts":
        block = data.collect()
        if block.weights is not None:
            block = block.take(np.flatnonzero(block.weights))
        parts = plan.assign(block)
        return cls(block, parts, np.bincount(parts, block.weights, plan.n_parts).astype(float))

    def problem(self, parts: Bools, usable: Bools | bool, standardize: bool) -> Problem:
        rows = self.block.take(np.flatnonzero(parts[self.parts]))
        return RowProblem(rows.x, rows.y, rows.weights, usable, standardize)

    def errors(self, parts: Bools, coefs: Floats, fitted: Scaling) -> Floats:
        rows = self.block.take(np.flatnonzero(parts[self.parts]))
        if sparse.issparse(rows.x):
            predicted = rows.x @ coefs.T - coefs @ fitted.mean
        else:
            predicted = (rows.x - fitted.mean) @ coefs.T
        residuals = (rows.y - fitted.y_mean)[:, None] - predicted
        return np.average(residuals**2, axis=0, weights=rows.weights)


def in_parts(data: Dataset, plan: FoldPlan) -> Parts:
    """Read `data` once, into whichever is smaller: moments per part, or the rows themselves."""
    return (RowParts if prefers_rows(data, plan.n_parts) else MomentParts).of(data, plan)


@dataclass(frozen=True)
class Validation:
    """The held-out mean squared error at each penalty.

    Attributes
    ----------
    penalties, errors, standard_errors : arrays of shape (L,)
    penalty_min, penalty_1se : float
        The penalty with the least error, and the largest within one standard error of that.
    n_folds : int
    folds : str
        How rows were put into folds.
    converged : bool
        Whether the solver converged in every fold, down to `penalty_min`.
    """

    penalties: Floats
    errors: Floats
    standard_errors: Floats
    penalty_min: float
    penalty_1se: float
    n_folds: int
    folds: str
    converged: bool


def cross_validate(
    parts: Parts,
    plan: FoldPlan,
    problem: Callable[[Bools], Problem],
    solver: Solver,
    grid: Floats,
    *,
    n_columns: int,
    is_quick: bool,
    is_open: bool,
) -> Validation:
    """Validate the penalties of `grid`; `problem` makes the problem of some of the parts.

    An open grid is continued while the error still falls at its end. Unless paths are quick,
    it is cut once the error has clearly passed its least.
    """
    usable = (plan.train @ parts.counts > 0) & (plan.test @ parts.counts > 0)
    splits = list(zip(plan.train[usable], plan.test[usable], strict=True))
    if len(splits) < 2:
        raise InputError(
            "Cross-validation needs at least two folds that hold rows. Give more rows or "
            "periods, or a penalty or a bound."
        )
    shares = plan.test[usable] @ parts.counts
    shares /= shares.sum()
    starts: list[Floats | None] = [None] * len(splits)

    # On small problems, threads only queue for the interpreter.
    each: Any = map if n_columns <= _MOST_SERIAL_COLUMNS else in_order

    def held_out(penalties: Floats, number: int) -> tuple[Floats, Bools]:
        train, test = splits[number]
        fold = problem(train)
        found = solver.solve(fold, penalties, starts[number])
        starts[number] = found.vectors[-1].copy()
        return parts.errors(test, coefficients(fold, found.vectors), fold.scaling), found.settled

    errors, settled = np.empty((len(splits), 0)), np.empty(0, dtype=bool)
    while (done := len(settled)) < len(grid):
        stretch = grid[done:] if is_quick else grid[done : max(done + _STRETCH, _FIRST_STRETCH)]
        found, converged = zip(*each(partial(held_out, stretch), range(len(splits))), strict=True)
        errors, settled = np.hstack([errors, found]), np.append(settled, np.all(converged, axis=0))
        mean = shares @ errors
        spread = np.sqrt(shares @ (errors - mean) ** 2 / (len(splits) - 1))
        # Errors equal but for rounding go to the larger penalty.
        best = int(np.argmax(mean <= mean.min() + 1e-13 * mean[0]))
        enough = int(np.argmax(mean <= mean[best] + spread[best]))
        steps, rise = len(mean) - best, mean[-1] - mean[best]
        if is_open and any(steps > n and rise > k * spread[best] for n, k in _CLEARLY_PAST):
            break
        still_falls = len(mean) == len(grid) and len(mean) - enough <= 10
        if is_open and still_falls and grid[-1] > _DEEPEST * grid[0]:
            grid = np.append(grid, grid[-1] * (grid[1] / grid[0]) ** np.arange(1, 31))
    return Validation(
        grid[: len(mean)],
        mean,
        spread,
        float(grid[best]),
        float(grid[enough]),
        len(splits),
        plan.description,
        bool(settled[: best + 1].all()),
    )


def _moments(plan: FoldPlan, block: Block) -> Moments | None:
    if not len(block):
        return None
    groups = plan.assign(block) if plan.n_parts > 1 else None
    return joint_moments(block.x, block.y, block.weights, groups, plan.n_parts)
