"""Phrases that the summaries and charts of densities share."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from slicewise.arrays import Floats
from slicewise.data.names import listing
from slicewise.data.periods import YEAR_NAMES
from slicewise.density.axis import Axis
from slicewise.density.tensors import margin_of
from slicewise.findings import format_value

# The share of an axis's cells past which a tail below 0 shows in a chart.
_NOTICEABLE = 0.04


def grid_remarks(axes: Sequence[Axis], counts: Floats) -> Iterator[str]:
    """What the grid found in each column."""
    for j, axis in enumerate(axes):
        segments, margin = [segment for segment, _ in axis.segments], margin_of(counts, [j])
        if len(segments) > 1:
            spans = listing(f"{format_value(s.lower)} to {format_value(s.upper)}" for s in segments)
            yield f"{axis.name} falls into separate clusters, each with its own bins: {spans}."
        if any(segment.warp.bent for segment in segments):
            yield f"{axis.name} has a long tail, so its bins widen along it."
        for s in [s for s in segments if s.step > (s.upper - s.lower) / 100 or s.heaped][:1]:
            how = "often rounded" if s.heaped else "rounded"
            yield f"{axis.name} is {how} to {s.step:g}; each such value stands for its interval."
        below = (axis.cells[:, 1] < -segments[0].step).mean()
        if below > _NOTICEABLE and axis.is_never_negative(margin):
            yield (
                f"{axis.name} is never negative, but its smooth tail reaches below 0. A bound "
                f"stops it there: --bounds {shlex.quote(f'{axis.name}=0:')}."
            )
        if share := margin[axis.is_stray].sum() / counts.sum():
            yield (
                f"{100 * share:.2g}% of {axis.name} lies far from the rest. It keeps its "
                "probability, and does not shape the estimate."
            )


def percent(share: float) -> str:
    return "under 1%" if share <= 0.005 else "over 99%" if 0.995 < share < 1 else f"{share:.0%}"


def rough(value: Any) -> str:
    """A figure for a sentence: three digits, where a table has four."""
    is_short = isinstance(value, float) and 1 <= abs(value) < 999
    return f"{value:.3g}" if is_short else format_value(value)


def smoother_name(smoother: str) -> str:
    return smoother.title() if smoother in ("gaussian", "aitchison-aitken") else smoother


def place(names: Sequence[str], location: Sequence[Any]) -> str:
    pairs = zip(names, location, strict=True)
    return ", ".join(f"{name} = {rough(_as_year(name, value))}" for name, value in pairs)


def _as_year(name: str, value: Any) -> Any:
    """A year as a whole number, which takes no comma."""
    return round(value) if name.casefold() in YEAR_NAMES and isinstance(value, float) else value
