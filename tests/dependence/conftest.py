import json

import pandas as pd
import pytest

from slicewise.datasets.series import linked


@pytest.fixture(scope="session")
def expected(shared):
    return json.loads((shared / "reference/dependence/expected.json").read_text())


@pytest.fixture
def savings(shared):
    frame = pd.read_csv(shared / "reference/dependence/savings.csv")
    return frame[["pop15", "pop75"]], frame[["sr", "dpi", "ddpi"]]


@pytest.fixture
def blocks(rng):
    """Make two Gaussian blocks whose first columns have the given correlations."""

    def make(n=200, p=5, q=4, correlations=(0.8, 0.6)):
        x = rng.standard_normal((n, p))
        return x, linked(x, rng.standard_normal((n, q)), correlations)

    return make


@pytest.fixture
def framed():
    """Put two blocks into one frame, with columns a0, a1, … and b0, b1, …"""

    def frame(x, y, **more):
        columns = {
            f"{s}{j}": c
            for s, block in zip("ab", (x, y), strict=True)
            for j, c in enumerate(block.T)
        }
        return pd.DataFrame({**more, **columns})

    return frame
