"""Plan a column's axis from a sample of its values."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from slicewise.density.axis import Axis, beyond_bounds
from slicewise.density.pieces import Atom, Gap, Piece, Segment, Tail, Warp
from slicewise.density.shapes import (
    Tally,
    choose_warp,
    find_atoms,
    find_heaping,
    find_step,
    margin,
    split_clusters,
    without_strays,
)
from slicewise.errors import InputError

Bounds = tuple[float, float]
# Rounding finer than this share of a bin cannot be seen in the counts.
_VISIBLE_STEP = 0.002


def plan_axis(name: str, tally: Tally, bounds: Bounds, bins: int, *, fill: bool = False) -> Axis:
    """An axis with `bins` bins for the bulk of the values, and fewer for each distant cluster.

    With `fill`, one segment runs out to the finite bounds, for rows that are yet to come.
    """
    if len(tally) < 2:
        raise InputError(
            f"Column {name!r} has only one value, {tally.values[0]:g}, so it has no density "
            "(1 sample is not enough)."
        )
    for extreme in tally.values[[0, -1]]:
        if not bounds[0] <= extreme <= bounds[1]:
            raise beyond_bounds(name, extreme, bounds)
    is_atom = find_atoms(tally)
    if (~is_atom).sum() < 2:
        is_atom[:] = False
    rest = tally[~is_atom]
    clusters = [without_strays(cluster) for cluster in ([rest] if fill else split_clusters(rest))]
    main = int(np.argmax([cluster.total for cluster in clusters]))
    # A mass at one end, such as zero incomes, is also where the other values stop.
    limits = [
        tally.values[0] if is_atom[0] else bounds[0],
        *((a.values[-1] + b.values[0]) / 2 for a, b in pairwise(clusters)),
        tally.values[-1] if is_atom[-1] else bounds[1],
    ]
    unit = float(np.ptp(clusters[main].values)) / bins
    segments = []
    for number, cluster in enumerate(clusters):
        size = bins if 4 * cluster.total >= clusters[main].total else max(bins // 2, 2)
        segments.append(_segment(cluster, (limits[number], limits[number + 1]), size, unit))
    if fill:
        lower, upper = np.where(np.isfinite(bounds), bounds, [segments[0].lower, segments[0].upper])
        segments = [replace(segments[0], lower=lower, upper=upper)]
    pieces = _tiling(segments, rest, bounds)
    atoms = [Atom(value + 0.0) for value in tally.values[is_atom].tolist()]
    return Axis(name, (*pieces, *atoms), pieces.index(segments[main]))


def _segment(cluster: Tally, limits: Bounds, size: int, unit: float) -> Segment:
    least, most = cluster.values[[0, -1]].tolist()
    if len(cluster) == 1:  # A code such as 9999 in a few rows.
        ends = max(least - unit, limits[0]), min(most + unit, limits[1])
        return Segment(*ends, 1, Warp(least, unit))
    warp, step = choose_warp(cluster), find_step(cluster)
    u = warp(cluster.values)
    room = margin(u, cluster.counts), margin(-u[::-1], cluster.counts[::-1])
    lower, upper = warp.inverse(np.array([u[0] - room[0], u[-1] + room[1]])).tolist()
    lower = max(min(lower, least - step / 2), limits[0])
    upper = min(max(upper, most + step / 2), limits[1])
    segment = Segment(lower, upper, size, warp)
    origin, heap = find_heaping(cluster)
    if heap:
        return Segment(lower, upper, size, warp, origin, heap, heaped=True)
    if step < _VISIBLE_STEP * np.diff(segment.value(np.arange(size + 1.0))).min():
        return segment
    origin = float(cluster.values[cluster.counts.argmax()])
    # Whole rounding intervals only, or the outermost would seem sparser than they are.
    inward = np.array([1, -1])
    steps = np.rint((np.array([lower, upper]) - origin) / step + 1e-3 * inward) - inward / 2
    lower, upper = (origin + steps * step).clip(*limits).tolist()
    return Segment(min(lower, least), max(upper, most), size, warp, origin, step)


def _tiling(segments: list[Segment], values: Tally, bounds: Bounds) -> list[Piece]:
    """The segments, with gaps and tails that cover the rest of the support."""
    first, last = segments[0], segments[-1]
    left_scale = np.diff(first.value(np.array([0, first.size / 10]))).item()
    right_scale = np.diff(last.value(np.array([0.9 * last.size, last.size]))).item()
    start, stop = min(first.lower, values.values[0]), max(last.upper, values.values[-1])
    start -= left_scale * (start < first.lower)
    stop += right_scale * (stop > last.upper)
    start, stop = np.where(np.isfinite(bounds), bounds, [start, stop]).tolist()

    pieces: list[Piece] = [Tail(start, -left_scale)] if np.isinf(bounds[0]) else []
    for segment in segments:
        pieces += [Gap(start, segment.lower), segment] if start < segment.lower else [segment]
        start = segment.upper
    pieces += [Gap(start, stop)] if start < stop else []
    return [*pieces, Tail(stop, right_scale)] if np.isinf(bounds[1]) else pieces
