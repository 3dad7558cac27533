"""The test of fit, against exact conditional laws."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import random_table

from slicewise import fit_table
from slicewise.tables.design import Design
from slicewise.tables.likelihood import maximum_likelihood
from slicewise.tables.sampling import sampler


def exact_pvalue(counts, expected, moves):
    """Enumerate the tables that whole multiples of the `moves` reach."""
    steps = np.array(list(product(range(-12, 13), repeat=len(moves))))
    tables = counts.ravel() + steps @ np.reshape(moves, (len(moves), -1))
    tables, e = tables[(tables >= 0).all(axis=1)], expected.ravel()
    chances = np.exp(-gammaln(tables + 1).sum(axis=1))
    pearson = ((tables - e)[:, e > 0] ** 2 / e[e > 0]).sum(axis=1)
    own = ((counts.ravel() - e)[e > 0] ** 2 / e[e > 0]).sum()
    return chances[pearson >= own - 1e-9].sum() / chances.sum()


SWAPS = [[[1, -1, 0], [-1, 1, 0]], [[0, 1, -1], [0, -1, 1]]]
CASES = {
    "shuffled": ([[4, 1, 1], [1, 3, 4]], "independence", SWAPS),
    "Patefield": ([[5, 20, 10], [1, 12, 14]], "independence", SWAPS),
    "loop": (
        [[0, 4, 1], [1, 0, 3], [3, 2, 0]],
        "quasi-independence",
        [[[0, 1, -1], [-1, 0, 1], [1, -1, 0]]],
    ),
    "three-way": (
        [[[4, 1], [2, 4]], [[2, 3], [4, 2]]],
        "pairwise",
        [[[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]]],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_simulated_pvalue_estimates_the_exact_one(case):
    counts, model, moves = CASES[case]
    fits = [fit_table(counts, model, "ml", random_state=seed) for seed in range(6)]
    assert fits[0].pvalue_method == "simulated"
    exact = exact_pvalue(np.array(counts), fits[0].expected, moves)
    # Each estimate stops at 100 exceedances, so their mean has a relative error of 4%.
    assert np.mean([fit.pvalue for fit in fits]) == pytest.approx(exact, rel=0.13)


@pytest.mark.parametrize("margins", [[(0,), (1,), (2,)], [(0, 1), (2,)], [(0, 1), (0, 2), (1, 2)]])
@pytest.mark.parametrize("zeros", [0, 0.1])
def test_random_tables_keep_the_margins_and_the_structural_zeros(rng, margins, zeros):
    design = Design.of(margins, rng.random((4, 5, 3)) >= zeros)
    counts = (rng.poisson(2, (4, 5, 3)) + 1.0) * design.live
    draw, _ = sampler(counts, maximum_likelihood(counts, design), design, rng)
    for table in draw(5).reshape(5, *counts.shape):
        assert (table != counts).any()
        assert table.min() >= 0
        assert not table[~design.live].any()
        assert all((design.total(table, m) == design.total(counts, m)).all() for m in margins)


def test_the_cumulant_pvalue_of_a_large_sparse_table_matches_simulation(rng):
    counts = rng.poisson(np.outer(np.geomspace(0.3, 2, 30), np.geomspace(0.3, 2, 30)))
    fit = fit_table(counts, method="ml")
    assert fit.pvalue_method == "cumulants"
    tables = random_table.rvs(counts.sum(axis=1), counts.sum(axis=0), size=2000, random_state=rng)

    def excess(n):
        return (((n - fit.expected) ** 2 - n) / (fit.expected + 1)).sum(axis=(-2, -1))

    assert fit.pvalue == pytest.approx((excess(tables) >= excess(counts)).mean(), abs=0.04)


def test_association_in_a_large_sparse_table_is_detected(rng):
    blocks = np.kron(np.eye(2) + 0.1, np.ones((20, 20)))
    assert fit_table(rng.poisson(blocks)).pvalue < 1e-6
