"""Fuel use and build of 406 cars sold in the United States from 1970 to 1982."""

from importlib.resources import files

import pandas as pd


def cars() -> pd.DataFrame:
    """Miles per gallon, engine, weight in pounds, seconds to 60 mph, model year and origin.

    The data were collected by Ernesto Ramos and David Donoho (1982) and published by StatLib for
    the 1983 Data Exposition of the American Statistical Association. This copy comes from the
    ``vega_datasets`` package (MIT licence, copyright 2018 Jake Vanderplas), with shorter names.
    """
    with (files(__package__) / "cars.csv").open("rb") as file:
        return pd.read_csv(file)
