"""Simulated blocks of series with a known number of linked pairs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.arrays import Floats


def linked(x: Floats, y: Floats, correlations: Sequence[float]) -> Floats:
    """Y with its first columns correlated with X's, for independent entries of equal variance."""
    rho, y = np.asarray(correlations), y.copy()
    y[:, : len(rho)] = rho * x[:, : len(rho)] + np.sqrt(1 - rho**2) * y[:, : len(rho)]
    return y


def autoregressive(shocks: Floats, coefficient: float | Floats, lag: int = 1) -> Floats:
    """Series that carry `coefficient` of their value `lag` periods on; 1 gives random walks."""
    series = shocks.copy()
    for period in range(lag, len(series)):
        series[period] += coefficient * series[period - lag]
    return series


def economy(n_months: int = 300, random_state: int = 0) -> pd.DataFrame:
    """Simulated monthly indices: 60 inputs and 50 outputs, all of them random walks with drift.

    Three common shocks each move six inputs and five outputs. Nothing else links the blocks.
    """
    rng = np.random.default_rng(random_state)
    common = rng.standard_normal((n_months, 3)) * [2.0, 1.5, 1.2]
    frame = {"date": pd.date_range("2000-01-01", periods=n_months, freq="MS")}
    for name, width, moved in (("input", 60, 6), ("output", 50, 5)):
        shocks = rng.standard_normal((n_months, width))
        shocks[:, : 3 * moved] += np.repeat(common, moved, axis=1)
        levels = 100 + autoregressive(shocks + rng.normal(0.1, 0.1, width), 1.0)
        frame |= {f"{name}_{j + 1:02}": column.round(2) for j, column in enumerate(levels.T)}
    return pd.DataFrame(frame)
