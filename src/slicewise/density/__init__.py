"""Smoothed counts, densities, functional principal components and layers."""

from slicewise.density.binned import BinnedDensity
from slicewise.density.counts import SmoothedCounts, smooth_counts
from slicewise.density.functional import FunctionalPCA
from slicewise.density.layers import DensityLayers

__all__ = ["BinnedDensity", "DensityLayers", "FunctionalPCA", "SmoothedCounts", "smooth_counts"]
