"""The command on sets of files and on clusters."""

import json
import subprocess
import sys
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slicewise as sw
from slicewise.data import table
from slicewise.data.streaming import cluster
from slicewise.data.streaming.partitions import StreamedTable

REDUCE = ("--target", "y", "--method", "sir")


@pytest.fixture
def frame(rng):
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "c"])
    return frame.assign(y=frame.a + rng.normal(size=600))


@pytest.fixture
def folder(frame, tmp_path):
    for number in range(3):
        frame[200 * number :][:200].to_csv(tmp_path / f"part-{number}.csv", index=False)
    return tmp_path


def assert_is_the_fit_in_memory(printed, frame):
    assert printed["n_rows"] == len(frame)
    assert_allclose(printed["eigenvalues"], sw.SIR().fit(frame, "y").eigenvalues_, rtol=1e-9)


def test_a_folder_or_a_pattern_is_one_table(run_json, frame, folder):
    for source in (folder, folder / "part-*.csv"):
        assert_is_the_fit_in_memory(run_json("reduce", source, *REDUCE), frame)


def test_a_scheduler_is_given_the_passes(run_json, frame, folder, client, monkeypatch, request):
    monkeypatch.setattr(cluster, "atexit", SimpleNamespace(register=request.addfinalizer))
    before = client.cluster.scheduler.n_tasks
    printed = run_json("reduce", folder, *REDUCE, "--scheduler", client.scheduler.address)
    assert client.cluster.scheduler.n_tasks > before
    assert_is_the_fit_in_memory(printed, frame)


def test_workers_start_and_stop_without_a_word(frame, folder):
    words = [sys.executable, "-m", "slicewise", "reduce", folder, *REDUCE, "--json"]
    done = subprocess.run([*words, "--workers", "1"], capture_output=True, text=True, check=True)
    assert_is_the_fit_in_memory(json.loads(done.stdout), frame)
    assert "distributed" not in done.stderr
    assert "Warning" not in done.stderr


def test_a_bad_value_ends_the_command_with_its_file_and_row(run, frame, folder):
    frame.loc[441, "b"] = np.inf
    frame[400:].to_csv(folder / "part-2.csv", index=False)
    result = run("reduce", folder, *REDUCE)
    assert result.exit_code == 2
    assert "row 42 of" in " ".join(result.stderr.split())
    assert "part-2.csv" in result.stderr


def test_the_time_series_test_says_that_it_needs_its_rows(run, folder, monkeypatch):
    monkeypatch.setattr(table, "MAX_GATHERED_BYTES", 1000)
    result = run("depend", folder, "--x", "a,b", "--y", "c,y", "--lag", "1")
    assert result.exit_code == 2
    assert "in memory" in " ".join(result.stderr.split())


@pytest.mark.parametrize("model", [sw.SIR(), sw.PHD(), sw.IndexRegressor("dr")])
def test_too_many_columns_are_refused_before_any_is_read(model):
    def unreadable(chunk):
        raise AssertionError

    x = da.zeros((10**6, 20_000), chunks=(10**5, -1)).map_blocks(unreadable, meta=np.empty((0, 0)))
    with pytest.raises(sw.LimitError, match=r"20,000 columns would take 3.0 GiB.*SparseSIR"):
        model.fit(x, np.arange(10**6))


@pytest.mark.parametrize(
    "words", [("reduce", *REDUCE), ("depend", "--x", "a,b", "--y", "c,y", "--rows", "independent")]
)
def test_the_command_refuses_too_many_columns_before_any_pass(run, folder, monkeypatch, words):
    monkeypatch.setattr("slicewise.summaries.moments.MAX_SUMMARY_BYTES", 50)
    monkeypatch.setattr(table, "MAX_GATHERED_BYTES", 1000)
    monkeypatch.setattr(StreamedTable, "summarise", None)
    result = run(words[0], folder, *words[1:])
    assert result.exit_code == 2
    assert "SparseComponents" in result.stderr
