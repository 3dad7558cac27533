"""How well predictions match a response."""

from typing import Any

import numpy as np

from slicewise.arrays import Floats
from slicewise.data.columns import Column, as_numbers
from slicewise.data.encoding import Term
from slicewise.data.inputs import as_table, as_vector
from slicewise.data.names import find_column
from slicewise.data.parts import ColumnsPart
from slicewise.errors import InputError


def r_squared(observed: Floats, errors: Floats, weights: Floats | None = None) -> float:
    """The share of the response's variance that the errors lack; NaN if it has none."""
    deviations = observed - np.average(observed, weights=weights)
    variance, mean_square = np.average([deviations**2, errors**2], axis=1, weights=weights)
    return float(1 - mean_square / variance) if variance else np.nan


def score(predicted: Floats, X: Any, y: Any, weights: Any, response: Term) -> float:
    """R² on the fitted scale, over the rows that have a prediction, a response and a weight."""

    def column(given: Any, role: str) -> Column:
        if not isinstance(given, str):
            return as_vector(given, role, X, len(predicted))
        table = as_table(X, known={given: response.labels if role == "y" else ()})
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
    if not each[complete].any():
        raise InputError("No row has the response, all predictors and a weight above zero.")
    return r_squared(observed[complete], (observed - predicted)[complete], each[complete])
