"""What all estimators share: remembering the fit's columns, and encoding new rows alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from slicewise.arrays import Floats
from slicewise.data.apply import apply_to_rows
from slicewise.data.batches import Batches
from slicewise.data.calls import recorded
from slicewise.data.dataset import Dataset
from slicewise.data.prepare import prepare
from slicewise.data.scoring import score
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
        self._check_target(y)
        wide = self._takes_sparse  # Whatever takes sparse matrices needs no cross-products.
        check = None if wide else check_dense_width
        data = prepare(X, y, sample_weight, accept_sparse=wide, check_width=check, **options)
        self._remember(data)
        return data

    def _check_target(self, y: Any, hint: str = "") -> None:
        if y is None and self.__sklearn_tags__().target_tags.required:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None.{hint}"
            )

    def _next_batch(self, X: Any, y: Any, sample_weight: Any, labels: Any = None) -> Dataset:
        """Further rows for ``partial_fit``, in the columns of the rows that were remembered."""
        return self._batches.followed_by(
            X, y, sample_weight, type(self).__name__, labels, accept_sparse=self._takes_sparse
        )

    def _remember(self, data: Dataset) -> None:
        self.__dict__.pop("call_", None)  # After partial_fit, no one call gives the result.
        self.encoding_, self.response_term_ = data.layout.encoding, data.layout.response
        self.feature_names_ = data.feature_names
        self.data_notes_, self._batches = data.notes, Batches.of(data)
        self.n_rows_ = data.n_rows
        self.n_features_in_ = len(data.input_columns)
        if data.table.named:
            self.feature_names_in_ = np.array(data.input_columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _apply(self, function: Callable[[Any], Floats], X: Any) -> Floats:
        """`function` of the encoded rows of `X`, block by block. Incomplete rows get NaN."""
        check_is_fitted(self)
        return apply_to_rows(
            function, X, self.encoding_, model=type(self).__name__, accept_sparse=self._takes_sparse
        )

    @property
    def _takes_sparse(self) -> bool:
        return self.__sklearn_tags__().input_tags.sparse


class TableRegressor(RegressorMixin, TableEstimator):
    """An estimator with a ``predict``, whose `score` takes what its ``fit`` takes."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the complete rows. `y` and `sample_weight` may name columns, as in `fit`."""
        predicted = self.predict(X)
        assert self.response_term_ is not None
        return score(predicted, X, y, sample_weight, self.response_term_)


class ComponentEstimator(TransformerMixin, TableEstimator):
    """An estimator that turns rows into the scores of its components, and scores back."""

    n_components_: int

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the scores: component1, component2 and so on."""
        check_is_fitted(self)
        return np.array([f"component{j + 1}" for j in range(self.n_components_)], dtype=object)

    def _checked_scores(self, given: Any) -> Floats:
        check_is_fitted(self)
        scores, count = np.asarray(given, dtype=float), self.n_components_
        if scores.shape[1:] != (count,):
            raise InputError(f"The scores need {count} columns; their shape is {scores.shape}.")
        return scores
