"""The map-and-merge on Dask: a task for each partition, and a tree of merges."""

import atexit
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from slicewise.data.loop import merge, progress, single_threaded_blas
from slicewise.errors import InputError, check_count

if TYPE_CHECKING:
    from slicewise.data.streaming.partitions import Partition

S = TypeVar("S")
_FAN_IN = 8
_CONNECT_SECONDS = 10


def connect(scheduler: str | None = None, workers: int | None = None) -> Any:
    """A client of the scheduler at an address, or of new worker processes on this machine.

    It closes when the program ends. With neither argument there is no client: the result is None.
    """
    if scheduler is None and workers is None:
        return None
    if scheduler is not None and workers is not None:
        raise InputError("Give either --scheduler or --workers, not both.")
    if workers is not None:
        check_count("--workers", workers)
    if not find_spec("distributed"):
        raise InputError('A cluster needs Dask. Install it with: pip install "slicewise[dask]"')
    from distributed import Client

    if workers is not None:
        cluster = local_cluster(workers)
        atexit.register(cluster.close)
        client = Client(cluster, set_as_default=False)
    else:
        try:
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    atexit.register(client.close)
    return client


def local_cluster(workers: int) -> Any:
    """Single-threaded worker processes that listen on the loopback interface only."""
    import dask
    from distributed import LocalCluster

    # With Dask's own setting, each block's memory goes back to the system and is paged in again.
    with dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )


@dataclass(frozen=True)
class DaskRunner:
    """Runs a pass on `client`, or without one wherever Dask is set to compute."""

    client: Any = None

    def __call__(self, function: Callable[["Partition"], S], parts: Sequence["Partition"]) -> S:
        from dask import delayed

        # As a node of its own, the function is sent once, not with each task.
        shared = delayed(partial(_identity, function))()
        nodes = [
            delayed(partial(_run, replace(part, inputs=())), name="summarise")(shared, *part.inputs)
            for part in parts
        ]
        steps = nodes
        while len(nodes) > 1:
            steps = nodes if len(steps) > _FAN_IN**2 else steps
            starts = range(0, len(nodes), _FAN_IN)
            nodes = [delayed(_merge_all)(*nodes[start : start + _FAN_IN]) for start in starts]
        if self.client is None:
            with single_threaded_blas():
                return nodes[0].compute()
        return self._watch(nodes[0], steps)

    def _watch(self, root: Any, steps: list[Any]) -> Any:
        """Compute `root`, and report progress as the nodes of one level of the tree finish."""
        from distributed import KilledWorker, as_completed

        result, *futures = self.client.compute([root, *steps])
        try:
            for future in progress.get()(as_completed(futures, loop=self.client.loop), len(steps)):
                if future.status == "error":
                    future.result()
            return result.result()
        except KilledWorker:
            raise InputError(
                "Several workers died on the same task, most often for lack of memory. "
                "Give each worker more memory, or use fewer columns."
            ) from None
        finally:
            for future in (result, *futures):
                future.release()  # A traceback would keep them, and with them the work, alive.


def _identity(value: S) -> S:
    return value


def _run(partition: "Partition", function: Callable[["Partition"], S], *inputs: Any) -> S:
    return function(replace(partition, inputs=inputs))


def _merge_all(*summaries: S) -> S:
    return reduce(merge, summaries)
