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
    bounds = np.broadcast_to(bounds, len(starts))
    current = constrain(covariance.times(starts), bounds)
    product = covariance.times(current)
    ends, products = current.copy(), product.copy()
    active, age, change = np.arange(len(starts)), np.zeros(len(starts)), np.zeros_like(product)
    n_steps = 0
    while len(active) and n_steps < max_steps:
        n_steps += 1
        # Nesterov's momentum takes the root of the steps that close eigenvalues would cost.
        momentum = np.maximum(age - 2, 0) / (age + 4)
        moved = constrain(product + momentum[:, None] * change, bounds)
        moved_product = covariance.times(moved)
        step, change = moved - current, moved_product - product
        gain = np.einsum("ij,ij->i", step, moved_product + product)
        age = np.where(gain > 0, age + 1, 0)
        current, product = moved, moved_product
        if not (moving := np.abs(step).max(axis=1) > tolerance).all():
            ends[active], products[active] = current, product
            active, age, bounds = active[moving], age[moving], bounds[moving]
            current, product, change = current[moving], product[moving], change[moving]
    ends[active], products[active] = current, product
    return Ascent(ends, np.einsum("ij,ij->i", ends, products), not len(active), n_steps)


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
    top = ordered[:, :1]
    depth = _depth(
        ordered, bounds[:, None] ** 2, min(int(4 * bounds.max() ** 2) + 16, len(sizes.T))
    )
    sizes -= top
    sizes += depth
    sizes *= sizes > _ROUNDING * depth
    for row in np.flatnonzero(depth <= _ROUNDING * top):
        sizes[row] = _share_among_ties(np.abs(targets[row]), bounds[row])
    sizes /= np.sqrt(np.einsum("ij,ij->i", sizes, sizes))[:, None]
    return np.copysign(sizes, targets, out=sizes)


def _depth(ordered: Floats, squared_bounds: Floats, head: int) -> Floats:
    """How far below each row's largest size its soft threshold lies, from its `head` largest."""
    top, width = ordered[:, :1], ordered.shape[1]
    gaps = top - ordered[:, : head + 1]
    following = gaps[:, 1:] if head < width else np.hstack([gaps[:, 1:], top])
    gaps, counts = gaps[:, :head], np.arange(1.0, head + 1)
    means = gaps.cumsum(axis=1) / counts
    spreads = squared_bounds * np.maximum((gaps * gaps).cumsum(axis=1) / counts - means * means, 0)
    room = counts - squared_bounds
    binds = room * (following - means) ** 2 > spreads
    at = np.arange(len(gaps)), binds.argmax(axis=1)
    found = binds[at]
    if head < width and not found.all():
        return _depth(ordered, squared_bounds, min(4 * head, width))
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
