"""From rows at hand to directions and a link: the steps that each held-out fold repeats."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.base import clone

from slicewise.arrays import Floats, Ints, leading_bits
from slicewise.data.dataset import Block
from slicewise.data.prepare import prepare
from slicewise.reduce.columns import dense_columns
from slicewise.reduce.design import Design
from slicewise.reduce.link import Link
from slicewise.reduce.predictor import Response, project
from slicewise.reduce.problem import Problem
from slicewise.reduce.reducer import Reducer
from slicewise.reduce.regression.search import MOST_DIRECTIONS, Found, find_directions
from slicewise.reduce.regression.smoothing import WIDTHS, fit_link, fit_link_precisely
from slicewise.reduce.rows import Rows, thinned
from slicewise.reduce.selection import select_columns

_SPREAD_ROWS = 20_000
# No row's interval is narrower than this share of the average one.
_LEAST_SPREAD = 0.2


@dataclass(frozen=True)
class Fitted:
    """Directions over some `columns` of the table, and the link over the first of them.

    `rows` hold those columns only. `found` is there if the directions were refined.
    """

    columns: Ints
    rows: Rows
    centre: Floats
    components: Floats
    link: Link
    bounds: tuple[float, float] | None
    found: Found | None = None

    def indices(self, x: Floats) -> Floats:
        """Of rows that hold `columns` only."""
        return project(x, self.centre, self.components)

    @property
    def response(self) -> Response:
        return Response(self.link, self.bounds)

    @cached_property
    def with_spread(self) -> Response:
        """The response, with a smooth fit to the size of its residuals."""
        block = thinned(self.rows.block, _SPREAD_ROWS)
        indices = self.indices(block.x)
        sizes = np.abs(block.y - self.response.mean(indices))
        rows = Rows.of(replace(block, x=indices, y=sizes), self.rows.design)
        typical = max(float(rows.mean(sizes)), np.finfo(float).tiny ** 0.5)
        bounds = (_LEAST_SPREAD * typical, max(float(sizes.max()), typical))
        spread = fit_link(rows, indices, WIDTHS[-2:]).link
        return replace(self.response, spread=spread, spread_bounds=bounds)


@dataclass(frozen=True)
class Recipe:
    """With a fitted `reducer`, its directions; otherwise a search, on chosen columns if `wide`."""

    design: Design
    reducer: Reducer | None
    count: int | None
    wide: bool
    refine: bool
    clip: bool

    def fit(self, block: Block) -> Fitted:
        columns = self._columns(block)
        refined = self.reducer is None or self.refine
        rows = (Rows.fenced if refined else Rows.of)(narrowed(block, columns), self.design)
        bounds = (float(block.y.min()), float(block.y.max())) if self.clip else None
        if self.reducer is None:
            found = find_directions(rows, self.count)
        else:
            components = self.reducer.components_[:MOST_DIRECTIONS, columns]
            centre = self.reducer.mean_[columns]
            if not refined:
                link = fit_link_precisely(rows, project(rows.block.x, centre, components))
                return Fitted(columns, rows, centre, components, link, bounds)
            found = find_directions(rows, start=leading_bits(components, 20))
        link = found.mean.smooth.link
        return Fitted(columns, rows, rows.whitening.mean, found.directions, link, bounds, found)

    def fit_afresh(self, block: Block) -> Fitted:
        """The same, with the reducer too fitted to these rows alone."""
        if self.reducer is None or not self.reducer.n_components_:
            return self.fit(block)
        count = min(self.reducer.n_components_, MOST_DIRECTIONS)
        reducer = clone(self.reducer).set_params(n_components=count, inference=False)
        data = prepare(block.x, block.y, block.weights, accept_sparse=True)
        return replace(self, reducer=reducer.fit_problem(Problem(data))).fit(block)

    def _columns(self, block: Block) -> Ints:
        if hasattr(self.reducer, "support_"):
            return np.flatnonzero(self.reducer.support_)  # type: ignore[union-attr]
        if not self.wide:
            return np.arange(block.x.shape[1])
        return select_columns(block, self.design)


def narrowed(block: Block, columns: Ints) -> Block:
    """The block with these columns only, dense."""
    if isinstance(block.x, np.ndarray) and len(columns) == block.x.shape[1]:
        return block
    return replace(block, x=dense_columns(block.x, columns))
