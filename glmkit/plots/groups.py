"""The fits of several groups, each as one curve through its own rows."""

from collections.abc import Hashable, Mapping

from glmkit.errors import GlmkitError
from glmkit.plots.canvas import MOST_SERIES, Axes, drawable, finish, new_axes, points, set_scale
from glmkit.plots.fitted import draw_curve, group_label
from glmkit.plots.observations import Observations
from glmkit.results.result import Result


def plot_groups(
    fits: Mapping[Hashable, Result],
    title: str,
    ax: Axes | None,
    x: str | None,
    at: Mapping[str, object] | None,
    xscale: str,
) -> Axes:
    """A curve for each fit, with a band and a line in the legend if they are few. `title` names the groups."""
    groups = {key: Observations(fit, x, at, xscale) for key, fit in fits.items()}
    for key, observed in groups.items():
        if observed.fit.estimates.spec.outcomes or not observed.has_one_curve:
            raise GlmkitError(
                f"The fit of the group {key!r} is not one curve along a numeric column. Name that column in x= and "
                "hold the others with at=, or plot each of the results in .fits."
            )
    ax, first = ax or new_axes(), next(iter(groups.values()))
    set_scale(ax, first.xscale, *(drawable(observed.x) for observed in groups.values()))
    are_few = len(groups) <= MOST_SERIES
    for number, (key, observed) in enumerate(groups.items()):
        points(ax, drawable(observed.x), observed.y, f"C{number}")
        draw_curve(observed.fit, observed.grid(), ax, f"C{number}", group_label(key) if are_few else "", len(groups))
    return finish(ax, first.x_title, first.y_title, first.labeller(title))
