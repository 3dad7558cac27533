"""Values from R's dr 3.0.11, on the Australian athletes."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slicewise as sw


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "reference/sdr/expected.json").read_text())


@pytest.fixture(scope="module")
def ais(shared):
    return pd.read_csv(shared / "reference/sdr/ais.csv")


def assert_spectrum(model, reference):
    assert_allclose(model.eigenvalues_, reference["eigenvalues"], rtol=1e-9, atol=1e-13)
    units = model.components_ / np.linalg.norm(model.components_, axis=1, keepdims=True)
    largest = units[np.arange(4), np.abs(units).argmax(axis=1)]
    assert_allclose(units * np.sign(largest)[:, None], reference["directions"], atol=1e-9)


def assert_table(table, records, **names):
    reference = pd.DataFrame(records)
    for ours, theirs in names.items():
        assert_allclose(table[ours][: len(reference)], reference[theirs], rtol=1e-8, atol=1e-15)


@pytest.mark.parametrize(
    ("method", "key", "response"), [(sw.SAVE, "save", "slice"), (sw.PHD, "phdres", "LBM")]
)
def test_second_order_methods(method, key, response, ais, expected):
    model = method(4).fit(ais[expected["predictors"]], ais[response])
    assert_spectrum(model, expected[key])
    assert_table(
        model.classical_test_,
        expected[key]["dimension_tests"],
        statistic="statistic",
        df="df",
        normal_pvalue="p_normal",
        general_pvalue="p_general",
    )


@pytest.mark.parametrize(("method", "normal"), [("sir", "p_constrained"), ("save", "p_normal")])
def test_predictor_tests(method, normal, ais, expected):
    table = sw.predictor_test(ais[expected["predictors"]], ais["slice"], method=method).table
    assert table["predictor"].tolist() == expected["predictors"]
    records = expected[method]["coordinate_tests"]
    assert_table(table, records, statistic="statistic", pvalue="p_general", normal_pvalue=normal)


def test_partial_sir_weights_its_levels(ais, expected):
    x = ais[expected["predictors"]]
    model = sw.PartialSIR(4).fit(x, ais["group_slice"], within=ais["Sex"])
    assert_spectrum(model, expected["partial_sir"])
    records = expected["partial_sir"]["dimension_tests"]
    assert_table(
        model.dimension_test_, records, statistic="statistic", li_df="df", li_pvalue="p_value"
    )
