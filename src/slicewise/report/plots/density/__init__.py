"""Plots of densities, layers, curves and smoothed counts."""

from typing import Any

from slicewise.density import DensityLayers, FunctionalPCA, SmoothedCounts
from slicewise.report.plots import Chart
from slicewise.report.plots.density import binned, counts, curves, layers


def charts(result: Any) -> list[Chart]:
    if isinstance(result, FunctionalPCA):
        return curves.charts(result)
    if isinstance(result, DensityLayers):
        return layers.charts(result)
    return counts.charts(result) if isinstance(result, SmoothedCounts) else binned.charts(result)
