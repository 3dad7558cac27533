import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from slicewise import CanonicalCorrelation, LimitError, scan
from slicewise.dependence import batches, rows


def assert_same(model, wanted):
    assert (model.row_kind_, model.n_significant_) == (wanted.row_kind_, wanted.n_significant_)
    assert_allclose(model.correlations_, wanted.correlations_, atol=1e-9)
    assert_allclose(model.x_weights_, wanted.x_weights_, atol=1e-8)
    assert_allclose(model.tested_.pvalues, wanted.tested_.pvalues, rtol=1e-6)
    assert model.pvalue_ == pytest.approx(wanted.pvalue_, rel=1e-6, abs=0)


@pytest.fixture
def written(tmp_path):
    def write(frame):
        for number, start in enumerate(range(0, len(frame), 1100)):
            frame[start : start + 1100].to_parquet(tmp_path / f"part-{number}.parquet", index=False)
        return scan(tmp_path)

    return write


@pytest.mark.parametrize("kind", ["gaussian", "mostly zero", "random walk"])
def test_files_and_dask_give_the_in_memory_result(blocks, framed, written, rng, kind):
    x, y = blocks(5000, correlations=(0.1,))
    if kind == "random walk":
        x, y = x.cumsum(axis=0), y.cumsum(axis=0)
    if kind == "mostly zero":
        x, y = (side * (rng.random(side.shape) < 0.02) for side in (x, y))
    frame, wanted = framed(x, y), CanonicalCorrelation().fit(x, y)
    for data in (
        (written(frame), "b*"),
        (dd.from_pandas(frame, npartitions=3), "b*"),
        (da.from_array(x, (900, 5)), da.from_array(y, (900, 4))),
    ):
        assert_same(CanonicalCorrelation().fit(*data), wanted)


def test_a_streamed_series_past_the_limit_is_refused_and_a_cross_section_is_not(
    blocks, framed, written, monkeypatch
):
    monkeypatch.setattr(rows, "MAX_HELD_CELLS", 10_000)
    frame = framed(*blocks(3000))
    assert CanonicalCorrelation().fit(written(frame), "b*").n_significant_ == 2
    for ordered in (frame.cumsum(), frame.assign(date=pd.date_range("2000", periods=3000))):
        source = written(ordered)
        with pytest.raises(LimitError, match=r"in order and in memory.*--rows independent"):
            CanonicalCorrelation().fit(source, "b*")
        assert CanonicalCorrelation(rows="independent").fit(source, "b*").n_rows_ == 3000


def test_batches_give_the_fit_to_all_rows_with_late_categories(blocks, framed, rng):
    frame = framed(*blocks(600), sector=rng.choice(["m", "s"], 600))
    frame.loc[[450, 570, 580], "sector"] = "agriculture"
    frame.loc[[5, 400], "b1"] = np.nan
    model = CanonicalCorrelation(rows="independent")
    for start in range(0, 600, 200):
        model.partial_fit(frame[start : start + 200].iloc[:, :: -1 if start else 1], "b*")
    wanted = CanonicalCorrelation(rows="independent").fit(frame, "b*")
    assert_same(model, wanted)
    assert model.data_notes_ == wanted.data_notes_


def test_batches_continue_a_fit_in_bounded_memory(blocks, monkeypatch):
    monkeypatch.setattr(batches, "MAX_KEPT_CELLS", 27_000)
    x, y = blocks(20_000, correlations=(0.05,))
    model = CanonicalCorrelation().fit(x[:1000], y[:1000])
    for start in range(1000, 20_000, 3800):
        model.partial_fit(x[start : start + 3800], y[start : start + 3800])
    assert_same(model, CanonicalCorrelation().fit(x, y))
    assert model._kept.kept.block.x.size <= 27_000


def test_batches_of_a_series_get_no_pvalue(blocks):
    x, y = (side.cumsum(axis=0) for side in blocks(400, correlations=()))
    model = CanonicalCorrelation().partial_fit(x[:200], y[:200]).partial_fit(x[200:], y[200:])
    assert_allclose(model.correlations_, CanonicalCorrelation().fit(x, y).correlations_)
    assert model.n_significant_ is None
    assert "use fit" in model.refusal_
