"""How well a model fits: the four panels that R draws of its residuals, and the ROC curve."""

from typing import cast

import numpy as np
import pandas as pd
from scipy import special

from glmkit.arrays import Array, spread
from glmkit.errors import GlmkitError
from glmkit.plots.canvas import (
    GREY,
    MOST_POINTS,
    Axes,
    binned_means,
    finish,
    guides,
    literal,
    new_axes,
    new_figure,
    points,
)
from glmkit.plots.observations import row_weights, used_rows
from glmkit.results.result import Result

_TAIL = 500
# The names of rows are staggered, so that those of neighbours stay apart.
_HEIGHTS = ("top", "center", "bottom")
_STANDARDISED = "Standardised residual"


def plot_residuals(fit: Result, ax: Axes | Array | None) -> Axes:
    """Residuals against fitted values, their quantiles, their size and their leverage, on as many axes as are given."""
    used = used_rows(fit)
    spec = fit.estimates.spec
    weight_type = fit.estimates.statistics.weight_type
    if spec.outcomes:
        raise GlmkitError(
            f"This {fit.model} model has a residual for each outcome, and no one plot of them. Use margins."
        )
    panels = np.array(ax, object).size
    if not 1 <= panels <= 4:
        raise GlmkitError(f"The residuals take from one to four axes, not {panels}.")
    # Leverage needs the covariance, which a shrunken fit lacks, and the curvature.
    has_influence = fit.estimates.has_covariance and spec.curvature and "influence" not in spec.refusals
    rows = fit.influence()[used] if has_influence or panels > 1 else pd.DataFrame()
    counted = weight_type == "frequency"
    rows = rows.assign(fitted=fit.fittedvalues.to_numpy()[used], count=row_weights(fit) if counted else 1.0)
    if ax is None:
        ax = new_figure(height=1.2).subplots(2, 2) if has_influence else new_axes()
    first, *others = np.array(ax, object).flat
    guides(first.axhline, [0])
    # Where the model expects the spread to vary, raw residuals would fan out even if it were right.
    has_one_variance = spec.normal_errors and not spec.logs_response and (counted or not weight_type)
    if has_one_variance or not has_influence:
        _against_fitted(first, rows, fit.resid.to_numpy()[used], "Residual")
    else:
        _against_fitted(first, rows, rows["rstandard"].to_numpy(), _STANDARDISED)
    for panel, axes in zip((_quantiles, _scale, _leverage), others, strict=False):
        panel(axes, rows)
    # Several axes come back as the array that they are in, which the signature of plot() does not tell apart.
    return cast(Axes, ax)


def _against_fitted(ax: Axes, rows: pd.DataFrame, values: Array, title: str) -> None:
    known = np.isfinite(values)
    fitted, counts = rows["fitted"].to_numpy()[known], rows["count"].to_numpy()[known]
    points(ax, fitted, values[known])
    if len(fitted) >= 20:
        ax.plot(*binned_means(fitted, values[known], counts, min(int(len(fitted) ** 0.4), 30)), color="C1")
    finish(ax, "Fitted value", title)


def _quantiles(ax: Axes, rows: pd.DataFrame) -> None:
    ordered, counts = rows[["rstandard", "count"]].dropna().sort_values("rstandard").to_numpy().T
    shares = (counts.cumsum() - counts / 2) / counts.sum()
    ranks = np.arange(len(ordered))
    # The middle of the line needs few points, and the tails need all of theirs.
    ranks = np.unique(np.concatenate([ranks[:_TAIL], spread(len(ranks), MOST_POINTS - 2 * _TAIL), ranks[-_TAIL:]]))
    points(ax, special.ndtri(shares[ranks]), ordered[ranks])
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    finish(ax, "Normal quantile", _STANDARDISED)


def _scale(ax: Axes, rows: pd.DataFrame) -> None:
    _against_fitted(ax, rows, np.sqrt(rows["rstandard"].abs().to_numpy()), "√|standardised residual|")


def _leverage(ax: Axes, rows: pd.DataFrame) -> None:
    """The rows with the greatest Cook's distance are named, each on the side that has more space."""
    guides(ax.axhline, [0])
    points(ax, rows["leverage"], rows["rstandard"])
    ax.margins(y=0.1)
    middle = (rows["leverage"].min() + rows["leverage"].max()) / 2
    named = rows.nlargest(len(_HEIGHTS), "cooks_d").drop_duplicates().sort_values("rstandard")
    for height, (label, row) in zip(_HEIGHTS, named.iterrows(), strict=False):
        shift, side = (-4, "right") if row["leverage"] > middle else (4, "left")
        place = row["leverage"], row["rstandard"]
        ax.annotate(literal(label), place, (shift, 0), textcoords="offset points", ha=side, va=height, size="small")
    finish(ax, "Leverage", _STANDARDISED)


def plot_roc(fit: Result, ax: Axes | None) -> Axes:
    """The true positive rate against the false positive rate, at every cutoff."""
    roc = fit.roc()
    curve = roc.curve.take(np.r_[0, spread(len(roc.curve), MOST_POINTS), -1])
    ax = ax or new_axes()
    ax.plot(1 - curve["specificity"], curve["sensitivity"], label=f"Area under the curve: {roc.auc:.4f}")
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    ax.set_aspect("equal")
    return finish(ax, "1 - specificity", "Sensitivity")
