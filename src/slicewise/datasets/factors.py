"""Simulated tables with two planted sparse components, and outlying rows on request."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Floats

_ITEMS = (
    "flights hotels car_hire museums paint timber tools plumbers electricity gas water phone "
    "books shoes toys pets dentist cinema flowers bicycles"
)


@dataclass(frozen=True)
class Planted:
    """Rows `x`, the true `loadings` (2 × p) and the mask of `outlying` rows.

    The components are columns 1–4 and 5–8; outlying rows stand out in columns 9–12.
    """

    x: Floats
    loadings: Floats
    outlying: Bools

    def angle(self, components: Floats) -> float:
        """The largest principal angle, in degrees, between `components` and the truth."""
        cosines = np.linalg.svd(self.loadings @ np.linalg.qr(components.T)[0], compute_uv=False)
        return float(np.degrees(np.arccos(min(cosines.min(), 1.0))))


def normal_factors(
    rng: np.random.Generator,
    n_rows: int = 200,
    n_columns: int = 20,
    *,
    outlying: float = 0.0,
    distance: float = 20.0,
) -> Planted:
    """Factors of deviation 3 and 2 in standard normal noise.

    A share `outlying` of the rows is noise about a point `distance` away from the factors' plane.
    """
    directions = _directions(n_columns)
    signal = (rng.standard_normal((n_rows, 2)) * [3, 2]) @ directions[:2]
    mask = rng.permutation(n_rows) < round(outlying * n_rows)
    signal[mask] = distance * directions[2]
    return Planted(signal + rng.standard_normal(signal.shape), directions[:2], mask)


def spending_factors(
    rng: np.random.Generator,
    n_rows: int = 1000,
    n_columns: int = 20,
    *,
    filled: float = 0.1,
    outlying: float = 0.0,
    size: float = 50.0,
) -> Planted:
    """Log-normal amounts in a share `filled` of the cells, with factors in 15% and 10% of rows.

    A share `outlying` of the rows has four amounts of about `size`, the usual amount being 1.
    """
    x = rng.lognormal(0, 0.5, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < filled)
    for first, share, strength in ((0, 0.15, 3), (4, 0.1, 2)):
        factor = strength * rng.lognormal(0, 0.5, n_rows) * (rng.random(n_rows) < share)
        x[:, first : first + 4] += factor[:, None] * rng.lognormal(0, 0.25, (n_rows, 4))
    mask = rng.permutation(n_rows) < round(outlying * n_rows)
    x[mask, 8:12] = size * rng.lognormal(0, 0.25, (mask.sum(), 4))
    return Planted(x, _directions(n_columns)[:2], mask)


def budgets(n_rows: int = 1000, random_state: int = 0) -> pd.DataFrame:
    """Simulated spending of households on 20 items, in which most cells are 0.

    Some households travel and some renovate. In 3% of the records, four bills are far too large.
    """
    planted = spending_factors(np.random.default_rng(random_state), n_rows, outlying=0.03)
    frame = pd.DataFrame((100 * planted.x).round(2), columns=_ITEMS.split())
    frame.insert(0, "household", [f"H{number + 1:04}" for number in range(n_rows)])
    return frame


def _directions(n_columns: int) -> Floats:
    return 0.5 * (np.arange(n_columns) // 4 == np.arange(3)[:, None])
