"""Cut the response into slices, without ever splitting tied values."""

from dataclasses import dataclass, field, replace

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Dataset
from slicewise.errors import InputError
from slicewise.summaries.cuts import interval_of
from slicewise.summaries.order import OrderStatistics, order_statistics

# Past this many slices, neighbours share one cross-product matrix.
MOST_POOLS = 32
# Past this many values, a numeric response is cut at quantiles, which finds much the same slices.
_MOST_OWN = 256
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Slices:
    """Slice s holds the responses above ``cuts[s - 1]`` and up to ``cuts[s]``.

    `moving` lists the cuts that are sample quantiles, and so vary between samples. `windows` has
    the least and greatest response of the rows around each. `pools` gives each slice's pool.
    """

    cuts: Floats
    pools: Ints
    ordered: bool = True
    moving: Ints = field(default_factory=lambda: np.empty(0, int))
    windows: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @classmethod
    def at(cls, cuts: Floats, *, ordered: bool = True, most_pools: int = MOST_POOLS) -> "Slices":
        count = len(cuts) + 1
        return cls(cuts, np.arange(count) * min(count, most_pools) // count, ordered)

    def __len__(self) -> int:
        return len(self.cuts) + 1

    @property
    def n_pools(self) -> int:
        return int(self.pools.max()) + 1

    def unpooled(self) -> "Slices":
        """The same slices, each with a covariance of its own."""
        return replace(self, pools=np.arange(len(self)))

    def of(self, y: Floats) -> Ints:
        """Each response's slice."""
        return interval_of(y, self.cuts)


def slice_response(
    data: Dataset, n_slices: int, slice_size: int | None = None, cuts: Floats | None = None
) -> Slices:
    """Slices of near-equal weight. Classes, or a few distinct values, are their own slices."""
    order = order_statistics(data)
    check_varies(order, data)
    if data.classes is not None:
        return _class_slices(order, len(data.classes))
    if cuts is not None:
        return Slices.at(cuts)
    if slice_size is None:
        # With a few rows each, slices explain any response fully, and the test has no power.
        spare = int(order.total - len(data.feature_names)) // 2
        affordable = max(min(spare, int(order.total) // _FEWEST_ROWS), 2)
        return slice_values(order, min(n_slices, affordable), own=min(n_slices, spare))
    if (n_slices := int(order.total / slice_size + 1e-9)) < 2:
        raise InputError(f"slice_size={slice_size} leaves fewer than two slices.")
    return slice_values(order, n_slices)


def check_varies(order: OrderStatistics, data: Dataset) -> None:
    if order.distinct(1):
        rows = "1 sample" if data.n_rows == 1 else "every row"
        raise InputError(f"The response {data.response_name!r} has the same value in {rows}.")


def slice_values(order: OrderStatistics, n_slices: int, own: int = 0) -> Slices:
    """Slices of a numeric response. With at most `n_slices` or `own` values, each is a slice."""
    if runs := order.distinct(min(max(n_slices, own), _MOST_OWN)):
        return Slices.at(runs.values[:-1])
    return _quantile_slices(order, n_slices)


def _class_slices(order: OrderStatistics, n_classes: int) -> Slices:
    runs = order.distinct(n_classes)
    assert runs is not None
    slices = Slices.at(runs.values[:-1], ordered=False)
    if len(slices) <= MOST_POOLS:
        return slices
    # Classes have no neighbours, so pools join those of like size.
    rank = np.argsort(np.argsort(runs.through - runs.below, kind="stable"))
    return Slices(slices.cuts, slices.pools[rank], ordered=False)


def _quantile_slices(order: OrderStatistics, n_slices: int) -> Slices:
    total = order.total
    slack = 1e-11 * total  # Sums of weights carry rounding errors, which must not settle a draw.
    targets = np.arange(1, n_slices) * total / n_slices
    at = order.runs(targets - slack)
    lower = (targets - at.below <= at.through - targets + slack) & (at.below > 0)
    ranks = np.unique(np.where(lower | (at.through > total - slack), at.below, at.through))
    ranks = ranks[ranks > 0]

    sizes = np.diff(ranks, prepend=0, append=total)
    reach = np.ceil(np.sqrt(np.minimum(sizes[:-1], sizes[1:])) - slack)
    probes = [ranks - slack, ranks + slack, ranks - reach + slack, ranks + reach - slack]
    runs = order.runs(np.concatenate(probes))
    cuts, _, least, greatest = runs.values.reshape(4, -1)
    slices = Slices.at(cuts)
    if len(slices) > MOST_POOLS:
        return slices  # Among many slices the cuts' effect is small, and its estimate is noise.
    longest = (runs.through - runs.below).reshape(4, -1)[:2].max(axis=0)
    moving = np.flatnonzero(longest < np.sqrt(total) - slack)
    return Slices(cuts, slices.pools, True, moving, np.column_stack([least, greatest])[moving])
