"""The replacement depth and the tangent depth of a fit, and the deepest fit."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations
from math import factorial

import numpy as np
from scipy.special import chdtri

from slicewise.arrays import Floats, Ints
from slicewise.tables.design import Design

SOURCES, TARGETS = 2_000, 3


@dataclass(frozen=True)
class Depth:
    """The depth of a fit.

    Attributes
    ----------
    count : int
        Observations for replacement depth, cells for tangent depth.
    share : float
        The count over all observations, or all cells.
    exact : bool
        If false, the true depth is at most this.
    """

    count: int
    share: float
    exact: bool

    def __str__(self) -> str:
        return f"{self.count:,}" if self.exact else f"at most {self.count:,}"


def replacement_depth(counts: Floats, expected: Floats, df: int, alpha: float) -> Depth:
    """The fewest observations to move before the statistic over non-empty cells rejects the fit.

    The arguments are flat, and hold only cells with a positive fitted count.
    """
    total = int(counts.sum())
    needed = chdtri(df, alpha) - _terms(counts, expected).sum()
    if needed < 0:
        return Depth(0, 0.0, True)
    moves = _greedy_moves(counts, expected, needed)
    exact = moves == 1
    if not exact and len(counts) * moves <= 1000 and moves <= 40:
        reached = np.flatnonzero(_best_gains(counts, expected, moves - 1) > needed)
        moves, exact = int(reached[0]) if len(reached) else moves, True
    return Depth(moves, moves / total, exact)


def _terms(counts: Floats, expected: Floats) -> Floats:
    return (counts > 0) * (counts - expected) ** 2 / expected


def _best_gains(counts: Floats, expected: Floats, most: int) -> Floats:
    """The largest rise from moving 0, 1, … `most` observations, by dynamic programming."""
    best = np.full((most + 1, most + 1), -np.inf)  # By observations removed, and added.
    best[0, 0] = 0
    changed = counts[:, None] + np.arange(-most, most + 1)
    gains = _terms(changed, expected[:, None]) - _terms(counts, expected)[:, None]
    for count, gain in zip(counts, gains, strict=True):
        before = best.copy()
        for size in range(1, most + 1):
            np.maximum(best[:, size:], before[:, :-size] + gain[most + size], out=best[:, size:])
            if size <= count:
                np.maximum(best[size:], before[:-size] + gain[most - size], out=best[size:])
    return best.diagonal()


def _greedy_moves(counts: Floats, expected: Floats, needed: float) -> int:
    """An upper bound: pile observations on one cell, draining others in the best order."""
    fewest = int(counts.sum())
    ranked = _smallest(np.where(counts > 0, (2 * counts - 1) / expected, np.inf), SOURCES)
    targets = np.union1d(_smallest(expected, TARGETS), _smallest(-counts / expected, TARGETS))
    for target in targets:
        sources = ranked[(ranked != target) & (counts[ranked] > 0)]
        # An emptied cell leaves the statistic, so each cell's last observation goes last.
        held = np.concatenate([counts[sources], np.ones(len(sources))])
        taken = np.concatenate([counts[sources] - 1, np.ones(len(sources))])
        fitted, drained = np.tile(expected[sources], 2), np.cumsum(taken)
        if len(sources) == 0:
            continue
        gains = _terms(held - taken, fitted) - _terms(held, fitted)
        moves = np.unique(np.geomspace(1, drained[-1], 2000).round())
        at = np.searchsorted(drained, moves)
        left = held[at] - taken[at] + drained[at] - moves
        rise = (np.cumsum(gains) - gains)[at] + _terms(left, fitted[at])
        rise += _terms(counts[target] + moves, expected[target]) - _terms(held[at], fitted[at])
        enough = moves[rise - _terms(counts[target], expected[target]) > needed]
        fewest = int(enough.min(initial=fewest))
    return fewest


def _smallest(values: Floats, count: int) -> Ints:
    some = np.argpartition(values, min(count, len(values)) - 1)[:count]
    return some[np.argsort(values[some])]


def tangent_depth(
    counts: Floats, expected: Floats, design: Design, rng: np.random.Generator, starts: int = 0
) -> Depth:
    """The fewest cells to remove before some change of the parameters improves all the others.

    It is exact for rows by columns with a short side, and otherwise the best of `starts` descents.
    """
    is_met = np.abs(counts - expected) <= 1e-8 * expected
    signs = np.where(design.live & ~is_met, np.sign(counts - expected), 0).astype(np.int8)
    met = int(np.count_nonzero(design.live & is_met))  # These count in every direction.
    short, long = min(signs.shape), max(signs.shape)
    exact = design.is_two_way and short <= 8 and factorial(short) * long <= 500_000
    if exact:
        opposed = _fewest_opposed(signs if len(signs) == short else signs.T)
    else:
        starts = starts or int(np.clip(4000 // signs.size, 1, 20))
        opposed = min(_descend(signs, design, rng, start == 0) for start in range(starts))
    return Depth(met + opposed, (met + opposed) / design.n_cells, exact or opposed == 0)


def _fewest_opposed(signs: Ints) -> int:
    """Try each order of the rows' effects; each column then picks its own cut in that order."""
    members, chains = _orders(len(signs))
    opposed = (members @ (signs < 0) + (1 - members) @ (signs > 0)).astype(np.int8)
    return int(opposed[chains].min(axis=0).sum(axis=1).min())


