"""Ordinary and weighted least squares: Stata's `regress`, and R's `lm`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.inference.distributions import f_tail
from glmkit.report import headers
from glmkit.report.elements import Element, Facts
from glmkit.report.numbers import general
from glmkit.results.building import build_estimates, omissions
from glmkit.results.result import Result
from glmkit.solvers.contract import Linear, Optimum, squared_error
from glmkit.solvers.least_squares import LeastSquares, least_squares, reweighted_solution


class LinearResult(Result):
    """A fitted linear regression."""

    @property
    def beta(self) -> pd.Series:
        """The coefficients in standard deviations of the response, for one standard deviation of their column."""
        return self._series(self._standardised())

    def _standardised(self) -> Array:
        if not len(self.estimates.design.info.constant):
            raise GlmkitError("Standardised coefficients need a model with an intercept. Keep it in the formula.")
        return np.asarray(self.estimates.params * self.estimates.statistics["relative_spreads"])

    def _header(self) -> list[Element]:
        found = self.estimates.statistics
        rescaled = found.get("weight_type") in ("analytic", "probability")
        weights = [Facts([f"(sum of wgt is {general(found['sum_of_weights'], 12)})"])] if rescaled else []
        return [*weights, headers.regress(self.estimates)]


@register
def ols(call: ModelCall) -> LinearResult:
    """Linear regression by least squares.

    Besides what every result has: rsquared, rsquared_adj, r, fvalue, f_pvalue, ssr, ess, tss, rmse and beta.

    >>> import glmkit as gk
    >>> round(gk.ols("strength ~ stretch", gk.datasets.load("fibre")).rsquared, 4)
    0.952
    """
    return fit_linear(call, call.sample(wants_gram=True))


def fit_linear(call: ModelCall, sample: Sample) -> LinearResult:
    """The linear regression of a sample that is already drawn."""
    sample.refuse_surplus_columns()
    solution = least_squares(sample.rows, sample.precision, cached_gram=sample.cached_gram)
    rows, squares = solution.rows, solution.sums_of_squares()
    if squares[-1] <= 0:
        raise sample.nothing_to_explain()
    statistics = sums_of_squares(solution.ssr, squares[-1], sample.nobs, rows.width, rows.info.has_intercept)
    if call.options.vce in ("classical", "eim") and statistics["scale"] > 0:
        statistics["wald_chi2"] = max(statistics["ess"], 0.0) / statistics["scale"]
    notes, empty = omissions(rows, solution.gram.diagonal())
    optimum = Optimum(rows, Linear(), squared_error, solution.theta, solution.bread, statistics["scale"], rows.width)
    estimates = build_estimates(
        call,
        sample,
        optimum,
        title="Linear regression",
        refit=reweighted_solution,
        llf=normal_log_likelihood(solution.ssr, sample),
        uses_t=True,
        statistics={**statistics, "relative_spreads": _relative_spreads(solution), "empty": empty},
        notes=[*notes, *_remarks(call, sample, solution)],
        params=solution.coefficients,
    )
    return LinearResult(_with_model_test(estimates), sample, optimum)


def _relative_spreads(solution: LeastSquares) -> Array:
    """Each column's standard deviation over the response's. Those that make up the constant have none."""
    squares = solution.centred_squares
    spreads: Array = np.sqrt(squares[:-1] / (squares[-1] or np.nan))
    spreads[solution.rows.info.constant] = np.nan
    return spreads


def sums_of_squares(ssr: float, tss: float, nobs: int, rank: int, centred: bool) -> dict[str, Any]:
    """The statistics of any least squares fit that has `rank` coefficients."""
    scale = ssr / (nobs - rank) if nobs > rank else math.nan
    return {
        "rsquared": float(1 - ssr / tss),
        "rsquared_adj": float(1 - scale * (nobs - centred) / tss),
        "rmse": math.sqrt(scale),
        "ssr": ssr,
        "ess": float(tss - ssr),
        "tss": float(tss),
        "scale": scale,
    }


def normal_log_likelihood(ssr: float, sample: Sample) -> float:
    """The likelihood of normal errors whose variances are inverse to the weights, at its maximum."""
    if ssr <= 0:
        return math.inf
    log_weights = sample.weighting.log_total if sample.weighting else 0.0
    return (log_weights - sample.nobs * (math.log(2 * math.pi * ssr / sample.nobs) + 1)) / 2


def _with_model_test(estimates: Estimates) -> Estimates:
    statistics = dict(estimates.statistics)
    df_model, df = statistics["df_model"], estimates.errors.df
    if not df_model:
        statistics |= {"ess": 0.0, "rsquared": 0.0, "rsquared_adj": 0.0}
    statistics["fvalue"] = statistics["wald_chi2"] / df_model if df_model else math.nan
    statistics["f_pvalue"] = f_tail(statistics["fvalue"], df_model, statistics["df_resid"] if df is None else df)
    sign = estimates.theta[-1] if df_model == 1 else 1.0
    statistics["r"] = math.copysign(math.sqrt(max(statistics["rsquared"], 0.0)), sign)
    return replace(estimates, statistics=statistics)


def _remarks(call: ModelCall, sample: Sample, solution: LeastSquares) -> list[str]:
    remarks = []
    if sample.nobs == solution.rows.width:
        remarks.append("There are as many coefficients as rows, so there are no standard errors.")
    elif solution.ssr == 0:
        remarks.append("The fit is exact, so the standard errors are 0.")
    if call.routed and solution.shift[-1] in (0, 1) and _is_binary(solution.rows):
        remarks.append(f"{sample.design.response.name} is 0 or 1; for a logit, pass model='logit'.")
    return remarks


def _is_binary(rows: Rows) -> bool:
    def binary(part: Any) -> bool:
        y = part.auxiliary["y"] if part.used is None else part.auxiliary["y"][part.used]
        return all(bool(((some == 0) | (some == 1)).all()) for some in (y[:20], y))

    return bool(rows.parts.first(binary) and rows.parts.reduce(binary, min))
