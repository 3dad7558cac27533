"""A simulated panel of districts."""

import numpy as np
import pandas as pd


def districts(n_districts: int = 380, random_state: int = 0) -> pd.DataFrame:
    """Unemployment (%) and the mean wage of simulated districts, 2013 to 2024.

    A fifth of the districts are cities, with less unemployment and higher wages. Wages grow by 3%
    a year. Unemployment falls, except in a recession in 2020 and 2021.
    """
    rng = np.random.default_rng(random_state)
    years = np.arange(2013, 2025)
    city = rng.random((n_districts, 1)) < 0.2
    weakness, pay = rng.standard_normal((2, n_districts, 1))
    shocks = rng.standard_normal((2, n_districts, len(years)))
    cycle = -0.05 * (years - years[0]) + 0.3 * np.isin(years, (2020, 2021))
    unemployment = np.exp(2.6 - 0.8 * city + 0.28 * weakness + cycle + 0.06 * shocks[0])
    level = 0.36 * city - 0.04 * weakness + 0.07 * pay + 0.02 * shocks[1]
    wage = 3400 * np.exp(level + 0.03 * (years - years[0]))
    return pd.DataFrame(
        {
            "district": np.repeat([f"D{j:03}" for j in range(n_districts)], len(years)),
            "year": np.tile(years, n_districts),
            "unemployment": unemployment.ravel().round(1),
            "wage": wage.ravel().round(),
        }
    )
