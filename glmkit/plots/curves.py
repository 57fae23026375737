"""The best of the ranked curves, through the data."""

from collections.abc import Mapping
from itertools import islice

from glmkit.errors import whole_number
from glmkit.plots.canvas import Axes, drawable, finish, literal, new_axes, points, set_scale
from glmkit.plots.observations import Observations
from glmkit.results.result import Result

_STYLES = ("-", "--", "-.", ":")


def plot_curves(fits: Mapping[str, Result], ax: Axes | None = None, top: int = 4, xscale: str = "linear") -> Axes:
    """The first `top` of the fits, which are given under their names, best first."""
    shown = list(islice(fits.items(), whole_number("top", top, least=1)))
    observed = Observations(shown[0][1], xscale=xscale)
    ax = ax or new_axes()
    set_scale(ax, observed.xscale, drawable(observed.x))
    points(ax, drawable(observed.x), observed.y)
    grid = observed.grid()
    for rank, (name, fit) in enumerate(shown):
        style = _STYLES[rank % len(_STYLES)]
        label = literal(f"{rank + 1}. {name}")
        ax.plot(drawable(grid.iloc[:, 0]), fit.predict(grid), style, linewidth=1.3 if rank else 2, label=label)
    return finish(ax, observed.x_title, observed.y_title)
