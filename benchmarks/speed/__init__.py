"""Time features beside their fastest peers.

Each module here has ``races(scale)``, which yields `Race` records. Make inputs in a
`functools.cache`-d function or just before the yield: the first, untimed call warms them up.
"""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

HEADER = "| case | ours | peak memory | peer | peer's time | ratio | target |\n" + "|---" * 7 + "|"
SECONDS_PER_RACE, SECONDS_PER_TURN, MOST_ROUNDS = 3.0, 0.1, 6
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Race:
    name: str
    ours: Callable[[], object]
    peer_name: str = ""
    peer: Callable[[], object] | None = None
    target: float = 2.0


class Process:
    """A whole program as one side of a race."""

    def __init__(self, *words):
        self.words = [str(word) for word in words]

    def __call__(self):
        _output(self.words, stdout=subprocess.DEVNULL)

    def peak(self):
        """Resident bytes. A child inherits its parent's peak, so a small parent starts this one."""
        return 1024 * int(_output([sys.executable, "-c", _MEASURED, *self.words]))


def _output(words, stdout=subprocess.PIPE):
    done = subprocess.run(words, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def command(*words):
    return Process(sys.executable, "-m", "slicewise", *words)


def script(code):
    return Process(sys.executable, "-c", code)


def run(module, pattern, scale):
    return [_report(race) for race in module.races(scale) if pattern in race.name]


def _report(race):
    peak = peak_bytes(race.ours)
    times = _best_times([race.ours, *filter(None, [race.peer])])
    row = f"| {race.name} | {duration(times[0])} | {peak / 1e6:,.0f} MB |"
    if race.peer is None:
        print(row, "| | | |", flush=True)
        return True
    ratio = times[1] / times[0]
    verdict = f"{race.target:g}×" + ("" if ratio >= race.target else " missed")
    print(row, f"{race.peer_name} | {duration(times[1])} | {ratio:.1f}× | {verdict} |", flush=True)
    return ratio >= race.target


def peak_bytes(side):
    """Resident memory for a program; for a call, the memory allocated beyond its input."""
    if isinstance(side, Process):
        return side.peak()
    side()
    tracemalloc.start()
    side()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _best_times(sides):
    """The best time of each side. Sides take turns, so that both meet the same machine."""
    best, began = [float("inf")] * len(sides), time.perf_counter()
    for rounds in range(MOST_ROUNDS):
        spent = time.perf_counter() - began
        if spent > SECONDS_PER_RACE * (1 if rounds >= 2 else 5):
            break
        for position, side in enumerate(sides):
            # BLAS's threads spin for a moment after a call, at the other side's expense.
            time.sleep(0.15)
            # A quick call is repeated, or it would be timed on caches that the pause left cold.
            turn = time.perf_counter()
            while (start := time.perf_counter()) < turn + SECONDS_PER_TURN:
                side()
                best[position] = min(best[position], time.perf_counter() - start)
    return best


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
