"""Counts, means and centred cross-products, per group of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.arrays import Bools, Floats, Ints, product
from slicewise.errors import InputError, LimitError

MAX_SUMMARY_BYTES = 2**30
# Raw cross-products lose log10 of this many digits at most; beyond it, rows are centred first.
_MAX_CANCELLATION = 100.0


@dataclass(frozen=True)
class Moments:
    """Per group: total weight (G), mean (G × d) and centred cross-product (G × d × d)."""

    counts: Floats
    means: Floats
    scatters: Floats

    @classmethod
    def of(
        cls, x: Floats, groups: Ints | None = None, n_groups: int = 1, weights: Floats | None = None
    ) -> "Moments":
        """Summarise the rows of a dense matrix by their group numbers."""
        width = x.shape[1]
        result = cls(
            np.zeros(n_groups), np.zeros((n_groups, width)), np.zeros((n_groups, width, width))
        )
        # Whole rows are gathered so much faster that, for enough groups, a copy pays.
        if n_groups > (16 if x.flags.f_contiguous else 2):
            x = np.ascontiguousarray(x)
        members: list[Any] = [None] if groups is None else rows_by_group(groups, n_groups)
        for group, rows in enumerate(members):
            own = weights if weights is None or rows is None else weights[rows]
            result._fill(group, x if rows is None else take_rows(x, rows), own)
        return result

    def merge(self, other: "Moments") -> "Moments":
        counts = self.counts + other.counts
        share = np.divide(other.counts, counts, out=np.zeros_like(counts), where=counts > 0)
        shift = other.means - self.means
        scatters = shift[:, :, None] * ((self.counts * share)[:, None] * shift)[:, None, :]
        scatters += self.scatters
        scatters += other.scatters
        return Moments(counts, self.means + share[:, None] * shift, scatters)

    def take(self, groups: Any) -> "Moments":
        """The groups that a mask, a slice or positions select."""
        return Moments(self.counts[groups], self.means[groups], self.scatters[groups])

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def mean(self) -> Floats:
        """The mean over all groups. A constant column gets exactly its value."""
        origin = self.means[self.counts.argmax()]
        return origin + self.counts @ (self.means - origin) / (self.total or 1.0)

    @property
    def scatter(self) -> Floats:
        """The centred cross-product over all groups."""
        between = np.sqrt(self.counts)[:, None] * (self.means - self.mean)
        return self.scatters.sum(axis=0) + between.T @ between

    @property
    def covariance(self) -> Floats:
        """The covariance over all groups, with divisor n."""
        return self.scatter / self.total

    def _fill(self, group: int, x: Floats, weights: Floats | None) -> None:
        each = np.ones(len(x)) if weights is None else weights
        if (count := each.sum()) == 0:
            return
        origin = np.zeros(x.shape[1])
        mean = product(each, x) / count
        # The spread of a few rows shows whether centring can be spared.
        head = x[:64] - mean
        share = each[:64] / max(each[:64].sum(), count * len(head) / len(x))
        spread = share @ (head * head)
        if (mean * mean > _MAX_CANCELLATION * spread).any():
            origin = x[each.argmax()]  # A real row, so that a constant column becomes exactly 0.
            x = x - origin
            mean = product(each, x) / count
        if weights is not None:
            x = x * np.sqrt(weights)[:, None]
        np.subtract(product(x.T, x), np.outer(count * mean, mean), out=self.scatters[group])
        self.counts[group], self.means[group] = count, origin + mean


def rows_by_group(groups: Ints, n_groups: int) -> list[Ints]:
    """The positions of each group's rows."""
    # NumPy sorts 8- and 16-bit integers by radix, in linear time.
    narrow = groups.astype(np.min_scalar_type(n_groups), copy=False)
    order = np.argsort(narrow, kind="stable")
    ends = np.searchsorted(narrow, np.arange(1, n_groups, dtype=narrow.dtype), sorter=order)
    return np.split(order, ends)


def take_rows(x: Floats, rows: Ints) -> Floats:
    """``x[rows]``, by the route that is fastest for the matrix's memory order."""
    if x.flags.c_contiguous:
        return x.take(rows, axis=0, mode="clip")
    if x.flags.f_contiguous:
        return x.T.take(rows, axis=1, mode="clip").T
    return x[rows]


def group_sums(x: Floats, groups: Ints, n_groups: int, weights: Floats | None = None) -> Floats:
    """The weighted sum of the rows in each group, however many groups there are."""
    from scipy import sparse

    # SciPy does not check its indices, and would write outside the result.
    if len(groups) and not 0 <= groups.min() <= groups.max() < n_groups:
        raise IndexError(f"Group numbers must lie below {n_groups}, and not below 0.")
    each = np.ones(len(groups)) if weights is None else weights
    members = sparse.csc_array((each, groups, np.arange(len(groups) + 1)), (n_groups, len(groups)))
    return members @ x


def varies(mean: Floats, deviation: Floats) -> Bools:
    """Whether each column varies by more than the rounding of its values."""
    return deviation > 4 * np.finfo(float).eps * np.abs(mean)


def check_squares(squares: Floats) -> None:
    """Refuse variances or cross-products that have overflowed."""
    if not np.isfinite(squares).all():
        raise InputError("Some values are too large to square. Give them in larger units.")


def check_width(width: int, n_groups: int, alternative: str) -> None:
    """Refuse, before any work, a width whose cross-products would not fit in memory."""
    if (size := 8 * n_groups * width**2) > MAX_SUMMARY_BYTES:
        raise LimitError(
            f"The cross-products of {width:,} columns would take {size / 2**30:,.1f} GiB; the "
            f"limit is {MAX_SUMMARY_BYTES / 2**30:g} GiB. Use {alternative}, or fewer columns."
        )


def check_dense_width(width: int) -> None:
    """Refuse a width at which not even one matrix of cross-products fits."""
    check_width(width, 1, "SparseSIR (--method sparse), SparseRegression or SparseComponents")
