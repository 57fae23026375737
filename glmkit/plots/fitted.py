"""The data with the fitted curve through it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import spread
from glmkit.errors import GlmkitError
from glmkit.plots.canvas import GREY, MOST_POINTS, Axes, Fit, binned_means, finish, guide, literal, new_axes, points
from glmkit.plots.observations import Observations, drawable
from glmkit.report.captions import level_text

# The prediction band has edges, since its tint is lost over dense points.
_BANDS = {"confidence": (0.3, 0.0), "prediction": (0.1, 0.7)}


def plot_fit(fit: Fit, ax: Axes, *, x: str | None = None) -> Axes:
    """The curve with its bands. Where other regressors or lags leave no one curve, the fitted values take its place."""
    seen = Observations(fit, x)
    if isinstance(fit.fittedvalues, pd.DataFrame):
        return _probabilities(seen, ax)
    across, ax = drawable(seen.x), ax or new_axes()
    if seen.has_curves:
        _curves(seen, across, ax)
    else:
        _fitted_values(seen, across, ax)
    for number, point in enumerate(_breakpoints(fit)):
        guide(ax.axvline, point, "" if number else "Breakpoint")
    return finish(ax, seen.x_title, seen.y_title, seen.others[0] if seen.has_curves and seen.others else "")


def _breakpoints(fit: Fit) -> Any:
    return drawable(getattr(fit, "breakpoints", []))


def _curves(seen: Observations, across: Any, ax: Axes) -> None:
    codes, levels = seen.groups
    grouped = bool(seen.others)
    points(ax, across, seen.y, [f"C{code}" for code in codes] if grouped and len(codes) <= MOST_POINTS else GREY)
    if not grouped and across.dtype.kind == "f" and np.isin(seen.y, (0, 1)).all() and len(across) >= 50:
        ax.plot(*binned_means(across, seen.y, min(len(across) // 25, 20)), "oC1", markersize=4, label="Observed share")
    for code, level in enumerate(levels):
        label = literal(level_text(level)) if grouped else "Fitted"
        _curve(seen.fit, seen.grid(code), ax, f"C{code}", label, grouped)


def _curve(fit: Fit, grid: pd.DataFrame, ax: Axes, colour: str, label: str, grouped: bool) -> None:
    across = drawable(grid.iloc[:, 0])
    # A missing value at each break lifts the pen, so that a jump is not drawn as a slope.
    breaks = np.searchsorted(across, _breakpoints(fit).astype(across.dtype), side="right").clip(max=len(across) - 1)

    def lifted(values: pd.Series) -> Any:
        return np.insert(values.to_numpy(), breaks, np.nan)

    across = np.insert(across, breaks, across[breaks])
    ax.plot(across, lifted(fit.predict(grid)), color=colour, label=label)
    for interval in ["confidence"] if grouped else _BANDS:
        # A model that has no such interval says so, and is drawn without it.
        with suppress(GlmkitError):
            band = fit.predict(grid, interval=interval)
            name = "" if grouped else f"{100 * fit.estimates.level:.10g}% {interval}"
            ends = lifted(band["lower"]), lifted(band["upper"])
            tint, edge = _BANDS[interval]
            ax.fill_between(across, *ends, facecolor=(colour, tint), edgecolor=(colour, edge), lw=0.6, label=name)


def _fitted_values(seen: Observations, across: Any, ax: Axes) -> None:
    fitted = seen.per_unit(seen.fit.fittedvalues)
    points(ax, across, seen.y, label="Observed")
    is_series = seen.recipe.has_lags and not seen.recipe.clock.panel and len(across) <= MOST_POINTS
    if is_series:
        order = np.argsort(across)
        ax.plot(across[order], fitted[order], label="Fitted")
    else:
        some = spread(len(across), MOST_POINTS)
        points(ax, across[some], fitted[some], "C0", "Fitted")


def _probabilities(seen: Observations, ax: Axes) -> Axes:
    if not seen.has_curves or seen.others:
        raise GlmkitError("With several regressors, the outcomes have no one curve each. Use plot('margins', at=...).")
    grid, ax = seen.grid(), ax or new_axes()
    for outcome, shares in seen.fit.predict(grid).items():
        ax.plot(drawable(grid.iloc[:, 0]), shares, label=literal(level_text(outcome)))
    return finish(ax, seen.x_title, "Probability", seen.y_title)


def plot_control(fit: Fit, ax: Axes, *, low: float, high: float, approximate: bool = False) -> Axes:
    """The fit, with the range of x that keeps the response between `low` and `high`."""
    limits = drawable(list(fit.control(low, high, level=fit.estimates.level, approximate=approximate)))
    ax = ax or new_axes()
    ax.axvspan(*limits, color="C2", alpha=0.15, linewidth=0, label="Control range")
    guide(ax.axhline, low, "Limits")
    guide(ax.axhline, high)
    return plot_fit(fit, ax)
