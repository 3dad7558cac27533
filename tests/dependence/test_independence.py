from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from slicewise import CanonicalCorrelation, InputError, independence_test
from slicewise.dependence.decomposition import decompose
from slicewise.dependence.extremes import Extremes
from slicewise.dependence.rows import HeldRows
from slicewise.pvalues import holm


def test_statistics_match_r(savings, expected):
    reference = expected["savings"]
    assert 2 * independence_test(*savings).statistic == pytest.approx(
        reference["pillai"], abs=1e-10
    )
    wilks = independence_test(*savings, "likelihood_ratio", assume_gaussian=True)
    assert np.exp(wilks.statistic) == pytest.approx(reference["wilks"][0], abs=1e-10)
    assert wilks.pvalue == pytest.approx(reference["wilks_rao_pvalues"][0], rel=0.05, abs=0)


def test_one_column_gives_the_regressions_f_test(savings, expected):
    test = independence_test(savings[0], savings[1].sr, "largest_root", assume_gaussian=True)
    assert test.pvalue == pytest.approx(expected["savings"]["sr_alone"]["f_test_pvalue"], rel=1e-8)


@pytest.mark.parametrize("ridge", [0.0, "scaled"])
def test_the_traces_moments_are_those_of_all_permutations(rng, ridge):
    rows = HeldRows.of(rng.exponential(size=(7, 2)), rng.exponential(size=(7, 3)))
    found = decompose(rows, ridge)
    f, g = found.x.scores(rows.held()[0]), found.y.scores(rows.held()[1])
    traces = np.square(f.T @ g[list(permutations(range(7)))]).sum(axis=(1, 2))
    moments = Extremes.of(rows, found).moments
    assert_allclose([moments.mean, moments.variance], [traces.mean(), traces.var()], rtol=1e-10)


@pytest.mark.parametrize(
    ("shape", "name"),
    [((200, 60, 80), "mean_square"), ((200, 120, 150), "ridge"), ((100, 300, 400), "ridge")],
)
def test_auto_picks_a_statistic_that_has_power_for_the_shape(blocks, shape, name):
    test = independence_test(*blocks(*shape, [0.6] * (shape[1] // 3)))
    assert test.name == name
    assert test.pvalue < 0.02


@pytest.mark.parametrize(
    ("shape", "statistic"),
    [
        ((50, 25, 25), "likelihood_ratio"),
        ((50, 25, 25), "largest_root"),
        ((50, 5, 49), "mean_square"),
    ],
)
def test_an_undefined_statistic_names_the_alternative(blocks, shape, statistic):
    with pytest.raises(InputError, match="Use statistic='ridge'"):
        independence_test(*blocks(*shape), statistic, "independent")


@pytest.mark.parametrize("statistic", ["mean_square", "ridge", "likelihood_ratio", "largest_root"])
@pytest.mark.parametrize("rows", ["independent", "series"])
def test_every_statistic_finds_a_link_with_a_positive_pvalue(blocks, statistic, rows):
    test = independence_test(*blocks(), statistic, rows)
    assert 0 < test.floor <= test.pvalue < 0.01
    assert "are related" in test.summary().headline


def test_the_level_holds_on_mostly_zero_columns(rng):
    def draw():
        return rng.normal(size=(100, 8)) * (rng.random((100, 8)) < 0.1)

    pvalues = np.array(
        [independence_test(draw(), draw(), rows="independent").pvalue for _ in range(300)]
    )
    assert 0.015 < np.mean(pvalues <= 0.05) < 0.09


def test_one_row_that_is_extreme_in_both_blocks_is_worth_no_more_than_one_chance_in_n(blocks):
    x, y = blocks(4000, correlations=())
    x[7, 0] = y[7, 0] = 1e4
    model = CanonicalCorrelation(rows="independent").fit(x, y)
    assert model.correlations_[0] > 0.999
    assert min(model.pvalue_, model.tested_.pvalues[0]) >= 1 / 4000


def test_a_long_table_of_rare_events_is_permuted(rng):
    x, y = (rng.random((3000, 6)) < 0.003 for _ in "xy")
    x[0] = y[0] = True
    assert CanonicalCorrelation(rows="independent").fit(x, y).tested_.source == "row permutations"


def test_plain_pairs_in_a_long_heavy_tailed_table_need_no_permutations(blocks):
    x, y = blocks(20_000, 5, 3, (0.8, 0.7, 0.6))
    x[5, 4], y[9, 2] = 150, 150
    model = CanonicalCorrelation(rows="independent").fit(x, y)
    assert (model.n_significant_, model.tested_.source) == (3, "the Tracy–Widom law")


def test_a_varying_total_links_counts_but_not_their_compositions(rng):
    activity = np.exp(0.5 * rng.normal(size=(200, 1, 1)))
    x, y = rng.poisson(2 * activity, (200, 4, 5)), rng.poisson(2 * activity, (200, 5, 6))
    x[3] = 0
    assert independence_test(x, y).pvalue < 0.01
    model = CanonicalCorrelation(counts=True).fit(x, y)
    assert model.pvalue_ > 0.01
    assert model.ranks_ == (19, 29)
    assert_allclose(model.transform(x).var(axis=0, ddof=1), 1)
    with pytest.raises(InputError, match="negative"):
        independence_test(-x, y, counts=True)


def test_holm_matches_statsmodels(rng):
    from statsmodels.stats.multitest import multipletests

    pvalues = rng.random(12) ** 4
    assert_allclose(holm(pvalues), multipletests(pvalues, method="holm")[1])


def test_holm_passes_over_tests_that_were_not_made():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01])), [0.04, np.nan, 0.02])
