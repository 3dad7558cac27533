"""Spread the counts of rounded values over the intervals that they stand for.

The cumulative count is known at the ends of the rounding intervals, and a monotone curve through
it gives the rest.
"""

import numpy as np

from slicewise.arrays import Floats
from slicewise.density.pieces import ON_EDGE, Segment
from slicewise.density.tensors import along


def spread_rounded(counts: Floats, segment: Segment) -> Floats:
    """`counts` with its first axis, the segment's bins, as if the values were not rounded."""
    from scipy.interpolate import CubicHermiteSpline

    edges = np.arange(segment.size + 1.0)
    cumulative = np.concatenate([np.zeros_like(counts[:1]), counts.cumsum(axis=0)])
    # The end of the last rounding interval whose centre lies below each edge.
    steps = np.ceil((segment.value(edges - ON_EDGE) - segment.origin) / segment.step)
    ends = segment.origin + (steps - 0.5) * segment.step
    known = segment.position(ends).clip(0, segment.size)
    if not segment.heaped:
        known[steps == steps[0]], known[steps == steps[-1]] = 0, segment.size
    known[0], known[-1] = 0, segment.size
    known, first = np.unique(known, return_index=True)
    first[-1] = segment.size
    through = cumulative[first]
    if segment.heaped:
        # Other values fill the intervals, and lesser heaps may sit right on their ends.
        around = segment.position(ends[first, None] + segment.step * np.linspace(-0.25, 0.25, 41))
        shares = (around[1:-1, :, None] - edges[:-1]).clip(0, 1).mean(axis=1)
        through[1:-1] = along(shares, counts, 0)
    curve = CubicHermiteSpline(known, through, _slopes(known, through))
    return np.diff(curve(edges), axis=0).clip(min=0)


def _slopes(x: Floats, y: Floats) -> Floats:
    """A cubic spline's slopes, limited as Hyman (1983) does so that the curve never falls."""
    from scipy.interpolate import CubicSpline

    secants = (np.diff(y, axis=0).T / np.diff(x)).T.clip(min=0)
    beside = np.concatenate([secants[:1], secants, secants[-1:]])
    return CubicSpline(x, y)(x, 1).clip(0, 3 * np.minimum(beside[:-1], beside[1:]))
