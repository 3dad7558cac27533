"""Unemployment and the detection of crime in Poland's 66 subregions, 2010."""

import pandas as pd


def crime_2010() -> pd.DataFrame:
    """Subregions by their unemployment rate (rows) and their rate of crime detection (columns).

    Both are percentages, and the labels are the midpoints of bins. The counts are Table 2 of
    D. Kosiorowski, D. Mielczarek, J. Rydlewski and M. Snarska (2014), *Sparse methods for analysis
    of sparse multivariate data from big economic databases*, Statistics in Transition 15(1),
    111–132, who took the data from Statistics Poland (GUS).
    """
    return pd.DataFrame(
        [
            [3, 2, 1, 2, 0],
            [1, 4, 5, 1, 2],
            [0, 1, 3, 14, 8],
            [0, 0, 1, 9, 3],
            [0, 0, 1, 5, 0],
        ],
        index=pd.Index([5.6, 9.8, 14.0, 18.2, 22.4], name="unemployment"),
        columns=pd.Index([50.4, 58.4, 66.4, 74.4, 82.4], name="detection"),
    )
