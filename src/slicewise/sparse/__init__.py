"""Penalised regression, and sparse and robust principal components."""

from slicewise.lazy import lazy_names

# A saved model is applied without the estimators, and so without scikit-learn.
__getattr__, __all__ = lazy_names(
    __name__,
    {
        "components": ["SparseComponents"],
        "paths": ["Path"],
        "regression": ["SparseRegression"],
        "robust": ["RowRule", "fit_row_rule"],
        "scotlass": ["Loadings", "sparse_loadings"],
        "validation": ["Validation"],
    },
)
