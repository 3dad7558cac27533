"""Smoothed counts, densities, functional principal components and layers."""

from slicewise.density.binned import BinnedDensity
from slicewise.density.counts import SmoothedCounts, smooth_counts

__all__ = ["BinnedDensity", "SmoothedCounts", "smooth_counts"]
