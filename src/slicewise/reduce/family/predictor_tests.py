"""Which predictors, or groups of them, a response depends on through any link."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from slicewise.data.calls import recorded
from slicewise.data.dataset import Dataset
from slicewise.data.loop import on_all_cores
from slicewise.data.names import counted, find_columns, listing
from slicewise.data.notes import DataNotes
from slicewise.data.prepare import prepare
from slicewise.errors import InputError, check_choice, check_count
from slicewise.findings import Displayed, Exhibit, Findings
from slicewise.pvalues import holm
from slicewise.reduce.design import INDEPENDENT
from slicewise.reduce.dimension import LEVEL
from slicewise.reduce.family.classical import save_coordinate_test, sir_coordinate_test
from slicewise.reduce.family.coordinates import ConditionalTest
from slicewise.reduce.family.remainder import in_own_order
from slicewise.reduce.problem import Problem, label_roles, pose
from slicewise.reduce.selection import slices_of
from slicewise.reduce.slicing import check_varies
from slicewise.summaries.order import SortedValues
from slicewise.summaries.sampling import sample, seed_from

_PUBLISHED = {"sir": sir_coordinate_test, "save": save_coordinate_test}
_COLUMNS = ["predictor", "columns", "statistic", "df", "pvalue"] + [
    f"{kind}_pvalue" for kind in ("adjusted", "trend", "spread", "normal")
]
# Rows × slices × columns of the largest group.
_MOST_CELLS = 20_000_000
_NOTES = {
    "auto": "The p-value joins two tests: of a trend, and of a spread that changes with the "
    "response, as in a U-shaped link.",
    "sir": "Cook's test sees trends only, and assumes that the predictors are linearly related. "
    "The normal p-value assumes a constant spread too.",
    "save": "Shao, Cook and Weisberg's test assumes that the tested columns have the same spread "
    "wherever the others lie. The normal p-value assumes normal predictors.",
}


@dataclass(frozen=True)
class PredictorTest(Displayed):
    """The result of `predictor_test`.

    Attributes
    ----------
    table : DataFrame
        One row per hypothesis: its `predictor`, the number of `columns` tested, the `statistic`
        and the `pvalue`. `adjusted_pvalue` allows for the number of rows (Holm). The default
        method adds `trend_pvalue`, to which the statistic belongs, and `spread_pvalue`; the others
        add `normal_pvalue`. A predictor that was left out, as constant or redundant, has NaN.
    response_name, method, n_slices, n_rows, data_notes
        What was tested, and on what.
    """

    table: pd.DataFrame
    response_name: str
    method: str
    n_slices: int
    n_rows: int
    data_notes: DataNotes

    @property
    def pvalues(self) -> pd.Series:
        """The p-values by predictor."""
        return self.table.set_index("predictor")["pvalue"]

    def summary(self) -> Findings:
        """The predictors that matter in words, with all tests."""
        table, response = self.table.sort_values("pvalue", kind="stable"), self.response_name
        clear = table["adjusted_pvalue"] <= LEVEL
        doubtful = table["predictor"][(table["pvalue"] <= LEVEL) & ~clear]
        found = listing(table["predictor"][clear])
        headline = (
            f"With the other columns held fixed, {response} depends on {found}."
            if found
            else f"With the other columns held fixed, no tested one clearly bears on {response}."
        )
        if len(doubtful):
            headline += (
                f" The evidence for {listing(doubtful)} passes 5% alone, but not as one of "
                f"{table['pvalue'].count()} tests."
            )
        note = f"{_NOTES[self.method]} The adjusted p-value allows for the number of tests."
        shown = table.rename(columns=lambda name: name.replace("_pvalue", " p"))
        shown = shown.rename(columns={"pvalue": "p-value"}).reset_index(drop=True)
        exhibit = Exhibit("Tests of predictors", shown, note)
        notes = self.data_notes.sentences()
        return Findings(f"Predictors of {response}", headline, (), (exhibit,), notes)


@recorded
def predictor_test(
    X: Any,
    y: Any,
    predictors: Any = None,
    *,
    method: str = "auto",
    n_slices: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    absorb: Any = None,
    weight_kind: str = "auto",
    normal_scores: bool = False,
    random_state: Any = 0,
) -> PredictorTest:
    """Test whether a response depends on some predictors, given the others, through any link.

    Parameters
    ----------
    X, y, sample_weight, groups, absorb
        As in `SIR.fit`.
    predictors : list or dict, optional
        The hypotheses. Each is a column's name or position, a list of those, or text such as
        ``"a,b"``, ``"a:d"`` or ``"wage_*"``. A dict names them. By default each column is tested
        alone, a categorical one with all its dummies.
    method : "auto", "sir" or "save"
        The default sees trends and symmetric links, and assumes no law for the predictors. The
        others are the published tests, as in R's dr, for independent rows.
    n_slices : int, optional
        By default 10, or 5 for "save". A categorical response is its own slices.
    weight_kind, normal_scores
        As in `SIR`.
    random_state : int
        The seed of the sample on which a table of more than 200,000 rows is tested.

    Returns
    -------
    PredictorTest
    """
    if y is None:
        raise InputError("predictor_test needs the response y.")
    data = prepare(X, y, sample_weight, labels=label_roles(groups, absorb))
    problem = pose(data, weight_kind=weight_kind, normal_scores=normal_scores)
    return examine_predictors(problem, predictors, method, n_slices, random_state)


def examine_predictors(
    problem: Problem,
    predictors: Any = None,
    method: str = "auto",
    n_slices: int | None = None,
    random_state: Any = 0,
) -> PredictorTest:
    """`predictor_test` for rows that are already prepared."""
    check_choice("method", method, ("auto", *_PUBLISHED))
    n_slices = (5 if method == "save" else 10) if n_slices is None else n_slices
    check_count("n_slices", n_slices, least=2)
    if method != "auto" and problem.design != INDEPENDENT:
        raise InputError(
            f"method={method!r} allows for no clusters or sampling weights; 'auto' does."
        )
    problem.check_long()
    data, seed = problem.data, seed_from(random_state)
    hypotheses = _hypotheses(data, predictors)
    cells = len(data.classes or range(n_slices)) * max(1, *map(len, hypotheses.values()))
    size = min(problem.sample_size, max(_MOST_CELLS // cells, 5_000))
    rows = in_own_order(sample(data, size, seed), problem.design)
    order = SortedValues.of(rows.y, rows.block.weights)
    check_varies(order, data)
    slices = slices_of(order, n_slices, data.classes is not None)
    published = _PUBLISHED.get(method)
    test = partial(published, rows, slices) if published else ConditionalTest(rows, slices, seed)

    def tested(name: str) -> dict[str, Any]:
        columns = np.intersect1d(hypotheses[name], rows.whitening.kept)
        record = {"predictor": name, "columns": len(columns), "statistic": np.nan, "pvalue": np.nan}
        if not len(columns):
            return record
        directions = rows.whitening.matrix[columns] * rows.whitening.scale[columns, None]
        return record | test(np.linalg.qr(directions.T)[0])

    table = pd.DataFrame(on_all_cores(tested, hypotheses))
    table["adjusted_pvalue"] = holm(table["pvalue"].to_numpy(float))
    table = table[[name for name in _COLUMNS if name in table]]
    notes = data.notes.leaving_out(
        {**rows.whitening.left_out(data.feature_names), **data.notes.left_out}
    )
    if data.n_rows > size:
        notes = notes.remarking(f"The tests use a sample of {counted(len(rows.z), 'row')}.")
    return PredictorTest(table, data.response_name, method, len(slices), data.n_rows, notes)


def _hypotheses(data: Dataset, predictors: Any) -> dict[str, list[int]]:
    """The positions in the matrix that each hypothesis covers."""
    encoding = data.layout.encoding
    positions: dict[str, list[int]] = {name: [] for name in data.notes.left_out}
    for j, (column, name) in enumerate(
        zip(encoding.feature_columns, data.feature_names, strict=True)
    ):
        positions.setdefault(column, []).append(j)
        positions[name] = positions.get(name, [j])

    def names(item: Any) -> list[str]:
        if isinstance(item, Integral):
            if not 0 <= int(item) < len(data.input_columns):
                raise InputError(f"There is no column {item}: X has {len(data.input_columns)}.")
            item = data.input_columns[int(item)]
        if isinstance(item, str) or not isinstance(item, Iterable):
            return find_columns(str(item), positions)
        return [name for member in item for name in names(member)]

    if predictors is None:
        return {term.name: positions.get(term.column, []) for term in encoding.terms}
    if isinstance(predictors, Mapping):
        named = {str(label): names(item) for label, item in predictors.items()}
    else:
        items = [predictors] if isinstance(predictors, str | Integral) else predictors
        named = {listing(found): found for found in map(names, items)}
    if not named or not all(named.values()):
        raise InputError("predictors must name at least one column in each hypothesis.")
    return {label: [j for name in own for j in positions[name]] for label, own in named.items()}
