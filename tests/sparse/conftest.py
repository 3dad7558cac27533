import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def expected(shared):
    return json.loads((shared / "reference/sparse/expected.json").read_text())


@pytest.fixture(scope="session")
def diabetes(shared):
    return pd.read_csv(shared / "reference/sparse/diabetes.csv")


@pytest.fixture(scope="session")
def pitprops(shared):
    """180 rows whose correlation matrix is exactly the published one."""
    matrix = pd.read_csv(shared / "reference/sparse/pitprops.csv", index_col=0).to_numpy()
    noise = np.random.default_rng(0).standard_normal((180, 13))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(180)
    return white @ np.linalg.cholesky(matrix).T


@pytest.fixture
def wages(rng):
    """A response that depends on `school`, `age` and `region`, beside three columns of noise."""
    names = ["school", "age", "noise1", "noise2", "noise3"]
    frame = pd.DataFrame(rng.standard_normal((300, 5)), columns=names)
    frame["region"] = rng.choice(["east", "north", "west"], 300)
    signal = 2 * frame["school"] - frame["age"] + 3 * (frame["region"] == "west")
    return frame.assign(wage=20 + signal + 0.5 * rng.standard_normal(300))
