"""Shane and Simonoff's fits: minimise a weighted sum of the ordered losses of the cells."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from slicewise.arrays import Floats
from slicewise.tables.design import Design
from slicewise.tables.information import information

ELEMENTAL_FITS, REFINED, STEPS = 500, 10, 40


@dataclass(frozen=True)
class Loss:
    """The chi-squared loss of each live cell, or its weighted squared residual in logarithms.

    `floored` are the counts with half a unit in each empty cell.
    """

    counts: Floats
    floored: Floats
    chi_squared: bool

    def values(self, logs: Floats) -> Floats:
        if self.chi_squared:
            expected = np.exp(np.clip(logs, -300, 300))
            return (self.counts - expected) ** 2 / expected
        return self.floored * (logs - np.log(self.floored)) ** 2

    def derivatives(self, logs: Floats) -> tuple[Floats, Floats]:
        if self.chi_squared:
            expected = np.exp(np.clip(logs, -300, 300))
            pull = self.counts**2 / expected
            return expected - pull, expected + pull
        return 2 * self.floored * (logs - np.log(self.floored)), 2 * self.floored


def default_kept(design: Design) -> int:
    """The number of cells to fit, such that under half of the shortest full line is trimmed."""
    line = design.total(design.live, design.margins[0]).max()
    return design.n_cells - min(int(line - 1) // 2, design.df // 2)


def elemental_fits(floored: Floats, design: Design, rng: np.random.Generator) -> Floats:
    """Logarithms of fits through random sets of as few live cells as fix the model, one to a row.

    Large tables get fewer, down to none.
    """
    count = int(min(ELEMENTAL_FITS, 4e9 / (design.n_cells * design.rank**2)))
    if count == 0:
        return np.empty((0, design.n_cells))
    matrix, logs = design.matrix(), np.log(floored)
    fits = np.empty((count, design.n_cells))
    for fit in fits:
        # With rows of very unequal size, pivoting takes the largest row that raises the rank.
        sizes = np.exp(rng.uniform(0, 12, design.n_cells))
        order = np.arange(design.n_cells)
        for row, other in enumerate(lapack.dgetrf(matrix * sizes[:, None])[1]):
            order[row], order[other] = order[other], order[row]
        basis = order[: design.rank]
        fit[:] = matrix @ np.linalg.solve(matrix[basis], logs[basis])
    return fits


def trimmed_fit(
    loss: Loss, rank_weights: Floats, starts: Floats, design: Design
) -> tuple[Floats, float]:
    """The logarithms of the best fit reached from the best `starts`, and its criterion."""
    criteria = np.sort(loss.values(starts)) @ rank_weights
    _, distinct = np.unique(criteria.astype(np.float32), return_index=True)
    refined = [_refine(loss, rank_weights, starts[at], design) for at in distinct[:REFINED]]
    return min(refined, key=lambda fit: fit[1])


def _refine(loss: Loss, rank_weights: Floats, logs: Floats, design: Design) -> tuple[Floats, float]:
    # A cell's weight is the largest at or above its rank: lowering it may lower those terms.
    envelope = np.maximum.accumulate(rank_weights[::-1])[::-1]
    is_minimax = np.count_nonzero(rank_weights) == 1
    best, previous = (logs, np.inf), np.inf
    weights, emphasis = np.empty(len(logs)), np.ones(len(logs))
    for _ in range(STEPS * (3 if is_minimax else 1)):
        losses = loss.values(logs)
        order = np.argsort(losses)
        criterion = float(losses[order] @ rank_weights)
        best = min(best, (logs, criterion), key=lambda fit: fit[1])
        if abs(previous - criterion) <= 1e-11 * criterion:
            break
        weights[order] = envelope
        if is_minimax and previous < np.inf:
            # Lawson's reweighting leads least squares to the least largest loss.
            emphasis *= np.sqrt(np.minimum(losses / (criterion / rank_weights.max() + 1e-300), 1))
            emphasis = np.maximum(emphasis / (emphasis.max() + 1e-300), 1e-4)
        previous = criterion
        logs = logs + _newton_step(loss, weights * emphasis, logs, design)
    return best


def _newton_step(loss: Loss, weights: Floats, logs: Floats, design: Design) -> Floats:
    slope, curvature = np.zeros((2, *design.live.shape))
    slope[design.live], curvature[design.live] = (weights * part for part in loss.derivatives(logs))
    step = information(design, curvature).solve(-slope)[design.live]
    return step / max(np.abs(step).max(), 1)
