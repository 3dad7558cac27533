"""Random tables that share the observed table's fitted margins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations, product

import numpy as np
from scipy.special import gammaln

from slicewise.arrays import Floats, Ints
from slicewise.tables.design import Design, Margin

# Given a number, it returns that many tables, each flattened into a row.
Draw = Callable[[int], Ints]
SHUFFLED_PER_CELL = 4


def sampler(
    counts: Floats, expected: Floats, design: Design, rng: np.random.Generator
) -> tuple[Draw, int]:
    """A source of tables exchangeable with `counts` under the model, and how many to afford."""
    table = counts.astype(np.int64)
    if sorted(design.margins) == [(axis,) for axis in range(table.ndim)]:
        used = [design.total(design.live, (axis,)) > 0 for axis in range(table.ndim)]
        if np.array_equal(design.live, reduce(np.logical_and, used)):
            most = _affordable(2e6 / table.size, 9999)
            if table.sum() <= SHUFFLED_PER_CELL * table.size:
                return partial(_shuffled, table, rng), most
            if design.is_two_way:
                return partial(_independent, table.sum(axis=1), table.sum(axis=0), rng), most

    # Besag and Clifford (1989): run back from the data to a hub, then forward from it many
    # times. The draws are exchangeable with the data however poorly the chain mixes.
    sweeps = int(np.clip(1e6 / table.size, 20, 200))
    crossings = _crossings(design)
    moves = [
        _Moves.drawn(crossings[sweep % len(crossings)], expected, design, rng)
        for sweep in range(sweeps)
    ]
    chain = _Chain(int(table.sum()), rng)
    hub = chain.run(table.reshape(-1, 1), moves[::-1])
    most = _affordable(4e7 / (table.size * sweeps), 1999)
    return lambda size: chain.run(np.tile(hub, size), moves).T, most


def _affordable(draws: float, most: int) -> int:
    return int(np.clip(draws // 100 * 100 - 1, 199, most))


def _shuffled(table: Ints, rng: np.random.Generator, size: int) -> Ints:
    """Tables of mutual independence, by shuffling each axis's labels among the observations."""
    filled = np.flatnonzero(table)
    first, *others = np.unravel_index(filled.repeat(table.ravel()[filled]), table.shape)
    cells = np.arange(size)[:, None] * len(table) + first
    for length, labels in zip(table.shape[1:], others, strict=True):
        cells = cells * length + rng.permuted(np.tile(labels, (size, 1)), axis=1)
    return np.bincount(cells.ravel(), minlength=size * table.size).reshape(size, -1)


def _independent(rows: Ints, columns: Ints, rng: np.random.Generator, size: int) -> Ints:
    from scipy.stats import random_table

    tables = np.zeros((size, len(rows), len(columns)), np.int64)
    drawn = random_table.rvs(rows[rows > 0], columns[columns > 0], size=size, random_state=rng)
    tables[:, np.outer(rows > 0, columns > 0)] = drawn.reshape(size, -1)
    return tables.reshape(size, -1)


def _crossings(design: Design) -> list[Margin]:
    """The smallest sets of axes that no fitted margin holds."""
    axes = [axis for axis, size in enumerate(design.live.shape) if size > 1]
    found: list[Margin] = []
    for size in range(1, max(map(len, design.margins)) + 2):
        for crossing in combinations(axes, size):
            is_fitted = any(set(crossing) <= set(margin) for margin in design.margins)
            if not is_fitted and not any(set(smaller) <= set(crossing) for smaller in found):
                found.append(crossing)
    return found


@dataclass(frozen=True)
class _Moves:
    """Disjoint checkerboards, one to a column of `cells`; adding one keeps every margin."""

    cells: Ints
    signs: Ints
    reach: Floats

    @classmethod
    def drawn(
        cls, axes: Margin, expected: Floats, design: Design, rng: np.random.Generator
    ) -> "_Moves":
        shape = expected.shape
        # Around structural zeros, some tables are joined only by loops through three levels.
        can_loop = len(axes) > 1 and min(shape[axis] for axis in axes[:2]) > 2
        loop = 3 if can_loop and not design.live.all() and rng.random() < 0.3 else 2
        groups = []
        for position, axis in enumerate(axes):
            size = loop if position < 2 else 2
            groups.append(rng.permutation(shape[axis])[shape[axis] % size :].reshape(size, -1))
        corners: list[tuple[Margin, int]] = [((0,), 1), ((1,), -1)]
        if len(axes) > 1:
            corners = [((i, (i + j) % loop), 1 - 2 * j) for i in range(loop) for j in (0, 1)]
        for _ in axes[2:]:
            corners = [((*at, j), sign * (1 - 2 * j)) for (at, sign), j in product(corners, (0, 1))]

        numbers = np.arange(expected.size).reshape(shape).transpose(*axes, *design.across(axes))
        cells = np.stack(
            [
                numbers[np.ix_(*(group[i] for group, i in zip(groups, at, strict=True)))].ravel()
                for at, _ in corners
            ]
        )
        cells = cells[:, design.live.ravel()[cells].all(axis=0)]
        reach = np.ceil(2 / np.sqrt((1 / expected.ravel()[cells]).sum(axis=0)))
        return cls(cells, np.array([sign for _, sign in corners])[:, None, None], reach[:, None])


class _Chain:
    """Metropolis moves on many tables at once, one table to a column."""

    def __init__(self, total: int, rng: np.random.Generator) -> None:
        self._rng = rng
        # A negative count has an infinite log-factorial, so a move to it is never accepted.
        self._log_factorial: Callable[[Ints], Floats] = lambda n: gammaln(np.maximum(n + 1, 0))
        if total <= 10**5:
            table = gammaln(np.arange(total + 3))
            self._log_factorial = lambda n: table.take(n + 1, mode="clip")

    def run(self, tables: Ints, sweeps: list[_Moves]) -> Ints:
        tables = tables.copy()
        for moves in sweeps:
            old = tables[moves.cells]
            uniform = self._rng.uniform(-1, 1, old.shape[1:])
            steps = np.copysign(np.ceil(np.abs(uniform) * moves.reach), uniform).astype(np.int64)
            new = old + moves.signs * steps
            cost = (self._log_factorial(new) - self._log_factorial(old)).sum(axis=0)
            accepted = cost < self._rng.standard_exponential(cost.shape)
            tables[moves.cells] = old + moves.signs * (steps * accepted)
        return tables
