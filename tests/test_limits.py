"""docs/limits.md states the limits that the code has."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from slicewise.density.smoothers import MAX_PAIRS

PAGE = Path(__file__).resolve().parents[1] / "docs/limits.md"
ROWS = re.findall(
    r"^\|[^|]*\| ([^|]+) \| (?:At least )?([\d,]+) ?(\w*) ?\|", PAGE.read_text("utf-8"), re.M
)
UNITS = {"": 1, "MiB": 2**20, "GiB": 2**30}
# The words with which a row starts, and its constant.
CONSTANTS = {
    "A line of text": "data.files.chunks:LONGEST_ROW_BYTES",
    "Categories that become": "data.screening:MAX_DUMMIES",
    "Categories of a named": "data.survey:MAX_LEVELS",
    "One set of cross-products": "summaries.moments:MAX_SUMMARY_BYTES",
    "Streamed rows": "data.table:MAX_GATHERED_BYTES",
    "Directions of the link": "reduce.regression.search:MOST_DIRECTIONS",
    "Columns used without": "reduce.methods:MOST_DENSE_COLUMNS",
    "Rows that fit the link": "reduce.problem:_SAMPLE_ROWS",
    "Rows for a held-out": "reduce.regression.held_out:FEWEST_ROWS",
    "Clusters in which": "reduce.problem:FEWEST_SPANNED",
    "Clusters, for": "reduce.design:FEWEST_CLUSTERS",
    "Cells in which a repeating": "reduce.clusters:_MOST_CELLS",
    "Rows at a dummy": "reduce.whitening:FEWEST_IN_LEVEL",
    "Dimensions tested": "reduce.dimension:MOST_TESTED",
    "Columns for `element": "reduce.matrix:MOST_COLUMNS",
    "Directions counted": "reduce.family.remainder:MOST_DIMENSIONS",
    "Rows in their test": "reduce.family.remainder:MOST_TEST_ROWS",
    "Levels of `PartialSIR`": "reduce.family.partial_sir:MOST_LEVELS",
    "Columns chosen": "reduce.selection:MOST_COLUMNS",
    "Components chosen": "sparse.covariance:MOST_AUTOMATIC_COMPONENTS",
    "Rows that set the robust": "sparse.spread:MOST_RULE_ROWS",
    "Usable rows of a series": "dependence.evidence:FEWEST_ROWS",
    "Periods of a panel": "dependence.panel:MOST_PERIODS",
    "Lags in a scan": "dependence.independence:MOST_LAGS",
    "Cells of a streamed": "dependence.rows:MAX_HELD_CELLS",
    "Columns of a density": "density.estimate:MAX_DIMENSIONS",
    "Columns fitted by splines": "density.estimate:MAX_SPLINE_DIMENSIONS",
    "Cells of the bins": "summaries.bins:MAX_CELLS",
    "Axes for": "density.smoothers:MAX_PENALISED_AXES",
    'Cells × longest axis for `"ordered"`': MAX_PAIRS["ordered"],
    'Cells × longest axis for `"local"`': MAX_PAIRS["local"],
    "Splines of a curve": "density.functional:MAX_SPLINES",
    "Splines × points": "summaries.bins:MAX_CELLS",
    "Columns of `DensityLayers`": "density.layers:MAX_COLUMNS",
    "Layers × periods": "density.layers:MAX_LAYER_CELLS",
    "Rows in a period": "density.layers:FEWEST_ROWS",
    "Cells of a table": "tables.cells:MAX_CELLS",
    "Entries of all fitted": "tables.design:MAX_PARAMETERS",
    "Those entries": "tables.design:MAX_CROSS_PRODUCTS",
    "Cells for least median": "tables.searched:MOST_CELLS_FOR_TRIMMED",
    "Cells for the deepest": "tables.searched:MOST_CELLS_FOR_DEEPEST",
    "Further rows": "report.page:MOST_FURTHER_ROWS",
}


@pytest.mark.parametrize(("start", "constant"), CONSTANTS.items(), ids=list(CONSTANTS))
def test_a_stated_limit_is_the_codes(start, constant):
    [(number, unit)] = [row[1:] for row in ROWS if row[0].startswith(start)]
    value = resolve_name(f"slicewise.{constant}") if isinstance(constant, str) else constant
    assert int(number.replace(",", "")) * UNITS[unit] == value


def test_every_stated_number_is_checked():
    assert [row[0] for row in ROWS if not row[0].startswith(tuple(CONSTANTS))] == []
