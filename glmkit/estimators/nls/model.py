"""Nonlinear least squares: Stata's `nl`, and R's `nls`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from glmkit.api.registry import register
from glmkit.api.routes import Request, Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import sums_of_squares
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError, DataError, FormulaError, counted
from glmkit.estimators.nls.details import NonlinearDetails
from glmkit.estimators.nls.specification import ERRORS, NonlinearModel, defined_rows, read_model
from glmkit.estimators.ols import normal_log_likelihood
from glmkit.formula.terms import Formula
from glmkit.formula.text import has_parameters
from glmkit.results.building import build_estimates, unnamed_equation
from glmkit.results.result import Result
from glmkit.solvers.contract import Derivatives, Optimum, squared_error
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import BLOCK_ROWS, Iterate, SumOfSquares
from glmkit.solvers.nonlinear.solution import is_solution, settled, solve
from glmkit.solvers.nonlinear.working_basis import in_working_basis

_CROSS_ROW = (
    "A function in the curve depends on the other rows, so it would change its meaning on new data. "
    "Make its value in each row depend on that row alone, or call it yourself with fit.params."
)


def _is_curve(request: Request) -> bool:
    return request.has("start") or has_parameters(request.call.formula)


@register(
    route=Route(50, "the formula has {b}, or start= is given", _is_curve), details=NonlinearDetails, by_terms=False
)
def nls(
    call: ModelCall,
    start: Mapping[str, float | None] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    error: str = "additive",
) -> Result:
    """Nonlinear least squares. The right side is plain arithmetic, with parameters written {b} or {b=0.5}.

    start   starting values by name. Its keys are parameters too, without braces, and a value may be None.
            What is not given is searched for.
    bounds  limits by name, as in {"b": (0, None)}
    error   "additive" for y = f(x) + e, or "multiplicative" for y = f(x) * exp(e), which is fitted on the log scale

    The statistics are nobs, df_model, df_resid, llf, aic, bic and wald_chi2; rsquared (about the mean), rsquared_adj,
    ssr, ess, tss, scale and rmse, all on the scale of the fit; and rsquared_original, on the scale of y.

    >>> import glmkit as gk
    >>> fit = gk.nls("y ~ {a} * exp({b} * x)", {"x": [0, 1, 2, 3], "y": [5.1, 2.9, 1.9, 1.1]})
    >>> print(fit.equation(digits=3))
    y = 5.06 * exp(-0.514 * x)
    """
    model = read_model(call, call.formula, start, bounds, error)
    sample = call.sample(Formula(model.response, ()), auxiliary=model.inputs)
    sample = defined_rows(call, sample, model)
    curve, nobs, count = model.curve, sample.nobs, len(model.start)
    if nobs < count:
        raise DataError(f"{counted(nobs, 'row')} cannot fit {count} parameters. Use a simpler curve.")
    criterion = SumOfSquares.of(sample.rows, curve, model.bounds)
    tss, total = _response_sums(criterion.rows, sample.counts_weights)
    if tss <= 0:
        raise sample.nothing_to_explain()
    point, symmetry_notes = solve(criterion, model.start)
    statistics = sums_of_squares(point.ssr, tss, nobs, count, centred=True)
    # The density of y is that of log y, over y.
    llf = normal_log_likelihood(point.ssr, sample) - (total if curve.logged else 0.0)
    rsquared = 1 - point.ssr / tss
    if curve.logged:
        unlogged = SumOfSquares.of(sample.rows, replace(curve, logged=False), model.bounds)
        rsquared = 1 - unlogged.at(point.theta).ssr / _response_sums(sample.rows, sample.counts_weights)[0]
    details = NonlinearDetails(ERRORS[curve.logged], rsquared, model.template, np.array(model.bounds))
    is_cross_row = not curve.exact and _looks_across_rows(criterion.rows, curve, point.theta)
    spec = ModelSpec(
        "Nonlinear regression",
        "least squares",
        distribution="lognormal" if curve.logged else "gaussian",
        normal_errors=True,
        logs_response=curve.logged,
        refusals={"new data": _CROSS_ROW} if is_cross_row else {},
    )
    objective = _squared_log_error if curve.logged else squared_error
    predictor, theta, bread, basis = in_working_basis(curve, point)
    optimum = Optimum(sample.rows, predictor, objective, theta, bread, statistics.scale or 0.0, count)
    estimates = build_estimates(
        call,
        sample,
        optimum,
        spec,
        statistics._replace(df_model=count - 1, llf=llf),
        refit=partial(_refit, predictor, model.bounds, point.theta),
        notes=[*_remarks(model, point, nobs), *symmetry_notes],
        coefficients=unnamed_equation(curve.names),
        bases=[basis],
        params=point.theta,
    )
    return Result(estimates, details, sample, optimum)


def _looks_across_rows(rows: Rows, curve: Curve, theta: Array) -> bool:
    """Such a curve, a running sum for one, is right only if it is given all the rows at once."""
    across = bool(rows.reduce(partial(curve.looks_across_rows, theta)))
    if across and (rows.size > BLOCK_ROWS or not rows.parts.in_memory):
        raise FormulaError(
            f"A function in the curve depends on the other rows, which limits it to {BLOCK_ROWS:,} rows in memory. "
            "Make its value in each row depend on that row alone."
        )
    return across


def _squared_log_error(eta: Array, block: Block) -> Derivatives:
    return squared_error(eta, replace(block, auxiliary={"y": np.log(block.y)}))


def _response_sums(rows: Rows, counts_weights: bool) -> tuple[float, float]:
    """The weighted sum of squares of y about its mean, and the sum of y over the observations."""
    origin = float(rows.parts.first(lambda part: part.auxiliary["y"][part.positions[0]] if part.size else None))

    def sums(block: Block) -> Array:
        y = block.y - origin
        weighted, observed = block.weigh(y), block.weigh(block.y) if counts_weights else block.y
        weight = block.size if block.weights is None else block.weights.sum()
        return np.array([weight, weighted.sum(), weighted @ y, observed.sum()])

    weight, first, second, total = rows.reduce(sums).tolist()
    return second - first * first / weight, total


def _refit(curve: Curve, bounds: Bounds, params: Array, rows: Rows) -> Array:
    point = settled(SumOfSquares.of(rows, curve, bounds), params, tolerance=1e-8)
    if not is_solution(point, curve):
        raise ConvergenceError("The resample has no minimum near the estimates.")
    return curve.working(point.theta)


def at_bounds(names: tuple[str, ...], theta: Array, bounds: Bounds) -> list[str]:
    """A note for each parameter that lies on a bound."""
    return [
        f"{name} is at its {side} bound of {bound:g}, where the standard errors and tests do not hold."
        for side, limits in bounds._asdict().items()
        for name, value, bound in zip(names, theta.tolist(), limits.tolist(), strict=True)
        if value == bound
    ]


def _remarks(model: NonlinearModel, point: Iterate, nobs: int) -> list[str]:
    remarks = at_bounds(model.curve.names, point.theta, model.bounds)
    bounded = compress(model.curve.names, (point.theta == model.bounds).any(axis=0))
    for name in sorted(set(point.edges).difference(bounded)):
        remarks.append(f"{name} is at the edge of the curve's domain, where the standard errors and tests do not hold.")
    if nobs == len(point.theta):
        remarks.append("There are as many parameters as rows, so there are no standard errors.")
    return remarks
