"""Penalised regression, and sparse and robust principal components."""

from slicewise.sparse.components import SparseComponents
from slicewise.sparse.paths import Path
from slicewise.sparse.regression import SparseRegression
from slicewise.sparse.robust import RowRule, fit_row_rule
from slicewise.sparse.scotlass import Loadings, sparse_loadings
from slicewise.sparse.validation import Validation

__all__ = [
    "Loadings",
    "Path",
    "RowRule",
    "SparseComponents",
    "SparseRegression",
    "Validation",
    "fit_row_rule",
    "sparse_loadings",
]
