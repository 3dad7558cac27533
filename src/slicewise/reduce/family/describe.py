"""The second-order methods in words and tables."""

from dataclasses import replace
from typing import Any

from slicewise.data.names import counted
from slicewise.findings import Findings
from slicewise.reduce.describe import cautions, coefficient_tables, main_columns, spectrum_tables

_POOR_AGREEMENT = 0.8


def second_order_findings(model: Any) -> Findings:
    count, tested = model.n_leading_, len(model.dimension_test_) > 0
    eigenvalues, test = spectrum_tables(model)
    note = "Noise alone makes these eigenvalues positive, so judge them by the test, not by Ψ."
    tables = [*coefficient_tables(model, count), replace(eigenvalues, note=note)]
    details = [*cautions(model, count), *filter(None, [model.blind_spot])]
    if count and model.agreement_ < _POOR_AGREEMENT:
        details.insert(
            0,
            "These directions are poorly determined: they correlate as little as "
            f"{model.agreement_:.2f} with the indices that fit best. Far rows, skewed columns or "
            "a weak signal can cause this; IndexRegressor (--method auto) suffers less from them.",
        )
    return Findings(
        f"{model.title} of {model.response_name_}",
        _headline(model),
        tuple(details),
        (*tables, test) if tested else tuple(tables),
        model.data_notes_.sentences(),
    )


def _headline(model: Any) -> str:
    count, found, response = model.n_components_, model.n_significant_, model.response_name_
    tests = len(model.dimension_test_)
    if not count:
        return f"No direction was found: at the 5% level, this method sees none for {response}."
    bound = "at least " if found == tests < len(model.eigenvalues_) else ""
    if model.n_components == "auto":
        opening = f"The test finds {bound}{counted(found, 'direction')} for {response}."
    else:
        verdict = f"the test finds {bound}{found or 'none'}" if tests else "no test was run"
        opening = f"Kept {counted(count, 'direction')} for {response}, as asked; {verdict}."
    return f"{opening} {main_columns(model)}"
