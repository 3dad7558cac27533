from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from slicewise.data.dataset import Block
from slicewise.data.prepare import prepare
from slicewise.errors import InputError
from slicewise.summaries.sampling import hashed_folds, sample, sampled, seed_from, uniform_hash


def test_the_hash_is_uniform_and_unrelated_between_rows_and_seeds():
    rows = np.arange(100_000)
    first, second = uniform_hash(rows, 0), uniform_hash(rows, 1)
    assert stats.kstest(first, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.015
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.015


def test_a_sample_does_not_depend_on_the_blocks(monkeypatch, rng):
    x = rng.normal(size=(5000, 2))
    whole = sample(prepare(x), 500, seed=3)
    monkeypatch.setattr("slicewise.data.parts.CELLS_PER_PART", 100)
    assert_array_equal(sample(prepare(x), 500, seed=3).rows, whole.rows)
    assert_array_equal(whole.x, x[whole.rows])
    assert len(whole) == pytest.approx(500, abs=4 * 500**0.5)


def test_a_sample_falls_into_all_folds(rng):
    rows = sample(prepare(rng.normal(size=(20_000, 1))), 1000, seed=0).rows
    assert stats.chisquare(np.bincount(hashed_folds(rows, 5, 0), minlength=5)).pvalue > 0.001


def test_a_small_table_is_its_own_sample(rng):
    assert_array_equal(sample(prepare(rng.normal(size=(30, 1))), 30, 0).rows, np.arange(30))


def test_seeds_come_from_numbers_and_generators():
    assert seed_from(7) == 7
    assert seed_from(np.random.RandomState(1)) == seed_from(np.random.RandomState(1))
    assert seed_from(None) != seed_from(None)
    with pytest.raises(InputError, match="random_state"):
        seed_from(-1)


def test_a_sample_taken_in_another_pass_is_the_same_sample(rng):
    frame = pd.DataFrame({"y": rng.random(900), "x": rng.random(900), "g": list("abc") * 300})
    data = prepare(frame.mask(rng.random((900, 3)) < 0.1), "y")
    riding = Block.join(data.summarise(partial(sampled, 100 / data.n_rows, 5)))
    for field in ("x", "y", "rows"):
        assert_array_equal(getattr(sample(data, 100, 5), field), getattr(riding, field))
