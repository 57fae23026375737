"""Ordinary and weighted least squares: Stata's `regress`, and R's `lm`."""

import math
from dataclasses import dataclass

import numpy as np

from glmkit.api.registry import register
from glmkit.api.routes import Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics, sums_of_squares
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError
from glmkit.estimators.absorbed import Absorption, Within, absorbing_sample, effect_sizes
from glmkit.estimators.indicated import with_indicated_response
from glmkit.estimators.ols_by_group import ols_by_group
from glmkit.report import headers
from glmkit.report.elements import Element, Facts
from glmkit.report.numbers import general
from glmkit.results.absorbed import reghdfe_header
from glmkit.results.building import build_estimates, omissions, with_f_test
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Linear, Optimum, squared_error
from glmkit.solvers.least_squares import LeastSquares, least_squares, reweighted_solution

SPEC = ModelSpec("Linear regression", "least squares", distribution="gaussian", normal_errors=True)


@dataclass(frozen=True)
class LinearDetails(Details):
    """Stata's header for `regress`."""

    def header(self, estimates: Estimates) -> list[Element]:
        statistics = estimates.statistics
        header = reghdfe_header(estimates) if estimates.absorbed else headers.regress(estimates)
        if statistics.weight_type not in ("analytic", "probability"):
            return [header]
        return [Facts([f"(sum of wgt is {general(statistics.sum_of_weights, 12)})"]), header]


save_as("ols details", LinearDetails)


def _restated(fit: Fit, optimum: Optimum, loss: float, count: int) -> tuple[Statistics, Details]:
    """The statistics under `count` constraints, which add twice the `loss` to the sum of squares."""
    before, sample = fit.estimates.statistics, fit.estimation_sample
    ssr, rank = (before.ssr or 0.0) + 2 * max(loss, 0.0), len(optimum.theta) - count
    statistics = sums_of_squares(ssr, before.tss or math.nan, sample.nobs, rank, optimum.rows.info.has_intercept)
    return statistics._replace(llf=normal_log_likelihood(ssr, sample)), fit.details


@register(
    route=Route(1000, "any other response", lambda request: True),
    details=LinearDetails,
    constrained=_restated,
    by_group=ols_by_group,
)
def ols(call: ModelCall) -> Result:
    """Linear regression by least squares.

    Besides what every result has: rsquared, rsquared_adj, r, fvalue, f_pvalue, ssr, ess, tss, rmse, scale and beta.
    With absorbed effects, as in `y ~ x | firm + year`: rsquared_within, df_absorbed and fixed_effects.
    A categorical response with two labels is taken as 0 and 1, which gives a linear probability model.

    >>> import glmkit as gk
    >>> round(gk.ols("strength ~ stretch", gk.datasets.load("fibre")).rsquared, 4)
    0.952
    """
    try:
        sample = absorbing_sample(call, wants_gram=True)
    except DataError:
        # Looking for labels only now costs a numeric response nothing.
        if (indicated := with_indicated_response(call)) is None:
            raise
        return fit_linear(indicated, absorbing_sample(indicated, wants_gram=True))
    return fit_linear(call, sample)


def fit_linear(call: ModelCall, sample: Sample) -> Result:
    """The linear regression of a sample that is already built."""
    sample.refuse_surplus_columns()
    if effect_sizes(sample):
        return _fit_within(call, sample, Absorption.of(call, sample).partial_out(sample.rows))
    solution = least_squares(sample.rows, sample.precision, cached_gram=sample.cached_gram)
    rows = solution.rows
    squares = solution.sums_of_squares()
    if squares[-1] <= 0:
        raise sample.nothing_to_explain()
    statistics = _statistics(call, sample, solution, squares[-1])
    notes, empty = omissions(rows, solution.gram.diagonal())
    scale = statistics.scale or 0.0
    optimum = Optimum(rows, Linear(), squared_error, solution.theta, solution.bread, scale, rows.width)
    estimates = build_estimates(
        call,
        sample,
        optimum,
        SPEC,
        statistics,
        refit=reweighted_solution,
        notes=[*notes, *_remarks(call, sample, solution)],
        empty=empty,
        params=solution.coefficients,
        relative_spreads=_relative_spreads(solution),
    )
    return Result(with_f_test(estimates), LinearDetails(), sample, optimum)


