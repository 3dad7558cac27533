"""Which pairs of unemployment and crime detection rates were unusual in Poland in 2010?

The table counts 66 subregions. It is from Kosiorowski, Mielczarek, Rydlewski and Snarska (2014).
"""

from slicewise.datasets.crime import crime_2010
from slicewise.tables import TableFit, fit_table


def fit() -> TableFit:
    # Each subregion is counted once, so the counts are multinomial, as in the paper.
    return fit_table(crime_2010(), noise="poisson")
