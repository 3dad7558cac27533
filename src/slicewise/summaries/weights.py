"""What the rows' weights add up to, and how many rows they are worth."""

from dataclasses import dataclass

import numpy as np

from slicewise.data.dataset import Block
from slicewise.data.names import counted

WEIGHT_KINDS = ("auto", "frequency", "sampling")


@dataclass(frozen=True)
class Weights:
    """Of the positive weights: their number, sum and sum of squares, and whether all are whole."""

    rows: int
    total: float
    squares: float
    whole: bool

    @classmethod
    def equal(cls, rows: int) -> "Weights":
        return cls(rows, rows, rows, True)

    @classmethod
    def of(cls, block: Block) -> "Weights":
        if block.weights is None:
            return cls.equal(len(block))
        weights = block.weights[block.weights > 0]
        whole = bool((weights == np.rint(weights)).all())
        return cls(len(weights), float(weights.sum()), float(weights @ weights), whole)

    def merge(self, other: "Weights") -> "Weights":
        return Weights(
            self.rows + other.rows,
            self.total + other.total,
            self.squares + other.squares,
            self.whole and other.whole,
        )

    def are_repeats(self, kind: str) -> bool:
        """Whether the weights are frequencies. "auto" takes whole numbers for such."""
        return self.whole if kind == "auto" else kind == "frequency"

    def effective_rows(self, kind: str) -> float:
        """The number of repeated rows; for sampling weights, Kish's effective number."""
        return self.total if self.are_repeats(kind) else self.total**2 / self.squares

    def remark(self, column: str, kind: str) -> str:
        reading = "frequencies" if self.are_repeats(kind) else "sampling weights"
        worth = counted(self.effective_rows(kind), "row")
        return f"Rows are weighted by {column}, as {reading}, worth {worth}."
