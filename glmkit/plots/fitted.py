"""The data with the fitted curve through it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import Array, spread
from glmkit.errors import GlmkitError, listing
from glmkit.plots.canvas import (
    GREY,
    MOST_POINTS,
    Axes,
    binned_means,
    coverage,
    finish,
    guides,
    literal,
    new_axes,
    points,
)
from glmkit.plots.observations import Observations, drawable, row_weights
from glmkit.report.captions import described, level_text
from glmkit.results.result import Result

# Each band's tint and the strength of its edge. The prediction band has edges, since dense points hide its tint.
_BANDS = {"confidence": (0.3, 0.0), "prediction": (0.1, 0.7)}
_OVERLAPPING = 0.15
_ROWS_FOR_A_SHARE, _MOST_SHARES = 25, 20


def plot_fit(
    fit: Result,
    ax: Axes | None,
    *,
    x: str | None = None,
    at: Mapping[str, Any] | None = None,
    weights: float | str | None = None,
) -> Axes:
    """The curve with its bands. Where other regressors or lags leave no one curve, the fitted values take its place.

    After analytic or importance weights, there is a prediction band if the columns drawn or `weights` give the weight.
    """
    seen = Observations(fit, x, at)
    if weights is not None and (seen.others or not seen.has_curves):
        raise GlmkitError(
            "weights= is for the prediction band of a single curve, and this plot has none. Leave it out."
        )
    if weights is not None:
        # Weights that cannot be used are an error, where a band that the model lacks is only left out.
        fit.predict(seen.grid(), interval="prediction", weights=weights)
    if fit.estimates.spec.outcomes:
        return _probabilities(seen, ax)
    if seen.held and not seen.has_curves:
        raise GlmkitError(_no_curve(seen))
    across, ax = drawable(seen.x), ax or new_axes()
    if seen.has_curves:
        _curves(seen, across, ax, weights)
    else:
        _fitted_values(seen, across, ax)
    guides(ax.axvline, _breakpoints(fit), "Breakpoint")
    return finish(ax, seen.x_title, seen.y_title, _legend_title(seen, seen.others if seen.has_curves else []))


def _no_curve(seen: Observations) -> str:
    if seen.others and seen.numeric and not seen.design.has_lags:
        return (
            f"There is no one curve along {seen.x_title}. Hold {listing(seen.others)} with at=, or use kind='margins'."
        )
    return "This model has no curve along a numeric column. Use kind='margins'."


def _legend_title(seen: Observations, names: list[str]) -> str:
    return ", ".join([*names, f"at {described(seen.held)}"] if seen.held else names)


def _breakpoints(fit: Result) -> Any:
    return drawable(fit.details.marks())


def _curves(seen: Observations, across: Array, ax: Axes, weights: float | str | None) -> None:
    codes, levels = seen.groups
    grouped = bool(seen.others)
    points(ax, across, seen.y, np.take([f"C{code}" for code in range(len(levels))], codes) if grouped else GREY)
    is_binary = across.dtype.kind == "f" and np.isin(seen.y, (0, 1)).all()
    for code, level in enumerate(levels):
        own, colour = codes == code, f"C{code}"
        label = literal(level_text(level)) if grouped else "Fitted"
        _curve(seen.fit, seen.grid(code), ax, colour, label, grouped, weights)
        if is_binary:
            rows = across[own], seen.y[own], row_weights(seen.fit)[own]
            _shares(ax, *rows, colour if grouped else "C1", "" if grouped else "Observed share")


def _shares(ax: Axes, x: Array, y: Array, weights: Array, colour: str, label: str) -> None:
    """Noughts and ones show little, so the share of events in each stretch is drawn too."""
    bins = min(int(max(len(x), weights.sum())) // _ROWS_FOR_A_SHARE, _MOST_SHARES)
    if bins > 1:
        ax.plot(*binned_means(x, y, weights, bins), "D", color=colour, markersize=4, label=label)


def _curve(
    fit: Result, grid: pd.DataFrame, ax: Axes, colour: str, label: str, grouped: bool, weights: float | str | None
) -> None:
    across = drawable(grid.iloc[:, 0])
    # A missing value at each break lifts the pen, so that a jump is not drawn as a slope.
    breaks = np.searchsorted(across, _breakpoints(fit).astype(across.dtype), side="right").clip(max=len(across) - 1)

    def lifted(values: pd.Series) -> Any:
        return np.insert(values.to_numpy(), breaks, np.nan)

    across = np.insert(across, breaks, across[breaks])
    ax.plot(across, lifted(fit.predict(grid)), color=colour, label=label)
    for interval, (tint, edge) in ({"confidence": (_OVERLAPPING, 0.0)} if grouped else _BANDS).items():
        # A model that has no such interval says so, and is drawn without it.
        with suppress(GlmkitError):
            band = fit.predict(grid, interval=interval, weights=weights if interval == "prediction" else None)
            name = "" if grouped else f"{coverage(fit)} {interval}"
            ends = lifted(band["lower"]), lifted(band["upper"])
            ax.fill_between(across, *ends, facecolor=(colour, tint), edgecolor=(colour, edge), lw=0.6, label=name)


def _fitted_values(seen: Observations, across: Array, ax: Axes) -> None:
    fitted = seen.per_unit(seen.fit.fittedvalues)
    points(ax, across, seen.y, GREY, "Observed")
    is_series = seen.design.has_lags and not (seen.asked or seen.design.time_spec.panel) and len(across) <= MOST_POINTS
    if is_series:
        order = np.argsort(across)
        ax.plot(across[order], fitted[order], label="Fitted")
    else:
        some = spread(len(across), MOST_POINTS)
        points(ax, across[some], fitted[some], "C0", "Fitted")


def _probabilities(seen: Observations, ax: Axes) -> Axes:
    if seen.others or not seen.has_curves:
        raise GlmkitError(_no_curve(seen))
    grid, ax = seen.grid(), ax or new_axes()
    across, found = drawable(grid.iloc[:, 0]), seen.fit.predict(grid, interval="confidence")
    for number, (outcome, shares) in enumerate(found["estimate"].items()):
        ax.plot(across, shares, color=f"C{number}", label=literal(level_text(outcome)))
        ax.fill_between(
            across, found["lower", outcome], found["upper", outcome], facecolor=(f"C{number}", _OVERLAPPING)
        )
    return finish(ax, seen.x_title, "Probability", _legend_title(seen, [seen.design.response.title]))


def plot_control(
    fit: Result,
    ax: Axes | None,
    *,
    low: float | None = None,
    high: float | None = None,
    approximate: bool = False,
    x: str | None = None,
    at: Mapping[str, Any] | None = None,
    within: tuple[float, float] | None = None,
    weights: float | str | None = None,
) -> Axes:
    """The fit, with the range of x that keeps the response between `low` and `high`."""
    limits = [limit for limit in (low, high) if limit is not None]
    if not limits:
        raise GlmkitError("The plot of kind='control' needs the limits of the response: low=, high= or both.")
    ends = fit.control(low, high, approximate=approximate, x=x, at=at, within=within, weights=weights)
    seen = Observations(fit, x, at)
    ax, along = ax or new_axes(), drawable(seen.x)
    # A range that has no end on one side runs to the end of the data.
    span = drawable(list(ends))
    span = np.where(np.isfinite(span), span, [np.fmin(along.min(), span[1]), np.fmax(along.max(), span[0])])
    ax.axvspan(*span, color="C2", alpha=0.15, linewidth=0, label="Control range")
    guides(ax.axhline, limits, "Limits", "C2")
    return plot_fit(fit, ax, x=x, at=at, weights=weights if seen.has_curves and not seen.others else None)
