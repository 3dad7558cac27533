"""A density's modes, point masses and values as data frames."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.names import unique_name
from slicewise.density.modes import Mode
from slicewise.density.surface import Surface
from slicewise.density.tensors import margin_of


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


def point_masses(surface: Surface) -> pd.DataFrame:
    rows = [
        (axis.name, value, margin_of(surface.probabilities, [j])[cell])
        for j, axis in enumerate(surface.axes)
        for value, cell in axis.atoms
    ]
    return pd.DataFrame(rows, columns=["column", "value", "probability"])
