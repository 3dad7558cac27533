"""Plots, one-file pages and exports of any result."""

from importlib import import_module
from typing import Any

# Names load on first use, so that printing JSON or CSV never waits for Matplotlib.
_HOME = {
    "write_report": "page",
    "plot": "plots",
    "write_plot": "pictures",
    "export_tables": "exports",
    "write_csv": "exports",
    "to_latex": "latex",
    "to_json": "json",
}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
