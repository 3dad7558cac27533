"""Each row of the fitted table with its indices, fitted value and residual."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.apply import apply_to_rows
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding
from slicewise.data.table import with_labels
from slicewise.reduce.reducer import IndexModel


def score_table(model: IndexModel, data: Dataset) -> pd.DataFrame:
    """One row for each of the table's, in its order. Values that cannot be computed are NaN."""
    table, layout, predictor = data.table, data.layout, model.predictor_
    labelling = {*data.identifiers, *(term.column for term in layout.labels.values())}
    names = [name for name in table.kinds if name in labelling]
    table.check_gathering(len(names) + model.n_components_ + 4)

    def applied(function: Callable[[Floats], Floats], encoding: Encoding) -> Floats:
        # A category seen only in incomplete rows is unknown to the model, and is no error here.
        return apply_to_rows(function, table, encoding, model="", strict=False)

    def indices_and_fit(x: Floats) -> Floats:
        fit = [predictor.predict(x)] if predictor.response else []
        return np.column_stack([predictor.transform(x), *fit])

    computed, count = applied(indices_and_fit, model.encoding_), model.n_components_
    values = pd.DataFrame(computed[:, :count]).rename(columns=lambda j: f"index_{j + 1}")
    if predictor.response is not None and layout.response is not None:
        values["observed"] = applied(np.ravel, Encoding((layout.response,)))
        values["fitted"] = computed[:, count]
        values["residual"] = values["observed"] - values["fitted"]
    labels = table.to_frame(names) if names else pd.DataFrame(index=values.index)
    if not data.identifiers:
        labels.insert(0, "row", values.index + 1, allow_duplicates=True)
    return with_labels(labels, values)
