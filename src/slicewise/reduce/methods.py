"""The eigenvalue methods by name, and the choice among them by the table's shape."""

from typing import Any

from slicewise.errors import check_choice
from slicewise.reduce.family.second_order import PHD, SAVE, SIRII, DirectionalRegression
from slicewise.reduce.problem import Problem
from slicewise.reduce.reducer import Reducer
from slicewise.reduce.sir import SIR
from slicewise.reduce.sparse_sir import SparseSIR

REDUCERS: dict[str, Any] = {
    "sir": SIR,
    "save": SAVE,
    "sir2": SIRII,
    "dr": DirectionalRegression,
    "phd": PHD,
    "sparse": SparseSIR,
}
# Past this many columns, or with fewer rows per column, columns are selected first.
MOST_DENSE_COLUMNS, FEWEST_ROWS_PER_COLUMN = 200, 4


def reducer_named(name: str, **options: Any) -> Reducer:
    check_choice("method", name, ("auto", *REDUCERS))
    return REDUCERS[name](**options)


def is_wide(problem: Problem) -> bool:
    width = len(problem.data.feature_names)
    return width > MOST_DENSE_COLUMNS or FEWEST_ROWS_PER_COLUMN * width > problem.n_observations
