"""Small bundled examples, and simulators."""

from slicewise.datasets.cars import cars
from slicewise.datasets.crime import crime_2010
from slicewise.datasets.districts import districts
from slicewise.datasets.factors import budgets
from slicewise.datasets.series import economy

__all__ = ["budgets", "cars", "crime_2010", "districts", "economy"]
