"""``slicewise depend``: whether two groups of columns are related, and through what."""

import re
from typing import Annotated, Any

import typer

from slicewise.cli.inputs import Columns, Input
from slicewise.cli.outputs import Output
from slicewise.errors import InputError

_ROWS, _METHOD = "Time series and panels", "Method"


def _option(metavar: str | None, panel: str, purpose: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=purpose, rich_help_panel=panel)


def depend(
    source: Input,
    columns: Columns,
    output: Output,
    y: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="The second block. With --lag, X itself by default."),
    ] = None,
    lag: Annotated[
        str, _option("K", _ROWS, "Pair X with Y K periods later; 0:12 scans those lags.")
    ] = "0",
    rows: Annotated[str, _option("KIND", _ROWS, "auto, independent or series.")] = "auto",
    time: Annotated[str | None, _option("COL", _ROWS, "The column of periods.")] = None,
    groups: Annotated[str | None, _option("COL", _ROWS, "A panel's units, or clusters.")] = None,
    statistic: Annotated[
        str | None,
        _option(
            "NAME", _METHOD, "Only test, by mean_square, ridge, likelihood_ratio or largest_root."
        ),
    ] = None,
    ridge: Annotated[
        float | None, _option("T", _METHOD, "Regularise; by default only very wide blocks.")
    ] = None,
    drop_factors: Annotated[
        bool, _option(None, _METHOD, "First drop each block's redundant factors.", "--drop-factors")
    ] = False,
    counts: Annotated[
        bool, _option(None, _METHOD, "The columns are counts: compare compositions.", "--counts")
    ] = False,
    alpha: Annotated[float, _option("α", _METHOD, "The level of the tests.")] = 0.05,
    seed: Annotated[int, _option("N", _METHOD, "Seeds the permutations.")] = 0,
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
    where: dict[str, Any] = {"time": time, "groups": groups}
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
