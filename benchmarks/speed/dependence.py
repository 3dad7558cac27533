"""Canonical correlation, with its tests and count of pairs, beside peers that only fit."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from cca_zoo.linear import CCA, RidgeCCA
from pyarrow.parquet import ParquetWriter
from statsmodels.multivariate.cancorr import CanCorr

from benchmarks import SHARED
from benchmarks.speed import Race, command, script
from slicewise import CanonicalCorrelation, independence_test, read, scan_lags
from slicewise.datasets.series import economy, linked

FRED = SHARED / "data/tidy/fredmd.csv"
PEER_SCRIPT = """
import pandas as pd
from statsmodels.multivariate.cancorr import CanCorr
frame = pd.read_{format}({path!r})
print(CanCorr(frame.filter(like="output"), frame.filter(like="input")).corr_test().stats)
"""


def blocks(n, p, q, draw=None):
    draw = draw or np.random.default_rng(0).standard_normal
    x = draw((int(n), p))
    return x, linked(x, draw((int(n), q)), [0.8, 0.7, 0.6])


def ours(x, y, rows="independent"):
    return lambda: CanonicalCorrelation(rows=rows).fit(x, y)


def zoo(x, y):
    return "cca-zoo", lambda: CCA(3).fit([x, y])


def times(count, x, y):
    return f"{count} CanCorr fits", lambda: [CanCorr(y, x) for _ in range(count)], 1.0


def races(scale):
    for n, width in ((200_000 * scale, 50), (5_000 * scale, 500)):
        x, y = blocks(n, width, width)
        name = f"{len(x):,} × ({width} + {width})"
        yield Race(f"arrays {name}", ours(x, y), *zoo(x, y))
        yield Race(f"arrays {name}, statsmodels", ours(x, y), "CanCorr", partial(CanCorr, y, x), 8)
        yield Race(f'rows="auto" {name}', ours(x, y, "auto"), *zoo(x, y))
    yield from _untuned(int(200_000 * scale))
    yield from _small(scale)
    yield from _series(scale)
    yield from _commands(scale)


def _untuned(n):
    rng = np.random.default_rng(1)
    plain = blocks(n, 50, 50)
    for name, make in {
        "Fortran order": lambda: map(np.asfortranarray, plain),
        "float32": lambda: (side.astype(np.float32) for side in plain),
        "frames": lambda: map(pd.DataFrame, plain),
        "ratings 1 to 5": lambda: (np.clip(side + 3, 1, 5).round() for side in plain),
        "t₃ entries": lambda: blocks(n, 50, 50, partial(rng.standard_t, 3)),
        "90% zeros": lambda: (side * (rng.random(side.shape) < 0.1) for side in plain),
    }.items():
        x, y = make()
        yield Race(f"{name} {n:,} × (50 + 50)", ours(x, y), *zoo(x, y))
    texts = pd.DataFrame(
        {f"c{j}": pd.Categorical(rng.choice(list("abcdef"), n)) for j in range(10)}
    )
    peer = partial(_zoo_on_dummies, texts, plain[1])
    yield Race(f"text columns {n:,} × (10 + 50)", ours(texts, plain[1]), "pandas, cca-zoo", peer)
    head = [side[:20_000] for side in plain]
    model, fitted = CanonicalCorrelation(3, rows="independent").fit(*head), zoo(*head)[1]()
    both = partial(model.transform, *plain), "cca-zoo", partial(fitted.transform, list(plain))
    yield Race(f"transform {n:,} × (50 + 50)", *both)


def _few_rows(scale):
    return max(int(300 * scale), 150)


def _small(scale):
    p, q = int(3_000 * scale), int(4_000 * scale)
    x, y = blocks(200, p, q)
    peer = partial(RidgeCCA(3, shrinkage=0.5).fit, [x, y])
    yield Race(f"very wide 200 × ({p:,} + {q:,})", ours(x, y), "cca-zoo", peer)
    x, y = blocks(_few_rows(scale), 60, 50)
    name = f"{len(x):,} × (60 + 50)"
    yield Race(f"small {name}, 119 permutations", ours(x, y), *times(100, x, y))
    test = partial(independence_test, x, y, rows="independent")
    yield Race(f"independence_test {name}", test, "CanCorr", lambda: CanCorr(y, x).corr_test())


def _zoo_on_dummies(texts, y):
    return CCA(3).fit([pd.get_dummies(texts, drop_first=True, dtype=float), y])


def _series(scale):
    if FRED.exists():
        frame = _lengthened(read(FRED).set_index("date"), scale)
        for name, first, second in (
            ("halves", slice(57), slice(57, None)),
            ("output and labour", slice(19), slice(19, 47)),
            ("10 + 10 series", slice(10), slice(20, 30)),
            ("3 + 3 series", slice(3), slice(20, 23)),
        ):
            x, y = frame.iloc[:, first], frame.iloc[:, second]
            yield Race(
                f"series, FRED-MD {name}",
                ours(x, y, "auto"),
                *times(100, x.to_numpy(), y.to_numpy()),
            )
    x, y = (side.cumsum(axis=0) for side in blocks(100_000 * scale, 10, 10))
    yield Race(f"series {len(x):,} × (10 + 10)", ours(x, y, "auto"), *times(100, x, y))
    frame = economy(_few_rows(scale))
    scan = partial(scan_lags, frame, "output_*", range(13))
    yield Race(f"series, scan of 13 lags {len(frame):,} × (60 + 50)", scan)
    x, y = blocks(12 * int(2_000 * scale), 10, 10)
    units, periods = np.divmod(np.arange(len(x)), 12)
    fit = partial(CanonicalCorrelation().fit, x, y, time=periods, groups=units)
    yield Race(f"panel {len(x) // 12:,} × 12 × (10 + 10)", fit, *times(100, x, y))
    x, y = (side + np.arange(len(x))[:, None] // 500 % 2 for side in (x, y))
    yield Race(f"neighbours {len(x):,} × (10 + 10)", ours(x, y, "neighbours"), *times(100, x, y))


def _lengthened(months, scale):
    """So many times the months, as years drawn at random."""
    if scale == 1:
        return months
    starts = np.random.default_rng(0).integers(len(months) - 12, size=max(int(60 * scale), 12))
    rows = (starts[:, None] + np.arange(12)).ravel()
    return months.iloc[rows].set_axis(pd.Index(range(len(rows)), name="period"))


def _commands(scale):
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "table.csv"), Path(folder, "table.parquet")
        months, n = economy(_few_rows(scale)), int(1_000_000 * scale)
        months.to_csv(short, index=False)
        _write_blocks(long, n)
        for name, path in ((f"{len(months):,} months", short), (f"{n:,} × 40", long)):
            format = path.suffix[1:]
            run = command("depend", path, "--x", "input_*", "--y", "output_*")
            peer = script(PEER_SCRIPT.format(format=format, path=str(path)))
            yield Race(f"command, {format} {name}", run, "pandas, statsmodels", peer)


def _write_blocks(path, n, at_once=1_000_000):
    names = [f"{side}_{j}" for side in ("input", "output") for j in range(20)]
    draw = np.random.default_rng(0).standard_normal
    with ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for start in range(0, n, at_once):
            rows = np.hstack(blocks(min(at_once, n - start), 20, 20, draw))
            writer.write_table(pa.table(list(rows.T), names=names))
