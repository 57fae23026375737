"""A one-way layout: the data of each group, beside its fitted mean."""

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError
from glmkit.plots.canvas import GREY, Axes, coverage, finish, literal, new_axes, points
from glmkit.plots.observations import Observations, in_range
from glmkit.report.captions import level_text
from glmkit.report.labels import joined

_MOST_GROUPS = 40
_JITTER = 0.15
_LEGEND_STRIP = 0.12
_LEVEL_CHARACTERS = 60  # as many as fit along the axis without a slant


def group_means(observed: Observations) -> pd.DataFrame | None:
    """The prediction in each cell, with any interval, if the model has only factors and few cells."""
    if observed.axis or observed.design.has_lags or not observed.columns or observed.fit.estimates.spec.outcomes:
        return None
    if len(observed.groups[1]) > _MOST_GROUPS:
        return None
    cells = pd.DataFrame([observed.setting(code) for code in range(len(observed.groups[1]))])
    try:
        if observed.fit.estimates.has_covariance:
            return pd.DataFrame(observed.fit.predict(cells, interval="confidence"))
        return pd.DataFrame({"estimate": observed.fit.predict(cells)})
    except GlmkitError:
        # The prediction needs more than the factors, such as a grouping of random effects.
        return None


def plot_layout(observed: Observations, means: pd.DataFrame, ax: Axes | None) -> Axes:
    """The rows are spread sideways, so that equal values do not hide each other."""
    codes, levels = observed.groups
    ax = ax or new_axes()
    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(codes))
    points(ax, codes + jitter, observed.y, GREY, "Observed")
    places = np.arange(len(levels))
    ax.plot(places, means["estimate"], "DC0", markersize=5, label="Fitted")
    if "lower" in means:
        # A missing value after each interval breaks the line.
        ends = in_range(observed.fit, means.reindex(columns=["lower", "upper", "gap"]).to_numpy().ravel())
        ax.plot(places.repeat(3), ends, color="C0", linewidth=2, label=f"{coverage(observed.fit)} confidence")
    names = [literal(", ".join(map(level_text, level))) for level in levels]
    is_crowded = max(map(len, names)) * len(names) > _LEVEL_CHARACTERS
    ax.set_xticks(places, names, rotation=45 if is_crowded else 0, ha="right" if is_crowded else "center")
    ax.set_xlim(-0.5, len(levels) - 0.5)
    finish(ax, joined(map(observed.labeller, observed.others), ", "), observed.y_title)
    # The groups fill the axes, so the legend gets a strip of its own above them.
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top + _LEGEND_STRIP * (top - bottom))
    ax.legend(loc="upper center", ncols=3, fontsize="small")
    return ax
