"""What the plots share: their axes, their text, and points that stay legible in any number."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from glmkit.errors import GlmkitError
from glmkit.report.text import printable

Axes: TypeAlias = Any
"""matplotlib's, which may not be installed."""
Fit: TypeAlias = Any
"""A `Result`, which lies above this package."""

GREY = "0.5"
MOST_POINTS = 5_000
MOST_SERIES = 10
"""As many as matplotlib has colours."""
_CELLS = (180, 130)


def new_axes(rows: int = 1, columns: int = 1, height: float = 1.0) -> Axes:
    """The axes of a new figure, which is `height` times as tall as usual."""
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise GlmkitError("Plots need matplotlib. Install it with: pip install 'glmkit[plot]'") from error
    size = np.multiply(pyplot.rcParams["figure.figsize"], [1, height])
    return pyplot.subplots(rows, columns, figsize=size, layout="constrained")[1]


def literal(text: object) -> str:
    """Text in which matplotlib finds no mathematics, and no leading underscore to hide from a legend."""
    shown = printable(str(text)).replace("$", r"\$")
    return " " * shown.startswith("_") + shown


def finish(ax: Axes, x: object, y: object, legend: str = "") -> Axes:
    """Name the axes. Whatever has a label goes in a legend with this title."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    if isinstance(locator := ax.xaxis.get_major_locator(), AutoDateLocator):
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    ax.set(xlabel=literal(x), ylabel=literal(y))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(title=literal(legend) or None, loc="best", fontsize="small", title_fontsize="small", framealpha=0.6)
    return ax


def guide(line: Any, position: Any, label: str = "") -> None:
    """A dashed line, by an axes' `axhline` or `axvline`."""
    line(position, color=GREY, linestyle="--", linewidth=1, label=label)


def points(ax: Axes, x: Any, y: Any, colour: str | Sequence[str] = GREY, label: str = "") -> None:
    """A scatter or, where points would hide each other, their density in grey, on a log scale that shows outliers."""
    x, y = np.asarray(x), np.asarray(y, float)
    if len(y) <= MOST_POINTS:
        size, alpha = np.interp(len(y), [50, 1000], [20, 7]), np.interp(len(y), [50, 2000], [0.8, 0.35])
        ax.scatter(x, y, size, colour, alpha=alpha, linewidths=0, label=label)
        return
    from matplotlib.colors import LinearSegmentedColormap, LogNorm

    ax.xaxis.update_units(x)
    x = np.asarray(ax.convert_xunits(x), float)
    finite = np.isfinite(x) & np.isfinite(y)
    counts, across, up = np.histogram2d(x[finite], y[finite], _CELLS)
    shades = LinearSegmentedColormap.from_list("density", ["#80808040", "#808080ff"])
    ax.pcolormesh(across, up, np.ma.masked_equal(counts.T, 0), cmap=shades, norm=LogNorm(1), rasterized=True)
    ax.use_sticky_edges = False
    ax.plot([], [], "s", color=GREY, label=label)


def binned_means(x: Any, y: Any, bins: int) -> tuple[Any, ...]:
    """The means of x and y in groups of about equal size along x. Equal values of x stay together."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    groups = np.searchsorted(np.quantile(x, np.arange(1, bins) / bins), x)
    sizes = np.bincount(groups)
    return tuple(np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0] for values in (x, y))
