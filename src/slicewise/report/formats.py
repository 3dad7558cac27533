"""What can be written, and in which formats. The command checks these before any work begins."""

import os
from collections.abc import Sequence
from pathlib import Path

from slicewise.errors import InputError

IMAGE_FORMATS = ("png", "svg", "pdf")
TABLE_FORMATS = ("csv", "tex")


def check_result(result: object) -> None:
    """Refuse what has no findings: a table, an unfitted model, or a model opened from a file."""
    is_unfitted = hasattr(result, "fit") and not any(name.endswith("_") for name in vars(result))
    if is_unfitted or not hasattr(result, "summary"):
        what = f"{'an unfitted' if is_unfitted else 'a'} {type(result).__name__}"
        raise InputError(f"A fitted model or a result is needed; got {what}.")


def format_of(path: str | os.PathLike[str], allowed: Sequence[str]) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in allowed:
        endings = f".{', .'.join(allowed[:-1])} or .{allowed[-1]}"
        raise InputError(f"Cannot write {path}: its name must end in {endings}.")
    return suffix
