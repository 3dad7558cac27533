"""Smoothed counts in words and a table."""

from typing import TYPE_CHECKING

import numpy as np

from slicewise.data.names import counted
from slicewise.findings import Exhibit, Findings

if TYPE_CHECKING:
    from slicewise.density.counts import SmoothedCounts

_NAMES = {
    "penalised": "penalised likelihood",
    "aitchison-aitken": "the Aitchison–Aitken kernel",
    "ordered": "a kernel for ordered categories",
    "boundary": "a boundary-corrected kernel",
    "local": "local polynomial likelihood",
    "gaussian": "a Gaussian kernel",
    "simonoff": "Simonoff's combination of smoothed rows and columns",
}


def describe_counts(fit: "SmoothedCounts") -> Findings:
    empty = (fit.counts == 0) & ~fit.structural_zeros
    headline = f"{counted(fit.n_rows, 'observation')} in {counted(fit.counts.size, 'cell')}. "
    headline += (
        f"Smoothing gives {fit.probabilities[empty].sum():.1%} of the probability to the "
        f"{counted(empty.sum(), 'empty cell')}."
        if empty.any()
        else "Smoothing moves "
        f"{np.abs(fit.probabilities - fit.counts / fit.n_rows).sum() / 2:.1%} of the "
        "probability."
    )
    kinds = (
        f"{name} as {'ordered' if ordered else 'unordered'}"
        for name, ordered in zip(fit.names, fit.ordered, strict=True)
    )
    details = [f"Smoothed by {_NAMES[fit.method]}, taking {', '.join(kinds)}."]
    if impossible := fit.structural_zeros.sum():
        details.append(f"{counted(impossible, 'structural zero')} kept at 0.")
    cells = fit.to_series().reset_index(allow_duplicates=True)
    cells.insert(len(fit.names), "observed", fit.counts.ravel(), allow_duplicates=True)
    cells = cells.iloc[np.argsort(-fit.probabilities.ravel(), kind="stable")]
    table = Exhibit("Cells, the likeliest first", cells, rows=10)
    return Findings("Smoothed counts", headline, tuple(details), (table,), fit.notes)
