"""What ``partial_fit`` keeps of earlier batches of rows, and how a new batch joins them."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding, Term
from slicewise.data.inputs import as_table, check_same_index
from slicewise.data.names import find_column
from slicewise.data.notes import DataNotes
from slicewise.data.prepare import prepare
from slicewise.data.table import Choice, in_sorted_order
from slicewise.errors import InputError
from slicewise.summaries.moments import Moments


@dataclass(frozen=True)
class History:
    """The columns, the account and the moments (predictors, then response) of the rows so far."""

    encoding: Encoding
    response: Term | None
    notes: DataNotes
    input_columns: tuple[str, ...]
    moments: Moments

    @classmethod
    def of(cls, data: Dataset, moments: Moments) -> "History":
        layout = data.layout
        return cls(layout.encoding, layout.response, data.notes, data.input_columns, moments)

    def joined_by(self, X: Any, y: Any, weights: Any, model: str) -> tuple[Dataset, Moments]:
        """The new batch with the account of all rows, and the earlier moments in its columns."""
        check_same_index(X, y, "y")
        check_same_index(X, weights, "sample_weight")
        table, terms = as_table(X, accept_sparse=True), self.encoding.terms
        if self.encoding.named != table.named:
            kinds = "a table with named columns" if self.encoding.named else "an array"
            raise InputError(f"The first batch was {kinds}, so every batch must be.")
        if not table.named and len(table.kinds) != len(terms):
            raise InputError(
                f"X has {len(table.kinds)} features, but {model} is expecting {len(terms)} "
                "features as input."
            )
        names = tuple(find_column(term.column, table.kinds) for term in terms)
        logged = tuple(name for name, term in zip(names, terms, strict=True) if term.log)
        data = prepare(replace(table, choice=Choice(names, (), logged)), y, weights)
        joint = tuple(map(_joint_term, terms, data.layout.encoding.terms))
        response = data.layout.response
        if response and self.response:
            if response.levels != self.response.levels:
                raise InputError(f"The response {response.column!r} has other classes than before.")
            response = replace(response, log=self.response.log)
        layout = replace(data.layout, encoding=Encoding(joint, table.named), response=response)
        notes = replace(
            self.notes,
            rows_read=self.notes.rows_read + data.notes.rows_read,
            rows_used=self.notes.rows_used + data.notes.rows_used,
            missing=dict(Counter(self.notes.missing) + Counter(data.notes.missing)),
        )
        data = replace(data, layout=layout, notes=notes, input_columns=self.input_columns)
        return data, _recoded(self.moments, terms, joint)


def _joint_term(earlier: Term, new: Term) -> Term:
    if earlier.levels is None and new.levels is None:
        return new
    if earlier.levels is None or new.levels is None:
        raise InputError(f"Column {new.column!r} holds text in one batch and numbers in another.")
    unseen = [level for level in new.levels if level not in earlier.levels]
    levels = in_sorted_order(pd.Index([*earlier.levels, *unseen])) if unseen else earlier.levels
    return replace(new, levels=tuple(levels))


def _recoded(moments: Moments, earlier: tuple[Term, ...], joint: tuple[Term, ...]) -> Moments:
    """The moments of the new dummies, which are affine functions of the earlier ones."""
    if [term.levels for term in earlier] == [term.levels for term in joint]:
        return moments
    columns = iter(np.eye(moments.means.shape[1] + 1))
    constant, rows = next(columns), []
    for before, after in zip(earlier, joint, strict=True):
        if before.levels is None or after.levels is None:
            rows.append(next(columns))
            continue
        dummies = {level: next(columns) for level in before.levels[1:]}
        dummies[before.levels[0]] = constant - sum(dummies.values())
        rows += [dummies.get(level, 0 * constant) for level in after.levels[1:]]
    affine = np.array([*rows, *columns])
    shift, linear = affine[:, 0], affine[:, 1:]
    return Moments(
        moments.counts, shift + moments.means @ linear.T, linear @ moments.scatters @ linear.T
    )
