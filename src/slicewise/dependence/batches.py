"""What ``partial_fit`` keeps of the rows so far: their moments, and a bounded sample."""

from dataclasses import dataclass, replace

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.dependence.blocks import Terms
from slicewise.dependence.evidence import Treated
from slicewise.dependence.order import shows_order
from slicewise.dependence.rows import SAY_INDEPENDENT, HeldRows, Rows, Untestable, glance_share
from slicewise.errors import LimitError
from slicewise.summaries.moments import Moments
from slicewise.summaries.recoding import recoded, recoding
from slicewise.summaries.sampling import sampled

MAX_KEPT_CELLS = 2**21
# Each batch is checked, so false alarms must be rare enough not to add up.
_BATCH_LEVEL = 1e-6


@dataclass(frozen=True)
class KeptRows(Rows):
    """The `summary` of all rows, the `share` of them that is `kept`, and whether order matters."""

    summary: Moments
    kept: HeldRows
    share: float
    is_ordered: bool

    @classmethod
    def of(cls, rows: Rows, is_ordered: bool) -> "KeptRows":
        n, p, _ = rows.shape
        return cls(rows.moments, HeldRows(rows.glance, p), glance_share(n), is_ordered)

    @classmethod
    def start(cls, batch: HeldRows, *, watch: bool) -> "KeptRows":
        is_ordered = watch and shows_order(batch, _BATCH_LEVEL)
        return cls(batch.moments, batch, 1.0, is_ordered)._bounded()

    def joined_by(self, batch: HeldRows, *, watch: bool) -> "KeptRows":
        new = KeptRows.start(batch, watch=watch)
        share = min(self.share, new.share)
        blocks = [sampled(share, 0, side.kept.block)[0] for side in (self, new)]
        kept = HeldRows(Block.join(blocks), batch.n_x)
        summary = self.summary.merge(new.summary)
        return KeptRows(summary, kept, share, self.is_ordered or new.is_ordered)._bounded()

    def recoded(self, earlier: Terms, joint: Terms, n_x: int) -> "KeptRows":
        """These rows in the dummies of categories that a later batch has added to."""
        if earlier == joint:
            return self
        block = self.kept.block
        shift, linear = recoding(earlier, joint, block.x.shape[1])
        kept = HeldRows(replace(block, x=shift + block.x @ linear.T), n_x)
        return replace(self, summary=recoded(self.summary, earlier, joint), kept=kept)

    def treated(self, *, watch: bool) -> Treated:
        if watch and (self.is_ordered or shows_order(self.kept)):
            raise Untestable(
                "The order of the rows matters, and a test for time series or panels needs them "
                f"all at once: use fit. If they are independent, say {SAY_INDEPENDENT}."
            )
        return Treated(self, "The rows came in batches, and were treated as independent.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return round(self.summary.total), *self.kept.shape[1:]

    @property
    def is_whole(self) -> bool:
        return self.share == 1

    @property
    def moments(self) -> Moments:
        return self.summary

    @property
    def glance(self) -> Block:
        return sampled(glance_share(self.shape[0]), 0, self.kept.block)[0]

    def joint(self) -> Block:
        if not self.is_whole:
            raise LimitError("Blocks wider than long need all their rows. Fit them at once.")
        return self.kept.block

    def sample(self, seed: int) -> tuple[Floats, Floats]:
        if not self.is_whole and len(self.kept.block) < 2 * sum(self.shape[1:]):
            raise Untestable("These rows need a permutation test, and too few of them were kept.")
        return self.kept.held()

    def _bounded(self) -> "KeptRows":
        n, p, q = self.kept.shape
        most = max(MAX_KEPT_CELLS // (p + q), 4 * (p + q))
        if n <= most:
            return self
        share = self.share * 0.7 * most / n
        return replace(self, kept=HeldRows(sampled(share, 0, self.kept.block)[0], p), share=share)
