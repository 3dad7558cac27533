import numpy as np
import pytest

from slicewise.data.loop import cores, in_order, map_merge, merge
from slicewise.data.parts import spans


def test_tuples_merge_by_their_members():
    assert merge((1, [1], None, (2.0,)), (2, [2], [3], None)) == (3, [1, 2], [3], (2.0,))


def test_parts_merge_in_row_order():
    assert map_merge(lambda part: [part], range(100)) == list(range(100))


def test_work_runs_only_a_few_parts_ahead():
    started = []
    results = in_order(started.append, range(10_000))
    next(results)
    results.close()
    assert len(started) <= 2 * cores() + 1


def test_large_summaries_do_not_pile_up(monkeypatch):
    monkeypatch.setattr("slicewise.data.loop.cores", lambda: 16)
    half_a_gigabyte, started = np.broadcast_to(0.0, 2**26), []
    results = in_order(lambda part: started.append(part) or (half_a_gigabyte,), range(40))
    for merged, _ in enumerate(results):
        assert len(started) <= merged + 2


def test_an_error_in_any_part_stops_the_pass():
    with pytest.raises(ZeroDivisionError):
        map_merge(lambda part: 1 / (part - 50), range(100))


@pytest.mark.parametrize("shape", [(0, 3), (1, 10**8), (1_000_003, 20), (70_001, 5000)])
def test_spans_cover_every_row_once(shape):
    starts, sizes = np.array(spans(*shape)).T
    assert list(starts) == [0, *np.cumsum(sizes)[:-1]]
    assert sizes.sum() == shape[0]
