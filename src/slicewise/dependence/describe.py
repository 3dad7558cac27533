"""The findings of the dependence methods, in words and tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.data.names import counted, listing
from slicewise.dependence.pairs import TestedPairs
from slicewise.findings import Exhibit, Findings, format_value

if TYPE_CHECKING:
    from slicewise.dependence.canonical import CanonicalCorrelation
    from slicewise.dependence.independence import IndependenceTest, LagScan

MOST_PAIRS_SHOWN = 4
_TREATED = ("series", "panel", "neighbours")
STATISTIC_NAMES = {
    "mean_square": "mean squared correlation",
    "ridge": "mean squared regularised correlation",
    "likelihood_ratio": "sum of log(1 − r²)",
    "largest_root": "largest squared correlation",
}


def canonical_findings(model: "CanonicalCorrelation") -> Findings:
    widths = (counted(len(side), "column") for side in (model.x_weights_, model.y_weights_))
    title = "Canonical correlation of X ({}) and Y ({})".format(*widths) + _at_lag(model.lag_)
    tested, notes = model.tested_, model.data_notes_.sentences()
    if tested is None:
        numbers = np.arange(1, len(model.correlations_) + 1)
        frame = pd.DataFrame({"pair": numbers, "correlation": model.correlations_})
        table = Exhibit("Correlations", frame, "Untested: noise alone can make them large.", 10)
        headline = f"No test was made. {model.refusal_}"
        return Findings(title, headline, tuple(_remarks(model)), (table,), notes)
    tables = [_pair_table(model, tested)]
    details = [_against_noise(model, tested), *_remarks(model), model.row_treatment_]
    if model.n_significant_:
        details.insert(0, _leading_pair(model, tested))
        tables += [_loading_table("X", tested.x_loadings), _loading_table("Y", tested.y_loadings)]
    return Findings(title, _verdict(model, tested), tuple(details), tuple(tables), notes)


def independence_findings(test: "IndependenceTest") -> Findings:
    pvalue = _pvalue(test.pvalue, test.floor)
    headline = f"The blocks show no link beyond chance ({pvalue})."
    if test.pvalue <= test.alpha:
        headline = f"The blocks are related ({pvalue})."
    detail = (
        f"The {STATISTIC_NAMES[test.name]} is {format_value(test.statistic)}, and its p-value "
        f"comes from {test.source}. {_band(test.correlations[0], test.band)}"
    )
    frame = pd.DataFrame(
        {
            "statistic": [test.name],
            "value": test.statistic,
            "p-value": test.pvalue,
            "rows": test.n_rows,
        }
    )
    title, notes = f"Test of independence{_at_lag(test.lag)}", test.data_notes.sentences()
    return Findings(title, headline, (detail, test.row_treatment), (Exhibit("Test", frame),), notes)


def lag_findings(scan: "LagScan") -> Findings:
    lags, tried = scan.significant_lags, counted(len(scan.table), "lag")
    best = min(scan.tests, key=lambda test: (test.pvalue, -test.statistic))
    allowed = f"allowing for the {tried} tried, p = {format_value(scan.pvalue)}"
    headline = f"The blocks show no link beyond chance at any lag ({allowed})."
    if lags:
        where = f"lag{'s' * (len(lags) > 1)} {listing(lags, 13)}"
        headline = f"The blocks are related at {where} ({allowed})."
        headline += f" The link is strongest at lag {best.lag}." if len(lags) > 1 else ""
    frame = scan.table.set_axis(["lag", STATISTIC_NAMES[best.name], "p-value", "adjusted"], axis=1)
    frame["related"] = frame["adjusted"] <= scan.alpha
    note = f"P-values come from {best.source}, and are adjusted by Holm's method."
    details = "At lag k, X is paired with Y k periods later.", best.row_treatment
    table = Exhibit("Lags", frame, note, 30)
    return Findings("Dependence by lag", headline, details, (table,), best.data_notes.sentences())


def _verdict(model: "CanonicalCorrelation", tested: TestedPairs) -> str:
    pvalue = _pvalue(tested.verdict.value, tested.verdict.floor)
    if model.pvalue_ > model.alpha:
        return f"The blocks show no link beyond chance ({pvalue})."
    if not tested.count:
        return f"The blocks are related, but too diffusely for any pair to stand out ({pvalue})."
    return f"The blocks are related through {counted(tested.count, 'pair')} of factors ({pvalue})."


def _leading_pair(model: "CanonicalCorrelation", tested: TestedPairs) -> str:
    x, y = (_movement(frame.iloc[:, 0]) for frame in (tested.x_loadings, tested.y_loadings))
    sentence = f"The strongest pair links {x} with {y}."
    if not np.isnan(tested.debiased[0]):
        sentence += f" Less what chance adds, its correlation is {tested.debiased[0]:.2f} in size."
    if model.row_kind_ in _TREATED:
        given = model.correlations_[0]
        sentence += f" That is after the treatment below; as given, the largest is {given:.2f}."
    return sentence


def _movement(loadings: pd.Series) -> str:
    """The leading columns, and which way each goes as the pair's factor rises."""
    sizes = loadings.abs().nlargest(3)
    names = sizes.index[sizes >= 0.6 * sizes.iloc[0]]
    return listing(f"{'higher' if loadings[name] > 0 else 'lower'} {name}" for name in names)


