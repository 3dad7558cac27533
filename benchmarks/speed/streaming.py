"""Files larger than memory, and clusters. The inputs take 12 GB in the temporary folder."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
from distributed import Client
from statsmodels.regression.dimred import SlicedInverseReg

from benchmarks.speed import Race, command, script
from slicewise import SIR, scan
from slicewise.data.loop import map_merge
from slicewise.data.streaming.cluster import local_cluster

ROWS, COLUMNS = 5_000_000, 20
PEER = "pandas + statsmodels"
PEER_SCRIPT = """
import pandas as pd
from statsmodels.regression.dimred import SlicedInverseReg
frame = pd.{reader}({path!r}, {options})
y = frame.pop("y").to_numpy()
print(SlicedInverseReg(y, frame.to_numpy()).fit(slice_n=len(y) // 10).eigs)
"""


def simulated(n_rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((COLUMNS, n_rows))
    y = x[0] / (0.5 + (x[1] + 1.5) ** 2) + 0.5 * rng.standard_normal(n_rows)
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y}, copy=False)


def reduce(path, *options):
    return command("reduce", path, "--target", "y", "--method", "sir", *options)


def peer(reader, path, options=""):
    return script(PEER_SCRIPT.format(reader=reader, path=str(path), options=options))


def traffic(table):
    """The bytes that a fit sends to one partition and gets back from it, and its passes."""
    sizes = []

    def measured(function, parts):
        task, summary = parts[0], function(parts[0])
        sizes.append([len(cloudpickle.dumps(moved)) for moved in ((function, task), summary)])
        return map_merge(function, parts)

    SIR().fit(replace(table, runner=measured), "y")
    return *np.sum(sizes, axis=0), len(sizes)


def races(scale):
    with tempfile.TemporaryDirectory() as folder:
        n_rows = int(ROWS * scale)
        yield from _commands(Path(folder), n_rows)
        yield from _collections(n_rows // 5)
        yield from _sets(Path(folder) / "set", n_rows)


def _commands(folder, n_rows):
    frame, size = simulated(n_rows, 0), f"{n_rows:,} × {COLUMNS}"
    frame.to_parquet(path := folder / "table.parquet")
    yield Race(f"command, Parquet, {size}", reduce(path), PEER, peer("read_parquet", path), 3)
    frame.sort_values("y").to_parquet(path, index=False, row_group_size=n_rows)
    name = f"command, Parquet sorted by y in one row group, {size}"
    yield Race(name, reduce(path), PEER, peer("read_parquet", path))
    pl.from_pandas(frame).write_csv(path := folder / "table.csv", float_precision=7)
    yield Race(f"command, CSV, {size}", reduce(path), PEER, peer("read_csv", path))


def _collections(n_rows):
    import dask.array as da
    import dask.dataframe as dd

    frame, size = simulated(n_rows, 0), f"{n_rows:,} × {COLUMNS}"
    x, y = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()
    lazy_x, lazy_y = da.from_array(x, (n_rows // 8, -1)), da.from_array(y, n_rows // 8)
    lazy_frame = dd.from_pandas(frame, 8).persist()

    def gathered(x, y):
        return SlicedInverseReg(np.asarray(y), np.asarray(x)).fit(slice_n=n_rows // 10)

    yield Race(
        f"Dask array, {size}",
        partial(SIR(inference=False).fit, lazy_x, lazy_y),
        "compute + statsmodels",
        partial(gathered, lazy_x, lazy_y),
    )
    yield Race(
        f"Dask frame, {size}",
        partial(SIR(inference=False).fit, lazy_frame, "y"),
        "compute + statsmodels",
        partial(gathered, lazy_frame.drop(columns="y"), lazy_frame.y),
    )


def _sets(folder, n_rows):
    folder.mkdir()
    files = [folder / f"part.{number}.parquet" for number in range(10)]
    for seed, file in enumerate(files):
        simulated(n_rows, seed).to_parquet(file, use_dictionary=False)
    yield Race(f"memory, Parquet, {n_rows:,} × {COLUMNS}", reduce(files[0]))
    yield Race(f"memory, Parquet set, {10 * n_rows:,} × {COLUMNS}", reduce(folder))
    sent, returned, passes = traffic(scan(files[0]))
    print(f"| per partition: {passes} passes, {sent:,} bytes out, {returned:,} back |", "|" * 6)
    with (
        local_cluster(1) as small,
        local_cluster(2) as large,
        Client(small, set_as_default=False) as one,
        Client(large, set_as_default=False) as two,
    ):
        yield Race(
            f"scaling, two workers, {4 * n_rows:,} × {COLUMNS}",
            partial(SIR().fit, scan(files[:4], client=two), "y"),
            "one worker",
            partial(SIR().fit, scan(files[:4], client=one), "y"),
            target=1.6,
        )
