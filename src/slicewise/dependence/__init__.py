"""Real dependence between two blocks of columns, against what noise of the same shape gives."""

from slicewise.lazy import lazy_names

# The tests never wait for scikit-learn, which only the estimator needs.
__getattr__, __all__ = lazy_names(
    __name__,
    {
        "canonical": ["CanonicalCorrelation"],
        "independence": ["IndependenceTest", "LagScan", "independence_test", "scan_lags"],
        "laws": ["MarchenkoPastur", "TracyWidom", "Wachter"],
        "pairs": ["TestedPairs"],
    },
)
