"""Predictions from a saved model, reports and exports."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.linear_model import Lasso

from benchmarks.speed import Race, command, script
from slicewise import SparseRegression, save, write_report
from slicewise.report import write_csv

PEER_SCRIPT = """
import pickle, pandas as pd
model = pickle.load(open({model!r}, "rb"))
frame = pd.read_csv({table!r}, engine="pyarrow")
predicted = model.predict(frame[model.feature_names_in_])
frame[["id"]].assign(prediction=predicted).to_csv({output!r}, index=False)
"""


def simulated(n_rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((n_rows, 10))).add_prefix("x")
    return frame.assign(y=frame.x0 + rng.standard_normal(n_rows), id="r" + frame.index.astype(str))


def races(scale):
    with tempfile.TemporaryDirectory() as name:
        folder, frame = Path(name), simulated(int(1_000_000 * scale))
        x, y = frame.filter(like="x")[:1000], frame.y[:1000]
        model = SparseRegression().fit(x, y)
        save(model, folder / "model.json")
        (folder / "model.pickle").write_bytes(pickle.dumps(Lasso(0.1).fit(x, y)))
        table, output = str(folder / "table.csv"), str(folder / "out.csv")
        peer = PEER_SCRIPT.format(model=str(folder / "model.pickle"), table=table, output=output)
        for n_rows in (len(frame) // 1000, len(frame)):
            pl.from_pandas(frame[:n_rows]).write_csv(table)
            ours = command("predict", folder / "model.json", table, "--output", output)
            yield Race(f"predict, CSV of {n_rows:,} × 12", ours, "pandas + Lasso", script(peer))
        rows = frame[["id", "x0", "x1", "x2"]]
        ours, peer = partial(write_csv, rows, output), partial(rows.to_csv, output, index=False)
        yield Race(f"write a CSV of {len(rows):,} × 4", ours, "pandas", peer)
        yield Race("a report with three charts", partial(write_report, model, folder / "page.html"))
        yield Race("slicewise demo", command("demo", "--report", folder / "page.html"))
        yield Race("slicewise --help", command("--help"))
