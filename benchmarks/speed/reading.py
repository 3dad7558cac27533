"""Opening files, beside pandas and Polars, which are told each file's dialect.

The peers return their own frames. The workbook is written with XlsxWriter.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.speed import Race
from slicewise import join, read, to_panel

YEARS = [str(year) for year in range(2000, 2020)]


def numbers(n_rows, width, gaps=0.0):
    rng = np.random.default_rng(0)
    values = rng.lognormal(3, 1, (width, n_rows)).round(4)
    values[rng.random(values.shape) < gaps] = np.nan
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(values)}, nan_to_null=True)


def survey(n_rows):
    rng = np.random.default_rng(0)
    words = pl.Series(["Łódź", "Nowy Sącz", "Kraków", "Zielona Góra", "Bielsko-Biała"])
    days = np.datetime64("2000-01-01") + rng.integers(0, 9000, n_rows)
    return numbers(n_rows, 4).with_columns(
        *(words.gather(rng.integers(0, 5, n_rows)).alias(f"place{j}") for j in range(4)),
        *(pl.Series(f"count{j}", rng.integers(0, 5000, n_rows)) for j in range(4)),
        date=days,
    )


def wide_years(n_rows, gaps=0.0):
    codes = pl.Series("code", [f"R{i:07d}" for i in range(n_rows)])
    table = numbers(n_rows, len(YEARS), gaps)
    table.columns = YEARS
    return table.insert_column(0, codes)


def races(scale):
    with tempfile.TemporaryDirectory() as name:
        folder, n_rows = Path(name), int(500_000 * scale)
        yield from _text(folder / "table.csv", n_rows)
        yield from _flagged(folder / "eurostat.tsv", n_rows // 5)
        yield from _typed(folder, n_rows)
        yield from _panels(n_rows // 10)


def _beside_both(name, path, with_pandas, with_polars):
    for peer, call in (("pandas", with_pandas), ("Polars", with_polars)):
        yield Race(name, partial(read, path), peer, partial(call, path))


def _text(path, n_rows):
    polish, gaps = {"separator": ";", "decimal_comma": True}, {"null_value": "NA"}
    plain, commas = ({}, {}, {}), (polish, {"sep": ";", "decimal": ","}, polish)
    with_na = gaps, {}, {"null_values": "NA"}
    both = [first | second for first, second in zip(commas, with_na, strict=True)]
    dated = {}, {"parse_dates": ["date"]}, {"try_parse_dates": True}
    cases = [
        ("numbers", partial(numbers, n_rows // 1250, 20), plain),
        ("numbers", partial(numbers, n_rows // 10, 20), plain),
        ("numbers", partial(numbers, n_rows, 20), plain),
        ("numbers", partial(numbers, 500, n_rows // 100), plain),
        ("decimal commas", partial(numbers, n_rows, 20), commas),
        ("30% NA", partial(numbers, n_rows, 20, 0.3), with_na),
        ("decimal commas, 30% NA", partial(numbers, 500, n_rows // 100, 0.3), both),
        ("text, dates", partial(survey, n_rows), dated),
    ]
    for name, make, (writing, for_pandas, for_polars) in cases:
        (table := make()).write_csv(path, **writing)
        yield from _beside_both(
            f"CSV, {name}, {table.height:,} × {table.width:,}",
            path,
            partial(pd.read_csv, **for_pandas),
            partial(pl.read_csv, **for_polars),
        )
    numbers(n_rows // 5, 20).write_csv(path := path.with_suffix(".csv.gz"), compression="gzip")
    yield from _beside_both(f"CSV, gzip, {n_rows // 5:,} × 20", path, pd.read_csv, pl.read_csv)


def _flagged(path, n_rows):
    cells = pl.col(YEARS)
    flags = pl.when(cells > 50).then(pl.lit(" p")).otherwise(pl.lit(" "))
    table = wide_years(n_rows, 0.2).with_columns((cells.cast(pl.String) + flags).fill_null(": "))
    table.write_csv(path, separator="\t")

    def with_pandas(path):
        frame = pd.read_csv(path, sep="\t", na_values=": ")
        return frame.assign(**{y: frame[y].str.rstrip(" p").astype(float) for y in YEARS})

    def with_polars(path):
        frame = pl.read_csv(path, separator="\t", null_values=": ", infer_schema=False)
        return frame.with_columns(cells.str.strip_chars_end(" p").cast(pl.Float64))

    yield from _beside_both(f"TSV with flags, {n_rows:,} × 21", path, with_pandas, with_polars)


def _typed(folder, n_rows):
    numbers(n_rows, 20).write_parquet(path := folder / "table.parquet")
    yield from _beside_both(f"Parquet, {n_rows:,} × 20", path, pd.read_parquet, pl.read_parquet)
    numbers(n_rows // 100, 20).write_excel(path := folder / "table.xlsx")
    with_pandas = partial(pd.read_excel, engine="calamine")
    yield from _beside_both(f"xlsx, {n_rows // 100:,} × 20", path, with_pandas, pl.read_excel)
    numbers(n_rows, 20).to_pandas().to_stata(path := folder / "table.dta", write_index=False)
    yield Race(
        f"Stata, {n_rows:,} × 20", partial(read, path), "pandas", partial(pd.read_stata, path)
    )


def _panels(n_rows):
    tables = wide_years(n_rows), wide_years(n_rows).reverse()
    frames = [table.to_pandas() for table in tables]

    def with_pandas():
        first, second = (frame.melt("code", var_name="year") for frame in frames)
        return first.merge(second, on=["code", "year"], validate="1:1")

    def with_polars():
        first, second = (table.unpivot(index="code", variable_name="year") for table in tables)
        return first.join(second, on=["code", "year"], validate="1:1", maintain_order="left")

    for peer, call in (("pandas", with_pandas), ("Polars", with_polars)):
        name = f"two panels joined, {n_rows:,} units × 20 years"
        yield Race(name, lambda: join(*map(to_panel, frames)), peer, call)
