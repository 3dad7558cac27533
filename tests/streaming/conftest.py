import pytest

from slicewise.data.streaming.cluster import local_cluster


@pytest.fixture(scope="session")
def client():
    """Two worker processes on the loopback interface."""
    from distributed import Client

    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client
