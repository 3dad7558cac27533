"""The moments that ``partial_fit`` keeps of earlier batches, and how a new batch joins them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.batches import Batches
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Term
from slicewise.data.notes import DataNotes
from slicewise.errors import InputError
from slicewise.summaries.moments import Moments


@dataclass(frozen=True)
class History:
    """The batches so far and their moments: of the predictors, then of any further columns."""

    batches: Batches
    moments: Moments

    @classmethod
    def of(cls, data: Dataset, moments: Moments) -> "History":
        return cls(Batches.of(data), moments)

    @property
    def notes(self) -> DataNotes:
        return self.batches.notes

    def joined_by(self, X: Any, y: Any, weights: Any, model: str) -> tuple[Dataset, Moments]:
        """The new batch with the account of all rows, and the earlier moments in its columns."""
        data = self.batches.followed_by(X, y, weights, model, accept_sparse=True)
        response = self.batches.response
        if response and data.classes != response.levels:
            raise InputError(f"The response {response.column!r} has other classes than before.")
        return data, recoded(self.moments, self.batches.encoding.terms, data.layout.encoding.terms)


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
