"""The plots that any model may have, by name. They import matplotlib when the first is drawn."""

from glmkit.plots.canvas import Axes
from glmkit.plots.diagnostics import plot_residuals, plot_roc
from glmkit.plots.effects import plot_coefficients, plot_margins
from glmkit.plots.event import plot_event
from glmkit.plots.fitted import plot_control, plot_fit
from glmkit.plots.layout import group_means
from glmkit.plots.observations import Observations
from glmkit.results.display import PLOTS
from glmkit.results.result import Result


def plot_default(fit: Result, ax: Axes | None, **options: object) -> Axes:
    """The curve or the one-way layout if the model has one, and otherwise the coefficients."""
    kind = "fit" if options.keys() & {"x", "at", "weights", "xscale"} else fit.details.default_plot
    kind = "coefficients" if options.keys() & {"eform", "keep", "drop"} else kind
    kind = kind or ("fit" if _has_curve(fit) else "coefficients")
    return fit.plot(kind, ax, labels=None, **options)


def _has_curve(fit: Result) -> bool:
    if not fit.known_sample or not fit.known_sample.tables.in_memory or "resid" in fit.estimates.spec.refusals:
        return False
    observed = Observations(fit)
    spec = fit.estimates.spec
    if spec.outcomes:
        return observed.has_one_curve
    if len(observed.columns) == 1 and group_means(observed) is not None:
        return True
    return observed.has_curves or observed.design.has_lags or spec.axis is not None


PLOTS |= {
    "default": plot_default,
    "fit": plot_fit,
    "coefficients": plot_coefficients,
    "event": plot_event,
    "residuals": plot_residuals,
    "margins": plot_margins,
    "roc": plot_roc,
    "control": plot_control,
}
