"""Find dates at which both blocks break, which would otherwise count as a link between them."""

import numpy as np
from scipy.special import chdtrc

from slicewise.arrays import Floats, Ints
from slicewise.dependence.serial import effective_columns

MOST_BREAKS = 3
_EVIDENCE = 0.002


def common_steps(x: Floats, y: Floats) -> Ints:
    """The rows from which the means of both prewhitened, detrended blocks are different."""
    n = len(x)
    time = np.arange(n)
    blocks, effective = [x, y], [effective_columns(x), effective_columns(y)]
    basis = np.linalg.qr(np.vander(time / n, 4))[0]  # A cubic, so that a curve is no break.
    found: list[int] = []
    while len(found) < min(MOST_BREAKS, n // 30):
        blocks = [block - basis @ (basis.T @ block) for block in blocks]
        lengths = np.maximum(time[1:] - _running_squares(basis), 1e-6)
        ratios = [_running_squares(b) / lengths / (np.vdot(b, b) / n or 1.0) for b in blocks]
        row = int((effective[0] * ratios[0] + effective[1] * ratios[1]).argmax())
        # Half as much again is for slow waves that the filter has left.
        if any(
            chdtrc(k, k * r[row] / 1.5) > _EVIDENCE for k, r in zip(effective, ratios, strict=True)
        ):
            break
        found.append(row + 1)
        basis = np.linalg.qr(np.column_stack([basis, time > row]))[0]
    return np.array(sorted(found), dtype=int)


def _running_squares(block: Floats) -> Floats:
    sums = np.cumsum(block[:-1], axis=0)
    return np.einsum("ij,ij->i", sums, sums)
