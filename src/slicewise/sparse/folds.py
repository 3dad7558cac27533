"""Cross-validation folds that are random, or follow groups or time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import InputError
from slicewise.summaries.sampling import hashed_folds, uniform_hash

SCHEMES = ("auto", "random", "blocks", "forward")
_TRAIN, _TEST = 1, 2


@dataclass(frozen=True)
class FoldPlan:
    """Rows fall into parts by `assign`; `train` and `test` mark the parts of each split."""

    assign: Callable[[Block], Ints]
    train: Bools
    test: Bools
    description: str

    @property
    def n_parts(self) -> int:
        return self.test.shape[1]


def one_part() -> FoldPlan:
    """The plan of a fit without cross-validation."""
    none = np.zeros((0, 1), dtype=bool)
    return FoldPlan(lambda block: np.zeros(len(block), dtype=int), none, none, "")


def random_folds(count: int, seed: int, first_row: int = 0) -> FoldPlan:
    """Folds by a hash of the row's number, the table's first row being number `first_row`."""
    return _each_left_out(
        lambda block: hashed_folds(block.rows + first_row, count, seed), count, "of random rows"
    )


def plan_folds(data: Dataset, cv: Any, scheme: str, seed: int) -> FoldPlan:
    """The folds for `data`, which may have the labels ``groups`` or ``time``."""
    labels = data.layout.labels
    if len(labels) > 1:
        raise InputError("Folds follow either clusters (groups=, --cluster) or time. Give one.")
    if not isinstance(cv, Integral):
        if scheme != "auto":
            raise InputError(f"folds={scheme!r} needs cv to be a number of folds.")
        return _given_splits(data, cv)
    count = int(cv)
    role = next(iter(labels), None)
    n_units = len(data.levels(role)) if role else data.table.n_rows
    name = labels[role].column if role else "rows"
    if role and n_units < 2:
        raise InputError(f"Folds cannot follow {name!r}, which has only one value.")
    if scheme in ("blocks", "forward") or (scheme == "auto" and role == "time"):
        return _in_order(role, name, n_units, count, forward=scheme == "forward")
    if role is None:
        return random_folds(count, seed)
    count = min(count, n_units)
    folds = np.argsort(uniform_hash(np.arange(n_units), seed)) % count
    return _each_left_out(
        lambda block: folds[block.labels[role]], count, f"that keep each value of {name} together"
    )


def _each_left_out(assign: Callable[[Block], Ints], count: int, description: str) -> FoldPlan:
    test = np.eye(count, dtype=bool)
    return FoldPlan(assign, ~test, test, description)


def _in_order(role: str | None, name: str, n_units: int, count: int, forward: bool) -> FoldPlan:
    count = min(count + forward, n_units)
    assign = partial(_stretch, role, count, n_units)
    description = f"of consecutive {f'values of {name}' if role else name}"
    if not forward:
        return _each_left_out(assign, count, description)
    train, test = np.tri(count, k=-1, dtype=bool), np.eye(count, dtype=bool)
    return FoldPlan(assign, train, test, f"{description}, each predicted from the earlier ones")


def _stretch(role: str | None, count: int, n_units: int, block: Block) -> Ints:
    return (block.labels[role] if role else block.rows).astype(np.int64) * count // n_units


def _given_splits(data: Dataset, cv: Any) -> FoldPlan:
    """Rows that have the same role in every split form one part."""
    roles = _roles(data, cv)
    if (both := (roles == _TRAIN + _TEST).any(axis=0)).any():
        raise InputError(f"A split of cv has row {both.argmax()} as both training and test row.")
    parts = np.zeros(data.table.n_rows, dtype=np.int64)
    for first in range(0, len(roles), 12):  # As many as the digits of a key are sure to hold.
        for split in roles[first : first + 12]:
            parts *= 3
            parts += split
        parts = pd.factorize(parts)[0]
    members = np.empty(parts.max() + 1, dtype=np.intp)
    members[parts] = np.arange(len(parts))
    train, test = roles[:, members] == _TRAIN, roles[:, members] == _TEST
    return FoldPlan(lambda block: parts[block.rows], train, test, "as given")


def _roles(data: Dataset, cv: Any) -> Any:
    """For each split and each row of the whole table, whether it trains, tests or neither (0)."""
    rows: Any = slice(None)
    count, found = data.table.n_rows, []
    try:
        if hasattr(cv, "split") and not isinstance(cv, str):  # A splitter sees the complete rows.
            block = data.collect(predictors=False)
            cv = cv.split(block.rows[:, None], block.y, next(iter(block.labels.values()), None))
            if len(block) < count:
                rows, count = block.rows, len(block)
        for train, test in cv:
            own = np.zeros(count, dtype=np.int8)
            own[train] = _TRAIN
            own[test] += _TEST
            found.append(own)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(
            "cv must be a number of folds, a scikit-learn splitter, or pairs of training and "
            f"test positions ({error})."
        ) from None
    roles = np.zeros((len(found), data.table.n_rows), dtype=np.int8)
    roles[:, rows] = np.reshape(found, (len(found), count))
    return roles
