"""Depths and Shane–Simonoff fits, against enumeration and integer programming."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.stats import chi2

from slicewise import fit_table, table_depth
from slicewise.datasets.crime import crime_2010
from slicewise.tables import Depth
from slicewise.tables.design import Design


def test_depths_of_the_paper_s_table():
    likeliest = fit_table(crime_2010(), method="ml")
    robust = fit_table(crime_2010(), noise="poisson")
    assert likeliest.depth == 0
    assert likeliest.tangent_depth == Depth(5, 5 / 25, exact=True)
    assert robust.replacement_depth == Depth(1, 1 / 62, exact=True)


@given(st.integers(0, 999))
def test_replacement_depth_equals_enumeration(seed):
    counts = np.random.default_rng(seed).multinomial(5, np.ones(6) / 6) + 1
    fit = fit_table(counts.reshape(2, 3), method="ml")
    e = fit.expected.ravel()
    tables = np.array(
        [np.bincount(c, minlength=6) for c in combinations_with_replacement(range(6), 11)]
    )
    rejected = tables[((tables > 0) * (tables - e) ** 2 / e).sum(axis=1) > chi2.ppf(0.95, 2)]
    assert fit.replacement_depth.exact
    assert fit.replacement_depth.count == np.abs(rejected - counts).sum(axis=1).min() // 2


def test_large_counts_get_a_bound_that_says_so(rng):
    fit = fit_table(rng.poisson(1e6, (12, 12)))
    assert not fit.replacement_depth.exact
    assert not fit.tangent_depth.exact
    assert "(a bound)" in fit.summary().tables[-1].note
    piled = np.sqrt(chi2.ppf(0.95, fit.df) * fit.expected.max())
    # Nobody needs more moves than it takes to pile the whole critical value on one cell.
    assert 0 < fit.replacement_depth.count <= piled


def integer_program(counts, expected, margins):
    x = Design.of(margins, np.ones(counts.shape, bool)).matrix()
    pulls, (cells, width) = np.sign(expected - counts).reshape(-1, 1) * x, x.shape
    slack = np.diag(1 + 100 * x.sum(axis=1))
    is_cell = np.repeat([0, 1], [width, cells])
    constraint = LinearConstraint(np.hstack([pulls, -slack]), ub=-1)
    bounds = Bounds(np.where(is_cell, 0, -100), np.where(is_cell, 1, 100))
    return round(milp(is_cell, integrality=is_cell, bounds=bounds, constraints=constraint).fun)


@settings(max_examples=8)
@given(st.integers(0, 999))
def test_tangent_depth_equals_or_bounds_an_integer_program(seed):
    rng = np.random.default_rng(seed)
    for shape in [(4, 5), (2, 3, 3)]:
        counts, margins = rng.poisson(20, shape), [(axis,) for axis in range(len(shape))]
        expected = np.full(shape, 19.5)
        depth, truth = table_depth(counts, expected)[1], integer_program(counts, expected, margins)
        assert depth.exact or len(shape) == 3
        assert truth <= depth.count <= truth + (0 if depth.exact else 1)


def test_the_deepest_fit_is_deep_and_resists_outliers(rng):
    counts = rng.poisson(40, (5, 5))
    counts[0, 0] = counts[3, 2] = 600
    deepest, likeliest = fit_table(counts, method="depth"), fit_table(counts, method="ml")
    assert deepest.tangent_depth.count > likeliest.tangent_depth.count
    assert_allclose(deepest.expected, 40, rtol=0.6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "minimum"), [("ltcs", 15.869064), ("ltwsr", 10.992030)])
def test_trimmed_fits_reach_the_minimum_found_by_enumeration(method, minimum, seed):
    fit = fit_table(crime_2010(), method=method, random_state=seed)
    assert fit.criterion == pytest.approx(minimum, abs=1e-5)


@pytest.mark.parametrize("method", ["lmcs", "ltcs", "lmwsr", "ltwsr"])
def test_shane_simonoff_fits_resist_outliers_and_report_their_criterion(rng, method):
    counts = rng.poisson(40, (5, 5))
    counts[0, 0] = counts[3, 2] = 600
    fit = fit_table(counts, method=method)
    assert_allclose(fit.expected, 40, rtol=0.5)
    n, e = counts.ravel(), fit.expected.ravel()
    losses = np.sort((n - e) ** 2 / e if method.endswith("cs") else n * np.log(n / e) ** 2)[:23]
    assert fit.criterion == pytest.approx(losses[-1] if method.startswith("lm") else losses.sum())


def test_equal_rank_weights_give_weighted_least_squares(rng):
    counts = rng.poisson(40, (4, 5))
    fit = fit_table(counts, method="ltwsr", rank_weights=np.ones(20))
    x, roots = Design.of([(0,), (1,)], counts > 0).matrix(), np.sqrt(counts.ravel())
    logs = x @ np.linalg.lstsq(x * roots[:, None], roots * np.log(counts.ravel()))[0]
    assert_allclose(fit.expected.ravel(), np.exp(logs), rtol=1e-6)
