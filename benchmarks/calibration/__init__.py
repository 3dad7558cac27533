"""Measure levels, coverage and accuracy by simulation.

Each module here has ``studies()``, which yields `Study` records.
"""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

HEADER = "| design | runs | figure | mean ± simulation error | band |\n" + "|---" * 5 + "|"
LAWS = ("gaussian", "heavy-tailed", "skewed", "mostly-zero")


@dataclass(frozen=True)
class Study:
    """`trial` draws one data set and returns its figures; NaN means that none was printed.

    The mean of each figure named in `bands` must lie in its band, give or take two simulation
    errors. Other figures stand beside them for comparison.
    """

    name: str
    trial: Callable[[np.random.Generator], Mapping[str, float]]
    runs: int
    bands: Mapping[str, tuple[float, float]] = field(default_factory=dict)


def draw(law, rng, shape):
    """Independent entries of variance 1 from one of `LAWS`."""
    if law == "heavy-tailed":
        return rng.standard_t(5, shape) * np.sqrt(3 / 5)
    if law == "skewed":
        return rng.exponential(size=shape) - 1
    values = rng.standard_normal(shape)
    return values * (rng.random(shape) < 0.1) / np.sqrt(0.1) if law == "mostly-zero" else values


def run(module, pattern, scale):
    with threadpool_limits(1):
        chosen = [study for study in module.studies() if pattern in study.name]
        return [met for study in chosen for met in _report(study, scale)]


def _report(study, scale):
    runs, seed = max(round(study.runs * scale), 2), zlib.crc32(study.name.encode())
    trials = [study.trial(np.random.default_rng([seed, run])) for run in range(runs)]
    for figure in trials[0]:
        values = np.array([trial[figure] for trial in trials], dtype=float)
        values = values[~np.isnan(values)]
        mean, error = values.mean(), values.std() / np.sqrt(len(values))
        band = ""
        if figure in study.bands:
            low, high = study.bands[figure]
            met = low - 2 * error <= mean <= high + 2 * error
            band = f"{low:g} to {high:g}" + ("" if met else " missed")
            yield met
        row = f"| {study.name} | {len(values)} | {figure} | {mean:.4g} ± {error:.2g} | {band} |"
        print(row, flush=True)
