"""Outlying cells in a sparse table of Polish subregions by unemployment and crime detection."""

from slicewise.datasets.crime import crime_2010
from slicewise.tables import TableFit, fit_table


def fit() -> TableFit:
    return fit_table(crime_2010())
