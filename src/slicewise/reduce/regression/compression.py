"""A response with its tails drawn in, so that a few wild rows cannot steer the directions.

If the response depends on the columns through some indices, so does any rising function of it.
"""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.regression.refinement import IndexFit
from slicewise.reduce.rows import Rows
from slicewise.summaries.order import SortedValues

# In mean absolute deviations from the median, of which the largest are clipped.
_KNEE, _UNCLIPPED = 0.6, 0.98
_SAFE_ROWS_PER_COLUMN = 50


@dataclass(frozen=True)
class Compression:
    """arcsinh((y − centre) / knee): straight near the median, logarithmic far from it."""

    centre: float
    knee: float

    @classmethod
    def of(cls, rows: Rows) -> "Compression":
        median = _quantile(rows, rows.y, 0.5)
        gaps = np.abs(rows.y - median)
        typical = np.minimum(gaps, _quantile(rows, gaps, _UNCLIPPED) or np.inf)
        return cls(median, _KNEE * float(rows.mean(typical)))

    def applied(self, rows: Rows) -> Rows:
        return rows.with_response(np.arcsinh((rows.y - self.centre) / self.knee))

    def log_stretch(self, rows: Rows) -> float:
        """The mean logarithm of the factor that takes compressed errors back to the response's."""
        return float(rows.mean(np.log(np.hypot(rows.y - self.centre, self.knee))))


def _quantile(rows: Rows, values: Floats, share: float) -> float:
    order = SortedValues.of(values, rows.block.weights)
    # Both neighbours on a draw, so that the mirror image of a response is treated alike.
    return float(order.runs(order.total * (share + np.array([-1e-9, 1e-9]))).values.mean())


def is_swayed(fit: IndexFit, n_rows: float) -> bool:
    """Whether the rows with large errors are few enough to steer a fit to `n_rows` such rows."""
    rows = fit.rows
    squares: Floats = (fit.left_out_residuals / (np.ptp(rows.y) or 1.0)) ** 2
    if (variance := rows.mean(squares)) < 1e-12:
        return False
    kurtosis = rows.mean(squares**2) / variance**2
    return n_rows / kurtosis < _SAFE_ROWS_PER_COLUMN * rows.z.shape[1]
