"""The data with the fitted curve through it."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from glmkit.arrays import Array, spread
from glmkit.errors import GlmkitError, listing
from glmkit.plots.canvas import (
    GREY,
    MOST_POINTS,
    MOST_SERIES,
    Axes,
    binned_means,
    coverage,
    drawable,
    finish,
    guides,
    literal,
    new_axes,
    points,
    set_scale,
)
from glmkit.plots.layout import group_means, plot_layout
from glmkit.plots.observations import Observations, in_range, row_weights
from glmkit.report.captions import described, level_text
from glmkit.report.labels import joined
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
    at: Mapping[str, object] | None = None,
    weights: float | str | None = None,
    xscale: str = "linear",
) -> Axes:
    """The curve with its bands. Where other regressors or lags leave no one curve, the fitted values take its place.

    After analytic or importance weights, there is a prediction band if the columns drawn or `weights` give the weight.
    """
    observed = Observations(fit, x, at, xscale)
    if weights is not None:
        if not observed.has_one_curve:
            raise GlmkitError("weights= is for the prediction band of one curve, and this plot has none. Leave it out.")
        # Weights that cannot be used are an error, where a band that the model lacks is only left out.
        fit.predict(observed.grid(), interval="prediction", weights=weights)
    if fit.estimates.spec.outcomes:
        return _curve_of_each_outcome(observed, ax)
    if observed.xscale == "linear" and (means := group_means(observed)) is not None:
        return plot_layout(observed, means, ax)
    if observed.held and not observed.has_curves:
        raise GlmkitError(_no_curve(observed))
    across = drawable(observed.x)
    ax = ax or new_axes()
    set_scale(ax, observed.xscale, across)
    if observed.has_curves:
        _curves(observed, across, ax, weights)
    else:
        _fitted_values(observed, across, ax)
    guides(ax.axvline, drawable(fit.details.marks()), "Breakpoint")
    return finish(
        ax, observed.x_title, observed.y_title, _legend_title(observed, observed.others if observed.has_curves else [])
    )


def _no_curve(observed: Observations) -> str:
    if observed.others and observed.numeric and not observed.design.has_lags:
        others = listing(observed.others)
        return f"There is no one curve along {observed.x_title}. Hold {others} with at=, or use kind='margins'."
    return "This model has no curve along a numeric column. Use kind='margins'."


def _legend_title(observed: Observations, names: list[str]) -> str:
    held = [f"at {described(observed.held)}"] if observed.held else []
    return joined(map(observed.labeller, [*names, *held]), ", ")


def _curves(observed: Observations, across: Array, ax: Axes, weights: float | str | None) -> None:
    codes, levels = observed.groups
    grouped = bool(observed.others)
    points(ax, across, observed.y, np.take([f"C{code}" for code in range(len(levels))], codes) if grouped else GREY)
    is_binary = across.dtype.kind == "f" and np.isin(observed.y, (0, 1)).all()
    for code, level in enumerate(levels):
        own, colour = codes == code, f"C{code}"
        label = (group_label(level) if len(levels) <= MOST_SERIES else "") if grouped else "Fitted"
        draw_curve(observed.fit, observed.grid(code), ax, colour, label, len(levels) if grouped else 0, weights)
        if is_binary:
            rows = across[own], observed.y[own], row_weights(observed.fit)[own]
            _shares(ax, *rows, colour if grouped else "C1", "" if grouped else "Observed share")


def _shares(ax: Axes, x: Array, y: Array, weights: Array, colour: str, label: str) -> None:
    """Zeros and ones show little, so the share of events in each bin is drawn too."""
    bins = min(int(max(len(x), weights.sum())) // _ROWS_FOR_A_SHARE, _MOST_SHARES)
    if bins > 1:
        ax.plot(*binned_means(x, y, weights, bins), "D", color=colour, markersize=4, label=label)


def group_label(level: object) -> str:
    """A group in a legend."""
    return literal(", ".join(map(level_text, level if isinstance(level, tuple) else (level,))))


def draw_curve(
    fit: Result, grid: pd.DataFrame, ax: Axes, colour: str, label: str, groups: int, weights: float | str | None = None
) -> None:
    """A curve by itself has both bands. Among a few `groups` it has a faint confidence band, and among many none."""
    across = drawable(grid.iloc[:, 0])
    # A missing value at each break interrupts the line, so that a jump is not drawn as a slope.
    breaks = np.searchsorted(across, drawable(fit.details.marks()).astype(across.dtype), side="right").clip(
        max=len(across) - 1
    )

    def broken(values: pd.Series | pd.DataFrame) -> Array:
        return np.insert(values.to_numpy(), breaks, np.nan)

    across = np.insert(across, breaks, across[breaks])
    ax.plot(across, broken(fit.predict(grid)), color=colour, label=label, lw=None if groups <= MOST_SERIES else 0.7)
    bands = {} if groups > MOST_SERIES else {"confidence": (_OVERLAPPING, 0.0)} if groups else _BANDS
    for interval, (tint, edge) in bands.items():
        # A model that has no such interval says so, and is drawn without it.
        with suppress(GlmkitError):
            band = fit.predict(grid, interval=interval, weights=weights if interval == "prediction" else None)
            name = "" if groups else f"{coverage(fit)} {interval}"
            ends = in_range(fit, broken(band["lower"])), in_range(fit, broken(band["upper"]))
            ax.fill_between(across, *ends, facecolor=(colour, tint), edgecolor=(colour, edge), lw=0.6, label=name)


def _fitted_values(observed: Observations, across: Array, ax: Axes) -> None:
    fitted = observed.per_unit(observed.fit.fittedvalues)
    points(ax, across, observed.y, GREY, "Observed")
    is_series = (
        observed.design.has_lags
        and not (observed.asked or observed.design.time_spec.panel)
        and len(across) <= MOST_POINTS
    )
    if is_series:
        order = np.argsort(across)
        ax.plot(across[order], fitted[order], label="Fitted")
    else:
        some = spread(len(across), MOST_POINTS)
        points(ax, across[some], fitted[some], "C0", "Fitted")


def _curve_of_each_outcome(observed: Observations, ax: Axes | None) -> Axes:
    if not observed.has_one_curve:
        raise GlmkitError(_no_curve(observed))
    grid = observed.grid()
    ax = ax or new_axes()
    set_scale(ax, observed.xscale, drawable(observed.x))
    across = drawable(grid.iloc[:, 0])
    band = pd.DataFrame(observed.fit.predict(grid, interval="confidence"))
    for number, (outcome, shares) in enumerate(band["estimate"].items()):
        ax.plot(across, shares, color=f"C{number}", label=literal(level_text(outcome)))
        ax.fill_between(across, band["lower", outcome], band["upper", outcome], facecolor=(f"C{number}", _OVERLAPPING))
    if (spec := observed.fit.estimates.spec).response == "continuous":
        points(ax, drawable(observed.x), observed.y)
        return finish(ax, observed.x_title, observed.y_title, _legend_title(observed, [spec.equation]))
    return finish(ax, observed.x_title, "Probability", _legend_title(observed, [observed.design.response.title]))


def plot_control(
    fit: Result,
    ax: Axes | None,
    *,
    low: float | None = None,
    high: float | None = None,
    approximate: bool = False,
    x: str | None = None,
    at: Mapping[str, object] | None = None,
    within: tuple[float, float] | None = None,
    weights: float | str | None = None,
    xscale: str = "linear",
) -> Axes:
    """The fit, with the range of x that keeps the response between `low` and `high`."""
    limits = [limit for limit in (low, high) if limit is not None]
    if not limits:
        raise GlmkitError("The plot of kind='control' needs the limits of the response: low=, high= or both.")
    ends = fit.control(low, high, approximate=approximate, x=x, at=at, within=within, weights=weights)
    observed = Observations(fit, x, at)
    ax = ax or new_axes()
    along = drawable(observed.x)
    # A range that has no end on one side runs to the end of the data.
    span = drawable(pd.Series(ends))
    span = np.where(np.isfinite(span), span, [np.fmin(along.min(), span[1]), np.fmax(along.max(), span[0])])
    ax.axvspan(*span, color="C2", alpha=0.15, linewidth=0, label="Control range")
    guides(ax.axhline, limits, "Limits", "C2")
    return plot_fit(fit, ax, x=x, at=at, weights=weights if observed.has_one_curve else None, xscale=xscale)
