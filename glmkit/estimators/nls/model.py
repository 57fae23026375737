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
from glmkit.errors import DataError, FormulaError, GlmkitError, counted
from glmkit.estimators.nls.details import NonlinearDetails
from glmkit.estimators.nls.named import NamedCurve, read_named
from glmkit.estimators.nls.solving import Solved, solve_by_group, solve_one
from glmkit.estimators.nls.specification import ERRORS, NonlinearModel, by_name, defined_rows, read_model
from glmkit.estimators.nls.vary import read_vary, varying_curve
from glmkit.estimators.ols import normal_log_likelihood
from glmkit.formula.terms import Formula
from glmkit.formula.text import has_parameters
from glmkit.results.building import build_estimates, unnamed_equation
from glmkit.results.result import Result
from glmkit.solvers.contract import Derivatives, Optimum, squared_error
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import BLOCK_ROWS, SumOfSquares
from glmkit.solvers.nonlinear.varying import VaryingCurve

_CROSS_ROW = (
    "A function in the curve depends on the other rows, so it would change its meaning on new data. "
    "Make its value in each row depend on that row alone, or call it yourself with fit.params."
)


def _is_curve(request: Request) -> bool:
    return request.has("start", "curve", "vary") or has_parameters(request.call.formula)


@register(
    route=Route(50, "the formula has {b}; start=, curve= or vary=", _is_curve),
    details=NonlinearDetails,
    by_terms=False,
)
def nls(
    call: ModelCall,
    start: Mapping[str, float | None] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    error: str = "additive",
    vary: Mapping[str, object] | str | list[str] | None = None,
    curve: str | None = None,
    fixed: Mapping[str, float] | None = None,
) -> Result:
    """Nonlinear least squares. The right side is plain arithmetic, with parameters written {b} or {b=0.5}.

    start   starting values by name. Its keys are parameters too, without braces, and a value may be None.
            What is not given is searched for.
    bounds  limits by name, as in {"b": (0, None)}
    error   "additive" for y = f(x) + e, or "multiplicative" for y = f(x) * exp(e), which is fitted on the log scale
    vary    the column by whose levels a parameter varies, as in {"Vm": "state"}. The others are shared.
            One column's name varies them all.
    curve   a named form for y ~ x: michaelis_menten, log_logistic, sigmoid, logistic, gompertz, weibull, asymptotic,
            biexponential, gaussian, linear_plateau, quadratic_plateau, or a standard form of `gk.curves`
    fixed   the known parameters of a named form, as in {"bottom": 0}

    The statistics are nobs, df_model, df_resid, llf, aic, bic and wald_chi2; rsquared (about the mean), rsquared_adj,
    ssr, ess, tss, scale and rmse, all on the scale of the fit; and rsquared_original, on the scale of y.

    >>> import glmkit as gk
    >>> fit = gk.nls("y ~ {a} * exp({b} * x)", {"x": [0, 1, 2, 3], "y": [5.1, 2.9, 1.9, 1.1]})
    >>> print(fit.equation(digits=3))
    y = 5.06 * exp(-0.514 * x)
    """
    if curve is None and fixed is not None:
        raise GlmkitError("fixed= is for the parameters of curve=. In a formula of your own, write the number.")
    named = None if curve is None else read_named(call, curve, fixed)
    if named:
        call = replace(call, formula=named.formula, notes=[*call.notes, f"The {curve} curve is {named.formula}."])
    given = by_name("start", start, "{'b': 0.5}")
    by_group = {name: given.pop(name) for name in list(given) if vary is not None and name.endswith("]")}
    return fit_curve(call, read_model(call, call.formula, given, bounds, error), named, vary, by_group)


