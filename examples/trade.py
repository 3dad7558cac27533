"""Which countries trade more with each other than their sizes explain?

    python examples/trade.py trade.csv [report.html]

The file holds exports in million US dollars, with an exporter to a row and an importer to a column:
CEPII's gravity data, from Head, Mayer and Ries (2010).
"""

import sys

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import slicewise as sw


def blocs(residuals: pd.DataFrame, least: float = 1.5) -> list[list[str]]:
    """Groups whose members' flows to each other have a mean residual of `least` or more."""
    scores = residuals.fillna(0).to_numpy()
    affinity = (scores + scores.T) / 2
    tree = linkage(squareform(affinity.max() - affinity, checks=False), "average")
    groups = fcluster(tree, affinity.max() - least, "distance")
    members = (list(residuals.index[groups == group]) for group in np.unique(groups))
    return sorted((bloc for bloc in members if len(bloc) >= 5), key=len, reverse=True)


def main(path: str, report: str | None = None) -> None:
    flows = sw.read(path).set_index("exporter").rename_axis(columns="importer")

    # No country exports to itself, so the diagonal is no part of the model.
    fit = sw.fit_table(flows, "quasi-independence")
    print(fit.summary())

    in_thousands = sw.fit_table(flows * 1000, "quasi-independence")
    same = np.array_equal(in_thousands.outliers, fit.outliers)
    print(f"\nIn thousands of dollars the flags are {'the same' if same else 'different'}.")

    # Neighbours are too many to be outliers: they are part of the scatter, and its upper end.
    print("\nFlows furthest above the fit")
    largest = fit.to_frame().nlargest(10, "residual").drop(columns="outlier")
    print(largest.to_string(index=False, float_format="{:,.1f}".format))

    print("\nBlocs, from the residuals alone")
    for bloc in blocs(pd.DataFrame(fit.residuals, flows.index, flows.columns)):
        print(" ", " ".join(bloc))

    if report:
        sw.write_report(fit, report)


if __name__ == "__main__":
    main(*sys.argv[1:])
