"""Remove from a block what its own past predicts, by one filter for all its columns."""

import numpy as np

from slicewise.arrays import Floats
from slicewise.dependence.serial import effective_columns, memory_of_factors

LONGEST_FILTER = 26
# With more cycles than this, removing seasonal means leaves no bias that matters.
_FEW_CYCLES = 30
_VANISHED = 1e-9


def innovations(block: Floats, season: int) -> Floats:
    """The errors of the filter, for a standardised block whose seasonal means were removed."""
    longest = min(len(block) // 6, LONGEST_FILTER)
    if has_few_cycles(len(block), season):
        block = _seasonal_residuals(burg_residuals(block, min(longest, season - 1)), season)
    else:
        block = burg_residuals(block, longest)
    for _ in range(2):
        memory = memory_of_factors(block)
        if memory < max(0.3, 3 / np.sqrt(len(block))):
            break
        block = block[1:] - (1 if memory > 0.5 else memory) * block[:-1]
    return block


def has_few_cycles(n_rows: int, season: int) -> bool:
    return season > 1 and n_rows < _FEW_CYCLES * season


def burg_residuals(block: Floats, longest: int) -> Floats:
    """The errors of one autoregression for all columns, of the order that BIC prefers."""
    # Columns that move together are less evidence than as many independent ones.
    n, width = len(block), effective_columns(block)
    # The last term stops wide blocks from fitting the bias that detrending leaves.
    penalty = np.log(n * width) + 9 * width / n
    forward = backward = best = np.ascontiguousarray(block)
    score = best_score = 0.0
    for _ in range(longest):
        forward, backward = forward[1:], backward[:-1]
        energy = np.vdot(forward, forward) + np.vdot(backward, backward)
        if energy <= _VANISHED * n:
            break
        reflection = 2 * np.vdot(forward, backward) / energy
        forward, backward = forward - reflection * backward, backward - reflection * forward
        score += n * width * np.log(max(1 - reflection**2, _VANISHED)) + penalty
        if score < best_score:
            best, best_score = forward, score
    return best


def _seasonal_residuals(block: Floats, season: int) -> Floats:
    """The errors of an autoregression on the last cycle.

    Over a few cycles least squares would be biased by the removed means (Nickell 1981). This
    takes the coefficient that leaves the autocorrelation which white noise has without its means.
    """
    cycles = len(block) // season - 1
    if cycles < 3:
        return block
    stacked = block[-(cycles + 1) * season :].reshape(cycles + 1, -1)
    now, before = (part - part.mean(axis=0) for part in (stacked[1:], stacked[:-1]))
    coefficients = np.linspace(-0.9, 1, 191)

    def products(later: slice, earlier: slice) -> Floats:
        sums = [[np.vdot(a[later], b[earlier]) for b in (now, before)] for a in (now, before)]
        return np.polyval([sums[1][1], -sums[0][1] - sums[1][0], sums[0][0]], coefficients)

    energy = products(slice(None), slice(None)) + _VANISHED
    excess = products(slice(1, None), slice(-1)) / energy + 1 / cycles
    if now.size * np.interp(0, coefficients, excess) ** 2 < np.log(now.size):
        return block
    best = (excess <= 0).argmax() if (excess <= 0).any() else excess.argmin()
    return block[season:] - coefficients[best] * block[:-season]
