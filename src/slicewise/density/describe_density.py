"""A fitted density in words and tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.names import counted, listing
from slicewise.density.axis import Axis
from slicewise.density.modes import CLEAR_STRENGTH
from slicewise.density.tensors import margin_of
from slicewise.density.wording import percent, place, smoother_name
from slicewise.findings import Exhibit, Findings

if TYPE_CHECKING:
    from slicewise.density.binned import BinnedDensity

_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def describe_density(model: "BinnedDensity") -> Findings:
    names, modes = model.feature_names_, model.modes_.to_numpy()
    width = len(names)
    if len(modes) == 1:
        headline = f"The density has one mode, at {place(names, modes[0, :width])}."
    elif len(modes):
        places = [
            f"at {place(names, at)} ({percent(share)}{', weak' if own < CLEAR_STRENGTH else ''})"
            for *at, _, share, own in modes[:3]
        ]
        lead = "the largest " if len(modes) > 3 else ""
        headline = f"The density has {len(modes)} modes: {lead}{'; '.join(places)}."
    else:
        headline = "The rows are too few and too scattered to show a mode."
    for column, value, probability in model.point_masses_.itertuples(index=False):
        headline += f" {column} is exactly {value:.10g} with probability {probability:.1%}."
    for j, axis in enumerate(model.axes_):
        if axis.is_discrete and model.counts_ is not None:
            headline += f" {axis.name} is discrete: {_shares(axis, margin_of(model.counts_, [j]))}."
    method = (
        f"Penalised splines on {model.bins_} bins per column, with the smoothing chosen by "
        "marginal likelihood."
        if model.method_ == "splines"
        else f"Simonoff's estimator on {counted(model.bins_, 'bin')} per column, with the "
        f"{smoother_name(model.smoother)} smoother."
    )
    if model.effective_rows_ < 30:
        method += f" With {counted(model.effective_rows_, 'row')} the shape is only a sketch."
    quantiles = pd.DataFrame(
        [[name, *_quantiles(model, j)] for j, name in enumerate(names)],
        columns=["column", *(f"{level:.0%}" for level in _LEVELS)],
    )
    note = (
        "Share is the probability around the mode. Strength is how far a lesser mode rises above "
        "the pass to a higher one, in standard deviations of the count there; below 2 is weak."
    )
    tables = (
        Exhibit("Modes", model.modes_, note)
        if len(modes) > 1
        else Exhibit("Modes", model.modes_.iloc[:, :-2]),
        Exhibit("Quantiles of each column", quantiles),
    )
    notes = (*model.data_notes_.sentences(), *model.remarks_)
    return Findings(f"Density of {listing(names)}", headline, (method,), tables, notes)


def _quantiles(model: "BinnedDensity", column: int) -> list[float]:
    axis, values = model.axes_[column], model.surface_.quantiles(column, _LEVELS)
    if model.counts_ is not None and axis.is_never_negative(margin_of(model.counts_, [column])):
        values = values.clip(min=0)
    return [value if value in dict(axis.atoms) else axis.rounded(value) for value in values]


def _shares(axis: Axis, counts: Floats) -> str:
    """The values of a discrete column with their observed shares, the commonest first."""
    cells = np.flatnonzero(counts * ~axis.is_stray)
    values = [axis.rounded(centre) for centre in axis.cells[cells].mean(axis=1)]
    shares = pd.Series(counts[cells] / counts.sum()).groupby(values).sum()
    shares = shares.sort_values(ascending=False, kind="stable")
    return listing(f"{value:.10g} ({percent(share)})" for value, share in shares.items())
