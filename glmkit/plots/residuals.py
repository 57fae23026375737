"""The four panels that R draws of a fit's residuals."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.arrays import Array, spread
from glmkit.errors import GlmkitError
from glmkit.plots.canvas import GREY, MOST_POINTS, Axes, Fit, binned_means, finish, guide, literal, new_axes, points
from glmkit.plots.observations import used_rows

_TAIL, _NAMED = 500, 3


def plot_residuals(fit: Fit, ax: Axes) -> Axes:
    """Residuals against fitted values, their quantiles, their size and their leverage, on as many axes as are given."""
    used = used_rows(fit)
    if isinstance(fit.fittedvalues, pd.DataFrame):
        raise GlmkitError(f"A {fit.model} model has a residual for each outcome, and no one plot of them. Use margins.")
    if ax is not None and not 1 <= np.size(ax) <= 4:
        raise GlmkitError(f"The residuals take from one to four axes, not {np.size(ax)}.")
    # Leverage rests on the covariance, which a shrunken fit lacks.
    has_influence = fit.estimates.covariance.size > 0
    if ax is None:
        ax = new_axes(2, 2, height=1.2) if has_influence else new_axes()
    first, *others = np.ravel(ax)
    fitted = fit.fittedvalues.to_numpy()[used]
    guide(first.axhline, 0)
    _against_fitted(first, fitted, fit.resid.to_numpy()[used], "Residual")
    if others:
        influence = fit.influence()[used]
        for panel, axes in zip((_quantiles, _scale, _leverage), others, strict=False):
            panel(axes, fitted, influence)
    return ax


def _against_fitted(ax: Axes, fitted: Array, values: Array, title: str) -> None:
    known = np.isfinite(values)
    points(ax, fitted[known], values[known])
    if known.sum() >= 20:
        ax.plot(*binned_means(fitted[known], values[known], min(int(known.sum() ** 0.4), 30)), color="C1")
    finish(ax, "Fitted value", title)


def _quantiles(ax: Axes, _: Array, influence: pd.DataFrame) -> None:
    ordered = np.sort(influence["rstandard"].dropna().to_numpy())
    ranks = np.arange(len(ordered))
    # The middle of the line needs few points, and the tails need all of theirs.
    ranks = np.unique(np.concatenate([ranks[:_TAIL], spread(len(ranks), MOST_POINTS - 2 * _TAIL), ranks[-_TAIL:]]))
    points(ax, special.ndtri((ranks + 0.5) / len(ordered)), ordered[ranks])
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    finish(ax, "Normal quantile", "Standardised residual")


def _scale(ax: Axes, fitted: Array, influence: pd.DataFrame) -> None:
    _against_fitted(ax, fitted, np.sqrt(influence["rstandard"].abs().to_numpy()), "√|standardised residual|")


def _leverage(ax: Axes, _: Array, influence: pd.DataFrame) -> None:
    """The rows with the greatest Cook's distance are named."""
    guide(ax.axhline, 0)
    points(ax, influence["leverage"], influence["rstandard"])
    label: Any
    for label, row in influence.nlargest(_NAMED, "cooks_d").iterrows():
        place = row["leverage"], row["rstandard"]
        ax.annotate(literal(label), place, (-3, 0), textcoords="offset points", ha="right", va="center", size="small")
    finish(ax, "Leverage", "Standardised residual")
