"""What `load` returns."""

from dataclasses import dataclass
from typing import Any

from slicewise.data.names import counted, listing

_METHODS = ("predict", "predict_interval", "transform", "score", "get_feature_names_out")


@dataclass(frozen=True, repr=False, eq=False)
class SavedModel:
    """A model opened from a file.

    It has the ``predict``, ``predict_interval``, ``transform`` and ``score`` of the model that
    was saved, and the attributes behind them, such as ``coef_`` or ``components_``. Tests,
    summaries and charts belong to the fit and are not in the file.

    Attributes
    ----------
    kind : str
        The name of the estimator's class.
    estimator : estimator
        The object of that class which does the work.
    """

    kind: str
    estimator: Any

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Unpickling asks for these before there are any fields.
            raise AttributeError(name)
        if (name in _METHODS or name.endswith("_")) and hasattr(self.estimator, name):
            return getattr(self.estimator, name)
        raise AttributeError(
            f"A saved {self.kind} has no {name!r}: the file holds only what new rows need."
        )

    def __repr__(self) -> str:
        rows, columns = counted(self.n_rows_, "row"), listing(self.encoding_.columns)
        return f"<Saved {self.kind}, fitted to {rows} of {columns}>"
