"""Find the files of a data set, and notice when one is missing."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from slicewise.data.columns import Column, as_column
from slicewise.data.files import PARQUET, STATA, WORKBOOKS
from slicewise.data.streaming.parquet import ParquetSource
from slicewise.errors import InputError

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TEXT = (".csv", ".tsv")
# How Dask, Arrow and Polars number the parts of one set, and the "00002-of-00008" of others.
_NUMBERED = re.compile(r"(?P<head>part[.-])(?P<number>\d+)(?P<tail>(\.[a-z]\w*)+)")
_ONE_OF = re.compile(r"(?P<head>.*?)(?P<number>\d+)(?P<tail>-of-(?P<total>\d+)\..*)")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET


def is_streamable(path: Path) -> bool:
    return path.suffix.lower() not in (*WORKBOOKS, *STATA)


def is_pattern(path: Path) -> bool:
    """A real name wins, whatever signs it holds."""
    return not path.exists() and glob.escape(str(path)) != str(path)


def find_files(paths: Paths) -> list[Path]:
    """The files of a path, pattern or folder in natural order; those of a list in its order."""
    if not isinstance(paths, str | os.PathLike):
        files = [file for path in paths for file in find_files(path)]
        if not files:
            raise InputError("The list of files is empty.")
        return list({file.resolve(): file for file in files}.values())
    path = Path(paths).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        files = _in_folder(path)
    elif is_pattern(path):
        matches = map(Path, glob.glob(str(path), recursive=True))
        files = [file for file in matches if not file.is_dir() and not file.name.startswith("_")]
    else:
        raise InputError(f"There is no file {path}.")
    if not files:
        raise InputError(f"No CSV or Parquet file is found at {path}.")
    _check_complete(files, path)
    return sorted(files, key=_natural)


def check_endings(files: Sequence[Path]) -> None:
    """Refuse a text file that stops within a line, among others that mostly do not.

    A cut within the last field of a row leaves no other trace.
    """
    plain = [file for file in files if file.suffix.lower() in _TEXT]
    unfinished = [file for file in plain if not _ends_its_line(file)]
    if 0 < len(unfinished) <= len(plain) / 2:
        raise InputError(
            f"{unfinished[0]} seems cut off: unlike the other files, it stops within a line. "
            "If it is whole, add a line break at its end."
        )


def folder_columns(files: Sequence[Path]) -> dict[str, Column]:
    """The columns, one row per file, that folders such as ``year=2020`` stand for."""
    folders = [file.absolute().parent for file in files]
    root = os.path.commonpath(folders)
    pairs = [[name.split("=", 1) for name in own.relative_to(root).parts] for own in folders]
    rows = [{unquote(pair[0]): unquote(pair[1]) for pair in own if pair[1:]} for own in pairs]
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        words = pd.Series([row.get(name, _NO_VALUE) for row in rows], dtype="string")
        words = words.mask(words.isin([_NO_VALUE, "NULL"]))
        if words.dropna().str.fullmatch(r"-?(0|[1-9]\d{0,14})").all():
            numbers = words.astype("Int64")
            columns[name] = as_column(numbers) if words.hasnans else numbers.to_numpy(int)
        else:
            columns[name] = as_column(words)
    return columns


def _in_folder(folder: Path) -> list[Path]:
    def is_visible(file: Path) -> bool:
        return not any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)

    files = [file for file in folder.rglob("*") if is_visible(file) and not file.is_dir()]
    parquet = list(filter(is_parquet, files))
    text = [file for file in files if any(end.lower() in _TEXT for end in file.suffixes[-2:])]
    if parquet and text:
        raise InputError(
            f"{folder} holds both Parquet and CSV files. Choose with a pattern, such as "
            f"'{folder / '*.parquet'}'."
        )
    return parquet or text


def _ends_its_line(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 2, 0))
        return stream.read().rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 adds a zero byte.


def _natural(path: Path) -> list[str | int]:
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def _check_complete(files: Sequence[Path], path: Path) -> None:
    """Refuse a set whose folder lacks a part that its index or its numbering calls for."""
    for folder in dict.fromkeys([*filter(Path.is_dir, [path]), *(file.parent for file in files)]):
        if (folder / "_temporary").is_dir() and not (folder / "_SUCCESS").exists():
            raise InputError(f"The job that writes {folder} has not finished: it holds _temporary.")
        for missing in chain(_missing_from_index(folder), _missing_from_numbering(folder)):
            raise InputError(
                f"The part {missing} is missing. To use the other files without it, rename them, "
                "or pass them to scan as a list."
            )


def _missing_from_index(folder: Path) -> Iterable[Path]:
    if not (folder / "_metadata").is_file():
        return ()
    listed = (
        folder / name for name in ParquetSource.at(folder / "_metadata", "_metadata").listed()
    )
    return (file for file in listed if not file.exists())


def _missing_from_numbering(folder: Path) -> Iterable[Path]:
    series: dict[tuple[str, str, int], dict[int, str]] = defaultdict(dict)
    for name in os.listdir(folder):
        if match := _ONE_OF.fullmatch(name):
            key = match["head"], match["tail"], int(match["total"])
        # Within a folder such as year=2020, writers skip the numbers that have no row there.
        elif (match := _NUMBERED.fullmatch(name)) and "=" not in folder.name:
            key = match["head"], match["tail"], 0
        else:
            continue
        series[key][int(match["number"])] = match["number"]
    for (head, tail, total), written in series.items():
        by_dask = head == "part." and tail in PARQUET
        if min(written) > 1 and not (total or by_dask):
            continue  # Years, or other numbers that need not follow one another.
        first = 0 if by_dask or 0 in written else 1
        digits = len(written[min(written)])
        for number in range(first, max(first + total, max(written))):
            if number not in written:
                yield folder / f"{head}{number:0{digits}}{tail}"
