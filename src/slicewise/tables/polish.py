"""A first fit that outlying cells cannot pull: median polish of the logarithms."""

import numpy as np

from slicewise.arrays import Floats
from slicewise.tables.design import Design

SWEEPS, MOST_SAMPLED = 3, 50_000


def median_polish(logs: Floats, design: Design) -> Floats:
    """A fit of the model's form whose residuals have a median near 0 in every fitted margin."""
    residuals = np.where(design.live, logs, np.inf)
    fitted = np.zeros(logs.shape)
    # Main effects go first: their long lines resist what would break a short line's median.
    main_effects = sorted({(axis,) for margin in design.margins for axis in margin})
    higher = [margin for margin in design.margins if len(margin) > 1]
    for margins in ([()], main_effects * SWEEPS, higher * SWEEPS):
        for margin in margins:
            lines = np.sort(design.lines(residuals, margin))
            sizes = design.total(design.live, margin).ravel().astype(int)
            rows = np.arange(len(lines))
            low, high = lines[rows, (sizes - 1) // 2], lines[rows, sizes // 2]
            # Where half a line is odd, the half that the lower terms explain is trusted.
            middle = np.clip(0, low, high) if len(margin) > 1 else (low + high) / 2
            shift = design.spread(np.where(sizes > 0, middle, 0), margin)
            residuals -= shift
            fitted += shift
    return fitted


def typical_size(residuals: Floats, design: Design) -> float:
    """A standard deviation from the median size of the live cells' residuals.

    As many of the smallest as there are parameters are passed over: a median fit makes them 0.
    """
    middle = min(design.rank + design.df // 2, design.n_cells - 1)
    return float(np.partition(np.abs(design.cells(residuals)), middle)[middle]) / 0.6745


def sizes_by_level(residuals: Floats, fitted: Floats, design: Design) -> Floats:
    """For each cell, the standard deviation of the residuals of cells with about its fit."""
    step = design.n_cells // MOST_SAMPLED + 1
    levels, sizes = design.cells(fitted)[::step], np.abs(design.cells(residuals)[::step])
    groups = np.array_split(np.argsort(levels), int(np.clip(design.df // 50, 1, 20)))
    middle = 0.5 + design.rank / design.n_cells / 2
    typical = [np.quantile(sizes[group], middle) / 0.6745 for group in groups]
    return np.interp(fitted, [levels[group].mean() for group in groups], typical)
