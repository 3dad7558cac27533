"""What `fit_table` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Floats
from slicewise.data.names import unique_name
from slicewise.findings import Displayed, Findings
from slicewise.tables.depth import Depth
from slicewise.tables.likelihood import Statistics


@dataclass(frozen=True, repr=False, eq=False)
class TableFit(Displayed):
    """A log-linear fit and the cells that it does not explain. Arrays have the table's shape.

    Attributes
    ----------
    method : str
    model : tuple of tuple of str
        The fitted margins, by the names of their axes.
    axes, levels : tuple
        Each axis's name, and its labels.
    observed, expected : ndarray
        The table and the fit; both are 0 in structural zeros. A robust fit leaves the outlying
        cells out, so it need not add up to the table. For amounts it is the typical positive one.
    structural_zeros, outliers : ndarray of bool
    outlying_cells : DataFrame
        The flagged cells by their labels, the most outlying first.
    residuals : ndarray
        Each cell against the fit to the other unflagged cells, on the scale of a standard normal
        variable. NaN where a cell was not judged.
    threshold, alpha : float
        Cells are flagged past this size of residual, which rises with the weight of the
        residuals' tails; a much heavier tail is drawn in to share the other's threshold. A clean
        table gets a flag with a probability of at most about `alpha`.
    noise : {"poisson", "overdispersed", "amounts"}
        The law by which cells were judged.
    poisson_flags : int
        Where only its flags put the Poisson law in doubt, the number of cells that
        ``noise="poisson"`` flags; otherwise 0.
    spread : float
        A typical cell's standard deviation over its expected value; for amounts, in logarithms.
    pearson, pearson_nonzero, deviance : float
        X², its part from non-empty cells, and G² of this fit, over its unflagged cells (over all
        cells for maximum likelihood).
    df : int
        Their degrees of freedom.
    whole_table : Statistics
        The same four figures for maximum likelihood on all cells.
    pvalue : float
        The test of the model on all cells, by maximum likelihood whatever the method. NaN for
        amounts, and where no degree of freedom is left.
    pvalue_method : {"chi-squared", "simulated", "cumulants", ""}
    depth : float
        The share of `replacement_depth`; NaN where there is none.
    replacement_depth : Depth or None
        The observations that must move before the fit is rejected. None where `pvalue` is NaN.
    tangent_depth : Depth
        The cells that must go before a small change of the fit would improve all the others.
    criterion : float
        What a Shane–Simonoff fit minimised; NaN for other methods.
    describes_table : bool
        False if more cells stand out than a robust fit can set aside.
    total : float
        The sum of the cells.
    n_rows : int
        The rows of the input that were used.
    notes : tuple of str
        What was read and left out.
    """

    method: str
    model: tuple[tuple[str, ...], ...]
    axes: tuple[str, ...]
    levels: tuple[tuple[Any, ...], ...]
    observed: Floats
    expected: Floats
    structural_zeros: Bools
    outliers: Bools
    outlying_cells: pd.DataFrame
    residuals: Floats
    threshold: float
    alpha: float
    noise: str
    poisson_flags: int
    spread: float
    pearson: float
    pearson_nonzero: float
    deviance: float
    df: int
    whole_table: Statistics
    pvalue: float
    pvalue_method: str
    depth: float
    replacement_depth: Depth | None
    tangent_depth: Depth
    criterion: float
    describes_table: bool
    total: float
    n_rows: int
    notes: tuple[str, ...]

    @property
    def probabilities(self) -> Floats:
        """The fit as shares that add up to 1."""
        return self.expected / self.expected.sum()

    def to_frame(self) -> pd.DataFrame:
        """One row for each cell, with its labels, its counts and its residual."""
        cells = np.flatnonzero(~self.structural_zeros)
        frame = list_cells(
            cells, self.axes, self.levels, self.observed, self.expected, self.residuals
        )
        frame.insert(frame.shape[1], "outlier", self.outliers.ravel()[cells], allow_duplicates=True)
        return frame

    def summary(self) -> Findings:
        """The outlying cells and the test of the model, in words and tables."""
        from slicewise.tables.describe import findings

        return findings(self)

    def __repr__(self) -> str:
        return str(self.summary())


def list_cells(
    cells: Any,
    axes: tuple[str, ...],
    levels: tuple[tuple[Any, ...], ...],
    observed: Floats,
    expected: Floats,
    residuals: Floats,
) -> pd.DataFrame:
    """The given cells, by their flat positions, one to a row."""
    n, e = observed.ravel()[cells], expected.ravel()[cells]
    with np.errstate(divide="ignore", invalid="ignore"):
        figures = {
            "observed": n,
            "expected": e,
            "ratio": n / e,
            "residual": residuals.ravel()[cells],
        }
    labels = {
        unique_name(axis, figures): pd.Index(names, tupleize_cols=False)[positions]
        for axis, names, positions in zip(
            axes, levels, np.unravel_index(cells, observed.shape), strict=True
        )
    }
    return pd.DataFrame(labels | figures)
