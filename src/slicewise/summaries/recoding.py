"""Carry moments over to the dummies of categories that a later batch has added to."""

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.encoding import Term
from slicewise.summaries.moments import Moments


def recoded(moments: Moments, earlier: tuple[Term, ...], joint: tuple[Term, ...]) -> Moments:
    """The moments of the new dummies, which are affine functions of the earlier ones."""
    if [term.levels for term in earlier] == [term.levels for term in joint]:
        return moments
    shift, linear = recoding(earlier, joint, moments.means.shape[1])
    return Moments(
        moments.counts, shift + moments.means @ linear.T, linear @ moments.scatters @ linear.T
    )


def recoding(
    earlier: tuple[Term, ...], joint: tuple[Term, ...], width: int
) -> tuple[Floats, Floats]:
    """The shift and the matrix that turn `width` earlier columns into the joint ones."""
    columns = iter(np.eye(width + 1))
    constant, rows = next(columns), []
    for before, after in zip(earlier, joint, strict=True):
        if before.levels is None or after.levels is None:
            rows.append(next(columns))
            continue
        dummies = {level: next(columns) for level in before.levels[1:]}
        dummies[before.levels[0]] = constant - sum(dummies.values())
        rows += [dummies.get(level, 0 * constant) for level in after.levels[1:]]
    affine = np.array([*rows, *columns])
    return affine[:, 0], affine[:, 1:]
