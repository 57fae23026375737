"""The trace of ridge and lasso: their coefficients along the path of penalties."""

from glmkit.estimators.shrinkage import PathDetails
from glmkit.plots.canvas import (
    GREY,
    MOST_SERIES,
    Axes,
    check_model,
    finish,
    guides,
    literal,
    new_axes,
)
from glmkit.results.display import PLOTS
from glmkit.results.result import Result


def plot_trace(fit: Result, ax: Axes | None) -> Axes:
    """The standardised coefficients against the penalty. The largest are named."""
    check_model(fit, PathDetails, "trace", "ridge and lasso")
    path = fit.standardised_path.loc[lambda path: path.index > 0]
    ax = ax or new_axes()
    named = path.abs().max().nlargest(MOST_SERIES).index
    if len(named) < path.shape[1]:
        ax.plot(path.index, path.drop(columns=named), color=GREY, alpha=0.3, linewidth=0.7)
    for name in named:
        ax.plot(path.index, path[name], label=literal(name))
    ax.axhline(0, color=GREY, linewidth=0.5)
    if fit.penalty:
        guides(ax.axvline, [fit.penalty], f"Penalty {fit.penalty:.3g}")
    ax.set_xscale("log")
    return finish(ax, "Penalty", "Standardised coefficient")


PLOTS["trace"] = PLOTS["path"] = plot_trace
