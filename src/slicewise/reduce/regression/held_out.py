"""How well the whole recipe predicts rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.data.loop import on_all_cores
from slicewise.data.scoring import r_squared
from slicewise.errors import InputError
from slicewise.reduce.design import Design
from slicewise.reduce.regression.recipe import Fitted, Recipe, narrowed
from slicewise.reduce.rows import thinned
from slicewise.summaries.order import SortedValues

FEWEST_ROWS = 20
_FOLDS = 5
# Folds are taken in turn until this many rows have been held out.
_ENOUGH_ROWS = 4_000
_MOST_TRAINING_ROWS = 20_000
_MOST_ERRORS = 2_000
_MANY_CLUSTERS = 500
# Fits to fewer rows are mostly Python, so threads would only wait for one another.
_WORTH_THREADS = 2_000
# Each thread holds a copy of its rows.
_MOST_COPIED_CELLS = 20_000_000


@dataclass(frozen=True)
class HeldOut:
    """R² of the link and of least squares, and the sorted errors in units of the fitted spread.

    `refits` has the fit without each fold, if every fold was held out.
    """

    r2: float
    linear_r2: float
    n_rows: int
    errors: Floats
    refits: tuple[Fitted, ...] = ()


def set_aside(block: Block, design: Design, seed: int) -> tuple[Block, Block | None]:
    """A tenth of a sample, which spares a long table the refits; none if clusters are few."""
    if 0 < design.n_clusters < _MANY_CLUSTERS or len(block) < 10 * _ENOUGH_ROWS:
        return block, None
    aside = design.folds(block, 10, seed) == 0
    return block.take(np.flatnonzero(~aside)), block.take(np.flatnonzero(aside))


def held_out_of(fitted: Fitted, testing: Block) -> HeldOut:
    return _summed_up([_errors(fitted, testing)])


def hold_out(
    recipe: Recipe, whole: Fitted, block: Block, folding: Design, seed: int
) -> HeldOut | None:
    """Fit without each fold, from the start, and predict it. None if the rows are too few."""
    if len(block) < FEWEST_ROWS:
        return None
    # Folds by rank, not by row number, so that the rows' order changes no figure.
    ranks = np.argsort(np.lexsort([*whole.indices(whole.rows.block.x).T, block.y]))
    folds = folding.folds(replace(block, rows=ranks), _FOLDS, seed)
    labels, sizes = np.unique(folds, return_counts=True)
    needed = labels[: np.cumsum(sizes).searchsorted(_ENOUGH_ROWS) + 1]

    def without(fold: int) -> tuple[Fitted, Floats]:
        training = thinned(block, _MOST_TRAINING_ROWS, among=folds != fold)
        fitted = recipe.fit_afresh(training)
        return fitted, _errors(fitted, block.take(np.flatnonzero(folds == fold)))

    in_threads = len(block) >= _WORTH_THREADS and block.x.size <= _MOST_COPIED_CELLS
    each = on_all_cores if in_threads else map
    try:
        refits, pieces = zip(*each(without, needed), strict=True)
    except InputError:  # A named method can need more rows or slices than a fold leaves it.
        return None
    return replace(_summed_up(pieces), refits=refits if len(refits) == _FOLDS else ())


def _summed_up(pieces: Sequence[Floats]) -> HeldOut:
    y, weights, errors, linear_errors, spreads = np.hstack(pieces)
    r2, linear_r2 = (r_squared(y, own, weights) for own in (errors, linear_errors))
    # Evenly spaced quantiles keep the weights' effect, and a model file small.
    order, count = SortedValues.of(np.abs(errors) / spreads, weights), min(len(y), _MOST_ERRORS)
    ranks = (np.arange(count) + 0.5) * order.total / count
    return HeldOut(r2, linear_r2, len(y), order.runs(ranks).values)


def _errors(fitted: Fitted, testing: Block) -> Floats:
    rows, response, x = fitted.rows.plain, fitted.with_spread, narrowed(testing, fitted.columns).x
    indices, y = fitted.indices(x), testing.y
    linear = rows.mean(rows.y) + (x - rows.whitening.mean) @ rows.coefficients
    # Clipped as the link is, or one far row would make the link look as if it had found a curve.
    linear = np.clip(linear, *fitted.bounds) if fitted.bounds else linear
    weights = testing.row_weights
    return np.array([y, weights, y - response.mean(indices), y - linear, response.scale(indices)])
