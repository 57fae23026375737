"""How a fit shows itself: its table, its equation, its meaning in words and its plots."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.core.keywords import refuse_arguments
from glmkit.errors import GlmkitError, choose, counted, whole_number
from glmkit.formula.expression import Column
from glmkit.report import coefficients, outputs
from glmkit.report.elements import Cell, Facts, Grid, Notes, Row
from glmkit.report.equations import Equation
from glmkit.report.explanation import Explanation, explanation
from glmkit.report.labels import Labeller, given_labels
from glmkit.report.numbers import general
from glmkit.report.report import Report
from glmkit.report.unlogged import unlogged
from glmkit.results.absorbed import absorbed_table
from glmkit.results.fit import Fit
from glmkit.results.frames import is_linear_regression
from glmkit.results.requirements import check, has_covariance, requires
from glmkit.results.terms_shown import Names, Terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DIGITS = 17  # all that a double holds

PLOTS: dict[str, Callable[..., "Axes"]] = {}
"""The function behind each kind of plot. `glmkit.plots` and the models add them, since they import this layer."""


@requires()
def summary(
    fit: Fit,
    beta: bool = False,
    eform: bool = False,
    *,
    level: float | None = None,
    keep: Names = None,
    drop: Names = None,
    labels: Mapping[str, str] | None = None,
    base: bool = False,
) -> Report:
    """Stata's table. `beta` shows standardised coefficients, and `eform` exponentiated ones.

    `keep` and `drop` name terms or coefficients, with * and ? as wildcards. `labels` says what to call variables, and
    `base` shows the base level of each factor.
    """
    estimates, details = fit.estimates, fit.details
    if beta and eform and estimates.has_covariance:
        raise GlmkitError("beta=True and eform=True show different things. Choose one.")
    if beta:
        check(fit, "beta=True", is_linear_regression)
    if level is not None:
        check(fit, "level=", has_covariance)
    level = fit.level_or_default(level)
    columns = coefficients.exponentiated(fit.wald_columns(level)) if eform else fit.wald_columns(level)
    labeller = Labeller({**estimates.labels, **given_labels(labels)})
    terms = Terms.of(fit, base)
    captions = terms.chosen(keep, drop).labelled(labeller)
    shown = [i for i, each in enumerate(estimates.coefficients) if each.term in captions]
    bases = [each for each in terms.base_levels(estimates.coefficients) if each.term in captions]
    cells = [_cells(estimates, columns, i, beta, eform) for i in shown]
    cells += [coefficients.remarked("1" if eform else "0", "base")] * len(bases)
    equations = coefficients.sections([*(estimates.coefficients[i] for i in shown), *bases], cells, captions) or [[]]
    if equations:
        equations[0] += coefficients.offset_rows(estimates)
    body = details.sections(estimates, equations, eform, level)
    grid = _grid(estimates, labeller(fit.response_title), body, beta, eform, level)
    ratio = estimates.spec.ratio if eform and estimates.design.info.has_intercept and "Intercept" in captions else None
    baseline = [Notes([f"Note: _cons estimates baseline {ratio.baseline}."])] if ratio and ratio.baseline else []
    hidden = len(estimates.params) - len(shown)
    left_out = [f"The model has {counted(hidden, 'coefficient')} besides those shown."] if hidden else []
    notes = Notes([f"Note: {note}" for note in [*estimates.notes, *left_out]])
    footer = [*details.further_tables(estimates, level), *details.footer(estimates)]
    imposed = [Facts(outputs.numbered(estimates.spec.constraints.texts))] if estimates.spec.constraints else []
    return Report([*details.header(estimates), *imposed, grid, *baseline, *footer, *absorbed_table(estimates), notes])


def _cells(estimates: Estimates, columns: dict[str, Array], i: int, beta: bool, eform: bool) -> list[Cell | str]:
    if np.isnan(estimates.params[i]):
        reason = "empty" if estimates.coefficients[i].term in estimates.empty else "omitted"
        return coefficients.remarked("1" if eform else "0", reason)
    figures = coefficients.figures(columns, i)
    if estimates.spec.constraints and estimates.spec.constraints.fixed[i]:
        return [figures[0], Cell("(constrained)", span=2, nudge=-5)]
    if not estimates.has_covariance:
        return [figures[0], general(estimates.standardised[i])]
    return [*figures[:4], Cell(general(estimates.standardised[i]), span=2)] if beta else figures


def _grid(estimates: Estimates, response: str, body: list[list[Row]], beta: bool, eform: bool, level: float) -> Grid:
    title = estimates.spec.heading(eform)
    if not estimates.has_covariance:
        return Grid((12, 12), [Row(response, [title, "Beta"])], body)
    head = coefficients.head(response, estimates.errors, level, title, "Beta" if beta else "")
    return coefficients.grid(head, body, estimates.errors)


@requires()
def equation(fit: Fit, digits: int = 7, *, kind: str = "link") -> Equation:
    """The fitted equation, with polynomials in plain powers.

    kind="original" undoes a logged response or a log link, as in y = a * exp(b * x). After least squares that curve is
    the geometric mean, which is below the mean that `predict(kind="original")` gives.
    """
    estimates, digits = fit.estimates, min(whole_number("digits", digits, least=1), _MOST_DIGITS)
    text = fit.details.equation(estimates, digits)
    is_plain = text.startswith(f"{estimates.design.response.name} = ") and isinstance(
        estimates.design.response.expression, Column
    )
    if choose("kind", kind, ("link", "original")) == "link" or is_plain:
        return Equation(text)
    return Equation(unlogged(text, fit.details.equation(estimates, _MOST_DIGITS), digits))


@requires()
def explain(fit: Fit, *, level: float | None = None) -> Explanation:
    """In plain words: what each coefficient means, whether it is significant, and how well the model fits."""
    p_values = fit.wald_columns(level)["p_value"]
    regimes = fit.details.regimes(fit.estimates)
    return explanation(fit.estimates, p_values, regimes, fit.level_or_default(level), fit.details.scale_of)


@requires()
def plot(
    fit: Fit,
    kind: str | None = None,
    ax: "Axes | None" = None,
    *,
    labels: Mapping[str, str] | None = None,
    **options: object,
) -> "Axes":
    """Draw on matplotlib's axes `ax`, or on new ones, and return them. Without a kind, draw what suits the model.

    "fit"           the data, the curve and its bands, along the column x=, with other columns held at=
                    or, if the regressors are factors, the data and the mean of each group
    "coefficients"  the estimates and their intervals, or ratios with eform=True; it takes keep= and drop=
    "event"         an event study: the coefficients of the factor term=, with its base period at 0
    "residuals"     four panels, or as many as `ax` holds
    "margins"       average marginal effects; with by= or at=, average predictions
    "control"       the range of x that keeps the response between low= and high=
    "quantiles"     the coefficients of qreg across a list of quantiles, or those named by terms=
    "caterpillar"   the random effects of one group= and term=
    "roc", "profile", "trace"   of a binary model, a breakpoint, and the path of ridge or lasso

    `labels` says what to call variables, in a plot of any kind.
    """
    draw = PLOTS["default" if kind is None else choose("kind", kind, list(PLOTS))]
    refuse_arguments(draw, f"The plot of kind={kind!r}", (fit, ax), options)
    several = np.ravel(np.array(ax, object)) if str(kind).lower() == "residuals" else [ax]
    if ax is not None and not all(hasattr(each, "axhline") for each in several):
        raise GlmkitError(f"ax= takes matplotlib's axes, not {ax!r}. Leave it out to draw on new ones.")
    if labels is not None:
        fit = fit.revised(labels={**fit.estimates.labels, **given_labels(labels)})
    return draw(fit, ax, **options)
