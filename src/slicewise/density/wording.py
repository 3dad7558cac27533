"""A fitted density in words and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.names import counted, listing
from slicewise.density.axis import Axis
from slicewise.density.modes import CLEAR_STRENGTH, Mode
from slicewise.density.surface import Surface
from slicewise.density.tensors import margin_of
from slicewise.findings import Exhibit, Findings, format_value

if TYPE_CHECKING:
    from slicewise.density.binned import BinnedDensity

_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def modes_table(modes: Sequence[Mode], names: Sequence[str]) -> pd.DataFrame:
    figures = [unique_name(word, names) for word in ("density", "share", "strength")]
    rows = [[*mode.location, mode.density, mode.share, mode.strength] for mode in modes]
    return pd.DataFrame(rows, columns=[*names, *figures], dtype=float)


def grid_frame(
    names: Sequence[str], grid: Sequence[Any], tables: Mapping[str, Floats]
) -> pd.DataFrame:
    """Tables over every combination of the values in `grid`, as columns beside those values."""
    frame = pd.MultiIndex.from_product(grid, names=names).to_frame(index=False)
    return frame.assign(**{unique_name(word, names): own.ravel() for word, own in tables.items()})


def unique_name(word: str, taken: Sequence[str]) -> str:
    """A heading of ours that is none of the user's."""
    return unique_name(word + "'", taken) if word in taken else word


def point_masses(surface: Surface) -> pd.DataFrame:
    rows = [
        (axis.name, value, margin_of(surface.probabilities, [j])[cell])
        for j, axis in enumerate(surface.axes)
        for value, cell in axis.atoms
    ]
    return pd.DataFrame(rows, columns=["column", "value", "probability"])


def grid_remarks(axes: Sequence[Axis], counts: Floats) -> Iterator[str]:
    """What the grid found in each column."""
    for j, axis in enumerate(axes):
        segments = [segment for segment, _ in axis.segments]
        if len(segments) > 1:
            spans = listing(f"{format_value(s.lower)} to {format_value(s.upper)}" for s in segments)
            yield f"{axis.name} falls into separate clusters, each with its own bins: {spans}."
        if any(segment.warp.bent for segment in segments):
            yield f"{axis.name} has a long tail, so its bins widen along it."
        for s in [s for s in segments if s.step > (s.upper - s.lower) / 100 or s.heaped][:1]:
            how = "often rounded" if s.heaped else "rounded"
            yield f"{axis.name} is {how} to {s.step:g}; each such value stands for its interval."
        if share := margin_of(counts, [j])[axis.is_stray].sum() / counts.sum():
            yield (
                f"{100 * share:.2g}% of {axis.name} lies far from the rest. It keeps its "
                "probability, and does not shape the estimate."
            )


def percent(share: float) -> str:
    return "under 1%" if share < 0.005 else "over 99%" if 0.995 < share < 1 else f"{share:.0%}"


def rough(value: Any) -> str:
    """A figure for a sentence: three digits, where a table has four."""
    is_short = isinstance(value, float) and 1 <= abs(value) < 999
    return f"{value:.3g}" if is_short else format_value(value)


def smoother_name(smoother: str) -> str:
    return smoother.title() if smoother in ("gaussian", "aitchison-aitken") else smoother


def place(names: Sequence[str], location: Sequence[Any]) -> str:
    pairs = zip(names, location, strict=True)
    return ", ".join(f"{name} = {rough(value)}" for name, value in pairs)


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
