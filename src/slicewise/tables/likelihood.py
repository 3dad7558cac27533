"""Maximum-likelihood fits, and the statistics of any fit."""

import warnings
from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Bools, Floats
from slicewise.tables.design import Design, Information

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
    n, e = counts[design.live], expected[design.live]
    terms = (n - e) * ((n - e) / e)
    nonzero = terms @ (n > 0)
    return Statistics(float(terms.sum()), float(nonzero), float(deviances(n, e).sum()), design.df)


def deviances(counts: Floats, expected: Floats) -> Floats:
    """Each cell's term of G². The fitted counts must be positive."""
    logs = np.log(np.maximum(counts / expected, 1e-300))
    return np.maximum(2 * (counts * logs - (counts - expected)), 0)


def maximum_likelihood(
    counts: Floats,
    design: Design,
    weights: Floats | Bools | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-11,
) -> Floats:
    """The fit whose weighted margins equal those of the counts.

    Live cells of weight 0 are predicted from the others. Cells that the likelihood drives to 0
    are exactly 0. `start` must be of the model's form.
    """
    weights = np.asarray(design.live if weights is None else weights, dtype=float)
    expected = design.live.astype(float) if start is None else start.copy()
    weighted = weights * counts
    targets = [design.total(weighted, margin) for margin in design.margins]
    for _ in range(SWEEPS):
        change = 0.0
        for margin, target in zip(design.margins, targets, strict=True):
            fitted = design.total(weights * expected, margin)
            factor = np.divide(target, fitted, out=np.ones_like(fitted), where=fitted > 0)
            expected *= factor
            change = max(change, np.abs(factor - 1).max())
        if change < tolerance:
            return expected
    return _newton(counts, design, weights, expected, tolerance)


def _newton(
    counts: Floats, design: Design, weights: Floats | Bools, expected: Floats, tolerance: float
) -> Floats:
    """Finish where proportional fitting crawls: strong associations, or a fit on the boundary."""
    for _ in range(NEWTON_STEPS):
        fitted = weights * expected
        step = Information(design, fitted).solve(weights * counts - fitted)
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
