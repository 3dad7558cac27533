"""SIR for rows that keep arriving: each batch adds to the moments of fixed slices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.batches import Batches
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import InputError
from slicewise.reduce.design import INDEPENDENT
from slicewise.reduce.problem import Problem
from slicewise.reduce.reducer import Reducer
from slicewise.reduce.sliced import Sliced
from slicewise.reduce.slicing import Slices, slice_response
from slicewise.summaries.moments import Moments, check_width
from slicewise.summaries.recoding import recoded
from slicewise.summaries.weights import Weights

_NEED_ALL_ROWS = ("normal_scores", "split", "element_covariance")


@dataclass(frozen=True)
class _Arrived:
    """The batches so far, and their moments in each slice or class, some perhaps still empty."""

    batches: Batches
    cuts: Floats
    moments: Moments

    def carried_to(self, data: Dataset) -> Moments:
        """These moments in a new batch's columns and classes, of which there may be more."""
        moments = recoded(self.moments, self.batches.encoding.terms, data.layout.encoding.terms)
        if data.classes is None or self.batches.response is None:
            return moments
        spread = Moments.of(moments.means[:0], np.empty(0, int), len(data.classes))
        places = [data.classes.index(level) for level in self.batches.response.levels or ()]
        spread.counts[places], spread.means[places] = moments.counts, moments.means
        spread.scatters[places] = moments.scatters
        return spread


class Incremental(Reducer):
    """Gives `SIR` its ``partial_fit``."""

    n_slices: int
    slice_size: int | None
    _sliced: Sliced
    _solve: Any
    _checked_cuts: Any

    def fit_problem(self, problem: Problem) -> Self:
        """Fit rows that are already prepared, and forget any earlier batches."""
        super().fit_problem(problem)
        slices, classes = self._sliced.slices, problem.data.classes
        plain = problem.design == INDEPENDENT and not (problem.effects or self._all_rows_options())
        whole = slices.n_pools == len(slices) == len(classes or slices.pools)
        arrived = _Arrived(Batches.of(problem.data), slices.cuts, self._sliced.moments)
        self._arrived = arrived if plain and whole else None
        return self

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, classes: Sequence | None = None
    ) -> Self:
        """Add a batch of rows. The result is that of one fit to all rows with the same slices.

        The dimension test is run, but there are no standard errors: they need a second pass. The
        model stays unfitted until it has rows and slices enough for the directions asked for.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`. Weights are frequencies. The first batch decides which columns are used;
            new categories and classes may come at any time.
        classes : sequence, optional
            All values of a numeric response that is to be its own slices; read in the first call.
            With neither this nor `cuts`, the first batch fixes a numeric response's slices.
        """
        if barred := self._all_rows_options():
            raise InputError(f"partial_fit cannot be used with {barred[0]}, which needs all rows.")
        arrived = getattr(self, "_arrived", None)
        if arrived is not None:
            if y is None:
                raise InputError("partial_fit needs the response y with every batch.")
            data = arrived.batches.followed_by(X, y, sample_weight, type(self).__name__)
            cuts = arrived.cuts
        elif self.__sklearn_is_fitted__():
            raise InputError(
                "partial_fit cannot continue a fit with clusters, fixed effects, empty classes or "
                "more than 32 slices. Start a new model, and give it every batch by partial_fit."
            )
        else:
            data, cuts = self._first_batch(self._prepare(X, y, sample_weight), classes)
            if any(data.table.kinds[name] == "date" for name in data.identifiers):
                data = data.remarking("Unlike fit, the test takes dated rows as independent.")
        if not data.summarise(Weights.of, predictors=False).are_repeats(self.weight_kind):
            raise InputError("partial_fit takes frequency weights only.")
        slices = Slices.at(cuts if data.classes is None else np.arange(len(data.classes) - 1.0))
        check_width(len(data.feature_names), len(slices), "SparseSIR")
        moments = data.summarise(partial(_slice_moments, slices))
        moments = moments if arrived is None else arrived.carried_to(data).merge(moments)
        self._solve_batches(data, slices.cuts, moments)
        self._arrived = _Arrived(Batches.of(data), slices.cuts, moments)
        return self

    def _first_batch(self, data: Dataset, classes: Sequence | None) -> tuple[Dataset, Floats]:
        cuts = self._checked_cuts()
        if cuts is not None or data.classes is not None:
            return data, cuts
        if classes is not None:
            return data, np.unique(np.asarray(classes, float))[:-1]
        remark = f"The slices were cut on the first batch, of {data.n_rows:,} rows."
        cuts = slice_response(data, self.n_slices, self.slice_size).cuts
        return data.remarking(remark), cuts

    def _solve_batches(self, data: Dataset, cuts: Floats, moments: Moments) -> None:
        filled = np.flatnonzero(moments.counts)
        more_to_come = data.classes is not None or len(filled) <= len(cuts)
        wanted = self.n_components if isinstance(self.n_components, int) and more_to_come else 1
        too_few = len(filled) <= wanted or moments.total < len(data.feature_names) + len(filled)
        if too_few and not self.__sklearn_is_fitted__():
            return
        self._remember(data)
        self.response_name_ = data.response_name
        slices = Slices(cuts[filled[:-1]], np.arange(len(filled)), data.classes is None)
        self._solve(Problem(data), Sliced.from_moments(slices, moments.take(filled)), False)

    def _all_rows_options(self) -> list[str]:
        return [option for option in _NEED_ALL_ROWS if getattr(self, option)]


def _slice_moments(slices: Slices, block: Block) -> Moments:
    return Moments.of(block.x, slices.of(block.y), len(slices), block.weights)
