"""What all estimators share: remembering the fit's columns, and encoding new rows alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.apply import apply_to_rows
from slicewise.data.calls import recorded
from slicewise.data.dataset import Dataset
from slicewise.data.prepare import prepare
from slicewise.errors import InputError
from slicewise.findings import Displayed
from slicewise.summaries.moments import check_dense_width


class TableEstimator(BaseEstimator):
    """An estimator that fits any table. Its scikit-learn tags say what input it takes."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "fit" in vars(cls):
            cls.fit = recorded(cls.fit)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model's summary, and an unfitted one's parameters."""
        try:
            return Displayed._repr_mimebundle_(self)
        except (NotFittedError, AttributeError):
            return super()._repr_mimebundle_(**options)

    def _prepare(self, X: Any, y: Any = None, sample_weight: Any = None, **options: Any) -> Dataset:
        """Check the input and set the attributes that describe it."""
        tags = self.__sklearn_tags__()
        if y is None and tags.target_tags.required:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        wide = tags.input_tags.sparse  # Whatever takes sparse matrices needs no cross-products.
        check = None if wide else check_dense_width
        data = prepare(X, y, sample_weight, accept_sparse=wide, check_width=check, **options)
        self._remember(data)
        return data

    def _remember(self, data: Dataset) -> None:
        self.__dict__.pop("call_", None)  # After partial_fit, no one call gives the result.
        self.encoding_, self.response_term_ = data.layout.encoding, data.layout.response
        self.feature_names_ = data.feature_names
        self.data_notes_ = data.notes
        self.n_rows_ = data.n_rows
        self.n_features_in_ = len(data.input_columns)
        if data.table.named:
            self.feature_names_in_ = np.array(data.input_columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _apply(self, function: Callable[[Any], Floats], X: Any) -> Floats:
        """`function` of the encoded rows of `X`, block by block. Incomplete rows get NaN."""
        check_is_fitted(self)
        accept_sparse = self.__sklearn_tags__().input_tags.sparse
        name = type(self).__name__
        return apply_to_rows(function, X, self.encoding_, model=name, accept_sparse=accept_sparse)
