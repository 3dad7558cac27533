"""What drives a car's miles per gallon?"""

from slicewise.datasets.cars import cars
from slicewise.reduce import IndexRegressor


def fit() -> IndexRegressor:
    return IndexRegressor().fit(cars(), "mpg")
