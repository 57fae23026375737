"""The blocks that Stata prints above the coefficients."""

from collections.abc import Sequence

import numpy as np

from glmkit.core.estimates import Estimates
from glmkit.core.statistics import Statistics
from glmkit.inference.distributions import chi2_tail
from glmkit.report.elements import Beside, Cell, Facts, Grid, Row
from glmkit.report.numbers import count, fixed, general


def anova(statistics: Statistics) -> Grid:
    """The block of sums of squares."""

    def row(source: str, squares: float | None, df: float) -> Row:
        mean_square = squares / df if df and squares is not None else None
        return Row(source, [general(squares, 11), count(df), general(mean_square, 11)])

    df_model, df_resid = statistics.df_model, statistics.df_resid
    heading = Row("Source", [Cell("SS", nudge=-3), "df", Cell("MS", nudge=-3)])
    body = [
        [row("Model", statistics.ess, df_model), row("Residual", statistics.ssr, df_resid)],
        [row("Total", statistics.tss, df_model + df_resid)],
    ]
    return Grid((12, 10, 12), [heading], body, framed=False)


def regress(estimates: Estimates) -> Beside:
    """The header of least squares. Sums of squares are shown only where the F test is computed from them."""
    statistics, errors = estimates.statistics, estimates.errors
    facts = [("Number of obs", count(statistics.nobs))]
    if errors.df is None:
        facts += chi2_test("Wald", statistics.wald_chi2, statistics.df_model)
    else:
        facts += [(f"F({statistics.df_model}, {errors.df})", fixed(statistics.fvalue, 2))]
        facts += [("Prob > F", fixed(statistics.f_pvalue, 4))]
    rmse = ("Root MSE", general(statistics.rmse, 7))
    if estimates.spec.constraints:
        return Beside(Facts([f"Constrained {estimates.spec.title.lower()}"]), Facts([*facts, rmse], 14, 7))
    facts.append(("R-squared", fixed(statistics.rsquared, 4)))
    if not errors.model_based:
        return Beside(Facts([estimates.spec.title]), Facts([*facts, rmse], 18, 11))
    facts.append(("Adj R-squared", fixed(statistics.rsquared_adj, 4)))
    return Beside(anova(statistics), Facts([*facts, rmse], 16, 10))


def likelihood(estimates: Estimates, remarks: Sequence[str] = ()) -> Beside:
    """The header of a likelihood, with as much of it as the statistics allow."""
    statistics = estimates.statistics
    facts = [("Number of obs", count(statistics.nobs))]
    if statistics.llr is not None and estimates.errors.model_based and estimates.spec.criterion != "penalised":
        facts += chi2_test("LR", statistics.llr, statistics.df_model)
    else:
        facts += chi2_test("Wald", statistics.wald_chi2, statistics.df_model)
    if statistics.prsquared is not None:
        facts.append(("Pseudo R2", fixed(statistics.prsquared, 4)))
    last = [*remarks, log_likelihood(estimates, 10)] if np.isfinite(statistics.llf) else remarks
    return Beside(Facts([estimates.spec.title, *[""] * (len(facts) - len(last) - 1), *last]), Facts(facts, 14, 7))


def log_likelihood(estimates: Estimates, width: int) -> tuple[str, str]:
    """The line that gives it. Robust errors do not assume that the likelihood is right."""
    pseudo = "" if estimates.errors.model_based else "pseudo"
    return f"Log {pseudo}likelihood", general(estimates.statistics.llf, width)


def chi2_test(kind: str, statistic: float | None, df: float) -> list[tuple[str, str]]:
    """The two lines of a test of the whole model."""
    return [
        (f"{kind} chi2({df})", fixed(statistic, 2)),
        ("Prob > chi2", fixed(chi2_tail(np.nan if statistic is None else statistic, df), 4)),
    ]
