"""How a criterion or the coefficients move with a choice: the cutoff, the breakpoint or the penalty."""

from typing import Any

import numpy as np

from glmkit.arrays import spread
from glmkit.errors import GlmkitError
from glmkit.plots.canvas import GREY, MOST_POINTS, MOST_SERIES, Axes, coverage, finish, guides, literal, new_axes
from glmkit.plots.observations import drawable
from glmkit.results.result import Result


def _member(fit: Result, name: str, kind: str, model: str) -> Any:
    if name not in dir(fit):
        raise GlmkitError(f"kind={kind!r} is for {model}, not for {fit.model}. Leave kind= out for a plot that suits.")
    return getattr(fit, name)


def plot_roc(fit: Result, ax: Axes | None) -> Axes:
    """The share of events that are caught against the share of false alarms, at every cutoff."""
    roc = fit.roc()
    curve, ax = roc.curve, ax or new_axes()
    curve = curve.iloc[np.r_[0, spread(len(curve), MOST_POINTS), -1]]
    ax.plot(1 - curve["specificity"], curve["sensitivity"], label=f"Area under the curve: {roc.auc:.4f}")
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    ax.set_aspect("equal")
    return finish(ax, "1 - specificity", "Sensitivity")


def plot_profile(fit: Result, ax: Axes | None) -> Axes:
    """The residual sum of squares at each place of each breakpoint, with the others where they are."""
    ssr_profile = _member(fit, "ssr_profile", "profile", "piecewise")
    # Asking for a first breakpoint where there is none gets the model's own error.
    profiles = [ssr_profile(number + 1) for number in range(len(fit.breakpoints) or 1)]
    ax, intervals = ax or new_axes(), fit.breakpoints_conf_int()
    for number, profile in enumerate(profiles):
        shown = profile.iloc[np.union1d(spread(len(profile), MOST_POINTS), [np.nanargmin(profile)])]
        ax.plot(drawable(shown.index), shown.to_numpy(), label=f"Break {number + 1}" * (len(profiles) > 1))
        label = "" if number else f"{coverage(fit)} interval"
        ax.axvspan(*drawable(intervals.iloc[number]), color=GREY, alpha=0.2, linewidth=0, label=label)
    guides(ax.axvline, drawable(fit.breakpoints), "Breakpoint")
    return finish(ax, f"Breakpoint in {fit.estimates.design.auxiliary['by'].name}", "Residual sum of squares")


def plot_trace(fit: Result, ax: Axes | None) -> Axes:
    """The standardised coefficients of a ridge regression against its penalty. The largest are named."""
    path, ax = _member(fit, "standardised_path", "trace", "ridge"), ax or new_axes()
    path = path[path.index > 0]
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
