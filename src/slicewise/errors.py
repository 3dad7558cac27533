"""Errors that users can act on. The command prints them without a traceback."""

from collections.abc import Collection
from numbers import Integral, Real


class SlicewiseError(Exception):
    """Base class of every error that slicewise raises on purpose."""


class InputError(SlicewiseError, ValueError):
    """The data or an option cannot be used; the message names the column, row or option."""


class LimitError(InputError):
    """The input is past a stated limit of size."""


def check_choice(option: str, value: object, allowed: Collection[object]) -> None:
    """Refuse a value that is not among the allowed ones."""
    if value not in tuple(allowed):
        raise InputError(f"{option} must be one of {', '.join(map(repr, allowed))}; got {value!r}.")


def check_count(option: str, value: object, least: int = 1) -> None:
    """Refuse anything but a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number, at least {least}; got {value!r}.")


def check_share(option: str, value: object) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{option} must lie strictly between 0 and 1; got {value!r}.")


def check_not_negative(option: str, value: object) -> None:
    """Refuse anything but a finite number from 0 up."""
    if not isinstance(value, Real) or not 0 <= float(value) < float("inf"):
        raise InputError(f"{option} must be a number from 0 up; got {value!r}.")
