"""The one loop over data: map a function over parts, and merge what it returns."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from functools import cache, reduce
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import ThreadpoolController

P = TypeVar("P")
S = TypeVar("S")

# Very wide tables have summaries so large that fewer than one per core may wait to be merged.
_BYTES_AHEAD = 2**30

# Wraps each pass's results, given their number; the command puts a progress bar here.
progress: ContextVar[Callable[[Iterable[Any], int], Iterable[Any]]] = ContextVar(
    "progress", default=lambda results, total: results
)


def merge(first: Any, second: Any) -> Any:
    """Merge the summaries of two runs of rows, `first` being the earlier.

    A summary is an object with a ``merge`` method, a tuple of summaries, None, or anything
    that merges by ``+``: numbers and arrays add up, lists join.
    """
    if first is None or second is None:
        return second if first is None else first
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, tuple):
        return tuple(map(merge, first, second))
    return first + second


def map_merge(summarise: Callable[[P], S], parts: Sequence[P]) -> S:
    """Summarise the parts on all cores and merge the summaries in row order."""
    return reduce(merge, in_order(summarise, parts))


def in_order(function: Callable[[P], S], parts: Sequence[P]) -> Iterator[S]:
    """`function` of each part, in order, with progress reported."""
    if len(parts) == 1:
        yield function(parts[0])
        return
    yield from progress.get()(on_all_cores(function, parts), len(parts))


def single_threaded_blas() -> Any:
    """A context for work on many small matrices, which BLAS's own threads only slow down."""
    return _thread_pools().limit(limits=1, user_api="blas")


def cores() -> int:
    """The number of cores that this process may use; ``OMP_NUM_THREADS`` sets it."""
    return pa.cpu_count()


def on_all_cores(function: Callable[[P], S], parts: Iterable[P]) -> Iterator[S]:
    """`function` of each part, in order, computed a few parts ahead."""
    # Executor.map would queue every part at once; a short queue bounds memory and obeys Ctrl-C.
    workers, ahead, largest = cores(), 2, 1
    pending: deque[Future[S]] = deque()
    with single_threaded_blas(), ThreadPoolExecutor(workers) as pool:
        for part in parts:
            pending.append(pool.submit(function, part))
            while len(pending) >= ahead:
                largest = max(largest, _array_bytes(pending[0].result()))
                ahead = min(max(_BYTES_AHEAD // largest, 2), 2 * workers + 1)
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _array_bytes(summary: Any) -> int:
    """The size of the arrays in a summary that is made of tuples, lists and records."""
    if is_dataclass(summary):
        summary = [getattr(summary, own.name) for own in fields(summary)]
    if isinstance(summary, tuple | list):
        return sum(map(_array_bytes, summary))
    return getattr(summary, "nbytes", 0)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
