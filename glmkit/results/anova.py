"""The analysis of variance of one fit: a test of each of its terms."""

import math
from collections.abc import Mapping
from functools import partial

import pandas as pd

from glmkit.arrays import Array
from glmkit.errors import ConvergenceError, GlmkitError, choose
from glmkit.inference import hypotheses, terms
from glmkit.inference.hypotheses import Statistic
from glmkit.report.elements import Facts, Grid, Notes, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Frame
from glmkit.results.fit import Fit
from glmkit.results.hypotheses import agreement, has_terms
from glmkit.results.requirements import check, has_covariance, has_curvature, has_rows, requires
from glmkit.solvers.newton import SummedCriterion

_NUMERALS = ["I", "II", "III"]
_LR = "anova(test='lr')"
_REMEDY = "Use test='wald', or compare two fits with gk.lrtest."


@requires(has_covariance, has_terms)
def anova(fit: Fit, kind: int = 2, *, test: str = "wald") -> pd.DataFrame:
    """A test of each term: "wald", or "lr" for the likelihood ratio. No kind depends on the factors' contrasts.

    kind=1  after the terms before it, with main effects first
    kind=2  after all the others but those that contain it
    kind=3  after all the others, averaged equally over the levels of the factors that it interacts with

    The columns are `df`, `statistic` and `p_value`, and `sum_sq` for F tests of least squares with classical errors.
    """
    if isinstance(kind, Fit):
        raise GlmkitError("anova() tests the terms of one fit. To compare two, write gk.anova(small, big).")
    kind = int(choose("kind", str(kind), ["1", "2", "3"], dict(zip(_NUMERALS, "123", strict=True))))
    is_wald = choose("test", test, ["wald", "lr"], {"F": "wald", "LRT": "lr"}) == "wald"
    estimates, nested = fit.estimates, terms.comparisons(fit.estimates, kind)
    if is_wald:
        tests = {term: hypotheses.nested_test(estimates, *models) for term, models in nested.items()}
    else:
        tests = _likelihood_ratios(fit, nested)
    figures = [(each.df, each.value, each.p_value) for each in tests.values()]
    frame = Frame(figures, pd.Index(list(tests), name="term"), ["df", "statistic", "p_value"])
    name = "F" if is_wald and estimates.errors.df is not None else "chi2"
    head = ["df", name if is_wald else "LR chi2", f"Prob>{name}"]
    rows = [[count(df), fixed(statistic, 2), fixed(p_value, 4)] for df, statistic, p_value in figures]
    if is_wald and estimates.covariance_slopes:
        frame.insert(1, "df_resid", [each.df_resid for each in tests.values()])
        head.insert(1, "Denom. df")
        for row, each in zip(rows, tests.values(), strict=True):
            row.insert(1, fixed(each.df_resid, 2))
    residual = []
    if is_wald and (variance := _residual_variance(fit)) is not None:
        df_resid = estimates.statistics.df_resid
        frame.insert(0, "sum_sq", (frame["statistic"] * frame["df"]).where(frame["df"] > 0, 0.0) * variance)
        head, rows = ["SS", *head], [[general(ss, 11), *row] for ss, row in zip(frame["sum_sq"], rows, strict=True)]
        residual = [[Row("Residual", [general(variance * df_resid, 11), count(df_resid)])]]
    grid = Grid([12] * len(head), [Row("Source", head)], [list(map(Row, tests, rows)), *residual])
    title = f"Type {_NUMERALS[kind - 1]} {'tests' if is_wald else 'likelihood-ratio tests'}"
    return frame.showing(Facts([title]), grid, Notes(agreement(fit) if is_wald else []))


def _residual_variance(fit: Fit) -> float | None:
    """The variance that makes sums of squares of the F statistics, if there is one."""
    estimates, rmse = fit.estimates, fit.estimates.statistics.rmse
    is_classical = estimates.errors.model_based and estimates.errors.df and estimates.spec.normal_errors
    return rmse**2 if rmse is not None and is_classical else None


def _likelihood_ratios(fit: Fit, nested: Mapping[str, terms.Nested]) -> dict[str, Statistic]:
    check(fit, _LR, _has_likelihood, has_curvature)
    shared = _squares_lost if fit.estimates.spec.criterion == "least squares" else _deviance_lost
    loss = fit.details.own_deviance_lost(fit.estimates) or partial(shared, fit)
    tests = {}
    for term, models in nested.items():
        ratio = loss(models.smaller) - loss(models.larger) if models.df else math.nan
        if models.df and math.isnan(ratio):
            raise ConvergenceError(f"The model has no fit without {term}. Use test='wald'.")
        tests[term] = Statistic(max(ratio, 0.0), models.df)
    return tests


def _squares_lost(fit: Fit, gradients: Array) -> float:
    """Twice the log likelihood that restrictions cost. Their F statistic gives the new sum of squares exactly."""
    statistics = fit.estimates.statistics
    test = hypotheses.nested_test(fit.estimates, gradients[:, :0], gradients)
    return statistics.nobs * math.log1p(test.value * test.df / statistics.df_resid) if test.df else 0.0


def _deviance_lost(fit: Fit, gradients: Array) -> float:
    """The same for a likelihood. Any dispersion stays that of the whole model, as in R."""
    check(fit, _LR, has_rows)
    if not gradients.size:
        return 0.0
    optimum, criterion = fit.optimum, fit.details.criterion(fit.optimum)
    if isinstance(criterion, SummedCriterion):
        check(fit, _LR, _sums_over_rows)
    best = fit.once("maximum", lambda: criterion(optimum.theta, False).value)
    return 2 * (best - terms.restricted_maximum(optimum, criterion, gradients)) / optimum.dispersion


def _has_likelihood(fit: Fit) -> str | None:
    estimates, spec = fit.estimates, fit.estimates.spec
    is_finite = math.isfinite(estimates.statistics.llf)
    if spec.criterion != "quasi-likelihood" and not (spec.criterion in ("least squares", "likelihood") and is_finite):
        return "{name} needs a plain likelihood, and this {model} fit maximises none. Use test='wald'."
    if not estimates.errors.model_based:
        return "{name} assumes that the likelihood is right, and robust errors do not. Use test='wald'."
    if spec.breaks:
        return "{name} would have to search for the breaks again without each term. " + _REMEDY
    if spec.boundary and fit.reported.get(spec.boundary.parameter) == 0:
        return f"{spec.boundary.parameter} is 0 in this fit, and may not be without a term. {_REMEDY}"
    return None


def _sums_over_rows(fit: Fit) -> str | None:
    reason = "{name} cannot estimate the groups' effects of this {model} model again without each term. "
    return reason + _REMEDY if fit.estimation_sample.groups or fit.optimum.no_curvature else None
