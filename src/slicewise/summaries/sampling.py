"""Seeded folds and samples that depend on a row's number alone, never on the blocks."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slicewise.arrays import Bools, Floats, Ints
from slicewise.data.dataset import Block, Dataset
from slicewise.errors import check_count


def seed_from(random_state: Any) -> int:
    """A seed from scikit-learn's kinds of `random_state`. None draws a fresh one."""
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return int(np.random.default_rng(random_state).integers(2**63))
    check_count("random_state", random_state, least=0)
    return int(random_state)


def uniform_hash(keys: Ints, seed: int) -> Floats:
    """A number in [0, 1) for each whole number, by the SplitMix64 mixer."""
    state = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    return (state >> np.uint64(11)) / 2.0**53


def hashed_folds(keys: Ints, n_folds: int, seed: int) -> Ints:
    """A fold for each row number or group number. Fold sizes vary as they would by chance."""
    return (uniform_hash(keys, seed) * n_folds).astype(np.intp)


def sample(data: Dataset, size: int, seed: int) -> Block:
    """All rows if there are at most `size`; otherwise about that many, in their order."""
    if data.n_rows <= size:
        rows = data.collect()
    else:
        only = partial(is_drawn, size / data.n_rows, seed)
        rows = Block.join(data.summarise(lambda block: _Drawn([block]), only=only))
    # The memory order follows the blocks, and would change the rounding that a search magnifies.
    return replace(rows, x=np.ascontiguousarray(rows.x)) if isinstance(rows.x, np.ndarray) else rows


class _Drawn(list[Block]):
    """Blocks, without the empty ones that a small sample of a huge table mostly consists of."""

    def merge(self, other: "_Drawn") -> "_Drawn":
        return _Drawn([*self, *filter(len, other)] if len(self[0]) else other)


def sampled(share: float, seed: int, block: Block) -> list[Block]:
    """A block's part of a sample, as a summary that can ride along in another pass."""
    return [block.take(np.flatnonzero(is_drawn(share, seed, block.rows)))]


def is_drawn(share: float, seed: int, rows: Ints) -> Bools:
    """Which of these row numbers are in the sample that takes a `share` of all rows."""
    # Another stream than the folds', or a sample would fall wholly into the first fold.
    return uniform_hash(~rows, seed) < share
