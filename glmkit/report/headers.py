"""The blocks that Stata prints above the coefficients."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glmkit.core.estimates import Estimates
from glmkit.inference.distributions import chi2_tail
from glmkit.report.elements import Beside, Cell, Facts, Grid, Row
from glmkit.report.numbers import count, fixed, general


def anova(model: tuple[float, int], residual: tuple[float, int], total: tuple[float, int]) -> Grid:
    """The block of sums of squares, each given with its degrees of freedom."""

    def row(source: str, squares: float, df: int) -> Row:
        return Row(source, [general(squares, 11), count(df), general(squares / df if df else np.nan, 11)])

    heading = Row("Source", [Cell("SS", nudge=-3), "df", Cell("MS", nudge=-3)])
    body = [[row("Model", *model), row("Residual", *residual)], [row("Total", *total)]]
    return Grid((12, 10, 12), [heading], body, framed=False)


def regress(estimates: Estimates) -> Beside:
    """The header of least squares. Sums of squares are shown only where the F test rests on them."""
    found, errors = estimates.statistics, estimates.errors
    facts = [("Number of obs", count(found["nobs"]))]
    if errors.df is None:
        facts += chi2_test("Wald", found["wald_chi2"], found["df_model"])
    else:
        facts += [(f"F({found['df_model']}, {errors.df})", fixed(found["fvalue"], 2))]
        facts += [("Prob > F", fixed(found["f_pvalue"], 4))]
    facts.append(("R-squared", fixed(found["rsquared"], 4)))
    rmse = ("Root MSE", general(found["rmse"], 7))
    if not errors.model_based:
        return Beside(Facts([estimates.title]), Facts([*facts, rmse], 18, 11))
    df_model, df_resid = found["df_model"], found["df_resid"]
    sums = anova((found["ess"], df_model), (found["ssr"], df_resid), (found["tss"], df_model + df_resid))
    return Beside(sums, Facts([*facts, ("Adj R-squared", fixed(found["rsquared_adj"], 4)), rmse], 16, 10))


def likelihood(estimates: Estimates, remarks: Sequence[str] = ()) -> Beside:
    """The header of a likelihood, with as much of it as the statistics allow."""
    found: Mapping[str, Any] = estimates.statistics
    facts = [("Number of obs", count(found["nobs"]))]
    if "llr" in found and estimates.errors.model_based and "firth" not in found:
        facts += chi2_test("LR", found["llr"], found["df_model"])
    else:
        facts += chi2_test("Wald", found["wald_chi2"], found["df_model"])
    if "prsquared" in found:
        facts.append(("Pseudo R2", fixed(found["prsquared"], 4)))
    last: list[tuple[str, str] | str] = [
        *remarks,
        *([log_likelihood(estimates, 10)] if np.isfinite(found["llf"]) else []),
    ]
    return Beside(Facts([estimates.title, *[""] * (len(facts) - len(last) - 1), *last]), Facts(facts, 14, 7))


def log_likelihood(estimates: Estimates, width: int) -> tuple[str, str]:
    """The line that gives it. Robust errors do not take the likelihood to be the true one."""
    pseudo = "" if estimates.errors.model_based else "pseudo"
    return f"Log {pseudo}likelihood", general(estimates.statistics["llf"], width)


def chi2_test(kind: str, statistic: float, df: int) -> list[tuple[str, str]]:
    """The two lines of a test of the whole model."""
    return [(f"{kind} chi2({df})", fixed(statistic, 2)), ("Prob > chi2", fixed(chi2_tail(statistic, df), 4))]
