"""A further batch of rows for ``partial_fit``, read in the columns of the batches before it."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from slicewise.data.columns import in_sorted_order
from slicewise.data.dataset import Dataset
from slicewise.data.encoding import Encoding, Term
from slicewise.data.inputs import as_table, check_same_index
from slicewise.data.names import find_column
from slicewise.data.notes import DataNotes
from slicewise.data.prepare import prepare
from slicewise.data.table import Choice
from slicewise.errors import InputError


@dataclass(frozen=True)
class Batches:
    """The columns and the account of the rows so far. It holds no rows."""

    encoding: Encoding
    response: Term | None
    notes: DataNotes
    input_columns: tuple[str, ...]

    @classmethod
    def of(cls, data: Dataset) -> "Batches":
        return cls(data.layout.encoding, data.layout.response, data.notes, data.input_columns)

    def followed_by(
        self,
        X: Any,
        y: Any,
        weights: Any,
        model: str,
        labels: Any = None,
        *,
        accept_sparse: bool = False,
    ) -> Dataset:
        """The new batch's rows, with notes that count all batches.

        Its categories and classes are those of all batches, so new ones may renumber the others.
        """
        for role, vector in {"y": y, "sample_weight": weights, **(labels or {})}.items():
            check_same_index(X, vector, role)
        terms, known = self.encoding.terms, self.encoding.known
        if known and self.response:
            known[self.response.column] = self.response.labels
        table = as_table(X, accept_sparse=accept_sparse, known=known)
        if self.encoding.named != table.named:
            kinds = "a table with named columns" if self.encoding.named else "an array"
            raise InputError(f"The first batch was {kinds}, so every batch must be.")
        if not table.named:
            self.encoding.check_width(len(table.kinds), model)
        names = tuple(find_column(term.column, table.kinds) for term in terms)
        data = prepare(replace(table, choice=Choice(names)), y, weights, labels=labels)
        joint = tuple(map(_joint_term, terms, data.layout.encoding.terms))
        response = data.layout.response
        if response and self.response:
            response = _joint_term(self.response, response)
        layout = replace(data.layout, encoding=Encoding(joint, table.named), response=response)
        notes = replace(
            self.notes,
            rows_read=self.notes.rows_read + data.notes.rows_read,
            rows_used=self.notes.rows_used + data.notes.rows_used,
            missing=dict(Counter(self.notes.missing) + Counter(data.notes.missing)),
        )
        return replace(data, layout=layout, notes=notes, input_columns=self.input_columns)


def _joint_term(earlier: Term, new: Term) -> Term:
    if earlier.levels is None and new.levels is None:
        return replace(new, log=earlier.log)
    if earlier.levels is None or new.levels is None:
        raise InputError(f"Column {new.column!r} holds text in one batch and numbers in another.")
    known = set(earlier.levels)
    unseen = [level for level in new.levels if level not in known]
    levels = in_sorted_order(pd.Index([*earlier.levels, *unseen])) if unseen else earlier.levels
    return replace(new, levels=tuple(levels))