def _fit_within(call: ModelCall, sample: Sample, within: Within) -> Result:
    """The regression net of absorbed effects, reported as the whole model."""
    solution, absorption = least_squares(within.rows, sample.precision), within.absorption
    rows, squares = solution.rows, solution.centred_squares
    statistics = within.sums_of_squares(solution.ssr, squares[-1], rows.width)
    statistics = statistics._replace(llf=normal_log_likelihood(solution.ssr, sample))
    scale = statistics.scale or 0.0
    optimum = within.adjusted(Optimum(rows, Linear(), squared_error, solution.theta, solution.bread, scale, rows.width))
    notes, empty = within.omissions(rows, solution.gram.diagonal())
    estimates = build_estimates(
        call,
        sample,
        optimum,
        SPEC,
        statistics,
        refit=within.refitting(reweighted_solution),
        notes=[*notes, *_remarks_on_fit(sample.nobs - rows.width - absorption.df_absorbed + 1, solution)],
        empty=empty,
        uncounted=absorption.df_absorbed - 1,
        relative_spreads=within.columns.spreads / math.sqrt(within.tss),
    )
    estimates, optimum = within.restored(with_f_test(estimates), optimum)
    return Result(estimates, LinearDetails(), sample, optimum)


def _relative_spreads(solution: LeastSquares) -> Array | None:
    """Each column's standard deviation over the response's. Those that make up the constant have none."""
    if not len(constant := solution.rows.info.constant):
        return None
    squares = solution.centred_squares
    spreads: Array = np.sqrt(squares[:-1] / (squares[-1] or np.nan))
    spreads[constant] = np.nan
    return spreads


def _statistics(call: ModelCall, sample: Sample, solution: LeastSquares, tss: float) -> Statistics:
    rank, has_intercept = solution.rows.width, solution.rows.info.has_intercept
    statistics = sums_of_squares(solution.ssr, tss, sample.nobs, rank, has_intercept)
    if rank == has_intercept:
        statistics = statistics._replace(ess=0.0, rsquared=0.0, rsquared_adj=0.0)
    explained, scale = max(statistics.ess or 0.0, 0.0), statistics.scale or 0.0
    sign = solution.theta[-1] if rank - has_intercept == 1 else 1.0
    return statistics._replace(
        llf=normal_log_likelihood(solution.ssr, sample),
        r=math.copysign(math.sqrt(explained / tss), sign),
        # Under classical errors the sums of squares give the model's test, with no loss of digits.
        wald_chi2=explained / scale if call.options.vce in ("classical", "eim") and scale > 0 else None,
    )


def normal_log_likelihood(ssr: float, sample: Sample) -> float:
    """The likelihood of normal errors whose variances are inverse to the weights, at its maximum."""
    if ssr <= 0:
        return math.inf
    log_weights = sample.weighting.log_total if sample.weighting else 0.0
    return (log_weights - sample.nobs * (math.log(2 * math.pi * ssr / sample.nobs) + 1)) / 2


def _remarks_on_fit(df_resid: int, solution: LeastSquares) -> list[str]:
    if df_resid <= 0:
        return ["There are as many coefficients as rows, so there are no standard errors."]
    return ["The fit is exact, so the standard errors are 0."] if solution.ssr == 0 else []


def _remarks(call: ModelCall, sample: Sample, solution: LeastSquares) -> list[str]:
    remarks = _remarks_on_fit(sample.nobs - solution.rows.width, solution)
    if call.routed and solution.shift[-1] in (0, 1) and _is_binary(solution.rows):
        remarks.append(f"{sample.design.response.name} is 0 or 1; for a logit, pass model='logit'.")
    return remarks


def _is_binary(rows: Rows) -> bool:
    def binary(part: Part) -> bool:
        y = part.auxiliary["y"] if part.used is None else part.auxiliary["y"][part.used]
        return all(bool(((some == 0) | (some == 1)).all()) for some in (y[:20], y))

    return bool(rows.parts.first(binary) and rows.parts.reduce(binary, min))
