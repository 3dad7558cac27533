"""Find the few things that matter in a wide, sparse, dirty table, and how sure that is."""

from importlib import import_module
from typing import Any

from slicewise.lazy import lazy_names

__version__ = "0.1.0"

# Names load on first use, so that `slicewise --help` never waits for scikit-learn.
_PUBLIC = {
    "errors": ["InputError", "LimitError", "SlicewiseError"],
    "data.files": ["read"],
    "data.panel": ["to_panel"],
    "data.joining": ["join"],
    "data.streaming.scan": ["scan"],
    "data.inputs": ["choose"],
    "reduce": [
        "SIR",
        "SAVE",
        "SIRII",
        "DirectionalRegression",
        "PHD",
        "SparseSIR",
        "PartialSIR",
        "predictor_test",
        "IndexRegressor",
    ],
    "dependence": [
        "CanonicalCorrelation",
        "independence_test",
        "scan_lags",
        "Wachter",
        "MarchenkoPastur",
        "TracyWidom",
    ],
    "density": ["smooth_counts", "BinnedDensity", "FunctionalPCA", "DensityLayers"],
    "tables": ["fit_table", "table_depth"],
    "sparse": ["SparseRegression", "SparseComponents"],
    "storage": ["save", "load"],
    "report": ["write_report", "plot", "write_plot", "export_tables", "to_latex", "to_json"],
}
_load, __all__ = lazy_names(__name__, _PUBLIC)


def __getattr__(name: str) -> Any:
    return import_module("slicewise.datasets") if name == "datasets" else _load(name)


def __dir__() -> list[str]:
    return [*__all__, "datasets"]