@cache
def _orders(rows: int) -> tuple[Ints, Ints]:
    """The members of each subset of the rows, and the leading subsets of each order."""
    members = (np.arange(2**rows)[:, None] >> np.arange(rows)) & 1
    leading = np.cumsum(2 ** np.array(list(permutations(range(rows)))), axis=1)
    return members, np.pad(leading, ((0, 0), (1, 0))).T


def _descend(signs: Ints, design: Design, rng: np.random.Generator, is_first: bool) -> int:
    """From a random direction, give each entry of each margin in turn its best value."""
    direction = np.zeros(signs.shape)
    for margin in design.margins:
        votes = design.total(signs, margin)  # type: ignore[arg-type]
        direction += rng.standard_normal(votes.shape) + is_first * votes
    fewest = signs.size
    for _ in range(int(np.clip(30_000 // signs.size, 1, 8))):
        before = fewest
        for margin in design.margins:
            lines = design.lines(direction, margin)
            order, rows = np.argsort(lines), np.arange(len(lines))
            # With a cut after j cells, those lie below 0; each positive sign among them is lost.
            lost = np.zeros((len(lines), lines.shape[1] + 1))
            lost[:, 1:] = np.take_along_axis(design.lines(signs, margin), order, 1).cumsum(axis=1)
            cut = (lost + rng.random(lost.shape[1]) / 2).argmin(axis=1)
            below = lines[rows, order[rows, np.maximum(cut - 1, 0)]] - (cut == 0)
            last = lines.shape[1] - 1
            above = lines[rows, order[rows, np.minimum(cut, last)]] + (cut > last)
            share = rng.uniform(0.1, 0.9, len(lines))
            direction -= design.spread(below + share * (above - below), margin)
        fewest = min(fewest, int(np.count_nonzero((signs != 0) & (signs * direction <= 0))))
        if fewest == before:
            break
    return fewest


def deepest_fit(
    counts: Floats, candidates: Floats, design: Design, rng: np.random.Generator
) -> Floats:
    """The logarithms of the deepest candidate; among equals, the one nearest to their median."""
    expected, depths = np.zeros(counts.shape), []
    for logs in candidates:
        expected[design.live] = np.exp(logs)
        depths.append(tangent_depth(counts, expected, design, rng, starts=1).count)
    deepest = candidates[np.array(depths) == max(depths)]
    return deepest[np.abs(deepest - np.median(deepest, axis=0)).sum(axis=1).argmin()]
