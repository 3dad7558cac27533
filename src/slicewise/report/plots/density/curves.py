"""Plots of functional principal components."""

from functools import partial

from matplotlib.axes import Axes

from slicewise.density import FunctionalPCA
from slicewise.density.wording import percent
from slicewise.report.plots import Chart
from slicewise.report.plots.style import ACCENT, INK, MAIN, MUTED, SERIES, drawing

_MOST_EFFECTS = 2


def plot_mean(model: FunctionalPCA, ax: Axes | None = None) -> Axes:
    """The mean curve, within a band of one standard deviation."""
    with drawing(ax) as ax:
        band = model.mean_ - model.std_, model.mean_ + model.std_
        ax.fill_between(model.grid_, *band, color=MAIN, alpha=0.18, linewidth=0, label="± 1 sd")
        ax.plot(model.grid_, model.mean_, color=MAIN, linewidth=2, label="mean")
        ax.legend()
    return ax


def plot_weight_functions(model: FunctionalPCA, ax: Axes | None = None) -> Axes:
    """The weight functions, each with its share of the variance."""
    shares = model.explained_variance_ratio_[: len(SERIES)]
    with drawing(ax) as ax:
        ax.axhline(0, color=MUTED, linewidth=0.8)
        for j, share in enumerate(shares):
            style = {"color": SERIES[j], "linewidth": 2, "label": f"{j + 1} ({percent(share)})"}
            ax.plot(model.grid_, model.components_[j], **style)  # type: ignore[arg-type]
        ax.legend(title="component")
        ax.set(ylabel="weight")
    return ax


def plot_effect(model: FunctionalPCA, component: int = 1, ax: Axes | None = None) -> Axes:
    """The mean curve, moved by one standard deviation of a component's score either way."""
    scores = [0.0] * model.n_components_
    scores[component - 1] = model.explained_variance_[component - 1] ** 0.5
    change = model.inverse_transform([scores])[0] - model.mean_
    with drawing(ax) as ax:
        ax.plot(model.grid_, model.mean_, color=INK, linewidth=1.2, label="mean")
        ax.plot(model.grid_, model.mean_ + change, color=ACCENT, linewidth=2, label="+1 sd")
        ax.plot(model.grid_, model.mean_ - change, color=MAIN, linewidth=2, label="−1 sd")
        ax.legend()
    return ax


def charts(model: FunctionalPCA) -> list[Chart]:
    effects = [
        Chart(
            f"What component {j} does",
            "The mean curve, and the curves whose score is one standard deviation higher or lower.",
            partial(plot_effect, model, j),
        )
        for j in range(1, min(model.n_components_, _MOST_EFFECTS) + 1)
    ]
    return [
        Chart(
            "Weight functions",
            "A curve's score is its distance from the mean, weighted by this function.",
            partial(plot_weight_functions, model),
        ),
        Chart("Mean curve", "The band shows how the curves spread.", partial(plot_mean, model)),
        *effects,
    ]
