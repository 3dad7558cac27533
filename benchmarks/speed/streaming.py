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
# The inputs are large as they are, so their growth is measured up to this size.
GROWTH_SCALE = 0.1
PEER = "pandas + statsmodels"
PEER_SCRIPT = """
import pandas as pd
from statsmodels.regression.dimred import SlicedInverseReg
frame = pd.{reader}({path!r}){cleaning}
y = frame.pop("y").to_numpy()
print(SlicedInverseReg(y, frame.to_numpy()).fit(slice_n=len(y) // 10).eigs)
"""
CLEANING = ".drop(columns='firm').dropna().pipe(pd.get_dummies, drop_first=True, dtype=float)"


def simulated(n_rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((COLUMNS, n_rows))
    y = x[0] / (0.5 + (x[1] + 1.5) ** 2) + 0.5 * rng.standard_normal(n_rows)
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y}, copy=False)


def untidy(frame):
    """Rounded numbers, gaps, three columns of text and an identifier."""
    rng, sectors = np.random.default_rng(0), pl.Series(["industry", "retail", "mining", "farming"])
    text = {f"x{j}": sectors.gather(rng.integers(0, 4, len(frame))) for j in (4, 5, 6)}
    return pl.from_pandas(frame.round(3)).with_columns(
        x3=pl.when(pl.col("x3") < 2).then("x3"),
        firm="firm " + pl.Series(rng.permutation(len(frame))).cast(str),
        **text,
    )


def reduce(path, *options):
    return command("reduce", path, "--target", "y", "--method", "sir", *options)


def peer(reader, path, cleaning=""):
    return script(PEER_SCRIPT.format(reader=reader, path=str(path), cleaning=cleaning))


def traffic(table):
    """For each pass, the bytes sent to each worker, sent with one partition, and returned by it."""
    sizes = []

    def measured(function, parts):
        moved = function, parts[0], function(parts[0])
        sizes.append([len(cloudpickle.dumps(each)) for each in moved])
        return map_merge(function, parts)

    SIR().fit(replace(table, runner=measured), "y")
    return pd.DataFrame(sizes, columns=["to each worker", "to a partition", "from a partition"])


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
    untidy(frame).write_parquet(path)
    name = f"command, Parquet with text, gaps and an identifier, {size}"
    yield Race(name, reduce(path), PEER, peer("read_parquet", path, CLEANING))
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
    for way, sizes in traffic(scan(files[0])).items():
        print(f"| bytes {way}, by pass: {sizes.tolist()} |", "|" * 6)
    with (
        local_cluster(1) as small,
        local_cluster(2) as large,
        Client(small, set_as_default=False) as one,
        Client(large, set_as_default=False) as two,
    ):
        yield Race(
            f"scaling, two workers, {2 * n_rows:,} × {COLUMNS}",
            partial(SIR().fit, scan(files[:2], client=two), "y"),
            "one worker",
            partial(SIR().fit, scan(files[:2], client=one), "y"),
            target=1.6,
        )
        yield _task_overhead(folder.with_name("tiny.parquet"), two)


def _task_overhead(path, client):
    simulated(10, 0).to_parquet(path)
    table = scan(path, client=client)
    table = replace(table, parts=table.parts * 1000)
    return Race("one pass over 1,000 partitions that reads nothing", partial(table.summarise, id))
