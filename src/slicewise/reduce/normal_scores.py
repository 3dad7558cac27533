"""Replace skewed predictors by their normal scores."""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # Its submodules load on first use, and a saved model needs none.

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.summaries.order import SortedValues

_SKEWED = 0.5
_KNOTS = 501


@dataclass(frozen=True)
class ScoreCurve:
    """A rising map of one column, linear between its knots and flat beyond them."""

    column: int
    values: Floats
    scores: Floats


def score_curves(rows: Block) -> tuple[ScoreCurve, ...]:
    """A curve for each skewed column that has more than two values."""
    curves = []
    for column, values in enumerate(rows.x.T):
        order = SortedValues.of(values, rows.weights)
        centred = values - np.average(values, weights=rows.weights)
        variance, third = (np.average(centred**power, weights=rows.weights) for power in (2, 3))
        if order.distinct(2) or abs(third) <= _SKEWED * variance**1.5:
            continue
        runs = order.runs(order.total * scipy.special.ndtr(np.linspace(-5, 5, _KNOTS)))
        knots, first = np.unique(runs.values, return_index=True)
        middles = (runs.below + runs.through)[first] / (2 * order.total)
        curves.append(ScoreCurve(column, knots, scipy.special.ndtri(middles)))
    return tuple(curves)


def scored(curves: tuple[ScoreCurve, ...], x: Floats) -> Floats:
    if not curves:
        return x
    result = np.array(x)
    for curve in curves:
        result[:, curve.column] = np.interp(x[:, curve.column], curve.values, curve.scores)
    return result


def scored_block(curves: tuple[ScoreCurve, ...], block: Block) -> Block:
    return replace(block, x=scored(curves, block.x))
