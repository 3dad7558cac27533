"""From the files that a command names to one frame: read, stack the years, filter, join."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from slicewise.data.files import read_as
from slicewise.data.files.options import Reading
from slicewise.data.joining import join
from slicewise.data.names import find_columns
from slicewise.data.panel import check_name_count, has_periods, renamed, to_panel
from slicewise.data.where import condition, keep_rows
from slicewise.errors import InputError


def assemble(
    files: Sequence[Path],
    reading: Reading,
    *,
    panel: bool = False,
    names: Sequence[str] = (),
    on: Sequence[str] = (),
    where: Sequence[str] = (),
) -> pd.DataFrame:
    """One frame from one or more files.

    A condition applies, before the join, to each file that has its columns, so that it can
    remove duplicate keys. One that needs the columns of several files applies afterwards.
    """
    reading = replace(reading, for_several_files=len(files) > 1)
    frames = [read_as(file, reading) for file in files]
    if reading.for_several_files:
        find_columns(reading.text, [name for frame in frames for name in frame])
    if panel:
        frames = _panels(frames, names)
    pending = list(where)
    for position, frame in enumerate(frames):
        fitting = [text for text in where if _fits(text, frame)]
        frames[position] = keep_rows(frame, fitting)
        pending = [text for text in pending if text not in fitting]
    return keep_rows(join(*frames, on=on or None) if frames[1:] else frames[0], pending)


def _panels(frames: Sequence[pd.DataFrame], names: Sequence[str]) -> list[pd.DataFrame]:
    # A further file without years holds traits that do not change, and stays as it is.
    panels = [to_panel(frames[0]), *(to_panel(f) if has_periods(f) else f for f in frames[1:])]
    if not names:
        return panels
    check_name_count(names, [name for panel in panels for name in panel.attrs.get("measures", ())])
    unused = iter(names)
    return [
        renamed(panel, [next(unused) for _ in panel.attrs["measures"]])
        if "measures" in panel.attrs
        else panel
        for panel in panels
    ]


def _fits(text: str, frame: pd.DataFrame) -> bool:
    try:
        condition(text, list(frame))
    except InputError:
        return False
    return True
