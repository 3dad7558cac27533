"""Open a data file as a pandas frame."""

import os
from pathlib import Path

import duckdb
import pandas as pd

from slicewise.errors import InputError


def read(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a CSV or Parquet file."""
    file = Path(path)
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    if file.suffix.lower() == ".parquet":
        frame = pd.read_parquet(file)
    else:
        types = ["DOUBLE", "VARCHAR"]
        frame = duckdb.read_csv(str(file), header=True, auto_type_candidates=types).df()
    frame.attrs["source"] = file.name
    return frame