def _against_noise(model: "CanonicalCorrelation", tested: TestedPairs) -> str:
    name = STATISTIC_NAMES["ridge" if tested.is_regularised else "mean_square"]
    hidden = " Weaker pairs may hide in that noise." * (0 < tested.count < len(tested.correlations))
    overall, first = (_pvalue(t.value, t.floor) for t in (tested.overall, tested.strongest))
    return (
        f"{_band(tested.correlations[0], tested.band)}{hidden} The p-value allows for two tests: "
        f"of that pair alone ({first}), and of the {name}, {format_value(model.statistic_)} "
        f"({overall}, from {tested.overall.source})."
    )


def _band(largest: float, band: tuple[float, float]) -> str:
    return (
        f"Unrelated blocks of this shape give correlations up to about {band[1]:.2f}; the largest "
        f"here is {largest:.2f}."
    )


def _remarks(model: "CanonicalCorrelation") -> list[str]:
    remarks = []
    if model.n_forced_:
        remarks.append(
            f"With so many columns for {counted(model.n_rows_, 'row')}, "
            f"{counted(model.n_forced_, 'classical correlation')} must equal 1 whatever the data."
        )
    if max(model.ridges_) > 0:
        remarks.append(
            "The correlations are regularised, by ridges of {:.3g} (X) and {:.3g} (Y).".format(
                *model.ridges_
            )
        )
    elif model.tested_ and model.tested_.is_regularised:
        remarks.append("The columns nearly fill the rows' dimensions, so the test is regularised.")
    if model.drop_factors:
        x, y = model.tested_.ranks if model.tested_ else model.ranks_
        remarks.append(
            f"Dropping the factors below the Marchenko–Pastur band left {x} in X and {y} in Y."
        )
    if model.counts:
        remarks.append("The counts were taken as compositions, free of each period's total.")
    return remarks


def _pair_table(model: "CanonicalCorrelation", tested: TestedPairs) -> Exhibit:
    frame = pd.DataFrame(
        {
            "pair": np.arange(1, len(tested.correlations) + 1),
            "correlation": tested.correlations,
            "debiased": tested.debiased,
            "p-value": pd.Series(tested.pvalues).reindex(range(len(tested.correlations))),
        }
    ).dropna(axis="columns", how="all")
    frame["real"] = frame["pair"] <= tested.count
    note = f"A single pair's p-value comes from {tested.source}"
    note += f", and cannot be below {tested.floor:.2g}." if tested.floor > 1e-5 else "."
    if model.row_kind_ in _TREATED or tested.is_regularised != (max(model.ridges_) > 0):
        frame["as given"] = pd.Series(model.correlations_)
        note += " The last column has the correlations of the untreated blocks, in their own order."
    return Exhibit("Pairs", frame, note, min(max(tested.count + 2, 5), 20))


def _loading_table(side: str, loadings: pd.DataFrame) -> Exhibit:
    """The leading columns of each pair, in turn."""
    shown = loadings.iloc[:, :MOST_PAIRS_SHOWN]
    sizes = shown.abs().to_numpy()
    ranks = np.argsort(np.argsort(-sizes, axis=0, kind="stable"), axis=0)
    is_minor = ranks.min(axis=1) >= max(10 // shown.shape[1], 3)
    order = np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1), is_minor))
    note = "Each column's correlation with its block's factor."
    frame = shown.iloc[order].reset_index()
    return Exhibit(f"Loadings in {side}", frame, note, int((~is_minor).sum()))


def _pvalue(value: float, floor: float) -> str:
    return f"p {'≤' if value <= floor else '='} {value:.2g}"


def _at_lag(lag: int) -> str:
    return (
        f", with Y {counted(abs(lag), 'period')} {'later' if lag > 0 else 'earlier'}" if lag else ""
    )
