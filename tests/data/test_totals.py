"""Totals, subtotals and row labels, as both methods for counted tables take them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from slicewise import fit_table, read, smooth_counts
from slicewise.data.subtotals import nested_totals


def regions(districts, sizes):
    """The country, then each region and its districts."""
    rows = {"Poland": districts.sum(axis=0)}
    for number, own in enumerate(np.split(districts, np.cumsum(sizes)[:-1])):
        rows[f"R{number}"] = own.sum(axis=0)
        rows |= {f"d{number}.{k}": row for k, row in enumerate(own)}
    return pd.DataFrame(rows).T


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("kind", ["counts", "rounded", "withheld"])
def test_nested_totals_are_left_out_and_named(rng, kind, step):
    districts = rng.lognormal(5, 0.7, (12, 8))
    table = regions(districts if kind == "rounded" else districts.round(), [4, 1, 2, 5]).round()
    table.iloc[3, 2] *= kind != "withheld"
    table = table[::step]
    body = table[table.index.str.startswith("d")]
    fit, smooth = fit_table(table), smooth_counts(table.T)
    assert_allclose(fit.observed, body)
    assert_allclose(smooth.counts, body.T)
    for notes in (fit.notes, smooth.notes):
        assert all(repr(name) in " ".join(notes) for name in table.index.difference(body.index))


def test_the_polish_export_keeps_its_380_districts(shared):
    frame = read(next((shared / "data/raw").glob("RYNE_3785*.csv")))
    found = nested_totals(frame.iloc[:, 2:].to_numpy())
    assert found.tolist() == np.flatnonzero(frame.Kod.str.endswith("00000")).tolist()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.poisson(rng.lognormal(size=(40, 1)), (40, 6)),
        lambda rng: 100 * rng.poisson(rng.lognormal(size=(40, 1)), (40, 6)),
        lambda rng: np.outer(rng.integers(1, 9, 40), rng.lognormal(4, 1, 6)).round(),
        lambda rng: rng.poisson(rng.lognormal(2, 1, (40, 2))).repeat(8, axis=1),
    ],
    ids=["sparse", "hundreds", "proportional", "repeated columns"],
)
def test_sums_by_chance_are_no_subtotals(rng, draw):
    assert not any(len(nested_totals(draw(rng).astype(float))) for _ in range(50))


@pytest.mark.parametrize(("name", "unit"), [("All", 1), ("everyone", 0.5)])
def test_a_saved_cross_table_with_numbered_rows_opens(rng, tmp_path, run_json, name, unit):
    a, b = (pd.Series(unit * rng.integers(1, 7, 300), name=own) for own in "ab")
    plain, path = pd.crosstab(a, b), tmp_path / "table.csv"
    pd.crosstab(a, b, margins=True, margins_name=name).to_csv(path)
    for words in ([], ["--labels", "a"]):
        assert_allclose(run_json("table", path, *words)["observed"], plain)
    assert_allclose(smooth_counts(read(path)).counts, plain)
    plain.to_csv(path)
    assert_allclose(smooth_counts(read(path)).counts, plain)
