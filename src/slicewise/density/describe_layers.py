"""Fitted layers in words and tables."""

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.names import counted, listing, unique_name
from slicewise.data.periods import are_periods, is_named_as_time
from slicewise.density.axis import Axis
from slicewise.density.surface import Surface
from slicewise.density.tensors import outer
from slicewise.density.wording import place, rough, smoother_name
from slicewise.findings import Exhibit, Findings, format_value

if TYPE_CHECKING:
    from slicewise.density.layers import DensityLayers

# With no change at all, the estimated share of noise seldom falls below this.
MOSTLY_NOISE = 0.5
_STEADY_TREND = 0.8


def describe_layers(model: "DensityLayers") -> Findings:
    layers, periods = _layers_table(model), _periods_table(model)
    shares, noun = model.explained_ratio_, "period" if _is_over_time(model) else "group"
    verb = "explains" if len(shares) == 1 else "explain"
    explained = (
        f"{counted(len(shares), 'layer')} {verb} {shares.sum():.0%} of the variation among "
        f"{len(model.periods_)} {noun}s."
    )
    if model.noise_share_ > MOSTLY_NOISE:
        headline = (
            f"The {noun}s differ little more than independent samples of this size would by "
            f"chance, so the layers may show noise. {explained}"
        )
    else:
        headline = f"{_medians_sentence(model, periods)}{explained}"
    details = [_layer_sentence(row) for row in layers.head(3).to_dict("records")]
    details.append(
        f"Independent samples of these sizes would give about {model.noise_share_:.0%} of the "
        "variation by chance; a panel of the same units has less noise. A steady shift takes more "
        "than one layer, so a second layer is no proof of a second cause."
    )
    if model.robust:
        outlying = listing(map(format_value, model.outlying_periods_)) or f"no {noun}"
        details.append(f"The robust fit gave less than half weight to {outlying}.")
    note = "Moves is the probability that changes place as the score rises by 1."
    if "trend" in layers:
        note += " Trend is the score's correlation with the order of the periods."
    tables = (
        Exhibit("Layers", layers.drop(columns=["from", "to"]), note),
        Exhibit(f"{noun.title()}s", periods, rows=30),
    )
    bins, smoother = " × ".join(map(str, model.bins_)), smoother_name(model.smoother)
    method = f"Simonoff's estimator on {bins} bins, with the {smoother} smoother."
    notes = (*model.data_notes_.sentences(), *model.remarks_, method)
    title = f"Density of {listing(model.feature_names_)} by {model.period_name_}"
    return Findings(title, headline, tuple(details), tables, notes)


def _is_over_time(model: "DensityLayers") -> bool:
    """Whether the labels are years, dates or the like, and not the names of regions or trades."""
    are_numbers = all(isinstance(period, Real) for period in model.periods_)
    return are_periods(model.periods_) or (are_numbers and is_named_as_time(model.period_name_))


def _layers_table(model: "DensityLayers") -> pd.DataFrame:
    order = np.arange(len(model.periods_))
    table = pd.DataFrame(
        {
            "layer": np.arange(1, model.n_layers_ + 1),
            "share": model.explained_ratio_,
            "cumulative": model.explained_ratio_.cumsum(),
            "moves": [np.abs(contrast).sum() / 2 for contrast in model.contrasts_],
            "trend": [np.corrcoef(order, scores)[0, 1] for scores in model.scores_.to_numpy().T],
            "from": [_peak(model, -contrast) for contrast in model.contrasts_],
            "to": [_peak(model, contrast) for contrast in model.contrasts_],
        }
    )
    return table if _is_over_time(model) else table.drop(columns="trend")


def _peak(model: "DensityLayers", table: Floats) -> str:
    """Where a table of probabilities is highest, away from the strays."""
    inside = outer([_per_width(axis) for axis in model.axes_])
    cell = np.unravel_index((table * inside).argmax(), table.shape)
    sides = zip(model.categories_, model.cells_, cell, strict=True)
    values = [labels[at] if labels else cells[at].mean() for labels, cells, at in sides]
    return place(model.feature_names_, values)


def _per_width(axis: Axis) -> Floats:
    """Turns probabilities into heights. A point mass counts as a bin of the usual width."""
    widths = np.where(np.diff(axis.cells)[:, 0] > 0, axis.widths, np.median(axis.widths))
    return ~axis.is_stray / widths


def _layer_sentence(row: dict) -> str:
    when = "Over time" if row.get("trend", 0) > _STEADY_TREND else "As its score rises"
    return (
        f"{when}, layer {row['layer']} ({row['share']:.0%}) moves probability from around "
        f"{row['from']} to around {row['to']}."
    )


def _periods_table(model: "DensityLayers") -> pd.DataFrame:
    columns = {"rows": model.period_rows_.round().to_numpy()}
    for j, name in enumerate(model.feature_names_):
        if model.categories_[j] is None:
            surfaces = (Surface(model.axes_, table) for table in model.densities_)
            columns[f"median {name}"] = [surface.quantiles(j, [0.5])[0] for surface in surfaces]
    columns |= {f"score {j}": own for j, own in enumerate(model.scores_.to_numpy().T, start=1)}
    if model.robust:
        columns["weight"] = model.period_weights_.to_numpy()
    return pd.DataFrame({unique_name(model.period_name_, list(columns)): model.periods_, **columns})


def _medians_sentence(model: "DensityLayers", periods: pd.DataFrame) -> str:
    if not _is_over_time(model):
        medians = periods.iloc[:, 1:].filter(regex="^median ").set_axis(model.periods_)
        ranges = [
            f"{name} runs from {rough(own.min())} ({own.idxmin()}) to {rough(own.max())} "
            f"({own.idxmax()})"
            for name, own in medians.items()
        ]
        return f"The {listing(ranges)}. " if ranges else ""
    first, last = (format_value(model.periods_[end]) for end in (0, -1))
    medians = periods.iloc[[0, -1], 1:].filter(regex="^median ").map(rough)
    changes = [
        f"{name} {f'stayed at {old}' if old == new else f'went from {old} to {new}'}"
        for name, (old, new) in medians.items()
    ]
    return f"Between {first} and {last}, {listing(changes)}. " if changes else ""
