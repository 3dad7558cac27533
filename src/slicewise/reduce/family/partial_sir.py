"""Partial SIR: the directions that drive a response within the levels of a categorical column."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.data.names import counted
from slicewise.errors import InputError, LimitError, check_count
from slicewise.reduce.dimension import sir_dimension_test
from slicewise.reduce.kernels import sir_kernel
from slicewise.reduce.problem import Problem, label_roles
from slicewise.reduce.reducer import Reducer
from slicewise.reduce.selection import slices_of
from slicewise.reduce.sliced import summarise_slices, with_ones
from slicewise.reduce.slicing import Slices, check_varies
from slicewise.reduce.spectrum import decompose
from slicewise.summaries.moments import group_sums, rows_by_group
from slicewise.summaries.order import (
    MAX_SORTED_ROWS,
    OrderStatistics,
    SortedValues,
    order_statistics,
)

WITHIN = "within"
MOST_LEVELS = 200


class PartialSIR(Reducer):
    """Sliced inverse regression within the levels of a categorical column, such as sex or region.

    Each level has its own slices and its own link, and all share the directions. Differences
    between the levels, in the response or in the predictors, do not enter them (Chiaromonte, Cook
    and Li 2002).

    Parameters
    ----------
    n_components : "auto", int or float
        The number of directions: chosen by the dimension test at 5%, given, or the fewest that
        reach this share of the eigenvalues.
    n_slices : int
        The number of slices in each level; small levels get fewer. A categorical response is its
        own slices.
    weight_kind : "auto", "frequency" or "sampling"
        What `sample_weight` means. The scale of sampling weights changes nothing. "auto"
        takes whole numbers as frequencies, and others as sampling weights.
    normal_scores : bool
        Whether to replace skewed predictors by their normal scores.

    Attributes
    ----------
    components_ : array (K, d)
        The directions, in the columns' own units, each scaled to an index of variance 1 within
        levels. `transform` needs no level, and so keeps the differences between levels.
    eigenvalues_, explained_ratio_ : array
        All eigenvalues, descending, and their shares.
    dimension_test_ : DataFrame
        The test of each dimension against a larger one, with the published χ² test beside it.
    n_components_, n_significant_ : int
        The directions kept, and those that the test finds.
    levels_, n_slices_, slice_sizes_
        The levels, and the slices of all of them together.
    """

    title = "Partial sliced inverse regression"

    def __init__(
        self,
        n_components: int | float | str = "auto",
        n_slices: int = 5,
        *,
        weight_kind: str = "auto",
        normal_scores: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_slices = n_slices
        self.weight_kind = weight_kind
        self.normal_scores = normal_scores

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        absorb: Any = None,
        within: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight, groups, absorb
            As in `SIR.fit`.
        within : vector or str, optional
            Each row's level, or the name of that column. Without it all rows form one level.
        """
        labels = {**label_roles(groups, absorb), WITHIN: within}
        data = self._prepare(X, y, sample_weight, labels=labels)
        return self.fit_problem(self._pose(data))

    def _fit(self, problem: Problem) -> None:
        check_count("n_slices", self.n_slices, least=2)
        problem.check_long()
        data, design = problem.data, problem.design
        self.levels_ = data.levels(WITHIN) if WITHIN in data.layout.labels else ()
        cells = _Cells.of(data, self.n_slices)
        slices = Slices.at(np.arange(len(cells.strata) - 1.0))
        sliced = summarise_slices(data.mapped(cells.centred), slices, design)
        sliced.check_enough_rows()

        ranks = np.concatenate([np.linspace(-1, 1, len(own)) for own in cells.slices if own])
        trend = None if data.classes else (sliced.shares * ranks) @ sliced.means
        spectrum = decompose(sir_kernel(sliced), sliced.whitening, trend)
        free = min(len(spectrum.values), len(slices) - cells.strata.max() - 1)
        values = np.maximum(spectrum.values, 0) * (np.arange(len(spectrum.values)) < free)
        test = sir_dimension_test(sliced, replace(spectrum, values=values), design, cells.strata)
        components = spectrum.directions(self._count(values, free, test.dimension))

        if self.levels_:
            column = data.layout.labels[WITHIN].column
            remark = f"Sliced and centred within {counted(len(self.levels_), 'level')} of {column}."
            flat = np.array(self.feature_names_)[sliced.whitening.scale == 0].tolist()
            reasons = dict.fromkeys(flat, f"constant within {column}")
            notes = self.data_notes_.remarking(remark)
            self.data_notes_ = notes.leaving_out({**reasons, **notes.left_out})
        whitening = replace(sliced.whitening, mean=cells.mean)
        self._keep(problem, whitening, components, values, test.table, test.dimension)
        self.n_slices_, self.slice_sizes_ = len(slices), sliced.counts


