"""What the estimators on a grid of cells share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.dataset import Dataset
from slicewise.data.names import find_column, listing
from slicewise.density.axis import Axis
from slicewise.density.binning import Binned, add_rows, bin_rows
from slicewise.density.smoothers import SMOOTHERS
from slicewise.errors import InputError, check_choice, check_count
from slicewise.estimator import TableEstimator
from slicewise.summaries.bins import check_cells
from slicewise.summaries.sampling import seed_from
from slicewise.summaries.weights import WEIGHT_KINDS

_FEWER_POINTS = "Ask for fewer points."


class GridEstimator(TableEstimator):
    """An estimator that counts rows on a grid, whose `axes_` it plans from the data."""

    bins: int | None
    smoother: str
    bounds: Any
    weight_kind: str
    random_state: Any
    axes_: tuple[Axis, ...]
    remarks_: tuple[str, ...]
    _binned: Binned | None

    def grid(self, points: int = 128) -> list[Floats]:
        """For each column, values that cover the data and lie closest where the bins do."""
        check_is_fitted(self)
        check_count("points", points)
        check_cells([points], _FEWER_POINTS)
        return [axis.grid(points) for axis in self.axes_]

    def _check_binning(self) -> None:
        check_choice("smoother", self.smoother, SMOOTHERS)
        check_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        if self.bins is not None:
            check_count("bins", self.bins, least=2)

    def _bin(self, data: Dataset, bins_for: Callable[[float], int], growing: bool) -> Binned:
        seed = seed_from(self.random_state)
        return bin_rows(
            data,
            bins_for,
            bounds=self.bounds,
            weight_kind=self.weight_kind,
            seed=seed,
            fill=growing,
        )

    def _add_batch(self, X: Any, weights: Any, labels: Any = None) -> tuple[Dataset, Binned]:
        if self._binned is None:
            raise InputError("partial_fit adds rows to a fit on rows, and this is not one.")
        data = self._next_batch(X, None, weights, labels)
        return data, add_rows(self._binned, data)

    def _grid_for_frame(self, points: int | None) -> list[Floats]:
        check_is_fitted(self)
        return self.grid(points or min(round(10_000 ** (1 / len(self.axes_))), 1_000))

    def _checked_grid(self, values: Sequence[Any]) -> list[Floats]:
        check_is_fitted(self)
        grid: list[Floats] = [np.atleast_1d(np.asarray(own, dtype=np.float64)) for own in values]
        if len(grid) != len(self.axes_) or any(
            own.ndim != 1 or not np.isfinite(own).all() for own in grid
        ):
            names = listing(self.feature_names_)
            raise InputError(f"evaluate takes one vector of finite values for each of {names}.")
        check_cells([len(own) for own in grid], _FEWER_POINTS)
        return grid

    def _position(self, column: Any) -> int:
        check_is_fitted(self)
        names = self.feature_names_
        if isinstance(column, str):
            return names.index(find_column(column, names))
        if column not in range(len(names)):
            raise InputError(f"There is no column {column!r}; positions end at {len(names) - 1}.")
        return int(column)

    def _given(self, given: Mapping[Any, float]) -> dict[int, float]:
        """Values to condition on, by their columns' positions."""
        values = {self._position(column): float(value) for column, value in given.items()}
        for position, value in values.items():
            axis = self.axes_[position]
            if not (np.isfinite(value) and axis.support[0] <= value <= axis.support[1]):
                raise InputError(f"{axis.name} = {value:g} is outside the support.")
        return values
