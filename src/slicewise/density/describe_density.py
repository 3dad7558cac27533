"""A fitted density in words and tables."""

from typing import TYPE_CHECKING

import pandas as pd

from slicewise.data.names import counted, listing
from slicewise.density.modes import CLEAR_STRENGTH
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
        [[name, *model.surface_.quantiles(j, _LEVELS)] for j, name in enumerate(names)],
        columns=["column", *(f"{level:.0%}" for level in _LEVELS)],
    )
    note = (
        "Share is the probability around the mode. Strength is how far a lesser mode rises above "
        "the pass to a higher one, in standard deviations of the count there; below 2 is weak."
    )
    tables = (
        Exhibit("Modes", model.modes_, note if len(modes) > 1 else ""),
        Exhibit("Quantiles of each column", quantiles),
    )
    notes = (*model.data_notes_.sentences(), *model.remarks_)
    return Findings(f"Density of {listing(names)}", headline, (method,), tables, notes)
