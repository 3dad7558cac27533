"""Fixed effects: remove the means of one or more groupings from the predictors and response."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from slicewise.arrays import Floats
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import InputError
from slicewise.summaries.keyed import KeyedSums
from slicewise.summaries.moments import Moments

# A column left with less than this share of its variance is wholly explained by the effects.
_ABSORBED = 1e-14


@dataclass(frozen=True)
class FixedEffects:
    """Per grouping, each level's effect on the predictors and, last, on the response."""

    roles: tuple[str, ...]
    effects: tuple[Floats, ...]
    varies: np.ndarray
    numeric_response: bool

    def removed(self, block: Block) -> Block:
        values = np.column_stack([block.x, block.y])
        for role, effects in zip(self.roles, self.effects, strict=True):
            values -= effects[block.labels[role]]
        values *= self.varies
        y = values[:, -1].copy() if self.numeric_response else block.y
        return Block(
            np.ascontiguousarray(values[:, :-1]), y, block.weights, block.rows, block.labels
        )


def fit_fixed_effects(data: Dataset, roles: Sequence[str]) -> FixedEffects:
    """Least-squares effects of all groupings together, from sums by level."""
    starts = np.cumsum([0, *(len(data.levels(role)) for role in roles)])
    overall = data.summarise(_moments)
    crossings, sums = data.summarise(partial(_level_sums, roles, starts, overall.mean))
    keys, counts = crossings.totals()
    normal = sparse.csr_array((counts[:, 0], np.divmod(keys, starts[-1])), (starts[-1],) * 2)
    solution = np.column_stack([_solve(normal, side) for side in sums.dense(starts[-1]).T])
    solution[: starts[1]] += overall.mean

    numeric, everything = data.classes is None, np.ones(solution.shape[1], bool)
    effects = tuple(np.split(solution, starts[1:-1]))
    within = data.mapped(FixedEffects(tuple(roles), effects, everything, True).removed)
    varies = np.diag(within.summarise(_moments).scatter) > _ABSORBED * np.diag(overall.scatter)
    if numeric and not varies[-1]:
        raise InputError(f"The fixed effects explain all of the response {data.response_name!r}.")
    return FixedEffects(tuple(roles), effects, varies, numeric)


def _moments(block: Block) -> Moments:
    return Moments.of(np.column_stack([block.x, block.y]), weights=block.weights)


def _level_sums(
    roles: Sequence[str], starts: np.ndarray, mean: Floats, block: Block
) -> tuple[KeyedSums, KeyedSums]:
    levels = np.array(
        [block.labels[role] + start for role, start in zip(roles, starts, strict=False)]
    )
    weights = block.row_weights
    pairs = (levels[:, None] * starts[-1] + levels).ravel()
    centred = np.column_stack([block.x, block.y]) - mean
    sums = [KeyedSums.of(codes, centred, weights).pieces[0] for codes in levels]
    return KeyedSums.of(pairs, np.tile(weights, len(roles) ** 2)[:, None]), KeyedSums(tuple(sums))


def _solve(normal: sparse.csr_array, side: Floats) -> Floats:
    # Several groupings make the system singular; a tiny ridge picks one of its solutions.
    sizes = normal.diagonal()
    scaling = sparse.diags_array(1 / np.where(sizes > 0, sizes, 1))
    ridge = sparse.diags_array(1e-13 * sizes)
    solution, failed = cg(normal + ridge, side, rtol=1e-12, M=scaling, maxiter=20_000)
    if failed:
        raise InputError("The fixed effects do not converge: the groupings barely overlap.")
    return solution
