"""What a saved model says about the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from slicewise.arrays import Bools, Floats
from slicewise.data.apply import needed_column
from slicewise.data.columns import Column, as_column, kind_of
from slicewise.data.encoding import Term
from slicewise.data.names import counted, find_columns, listing
from slicewise.data.parts import Part
from slicewise.data.scoring import r_squared
from slicewise.data.table import Table, with_labels
from slicewise.errors import InputError
from slicewise.findings import Displayed, Exhibit, Findings, format_value
from slicewise.storage.saved import SavedModel


@dataclass(frozen=True)
class Accuracy:
    """Predictions against the `n_rows` rows that have the response too."""

    n_rows: int
    r2: float
    rmse: float
    mean_error: float
    coverage: float | None


@dataclass(frozen=True, repr=False)
class Predictions(Displayed):
    """Predictions or, from a model that makes none, scores. Incomplete rows have NaN.

    Robust components give each row's `excess` under their `rule`: above 1, the row is outlying.
    """

    kind: str
    target: str | None
    n_rows: int
    labels: pd.DataFrame
    notes: tuple[str, ...]
    logged: bool = False
    scores: Floats | None = None
    rule: str | None = None
    excess: Floats | None = None
    prediction: Floats | None = None
    level: float | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    observed: Floats | None = None
    accuracy: Accuracy | None = None

    def values(self) -> pd.DataFrame:
        if self.scores is not None:
            return pd.DataFrame(self.scores).rename(columns=lambda j: f"score_{j + 1}")
        columns = {name: getattr(self, name) for name in ("prediction", "lower", "upper")}
        frame = pd.DataFrame({name: each for name, each in columns.items() if each is not None})
        # A pipe carries no summary, so the heading itself must show the scale.
        return frame.add_prefix("log_") if self.logged else frame

    def to_frame(self) -> pd.DataFrame:
        """One row for each of the table's, in its order: the labels, then the values."""
        values = self.values()
        if self.excess is not None:
            outlying = pd.arrays.BooleanArray(self.excess > 1, np.isnan(self.excess))
            values = values.assign(outlying=outlying, excess=self.excess)
        return with_labels(self.labels, values)

    def summary(self) -> Findings:
        done = f"{self.n_rows:,} of {counted(len(self.labels), 'row')}"
        if self.prediction is None:
            noun, headline = "Scores", f"Scored {done}."
        else:
            noun, headline = "Predictions", f"Predicted {self.target} for {done}."
        title = f"{noun} from a saved {self.kind} model"
        details = [self._accuracy_in_words(self.accuracy)] if self.accuracy else []
        if self.excess is not None:
            outlying = counted(int(np.sum(self.excess > 1)), "outlying row")
            details.append(f"The fit's {self.rule} rule finds {outlying}.")
        ends = f"Lower and upper bound a {100 * self.level:g}% interval." if self.level else ""
        rows = Exhibit(noun, self.to_frame(), ends, rows=10)
        return Findings(title, " ".join([headline, *details]), (), (rows,), self.notes)

    def _accuracy_in_words(self, found: Accuracy) -> str:
        r2 = f" (R² {found.r2:.2f})" if np.isfinite(found.r2) else ""
        words = (
            f"Against the {counted(found.n_rows, 'observed value')}, the root mean squared error "
            f"is {format_value(found.rmse)}{r2}"
        )
        if found.coverage is None:
            return f"{words}."
        return f"{words}, and {found.coverage:.0%} lie within their intervals."


def predict_rows(
    model: SavedModel, table: Table, level: float | None = None, labels: Sequence[str] = ()
) -> Predictions:
    """Apply `model` to each row, with intervals of coverage `level`, and copy the `labels`."""
    names = find_columns(labels, table.kinds) if labels else _label_columns(model, table)
    table.check_gathering(len(names) + 4)
    known, unseen = _without_unusable(model, table)
    values = _predictions(model, known, level) if model.offers("predict") else _scores(model, known)
    first = values["prediction"] if "prediction" in values else values["scores"][:, 0]
    notes, empty = list(table.notes), int(np.isnan(first).sum())
    if unseen and empty == table.n_rows:
        raise InputError(f"The model fits no row of this table. {' '.join(unseen)}")
    if empty:
        why = "a predictor's value" + " that the model can use" * bool(unseen)
        notes += [f"Left {counted(empty, 'row')} empty, for want of {why}.", *unseen]
    notes += _without_signal(model) if "prediction" in values else []
    notes.append(f"The model was fitted to {counted(model.n_rows_, 'row')}.")
    return Predictions(
        kind=model.kind,
        target=model.response_term_ and model.response_name_,
        n_rows=table.n_rows - empty,
        labels=pd.concat(table.each(partial(_labels, names)), ignore_index=True),
        notes=tuple(notes),
        logged="prediction" in values and model.response_term_.log,
        rule=model.rule_ if "excess" in values else None,
        level=level,
        accuracy=_accuracy(**values) if "observed" in values else None,
        **values,
    )


