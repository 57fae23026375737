"""The coefficients of a quantile regression across its quantiles."""

from collections.abc import Sequence

import numpy as np

from glmkit.errors import GlmkitError, choose, names_in
from glmkit.estimators.qreg.details import SeveralQuantilesDetails
from glmkit.plots.canvas import GREY, Axes, coverage, finish, literal, new_figure
from glmkit.results.display import PLOTS
from glmkit.results.result import Result

_MOST_PANELS, _PANELS_ACROSS = 12, 3


def plot_quantiles(fit: Result, ax: Axes | None, *, terms: str | Sequence[str] | None = None) -> Axes:
    """A panel for each coefficient but the intercept, or for each of the `terms`. On given axes, they are together."""
    if not isinstance(fit.details, SeveralQuantilesDetails):
        raise GlmkitError("kind='quantiles' is for qreg with a list, such as quantile=[0.1, 0.25, 0.5, 0.75, 0.9].")
    table = fit.tidy().dropna(subset="estimate")
    names = list(table.index.unique("term"))
    if terms is None:
        names = [name for name in names if name != "Intercept"] or names
    else:
        names = [choose("terms", name, names) for name in names_in("terms", terms)]
    if not 0 < len(names) <= _MOST_PANELS:
        raise GlmkitError(f"The plot takes 1 to {_MOST_PANELS} coefficients, not {len(names)}. Name them with terms=.")
    panels = [ax] * len(names) if ax else _panels(len(names))
    together = ax is not None and len(names) > 1
    for name, panel in zip(names, panels, strict=True):
        rows = table.xs(name, level="term").sort_index()
        (line,) = panel.plot(rows.index, rows["estimate"], marker=".", label=literal(name) if together else "")
        panel.fill_between(rows.index, rows["lower"], rows["upper"], color=line.get_color(), alpha=0.2, linewidth=0)
        if rows["lower"].min() < 0 < rows["upper"].max():
            panel.axhline(0, color=GREY, linewidth=0.5)
        finish(panel, "Quantile", f"Coefficient and {coverage(fit)} interval" if together else name)
    return panels[0]


def _panels(count: int) -> list[Axes]:
    across = 2 if count == 4 else min(count, _PANELS_ACROSS)
    down = int(np.ceil(count / across))
    figure = new_figure(1.0 if count == 1 else 0.1 + down / 2)
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


PLOTS["quantiles"] = plot_quantiles
