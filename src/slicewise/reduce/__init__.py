"""The few combinations of columns that drive a response: SIR, its family, and the link."""

from slicewise.reduce.family.partial_sir import PartialSIR
from slicewise.reduce.family.predictor_tests import PredictorTest, predictor_test
from slicewise.reduce.family.second_order import PHD, SAVE, SIRII, DirectionalRegression
from slicewise.reduce.regression.regressor import IndexRegressor
from slicewise.reduce.sir import SIR
from slicewise.reduce.sparse_sir import SparseSIR

__all__ = [
    "PHD",
    "SAVE",
    "SIR",
    "SIRII",
    "DirectionalRegression",
    "IndexRegressor",
    "PartialSIR",
    "PredictorTest",
    "SparseSIR",
    "predictor_test",
]
