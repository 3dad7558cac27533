"""Unemployment, wages and crime detection in Polish regions, after Kosiorowski et al. (2014).

Usage: python examples/density_layers.py SUBREGIONS.csv POWIATS.csv FOLDER

Both files are panels from the Local Data Bank of Statistics Poland (GUS), with one row per region
and year. The first needs year, unemployment_rate and mean_wage; the second year,
unemployment_rate and detection_rate. Tables are printed, and pictures and pages go into FOLDER.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import slicewise as sw
from slicewise.report import write_plot
from slicewise.report.plots.density.binned import plot_contours
from slicewise.report.plots.density.layers import plot_layer

BINS = (3, 5, 10, 20, 40)
REPLACED, REPEATS = 0.05, 10


def bounds_of(rows):
    return {name: (0, 100 if name.endswith("_rate") else None) for name in rows if name != "year"}


def modes_by_bins(rows, picture):
    """Simonoff's estimator on ever more bins, beside the default."""
    options = {f"{bins} bins": {"method": "simonoff", "bins": bins} for bins in BINS}
    figure, table = Figure((12, 7), layout="constrained"), []
    panels = figure.subplots(2, 3, sharex=True, sharey=True).flat
    for ax, (name, own) in zip(panels, {**options, "default": {}}.items(), strict=True):
        peaks = sw.BinnedDensity(bounds=bounds_of(rows), min_strength=0, **own).fit(rows)
        modes = sw.BinnedDensity(bounds=bounds_of(rows), **own).fit(rows).modes_
        plot_contours(peaks, ax=ax).set_title(name, loc="left", fontweight="bold")
        main = modes.iloc[0][rows.columns]
        table.append({"estimator": name, "peaks": len(peaks.modes_), "modes": len(modes), **main})
    figure.savefig(picture, dpi=110)
    return pd.DataFrame(table)


def spoiled(panel, one_year, rng):
    """5% of the rows replaced by a cluster that is high in both columns."""
    values = panel.drop(columns="year")
    order = rng.permutation(len(panel))
    if one_year:
        distance = (panel["year"] - panel["year"].median().round()).abs().to_numpy()
        order = order[np.argsort(distance[order], kind="stable")]
    chosen = order[: round(REPLACED * len(panel))]
    shape = (len(chosen), values.shape[1])
    values.iloc[chosen] = rng.normal(values.quantile(0.95), 0.15 * values.std(), shape)
    return values.assign(year=panel["year"])


def movement(before, after):
    """The angles between two fits' signed layers, and the total variation between squared ones."""
    grid = before.grid(100)
    areas = np.outer(*map(np.gradient, grid))
    old, new = (fit.evaluate(fit.contrasts_, *grid) for fit in (before, after))
    inner = [(a * b * areas).sum(axis=(1, 2)) for a, b in ((old, new), (old, old), (new, new))]
    angles = np.degrees(np.arccos(np.minimum(np.abs(inner[0]) / np.sqrt(inner[1] * inner[2]), 1)))
    old, new = (fit.evaluate(fit.squared_layers_, *grid) for fit in (before, after))
    moved = ((old - new).clip(min=0) * areas).sum(axis=(1, 2))
    return {"angle 1": angles[0], "angle 2": angles[1], "TV 1": moved[0], "TV 2": moved[1]}


def sensitivity(panel, picture):
    """How far the layers move when rows are replaced, in all years or in one."""
    figure, table = Figure((12, 7), layout="constrained"), []
    for panels, fit in zip(figure.subplots(2, 3), ("classical", "robust"), strict=True):

        def layers(rows, robust=fit == "robust"):
            return sw.DensityLayers(robust=robust, bounds=bounds_of(rows)).fit(rows, "year")

        shown = {"as published": (clean := layers(panel))}
        for where in ("all years", "one year"):
            rng = np.random.default_rng(0)
            fits = [layers(spoiled(panel, where == "one year", rng)) for _ in range(REPEATS)]
            table += [{"replaced in": where, "fit": fit, **movement(clean, own)} for own in fits]
            shown[f"5% replaced in {where}"] = fits[0]
        for ax, (name, model) in zip(panels, shown.items(), strict=True):
            plot_layer(model, 2, ax=ax).set_title(f"Layer 2, {fit}\n{name}", loc="left")
            ax.set(xlim=panels[0].get_xlim(), ylim=panels[0].get_ylim())
    figure.savefig(picture, dpi=110)
    return pd.DataFrame(table).groupby(["replaced in", "fit"]).mean().reset_index()


def study(path, second, year, folder):
    panel = sw.read(path)[["year", "unemployment_rate", second]].dropna()
    model = sw.DensityLayers(bounds=bounds_of(panel)).fit(panel, "year")
    print(model.summary(), end="\n\n")
    write_plot(model, folder / f"{path.stem}-layers.png")
    write_plot(model.components("unemployment_rate"), folder / f"{path.stem}-curves.png")
    sw.write_report(model, folder / f"{path.stem}-layers.html")
    rows = panel[panel["year"] == year].drop(columns="year")
    tables = {
        f"Modes in {year}": modes_by_bins(rows, folder / f"{path.stem}-modes.png"),
        "Movement of the layers": sensitivity(panel, folder / f"{path.stem}-replaced.png"),
    }
    for title, table in tables.items():
        print(title, table.round(2).to_string(index=False), sep="\n", end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("subregions", "powiats", "folder"):
        parser.add_argument(argument, type=Path)
    paths = parser.parse_args()
    paths.folder.mkdir(parents=True, exist_ok=True)
    study(paths.subregions, "mean_wage", 2006, paths.folder)
    study(paths.powiats, "detection_rate", 2019, paths.folder)
