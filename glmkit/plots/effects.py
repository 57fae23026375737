"""Estimates with their intervals: coefficients, marginal effects and average predictions."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError
from glmkit.plots.canvas import Axes, Fit, finish, guide, literal, new_axes
from glmkit.plots.observations import drawable
from glmkit.report.captions import level_text

_MOST_ROWS = 40


def plot_coefficients(fit: Fit, ax: Axes) -> Axes:
    """The coefficients and their intervals. The constant has a scale of its own, and is shown only if it is alone."""
    frame = fit.tidy().dropna(subset="estimate")
    slopes = frame[frame.index.get_level_values(-1) != "Intercept"]
    return _forest(slopes if len(slopes) else frame, ax, "Coefficient", fit.estimates.level)


def plot_margins(fit: Fit, ax: Axes, *, by: Any = None, at: Mapping[str, Any] | None = None) -> Axes:
    """The average marginal effects or, with `by` or `at`, the average predictions of `means`."""
    if by is None and at is None:
        return _forest(fit.margins(), ax, "Average marginal effect", fit.estimates.level)
    return _profiles(
        fit.means(by=by, at=at), ax or new_axes(), f"Average predicted {fit.estimates.recipe.response.title}"
    )


def _name(label: Hashable) -> str:
    return literal(": ".join(map(level_text, label if isinstance(label, tuple) else [label])))


def _forest(frame: pd.DataFrame, ax: Axes, title: str, level: float) -> Axes:
    if frame["lower"].notna().any():
        title += f", with {100 * level:.10g}% interval"
    if len(frame) > _MOST_ROWS:
        title += f" (the {_MOST_ROWS} strongest of {len(frame):,})"
        strength = frame["statistic"].fillna(frame["estimate"]).abs().to_numpy()
        frame = frame.iloc[np.sort(np.argsort(-strength)[:_MOST_ROWS])]
    ax, rows = ax or new_axes(height=float(np.clip(len(frame) / 20, 0.6, 2))), np.arange(len(frame))
    guide(ax.axvline, 0)
    ax.hlines(rows, frame["lower"], frame["upper"], color="C0")
    ax.plot(frame["estimate"], rows, "oC0", markersize=5)
    ax.set_yticks(rows, [_name(label) for label in frame.index])
    ax.set_ylim(len(frame) - 0.5, -0.5)
    return finish(ax, title, "")


def _profiles(means: pd.DataFrame, ax: Axes, title: str) -> Axes:
    """The level of the index that has most values lies along the axis, and the others make a line each."""
    keys = means.index.to_frame(index=False)
    varying = keys.loc[:, keys.nunique() > 1]
    if varying.empty:
        raise GlmkitError("There is one prediction, and nothing to draw it along. Give at= several values, or use by=.")
    along = max(varying, key=lambda key: (varying[key].dtype.kind in "fiM", varying[key].nunique()))
    others, continuous = varying.drop(columns=along), varying[along].dtype.kind in "fiM"
    codes, levels = pd.factorize(varying[along])
    across = drawable(varying[along]) if continuous else codes
    lines = pd.Series([_name(tuple(row)) for row in others.to_numpy(object)])
    for number, line in enumerate(lines.unique()):
        rows = np.flatnonzero(lines == line)
        rows = rows[np.argsort(across[rows])]
        x, own, colour = across[rows], means.iloc[rows], f"C{number}"
        if continuous and len(rows) > 5:
            ax.plot(x, own["estimate"], color=colour, label=line)
            ax.fill_between(x, own["lower"], own["upper"], color=colour, alpha=0.2, linewidth=0)
        else:
            x = x if continuous else x + 0.2 * ((number + 0.5) / lines.nunique() - 0.5)
            ax.plot(x, own["estimate"], "o-" if continuous else "o", color=colour, markersize=5, label=line)
            ax.vlines(x, own["lower"], own["upper"], color=colour)
    if not continuous:
        ax.set_xticks(range(len(levels)), [_name(level) for level in levels])
        ax.set_xlim(-0.5, len(levels) - 0.5)
    return finish(ax, along, title, ": ".join(map(str, others)))
