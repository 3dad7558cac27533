import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from slicewise.errors import LimitError
from slicewise.summaries.moments import Moments, check_width, group_sums, rows_by_group


def assert_matches_numpy(moments, x, groups, weights):
    for group in np.unique(groups[weights > 0]):
        rows, own = x[groups == group], weights[groups == group]
        assert moments.counts[group] == pytest.approx(own.sum(), rel=1e-12)
        assert_allclose(moments.means[group], np.average(rows, 0, own), rtol=1e-11, atol=1e-13)
        expected = np.cov(rows.T, aweights=own, ddof=0) * own.sum()
        assert_allclose(moments.scatters[group], expected, rtol=1e-9, atol=1e-11)
    assert_allclose(moments.covariance, np.cov(x.T, aweights=weights, ddof=0), rtol=1e-9)


@given(
    cuts=st.lists(st.integers(0, 200), max_size=6),
    weighted=st.booleans(),
    order=st.sampled_from("CF"),
    shift=st.sampled_from([0, 5, 1000]),
)
def test_any_split_merges_to_numpys_moments(cuts, weighted, order, shift):
    rng = np.random.default_rng(1)
    x = np.asarray(rng.normal(size=(200, 3)) + shift, order=order)
    groups = rng.choice([0, 1, 3], 200)
    weights = rng.integers(0, 4, 200) / 3 if weighted else np.ones(200)
    pieces = [
        Moments.of(x[rows], groups[rows], 4, weights[rows] if weighted else None)
        for rows in map(slice, [0, *sorted(cuts)], [*sorted(cuts), 200])
    ]
    while len(pieces) > 1:
        at = rng.integers(len(pieces) - 1)
        pieces[at : at + 2] = [pieces[at].merge(pieces[at + 1])]
    assert_matches_numpy(pieces[0], x, groups, weights)
    assert pieces[0].counts[2] == 0


def test_a_shift_by_a_billion_keeps_the_covariance(rng):
    x = rng.integers(-50, 50, (1000, 2)).astype(float)
    assert_allclose(Moments.of(x + 1e9).covariance, np.cov(x.T, ddof=0), rtol=1e-12)


def test_distant_rows_of_little_weight_do_not_hide_a_shift(rng):
    x = rng.normal(size=(500, 2)) + 1e7
    x[:64], weights = rng.normal(size=(64, 2)) * 1e7, np.where(np.arange(500) < 64, 1e-30, 1)
    expected = np.cov(x.T, aweights=weights, ddof=0)
    assert_allclose(Moments.of(x, weights=weights).covariance, expected, rtol=1e-7)


@pytest.mark.parametrize("value", [0.0, 0.1, -1e9 / 3])
def test_a_constant_column_has_exactly_no_variance(rng, value):
    x = np.column_stack([rng.normal(size=300), np.full(300, value)])
    groups, weights = rng.integers(0, 3, 300), rng.random(300)
    halves = [Moments.of(x[rows], groups[rows], 3, weights[rows]) for rows in np.s_[:70, 70:]]
    merged = halves[0].merge(halves[1])
    assert merged.mean[1] == value
    assert_array_equal(merged.covariance[1], 0)


@pytest.mark.parametrize("n_groups", [1, 255, 256, 257, 70_000])
def test_rows_are_grouped_at_the_edges_of_each_integer_type(rng, n_groups):
    groups = np.append(rng.integers(0, n_groups, 500), n_groups - 1)
    members = rows_by_group(groups, n_groups)
    assert len(members) == n_groups
    for group in np.unique(groups):
        assert_array_equal(members[group], np.flatnonzero(groups == group))


def test_group_sums_equal_bincount(rng):
    x, groups, weights = rng.normal(size=(50, 1)), rng.integers(0, 7, 50), rng.random(50)
    assert_allclose(
        group_sums(x, groups, 9, weights).T, [np.bincount(groups, x[:, 0] * weights, 9)]
    )


def test_a_width_that_cannot_fit_is_refused_with_the_alternative():
    check_width(1000, 10, "SparseSIR")
    with pytest.raises(LimitError, match=r"50,000 columns.*SparseSIR"):
        check_width(50_000, 10, "SparseSIR")
