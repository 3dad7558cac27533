"""Fitted components of curves in words and tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.names import counted
from slicewise.findings import Exhibit, Findings, format_value

if TYPE_CHECKING:
    from slicewise.density.functional import FunctionalPCA


def describe_curves(model: "FunctionalPCA") -> Findings:
    shares, grid = model.explained_variance_ratio_, model.grid_
    verb = "explains" if len(shares) == 1 else "explain"
    headline = (
        f"{counted(len(shares), 'component')} {verb} {shares.sum():.0%} of the variation among "
        f"{counted(model.n_rows_, 'curve')}. The first ({shares[0]:.0%}) "
        f"{_shape(model.components_[0], grid)}."
    )
    details = [f"The curves are written in {model.n_basis_} B-splines."]
    if model.robust:
        details.append(
            f"The robust fit gave {counted(model.n_outliers_, 'outlying curve')} less than half "
            "weight; the shares are those of the weighted curves."
        )
    components = pd.DataFrame(
        {
            "component": np.arange(1, len(shares) + 1),
            "variance": model.explained_variance_,
            "share": shares,
            "cumulative": shares.cumsum(),
            "shape": [_shape(function, grid) for function in model.components_],
        }
    )
    if model.sparse:
        components.insert(4, "zero on", (model.components_ == 0).mean(axis=1))
    functions = dict(zip(model.get_feature_names_out(), model.components_, strict=True))
    curves = pd.DataFrame({"point": grid, "mean": model.mean_, "sd": model.std_, **functions})
    tables = (Exhibit("Components", components), Exhibit("Curves", curves, rows=6))
    notes = model.data_notes_.sentences()
    return Findings("Functional principal components", headline, tuple(details), tables, notes)


def _shape(function: Floats, grid: Floats) -> str:
    high, low = (
        f"{point:.0f}" if point % 1 == 0 else format_value(point)
        for point in grid[[function.argmax(), function.argmin()]]
    )
    if function.min() > -0.2 * function.max():
        return f"raises the curve, most near {high}"
    return f"raises the curve near {high} and lowers it near {low}"
