"""A response with its tails drawn in, so that a few wild rows cannot steer the directions.

If the response depends on the columns through some indices, so does any rising function of it.
"""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats
from slicewise.reduce.regression.refinement import IndexFit
from slicewise.reduce.rows import Rows
from slicewise.summaries.order import SortedValues

_KNEE = 0.6  # In mean absolute deviations from the median.
_SAFE_ROWS_PER_COLUMN = 50


@dataclass(frozen=True)
class Compression:
    """arcsinh((y − centre) / knee): straight near the median, logarithmic far from it."""

    centre: float
    knee: float

    @classmethod
    def of(cls, rows: Rows) -> "Compression":
        order = SortedValues.of(rows.y, rows.block.weights)
        # Both middle values, so that the mirror image of a response is treated alike.
        median = order.runs(order.total * (0.5 + np.array([-1e-9, 1e-9]))).values.mean()
        return cls(median, _KNEE * float(rows.mean(np.abs(rows.y - median))))

    def applied(self, rows: Rows) -> Rows:
        return rows.with_response(np.arcsinh((rows.y - self.centre) / self.knee))

    def log_stretch(self, rows: Rows) -> float:
        """The mean logarithm of the factor that takes compressed errors back to the response's."""
        return float(rows.mean(np.log(np.hypot(rows.y - self.centre, self.knee))))


def is_swayed(fit: IndexFit, n_rows: float) -> bool:
    """Whether the rows with large errors are few enough to steer a fit to `n_rows` such rows."""
    rows = fit.rows
    squares: Floats = (fit.left_out_residuals / (np.ptp(rows.y) or 1.0)) ** 2
    if (variance := rows.mean(squares)) < 1e-12:
        return False
    kurtosis = rows.mean(squares**2) / variance**2
    return n_rows / kurtosis < _SAFE_ROWS_PER_COLUMN * rows.z.shape[1]
