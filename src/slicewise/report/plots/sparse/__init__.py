"""Plots of sparse regressions and sparse components."""

from slicewise.report.plots import Chart
from slicewise.report.plots.sparse import components, regression
from slicewise.sparse import SparseComponents, SparseRegression


def charts(model: SparseRegression | SparseComponents) -> list[Chart]:
    if isinstance(model, SparseRegression):
        return regression.charts(model)
    return components.charts(model)
