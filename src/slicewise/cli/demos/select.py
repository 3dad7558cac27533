"""Which of ten measurements predict the course of diabetes?

The data are those of Efron, Hastie, Johnstone and Tibshirani (2004).
"""

from sklearn.datasets import load_diabetes

from slicewise.sparse import SparseRegression


def fit() -> SparseRegression:
    patients = load_diabetes(as_frame=True, scaled=False).frame
    return SparseRegression().fit(patients.rename(columns={"target": "progression"}), "progression")
