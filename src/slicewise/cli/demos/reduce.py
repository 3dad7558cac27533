"""What drives a car's miles per gallon? Cars of 1970–82, from Ramos and Donoho (1982)."""

from slicewise.datasets import cars
from slicewise.reduce import IndexRegressor


def fit() -> IndexRegressor:
    return IndexRegressor().fit(cars().drop(columns=["cylinders", "origin"]), "mpg")
