"""Maximise vᵀCv over unit vectors with ‖v‖₁ ≤ t, from many starts at once.

Each step is that of Witten, Tibshirani and Hastie (2009). Vectors are rows.
"""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.sparse.covariance import Covariance

MAX_STEPS = 5_000
# Differences below this share are rounding, which must not decide a tie or leave a loading.
_ROUNDING = 1e-10
_LAGGING = 0.7


@dataclass(frozen=True)
class Ascent:
    """Where each start ended, its variance vᵀCv, and whether all had stopped moving."""

    vectors: Floats
    variances: Floats
    converged: bool
    n_steps: int


def ascend(
    covariance: Covariance,
    starts: Floats,
    bounds: float | Floats,
    tolerance: float,
    max_steps: int = MAX_STEPS,
) -> Ascent:
    """Climb from each start until no loading moves by `tolerance`. Each has its own bound."""
    bounds = np.full(len(starts), bounds)
    current = constrain(covariance.times(starts), bounds)
    product = covariance.times(current)
    ends, products = current.copy(), product.copy()
    active, age, change = np.arange(len(starts)), np.zeros(len(starts)), np.zeros_like(product)
    step, n_steps = change, 0
    while len(active) and n_steps < max_steps:
        n_steps += 1
        # Nesterov's momentum takes the root of the steps that close eigenvalues would cost.
        momentum = np.maximum(age - 2, 0) / (age + 4)
        moved = constrain(product + momentum[:, None] * change, bounds)
        moved_product = covariance.times(moved)
        push, step, change = momentum[:, None] * step, moved - current, moved_product - product
        # Start it afresh once it works against the climb. The variance cannot tell: its rise
        # drowns in rounding long before the loadings settle.
        age = (age + 1) * (np.vecdot(step - push, step) > 0)
        current, product = moved, moved_product
        if not (moving := np.abs(step).max(axis=1) > tolerance).all():
            ends[active], products[active] = current, product
            active, age, bounds = active[moving], age[moving], bounds[moving]
            current, product = current[moving], product[moving]
            step, change = step[moving], change[moving]
    ends[active], products[active] = current, product
    return Ascent(ends, np.vecdot(ends, products), not len(active), n_steps)


def race(covariance: Covariance, starts: Floats, bound: float, heats: tuple[int, ...]) -> Ascent:
    """The best few local maxima, roughly, best first.

    After each heat, which is a number of steps, the best third of the distinct vectors go on,
    unless they lag far behind.
    """
    for steps in heats:
        found = ascend(covariance, starts, bound, 1e-4, steps)
        order = ranking(found.variances)
        alike = np.abs(found.vectors[order] @ found.vectors[order].T) > 1 - 1e-4
        order = order[~np.tril(alike, -1).any(axis=1)][: max(len(starts) // 3, 2)]
        order = order[found.variances[order] >= _LAGGING * found.variances[order[0]]]
        starts = found.vectors[order]
        if found.converged:
            break
    return Ascent(starts, found.variances[order], found.converged, found.n_steps)


def ranking(values: Floats) -> Ints:
    """Positions from the largest value down; values equal but for rounding keep their order."""
    return np.argsort(-np.round(values / (np.abs(values).max() or 1.0), 8), kind="stable")


def constrain(targets: Floats, bounds: Floats) -> Floats:
    """For each row a, the unit vector v with ‖v‖₁ ≤ its bound that maximises aᵀv."""
    sizes = np.abs(targets)
    ordered = np.sort(sizes, axis=1)[:, ::-1]
    top, squares = ordered[:, :1], (bounds * bounds)[:, None]
    depth = _depth(top - ordered, top, squares, int(2 * squares.max()) + 16)
    sizes -= top
    sizes += depth
    sizes *= sizes > _ROUNDING * depth
    for row in (depth <= _ROUNDING * top).nonzero()[0]:
        sizes[row] = _share_among_ties(np.abs(targets[row]), bounds[row])
    sizes /= np.sqrt(np.vecdot(sizes, sizes))[:, None]
    return np.copysign(sizes, targets, out=sizes)


def _depth(all_gaps: Floats, top: Floats, squared_bounds: Floats, head: int) -> Floats:
    """How far below each row's `top` size its soft threshold lies, from its `head` least gaps."""
    is_whole = head >= all_gaps.shape[1]
    gaps = all_gaps[:, :head]
    following = np.concatenate([gaps[:, 1:], top], 1) if is_whole else all_gaps[:, 1 : head + 1]
    counts = np.arange(1.0, gaps.shape[1] + 1)
    means = gaps.cumsum(axis=1) / counts
    spreads = squared_bounds * np.maximum((gaps * gaps).cumsum(axis=1) / counts - means * means, 0)
    room = counts - squared_bounds
    binds = room * (following - means) ** 2 > spreads
    at = np.arange(len(gaps)), binds.argmax(axis=1)
    if (found := binds[at]).all():
        return (means[at] + np.sqrt(spreads[at] / room[at]))[:, None]
    if not is_whole:
        return _depth(all_gaps, top, squared_bounds, 4 * head)
    depth = means[at] + np.sqrt(spreads[at] / np.where(found, room[at], 1))
    return np.where(found, depth, top[:, 0])[:, None]


def _share_among_ties(sizes: Floats, bound: float) -> Floats:
    """No threshold separates equal entries, so the first few of them share the bound."""
    tied = np.flatnonzero(sizes >= sizes.max() * (1 - 2 * _ROUNDING))
    count = min(int(np.ceil(bound**2 - _ROUNDING)), len(tied))
    shares = np.zeros(len(sizes))
    most = (bound + np.sqrt(max(count - bound**2, 0) / max(count - 1, 1))) / count
    shares[tied[:count]] = most
    shares[tied[count - 1]] = bound - (count - 1) * most
    return shares
