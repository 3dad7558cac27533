"""``slicewise depend``: whether two groups of columns are related, and through what."""

import re
from typing import Annotated, Any

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.options import METHOD, ROWS, Cluster, Seed, option
from slicewise.cli.outputs import Output
from slicewise.errors import InputError


def depend(
    source: Input,
    columns: Columns,
    output: Output,
    y: Annotated[
        list[str] | None, option("COLS", "The second block. With --lag, X itself by default.")
    ] = None,
    lag: Annotated[
        str, option("K", "Pair X with Y K periods later; 0:12 scans those lags.", ROWS)
    ] = "0",
    rows: Annotated[str, option("KIND", "auto, independent, series or neighbours.", ROWS)] = "auto",
    time: Annotated[str | None, option("COL", "The column of periods.", ROWS)] = None,
    cluster: Cluster = None,
    statistic: Annotated[
        str | None,
        option(
            "NAME", "Only test, by mean_square, ridge, likelihood_ratio or largest_root.", METHOD
        ),
    ] = None,
    ridge: Annotated[
        float | None, option("T", "Regularise; by default only very wide blocks.", METHOD)
    ] = None,
    drop_factors: Annotated[
        bool, option(None, "First drop each block's redundant factors.", METHOD, "--drop-factors")
    ] = False,
    counts: Annotated[
        bool, option(None, "The columns are counts: compare compositions.", METHOD, "--counts")
    ] = False,
    alpha: Annotated[float, option("α", "The level of the tests.", METHOD)] = 0.05,
    seed: Seed = 0,
) -> None:
    """Test whether two groups of columns are related, through how many factors, and which."""
    lags = _lags(lag)
    if not y and 0 in lags:
        raise InputError("Name the second block with --y, or set X against its past with --lag 1.")
    if len(lags) > 1 and statistic:
        raise InputError("A scan over lags chooses its own statistic. Leave --statistic out.")
    if ridge is not None and (statistic or len(lags) > 1):
        raise InputError("--ridge is for the pairs at one lag, without --statistic.")
    from slicewise import dependence

    table, second = columns.of(source.open()), y or None
    where: dict[str, Any] = {"time": time, "groups": cluster}
    options: dict[str, Any] = {"rows": rows, "counts": counts, "drop_factors": drop_factors}
    options |= {"alpha": alpha, "random_state": seed}
    if len(lags) > 1:
        output.emit(dependence.scan_lags(table, second, lags, **where, **options))
    elif statistic:
        output.emit(
            dependence.independence_test(table, second, statistic, lag=lags[0], **where, **options)
        )
    else:
        chosen = "auto" if ridge is None else ridge
        model = dependence.CanonicalCorrelation(lag=lags[0], ridge=chosen, **options)
        if model.fit(table, second, **where).refusal_:
            raise InputError(model.refusal_)
        output.emit(model)


def _lags(text: str) -> range:
    if not (match := re.fullmatch(r"(-?\d{1,6})(?::(-?\d{1,6}))?", text.strip())):
        raise InputError(f"--lag must be a whole number or a range such as 0:12; got {text!r}.")
    first, last = sorted((int(match[1]), int(match[2] or match[1])))
    return range(first, last + 1)
