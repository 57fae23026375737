"""The kinds of plot by name, and the one that suits a fit."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from glmkit.errors import GlmkitError, choose, listing
from glmkit.plots.canvas import Axes, Fit
from glmkit.plots.effects import plot_coefficients, plot_margins
from glmkit.plots.fitted import plot_control, plot_fit
from glmkit.plots.observations import Observations
from glmkit.plots.paths import plot_profile, plot_roc, plot_trace
from glmkit.plots.residuals import plot_residuals

KINDS: dict[str, Callable[..., Axes]] = {
    "fit": plot_fit,
    "coefficients": plot_coefficients,
    "residuals": plot_residuals,
    "margins": plot_margins,
    "roc": plot_roc,
    "profile": plot_profile,
    "trace": plot_trace,
    "control": plot_control,
}


def suited(fit: Fit) -> str:
    """The kind for a fit whose rows are in memory."""
    seen = Observations(fit)
    if fit._has_outcomes:
        return "fit" if not seen.others and seen.has_curves else "coefficients"
    return "fit" if seen.has_curves or seen.design.has_lags or "by" in seen.design.auxiliary else "coefficients"


def draw(fit: Fit, kind: str, ax: Axes, options: Mapping[str, Any]) -> Axes:
    """Draw one kind, with its own options."""
    plot = KINDS[choose("kind", kind, list(KINDS))]
    signature = inspect.signature(plot)
    try:
        signature.bind(fit, ax, **options)
    except TypeError as error:
        own = listing(f"{name}=" for name in list(signature.parameters)[2:]) or "no options"
        raise GlmkitError(f"The plot of kind={kind!r} takes {own}: {error}.") from None
    if ax is not None:
        several = np.ravel(np.array(ax, object)) if plot is plot_residuals else [ax]
        if not all(hasattr(each, "axhline") for each in several):
            raise GlmkitError(f"ax= takes matplotlib's axes, not {ax!r}. Leave it out to draw on new ones.")
    return plot(fit, ax, **options)
