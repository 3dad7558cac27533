"""Penalised regression, and sparse and robust principal components."""

from slicewise.sparse.robust import RowRule, fit_row_rule
from slicewise.sparse.scotlass import Loadings, sparse_loadings

__all__ = ["Loadings", "RowRule", "fit_row_rule", "sparse_loadings"]
