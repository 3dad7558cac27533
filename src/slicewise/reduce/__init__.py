"""The few combinations of columns that drive a response: SIR, its family, and the link."""

from slicewise.lazy import lazy_names

# A saved model is applied without the estimators, and so without scikit-learn.
__getattr__, __all__ = lazy_names(
    __name__,
    {
        "family.partial_sir": ["PartialSIR"],
        "family.predictor_tests": ["PredictorTest", "predictor_test"],
        "family.second_order": ["PHD", "SAVE", "SIRII", "DirectionalRegression"],
        "regression.regressor": ["IndexRegressor"],
        "sir": ["SIR"],
        "sparse_sir": ["SparseSIR"],
    },
)
