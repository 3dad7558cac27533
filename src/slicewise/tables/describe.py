"""A table's fit in words."""

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.names import counted
from slicewise.findings import Exhibit, Findings, format_value
from slicewise.tables.depth import Depth
from slicewise.tables.result import TableFit, list_cells

NEAREST = 5
SMALLEST_SHOWN = 1e-15
METHOD_NAMES = {
    "robust": "Robust",
    "ml": "Maximum-likelihood",
    "lmcs": "Least median of chi-squared",
    "ltcs": "Least trimmed chi-squared",
    "lmwsr": "Least median of weighted squares",
    "ltwsr": "Least trimmed weighted squares",
    "depth": "Maximum-depth",
}
_TESTS = {
    "chi-squared": "from the χ² law",
    "simulated": "from random tables with the same margins, since some cells are nearly empty",
    "cumulants": "from a form of X² that nearly empty cells cannot dominate",
}
_CAUTIONS = {
    "ml": "Maximum likelihood bends toward odd cells and can hide them; the robust fit does not.",
    "depth": "Depth ignores the size of residuals, so the deepest fit can lie far from most "
    "cells. The robust method is more accurate.",
}


def findings(fit: TableFit) -> Findings:
    shape = " × ".join(f"{size:,}" for size in fit.observed.shape)
    title = f"{METHOD_NAMES[fit.method]} fit of {_model(fit)} to {' × '.join(fit.axes)} ({shape})"
    if fit.whole_table.df == 0:
        headline = "The model fits every cell exactly, so there is nothing to test or to flag."
        return Findings(title, headline, notes=fit.notes)
    details = [_noise(fit), _test(fit), _advice(fit), _CAUTIONS.get(fit.method), _hint(fit)]
    if fit.method == "depth" and fit.noise == "amounts":
        details.append(_depths(fit))
    tables = [_outlying(fit)] if fit.outliers.any() else []
    if _is_rough(fit) and len(fit.outlying_cells) < NEAREST:
        tables.extend(_nearest(fit))
    if fit.noise != "amounts":
        tables.append(_statistics(fit))
    cells = counted(int((fit.expected > 0).sum()), "cell")
    notes = (*fit.notes, f"Used {cells} with a total of {_figure(fit.total)}.")
    return Findings(title, _headline(fit), tuple(filter(None, details)), tuple(tables), notes)


def _is_independence(fit: TableFit) -> bool:
    return fit.model == tuple((axis,) for axis in fit.axes)


def _model(fit: TableFit) -> str:
    if _is_independence(fit):
        return "quasi-independence" if fit.structural_zeros.any() else "independence"
    return " + ".join("*".join(margin) or "equal cells" for margin in fit.model)


def _headline(fit: TableFit) -> str:
    flagged, judged = len(fit.outlying_cells), np.count_nonzero(~np.isnan(fit.residuals))
    if not fit.describes_table:
        return (
            f"The model does not describe this table: more cells depart from it than the "
            f"{flagged:,} that can be set aside. Fit more margins."
        )
    if flagged:
        verb, subject = ("does", "It") if flagged == 1 else ("do", "The clearest")
        return (
            f"{flagged:,} of {judged:,} cells {verb} not follow the model. "
            f"{subject} is {_first(fit, fit.outlying_cells)}."
        )
    if fit.whole_table.df == 1:
        return f"{_verdict(fit)}With one degree of freedom, no single cell can stand out."
    text = f"{_verdict(fit)}None of the {judged:,} cells stands out from the others."
    if _is_rough(fit) and len(highest := _unflagged(fit, fit.residuals)):
        text += f" The furthest above the fit is {_first(fit, highest)}."
    return text


def _first(fit: TableFit, cells: pd.DataFrame) -> str:
    *labels, observed, expected, _, _ = (column.iloc[0] for _, column in cells.items())
    cell = ", ".join(f"{axis} {label}" for axis, label in zip(fit.axes, labels, strict=True))
    return f"{cell}, with {_figure(observed)} where {format_value(expected)} is expected"


def _is_rough(fit: TableFit) -> bool:
    """Whether the residuals hold more than chance, so that even unflagged ones are of interest."""
    return (fit.noise != "poisson" or fit.pvalue < fit.alpha) and fit.whole_table.df > 1


def _advice(fit: TableFit) -> str:
    if fit.outliers.any() or not _is_rough(fit) or fit.pvalue >= fit.alpha:
        return ""
    return (
        "No single cell accounts for the departures from the model. To look for a pattern, "
        "draw the residuals with --report or list them with --cells (in Python, write_report and "
        "to_frame)."
    )


def _verdict(fit: TableFit) -> str:
    if np.isnan(fit.pvalue):
        return ""
    is_rejected = fit.pvalue < fit.alpha
    if _is_independence(fit):
        axes = " and ".join(fit.axes) if len(fit.axes) == 2 else "the axes"
        finding = f"The table shows {'an' if is_rejected else 'no'} association between {axes}"
    else:
        finding = f"The table as a whole {'departs from' if is_rejected else 'follows'} the model"
    return f"{finding} ({_pvalue(fit)}). "


def _pvalue(fit: TableFit) -> str:
    return f"p < {SMALLEST_SHOWN:g}" if fit.pvalue < SMALLEST_SHOWN else f"p = {fit.pvalue:.2g}"


