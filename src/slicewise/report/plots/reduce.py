"""Plots of a response against its indices, of the link, and of the coefficients."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from scipy.spatial import KDTree

from slicewise.arrays import Floats
from slicewise.data.dataset import Block
from slicewise.data.names import counted
from slicewise.errors import InputError
from slicewise.reduce.regression.describe import effects_by_size
from slicewise.reduce.regression.smoothing import WIDTHS, fit_link
from slicewise.reduce.rows import Rows
from slicewise.report.plots import Chart
from slicewise.report.plots.style import ACCENT, INK, MAIN, MUTED, SERIES, drawing, label_categories

_MOST_INDICES, _MOST_NAMES, _MOST_EIGENVALUES = 3, 14, 10
_SHADES = LinearSegmentedColormap.from_list("link", [MAIN, "#f4f1e8", ACCENT])


def plot_index(model: Any, direction: int = 1, ax: Axes | None = None) -> Axes:
    """The response against one index, with its smooth mean; for classes, the index by class."""
    index, preview = _index(model, direction), model.preview_
    with drawing(ax) as ax:
        if preview.classes is not None:
            _strips(ax, index, preview.y, preview.classes)
        else:
            _points(ax, index, preview.y)
            grid, is_link = _grid(index), _link_size(model) == direction == 1
            curve = (
                model.predictor_.response.mean(grid[:, None])
                if is_link
                else _smoothed(index, preview.y, grid)
            )
            ax.plot(grid, curve, color=ACCENT, linewidth=2)
        within = (
            ", less its fixed effects" if model.predictor_.effects and not preview.classes else ""
        )
        ax.set(xlabel=f"index {direction}", ylabel=model.response_name_ + within)
    return ax


def plot_contribution(model: Any, direction: int = 2, ax: Axes | None = None) -> Axes:
    """What the link adds along one index, the others held fixed, with the residuals around it."""
    index, (indices, y) = _index(model, direction), (model.preview_.indices, model.preview_.y)
    mean = model.predictor_.response.mean
    # Accumulated local effects (Apley and Zhu 2020), which never leave the region that has rows.
    edges = np.unique(np.quantile(index, np.linspace(0.003, 0.997, 41), method="nearest"))
    bins = np.clip(np.searchsorted(edges, index) - 1, 0, len(edges) - 2)
    own = np.arange(indices.shape[1]) == direction - 1
    below, above = (mean(np.where(own, edges[bins + side, None], indices)) for side in (0, 1))
    curve = np.append(0, np.cumsum(np.bincount(bins, above - below) / np.bincount(bins)))
    curve -= np.interp(index, edges, curve).mean()
    with drawing(ax) as ax:
        _points(ax, index, np.interp(index, edges, curve) + y - mean(indices))
        ax.plot(edges, curve, color=ACCENT, linewidth=2)
        ax.set(xlabel=f"index {direction}", ylabel=f"added to {model.response_name_}")
    return ax


def plot_plane(model: Any, ax: Axes | None = None) -> Axes:
    """The rows in the plane of the first two indices, coloured by the response, over the link."""
    first, second, preview = _index(model, 1), _index(model, 2), model.preview_
    with drawing(ax) as ax:
        first, second = _framed(ax, first, second)[:2]
        if preview.classes is not None:
            for number, name in enumerate(preview.classes[: len(SERIES)]):
                own = preview.y == number
                ax.scatter(first[own], second[own], _size(first), SERIES[number], linewidths=0)
                ax.collections[-1].set_label(f" {name}")  # A leading _ would hide it.
            if (rest := preview.y >= len(SERIES)).any():
                size = _size(first)
                ax.scatter(first[rest], second[rest], size, MUTED, linewidths=0, label=" others")
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
        else:
            scale = Normalize(*np.quantile(preview.y, [0.02, 0.98]))
            edges: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.15}
            dots = ax.scatter(
                first, second, _size(first), preview.y, cmap=_SHADES, norm=scale, **edges
            )
            ax.figure.colorbar(dots, ax=ax, label=model.response_name_).outline.set_visible(False)
            if _link_size(model) == 2:
                _contours(ax, model)
        ax.set(xlabel="index 1", ylabel="index 2")
    return ax


def plot_fit(model: Any, ax: Axes | None = None) -> Axes:
    """The response against the link's fitted values."""
    with drawing(ax) as ax:
        _points(ax, model.predictor_.response.mean(model.preview_.indices), model.preview_.y)
        ax.axline((ax.get_xlim()[0],) * 2, slope=1, color=ACCENT, linewidth=1.5)
        ax.set(xlabel=f"fitted {model.response_name_}", ylabel=model.response_name_)
    return ax


