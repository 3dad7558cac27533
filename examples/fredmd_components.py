"""Do the sparse components of the US economy's monthly series match their official groups?

    python examples/fredmd_components.py fredmd.csv fredmd_groups.csv

The data are FRED-MD (McCracken and Ng 2016, Federal Reserve Bank of St. Louis). The first file
has `date` and one column per series, made stationary. The second has `series` and `group`.
"""

import argparse

import pandas as pd

import slicewise as sw
from slicewise.findings import Exhibit


def beside_groups(model, groups):
    """For each component, the group that holds most of its squared loadings."""
    loadings = pd.DataFrame(model.components_.T, model.feature_names_)
    weights = (loadings**2).groupby(groups).sum()
    return pd.DataFrame(
        {
            "component": loadings.columns + 1,
            "variance": model.explained_variance_ratio_,
            "series": (loadings != 0).sum(),
            "main group": weights.idxmax(),
            "its weight": weights.max(),
            "largest loading": loadings.abs().idxmax(),
        }
    )


def main(data_path, groups_path):
    months = sw.read(data_path)
    groups = sw.read(groups_path).set_index("series")["group"].astype(str)
    robust = sw.SparseComponents(6, bound=3, robust=True)
    models = {
        "Sparse components, bound 3": sw.SparseComponents(6, bound=3),
        "Ordinary components": sw.SparseComponents(6, bound=months.shape[1] ** 0.5),
        "Robust sparse components, bound 3": robust,
    }
    for title, model in models.items():
        table = beside_groups(model.fit(months), groups)
        note = f"Together they explain {table['variance'].sum():.1%} of the variance."
        print(Exhibit(title, table, note), end="\n\n")
    years = months["date"].dt.year[robust.outlier_map(months)["dropped"]].value_counts()
    worst = ", ".join(f"{year} ({count})" for year, count in years.head(6).items())
    print(f"The robust fit drops {robust.n_outliers_} of {len(months)} months, most in {worst}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_path")
    parser.add_argument("groups_path")
    main(**vars(parser.parse_args()))
