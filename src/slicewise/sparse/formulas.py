"""What a fitted sparse model makes of new rows, dense or sparse, once they are encoded."""

from typing import Any

import numpy as np

from slicewise.arrays import Floats


def linear_response(coef: Floats, intercept: float, x: Any) -> Floats:
    return x @ coef + intercept


def component_scores(mean: Floats, scale: Floats, components: Floats, x: Any) -> Floats:
    weights = (components / scale).T
    if not isinstance(x, np.ndarray):  # Centring would fill a sparse matrix.
        return x @ weights - mean @ weights
    used = np.flatnonzero(weights.any(axis=1))
    return (x[:, used] - mean[used]) @ weights[used]