def plot_coefficients(model: Any, direction: int = 1, ax: Axes | None = None) -> Axes:
    """A direction's largest coefficients per standard deviation, with 95% intervals."""
    _index(model, direction)
    values = model.components_[direction - 1] * model.scale_
    order = np.argsort(-np.abs(values), kind="stable")[: min(np.count_nonzero(values), _MOST_NAMES)]
    with drawing(ax) as ax:
        places = np.arange(len(order))
        if hasattr(model, "component_interval"):
            ends = model.component_interval()[direction - 1, order] * model.scale_[order, None]
            ax.hlines(places, *ends.T, color=MAIN, linewidth=1.5)
        ax.plot(values[order], places, "o", color=MAIN, markersize=5)
        ax.set_yticks(places, [model.feature_names_[j] for j in order])
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.set(
            xlabel=f"change in index {direction} per standard deviation",
            ylim=(len(order) - 0.5, -0.5),
        )
    return ax


def plot_effects(model: Any, ax: Axes | None = None) -> Axes:
    """The clearest average marginal effects, beside the least-squares coefficients."""
    effects = effects_by_size(model).head(_MOST_NAMES)
    effects = effects.mul(effects["scale"], axis="index")
    places = np.arange(len(effects))
    with drawing(ax) as ax:
        sides = (("effect", "", "link", MAIN, -0.15), ("linear", "linear_", "linear", MUTED, 0.15))
        for key, prefix, label, colour, shift in sides:
            if effects[key].notna().any():
                ends = effects[f"{prefix}lower"], effects[f"{prefix}upper"]
                ax.hlines(places + shift, *ends, color=colour, linewidth=1.5)
                ax.plot(effects[key], places + shift, "o", color=colour, markersize=4, label=label)
        ax.set_yticks(places, effects.index)
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        ax.set(
            xlabel=f"change in {model.response_name_} per standard deviation",
            ylim=(len(places) - 0.5, -0.5),
        )
    return ax


def plot_spread(model: Any, direction: int, ax: Axes | None = None) -> Axes:
    """The size of the link's residuals against one index."""
    index, preview = _index(model, direction), model.preview_
    sizes = np.abs(preview.y - model.predictor_.response.mean(preview.indices))
    with drawing(ax) as ax:
        _points(ax, index, sizes)
        ax.plot(grid := _grid(index), _smoothed(index, sizes, grid), color=ACCENT, linewidth=2)
        ax.set(xlabel=f"index {direction}", ylabel="size of the residual")
    return ax


def plot_eigenvalues(model: Any, ax: Axes | None = None) -> Axes:
    """The leading eigenvalues; those that the test finds are in colour."""
    values = model.eigenvalues_[: min(np.count_nonzero(model.eigenvalues_), _MOST_EIGENVALUES)]
    numbers = np.arange(1, len(values) + 1)
    with drawing(ax) as ax:
        ax.bar(
            numbers, values, color=np.where(numbers <= model.n_significant_, MAIN, MUTED).tolist()
        )
        ax.set(xticks=numbers, xlabel="direction", ylabel="eigenvalue")
    return ax


def charts(model: Any) -> list[Chart]:
    if not hasattr(model, "preview_"):
        return []
    count = min(getattr(model, "n_leading_", model.n_components_), _MOST_INDICES)
    response, size = model.response_name_, _link_size(model)
    found = [_index_chart(model, k) for k in range(1, count + 1)]
    caption = "The largest coefficients, with 95% intervals where these are valid."
    found[1:1] = [Chart("What makes up index 1", caption, partial(plot_coefficients, model, 1))][
        :count
    ]
    if len(getattr(model, "effects_", ())):
        caption = "Per standard deviation of the column, with 95% intervals where these are valid."
        found.insert(2, Chart(f"Effects on {response}", caption, partial(plot_effects, model)))
    if count > 1:
        caption = "Each dot is a row." + (
            " The lines are the link's contours." if size == 2 else ""
        )
        found.append(Chart("The first two indices", caption, partial(plot_plane, model)))
    if size > 1:
        caption = "Rows on the line are fitted exactly."
        found.append(Chart(f"{response} against the link", caption, partial(plot_fit, model)))
    if np.any(getattr(model, "eigenvalues_", 0)) and not getattr(model, "refined_", False):
        caption = "The dimension test finds the directions in colour."
        found.append(Chart("Eigenvalues", caption, partial(plot_eigenvalues, model)))
    return found


