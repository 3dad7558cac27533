"""Units seen in several rows: remove their fixed effects, and swap whole units."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from slicewise.arrays import Floats, Ints
from slicewise.dependence.rows import SAY_INDEPENDENT
from slicewise.errors import InputError, LimitError
from slicewise.summaries.moments import group_sums, rows_by_group

MOST_PERIODS = 5_000
_VANISHED = 1e-14


def within(block: Floats, units: Ints, periods: Ints) -> Floats:
    """The block less the effects of units and periods, with calm and wild units counting alike."""
    if periods.max() >= MOST_PERIODS:
        raise LimitError(
            f"A panel may have {MOST_PERIODS:,} periods; this has {periods.max() + 1:,}."
        )
    block = block - block[0]
    before = np.einsum("ij,ij->j", block, block)
    weights = np.ones(units.max() + 1)
    block = _less_effects(block, units, periods, weights)
    after = np.einsum("ij,ij->j", block, block)
    block *= np.sqrt(
        np.divide(1, after, out=np.zeros_like(after), where=after > _VANISHED * before)
    )
    # Unweighted period means would carry the wild units' noise into the calm ones, in both blocks.
    for _ in range(2):
        block = _less_effects(block, units, periods, _precisions(block, units))
    return block * np.sqrt(_precisions(block, units))[units, None]


def strata(units: Ints, name: str, alpha: float) -> list[Ints]:
    """For each length, the rows (units × length) of the units that can swap places.

    The rows must be sorted by unit.
    """
    lengths = np.bincount(units)
    starts = np.cumsum(lengths) - lengths
    alike = [group for group in rows_by_group(lengths, lengths.max() + 1) if len(group) > 1]
    found = [starts[group, None] + np.arange(lengths[group[0]]) for group in alike]
    orders = sum(gammaln(len(rows) + 1) for rows in found)
    if orders < np.log(5 / alpha) or 2 * sum(rows.size for rows in found) < len(units):
        raise InputError(
            f"The rows are stacked in {len(lengths):,} units ({name}), not one series. A panel's "
            "test swaps units that have equally many rows, and too few do. Keep one unit or one "
            f"period with where= (--where) or, if all rows are independent, say {SAY_INDEPENDENT}."
        )
    return found


def unit_swaps(strata: list[Ints], n_rows: int, seed: int) -> Iterator[Ints]:
    rng = np.random.default_rng(seed)
    while True:
        order = np.arange(n_rows)
        for rows in strata:
            order[rows] = rng.permutation(rows)
        yield order


def _precisions(block: Floats, units: Ints) -> Floats:
    spread = np.bincount(units, np.einsum("ij,ij->i", block, block)) / np.bincount(units)
    return 1 / (spread / (spread.mean() or 1.0) + 0.01)


def _less_effects(block: Floats, units: Ints, periods: Ints, weights: Floats) -> Floats:
    """Least squares on both sets of dummies, with a weight per unit; exact if unbalanced too."""
    lengths, n_periods = np.bincount(units), periods.max() + 1

    def less_unit_means(values: Floats) -> Floats:
        return values - (group_sums(values, units, len(lengths)) / lengths[:, None])[units]

    seen = sparse.csr_array((np.sqrt(weights / lengths)[units], (units, periods)))
    # The effects are known only up to a constant, which the small ridge settles.
    normal = np.diag(np.bincount(periods, weights[units]) * (1 + 1e-10)) - (seen.T @ seen).toarray()
    block = less_unit_means(block)
    effects = np.linalg.solve(normal, group_sums(block, periods, n_periods, weights[units]))
    return block - less_unit_means(effects[periods])
