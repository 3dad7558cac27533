"""Units seen in several rows: remove their fixed effects, and swap whole units."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.special import gammaln

from slicewise.arrays import Floats, Ints
from slicewise.errors import LimitError
from slicewise.summaries.moments import group_sums, rows_by_group

MOST_PERIODS = 5_000
_VANISHED = 1e-14
# The smallest p-value, one over the number of orders, must be this many times below the level.
_SPARE_ORDERS = 5


def within(block: Floats, units: Ints, periods: Ints) -> Floats:
    """The block less the effects of units and periods, with calm and wild units counting alike."""
    if periods.max() >= MOST_PERIODS:
        raise LimitError(
            f"A panel may have {MOST_PERIODS:,} periods; this has {periods.max() + 1:,}."
        )
    block = block - block[0]
    before = np.einsum("ij,ij->j", block, block)
    less_plain_effects = _effects_remover(units, periods, np.ones(units.max() + 1))
    block = _scaled(less_plain_effects(block), before)
    # Unweighted period means would carry the wild units' noise into the calm ones, in both blocks.
    for _ in range(2):
        weights = _precisions(block, units)
        block = _effects_remover(units, periods, weights)(block)
    roots = np.sqrt(weights)[units]
    return less_plain_effects(_evened(block * roots[:, None], roots, periods))


def kept_within(units: Ints, periods: Ints, moved: Iterator[Floats]) -> Iterator[Floats]:
    """Rearranged blocks less the period effects that the rearrangement made, at their old size.

    The data lack those effects in both blocks, and so correlate more than draws that have them.
    """
    less_effects = _effects_remover(units, periods, np.ones(units.max() + 1))
    for block in moved:
        rest = less_effects(block)
        yield rest * (np.linalg.norm(block) / (np.linalg.norm(rest) or 1.0))


def within_groups(block: Floats, groups: Ints) -> Floats:
    """The block less the means of its groups of rows."""
    block = block - block[0]
    return _scaled(less_means(block, groups), np.einsum("ij,ij->j", block, block))


def strata(units: Ints, alpha: float) -> list[Ints]:
    """For each length, the rows (units × length) of the units that can swap places.

    The rows must be sorted by unit. The list is empty if too few can, for a test at `alpha`.
    """
    lengths = np.bincount(units)
    starts = np.cumsum(lengths) - lengths
    alike = [group for group in rows_by_group(lengths, lengths.max() + 1) if len(group) > 1]
    found = [starts[group, None] + np.arange(lengths[group[0]]) for group in alike]
    orders = sum(gammaln(len(rows) + 1) for rows in found)
    is_enough = orders >= np.log(_SPARE_ORDERS / alpha) and 2 * sum(
        rows.size for rows in found
    ) >= len(units)
    return found if is_enough else []


def fewest_units(alpha: float) -> int:
    """How many units of one length `strata` needs."""
    return next(n for n in count(2) if gammaln(n + 1) >= np.log(_SPARE_ORDERS / alpha))


def less_means(block: Floats, groups: Ints) -> Floats:
    counts = np.maximum(np.bincount(groups), 1)
    return block - (group_sums(block, groups, len(counts)) / counts[:, None])[groups]


def _scaled(block: Floats, squares_before: Floats) -> Floats:
    """Columns of length 1, or zeros where only rounding error is left."""
    after = np.einsum("ij,ij->j", block, block)
    is_left = after > _VANISHED * squares_before
    return block * np.sqrt(np.divide(1, after, out=np.zeros_like(after), where=is_left))


def _evened(block: Floats, roots: Floats, periods: Ints) -> Floats:
    """Turn each period's rows, whose sum weighted by `roots` is 0, so that their plain sum is.

    A swap of units keeps plain sums. It would undo weighted ones, and so weaken every draw.
    """
    weighted, plain = (
        v / np.sqrt(np.bincount(periods, v**2))[periods] for v in (roots, np.ones(len(roots)))
    )
    sums = group_sums(block, periods, periods.max() + 1, plain)
    sums /= 1 + np.bincount(periods, weighted * plain)[:, None]
    return block - (weighted + plain)[:, None] * sums[periods]


def _precisions(block: Floats, units: Ints) -> Floats:
    spread = np.bincount(units, np.einsum("ij,ij->i", block, block)) / np.bincount(units)
    return 1 / (spread / (spread.mean() or 1.0) + 0.01)


def _effects_remover(units: Ints, periods: Ints, weights: Floats) -> Callable[[Floats], Floats]:
    """Least squares on both sets of dummies, with a weight per unit; exact if unbalanced too."""
    seen = sparse.csr_array((np.sqrt(weights / np.bincount(units))[units], (units, periods)))
    # The effects are known only up to a constant, which the small ridge settles.
    normal = np.diag(np.bincount(periods, weights[units]) * (1 + 1e-10)) - (seen.T @ seen).toarray()
    factor = cho_factor(normal)
    by_period = sparse.csr_array((weights[units], (periods, np.arange(len(units)))))

    def less_effects(block: Floats) -> Floats:
        block = less_means(block, units)
        effects = cho_solve(factor, by_period @ block, check_finite=False)
        return block - less_means(effects[periods], units)

    return less_effects
