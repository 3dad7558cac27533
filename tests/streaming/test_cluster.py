import os
import socket

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_array_equal

from slicewise import InputError, scan
from slicewise.data.loop import progress
from slicewise.data.prepare import prepare
from slicewise.data.streaming.cluster import connect


@pytest.fixture
def folder(tmp_path, rng):
    for number in range(10):
        frame = pd.DataFrame(rng.normal(size=(100, 3)), columns=["y", "a", "b"])
        frame.to_parquet(tmp_path / f"part.{number}.parquet")
    return tmp_path


def test_parts_are_read_in_other_processes_and_come_back_in_order(client, folder):
    data, totals = prepare(scan(folder, client=client), "y"), []
    token = progress.set(lambda results, total: totals.append(total) or results)
    assert os.getpid() not in data.summarise(lambda block: [os.getpid()])
    progress.reset(token)
    assert totals == [10]
    assert_array_equal(data.collect().x, prepare(scan(folder), "y").collect().x)


def test_the_cluster_listens_on_the_loopback_interface_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [own for process in processes for own in process.net_connections()]
    assert {own.laddr.ip for own in sockets if own.status == "LISTEN"} == {"127.0.0.1"}
    assert client.cluster.scheduler_spec["options"]["dashboard"] is False


def test_a_workers_error_names_the_file_and_row(client, folder):
    frame = pd.read_parquet(folder / "part.7.parquet")
    frame.loc[41, "b"] = -np.inf
    frame.to_parquet(folder / "part.7.parquet")
    with pytest.raises(InputError, match=r"'b' is infinite in data row 42 of .*part.7.parquet"):
        prepare(scan(folder, client=client), "y")


def test_options_are_checked():
    assert connect() is None
    with pytest.raises(InputError, match="not both"):
        connect("tcp://127.0.0.1:1", 2)
    with pytest.raises(InputError, match="--workers must be"):
        connect(workers=0)


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("slicewise.data.streaming.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers at 127"):
            connect(f"127.0.0.1:{deaf.getsockname()[1]}")
