"""Rows in time order: stretches of them serve as clusters, widened for what outlasts a stretch."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.reduce.columns import dense_columns
from slicewise.reduce.design import CLUSTER, FEWEST_CLUSTERS, INDEPENDENT, TIME, Design
from slicewise.summaries.keyed import KeyedSums

_FEWEST_ROWS = 3 * FEWEST_CLUSTERS
# Persistence is judged on the means of this many periods, or of ten per column if that is more.
_PERIODS, _MOST_COLUMNS = 80, 50
# Least squares understates T(1 − ρ) by about 5 (Kendall 1954); the rest allows for its noise.
_UNDERSTATED = 8.0
_WORTH_A_REMARK = 2.0
_MOST_TICKS = 2**16


@dataclass(frozen=True)
class _Clock:
    """How many rows in use come `before` each tick, so that gaps take up no time.

    A row's tick is its place in the order of time, or else its number over `step`.
    """

    places: Ints | None
    step: int
    before: Ints

    @classmethod
    def of(cls, data: Dataset, periods: Ints | None) -> "_Clock":
        places = None if periods is None else np.argsort(np.argsort(periods, kind="stable"))
        step = -(-data.table.n_rows // _MOST_TICKS)
        clock = cls(places, step, np.zeros(-(-data.table.n_rows // step), np.intp))
        counts = data.summarise(clock._tally, predictors=False)
        return replace(clock, before=np.append(0, counts.cumsum()))

    @property
    def n_used(self) -> int:
        return int(self.before[-1])

    def part(self, rows: Ints, count: int) -> Ints:
        """Each row's part, among `count` that have equally many rows in use."""
        return np.minimum(self.before[self.ticks(rows)] * count // self.n_used, count - 1)

    def ticks(self, rows: Ints) -> Ints:
        return (rows if self.places is None else self.places[rows]) // self.step

    def _tally(self, block: Block) -> Ints:
        used = block.rows[block.row_weights > 0]
        return np.bincount(self.ticks(used), minlength=len(self.before))


def in_stretches(data: Dataset, periods: Ints | None) -> tuple[Dataset, Design]:
    """The data with its stretches as clusters and a remark on them, and their design.

    Without each row's period, the rows must be in order. Too few to split count as independent.
    """
    clock = _Clock.of(data, periods)
    if clock.n_used < _FEWEST_ROWS:
        return data, INDEPENDENT
    count = max(round(clock.n_used ** (1 / 3)), FEWEST_CLUSTERS)
    design = Design(n_clusters=count, serial=True, inflation=_inflation(data, clock, count))
    remark = f"The rows follow time, so inference treats {count:,} stretches of it as clusters."
    if design.inflation > _WORTH_A_REMARK:
        remark += (
            f" The series wander, which widens intervals {np.sqrt(design.inflation):.1f} times; "
            "their changes would show more than their levels."
        )
    return data.mapped(partial(_stretched, clock, count)).remarking(remark), design


def _stretched(clock: _Clock, count: int, block: Block) -> Block:
    labels = {CLUSTER: clock.part(block.rows, count), TIME: clock.ticks(block.rows)}
    return replace(block, labels={**block.labels, **labels})


def _inflation(data: Dataset, clock: _Clock, count: int) -> float:
    """How far clustering understates a linear fit's variances, if its errors are AR(1).

    This is Bell and McCaffrey's (2002) correction, for the column that needs it most.
    """
    width = len(data.feature_names)
    columns = np.arange(0, width, -(-width // min(_MOST_COLUMNS, clock.n_used // 4)))
    n_periods = min(clock.n_used, max(_PERIODS, 10 * len(columns)))
    sums = data.summarise(partial(_period_sums, columns, clock, n_periods))
    periods, totals = sums.totals()
    held = totals[:, 0] > 0
    periods, means = periods[held], totals[held, 1:] / totals[held, :1]
    x, y = _standardised(means[:, :-1]), _standardised(means[:, -1:])
    if not x.size or not y.size:
        return 1.0

    basis = linalg.orth(x, rcond=1e-6)
    lags = np.abs(np.subtract.outer(periods, periods))
    # Less their common part, which the intercept takes, so that ρ near 1 loses no digits.
    covariance = _persistence(basis, y) ** lags - 1
    loadings = np.linalg.pinv(x, rcond=1e-6).T
    true = np.sum(loadings * (covariance @ loadings), axis=0)
    residual = _beyond(basis, _beyond(basis, covariance).T)
    stretch = periods * count // n_periods
    within = residual * np.equal.outer(stretch, stretch)
    expected = np.sum(loadings * (within @ loadings), axis=0) * count / (count - 1)
    return float(np.max(true / expected, where=expected > 1e-9 * true, initial=1.0))


def _period_sums(columns: Ints, clock: _Clock, n_periods: int, block: Block) -> KeyedSums:
    values = np.column_stack([np.ones(len(block)), dense_columns(block.x, columns), block.y])
    return KeyedSums.of(clock.part(block.rows, n_periods), values, block.weights)


def _standardised(means: Floats) -> Floats:
    """The columns that vary, centred and scaled."""
    spread = means.std(axis=0)
    varies = spread > 1e-12 * np.abs(means).max(axis=0)
    return (means - means.mean(axis=0))[:, varies] / spread[varies]


def _beyond(basis: Floats, values: Floats) -> Floats:
    """The residuals of `values` on a constant and the centred, orthonormal `basis`."""
    return values - values.mean(axis=0) - basis @ (basis.T @ values)


def _persistence(x: Floats, y: Floats) -> float:
    """A cautious ρ for the errors, from Hildreth and Lu's (1960) search.

    The residuals of a fit in levels would look far less persistent than the errors are.
    """
    length, both = len(y), np.hstack([x, y])

    def unexplained(reversion: float) -> float:
        changes = both[1:] - (1 - reversion / length) * both[:-1]
        return abs(linalg.qr(changes - changes.mean(axis=0), mode="r")[0].diagonal()[-1])

    reversion = min(np.geomspace(1, length, 24), key=unexplained)
    return 1 - max(reversion - _UNDERSTATED, 0.1) / length
