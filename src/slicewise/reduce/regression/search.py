"""The automatic method: let the link itself say which directions, and how many, it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.regression.compression import Compression, is_swayed
from slicewise.reduce.regression.criteria import criterion, deviance
from slicewise.reduce.regression.refinement import IndexFit, descend, gain, refine
from slicewise.reduce.regression.smoothing import TRIAL_WIDTH, WIDTHS
from slicewise.reduce.regression.starts import LINE, kernels_of, starts_after, unit
from slicewise.reduce.rows import Rows

MOST_DIRECTIONS = 3
SEARCH_ROWS = 5_000
_TUNING_ROWS = 25_000
# Refining one direction pays only where the link beats a straight line by this much.
_CURVE_CHARGE = 12.0
# A direction that the criterion does not ask for is still kept if its trend is this significant.
_TREND_LEVEL, _SPREAD_TREND_LEVEL = 0.03, 0.01
# The most deviance per row that a search of its own can be expected to save a compressed response.
_GAIN_OF_A_SEARCH = 0.15
# A direction is given up if this many more rounds like its last would not earn its charge.
_PATIENCE = 15
_Searched = tuple[IndexFit, tuple[str, ...]]


@dataclass(frozen=True)
class Found:
    """Directions of the response's level, perhaps one of its spread, and each step's best start.

    `guide` is the fit that set the former. It is `mean` itself, a straight line, or a fit to the
    `compressed` response.
    """

    mean: IndexFit
    guide: IndexFit
    spread: IndexFit | None = None
    starts: tuple[str, ...] = ()
    compressed: bool = False

    @property
    def directions(self) -> Floats:
        return np.vstack([fit.directions for fit in (self.mean, self.spread) if fit])


def find_directions(rows: Rows, count: int | None = None, start: Floats | None = None) -> Found:
    """Search on a few thousand rows, then polish on all.

    `count` fixes the number of directions; `start` gives the directions to refine instead.
    """
    few = rows.at_most(max(SEARCH_ROWS, 30 * rows.z.shape[1]))
    search = partial(_search, count=count) if start is None else partial(_refine_given, start)
    guide, starts, compression = _on_the_better_scale(search, few, rows.total / few.total)
    room = count is None and start is None and guide.count < min(MOST_DIRECTIONS, few.z.shape[1])
    spread = _spread_direction(guide) if room else None
    if few is not rows:
        guide = polish(compression.applied(rows) if compression else rows, guide.directions)
        spread = spread and polish(_sizes(guide), spread.directions)
    guide, spread = guide.oriented(), spread and spread.oriented()
    if few is rows and start is None and (line := _line_as_good(guide)):
        mean = IndexFit.at(rows, line.vectors, WIDTHS if compression else WIDTHS[-1:])
        return Found(mean, line, spread, (LINE,), compression is not None)
    mean = IndexFit.at(rows, guide.vectors) if compression else guide
    return Found(mean, guide, spread, starts, compression is not None)


def _line_as_good(fit: IndexFit) -> IndexFit | None:
    """The least-squares line, unless one refined direction clearly beats it."""
    if fit.count != 1 or not fit.rows.slopes.any():
        return None
    line = IndexFit.straight(fit.rows, unit(fit.rows.slopes))
    return line if criterion(line) < criterion(fit) + _CURVE_CHARGE else None


def _on_the_better_scale(
    search: Callable[[Rows], _Searched], rows: Rows, growth: float
) -> tuple[IndexFit, tuple[str, ...], Compression | None]:
    """Search on the response and, if wild rows could sway that, on its compressed form too."""
    plain, starts = search(rows)
    if len(np.unique(rows.y)) <= 2 or not is_swayed(plain, growth * rows.effective_size):
        return plain, starts, None
    compression = Compression.of(rows)
    compressed = compression.applied(rows)
    # A fit that bends towards wild rows flatters itself, so it must win by a margin.
    margin = 2 * plain.n_tilts / rows.effective_size
    to_beat = deviance(plain) + margin - 2 * compression.log_stretch(rows)
    if deviance(IndexFit.at(compressed, plain.vectors)) > to_beat + _GAIN_OF_A_SEARCH:
        return plain, starts, None
    rival, rival_starts = search(compressed)
    if deviance(rival) < to_beat:
        return rival, rival_starts, compression
    return plain, starts, None


def polish(rows: Rows, directions: Floats) -> IndexFit:
    """Refine given directions. The more rows there are, the fewer steps are taken on all."""
    if len(rows.z) <= _TUNING_ROWS:
        return refine(IndexFit.at(rows, rows.to_vectors(directions)), rounds=1)
    middling = polish(rows.at_most(_TUNING_ROWS * 4 // 5), directions)
    width = middling.smooth.link.bumps.width
    return descend(IndexFit.at(rows, rows.to_vectors(middling.directions), [width]), steps=1)


def _refine_given(directions: Floats, rows: Rows) -> _Searched:
    return refine(IndexFit.at(rows, rows.to_vectors(directions))), ()


def _search(
    rows: Rows, count: int | None, most: int = MOST_DIRECTIONS, level: float = _TREND_LEVEL
) -> _Searched:
    """Add directions while they lower the criterion, or until there are `count`."""
    best = latest = IndexFit.at(rows, rows.z[:0].T, [TRIAL_WIDTH])
    if not rows.z.shape[1] or not np.ptp(rows.y):
        return best, ()
    kernels, starts = kernels_of(rows), []
    for k in range(1, min(most if count is None else count, rows.z.shape[1]) + 1):
        name, vectors = min(starts_after(latest, kernels), key=lambda start: _trial(rows, start[1]))
        start = IndexFit.at(rows, vectors)
        # Most of the time would go to refining the one direction that is then dropped.
        if not (trial := _if_promising(start, best) if count is None and k > 1 else start):
            break
        latest = refine(trial)
        starts.append(name)
        if count is not None or criterion(latest) < criterion(best):
            best = latest
        elif k > 1:  # An interaction can hide from one index and show in two.
            break
    if count is None and not best.count and rows.trend_pvalue() < level:
        return IndexFit.at(rows, unit(rows.slopes), WIDTHS[-1:]), (LINE,)
    return best, tuple(starts[: best.count])


def _if_promising(fit: IndexFit, best: IndexFit) -> IndexFit | None:
    """`fit`, some steps on; or None if it gains too slowly to catch up with `best`."""
    shortfall = criterion(fit) - criterion(best)
    while shortfall > 0:
        before, fit = fit, descend(fit, steps=2)
        gained = gain(before, fit)
        shortfall -= gained
        if _PATIENCE * gained < shortfall:
            return None
    return fit


def _trial(rows: Rows, vectors: Floats) -> float:
    return IndexFit.at(rows, vectors, [TRIAL_WIDTH]).smooth.score


def _spread_direction(mean: IndexFit) -> IndexFit | None:
    """A direction that drives the size of the residuals, beyond what the mean's indices do.

    Residuals of an additive error are independent of the predictors, however skewed those are.
    """
    rows = mean.rows
    if rows.mean(mean.residuals**2) <= 1e-6 * rows.mean((rows.y - rows.mean(rows.y)) ** 2):
        return None
    sizes = _sizes(mean)
    beyond = rows.with_response(IndexFit.at(sizes, mean.vectors).residuals)
    found, _ = _search(beyond, None, 1, _SPREAD_TREND_LEVEL)
    if not found.count:
        return None
    refined = refine(IndexFit.at(sizes, found.vectors))
    return _line_as_good(refined) or refined


def _sizes(mean: IndexFit) -> Rows:
    # The root tames the long tail of absolute residuals.
    return mean.rows.with_response(np.sqrt(np.abs(mean.residuals)))
