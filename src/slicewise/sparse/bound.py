"""The automatic bound of a sparse component.

It has the best BIC among the bounds that are no denser than 95% of the variance needs. That cap
keeps loadings sparse where rows are many; the BIC keeps noise out where they are few.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slicewise.arrays import Floats
from slicewise.sparse.ascent import ascend, race
from slicewise.sparse.covariance import NOTHING_LEFT, Covariance

_GRID_SIZE, _TRIALS = 30, 8
_ENOUGH_VARIANCE = 0.95


@dataclass(frozen=True)
class BoundedFit:
    """The best few local maxima at a bound, best first, and the variance of the best."""

    bound: float
    vectors: Floats
    variance: float

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.vectors[0]))


class _Grid:
    """Fits at a grid of bounds, each made when first asked for, from the nearest one so far."""

    def __init__(self, covariance: Covariance, starts: Floats, widest: float):
        self.covariance, self.starts = covariance, starts
        self.bounds = widest ** (np.arange(1, _GRID_SIZE + 1) / _GRID_SIZE)
        self.fits: dict[int, BoundedFit] = {}

    def at(self, position: int) -> BoundedFit:
        if position not in self.fits:
            nearest = sorted(self.fits, key=lambda other: abs(other - position))[:1]
            starts = [self.fits[other].vectors for other in nearest]
            # Another group of variables takes the lead only now and then, so fresh starts are rare.
            if len(self.fits) % 3 == 0:
                starts.append(self.starts)
            bound = float(self.bounds[position])
            found = race(self.covariance, np.vstack(starts), bound, heats=(3, 30))
            self.fits[position] = BoundedFit(bound, found.vectors, found.variances[0])
        return self.fits[position]

    def above(self, fit: BoundedFit) -> float:
        """The next higher bound, if there is one."""
        return float(np.append(self.bounds[self.bounds > fit.bound], fit.bound)[0])

    def first_with(self, variance: float, eigenvector: Floats) -> int:
        """The lowest position whose fit reaches `variance`."""
        # Two steps from the eigenvector, at all bounds at once, show where it is surely reached.
        starts = np.tile(eigenvector, (_GRID_SIZE, 1))
        rough = ascend(self.covariance, starts, self.bounds, 1e-4, 2).variances
        position = int((rough >= variance).argmax())
        while position < _GRID_SIZE - 1 and self.at(position).variance < variance:
            position += 1
        while position and self.at(position - 1).variance >= variance:
            position -= 1
        return position


def choose_bound(
    covariance: Covariance,
    starts: Floats,
    eigenvalue: float,
    eigenvector: Floats,
    n_rows: float,
    others: int,
) -> BoundedFit:
    """The fit at the automatic bound, roughly. `others` is the number of other dimensions."""
    grid = _Grid(covariance, starts, max(float(np.abs(eigenvector).sum()), 1.0))
    enough = _ENOUGH_VARIANCE * eigenvalue
    first = grid.first_with(enough, eigenvector)
    best, total = grid.at(first), covariance.diagonal.sum()
    if others <= 0 or total - eigenvalue <= NOTHING_LEFT * total:
        return _loosen(covariance, best, grid.above(best))
    score = partial(_extended_bic, total, n_rows, others)
    for fit in map(grid.at, range(first + 1, _GRID_SIZE)):
        if fit.size > grid.at(first).size:
            break
        best = min(best, fit, key=score)
    for fit in map(grid.at, reversed(range(first))):
        best = min(fit, best, key=score)
        # Lower bounds have less variance still, so not even a single variable could win.
        if score(fit, size=1) > score(best):
            break
    # A step of the grid can pass the last true variable and take in dozens of false ones, which
    # then get the credit for shrinking the others less.
    if first and best.bound >= grid.bounds[first]:
        trials = _between(covariance, grid.at(first), grid.bounds[first - 1], grid.bounds[first])
        least = next((trial for trial in trials if trial.variance >= enough), best)
        if least.size < best.size:
            sparser = _loosen(covariance, least, grid.bounds[first])
            if score(sparser) < score(best):
                return sparser
    return _loosen(covariance, best, grid.above(best))


def _extended_bic(
    total: float, n_rows: float, others: int, fit: BoundedFit, size: int = 0
) -> float:
    """Beyond the BIC, it charges each variable for having been picked from so many."""
    misfit = n_rows * (np.log(fit.variance) + others * np.log((total - fit.variance) / others))
    return float(misfit + (size or fit.size) * np.log(n_rows * others))


def _loosen(covariance: Covariance, fit: BoundedFit, high: float) -> BoundedFit:
    """Raise the bound while that adds no variable, which undoes needless shrinkage."""
    size = fit.size
    for _ in range(4):
        for trial in _between(covariance, fit, fit.bound, high):
            if trial.size > size:
                high = trial.bound
                break
            fit = trial
        else:
            break
    return fit


def _between(
    covariance: Covariance, start: BoundedFit, low: float, high: float
) -> list[BoundedFit]:
    """Fits at equal steps above `low` and up to `high`, all at once."""
    bounds = np.linspace(low, high, _TRIALS + 1)[1:]
    ends = ascend(covariance, np.tile(start.vectors[0], (_TRIALS, 1)), bounds, 1e-6, 200)
    return list(map(BoundedFit, bounds.tolist(), ends.vectors[:, None], ends.variances))
