import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz

from benchmarks.calibration.dependence import blocks as simulated
from slicewise import CanonicalCorrelation, InputError, independence_test, scan_lags
from slicewise.datasets.series import autoregressive, economy
from slicewise.dependence.shifts import shifted_traces

MONTHS = pd.date_range("2000-01-01", periods=200, freq="MS")


@pytest.fixture
def delayed(blocks):
    """Random walks whose shocks reach Y three periods after X."""
    x, y = (side.cumsum(axis=0) for side in blocks(203))
    return x[3:], y[:-3]


@pytest.mark.parametrize("shape", [(30, 2, 3), (31, 2, 3), (20, 6, 8), (21, 6, 8), (260, 24, 24)])
def test_the_fast_shifts_equal_their_definition(rng, shape):
    def centred(scores):
        products = scores @ scores.T
        products -= toeplitz([products.diagonal(h).mean() for h in range(n)])
        return products - np.diag(products.diagonal())

    n, p, q = shape
    f, g = rng.normal(size=(n, p)), rng.normal(size=(n, q))
    plain = np.array([np.vdot(centred(f), np.roll(centred(g), (-s, -s), (0, 1))) for s in range(n)])
    assert_allclose(shifted_traces(f, g), plain - plain.mean(), atol=1e-9)


@pytest.mark.parametrize(
    "kind", ["AR(0.9)", "random walk", "linear trend", "seasonal", "seasonal AR", "common break"]
)
def test_unrelated_series_give_few_findings_where_plain_rows_give_all(rng, kind):
    draws = [simulated(rng, kind, (150, 6, 6)) for _ in range(40)]
    assert sum(independence_test(*pair).pvalue <= 0.05 for pair in draws) <= 7
    assert (
        sum(independence_test(*pair, rows="independent").pvalue <= 0.05 for pair in draws[:5]) >= 3
    )


def test_the_pairs_of_random_walks_are_those_of_their_shocks():
    model = CanonicalCorrelation().fit(economy(), "output_*")
    assert model.n_significant_ == 3
    leading = model.tested_.x_loadings["pair 1"].nlargest(6).index
    assert sorted(leading) == [f"input_0{j}" for j in range(1, 7)]
    assert model.correlations_[10] > 0.9 > model.tested_.correlations[3]
    assert "differencing 110 columns" in model.row_treatment_


def test_a_lag_pairs_x_with_a_later_y_and_trims_the_ends(delayed):
    x, y = delayed
    for lag, trimmed in ((3, (x[:-3], y[3:])), (-2, (x[2:], y[:-2]))):
        model = CanonicalCorrelation(lag=lag).fit(x, y)
        assert_allclose(model.correlations_, CanonicalCorrelation().fit(*trimmed).correlations_)
        assert model.n_rows_ == 200 - abs(lag)
    with pytest.raises(InputError, match="lag of 199"):
        independence_test(x, y, lag=199)


def test_a_scan_finds_the_lag_even_below_the_floor_of_the_shifts(delayed):
    scan = scan_lags(*delayed, range(-6, 7))
    assert scan.significant_lags == [3]
    assert scan.table.pvalue.min() < 1 / 200
    assert "related at lag 3" in scan.summary().headline


@pytest.mark.parametrize(
    "clock",
    [
        {"date": MONTHS},
        {"year": MONTHS.year, "month": MONTHS.month},
        {"period": MONTHS.year * 100 + MONTHS.month},
        {"period": [f"{month.year}M{month.month}" for month in MONTHS]},
        {"when": pd.bdate_range("2020-01-01", periods=200)},
    ],
    ids=["dates", "year and month", "202412", "2024M1", "working days"],
)
def test_dated_rows_are_put_in_order(delayed, framed, rng, clock):
    shuffled = framed(*delayed, **clock).iloc[rng.permutation(200)]
    test, wanted = independence_test(shuffled, "b*", lag=3), independence_test(*delayed, lag=3)
    assert test.statistic == pytest.approx(wanted.statistic)
    assert test.pvalue == wanted.pvalue


def test_an_index_of_dates_counts_and_a_missing_row_does_not_shift_the_lag(delayed):
    x, y = delayed
    keep = np.arange(200) != 50
    frames = [pd.DataFrame(side, MONTHS)[keep][::-1] for side in (x, y)]
    model = CanonicalCorrelation(lag=3).fit(*frames)
    paired = keep[:-3] & keep[3:]
    wanted = CanonicalCorrelation(rows="independent").fit(x[:-3][paired], y[3:][paired])
    assert_allclose(model.correlations_, wanted.correlations_)
    assert "2 gaps" in model.row_treatment_


def test_a_block_against_its_own_past_counts_the_factors_with_memory(rng):
    series = autoregressive(rng.normal(size=(300, 8)), np.array([0.8, 0.7] + [0] * 6))
    model = CanonicalCorrelation(lag=1).fit(series)
    assert (model.row_kind_, model.n_significant_) == ("own past", 2)
    assert independence_test(series, series.copy(), lag=1).row_kind == "own past"
    with pytest.raises(InputError, match="meet itself"):
        scan_lags(series, lags=range(3))


def test_a_common_break_is_dated(blocks, framed):
    x, y = (side + 1.5 * (MONTHS >= "2010-06")[:, None] for side in blocks(200, 10, 10, ()))
    assert (
        "level shifts that both blocks have at 2010-06"
        in independence_test(framed(x, y, date=MONTHS), "b*").row_treatment
    )


def test_seasonal_blocks_wider_than_long_are_refused(rng):
    with pytest.raises(InputError, match="season of 12 periods and more columns than rows"):
        independence_test(*simulated(rng, "seasonal", (100, 150, 150)))


def test_a_short_series_gets_correlations_but_no_pvalue(blocks, framed):
    frame = framed(*blocks(15), year=np.arange(2000, 2015))
    with pytest.raises(InputError, match="needs 20 of them; 15 were given"):
        independence_test(frame, "b*")
    model = CanonicalCorrelation().fit(frame, "b*")
    assert (model.n_significant_, len(model.correlations_)) == (None, 4)
    assert np.isnan(model.pvalue_)
    assert model.summary().headline.startswith("No test was made")


def test_a_block_of_nothing_but_trend_is_refused(blocks):
    with pytest.raises(InputError, match="nothing is left to test"):
        independence_test(blocks()[0], 0.1 * np.arange(200))
