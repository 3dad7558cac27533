"""Time every race of `benchmarks.speed` alone, at its usual size and at ten times that."""

import time
from itertools import groupby
from operator import attrgetter

from benchmarks.speed import duration, peak_bytes

HEADER = (
    "| case | time | at ten times | growth | peak memory | at ten times | target |\n"
    + "|---" * 7
    + "|"
)
# Twice the growth of the rows: a table that leaves the processor's caches costs more per row.
FACTOR, MOST_GROWTH = 10, 20


def run(module, pattern, scale):
    """A module whose usual cases are already very large sets ``GROWTH_SCALE``."""
    scale *= getattr(module, "GROWTH_SCALE", 1)
    usual = [pattern in race.name and _measure(race) for race in _distinct(module, scale)]
    larger = zip(usual, _distinct(module, FACTOR * scale), strict=True)
    return [_report(before, _measure(race)) for before, race in larger if before]


def _distinct(module, scale):
    """Each case once, though it may race several peers in a row."""
    return (next(races) for _, races in groupby(module.races(scale), attrgetter("name")))


def _measure(race):
    peak = peak_bytes(race.ours)
    start = time.perf_counter()
    race.ours()
    return race.name, time.perf_counter() - start, peak


def _report(usual, larger):
    (name, seconds, peak), (_, more_seconds, more_peak) = usual, larger
    growth = more_seconds / seconds
    met = growth <= MOST_GROWTH and more_peak <= MOST_GROWTH * max(peak, 1e6)
    print(
        f"| {name} | {duration(seconds)} | {duration(more_seconds)} | {growth:.1f}× |",
        f"{peak / 1e6:,.0f} MB | {more_peak / 1e6:,.0f} MB |",
        f"{MOST_GROWTH}×{'' if met else ' missed'} |",
        flush=True,
    )
    return met
