"""Files of format version 1 must give these results for ever. Never write them again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slicewise import load

FOLDER = Path(__file__).with_name("version1")
FLATS = pd.DataFrame(
    {
        "area": [40, 95],
        "age": [3, 50],
        "floor": [1, 7],
        "city": ["Łódź", "Kraków"],
        "year": [2022, 2023],
    }
)


# The values are those of the fitted models, before they were saved.
@pytest.mark.parametrize(
    ("kind", "method", "expected"),
    [
        ("IndexRegressor", "predict", [-0.5753265, 0.4420082732]),
        (
            "IndexRegressor",
            "predict_interval",
            [[-0.7664830489, -0.3841699511], [0.2149031698, 0.6691133766]],
        ),
        ("SIR", "transform", [[-0.7734688972], [0.9244294138]]),
        ("SparseRegression", "predict", [-0.3448743155, 0.3893170105]),
        ("SparseComponents", "transform", [[-1.2778839157], [1.7205893598]]),
    ],
)
def test_a_committed_file_opens_and_gives_its_results(kind, method, expected):
    found = getattr(load(FOLDER / f"{kind}.json"), method)(FLATS)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
