"""Find, by their numbers alone, the lines of a table that add up a run of their neighbours."""

import numpy as np

from slicewise.arrays import Floats, Ints

_MOST_COLUMNS = 32
# The odds against chance, for each line searched, that each subtotal needs, and all together.
_OWN_ODDS, _JOINT_ODDS = 10, 1_000


def nested_totals(lines: Floats) -> Ints:
    """The positions on the first axis of the totals and subtotals, at any depth.

    Each run that is found is folded into its subtotal, which may then be part of another's run.
    """
    flat = lines.reshape(len(lines), -1)
    if len(flat) < 3 or flat.shape[1] < 2:
        return np.empty(0, np.intp)
    flat = np.where((flat > 0) & (flat < np.inf), flat, 0.0)
    flat = flat[:, np.argsort(-flat.sum(axis=0), kind="stable")[:_MOST_COLUMNS]]
    largest, is_total = flat.max() or 1.0, np.zeros(len(flat), bool)
    flat, unit = flat / largest, _last_digit(flat, largest) / largest
    for step in (1, -1):
        left, is_nested = np.arange(len(flat))[::step], False
        left = left[~is_total[left]]
        while len(left) > 1:
            heads, ends = _runs(flat[left], unit, is_nested)
            if not len(heads):
                break
            is_total[left[heads]] = is_nested = True
            opened, closed = (np.bincount(at, minlength=len(left) + 1) for at in (heads + 1, ends))
            left = left[np.cumsum(opened - closed)[:-1] == 0]
    return np.flatnonzero(is_total)


def _last_digit(flat: Floats, largest: float) -> Floats:
    """Each column's least step. Among fractions without ties, the whole table shows it better."""
    if largest < 2**53 and not (flat % 1).any():
        return np.maximum(np.gcd.reduce(flat.astype(np.int64), axis=0), 1.0)
    steps = np.diff(np.sort(flat, axis=0), axis=0)
    is_tie = steps < 1e-12 * largest
    own = np.where(is_tie, largest, steps).min(axis=0)
    return np.where(is_tie.any(axis=0), own, own.min())


def _runs(flat: Floats, unit: Floats, is_nested: bool) -> tuple[Ints, Ints]:
    """The lines that are the sum of those that follow, and where each one's run ends."""
    sums = _running(flat)
    wanted, halfway = sums[1:] + flat, (sums[1:] + sums[:-1]) / 2
    nearest = [np.searchsorted(*pair) for pair in zip(halfway.T, wanted.T, strict=True)]
    ends = np.sort(nearest, axis=0)[len(nearest) // 2]
    lengths, gaps = ends - np.arange(len(flat)) - 1, np.abs(sums[ends] - wanted)
    slack = unit * np.sqrt(np.maximum(lengths, 1))[:, None]
    is_near, is_exact = gaps <= slack, gaps <= 1e-13 * sums[-1]
    heads = np.flatnonzero((lengths > 1) & (is_near.mean(axis=1) > 0.5) & flat.any(axis=1))
    # A true subtotal's cell is exact, or off by rounding, or off by a figure that was withheld.
    chance = unit / np.maximum(2.5 * _scatter(flat, heads, ends[heads]), unit)
    near_chance = np.minimum(chance * (1 + 2 * slack[heads] / unit), 1)
    odds = 0.6 * is_exact[heads] / chance + 0.3 * is_near[heads] / near_chance + 0.1
    # A column that repeats another's total is no further evidence.
    order = np.argsort(flat[heads], axis=1)
    odds, totals = (np.take_along_axis(own, order, 1) for own in (odds, flat[heads]))
    odds[(np.diff(totals, prepend=-1) == 0) & (odds > 1)] = 1
    evidence = np.log(odds).sum(axis=1) - np.log(len(flat))
    is_sum = evidence > np.log(_OWN_ODDS)
    heads = heads[is_sum & (is_nested or evidence[is_sum].sum() > np.log(_JOINT_ODDS))]
    if is_nested and not len(heads):  # A region of one district repeats it.
        heads = np.flatnonzero((flat[:-1] == flat[1:]).all(axis=1) & flat[1:].any(axis=1))
        return heads, heads + 2
    return heads, ends[heads]


def _scatter(flat: Floats, heads: Ints, ends: Ints) -> Floats:
    """How far each cell would miss its run's sum by chance, were the lines alike in shape."""
    sizes = flat.sum(axis=1, keepdims=True)
    squares, cross, weight = (
        sums[ends] - sums[heads + 1] for sums in map(_running, (flat**2, flat * sizes, sizes**2))
    )
    shape = flat[heads] / sizes[heads]
    return np.sqrt(np.maximum(squares - 2 * shape * cross + shape**2 * weight, 0))


def _running(flat: Floats) -> Floats:
    return np.cumulative_sum(flat, axis=0, include_initial=True)
