import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def flats():
    """Simulated flats. Tests copy it before they change it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "code": [f"{number:04}" for number in range(300)],
            "area": rng.lognormal(4, 0.5, 300),
            "floor": rng.normal(size=300),
            "noise": rng.exponential(size=300),
            "city": rng.choice(["Łódź", "Kraków", "=Poznań"], 300),
            "year": rng.choice([2021, 2022, 2023], 300),
        }
    )
    signal = np.log(frame.area) + 0.3 * frame.floor + 0.2 * (frame.city == "Kraków")
    return frame.assign(price=np.exp(signal + 0.1 * frame.year % 1 + rng.normal(0, 0.1, 300)))
