"""Partial SIR, and SIR fitted batch by batch."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import slicewise as sw
from benchmarks.calibration.family import subspace_error
from slicewise.reduce.family import partial_sir

CUTS = [-1.0, 0.0, 1.0]


def opposed(rng, n=600):
    """The index raises y in one level and lowers it in the other, and c follows the level."""
    level = rng.choice([-1, 1], n)
    frame = pd.DataFrame(rng.standard_normal((n, 3)), columns=list("abc"))
    y = level * (frame.a + frame.b) + 3 * level + rng.standard_normal(n) / 2
    return frame.assign(c=frame.c + 2 * level, sex=np.where(level > 0, "f", "m"), y=y)


def assert_same(first, second):
    assert_allclose(first.eigenvalues_, second.eigenvalues_, atol=1e-10)
    assert_allclose(first.components_, second.components_, atol=1e-8)
    assert_allclose(first.dimension_test_, second.dimension_test_, rtol=1e-7)


def test_levels_share_the_direction_but_not_the_link(rng):
    frame = opposed(rng)
    model = sw.PartialSIR(1).fit(frame, "y", within="sex")
    assert subspace_error(model.components_, [[1, 1]]) < 0.08
    assert (model.levels_, model.n_slices_) == (("f", "m"), 10)
    assert_allclose(model.transform(frame[list("abc")]).mean(), 0, atol=1e-12)
    assert "within 2 levels of sex" in str(model.summary())


def test_one_level_is_plain_sir(rng):
    frame = opposed(rng).drop(columns="sex")
    assert_same(sw.PartialSIR(2).fit(frame, "y"), sw.SIR(2, n_slices=5).fit(frame, "y"))


@pytest.mark.parametrize("groups", [None, np.arange(600) // 3])
def test_shifting_a_level_changes_nothing(groups, rng):
    frame = opposed(rng)
    shift = 1e3 * (frame.sex == "f")
    tables = frame, frame.assign(a=frame.a + shift, y=frame.y - shift)
    assert_same(*(sw.PartialSIR().fit(t, "y", groups=groups, within="sex") for t in tables))


def test_clusters_of_one_row_give_nearly_the_plain_test(rng):
    frame = opposed(rng)
    fits = (sw.PartialSIR().fit(frame, "y", groups=g, within="sex") for g in (None, frame.index))
    assert_allclose(*(fit.dimension_test_["pvalue"] for fit in fits), atol=0.03)


def test_frequencies_may_empty_a_level(rng):
    frame = opposed(rng).assign(sex=lambda t: t.sex.mask(t.index < 50, "g"))
    counts = rng.integers(0, 3, 600) * (frame.sex != "g")
    repeated = sw.PartialSIR().fit(frame.loc[frame.index.repeat(counts)], "y", within="sex")
    assert_same(sw.PartialSIR().fit(frame, "y", counts.to_numpy(), within="sex"), repeated)


def test_a_column_that_only_marks_the_level_is_left_out(rng):
    frame = opposed(rng).assign(mark=lambda t: np.where(t.sex == "f", 0.1, 0.7))
    model = sw.PartialSIR().fit(frame, "y", within="sex")
    assert model.data_notes_.left_out == {"mark": "constant within sex"}


def test_a_long_file_is_sliced_level_by_level(rng, tmp_path, monkeypatch):
    frame = opposed(rng)
    frame.to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr(partial_sir, "MAX_SORTED_ROWS", 10)
    streamed = sw.PartialSIR().fit(sw.scan(tmp_path / "rows.parquet"), "y", within="sex")
    assert_same(streamed, sw.PartialSIR().fit(frame, "y", within="sex"))


def test_useless_levels_are_refused(rng):
    frame = opposed(rng)
    with pytest.raises(sw.InputError, match="varies within no level"):
        sw.PartialSIR().fit(frame.assign(y=frame.sex == "f"), "y", within="sex")
    with pytest.raises(sw.LimitError, match="Absorb"):
        sw.PartialSIR().fit(frame, "y", within=np.arange(600))


@given(st.lists(st.integers(1, 199), max_size=4, unique=True), st.booleans())
def test_any_batches_give_the_fit_to_all_rows(ends, classes):
    """Sorted rows bring their slices, classes and categories late."""
    rng = np.random.default_rng(0)
    frame = opposed(rng, 200).sort_values("y").assign(w=rng.integers(1, 4, 200))
    frame["sex"] = ["m", "n", *rng.choice(["m", "n"], 98), *rng.choice(["f", "m"], 100)]
    if classes:
        frame["y"] = np.repeat(list("dbca"), 50)
    model = sw.SIR(2, cuts=CUTS).partial_fit(frame[:60], "y", "w")
    for start, end in pairwise(sorted({60, *(max(end, 60) for end in ends), 200})):
        model.partial_fit(frame[start:end], "y", "w")
    assert_same(model, sw.SIR(2, cuts=CUTS).fit(frame, "y", "w"))
    assert model.n_rows_ == 200


def test_single_rows_add_up_until_there_are_enough(rng):
    x, y = rng.standard_normal((40, 2)), np.arange(40) % 3
    model = sw.SIR(1).partial_fit(x[:1], y[:1], classes=[0, 1, 2])
    with pytest.raises(NotFittedError):
        model.transform(x)
    for row in range(1, 40):
        model.partial_fit(x[row : row + 1], y[row : row + 1])
    assert_same(model, sw.SIR(1).fit(x, y))


def test_batches_continue_a_fit_and_a_fit_forgets_them(rng):
    frame = opposed(rng)
    model = sw.SIR().fit(frame[:300], "y").partial_fit(frame[300:], "y")
    assert_same(model, sw.SIR(cuts=model.cuts_).fit(frame, "y"))
    assert np.isnan(model.eigenvalue_se_).all()
    assert model.fit(frame[:100], "y").partial_fit(frame[100:150], "y").n_rows_ == 150


def test_without_cuts_the_first_batch_sets_them(rng):
    frame = opposed(rng)
    model = sw.SIR().partial_fit(frame[:200], "y").partial_fit(frame[200:], "y")
    assert_allclose(model.cuts_, sw.SIR().fit(frame[:200], "y").cuts_)
    assert "cut on the first batch, of 200 rows" in str(model.summary())


def test_what_needs_all_rows_is_refused(rng):
    frame = opposed(rng)
    with pytest.raises(sw.InputError, match="normal_scores"):
        sw.SIR(normal_scores=True).partial_fit(frame, "y")
    with pytest.raises(sw.InputError, match="cannot continue"):
        sw.SIR().fit(frame, "y", groups=np.arange(600) // 3).partial_fit(frame, "y")
