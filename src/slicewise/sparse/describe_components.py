"""Sparse components in words and tables."""

from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.names import counted, listing
from slicewise.findings import Exhibit, Findings
from slicewise.sparse.ascent import ranking

_MANY_DROPPED, _FEW_COLUMNS, _MANY_COLUMNS = 0.1, 9, 25
_RULES = {
    "distance": "They lie far from the bulk of the rows; distances are judged",
    "size": "Their non-zero cells are unusually large; sizes are judged",
}


def component_findings(model: Any) -> Findings:
    details = []
    if not model.converged_:
        details.append(
            "The solver stopped short of convergence, so these loadings are not exact. Raise "
            "max_iter."
        )
    widest = np.count_nonzero(model.components_, axis=1).max()
    if widest > np.clip(len(model.mean_) // 2, _FEW_COLUMNS, _MANY_COLUMNS) and isinstance(
        model.bound, str
    ):
        details.append(
            f"The data support broad components, of up to {widest:,} columns. For shorter lists "
            "give a bound: 2 allows about 4 to 7 columns, and 3 about 9 to 15."
        )
    tables = [_components(model), _loadings(model)]
    if model.rule_:
        details.append(_dropped(model))
    if model.n_outliers_:
        tables.append(_outliers(model))
    return Findings(
        "Robust sparse components" if model.rule_ else "Sparse components",
        _headline(model),
        tuple(details),
        tuple(tables),
        model.data_notes_.sentences(),
    )


def by_size(loadings: Any) -> Any:
    """The positions of the non-zero loadings, largest first."""
    used = np.flatnonzero(loadings)
    return used[ranking(np.abs(loadings[used]))]


def _main_columns(model: Any, loadings: Any, most: int) -> str:
    names = (
        f"{'−' if loadings[j] < 0 else ''}{model.feature_names_[j]}" for j in by_size(loadings)
    )
    return listing(names, most if np.count_nonzero(loadings) > most + 1 else most + 1)


def _headline(model: Any) -> str:
    count, width = model.components_.shape
    used = np.count_nonzero(model.components_.any(axis=0))
    first = "It" if count == 1 else "The first"
    warning = "No component stands out from noise, so this one may be chance. "
    return warning * (model.n_significant_ == 0) + (
        f"{counted(count, 'component')} on {used:,} of {counted(width, 'column')} "
        f"{'explains' if count == 1 else 'explain'} {model.explained_variance_ratio_.sum():.1%} "
        f"of the variance{' in the rows kept' if model.rule_ else ''}; ordinary components explain "
        f"{model.ordinary_variance_ratio_.sum():.1%}. "
        f"{first} is made of {_main_columns(model, model.components_[0], 5)}."
    )


def _dropped(model: Any) -> str:
    if not model.n_outliers_:
        return f"No row is outlying by the {model.rule_} rule, used {model.rule_reason_}."
    share = model.n_outliers_ / model.n_rows_
    sentences = [
        f"Dropped {model.n_outliers_:,} of {model.n_rows_:,} rows ({share:.1%}) as outlying.",
        f"{_RULES[model.rule_]} {model.rule_reason_}.",
    ]
    if share > _MANY_DROPPED:
        sentences.append(
            "That is many: they may be a population of their own, which these components do not "
            "describe."
        )
    elif model.rule_ == "distance":
        sentences.append("This rule also drops about 3% of clean normal rows.")
    return " ".join(sentences)


def _components(model: Any) -> Exhibit:
    frame = pd.DataFrame(
        {
            "component": np.arange(1, model.n_components_ + 1),
            "share": model.explained_variance_ratio_,
            "cumulative": model.explained_variance_ratio_.cumsum(),
            "bound": model.bounds_,
            "columns": np.count_nonzero(model.components_, axis=1),
            "largest loadings": [_main_columns(model, row, 3) for row in model.components_],
        }
    )
    note = "A share is the variance that a component adds to those before it."
    return Exhibit("Components", frame, note)


def _loadings(model: Any) -> Exhibit:
    order = loading_order(model.components_)
    loadings = np.where(model.components_ != 0, model.components_, np.nan)[:, order]
    frame = pd.DataFrame(loadings.T, columns=[str(j + 1) for j in range(model.n_components_)])
    frame.insert(0, "column", [model.feature_names_[j] for j in order])
    scale = "standardised columns" if model.standardize else "columns in their own units"
    return Exhibit("Loadings", frame, f"Of the {scale}; an empty cell is 0.", rows=25)


def loading_order(components: Any) -> Any:
    """The columns in use, grouped by the component that they load on most, largest first."""
    used = np.flatnonzero(components.any(axis=0))
    sizes = np.abs(components[:, used]).round(9)
    return used[np.lexsort([-sizes.max(axis=0), sizes.argmax(axis=0)])]


def _outliers(model: Any) -> Exhibit:
    frame = model.outliers_[["label", "excess", "score_distance", "orthogonal_distance"]]
    frame = frame.set_axis(["row", "excess", "score distance", "orthogonal distance"], axis=1)
    note = "Excess is a row's outlyingness as a multiple of the rule's cut-off."
    if len(frame) < model.n_outliers_:
        note += f" The table holds the worst {len(frame):,}."
    return Exhibit("Outlying rows", frame, note, rows=10)
