import pytest

from slicewise.data.streaming.cluster import local_cluster


@pytest.fixture(autouse=True)
def _several_threads(monkeypatch):
    monkeypatch.setattr("slicewise.data.loop.cores", lambda: 3)


@pytest.fixture(scope="session")
def client():
    """Two worker processes on the loopback interface."""
    from distributed import Client

    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client
