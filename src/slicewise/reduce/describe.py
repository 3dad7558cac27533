"""A reduction in words and tables."""

from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.names import counted, listing
from slicewise.findings import Exhibit, Findings
from slicewise.reduce.problem import FEWEST_SPANNED
from slicewise.reduce.whitening import FEWEST_IN_LEVEL

_COEFFICIENT_ROWS = 12


def reducer_findings(model: Any) -> Findings:
    """The summary of any eigenvalue method."""
    tables = [*coefficient_tables(model, model.n_leading_), *spectrum_tables(model)]
    return Findings(
        f"{model.title} of {model.response_name_}",
        reducer_headline(model),
        cautions(model, model.n_leading_),
        tuple(tables),
        data_sentences(model),
    )


def data_sentences(model: Any) -> tuple[str, ...]:
    """The data notes, and the level with which each text column's dummies compare."""
    used = (term for term in model.encoding_.terms if term.column in model.data_notes_.columns)
    bases = listing(f"{t.column}={t.levels[0]}" for t in used if t.levels and not t.coded)
    return (*model.data_notes_.sentences(), *([f"Base levels: {bases}."] if bases else []))


def reducer_headline(model: Any) -> str:
    leading, tested, response = model.n_leading_, model.n_significant_, model.response_name_
    if not leading:
        return f"No direction was found: at the 5% level, this method sees none for {response}."
    share = model.explained_ratio_[:leading].sum()
    verb = "carries" if leading == 1 else "carry"
    sentences = [
        f"{counted(leading, 'direction')} {verb} {share:.0%} of what the columns say about "
        f"{response}."
        if np.count_nonzero(model.eigenvalues_) > 1
        else f"1 direction, the most that these data allow, bears on {response}.",
        main_columns(model),
    ]
    if tested > leading and model.n_components == "auto":
        rest = model.explained_ratio_[leading:tested].sum()
        sentences.append(f"The test finds {tested} in all; the rest add {rest:.1%}.")
    else:
        sentences.append(f"The test finds {tested or 'none'}.")
    return " ".join(sentences)


def main_columns(model: Any) -> str:
    """A sentence on the columns that the first index follows most closely."""
    correlations = np.nan_to_num(model.correlations_[0]) * (model.components_[0] != 0)
    top = np.argsort(-np.abs(correlations))[:3]
    top = top[np.abs(correlations[top]) >= np.abs(correlations[top[0]]) / 2]
    named = listing(f"{model.feature_names_[j]} ({correlations[j]:+.2f})" for j in top)
    subject = "Its index" if len(model.components_) == 1 else "The first index"
    return f"{subject} is most correlated with {named}."


def cautions(model: Any, shown: int) -> tuple[str, ...]:
    """What a reader must know before reading single coefficients."""
    sentences, notes = [], model.data_notes_
    if notes.rows_used < notes.rows_read / 2:
        sentences.append(f"Only {notes.rows_used / notes.rows_read:.0%} of the rows are complete.")
    if shown and model.collinear_groups_:
        groups = "; ".join(listing(group, 5) for group in model.collinear_groups_[:3])
        if more := model.collinear_groups_[3:]:
            groups += f"; and {counted(len(more), 'more group')}"
        sentences.append(
            f"Nearly collinear: {groups}. Their coefficients can be large and offset one another; "
            "read them together, or by their correlations."
        )
    if shown and hasattr(model, "component_interval") and model.rare_columns_:
        sentences.append(
            f"No intervals for {listing(model.rare_columns_)}: a level, or its base, has fewer "
            f"than {FEWEST_IN_LEVEL} rows."
        )
    if narrow := getattr(model, "narrow_columns_", ()):
        sentences.append(
            f"No intervals for {listing(narrow)}: fewer than {FEWEST_SPANNED} clusters show such a "
            "column at work, too few to tell it from chance."
        )
    errors = getattr(model, "eigenvalue_se_", None)
    if errors is not None and not model.split:
        close = [
            j + 1
            for j in range(shown)
            if np.isfinite(errors[j]) and np.isnan(model.component_se_[j]).all()
        ]
        if close:
            sentences.append(
                f"No coefficient intervals for direction {listing(close)}: neighbouring "
                "eigenvalues are too close to tell their directions apart."
            )
    return tuple(sentences)


def coefficient_tables(model: Any, count: int, roles: Any = None) -> list[Exhibit]:
    """One table per direction, by falling size of the standardised coefficient."""
    intervals = model.component_interval() if hasattr(model, "component_interval") else None
    tables = []
    for j in range(count):
        columns = {"column": model.feature_names_, "per sd": model.components_[j] * model.scale_}
        if intervals is not None:
            columns |= interval_columns(intervals[j] * model.scale_[:, None])
        frame = pd.DataFrame({**columns, "correlation": model.correlations_[j].round(3)})
        frame = frame[model.components_[j] != 0].sort_values("per sd", key=abs, ascending=False)
        note = (
            ""
            if j
            else (
                "per sd: the index's change for one standard deviation of the column, the others "
                "fixed. correlation: of the column with the index."
            )
        )
        title = f"Direction {j + 1}" + (f" ({roles[j]})" if roles else "")
        tables.append(Exhibit(title, frame.reset_index(drop=True), note, _COEFFICIENT_ROWS))
    return tables


def interval_columns(ends: Floats, prefix: str = "") -> dict[str, Floats]:
    """Columns for 95% intervals, or none if no row has one."""
    if np.isnan(ends).all():
        return {}
    return {f"{prefix}2.5%": ends[:, 0], f"{prefix}97.5%": ends[:, 1]}


def spectrum_tables(model: Any) -> list[Exhibit]:
    """The eigenvalues and the dimension test, to one step past the last direction found."""
    shown = max(model.n_components_, model.n_significant_) + 1
    count = min(shown, np.count_nonzero(model.eigenvalues_))
    columns = {"direction": np.arange(1, count + 1), "eigenvalue": model.eigenvalues_[:count]}
    total = {"share Ψ": np.cumsum(model.explained_ratio_)[:count]}
    note = "Ψ is the cumulative share of the eigenvalues, not of the response's variance."
    if hasattr(model, "eigenvalue_interval"):
        columns["corrected"] = model.corrected_eigenvalues_[:count]
        columns |= interval_columns(model.eigenvalue_interval()[:count])
        total |= interval_columns(model.explained_interval()[:count], "Ψ ")
        note += " Intervals are centred on bias-corrected values, and blank where none is valid."
    test = model.dimension_test_.dropna(axis=1, how="all").head(shown)
    test = test.rename(columns={"pvalue": "p-value", "li_df": "df", "li_pvalue": "Li's p-value"})
    meaning = "Each row tests that many directions against more."
    if "Li's p-value" in test:
        meaning += " Li's χ² test assumes the same spread in every slice."
    else:
        test = (
            test.drop(columns="df", errors="ignore") if "li_df" in model.dimension_test_ else test
        )
    return [
        Exhibit("Eigenvalues", pd.DataFrame(columns | total), note),
        Exhibit("Dimension test", test, meaning),
    ]