def _figure(value: float) -> str:
    return format_value(int(value) if value % 1 == 0 and value < 1e12 else value)


def _noise(fit: TableFit) -> str:
    rate = f"about {100 * fit.alpha:g}% of tables that follow the model get a false flag."
    promise = f"At most {rate}"
    if fit.noise == "overdispersed":
        text = (
            "The counts may vary about the model more than chance alone would make them, so cells "
            f"are judged against the table's own scatter, which is {fit.spread:.0%} of a typical "
            f"cell's expected count. {promise}"
        )
        if (flags := fit.poisson_flags) > len(fit.outlying_cells):
            text += (
                f" If the table counts independent observations, {counted(flags, 'cell')} "
                f"{'does' if flags == 1 else 'do'} stand out: pass --noise poisson (in Python, "
                "noise='poisson')."
            )
        return text
    if fit.noise == "poisson":
        return f"Cells are judged as counts that vary by chance alone. If so, at most {rate}"
    text = (
        "The cells are taken as amounts, not counts, so there is no p-value and the unit does not "
        f"matter. A typical cell lies within a factor of {np.exp(fit.spread):.3g} of the fit, and "
        f"cells are judged against that scatter. {promise}"
    )
    if zeros := np.count_nonzero((fit.observed == 0) & (fit.expected > 0)):
        text += f" The fit is to positive cells, and leaves out {counted(int(zeros), 'zero')}."
    if not (fit.observed % 1).any():
        text += " If these are counts, pass --noise counts (in Python, noise='counts')."
    return text


def _test(fit: TableFit) -> str:
    if np.isnan(fit.pvalue):
        return ""
    verdict = "rejects" if fit.pvalue < fit.alpha else "does not reject"
    return (
        f"On all cells, with a total count of {fit.total:,.0f}, the test {verdict} the model: "
        f"{_pvalue(fit)}, {_TESTS[fit.pvalue_method]}."
    )


def _depths(fit: TableFit) -> str:
    def figure(depth: Depth) -> str:
        return f"{depth} ({'exact' if depth.exact else 'a bound'})"

    text = (
        f"Tangent depth is {figure(fit.tangent_depth)}: the cells that must go before a small "
        "change of the fit would suit all the others better."
    )
    if fit.replacement_depth:
        text += (
            f" Replacement depth is {figure(fit.replacement_depth)}: the observations that must "
            "move before the fit is rejected."
        )
    return text


def _hint(fit: TableFit) -> str:
    names = [list(map(str, labels)) for labels in fit.levels]
    if len(names) != 2 or names[0] != names[1] or fit.structural_zeros.any():
        return ""
    stands_out = 2 * fit.outliers.diagonal().sum() >= len(names[0])
    stands_out |= len(names[0]) > 4 and (fit.residuals.diagonal() > 0).all() and fit.pvalue < 0.001
    if len(names[0]) > 2 and (stands_out or not fit.observed.diagonal().any()):
        return "The diagonal differs from the rest. The model quasi-independence leaves it out."
    return ""


def _outlying(fit: TableFit) -> Exhibit:
    note = f"Ratio is observed over expected. A residual past ±{fit.threshold:.2f} is flagged."
    return _listed("Outlying cells", fit.outlying_cells, note)


def _nearest(fit: TableFit) -> list[Exhibit]:
    largest = _unflagged(fit, np.abs(fit.residuals))
    note = "" if fit.outliers.any() else f"A flag takes a residual past ±{fit.threshold:.2f}."
    tables = [_listed("Largest residuals without a flag", largest, note)]
    # Among amounts, crumbs can crowd out the large excesses that a reader is after.
    if (largest.iloc[:, -1] > 0).sum() < (2 if fit.noise == "amounts" else 1):
        tables.append(_listed("Furthest above the fit", _unflagged(fit, fit.residuals), ""))
    return tables


def _unflagged(fit: TableFit, ranking: Floats) -> pd.DataFrame:
    sizes = np.where(fit.outliers, np.nan, -ranking).ravel()
    count = min(NEAREST, int(np.isfinite(sizes).sum()))
    cells = np.argpartition(sizes, count - 1)[:count]
    cells = cells[np.argsort(sizes[cells])]
    return list_cells(cells, fit.axes, fit.levels, fit.observed, fit.expected, fit.residuals)


def _listed(title: str, cells: pd.DataFrame, note: str) -> Exhibit:
    # Labels are text even where they are numbers: 9.8 is not to be shown as 9.800.
    return Exhibit(title, cells.astype(dict.fromkeys(cells.columns[:-4], str)), note)


def _statistics(fit: TableFit) -> Exhibit:
    whole = fit.whole_table
    rows = [
        (
            "maximum likelihood, all cells",
            whole.pearson,
            whole.pearson_nonzero,
            whole.deviance,
            whole.df,
        )
    ]
    flagged = len(fit.outlying_cells)
    if fit.method != "ml" and (flagged or fit.method != "robust"):
        cells = f"without {counted(flagged, 'cell')}" if flagged else "all cells"
        rows.append((f"this fit, {cells}", fit.pearson, fit.pearson_nonzero, fit.deviance, fit.df))
    frame = pd.DataFrame(rows, columns=["fit", "X²", "X², non-empty cells", "G²", "df"])
    return Exhibit("Fit", frame, _depths(fit))
