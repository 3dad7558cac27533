"""Tests of whether two blocks of columns are related at all, at one lag or at several."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Floats
from slicewise.data.calls import recorded
from slicewise.data.notes import DataNotes
from slicewise.dependence.evidence import STATISTICS, Evidence
from slicewise.dependence.inquiry import Inquiry, Options, check_lag
from slicewise.errors import InputError, LimitError, check_choice
from slicewise.findings import Displayed, Findings
from slicewise.pvalues import holm
from slicewise.summaries.sampling import seed_from

MOST_LAGS = 500


@dataclass(frozen=True)
class IndependenceTest(Displayed):
    """The result of `independence_test`.

    Attributes
    ----------
    statistic, pvalue : float
        The value of the statistic called `name`, and its p-value.
    source, floor : str, float
        Where the p-value comes from, and the smallest that could.
    correlations, band : ndarray, tuple of float
        The correlations of the tested rows, and where those of unrelated blocks lie.
    row_kind, row_treatment : str
        "independent", "series", "panel", "clusters", "neighbours" or "own past"; and what was
        done, in words.
    """

    statistic: float
    pvalue: float
    name: str
    source: str
    floor: float
    correlations: Floats
    band: tuple[float, float]
    lag: int
    alpha: float
    n_rows: int
    row_kind: str
    row_treatment: str
    data_notes: DataNotes

    def summary(self) -> Findings:
        from slicewise.dependence.describe import independence_findings

        return independence_findings(self)


@dataclass(frozen=True)
class LagScan(Displayed):
    """The result of `scan_lags`.

    Attributes
    ----------
    table : DataFrame
        Per lag: the `statistic`, its `pvalue`, and the `adjusted_pvalue` by Holm's method.
    significant_lags : list of int
        The lags whose adjusted p-value is at most `alpha`.
    pvalue : float
        The p-value of no link at any of the lags.
    tests : tuple of IndependenceTest
        The test at each lag.
    """

    table: pd.DataFrame
    significant_lags: list[int]
    pvalue: float
    alpha: float
    n_rows: int
    tests: tuple[IndependenceTest, ...]

    not_exported = ("tests",)

    def summary(self) -> Findings:
        from slicewise.dependence.describe import lag_findings

        return lag_findings(self)


@recorded
def independence_test(
    X: Any,
    Y: Any = None,
    statistic: str = "auto",
    rows: str = "auto",
    lag: int = 0,
    *,
    time: Any = None,
    groups: Any = None,
    counts: bool = False,
    drop_factors: bool = False,
    assume_gaussian: bool = False,
    alpha: float = 0.05,
    random_state: Any = 0,
) -> IndependenceTest:
    """Test whether two blocks of columns are linearly related.

    Parameters
    ----------
    X, Y : array, frame, path or source
        The blocks. `Y` may instead name columns of `X`, or be left out if there is a lag.
    statistic : {"auto", "mean_square", "ridge", "likelihood_ratio", "largest_root"}
        The mean squared correlation Sₙ, its regularised form, Σ log(1 − r²), or the largest r².
        "auto" is the first, or the second where the columns fill 90% of the rows' dimensions.
    rows, lag, time, groups, counts, drop_factors, assume_gaussian, random_state
        As for `CanonicalCorrelation`.
    alpha : float, default 0.05
        The level of the summary's verdict. A series too short to reach it is refused.

    Returns
    -------
    IndependenceTest
        With `statistic` and `pvalue`.

    Raises
    ------
    InputError
        If the statistic is undefined for the shape, or no valid test is known for the rows.
    """
    check_choice("statistic", statistic, ("auto", *STATISTICS))
    check_lag(lag)
    options = Options(rows, counts, drop_factors, assume_gaussian, alpha, seed_from(random_state))
    inquiry = Inquiry(*options.read(X, Y, time, groups, lagged=lag != 0), lag, alpha)
    return _test(inquiry, options, statistic, alpha)


@recorded
def scan_lags(
    X: Any,
    Y: Any = None,
    lags: Iterable[int] = range(1, 13),
    *,
    rows: str = "auto",
    time: Any = None,
    groups: Any = None,
    counts: bool = False,
    drop_factors: bool = False,
    alpha: float = 0.05,
    random_state: Any = 0,
) -> LagScan:
    """Find the lags at which X is related to a later Y, allowing for the number of lags tried.

    Parameters
    ----------
    X, Y, rows, time, groups, counts, drop_factors, random_state
        As for `independence_test`.
    lags : iterable of int, default 1 to 12
        At a negative lag, Y leads X.
    alpha : float, default 0.05
        The chance of naming any lag falsely.

    Returns
    -------
    LagScan
        With `significant_lags`, and a `table` of p-values.
    """
    wanted = list(lags) if isinstance(lags, Iterable) else []
    if not wanted:
        raise InputError(f"lags must hold whole numbers, such as range(13); got {lags!r}.")
    if len(wanted) > MOST_LAGS:
        raise LimitError(f"A scan takes {MOST_LAGS} lags at most; got {len(wanted):,}.")
    for lag in wanted:
        check_lag(lag)
    wanted = sorted(set(map(int, wanted)))
    options = Options(rows, counts, drop_factors, False, alpha, seed_from(random_state))
    blocks, arrangement = options.read(X, Y, time, groups, lagged=True)
    inquiries = (Inquiry(blocks, arrangement, lag, alpha) for lag in wanted)
    tests = tuple(_test(inquiry, options, "auto", alpha / len(wanted)) for inquiry in inquiries)
    pvalues = np.array([test.pvalue for test in tests])
    adjusted = holm(pvalues)
    table = pd.DataFrame(
        {
            "lag": wanted,
            "statistic": [test.statistic for test in tests],
            "pvalue": pvalues,
            "adjusted_pvalue": adjusted,
        }
    )
    found = table["lag"][adjusted <= alpha].tolist()
    return LagScan(table, found, float(adjusted.min()), alpha, blocks.data.n_rows, tests)


def _test(inquiry: Inquiry, options: Options, statistic: str, level: float) -> IndependenceTest:
    treated = inquiry.treated()
    ridges: dict[str, Any] = {"auto": "if crowded", "ridge": "scaled"}
    evidence = options.evidence(treated, ridges.get(statistic, 0.0))
    found, data = evidence.found, inquiry.blocks.data
    # A column that a filter has emptied is not constant as given.
    unused = {} if treated.removed else found.left_out(data.feature_names)
    if statistic == "auto":
        statistic = "ridge" if found.is_regularised else "mean_square"
    _check_defined(statistic, evidence)
    pvalue = evidence.test(statistic, level)
    return IndependenceTest(
        evidence.statistic(statistic),
        pvalue.value,
        statistic,
        pvalue.source,
        pvalue.floor,
        found.values,
        evidence.band(),
        int(inquiry.lag),
        options.alpha,
        inquiry.rows.shape[0],
        inquiry.arrangement.kind,
        treated.account,
        data.notes.leaving_out(unused),
    )


def _check_defined(statistic: str, evidence: Evidence) -> None:
    (p, q), m = evidence.found.ranks, evidence.found.dimensions
    if statistic != "ridge" and q >= m:
        raise InputError(
            f"One block spans all {m:,} dimensions of the rows, so every correlation is 1 and "
            f"the statistic {statistic!r} says nothing. Use statistic='ridge'."
        )
    if statistic in ("likelihood_ratio", "largest_root") and p + q > m:
        raise InputError(
            f"The statistic {statistic!r} is undefined here: ranks of {p:,} and {q:,} in {m:,} "
            "dimensions force a correlation to 1. Use statistic='ridge' or 'mean_square'."
        )
