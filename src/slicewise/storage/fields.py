"""Read the fields of a JSON object, each with the type and shape that the format promises."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from slicewise.arrays import Floats

T = TypeVar("T")


class DamageError(Exception):
    """A file breaks the format; `load` adds the file's name."""


@dataclass(frozen=True)
class Fields:
    """A JSON object, and its place in the file for messages."""

    content: dict[str, Any]
    place: str = ""

    def has(self, key: str) -> bool:
        """Whether a field that may be null has a value."""
        return self._get(key) is not None

    def value(self, key: str, kind: type[T]) -> T:
        value = self._get(key)
        self.require(type(value) is kind, key, f"is not of type {kind.__name__}")
        return value

    def number(self, key: str) -> float:
        return float(self.array(key))

    def array(self, key: str, *shape: int | None) -> Floats:
        """Finite numbers in nested lists; None in `shape` allows any length."""
        try:
            values = np.array(self._get(key))
        except ValueError:
            raise DamageError(f"{self.place}{key} has rows of unequal length") from None
        is_numeric = values.dtype.kind in "fi" and np.isfinite(values).all()
        self.require(is_numeric, key, "holds something other than numbers")
        if values.shape == (0,) and len(shape) == 2:  # JSON has no width for an empty matrix.
            values = values.reshape(0, shape[1] or 0)
        fits = values.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, values.shape, strict=True)
        )
        self.require(fits, key, "has the wrong size")
        return values.astype(np.float64)

    def record(self, key: str) -> "Fields":
        return Fields(self.value(key, dict), f"{self.place}{key}.")

    def records(self, key: str) -> list["Fields"]:
        items = self.items(key)
        return [items.record(position) for position in items.content]

    def items(self, key: str) -> "Fields":
        """A list, as an object whose keys are the positions."""
        items = {str(position): item for position, item in enumerate(self.value(key, list))}
        return Fields(items, f"{self.place}{key}.")

    def require(self, condition: object, key: str, fault: str) -> None:
        if not condition:
            raise DamageError(f"{self.place}{key} {fault}")

    def _get(self, key: str) -> Any:
        self.require(key in self.content, key, "is missing")
        return self.content[key]
