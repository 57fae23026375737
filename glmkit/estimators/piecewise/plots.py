"""The profile of the sum of squares, or of the deviance, in each breakpoint."""

import numpy as np

from glmkit.arrays import spread
from glmkit.estimators.piecewise.details import PiecewiseDetails, PiecewiseGLMDetails
from glmkit.plots.canvas import (
    GREY,
    MOST_POINTS,
    Axes,
    check_model,
    coverage,
    drawable,
    finish,
    guides,
    new_axes,
)
from glmkit.results.display import PLOTS
from glmkit.results.result import Result


def plot_profile(fit: Result, ax: Axes | None) -> Axes:
    """The criterion at each place of each breakpoint, with the others fixed."""
    check_model(fit, PiecewiseDetails, "profile", "piecewise")
    # Asking for a first breakpoint where there is none gets the model's own error.
    is_likelihood = isinstance(fit.details, PiecewiseGLMDetails)
    profile_of = fit.deviance_profile if is_likelihood else fit.ssr_profile
    profiles = [profile_of(number + 1) for number in range(len(fit.breakpoints) or 1)]
    intervals = fit.breakpoints_conf_int()
    ax = ax or new_axes()
    for number, profile in enumerate(profiles):
        shown = profile.iloc[np.union1d(spread(len(profile), MOST_POINTS), [np.nanargmin(profile)])]
        ax.plot(drawable(shown.index), shown.to_numpy(), label=f"Break {number + 1}" if len(profiles) > 1 else "")
        label = "" if number else f"{coverage(fit)} interval"
        ax.axvspan(*drawable(intervals.iloc[number]), color=GREY, alpha=0.2, linewidth=0, label=label)
    guides(ax.axvline, drawable(fit.breakpoints), "Breakpoint")
    return finish(
        ax, f"Breakpoint in {profiles[0].index.name}", "Deviance" if is_likelihood else "Residual sum of squares"
    )


PLOTS["profile"] = plot_profile
