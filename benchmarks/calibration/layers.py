"""Accuracy of functional principal components and of layers, and false claims of change."""

from functools import partial

import numpy as np

from benchmarks.calibration import LAWS, Study, draw
from slicewise import DensityLayers, FunctionalPCA
from slicewise.density.describe_layers import MOSTLY_NOISE

GRID = np.linspace(0, 1, 101)
WAVES = np.sqrt(2) * np.sin(2 * np.pi * np.outer([1, 2, 3], GRID))
BUMP = np.cos(np.pi * (GRID - 0.3) / 0.2) ** 2 * (np.abs(GRID - 0.3) < 0.1)
PERIODS = np.arange(8)


def angle(model, truth):
    first = model.components_[0]
    return np.degrees(np.arccos(abs(first @ truth) / np.sqrt(first @ first * (truth @ truth))))


def robust_trial(outliers, rng):
    curves = rng.normal(0, [2, 1], (40, 2)) @ WAVES[:2] + rng.normal(0, 0.2, (40, 101))
    curves[:outliers] += 15 * WAVES[2]
    classical, robust = (FunctionalPCA(n_basis=23, robust=r).fit(curves) for r in (False, True))
    return {
        "classical angle": angle(classical, WAVES[0]),
        "robust angle": angle(robust, WAVES[0]),
        "curves flagged": robust.n_outliers_,
    }


def sparse_trial(rng):
    curves = rng.normal(0, 2, (40, 1)) * BUMP + rng.standard_normal((40, 101))
    classical, sparse = (FunctionalPCA(1, n_basis=23, sparse=s).fit(curves) for s in (False, True))
    return {
        "classical angle": angle(classical, BUMP),
        "sparse angle": angle(sparse, BUMP),
        "zero where it should be": (sparse.components_[0, np.abs(GRID - 0.3) > 0.205] == 0).mean(),
    }


def panel(design, rows, rng):
    """Eight normal samples whose mean shifts, or whose correlation turns."""
    period = np.repeat(PERIODS, rows)
    time, (u, v) = period / 7, rng.standard_normal((2, len(period)))
    correlation = 0.5 if design == "shift" else 1.2 * time - 0.6
    x = np.column_stack([u, correlation * u + np.sqrt(1 - correlation**2) * v])
    return x + (design == "shift") * np.column_stack([2 * time - 1, 0.5 - time]), period


def layers_trial(design, rows, rng):
    model = DensityLayers(7).fit(*panel(design, rows, rng))
    shares = model.explained_ratio_.cumsum()
    return {
        "share of 1": shares[0],
        "share of 2": shares[1],
        "share of 7": shares[6],
        "correlation with time": np.corrcoef(model.scores_["layer1"], PERIODS)[0, 1],
        "noise share": model.noise_share_,
        "claims change": model.noise_share_ <= MOSTLY_NOISE,
    }


def unchanged_trial(law, rows, rng):
    model = DensityLayers().fit(draw(law, rng, (8 * rows, 2)), np.repeat(PERIODS, rows))
    return {"noise share": model.noise_share_, "claims change": model.noise_share_ <= MOSTLY_NOISE}


def studies():
    for outliers in (0, 4):
        trial = partial(robust_trial, outliers)
        yield Study(f"curves, {outliers} outliers", trial, 200, {"robust angle": (0, 12)})
    bands = {"sparse angle": (0, 9), "zero where it should be": (0.9, 1)}
    yield Study("curves, one bump", sparse_trial, 50, bands)
    bands = {"share of 1": (0.8, 1), "share of 7": (0.99, 1), "correlation with time": (0.98, 1)}
    for design in ("shift", "turn"):
        for rows in (66, 2000):
            trial = partial(layers_trial, design, rows)
            yield Study(f"layers, {design}, n = {rows}", trial, 20, bands if rows > 66 else {})
    for law in LAWS:
        for rows in (66, 1000):
            trial = partial(unchanged_trial, law, rows)
            yield Study(f"no change, {law}, n = {rows}", trial, 60, {"claims change": (0, 0.05)})
