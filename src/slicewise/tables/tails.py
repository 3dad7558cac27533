"""Raise the threshold for a flag as far as the weight of the residuals' tails calls for."""

from functools import cache

import numpy as np

from slicewise.arrays import Floats, Ints

# Bins of the size of a residual. The first is wide: the shape of the centre is not of interest.
EDGES = np.append(0, np.geomspace(1, 100, 155))
# Student's laws, by the weight of their tails (1 over the degrees of freedom) and by their scale.
WEIGHTS, SCALES = np.linspace(0.001, 0.4, 17), np.geomspace(0.4, 1.4, 26)
# No real table follows one of those laws so closely that more cells would tell more.
MOST_TELLING_CELLS = 5000
# The share of the level at which a tail is tested alone. It adds very few false flags.
ONE_TAIL_SHARE = 0.1


def thresholds(
    scores: Floats, df: int, critical: float, alpha: float, caution: int
) -> tuple[float, float]:
    """The sizes past which a low and a high score are flagged, never below `critical`.

    They are equal, unless one tail is so much lighter that a test of it alone needs less.
    `caution` divides the level of a lone score by 1 + `caution`, and matters little among many.
    """
    # The rate of an exponential prior on the weight, set by simulation so that Student's t on 5
    # degrees holds the level. Studentising has already thinned the tails of a small table.
    rate = 6 + 560 / max(df, 1)
    sides = [np.histogram(np.minimum(side, EDGES[-1]), EDGES)[0] for side in (-scores, scores)]
    expected = [_expected_beyond(counts, rate) for counts in sides]
    both = _least_passing(np.add(*sides), np.add(*expected), alpha, caution)
    low, high = (
        max(min(both, _least_passing(*side, ONE_TAIL_SHARE * alpha, caution)), critical)
        for side in zip(sides, expected, strict=True)
    )
    return low, high


def _least_passing(counts: Ints, expected: Floats, alpha: float, caution: int) -> float:
    """The least size past which lie 1/`alpha` times as many scores as should: Simes's test."""
    found = np.maximum(_beyond(counts), 1)
    passed = expected <= alpha * found**2 / (found + caution)
    passed[-1] = True
    return float(EDGES[1 + passed.argmax()])


def _expected_beyond(counts: Ints, rate: float) -> Floats:
    """How many scores should lie past each bin, averaged over the laws by how well they fit.

    A law is judged on the bins so far alone, so that outliers cannot pass for a heavy tail.
    """
    weight, shares = _laws()
    beyond, inner = _beyond(shares), counts[:-1]
    logs = (np.log(shares[:, :-1]) * inner).cumsum(axis=1) - inner.cumsum() * np.log1p(-beyond)
    logs = logs / max(2 * counts.sum() / MOST_TELLING_CELLS, 1) - rate * weight
    posterior = np.exp(logs - logs.max(axis=0))
    return counts.sum() * (posterior * beyond).sum(axis=0) / posterior.sum(axis=0)


def _beyond(bins: Floats | Ints) -> Floats:
    """The sum of what follows each bin but the last."""
    return bins[..., :0:-1].cumsum(axis=-1, dtype=float)[..., ::-1]


@cache
def _laws() -> tuple[Floats, Floats]:
    """Each law's weight, and its share in each bin."""
    weight, scale = (grid.reshape(-1, 1) for grid in np.meshgrid(WEIGHTS, SCALES))
    points = np.linspace(EDGES[:-1], EDGES[1:], 9)[1::2, None]
    density = (1 + weight * (points / scale) ** 2) ** (-(1 / weight + 1) / 2)
    shares = density.mean(axis=0) * np.diff(EDGES) + 1e-30
    return weight, shares / shares.sum(axis=1, keepdims=True)
