"""What `load` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import slicewise
from slicewise.arrays import Floats
from slicewise.data.apply import apply_to_rows
from slicewise.data.names import counted, listing

# The functions of an encoded matrix, each named after the method or the figure that it gives.
Formulas = Mapping[str, Callable[..., Floats]]

_METHODS = (
    "predict",
    "predict_interval",
    "transform",
    "score",
    "outlier_map",
    "get_feature_names_out",
)


@dataclass(frozen=True, repr=False, eq=False)
class SavedModel:
    """A model opened from a file.

    It has the ``predict``, ``predict_interval``, ``transform``, ``score`` and ``outlier_map`` of
    the model that was saved, and the attributes behind them, such as ``coef_`` or
    ``components_``. Tests, summaries and charts belong to the fit and are not in the file.

    Attributes
    ----------
    kind : str
        The name of the estimator's class.
    estimator : estimator
        An object of that class, with the saved attributes.
    """

    kind: str
    _attributes: Mapping[str, Any]
    _formulas: Formulas

    @cached_property
    def estimator(self) -> Any:
        estimator = getattr(slicewise, self.kind)()
        vars(estimator).update(self._attributes)
        return estimator

    def offers(self, name: str) -> bool:
        """Whether `apply` takes "predict", "predict_interval", "transform" or "excess"."""
        return name in self._formulas

    def apply(self, name: str, table: Any, **options: Any) -> Floats:
        """One result for each row of a dense table, without the wait for scikit-learn to load."""
        formula = partial(self._formulas[name], **options)
        return apply_to_rows(formula, table, self.encoding_, model=self.kind)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Unpickling asks for these before there are any fields.
            raise AttributeError(name)
        if name in self._attributes:
            return self._attributes[name]
        if (name in _METHODS or name.endswith("_")) and hasattr(self.estimator, name):
            return getattr(self.estimator, name)
        raise AttributeError(
            f"A saved {self.kind} has no {name!r}: the file holds only what new rows need."
        )

    def __repr__(self) -> str:
        rows, columns = counted(self.n_rows_, "row"), listing(self.encoding_.columns)
        return f"<Saved {self.kind}, fitted to {rows} of {columns}>"