def _index_chart(model: Any, direction: int) -> Chart:
    shown, size = len(model.preview_.y), _link_size(model)
    dots = "Each dot is a row" + (
        f", of {shown:,} drawn at random." if shown < model.n_rows_ else "."
    )
    if hasattr(model, "roles_") and model.roles_[direction - 1] == "spread":
        draw = partial(plot_spread, model, direction)
        return Chart(
            f"The spread along index {direction}", f"{dots} The curve is their mean.", draw
        )
    if 1 < direction <= size:
        curve = "The curve is the link along this index, the others held fixed."
        draw = partial(plot_contribution, model, direction)
        return Chart(f"What index {direction} adds", f"{curve} The dots add the residuals.", draw)
    if model.preview_.classes is None:
        dots += f" The curve is {'the link' if size == direction == 1 else 'the smoothed mean'}."
    title = f"{model.response_name_} against index {direction}"
    return Chart(title, dots, partial(plot_index, model, direction))


def _index(model: Any, direction: int) -> Floats:
    if not 1 <= direction <= model.n_components_:
        raise InputError(f"There is no direction {direction}: the model has {model.n_components_}.")
    return model.preview_.indices[:, direction - 1]


def _link_size(model: Any) -> int:
    response = model.predictor_.response
    return len(response.link.slopes) if response else 0


def _grid(index: Floats) -> Floats:
    return np.linspace(np.quantile(index, 0.005), np.quantile(index, 0.995), 200)


def _smoothed(index: Floats, values: Floats, grid: Floats) -> Floats:
    rows = Rows.of(Block(index[:, None], values, None, np.arange(len(index))))
    return fit_link(rows, index[:, None], WIDTHS[-2:]).link(grid[:, None])


def _limits(values: Floats) -> tuple[float, float]:
    """The range of the values, less any that lie far beyond the bulk."""
    low, high = np.quantile(values, [0.02, 0.98])
    inside = values[np.abs(values - (low + high) / 2) <= (1.25 * (high - low) or np.inf)]
    margin = 0.04 * np.ptp(inside) or 0.5
    return inside.min() - margin, inside.max() + margin


def _framed(ax: Axes, x: Floats, y: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """Set the limits by the bulk. Rows beyond them are moved to the edge, and counted."""
    ax.set(xlim=_limits(x), ylim=_limits(y))
    shown = np.clip(x, *ax.get_xlim()), np.clip(y, *ax.get_ylim())
    beyond = (shown[0] != x) | (shown[1] != y)
    if beyond.any():
        ax.plot(shown[0][beyond], shown[1][beyond], "x", color=INK, markersize=4, clip_on=False)
        words = f"× {counted(int(beyond.sum()), 'row')} beyond the edge"
        ax.text(1, 1.02, words, transform=ax.transAxes, ha="right", va="bottom", fontsize="small")
    return *shown, beyond


def _size(values: Floats) -> float:
    return float(np.clip(9_000 / len(values), 6, 22))


def _points(ax: Axes, x: Floats, y: Floats) -> None:
    x, y, beyond = _framed(ax, x, y)
    ax.scatter(x[~beyond], y[~beyond], _size(x), MAIN, alpha=0.4, linewidths=0)


def _strips(ax: Axes, index: Floats, numbers: Floats, classes: tuple[Any, ...]) -> None:
    _points(ax, index, numbers + np.random.default_rng(0).uniform(-0.25, 0.25, len(numbers)))
    label_categories(ax.yaxis, classes, 20)
    ax.set_ylim(len(classes) - 0.5, -0.5)


def _contours(ax: Axes, model: Any) -> None:
    """The link's contours, only where rows lie."""
    points = model.preview_.indices[:, :2]
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    grid = np.stack(np.meshgrid(*(np.linspace(low, high, 80) for low, high in limits)), axis=-1)
    heights = model.predictor_.response.mean(grid.reshape(-1, 2)).reshape(80, 80)
    span = np.ptp(limits, axis=1)
    gaps = KDTree(points / span).query(grid / span)[0]
    lines = ax.contour(
        *grid.transpose(2, 0, 1),
        np.ma.array(heights, mask=gaps > 0.08),
        7,
        colors=INK,
        linewidths=0.6,
    )
    ax.clabel(lines, fontsize="x-small", fmt=lambda level: f"{level:,g}")
