"""Questions about the coefficients. Only the wild bootstrap needs the rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.errors import FormulaError, GlmkitError, choose
from glmkit.inference import hypotheses
from glmkit.inference.combinations import Coefficients, Combination
from glmkit.inference.distributions import critical_value, f_tail, two_sided, wald_columns
from glmkit.report import coefficients, outputs
from glmkit.report.captions import Caption
from glmkit.report.elements import Cell, Facts, Grid, Notes, Row
from glmkit.report.numbers import fixed, general
from glmkit.report.outputs import Estimate, Frame, Test
from glmkit.results.fit import Fit
from glmkit.results.requirements import check as check_fit
from glmkit.results.requirements import has_covariance, requires
from glmkit.results.wild import wild_test


def has_terms(fit: Fit) -> str | None:
    if any(subterm.factors for subterm in fit.estimates.design.info.subterms):
        return None
    return "{name} is for the terms of a formula, and this {model} model has none. Use test() for its coefficients."


def has_residual_variance(fit: Fit) -> bool:
    """Whether the fit estimates a variance of the errors, and is not exact."""
    rmse = fit.estimates.statistics.rmse
    return rmse is not None and rmse > 0


def _simple_regression(fit: Fit) -> str | None:
    estimates = fit.estimates
    is_line = estimates.statistics.r is not None and len(estimates.theta) == 2 and estimates.design.info.has_intercept
    if is_line and estimates.errors.model_based and has_residual_variance(fit):
        return None
    return "{name} is for ols on one regressor with classical errors. Use test() or anova()."


@requires(has_covariance)
def test(
    fit: Fit,
    equations: str | Sequence[str],
    /,
    *more: str,
    method: str = "wald",
    reps: int | None = None,
    seed: int | None = None,
    weights: str | None = None,
) -> Test:
    """The Wald test of some equations together, or that all of a term's coefficients are 0: Stata's `test`.

    Write "a = b, c = 0", "a = b = 0", "a b" or "C(rank)". A nonlinear equation is tested by the delta method.

    After least squares with few clusters, method="wild" takes the p-value from the wild cluster bootstrap with the
    null imposed, as `boottest` does. It draws `reps=9999` sets of "rademacher" or "webb" `weights` from `seed=0`, or
    tries every set of signs if there are fewer.

    >>> import glmkit as gk
    >>> gk.ols("strength ~ stretch", gk.datasets.load("fibre")).test("stretch = 1")
     ( 1)  stretch = 1
    <BLANKLINE>
           F(  1,    22) =   11.81
                Prob > F =    0.0024
    """
    estimates = fit.estimates
    is_wild = choose("method", method, ("wald", "wild")) == "wild"
    if is_wild:
        check_fit(fit, "method='wild'")
    if not is_wild and any(option is not None for option in (reps, seed, weights)):
        raise GlmkitError("reps=, seed= and weights= have no effect without method='wild'. Add that, or drop them.")
    texts = [*(equations if isinstance(equations, list | tuple | pd.Index) else [equations]), *more]
    if not all(isinstance(text, str) for text in texts):
        raise FormulaError("Give the hypotheses as text, such as 'a = b, c = 0'.")
    stated = [each for text in texts for each in Coefficients(estimates).hypotheses(str(text))]
    if not stated:
        raise GlmkitError(f"There is nothing to test in {equations!r}. Name a coefficient that was not omitted.")
    kept = hypotheses.independent(estimates, [restriction for _, restriction in stated]).tolist()
    chi2 = hypotheses.wald_chi2(estimates, [stated[i][1] for i in kept])
    if not kept or math.isnan(chi2):
        raise GlmkitError(
            "The hypotheses have a singular covariance, as they do if they always hold, if the fit is exact, if "
            "they outnumber the clusters, or if under hc2 or hc3 they depend on a row of leverage 1. "
            "Test fewer at once."
        )
    dropped = [f"       Constraint {i + 1} dropped" for i in sorted(set(range(len(stated))) - set(kept))]
    heading = [*outputs.numbered([shown for shown, _ in stated]), *dropped]
    gradients = hypotheses.in_working_basis(estimates, np.array([stated[i][1].gradient for i in kept]))
    wald = hypotheses.scaled(estimates, chi2, len(kept), gradients)
    if is_wild:
        return wild_test(fit, [stated[i][1] for i in kept], wald, heading, reps, seed, weights)
    return Test.of(wald, heading, padded=True)


@requires(has_covariance)
def lincom(fit: Fit, expression: str, *, eform: bool = False, level: float | None = None) -> Estimate:
    """A linear combination of coefficients, such as "a + 2 * b". `eform` gives its exponential."""
    combination = Coefficients(fit.estimates).combination(expression)
    if combination.constant is None:
        raise FormulaError(f"{expression} is not linear in the coefficients. Use nlcom().")
    return _estimate(fit, combination, outputs.numbered([f"{expression} = 0"])[0], "(1)", eform, level)


@requires(has_covariance)
def nlcom(fit: Fit, expression: str, *, eform: bool = False, level: float | None = None) -> Estimate:
    """Any smooth function of the coefficients, such as "GDP / (1 - L(CS))", by the delta method.

    `eform` gives its exponential.
    """
    combination = Coefficients(fit.estimates).combination(expression)
    return _estimate(fit, combination, f"       _nl_1: {expression}", "_nl_1", eform, level)


def _combined(fit: Fit, combinations: Sequence[Combination], level: float) -> dict[str, Array]:
    estimates, values = fit.estimates, np.array([each.value for each in combinations])
    gradients = hypotheses.in_working_basis(estimates, np.array([each.gradient for each in combinations]))
    return wald_columns(values, estimates.delta_errors(gradients), estimates.delta_df(gradients), level)


def _estimate(
    fit: Fit, combination: Combination, heading: str, label: str, eform: bool, level: float | None
) -> Estimate:
    estimates, level = fit.estimates, fit.level_or_default(level)
    columns = _combined(fit, [combination], level)
    if eform:
        columns = coefficients.exponentiated(columns)
    title = estimates.spec.heading(eform)
    errors = CovarianceInfo(estimates.errors.kind, estimates.errors.df)
    grid = outputs.estimates_grid(columns, [Caption(label)], errors, level, fit.response_title, title)
    return Estimate([Facts([heading]), grid], **{name: float(values[0]) for name, values in columns.items()})


@requires(_simple_regression)
def linearity(fit: Fit, *, level: float | None = None) -> pd.DataFrame:
    """The F, t and correlation tests of a simple regression, each with its `critical` value. They agree."""
    t, r, df = _slope_tests(fit)
    bound = critical_value(fit.level_or_default(level), df)
    figures = {
        "F": (t * t, bound**2, f_tail(t * t, 1, df)),
        "t": (t, bound, two_sided(t, df)),
        "r": (r, bound / math.sqrt(bound**2 + df), two_sided(t, df)),
    }
    frame = Frame(list(figures.values()), pd.Index(list(figures), name="test"), ["statistic", "critical", "p_value"])
    rows = [Row(name, [general(s), general(c), fixed(p, 4)]) for name, (s, c, p) in figures.items()]
    grid = Grid((12, 12, 12), [Row("Test", ["Statistic", "Critical", "P-value"])], [rows])
    return frame.showing(Facts(["Tests of a linear relation"]), grid, Notes(agreement(fit)))


def _slope_tests(fit: Fit) -> tuple[float, float, float]:
    """The t of a simple regression's slope, the correlation, and their degrees of freedom."""
    statistics, t = fit.estimates.statistics, fit.wald_columns()["statistic"]
    return float(t[~np.isnan(t)][-1]), math.nan if statistics.r is None else statistics.r, statistics.df_resid


