"""Which of ten measurements predict the course of diabetes?"""

from sklearn.datasets import load_diabetes

from slicewise.sparse import SparseRegression


def fit() -> SparseRegression:
    # The data of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn bundles them.
    patients = load_diabetes(as_frame=True, scaled=False).frame
    return SparseRegression().fit(patients.rename(columns={"target": "progression"}), "progression")
