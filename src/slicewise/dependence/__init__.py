"""Real dependence between two blocks of columns, against what noise of the same shape gives."""

from slicewise.dependence.canonical import CanonicalCorrelation
from slicewise.dependence.independence import (
    IndependenceTest,
    LagScan,
    independence_test,
    scan_lags,
)
from slicewise.dependence.laws import MarchenkoPastur, TracyWidom, Wachter
from slicewise.dependence.pairs import TestedPairs

__all__ = [
    "CanonicalCorrelation",
    "IndependenceTest",
    "LagScan",
    "MarchenkoPastur",
    "TestedPairs",
    "TracyWidom",
    "Wachter",
    "independence_test",
    "scan_lags",
]