@dataclass(frozen=True)
class _Cells:
    """Each level's slices (None if it has no weight) and means, and the overall mean."""

    slices: list[Slices | None]
    means: Floats
    varies: np.ndarray
    mean: Floats

    @classmethod
    def of(cls, data: Dataset, n_slices: int) -> "_Cells":
        term = data.layout.labels.get(WITHIN)
        count = len(data.levels(WITHIN)) if term else 1
        if term and count > MOST_LEVELS:
            raise LimitError(
                f"{term.column!r} has {count:,} levels, and partial SIR takes at most "
                f"{MOST_LEVELS}. Absorb it as fixed effects instead."
            )
        sums, ranges = data.summarise(partial(_level_sums, count))
        classes = data.classes is not None
        slices = [
            slices_of(order, n_slices, classes) if order else None
            for order in _orders(data, sums[:, 0] > 0)
        ]
        if all(len(own) == 1 for own in slices if own):
            check_varies(order_statistics(data), data)
            raise InputError(f"The response {data.response_name!r} varies within no level.")
        means = sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)
        varies = np.max(ranges.upper - ranges.lower, axis=0) > 0
        return cls(slices, means, varies, sums[:, 1:].sum(axis=0) / sums[:, 0].sum())

    @property
    def strata(self) -> Ints:
        """Each cell's level, among the levels that have weight."""
        sizes = [len(own) for own in self.slices if own]
        return np.repeat(np.arange(len(sizes)), sizes)

    def centred(self, block: Block) -> Block:
        """The rows less their level's means, with the number of their cell as the response."""
        levels, cells, start = _levels(block), np.empty(len(block)), 0.0
        for own, rows in zip(self.slices, rows_by_group(levels, len(self.slices)), strict=True):
            if own:
                cells[rows] = start + own.of(block.y[rows])
                start += len(own)
        x = block.x - self.means[levels]
        x[:, ~self.varies] = 0  # Rounding in the means must not pass for variation.
        return replace(block, x=x, y=cells)


@dataclass(frozen=True)
class _Ranges:
    lower: Floats
    upper: Floats

    def merge(self, other: "_Ranges") -> "_Ranges":
        return _Ranges(np.minimum(self.lower, other.lower), np.maximum(self.upper, other.upper))


def _levels(block: Block) -> Ints:
    return block.labels[WITHIN] if WITHIN in block.labels else np.zeros(len(block), np.intp)


def _level_sums(count: int, block: Block) -> tuple[Floats, _Ranges]:
    levels = _levels(block)
    pieces = (block.x[rows] for rows in rows_by_group(levels, count))
    ends = [(x.min(axis=0, initial=np.inf), x.max(axis=0, initial=-np.inf)) for x in pieces]
    sums = group_sums(with_ones(block.x), levels, count, block.weights)
    return sums, _Ranges(*map(np.array, zip(*ends, strict=True)))


def _orders(data: Dataset, present: np.ndarray) -> list[OrderStatistics | None]:
    """The response's order statistics in each level."""
    if not data.table.in_memory and data.n_rows > MAX_SORTED_ROWS:
        own = (data.mapped(partial(_of_level, level)) for level in range(len(present)))
        return [
            order_statistics(one) if has else None for one, has in zip(own, present, strict=True)
        ]
    rows = Block.join(data.summarise(_without_predictors, predictors=False))
    parts = (rows.take(own) for own in rows_by_group(_levels(rows), len(present)))
    return [SortedValues.of(part.y, part.weights) if len(part) else None for part in parts]


def _of_level(level: int, block: Block) -> Block:
    return _without_predictors(block)[0].take(np.flatnonzero(_levels(block) == level))


def _without_predictors(block: Block) -> list[Block]:
    return [replace(block, x=np.empty((len(block), 0)))]