def agreement(fit: Fit) -> list[str]:
    """The note that three tests are one, if the fit meets the requirement of a simple regression."""
    if _simple_regression(fit) is not None:
        return []
    t, r, df = _slope_tests(fit)
    return [
        f"The F, t and correlation tests agree: F = {t * t:.2f} is the square of t = {t:.2f},",
        f"which is r * sqrt({df} / (1 - r^2)) with r = {r:.4f}.",
    ]


@requires()
def check(
    fit: Fit, expected: Mapping[str, tuple[float | None, float | None]], *, level: float | None = None
) -> pd.DataFrame:
    """Compare coefficients, or functions of them, with the ranges that theory expects. None is no bound.

    `estimate_ok` says that the estimate is in the range and `interval_ok` that its whole interval is. The
    `verdict` is "contradicted" only if the whole interval is outside.
    """
    named, level = Coefficients(fit.estimates), fit.level_or_default(level)
    if not isinstance(expected, Mapping) or not expected:
        raise GlmkitError("check() takes a range for each coefficient, as in check({'GDP': (0, 1)}).")
    columns = _combined(fit, [named.combination(name) for name in expected], level)
    estimate, lower, upper = (columns[name] for name in ("estimate", "lower", "upper"))
    low, high = np.array([limits_of(f"The range of {name}", bounds) for name, bounds in expected.items()]).T
    inside, wholly = (low <= estimate) & (estimate <= high), (low <= lower) & (upper <= high)
    cases = [wholly, inside, (upper < low) | (lower > high)]
    verdict = np.select(cases, ["supported", "plausible", "contradicted"], "doubtful")
    verdict = np.where(np.isnan(lower), np.where(inside, "inside", "outside"), verdict)
    figures = {"estimate": estimate, "lower": lower, "upper": upper, "low": low, "high": high}
    verdicts = {"estimate_ok": inside, "interval_ok": wholly, "verdict": verdict}
    frame = Frame(figures | verdicts, pd.Index(list(expected), name="term"))
    rows = [Row(name, [*(general(v[i]) for v in figures.values()), verdict[i]]) for i, name in enumerate(expected)]
    head = coefficients.interval_heading(level)
    grid = Grid((11, 11, 11, 9, 9, 13), [Row("", ["Estimate", head, Cell("Expected", 2), "Verdict"])], [rows])
    return frame.showing(grid, Notes([f"{word}: {_VERDICTS[word]}" for word in dict.fromkeys(verdict.tolist())]))


_VERDICTS = {
    "supported": "the whole interval is in the range.",
    "plausible": "the estimate is in the range, but its interval reaches outside.",
    "doubtful": "the estimate is outside the range, but its interval reaches in.",
    "contradicted": "the whole interval is outside the range.",
    "inside": "the estimate is in the range, and has no interval.",
    "outside": "the estimate is outside the range, and has no interval.",
}


def limits_of(what: str, pair: Sequence[float | None]) -> tuple[float, float]:
    """Two numbers in order, with None as no bound."""
    try:
        low, high = (float(end if given is None else given) for given, end in zip(pair, ("-inf", "inf"), strict=True))
    except (TypeError, ValueError):
        low = high = math.nan
    if not low <= high:
        raise GlmkitError(f"{what} must be two numbers, the lower first, with None for no bound; not {pair!r}.")
    return low, high