def _without_unusable(model: SavedModel, table: Table) -> tuple[Table, list[str]]:
    """The table with a missing value for each new category or impossible logarithm, and notes."""
    if not (model.encoding_.named and table.named):
        return table, []
    blanked, notes = {}, []
    for term in model.encoding_.terms:
        name = needed_column(term.column, table)
        if term.levels is None and not (term.log and table.kinds[name] == "number"):
            continue
        if table.summarise(partial(_count_unusable, term, name)):
            column = table.to_frame([name])[name]
            unusable = _is_unusable(term, as_column(column))
            blanked[name] = as_column(column.mask(unusable))
            why = "has no logarithm" if term.log else "is new to the model"
            values = listing(map(repr, column[unusable].unique().tolist()))
            notes.append(f"In {counted(unusable.sum(), 'row')}, {name} {why}: {values}.")
    return table.widened(blanked) if blanked else table, notes


def _is_unusable(term: Term, column: Column) -> Bools:
    return column <= 0 if term.log else term.is_unknown(column)


def _count_unusable(term: Term, name: str, part: Part) -> int:
    return int(_is_unusable(term, part.read([name])[name]).sum())


def _without_signal(model: SavedModel) -> list[str]:
    """A note if no predictor moves the predictions."""
    is_linear = model.kind == "SparseRegression"
    if model.coef_.any() if is_linear else len(model.predictor_.response.link.slopes):
        return []
    found = "selected no column" if is_linear else "found no direction for the mean"
    rest = " but for its fixed effects" * any(term.coded for term in model.encoding_.terms)
    return [f"The model {found}, so every row gets the same prediction{rest}."]


def _scores(model: SavedModel, table: Table) -> dict[str, Floats]:
    if len(model.components_) == 0:
        raise InputError(f"This {model.kind} model found no direction, so it has no scores.")
    excess = {"excess": model.apply("excess", table)} if model.offers("excess") else {}
    return {"scores": model.apply("transform", table), **excess}


def _predictions(model: SavedModel, table: Table, level: float | None) -> dict[str, Floats]:
    values = {"prediction": model.apply("predict", table)}
    if level is not None:
        values["lower"], values["upper"] = model.apply("predict_interval", table, level=level).T
    term = model.response_term_
    if model.encoding_.named and term.column in table.kinds:
        column = table.to_frame([term.column])[term.column]
        if term.levels is not None:
            codes = pd.Index(term.levels).get_indexer(column)
            values["observed"] = np.where(codes < 0, np.nan, codes)
        elif table.kinds[term.column] == "number":
            numbers = column.to_numpy(float)
            # A response that cannot be compared, such as a placeholder 0, must not stop the rest.
            with np.errstate(divide="ignore", invalid="ignore"):
                numbers = np.log(numbers) if term.log else numbers
            values["observed"] = np.where(np.isfinite(numbers), numbers, np.nan)
    return values


def _accuracy(
    prediction: Floats, observed: Floats, lower: Floats | None = None, upper: Floats | None = None
) -> Accuracy | None:
    both = ~np.isnan(prediction + observed)
    if not both.any():
        return None
    errors = (observed - prediction)[both]
    mean_square, coverage = float(np.mean(errors**2)), None
    if lower is not None and upper is not None:
        coverage = float(np.mean(((lower <= observed) & (observed <= upper))[both]))
    r2 = r_squared(observed[both], errors)
    return Accuracy(len(errors), r2, mean_square**0.5, float(errors.mean()), coverage)


def _labels(names: Sequence[str], part: Part) -> pd.DataFrame:
    if not names:
        return pd.DataFrame({"row": part.offset + 1 + np.arange(part.n_rows)})
    # As plain text, since uniting the parts' categories would cost more than the predictions.
    return pd.DataFrame(
        {
            name: column.categories.array.take(column.codes, allow_fill=True)
            if kind_of(column) == "text"
            else column
            for name, column in part.read(names).items()
        }
    )


def _label_columns(model: SavedModel, table: Table) -> list[str]:
    """Fixed effects and, of the columns that are not predictors, text, dates and the first."""
    if not model.encoding_.named:
        return []
    absorbed = {needed_column(term.column, table): term.coded for term in model.encoding_.terms}
    return [
        name
        for position, (name, kind) in enumerate(table.kinds.items())
        if absorbed.get(name, position == 0 or kind != "number")
    ]
