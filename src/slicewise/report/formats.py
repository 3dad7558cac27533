"""The file formats of pictures and tables. The command checks them before any work begins."""

import os
from collections.abc import Sequence
from pathlib import Path

from slicewise.errors import InputError

IMAGE_FORMATS = ("png", "svg", "pdf")
TABLE_FORMATS = ("csv", "tex")


def format_of(path: str | os.PathLike[str], allowed: Sequence[str]) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in allowed:
        endings = f".{', .'.join(allowed[:-1])} or .{allowed[-1]}"
        raise InputError(f"Cannot write {path}: its name must end in {endings}.")
    return suffix
