"""Every method gives the same answer in memory, streamed and on a cluster, for any blocks."""

import json
import os
import signal
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import slicewise as sw
from slicewise.data.streaming.combining import with_columns
from slicewise.report.json import to_json
from slicewise.summaries import order

N = 900
NUMBERS = ["a", "b", "c", "d"]


def pick(data, *columns):
    return sw.choose(data, [*NUMBERS, *columns])


METHODS = {
    "SIR": lambda data: sw.SIR().fit(pick(data, "sector"), "y"),
    "SIR, ties": lambda data: sw.SIR(n_slices=4).fit(pick(data), "count"),
    "SIR, classes": lambda data: sw.SIR().fit(pick(data), "grade"),
    "SIR, weights and clusters": lambda data: sw.SIR(weight_kind="sampling").fit(
        pick(data), "y", "weight", groups="firm"
    ),
    "SIR, fixed effects": lambda data: sw.SIR().fit(pick(data), "y", absorb=["firm", "year"]),
    "SIR, split": lambda data: sw.SIR(split=True, normal_scores=True).fit(pick(data), "y"),
    "SAVE": lambda data: sw.SAVE().fit(pick(data), "y"),
    "SIRII": lambda data: sw.SIRII().fit(pick(data), "grade"),
    "DirectionalRegression": lambda data: sw.DirectionalRegression().fit(pick(data), "y", "weight"),
    "PHD": lambda data: sw.PHD().fit(pick(data, "sector"), "y"),
    "PartialSIR": lambda data: sw.PartialSIR().fit(pick(data), "y", within="sector"),
    "predictor_test": lambda data: sw.predictor_test(pick(data), "y"),
    "IndexRegressor": lambda data: sw.IndexRegressor("auto", 1, max_rows=300).fit(pick(data), "y"),
    "IndexRegressor, sir": lambda data: sw.IndexRegressor("sir", max_rows=500).fit(pick(data), "y"),
    "IndexRegressor, refined": lambda data: sw.IndexRegressor(
        "sir", 1, refine=True, max_rows=500, weight_kind="sampling"
    ).fit(pick(data), "y", "weight"),
    "SparseSIR": lambda data: sw.SparseSIR().fit(pick(data), "y"),
    "SparseRegression": lambda data: sw.SparseRegression().fit(pick(data, "sector"), "y", "weight"),
    "SparseRegression, groups": lambda data: sw.SparseRegression().fit(
        pick(data), "y", groups="firm"
    ),
    "SparseComponents": lambda data: sw.SparseComponents(2).fit(pick(data, "y", "count")),
    "SparseComponents, robust": lambda data: sw.SparseComponents(2, robust=True).fit(
        pick(data, "y")
    ),
    "CanonicalCorrelation": lambda data: sw.CanonicalCorrelation(rows="independent").fit(
        pick(data, "sector"), ["y", "count"]
    ),
    "independence_test": lambda data: sw.independence_test(sw.choose(data, "a,b"), ["d", "weight"]),
    "BinnedDensity": lambda data: sw.BinnedDensity().fit(sw.choose(data, "a,y"), None, "weight"),
    "BinnedDensity, ties": lambda data: sw.BinnedDensity("simonoff").fit(
        sw.choose(data, "c,count")
    ),
    "DensityLayers": lambda data: sw.DensityLayers().fit(sw.choose(data, "y"), "year"),
    "FunctionalPCA": lambda data: sw.FunctionalPCA(2).fit(pick(data)),
    "fit_table, bins": lambda data: sw.fit_table(data, rows="y", columns="sector", count="count"),
    "fit_table": lambda data: sw.fit_table(data, rows="sector", columns="grade"),
}


