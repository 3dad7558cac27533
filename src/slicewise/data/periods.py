"""How tables name and spell time."""

import re
from collections.abc import Iterable
from typing import Any

from slicewise.data.files.header import YEAR

YEAR_NAMES = ("year", "rok", "jahr")
# What a panel's one column of periods may be called, from the likeliest on.
PERIOD_NAMES = (*YEAR_NAMES, "time", "time_period", "period")
# From the coarsest to the finest, as they combine into one period.
PARTS = ("|".join([*YEAR_NAMES, "yr"]), "quarter|qtr", "month", "week", "day", "hour")
_WHOLE = "|".join([*PERIOD_NAMES, "(.*[ _])?date|timestamp|yyyymm|wave|t"])
# A year, perhaps with its half, quarter, month or day.
PERIOD = re.compile(rf"{YEAR}(-?[QS][1-4]|M\d\d|-[01]\d(-[0-3]\d)?)?(?!\d)")


def is_called(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name.strip(), re.IGNORECASE) is not None


def is_named_as_time(name: str) -> bool:
    """Whether a column has a name such as year, month or t."""
    return is_called("|".join([*PARTS, _WHOLE]), name)


def are_periods(labels: Iterable[Any]) -> bool:
    """Whether each label holds a year, as 2020Q1 and "May 2020" do and PL21 does not."""
    return all(PERIOD.search(str(label)) for label in labels)
