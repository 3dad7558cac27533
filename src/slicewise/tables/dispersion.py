"""Whether counts are Poisson but for their flagged cells, or vary more throughout."""

from functools import cache

import numpy as np
from scipy.special import betainc, betaln, ndtr, stdtr

from slicewise.arrays import Floats
from slicewise.tables.design import Design
from slicewise.tables.goodness import Excess
from slicewise.tables.likelihood import deviances, maximum_likelihood
from slicewise.tables.stepping import Screening

# The heaviest tail allowed for: each logarithmic mean is shifted by Student's t times a scale.
DEGREES, LARGEST_SCALE = 5, 0.6
# The variance of that t without the far tails, which the flags have taken.
CORE_VARIANCE = 1.3
MOST_TESTED = 20


def chance_under_overdispersion(
    counts: Floats, design: Design, found: Screening, unflagged: Floats
) -> float:
    """A bound on the chance that overdispersion alone lets so few cells hold so much of G².

    In a small table the flags can use up the overdispersion, and leave cells that look Poisson.
    This is the F test of the k flagged cells against the others, times the ways to choose them,
    and times 2ᵏ, which shares one level among all k.
    """
    flags = np.count_nonzero(found.outliers)
    df = design.df - flags
    if df < 1:
        return 1.0
    kept = ~found.outliers & (unflagged > 0)
    n, e = counts[kept], unflagged[kept]
    whole = deviances(design.cells(counts), design.cells(maximum_likelihood(counts, design)))
    fall = max(whole.sum() - deviances(n, e).sum(), 0)
    # Weighted, so that nearly empty cells cannot dominate.
    free = (e / (e + 1)) @ (1 - found.fit.leverage[kept])
    rest = df * max(((n - e) ** 2 / (e + 1)).sum() / (free + 1e-9), 1)
    ways = -betaln(design.n_cells - flags + 1, flags + 1) - np.log(design.n_cells + 1)
    tail = betainc(df / 2, flags / 2, rest / (rest + fall))
    return float(np.exp(min(ways + flags * np.log(2) + np.log(tail), 0))) if tail else 0.0


def chance_under_heavy_tail(
    counts: Floats, expected: Floats, scores: Floats, n_cells: int, excess: Excess
) -> float:
    """The chance that a heavy tail, too narrow to show in the `excess`, puts cells so far out.

    The arrays hold the flagged cells. The tail's scale has a flat prior, and its posterior from
    the other cells averages each flagged cell's p-value. Simes's test joins those.
    """
    per_square = CORE_VARIANCE * excess.slope
    top = min(np.sqrt((max(excess.total, 0) + 12 * excess.deviation) / per_square), LARGEST_SCALE)
    scales, shifts, chances = _shifts()
    means = per_square * (top * scales) ** 2
    deviations = excess.deviation + means * np.sqrt(2 / excess.degrees)
    logs = -(((excess.total - means) / deviations) ** 2) / 2 - np.log(deviations)
    posterior = np.exp(logs - logs.max())

    ranks = np.unique(np.geomspace(1, len(counts), MOST_TESTED).round().astype(int))
    tested = np.argsort(-np.abs(scores))[ranks - 1, None]
    n, e = counts[tested], np.maximum(expected[tested], 1e-9)
    shifted = e * np.exp(top * shifts)
    # A score allows for the error of the fit. It shrinks with the deviance as the mean nears n.
    left = np.abs(scores[tested]) * np.sqrt(deviances(n, shifted) / (deviances(n, e) + 1e-9))
    tails = ndtr(-left * np.sign((n - shifted) * (n - e))) @ (posterior @ chances) / posterior.sum()
    return float((2 * n_cells * np.sort(tails) / ranks).min())


@cache
def _shifts() -> tuple[Floats, Floats, Floats]:
    """Scales up to 1, shifts of a logarithmic mean, and each scale's chance of each shift."""
    scales, sizes = (np.arange(30) + 0.5) / 30, np.geomspace(0.02, 60, 70)
    shifts = np.concatenate([-sizes[::-1], sizes])
    edges = np.concatenate([[-np.inf], (shifts[1:] + shifts[:-1]) / 2, [np.inf]])
    return scales, shifts, np.diff(stdtr(DEGREES, edges / scales[:, None]))