@cache
def rows():
    """Sorted by the response, with gaps, a shifted column and categories that come late."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_t(8, (N, 4)), columns=NUMBERS)
    frame["y"] = frame.a / (0.5 + (frame.b + 1.5) ** 2) + 0.3 * rng.normal(size=N)
    frame = frame.sort_values("y", ignore_index=True)
    return frame.assign(
        c=(frame.c + frame.a).mask(rng.random(N) < 0.02),
        d=frame.d + 1000,
        count=rng.poisson(np.exp(frame.a / 2)),
        grade=np.repeat(["low", "middle", "high"], N // 3),
        sector=[*rng.choice(["retail", "mining"], N - 90), *rng.choice(["retail", "farm"], 90)],
        weight=rng.integers(0, 30, N) / 10,
        firm=rng.integers(0, 40, N),
        year=rng.integers(2010, 2014, N),
    )


def outcome(result):
    """Every exported figure, by its path; but not notes and row labels, which name files."""

    def leaves(path, value):
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if key not in ("remarks", "notes") and (path[:10], key) != ("/outliers/", "label"):
                    yield from leaves(f"{path}/{key}", item)
        else:
            yield path, value

    return dict(leaves("", json.loads(to_json(result))))


@cache
def in_memory(method):
    return outcome(METHODS[method](rows()))


def assert_agrees(found, expected):
    assert found.keys() == expected.keys()
    for path, value in expected.items():
        close = pytest.approx(value, rel=1e-9, abs=1e-11) if isinstance(value, float) else value
        assert found[path] == close, path


def write_parts(folder, cuts, suffix):
    for number, piece in enumerate(map(slice, [0, *cuts], [*cuts, N])):
        part, path = rows()[piece], Path(folder, f"part-{number}.{suffix}")
        part = part.iloc[:, ::-1] if number else part
        if suffix == "csv":
            part.to_csv(path, index=False)
        else:
            part.to_parquet(path, row_group_size=170)
    return folder


def split_up(route, cuts, folder, client=None):
    if route == "blocks":
        return rows()
    if route == "dask":
        pieces = list(map(slice, [0, *cuts], [*cuts, N]))
        return dd.from_map(rows().__getitem__, pieces, meta=rows()[:0])
    return sw.scan(write_parts(folder, cuts, route), client=client)


any_split = given(
    cuts=st.lists(st.integers(1, N - 1), min_size=1, max_size=4, unique=True).map(sorted),
    cells=st.integers(2**12, 2**14),
    sorted_rows=st.sampled_from([0, N]),
)


def check(method, routes, cuts, cells, sorted_rows, client=None):
    expected = in_memory(method)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slicewise.data.parts.CELLS_PER_PART", cells // 8)
        patch.setattr(order, "MAX_SORTED_ROWS", sorted_rows)
        for route in routes:
            with tempfile.TemporaryDirectory() as folder:
                source = split_up(route, cuts, folder, client)
                assert_agrees(outcome(METHODS[method](source)), expected)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=2, phases=[Phase.generate])
@any_split
def test_any_split_agrees_on_one_machine(method, cuts, cells, sorted_rows):
    check(method, ["blocks", "parquet", "csv", "dask"], cuts, cells, sorted_rows)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=2, phases=[Phase.generate])
@any_split
def test_any_split_agrees_on_a_cluster(client, method, cuts, cells, sorted_rows):
    check(method, ["parquet"], cuts, cells, sorted_rows, client)


def test_a_worker_killed_during_a_fit_changes_nothing(client, tmp_path):
    source = sw.scan(write_parts(tmp_path, range(90, N, 90), "parquet"), client=client)
    reads, victim = tmp_path / "_reads", tmp_path / "_victim"

    def read_or_die(part, names):
        # By the third pass over this column, the fit is well under way.
        if "a" in names:
            with reads.open("a") as tally:
                tally.write("|")
            if reads.stat().st_size == 3:
                victim.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
        return part.read(names)

    parts = list(source.parts)
    parts[8] = with_columns(parts[8], source.kinds, read_or_die)
    before = set(client.run(os.getpid).values())
    result = outcome(METHODS["SIR"](replace(source, parts=parts)))
    client.wait_for_workers(2, timeout=60)
    assert before - set(client.run(os.getpid).values()) == {int(victim.read_text())}
    assert result == outcome(METHODS["SIR"](source))
    assert_agrees(result, in_memory("SIR"))
