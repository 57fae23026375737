"""What the plots share: their axes, their text, and points that stay legible in any number."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from glmkit.arrays import Array, spread
from glmkit.errors import GlmkitError
from glmkit.report.text import printable
from glmkit.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    # matplotlib is optional, and slow to import.
    Axes = object

GREY = "0.5"
MOST_POINTS = 5_000
MOST_SERIES = 10
"""As many as matplotlib has colours."""
_CELLS, _STAND_INS = (180, 130), 2_000


def new_axes(rows: int = 1, columns: int = 1, height: float = 1.0) -> Axes:
    """The axes of a new figure, which is `height` times as tall as usual."""
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise GlmkitError("Plots need matplotlib. Install it with: pip install matplotlib") from error
    size = np.multiply(pyplot.rcParams["figure.figsize"], [1, height])
    return pyplot.subplots(rows, columns, figsize=size, layout="constrained")[1]


def literal(text: object) -> str:
    """Text in which matplotlib finds no mathematics, and no leading underscore to hide from a legend."""
    shown = printable(str(text)).replace("$", r"\$")
    return " " * shown.startswith("_") + shown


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
    return ax


def guides(line: Any, positions: Iterable[Any], label: str = "", colour: str = GREY) -> None:
    """Dashed lines, by an axes' `axhline` or `axvline`, with one entry in the legend."""
    for number, position in enumerate(positions):
        line(position, color=colour, linestyle="--", linewidth=1, label="" if number else label)


def points(ax: Axes, x: Any, y: Any, colour: Any = GREY, label: str = "") -> None:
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

    ax.xaxis.update_units(x[:1])
    x = np.asarray(ax.convert_xunits(x), float)
    finite = np.isfinite(x) & np.isfinite(y)
    counts, across, up = np.histogram2d(x[finite], y[finite], _CELLS)
    shades = LinearSegmentedColormap.from_list("density", [to_rgba(GREY, 0.25), to_rgba(GREY, 0.8)])
    ax.pcolormesh(across, up, np.ma.masked_equal(counts.T, 0), cmap=shades, norm=LogNorm(1), rasterized=True)
    ax.use_sticky_edges = False
    # A legend keeps clear of points but not of a mesh, so some invisible ones stand in.
    some = spread(len(x), _STAND_INS)
    ax.scatter(x[some], y[some], 0, linewidths=0)


def binned_means(x: Array, y: Array, weights: Array, bins: int) -> tuple[Array, ...]:
    """The weighted means of x and y in groups of about as many rows along x. Equal values of x stay together."""
    groups = np.searchsorted(np.quantile(x, np.arange(1, bins) / bins), x)
    sizes = np.bincount(groups, weights)
    return tuple(np.bincount(groups, weights * values)[sizes > 0] / sizes[sizes > 0] for values in (x, y))
