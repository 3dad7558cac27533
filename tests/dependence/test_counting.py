"""The count of pairs, and its agreement with the verdict."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space

from slicewise import CanonicalCorrelation
from slicewise.dependence.rearranging import Rearranged, permutations, shifts, without_leading


@pytest.mark.parametrize("moves", [shifts, permutations])
def test_a_draw_stays_in_the_space_that_the_data_fill(rng, moves):
    # Ranks of 10 and 12 in 20 dimensions force two correlations to 1, and no more.
    fixed = np.linalg.qr(np.vander(np.arange(23.0), 3))[0]
    f, g = (null_space(fixed.T) @ np.linalg.qr(rng.normal(size=(20, w)))[0] for w in (10, 12))
    for cross in Rearranged.of(f, g, partial(moves, 0), fixed).crosses(10):
        values = np.linalg.svdvals(cross)
        assert_allclose(values[:2], 1, atol=1e-6)
        assert values[2] < 1 - 1e-5


def test_the_pairs_pvalues_equal_those_of_a_plain_loop(blocks):
    f, g = (np.linalg.qr(s - s.mean(axis=0))[0] for s in blocks(60, 5, 7, (0.9, 0.75, 0.6)))
    left, values, right = np.linalg.svd(f.T @ g)
    moves = partial(permutations, 0)
    crosses = list(Rearranged.of(f @ left, g @ right.T, moves, None).crosses(119))
    largest = [
        [np.linalg.norm(without_leading(c, np.ones(k)), 2) for k in range(5)] for c in crosses
    ]
    plain = (1 + np.logical_or.accumulate(largest >= values, axis=1).sum(axis=0)) / 120
    found = Rearranged.of(f, g, moves, None).pair_pvalues(left, values, right[:5].T, 0.05, 119)
    assert len(found) - 1 == (plain <= 0.05).sum() >= 2
    assert_allclose(found[:-1], plain[plain <= 0.05])


def test_strong_pairs_in_crowded_blocks_bring_no_false_ones(blocks):
    model = CanonicalCorrelation(rows="independent")
    counts = [model.fit(*blocks(80, 25, 30, [0.999] * 10)).n_significant_ for _ in range(30)]
    assert min(counts) == 10
    assert sum(count > 10 for count in counts) <= 5


def test_the_count_the_table_and_the_headline_follow_the_pvalue(blocks):
    disputed = 0
    for _ in range(60):
        model = CanonicalCorrelation(rows="independent").fit(*blocks(60, 8, 8, [0.6]))
        tested, is_related = model.tested_, model.pvalue_ <= 0.05
        assert ("are related" in model.summary().headline) == is_related
        assert model.n_significant_ == (tested.pvalues <= 0.05).sum()
        assert is_related or model.n_significant_ == 0
        disputed += (tested.overall.value <= 0.05) != (tested.strongest.value <= 0.05)
    assert disputed >= 5


def test_one_pair_is_found_among_so_many_that_their_mean_hides_it(blocks):
    model = CanonicalCorrelation(rows="independent")
    fits = (model.fit(*blocks(100, 35, 40, [0.995])) for _ in range(8))
    found = np.array([(fit.n_significant_, fit.tested_.overall.value) for fit in fits])
    assert found[:, 0].min() >= 1
    assert found[:, 1].max() > 0.05
