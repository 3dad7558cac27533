"""Find the columns whose variance comes from a few extreme values."""

from dataclasses import dataclass

import numpy as np

from slicewise.arrays import Floats, Ints
from slicewise.data.dataset import Block
from slicewise.reduce.whitening import Whitening

_MIDDLE = np.array([0.05, 0.95])
_REACH = 2.0  # Beyond the middle 90%, in multiples of its width.


@dataclass(frozen=True)
class Fences:
    """Some columns, each with its lower and upper end."""

    columns: Ints
    ends: Floats

    @classmethod
    def of(cls, some: Block, whitening: Whitening) -> "Fences | None":
        """For columns whose middle 90% spans less than one standard deviation; 3.3 is normal."""
        # Ties count once, or a column that is mostly zero would have all its values clipped.
        pairs = [np.quantile(np.unique(some.x[:, j]), _MIDDLE) for j in whitening.kept]
        middles = np.reshape(pairs, (-1, 2))
        widths = middles[:, 1] - middles[:, 0]
        extreme = (widths > 0) & (widths < whitening.scale[whitening.kept])
        ends = middles + _REACH * widths[:, None] * [-1, 1]
        return cls(whitening.kept[extreme], ends[extreme]) if extreme.any() else None

    def clip(self, x: Floats) -> Floats:
        clipped = np.array(x)
        clipped[:, self.columns] = np.clip(x[:, self.columns], *self.ends.T)
        return clipped
