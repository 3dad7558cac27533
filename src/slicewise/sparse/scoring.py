"""R² of predictions against a response given as it would be to ``fit``."""

from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.encoding import Term
from slicewise.data.inputs import as_table, as_vector
from slicewise.data.names import find_column
from slicewise.data.table import Column, ColumnsPart, as_numbers


def r_squared(predicted: Floats, X: Any, y: Any, weights: Any, response: Term) -> float:
    """Over the rows that have a prediction, a response and a weight, on the fitted scale."""
    from sklearn.metrics import r2_score

    def column(given: Any, role: str) -> Column:
        if not isinstance(given, str):
            return as_vector(given, role, X, len(predicted))
        table = as_table(X)
        return as_vector(
            table.to_frame([find_column(given, table.kinds)]), role, None, table.n_rows
        )

    values, part = column(y, "y"), ColumnsPart({}, 0, len(predicted))
    if response.levels is None:
        observed = response.numbers(values, part)
    else:
        response.check_known(values, part)
        observed = np.where((codes := response.codes(values)) < 0, np.nan, codes)
    each = np.ones(len(observed)) if weights is None else as_numbers(column(weights, "weights"))
    complete = ~np.isnan(predicted + observed + each)
    return float(r2_score(observed[complete], predicted[complete], sample_weight=each[complete]))
