"""Maximum-likelihood fits, and the statistics of any fit."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.tables.cellwise import cellwise, summed
from slicewise.tables.design import Design
from slicewise.tables.information import information

SWEEPS, NEWTON_STEPS = 30, 200


@dataclass(frozen=True)
class Statistics:
    """How far a fit lies from the counts.

    Attributes
    ----------
    pearson, pearson_nonzero, deviance : float
        X², its part from the non-empty cells, and G².
    df : int
        Cells with a positive fitted count, less the model's rank on them.
    """

    pearson: float
    pearson_nonzero: float
    deviance: float
    df: int


def statistics(counts: Floats, expected: Floats, design: Design) -> Statistics:
    """The statistics over the design's live cells."""

    def sums(n: Floats, e: Floats) -> tuple[Any, ...]:
        terms = (n - e) * ((n - e) / e)
        return terms.sum(), terms @ (n > 0), deviances(n, e).sum()

    pearson, nonzero, deviance = summed(sums, design.cells(counts), design.cells(expected)).tolist()
    return Statistics(pearson, nonzero, deviance, design.df)


@cellwise
def deviances(counts: Floats, expected: Floats) -> Floats:
    """Each cell's term of G². The fitted counts must be positive."""
    logs = np.log(np.maximum(counts / expected, 1e-300))
    return np.maximum(2 * (counts * logs - (counts - expected)), 0)


def maximum_likelihood(
    counts: Floats,
    design: Design,
    weights: Floats | Bools | None = None,
    start: Floats | Bools | None = None,
    tolerance: float = 1e-11,
) -> Floats:
    """The fit whose weighted margins equal those of the counts.

    Live cells of weight 0 are predicted from the others. Cells that the likelihood drives to 0
    are exactly 0. `start` must be of the model's form.
    """
    weights = design.live if weights is None else weights
    start = design.live if start is None else start
    fitted = np.multiply(weights, counts, dtype=float)
    targets = [design.total(fitted, margin) for margin in design.margins]
    np.multiply(weights, start, out=fitted)
    factors = [np.ones(target.shape) for target in targets]
    for _ in range(SWEEPS):
        change = 0.0
        for margin, target, factor in zip(design.margins, targets, factors, strict=True):
            totals = design.total(fitted, margin)
            step = np.divide(target, totals, out=np.ones(totals.shape), where=totals > 0)
            fitted *= step
            factor *= step
            change = max(change, np.abs(step - 1).max())
        if change < tolerance:
            break
    expected = np.multiply(start, factors[0], out=fitted)
    for factor in factors[1:]:
        expected *= factor
    return expected if change < tolerance else _newton(counts, design, weights, expected, tolerance)


def _newton(
    counts: Floats, design: Design, weights: Floats | Bools, expected: Floats, tolerance: float
) -> Floats:
    """Finish where proportional fitting crawls: strong associations, or a fit on the boundary."""
    for _ in range(NEWTON_STEPS):
        fitted = weights * expected
        step = information(design, fitted).solve(weights * counts - fitted)
        moves = np.where(fitted > 0, step, 0)
        largest = np.abs(moves).max()
        expected = expected * np.exp(np.clip(step * (2 / max(largest, 2)), -30, 30))
        if largest**2 < tolerance:
            return expected
        # A step that lowers empty cells and moves nothing else can be repeated for ever.
        falling = (counts == 0) & (moves < -0.01)
        if largest > 0.5 and np.abs(moves[~falling]).max() < 1e-4:
            expected[falling] = 0
    warnings.warn("The log-linear fit did not converge.", RuntimeWarning, stacklevel=2)
    return expected
