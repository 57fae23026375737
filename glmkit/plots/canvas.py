"""What the plots share: their axes, their text, and points that stay legible in any number."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmkit.arrays import Array, spread
from glmkit.errors import GlmkitError
from glmkit.plots.fonts import use_fonts_for_text
from glmkit.report.labels import pieces
from glmkit.report.text import printable
from glmkit.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure
else:
    # matplotlib is optional, and slow to import.
    Axes = object

GREY = "0.5"
MOST_POINTS = 5_000
MOST_SERIES = 10
"""As many as matplotlib has colours."""
_CELLS = (180, 130)
_INVISIBLE_POINTS = 2_000


def new_figure(height: float = 1.0) -> "Figure":
    """A figure that is `height` times as tall as usual."""
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise GlmkitError("Plots need matplotlib. Install it with: pip install matplotlib") from error
    width, usual = pyplot.rcParams["figure.figsize"]
    return pyplot.figure(figsize=(width, usual * height), layout="constrained")


def new_axes(height: float = 1.0) -> Axes:
    """The one pair of axes of a new figure."""
    return new_figure(height).subplots()


def set_scale(ax: Axes, scale: str, *columns: Array) -> None:
    """Make the horizontal axis logarithmic, if that is the `scale`. Zeros get a short linear stretch at its left."""
    if scale == "linear":
        return
    x = np.concatenate(columns)
    if x.dtype.kind != "f" or (x < 0).any() or not (x > 0).any():
        raise GlmkitError("xscale='log' needs numbers along the axis that are positive or zero. Leave it out.")
    if (x == 0).any():
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(x[x > 0].min())), linscale=0.7)
    else:
        ax.set_xscale("log")


def check_model(fit: Result, details: type, kind: str, model: str) -> None:
    """Raise unless the fit has the `details` of the one model that this kind of plot is for."""
    if not isinstance(fit.details, details):
        raise GlmkitError(f"kind={kind!r} is for {model}, not for {fit.model}. Leave kind= out for a plot that suits.")


def drawable(values: Array | pd.Series | pd.Index) -> Array:
    """Values as matplotlib takes them: periods as their first moments, durations in days, and the rest as numbers."""
    series = pd.Series(values, copy=False)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if series.dtype.kind == "M":
        return pd.DatetimeIndex(series).tz_localize(None).to_numpy()
    if series.dtype.kind == "m":
        return (pd.TimedeltaIndex(series) / pd.Timedelta(days=1)).to_numpy()
    return series.to_numpy(float, na_value=np.nan)


def literal(text: object) -> str:
    """Text in which matplotlib finds no mathematics but a label's, nor a leading underscore to hide from a legend."""
    parts = pieces(text if isinstance(text, str) else str(text))
    shown = "$".join(part if i % 2 else printable(part).replace("$", r"\$") for i, part in enumerate(parts))
    return f" {shown}" if shown.startswith("_") else shown


def coverage(fit: Result) -> str:
    """The level of the fit's intervals, such as "95%"."""
    return f"{100 * fit.estimates.level:.10g}%"


def finish(ax: Axes, x: object, y: object, legend: str = "") -> Axes:
    """Name the axes. Whatever has a label goes in a legend with this title."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    if isinstance(locator := ax.xaxis.get_major_locator(), AutoDateLocator):
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    ax.set(xlabel=literal(x), ylabel=literal(y))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(title=literal(legend) or None, loc="best", fontsize="small", title_fontsize="small", framealpha=0.8)
    use_fonts_for_text(ax)
    return ax


def guides(line: Callable[..., object], positions: Iterable[float], label: str = "", colour: str = GREY) -> None:
    """Dashed lines, by an axes' `axhline` or `axvline`, with one entry in the legend."""
    for number, position in enumerate(positions):
        line(position, color=colour, linestyle="--", linewidth=1, label="" if number else label)


def points(ax: Axes, x: Array | pd.Series, y: Array | pd.Series, colour: str | Array = GREY, label: str = "") -> None:
    """A scatter or, where points would hide each other, their density in grey, on a log scale that shows outliers."""
    x, y = np.asarray(x), np.asarray(y, float)
    if len(y) <= MOST_POINTS:
        size, alpha = np.interp(len(y), [50, 1000], [20, 9]), np.interp(len(y), [50, 2000], [0.8, 0.45])
        ax.scatter(x, y, size, colour, alpha=alpha, linewidths=0)
    else:
        _density(ax, x, y)
    if label:
        # The points themselves may be too faint for a legend.
        ax.plot([], [], "o", color=colour, markersize=4, label=label)


def _density(ax: Axes, x: Array, y: Array) -> None:
    from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba

    ax.xaxis.update_units(x[:1])  # type: ignore[no-untyped-call]
    x = np.asarray(ax.convert_xunits(x), float)  # type: ignore[no-untyped-call]
    finite = np.isfinite(x) & np.isfinite(y)
    scale = ax.xaxis.get_transform()
    counts, across, up = np.histogram2d(scale.transform(x[finite]), y[finite], _CELLS)
    across = scale.inverted().transform(across)
    shades = LinearSegmentedColormap.from_list("density", [to_rgba(GREY, 0.25), to_rgba(GREY, 0.8)])
    ax.pcolormesh(across, up, np.ma.masked_equal(counts.T, 0), cmap=shades, norm=LogNorm(1), rasterized=True)
    ax.use_sticky_edges = False
    # A legend avoids points but not a mesh, so some invisible points are added.
    some = spread(len(x), _INVISIBLE_POINTS)
    ax.scatter(x[some], y[some], 0, linewidths=0)


def binned_means(x: Array, y: Array, weights: Array, bins: int) -> tuple[Array, ...]:
    """The weighted means of x and y in groups of about as many rows along x. Equal values of x stay together."""
    groups = np.searchsorted(np.quantile(x, np.arange(1, bins) / bins), x)
    sizes = np.bincount(groups, weights)
    return tuple(np.bincount(groups, weights * values)[sizes > 0] / sizes[sizes > 0] for values in (x, y))