def fit_curve(
    call: ModelCall,
    model: NonlinearModel,
    named: NamedCurve | None = None,
    vary: object = None,
    starts_by_group: Mapping[str, object] | None = None,
) -> Result:
    """The fit of a model that has been read, and may be a `named` form."""
    roles, groups = read_vary(call, vary, model.curve.names)
    sample = defined_rows(call, call.sample(Formula(model.response, ()), auxiliary=model.inputs, groups=groups), model)
    curve = varying_curve(model.curve, roles, sample) if groups else model.curve
    count, nobs = len(curve.owners if isinstance(curve, VaryingCurve) else curve.names), sample.nobs
    if nobs < count:
        raise DataError(f"{counted(nobs, 'row')} cannot fit {count} parameters. Use a simpler curve.")
    criterion = SumOfSquares.of(sample.rows, model.curve, model.bounds)
    tss, total = _response_sums(criterion.rows, sample.counts_weights)
    if tss <= 0:
        raise sample.nothing_to_explain()
    if isinstance(curve, VaryingCurve):
        solved = solve_by_group(criterion, curve, sample.groups, model.start, starts_by_group or {}, named)
    else:
        solved = solve_one(criterion, model.start, named)
    statistics = sums_of_squares(solved.ssr, tss, nobs, count, centred=True)
    if solved.fitted_squares is not None and call.options.vce == "classical" and statistics.scale:
        statistics = statistics._replace(wald_chi2=solved.fitted_squares / statistics.scale)
    # The density of y is that of log y, over y.
    llf = normal_log_likelihood(solved.ssr, sample) - (total if curve.logged else 0.0)
    rsquared = 1 - solved.ssr / tss
    if curve.logged:
        unlogged = sample.rows.reduce(partial(_original_ssr, curve, solved.params))
        rsquared = 1 - unlogged / _response_sums(sample.rows, sample.counts_weights)[0]
    details = NonlinearDetails(ERRORS[curve.logged], rsquared, model.template, np.array(solved.bounds))
    is_cross_row = not curve.exact and _looks_across_rows(criterion.rows, model.curve, solved.one_curve)
    spec = ModelSpec(
        "Nonlinear regression",
        "least squares",
        distribution="lognormal" if curve.logged else "gaussian",
        normal_errors=True,
        logs_response=curve.logged,
        refusals={"new data": _CROSS_ROW} if is_cross_row else {},
    )
    objective = _squared_log_error if curve.logged else squared_error
    predictor, theta, bread, basis = solved.working
    optimum = Optimum(sample.rows, predictor, objective, theta, bread, statistics.scale or 0.0, count)
    estimates = build_estimates(
        call,
        sample,
        optimum,
        spec,
        statistics._replace(df_model=count - 1, llf=llf),
        refit=solved.refit,
        notes=[*_remarks(solved, nobs), *solved.notes],
        coefficients=unnamed_equation(solved.names),
        bases=[basis],
        params=solved.params,
    )
    return Result(estimates, details, sample, optimum)


def _original_ssr(curve: Curve, params: Array, block: Block) -> float:
    return block.total((block.y - np.exp(curve.linearise(block, params)[0])) ** 2)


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


def at_bounds(names: tuple[str, ...], theta: Array, bounds: Bounds) -> list[str]:
    """A note for each parameter that lies on a bound."""
    return [
        f"{name} is at its {side} bound of {bound:g}, where the standard errors and tests do not hold."
        for side, limits in bounds._asdict().items()
        for name, value, bound in zip(names, theta.tolist(), limits.tolist(), strict=True)
        if value == bound
    ]


def _remarks(solved: Solved, nobs: int) -> list[str]:
    remarks = at_bounds(solved.names, solved.params, solved.bounds)
    bounded = compress(solved.names, (solved.params == solved.bounds).any(axis=0))
    for name in sorted(set(solved.edges).difference(bounded)):
        remarks.append(f"{name} is at the edge of the curve's domain, where the standard errors and tests do not hold.")
    if nobs == len(solved.params):
        remarks.append("There are as many parameters as rows, so there are no standard errors.")
    return remarks
