"""What drives a car's miles per gallon? Cars of 1970–82, from Ramos and Donoho (1982)."""

from slicewise.datasets.cars import cars
from slicewise.reduce import IndexRegressor


def fit() -> IndexRegressor:
    return IndexRegressor().fit(cars(), "mpg")
