"""Smooth a sparse table of counts into probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Floats
from slicewise.data.calls import recorded
from slicewise.density.describe_counts import describe_counts
from slicewise.density.kernels import Smoothed, aitchison_aitken, smooth_by_kernels
from slicewise.density.labelled import LabelledCounts, labelled_counts
from slicewise.density.simonoff import Slicing, combine, estimate_factors
from slicewise.density.smoothers import (
    KERNELS,
    MAX_PENALISED_AXES,
    SMOOTHERS,
    check_pairs,
    smooth_table,
)
from slicewise.errors import InputError, check_choice
from slicewise.findings import Displayed, Findings


@dataclass(frozen=True, repr=False)
class SmoothedCounts(Displayed):
    """The result of `smooth_counts`.

    Attributes
    ----------
    probabilities : ndarray
        In the table's shape and order. They sum to 1 and are exactly 0 at structural zeros.
    counts, structural_zeros : ndarray
        The table without any totals, and its impossible cells.
    method : str
        The smoother that was used.
    smoothing : ndarray
        Its parameter for each axis; empty for ``"simonoff"``, where each line has its own.
    ordered : tuple of bool
        Whether each axis was taken as ordered.
    names, labels : tuple
        The name of each axis, and the labels of its categories.
    n_rows : float
        The total count.
    notes : tuple of str
        How the table was read, and the rows and columns of totals that were left out.
    """

    probabilities: Floats
    counts: Floats
    structural_zeros: Bools
    method: str
    smoothing: Floats
    ordered: tuple[bool, ...]
    names: tuple[str, ...]
    labels: tuple[tuple[Any, ...], ...]
    n_rows: float
    notes: tuple[str, ...]

    @property
    def expected(self) -> Floats:
        """The smoothed counts."""
        return self.n_rows * self.probabilities

    def to_series(self) -> pd.Series:
        """The probabilities by label; ``.unstack()`` gives a two-way table."""
        index = pd.MultiIndex.from_product(self.labels, names=self.names)
        index = index if index.nlevels > 1 else index.get_level_values(0)
        return pd.Series(self.probabilities.ravel(), index, name="probability")

    def summary(self) -> Findings:
        """How much the smoothing moved, and the likeliest cells."""
        return describe_counts(self)


@recorded
def smooth_counts(
    counts: Any,
    method: str = "auto",
    *,
    ordered: bool | Sequence[bool] | None = None,
    structural_zeros: Any = None,
    smoothing: float | Sequence[float] | None = None,
    order: int = 2,
    smoother: str = "gaussian",
) -> SmoothedCounts:
    """Estimate the probabilities behind a sparse table of counts.

    Parameters
    ----------
    counts : array, Series or DataFrame
        A table of any dimension. A Series may have one index level per axis. A frame's
        columns of text label its rows. Labelled totals and subtotals are left out.
    method : str
        ``"auto"`` is penalised likelihood if all axes are ordered, and otherwise a kernel that
        suits each axis. The others are ``"penalised"``, ``"aitchison-aitken"``, ``"ordered"``,
        ``"boundary"``, ``"local"``, ``"gaussian"`` and ``"simonoff"``.
    ordered : bool, or one per axis, optional
        Whether neighbouring categories are alike. By default text labels are unordered with
        ``"auto"``, and all else is ordered.
    structural_zeros : boolean array, optional
        The impossible cells.
    smoothing : float, or one per axis, optional
        Chosen from the data by default. It is β for ``"penalised"``, λ for
        ``"aitchison-aitken"`` and a width in cells for the others.
    order : {1, 2, 3}
        Log probabilities that are constant (1), linear (2) or quadratic (3) are left unchanged by
        ``"penalised"``; ``"local"`` takes 2 or 3.
    smoother : str
        The method by which ``"simonoff"`` smooths each line.

    Returns
    -------
    SmoothedCounts
    """
    check_choice("method", method, ("auto", *SMOOTHERS, "simonoff"))
    check_choice("smoother", smoother, SMOOTHERS)
    check_choice("order", order, (2, 3) if method == "local" else (1, 2, 3))
    table = labelled_counts(counts)
    impossible = table.mask(structural_zeros)
    is_ordered = _ordering(table, method, ordered)
    # An axis with one category has nothing to smooth.
    axes = [axis for axis, size in enumerate(table.counts.shape) if size > 1] or [0]
    shape = [table.counts.shape[axis] for axis in axes]
    in_order = np.ix_(*table.ranks)
    values = table.counts[in_order].reshape(shape)
    possible = 1.0 - impossible[in_order].reshape(shape)
    kinds = [is_ordered[axis] for axis in axes]
    automatic = method == "auto"
    if automatic:
        can_penalise = all(kinds) and len(axes) <= MAX_PENALISED_AXES
        method = "penalised" if can_penalise else "ordered" if any(kinds) else "aitchison-aitken"
    given = None if smoothing is None else _given(smoothing, method, is_ordered, table)[axes]

    if possible.sum() == 1:
        fit = Smoothed(possible, np.zeros(len(axes)))
    elif method == "simonoff":
        slicings = [Slicing((slice(0, size),)) for size in shape]
        factors = estimate_factors(values, slicings, [smoother] * len(shape), possible)
        fit = Smoothed(combine(factors, slicings), np.empty(0))
    elif all(kinds) or method == "aitchison-aitken":
        fit = smooth_table(values, possible, method, order=order, smoothing=given)
    else:
        check_pairs(method, values.size, max(np.where(kinds, shape, 1)))
        kernels = [KERNELS[method] if kind else aitchison_aitken for kind in kinds]
        fit = smooth_by_kernels(values, possible, kernels, given)
    smooth = fit.probabilities
    if automatic and method == "penalised" and given is None:
        if order == 2 and values.ndim in (2, 3) and values.sum() >= 12 * 3**values.ndim:
            # Order 2 flattens a peak in several axes at once, and order 3 lets a flat table bulge.
            smooth = (smooth + smooth_table(values, possible, method, order=3).probabilities) / 2
        smooth = _keep_real_detail(smooth, values)
    probabilities = np.empty(table.counts.shape)
    probabilities[in_order] = smooth.reshape(table.counts.shape)
    parameters = np.zeros(0 if method == "simonoff" else table.counts.ndim)
    parameters[axes[: len(parameters)]] = fit.smoothing[: len(parameters)]
    return SmoothedCounts(
        probabilities,
        table.counts,
        impossible,
        method,
        parameters,
        is_ordered,
        table.names,
        table.labels,
        float(values.sum()),
        table.notes,
    )


def _keep_real_detail(smooth: Floats, counts: Floats) -> Floats:
    """Move back towards the frequencies as far as they differ by more than sampling noise."""
    rows = counts.sum()
    frequencies = counts / rows
    noise = (1 - (smooth**2).sum()) / rows
    # Two standard deviations of the squared distance, if the smooth table is the truth.
    allowed = noise + 2 * np.sqrt(2 * (smooth**2).sum()) / rows
    distance = ((frequencies - smooth) ** 2).sum()
    return frequencies + (smooth - frequencies) * (allowed / distance if distance > allowed else 1)


def _ordering(table: LabelledCounts, method: str, ordered: Any) -> tuple[bool, ...]:
    if ordered is None:
        return table.ordered if method == "auto" else (method != "aitchison-aitken",) * table.ndim
    flags = tuple(map(bool, _per_axis("ordered", ordered, table.ndim)))
    if not all(flags) and method not in ("auto", *KERNELS):
        raise InputError(f"method={method!r} needs ordered axes. Use method='auto'.")
    return flags


def _given(smoothing: Any, method: str, ordered: Sequence[bool], table: LabelledCounts) -> Floats:
    if method == "simonoff":
        raise InputError("method='simonoff' chooses the smoothing of each line itself.")
    values = _per_axis("smoothing", smoothing, table.ndim)
    for value, is_ordered, size in zip(values, ordered, table.counts.shape, strict=True):
        if is_ordered and method != "aitchison-aitken":
            if not 0 < value < np.inf:
                raise InputError(f"smoothing must be positive; got {value:g}.")
        elif size > 1 and not 0 <= value <= (size - 1) / size:
            raise InputError(f"smoothing must lie from 0 to {(size - 1) / size:g}; got {value:g}.")
    return values


def _per_axis(option: str, value: Any, dimensions: int) -> Floats:
    try:
        return np.broadcast_to(np.asarray(value, dtype=float), dimensions).copy()
    except (TypeError, ValueError):
        message = f"{option} must be one value or {dimensions}, one per axis; got {value!r}."
        raise InputError(message) from None
