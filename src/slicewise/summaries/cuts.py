"""Which of the intervals between some cuts each value lies in."""

import numpy as np

from slicewise.arrays import Floats, Ints

MOST_COMPARED = 32


def interval_of(values: Floats, cuts: Floats) -> Ints:
    """The number of the increasing `cuts` below each value, so a cut ends its own interval.

    With few cuts the result has one byte to a value: widen it before any arithmetic.
    """
    if len(cuts) > MOST_COMPARED:
        return np.searchsorted(cuts, values)
    intervals = np.zeros(len(values), np.uint8)
    for cut in cuts:  # Several times faster than a binary search, whose branches are random.
        intervals += values > cut
    return intervals
