import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

import slicewise as sw
from benchmarks.calibration.family import sampled
from benchmarks.designs import dated
from slicewise.data.dataset import Block
from slicewise.reduce.design import INDEPENDENT
from slicewise.reduce.family.terms import squared_sum_test
from slicewise.reduce.rows import Rows

NUMBERS = ["statistic", "pvalue"]


@pytest.fixture
def frame(rng):
    x, y, *_ = sampled("gaussian", "mix", rng, 500, 4)
    region = rng.choice(["east", "north", "west"], 500)
    table = pd.DataFrame(x, columns=["bowl", "line", "idle_a", "idle_b"])
    return table.assign(region=region, y=y + 2 * (region == "west"))


def test_trends_symmetric_links_and_categories_are_found(frame):
    result = sw.predictor_test(frame, "y")
    table = result.table.set_index("predictor")
    assert table["columns"].to_dict() == dict.fromkeys(frame.columns[:4], 1) | {"region": 2}
    assert result.pvalues[["bowl", "line", "region"]].max() < 1e-6
    assert result.pvalues[["idle_a", "idle_b"]].min() > 1e-3
    assert table["spread_pvalue"]["bowl"] < 1e-6 < table["trend_pvalue"]["bowl"]
    assert_allclose(table["adjusted_pvalue"], multipletests(table["pvalue"], method="holm")[1])
    assert "depends on" in result.summary().headline


def test_every_way_to_name_a_group(frame):
    ways = ["idle_*", "idle_a,idle_b", "idle_a:idle_b", ["idle_b", "IDLE_A"], [2, 3]]
    table = sw.predictor_test(frame, "y", dict(enumerate(ways))).table
    assert table["columns"].tolist() == [2] * 5
    assert_allclose(table["pvalue"], table["pvalue"][0])
    assert sw.predictor_test(frame, "y", "region=west").table["columns"].tolist() == [1]


@pytest.mark.parametrize("method", ["auto", "sir", "save"])
def test_all_columns_can_be_tested_together(method, frame):
    assert sw.predictor_test(frame, "y", "*", method=method).table["pvalue"][0] < 1e-4


@pytest.mark.parametrize("method", ["auto", "sir", "save"])
def test_order_units_and_frequencies(method, frame, rng):
    counts = rng.integers(0, 3, 500)
    weighted = sw.predictor_test(frame, "y", method=method, sample_weight=counts)
    repeated = frame.loc[rng.permutation(frame.index.repeat(counts))]
    repeated = repeated.assign(line=100 * repeated.line + 1e6, y=np.exp(repeated.y))
    other = sw.predictor_test(repeated, "y", method=method)
    assert_allclose(weighted.table[NUMBERS], other.table[NUMBERS], rtol=1e-5)


def test_a_proxy_of_a_curved_effect_is_rarely_blamed(rng):
    """7 of 25 has a chance below 0.1% at the 5% level."""
    blamed = 0
    for _ in range(25):
        x, y, *_ = sampled("multivariate t", "mix", rng, 400, 4)
        x[:, 3] += x[:, 0] ** 2 / 2
        blamed += sw.predictor_test(x, y, 3).table["pvalue"][0] < 0.05
    assert blamed < 7


def test_dated_rows_find_the_effects_and_spare_their_proxy(rng):
    found = []
    for _ in range(12):
        x, y, *_ = sampled("dated AR(0.5)", "mix", rng)
        x[:, 9] += x[:, 0] ** 2 / 2
        found.append(sw.predictor_test(dated(x), y, [0, 1, 9]).pvalues < 0.05)
    counts = np.sum(found, axis=0)
    assert counts[:2].min() >= 11
    assert counts[2] <= 3


def test_the_far_tail_of_unequal_terms_is_right(rng):
    emphasis = 1 / np.arange(1.0, 10)
    threshold = np.quantile(rng.chisquare(1, (400_000, 9)) @ emphasis, 0.998)
    terms = rng.standard_normal((20_000, 9)) * np.sqrt(emphasis / 20_000)
    rows = Rows.of(Block(terms, terms[:, 0], None, np.arange(20_000), {}), INDEPENDENT)
    assert squared_sum_test(threshold, terms, rows, emphasis).pvalue == pytest.approx(0.002, 0.3)


def test_a_column_that_was_left_out_has_no_pvalue(frame):
    result = sw.predictor_test(frame.assign(copy=frame.line), "y")
    assert np.isnan(result.pvalues["copy"])
    assert "Left out copy" in str(result.summary())


def test_clusters_weaken_the_evidence_of_copied_rows(frame):
    copied = frame.loc[frame.index.repeat(5)].reset_index(names="firm")
    clustered = sw.predictor_test(copied, "y", "idle_*", groups="firm")
    plain = sw.predictor_test(copied.drop(columns="firm"), "y", "idle_*")
    assert plain.table["pvalue"][0] < 1e-6 < clustered.table["pvalue"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictors": "lime"}, "Did you mean 'line'"),
        ({"predictors": 7}, "no column 7"),
        ({"predictors": []}, "at least one column"),
        ({"method": "phd"}, "method must be one of"),
        ({"method": "sir", "groups": np.arange(500) // 5}, "no clusters"),
        ({"n_slices": 1}, "n_slices"),
    ],
)
def test_bad_options_are_refused(options, message, frame):
    with pytest.raises(sw.InputError, match=message):
        sw.predictor_test(frame, "y", **options)
