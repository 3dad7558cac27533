"""One question put to two blocks: the steps that the estimator and the tests have in common."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

from slicewise.dependence.blocks import Blocks, read_blocks
from slicewise.dependence.decomposition import CROWDED, Decomposition, Ridge, decompose
from slicewise.dependence.evidence import Evidence, Treated
from slicewise.dependence.exchangeable import IndependentRows
from slicewise.dependence.rows import Rows, Untestable
from slicewise.dependence.treatment import Arrangement, arrange, paired, treat
from slicewise.errors import InputError, check_choice, check_share

ROWS = ("auto", "independent", "series", "neighbours")


@dataclass(frozen=True)
class Options:
    """The settings that the public functions share; they document them."""

    rows: str
    counts: bool
    drop_factors: bool
    assume_gaussian: bool
    alpha: float
    seed: int

    def __post_init__(self) -> None:
        check_choice("rows", self.rows, ROWS)
        check_share("alpha", self.alpha)
        if self.alpha < 1e-4:
            raise InputError(f"alpha must be at least 0.0001; got {self.alpha!r}.")
        for name in ("counts", "drop_factors", "assume_gaussian"):
            check_choice(name, getattr(self, name), (False, True))

    def read(
        self, X: Any, Y: Any, time: Any, groups: Any, *, lagged: bool
    ) -> tuple[Blocks, Arrangement]:
        if self.rows == "independent" and groups is not None and not lagged:
            raise InputError('Rows in groups are not independent. Leave rows at "auto".')
        if self.rows == "neighbours" and (lagged or time is not None or groups is not None):
            raise InputError('rows="neighbours" is for a cross-section: no lag, time or groups.')
        blocks = read_blocks(X, Y, time, groups, rows=self.rows, lagged=lagged, counts=self.counts)
        if (n := blocks.rows.shape[0]) < 3:
            raise InputError(f"Correlations need 3 rows at least; there is n_samples = {n}.")
        return blocks, arrange(blocks, self.rows, lagged=lagged)

    def evidence(
        self, treated: Treated, ridge: Ridge, known: Decomposition | None = None
    ) -> Evidence:
        """The tests of the `treated` rows. `known` is a decomposition of them that may serve."""
        if known is not None and ridge == "if crowded" and not known.is_regularised:
            known = known if sum(known.ranks) < CROWDED * known.dimensions else None
        found = known or decompose(
            treated.rows, ridge, drop_factors=self.drop_factors, removed=treated.removed
        )
        if found.dimensions < 3:
            raise Untestable(f"{found.n_rows} rows are too few for a test.")
        if treated.evidence is None:
            return IndependentRows(treated.rows, found, self.seed, self.assume_gaussian)
        return treated.evidence(treated.rows, found, self.seed)


@dataclass(frozen=True)
class Inquiry:
    """Two blocks at one lag."""

    blocks: Blocks
    arrangement: Arrangement
    lag: int
    level: float

    def __post_init__(self) -> None:
        check_lag(self.lag)
        if self.lag == 0 and (self.blocks.shares_columns or self.arrangement.kind == "own past"):
            raise InputError("At lag 0 a column would meet itself. Use other lags or columns.")

    @cached_property
    def rows(self) -> Rows:
        """The rows as given, paired at the lag."""
        return paired(self.blocks, self.arrangement, int(self.lag))

    def treated(self) -> Treated:
        return treat(self.blocks, self.arrangement, self.rows, int(self.lag), self.level)


def check_lag(lag: object) -> None:
    if isinstance(lag, bool) or not isinstance(lag, Integral):
        raise InputError(f"lag must be a whole number; got {lag!r}. For several, use scan_lags.")
