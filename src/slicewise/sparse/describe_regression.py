"""A penalised regression in words and tables."""

from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.names import counted, listing
from slicewise.findings import Exhibit, Findings, format_value


def regression_findings(model: Any) -> Findings:
    method = {1: "Lasso", 0: "Ridge regression"}.get(model.l1_ratio, "Elastic net")
    details = [_choice(model)]
    if not model.converged_:
        details.insert(
            0,
            "The solver stopped short of convergence, so these figures are not exact. Raise "
            "max_iter, or use a larger penalty.",
        )
    if model.selected_ and model.penalty_ > 0:
        details.append(
            "Coefficients are shrunk towards 0. Of columns that move together, one can stand in "
            "for the rest, so a column left out may still matter."
            if model.l1_ratio
            else "Coefficients are shrunk towards 0, and none is set to 0."
        )
    return Findings(
        f"{method} of {model.response_name_}",
        _headline(model),
        tuple(details),
        (_coefficients(model), _path(model)),
        model.data_notes_.sentences(),
    )


def _headline(model: Any) -> str:
    response, kept, width = model.response_name_, len(model.selected_), len(model.coef_)
    if not model.response_scale_:
        return f"The response {response} is constant, so no column can explain it."
    if not kept:
        why = "predicts clearly better than its mean" if model.validation_ else "passes the penalty"
        return f"No column is selected for {response}: none {why}."
    share, rows = model.r2_, "the rows fitted"
    if model.validation_:
        share, rows = model.held_out_r2_, "held-out rows"
    subject = f"{kept:,} of {width:,} columns" if kept < width else counted(width, "column")
    signs = dict(zip(model.feature_names_, np.where(model.coef_ > 0, "+", "−"), strict=True))
    leading = listing(f"{name} ({signs[name]})" for name in model.selected_[:4])
    return (
        f"{subject} {'explains' if kept == 1 else 'explain'} {_percent(share)} of the variance of "
        f"{response} in {rows}. "
        + (f"It is {leading}." if kept == 1 else f"The largest effects are those of {leading}.")
    )


def _percent(share: float) -> str:
    return f"{max(share, 0):.{1 if 0.99 < share < 0.9995 or 0 < share < 0.01 else 0}%}"


def _choice(model: Any) -> str:
    found = model.validation_
    both = f"The penalty is {format_value(model.penalty_)} (bound {format_value(model.bound_)})"
    if found is None:
        return f"{both}{', which is least squares' if model.penalty_ == 0 else ''}."
    folds = f"{found.n_folds} folds {found.folds}"
    if model.penalty_ == found.penalty_min:
        return f"{both}: the one with the least held-out error, in {folds}."
    at_least = model.path_.n_selected[found.penalties == found.penalty_min][0]
    return (
        f"{both}: the largest whose held-out error is within one standard error of the least, in "
        f"{folds}. The least is at {format_value(found.penalty_min)}, with "
        f"{counted(at_least, 'column')}."
    )


def _coefficients(model: Any) -> Exhibit:
    effects = model.coef_ * model.scale_
    order = np.argsort(-np.abs(effects), kind="stable")[: len(model.selected_)]
    frame = pd.DataFrame(
        {
            "column": ["(intercept)", *model.selected_],
            "coefficient": [model.intercept_, *model.coef_[order]],
            "per sd": [np.nan, *effects[order]],
        }
    )
    note = f"Per sd: the change in {model.response_name_} for one standard deviation of the column."
    return Exhibit("Coefficients", frame, note if model.selected_ else "", rows=25)


def _path(model: Any) -> Exhibit:
    """The penalties at which columns enter; for ridge, every tenth."""
    path, found = model.path_, model.validation_
    entries = (path.coefs != 0).argmax(axis=0)
    chosen = np.flatnonzero(path.penalties == model.penalty_)
    steps = np.unique(entries) if model.l1_ratio else np.arange(0, len(path.penalties), 10)
    steps = np.union1d(steps, chosen).astype(int)
    table = {
        "penalty": path.penalties[steps],
        "bound": path.bounds[steps],
        "columns": path.n_selected[steps],
    }
    if found:
        table["error"] = found.errors[steps]
        table["±"] = found.standard_errors[steps]
    if model.l1_ratio:
        names = np.array(model.feature_names_, dtype=object)[path.columns]
        table["entering"] = [listing(names[entries == step], most=2) for step in steps]
    note = "Error: the held-out mean squared error, ± one standard error." if found else ""
    return Exhibit("Path", pd.DataFrame(table), note, rows=10)
