"""Plots, one-file pages and exports of any result."""

from slicewise.lazy import lazy_names

# Printing JSON or CSV never waits for Matplotlib.
__getattr__, __all__ = lazy_names(
    __name__,
    {
        "page": ["write_report"],
        "plots": ["plot"],
        "pictures": ["write_plot"],
        "exports": ["export_tables", "write_csv"],
        "latex": ["to_latex"],
        "json": ["to_json"],
    },
)
