"""The model `iv`: Stata's `ivregress`, with fixest's formula."""

from dataclasses import replace

import numpy as np

from glmkit.api.registry import register
from glmkit.api.routes import Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.options import Options
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics, sums_of_squares
from glmkit.errors import DataError, GlmkitError, choose, flag, listing
from glmkit.estimators.absorbed import Within
from glmkit.estimators.iv.columns import INSTRUMENTS, instrumented_sample
from glmkit.estimators.iv.details import InstrumentDetails, InstrumentedOptimum
from glmkit.estimators.iv.hypotheses import first_stage_test
from glmkit.estimators.iv.solving import METHODS, Solution, refuse_unidentified
from glmkit.estimators.iv.system import System, leading, system_of
from glmkit.results.building import build_estimates, omissions, with_f_test
from glmkit.results.result import Result
from glmkit.solvers.conditioning import centred_squares
from glmkit.solvers.contract import Linear, Optimum, squared_error

# Staiger and Stock's rule of thumb for a first-stage F.
_WEAK = 10

_NOT_LEAST_SQUARES = "{name} assumes that the regressors are exogenous. After iv, use weak_instruments() and overid()."
_REFUSALS = dict.fromkeys(
    ["hettest", "white", "ovtest", "bgodfrey", "dwatson", "normality", "influence", "diagnose"], _NOT_LEAST_SQUARES
) | {"method='profile'": "iv has no likelihood to profile. Use method='anderson-rubin'."}


@register(
    route=Route(4, "the formula has instruments", lambda request: bool(request.call.parts.instruments)),
    details=InstrumentDetails,
    by_terms=False,
)
def iv(call: ModelCall, method: str = "2sls", small: bool = True) -> Result:
    """Linear regression with instruments: "y ~ exogenous | endogenous ~ instruments", with any effects in between.

    method  "2sls", "liml", or "gmm" in two steps, whose errors and weight matrix are robust by default
    small   True for t and F tests with small-sample factors; False for z and chi2 with none, as in Stata's ivregress

    Besides what every result has: first_stage, weak_instruments(), overid(), endogeneity(),
    conf_int(method="anderson-rubin"), endogenous, instruments, rsquared, rmse and, after LIML, kappa.

    >>> import glmkit as gk
    >>> fit = gk.iv("CS ~ 1 | GDP ~ INV", gk.datasets.load("consumption"))
    >>> fit.endogenous, fit.instruments
    (('GDP',), ('INV',))
    """
    method, small = choose("method", method, list(METHODS), {"tsls": "2sls"}), flag("small", small)
    call = replace(call, options=_errors(call.options, method))
    sample, columns = instrumented_sample(call)
    system = system_of(call, sample, columns)
    refuse_unidentified(system)
    width = len(system.basis.kept)
    if system.df_resid(width) <= 0:
        raise DataError(f"{sample.nobs:,} rows are too few for {width:,} coefficients. Use fewer terms.")
    # Moments of one variance have the weights of 2SLS.
    solve = METHODS["2sls" if method == "gmm" and call.options.vce in ("classical", "eim") else method]
    solution = solve(system)
    statistics = _statistics(system, solution, small)
    sampling = system.sampling(
        solution.scores, solution.residual, solution.bread, width, lambda resample: solve(resample).theta, small
    )
    details, within = _details(system, method, solution), _regressors_within(system)
    optimum: Optimum = _optimum(system, solution, statistics)
    notes, empty = (within.omissions if within else omissions)(optimum.rows, system.factor.gram.diagonal())
    sample = sample.not_predicting_from(INSTRUMENTS)
    title = f"Instrumental-variables {method.upper()} regression"
    estimates = build_estimates(
        call,
        sample,
        optimum,
        ModelSpec(title, "least squares", curvature=False, refusals=_REFUSALS),
        statistics,
        refit=None,
        sampling=sampling,
        notes=[*notes, *_remarks(system, details)],
        empty=empty,
        uncounted=sample.nobs - system.df_resid(0),
    )
    estimates = with_f_test(estimates) if small else estimates
    if within:
        estimates, optimum = within.restored(estimates, optimum)
    return Result(estimates, details, sample, optimum)


def _regressors_within(system: System) -> Within | None:
    """The regressors alone, net of any effects."""
    if not (within := system.within):
        return None
    original = replace(system.sample.rows, designs={})
    info = replace(original.info, projection=leading(within.columns, original.info.width))
    return replace(within, original=original, rows=replace(original, parts=within.rows.parts, info=info))


def _errors(options: Options, method: str) -> Options:
    """The options with the method's default kind of errors."""
    if method != "2sls" and options.vce in ("hc2", "hc3"):
        raise GlmkitError(f"vce={options.vce!r} needs a leverage, which only 2SLS has. Use vce='robust'.")
    return replace(options, vce="robust") if method == "gmm" and not options.states_vce else options


def _statistics(system: System, solution: Solution, small: bool) -> Statistics:
    sample, info = system.sample, system.sample.rows.info
    gram = system.factor.gram
    tss = centred_squares(gram, info.constant)[-1] if info.has_intercept else gram[-1, -1]
    ssr, width = float(solution.residual @ solution.residual), len(solution.theta)
    if system.within:
        statistics = system.within.sums_of_squares(ssr, tss, width)
    elif tss > 0:
        statistics = sums_of_squares(ssr, tss, sample.nobs, width, info.has_intercept)
    else:
        raise sample.nothing_to_explain()
    return statistics if small else statistics._replace(scale=ssr / sample.nobs, rmse=(ssr / sample.nobs) ** 0.5)


def _optimum(system: System, solution: Solution, statistics: Statistics) -> InstrumentedOptimum:
    rows = replace(system.sample.rows, designs={}).rebase(system.basis)
    theta = solution.theta.copy()
    theta[0] += system.origin
    return InstrumentedOptimum(
        rows,
        Linear(),
        squared_error,
        theta,
        solution.bread,
        statistics.scale or 0.0,
        len(theta),
        system=system,
        residual=solution.residual,
    )


def _details(system: System, method: str, solution: Solution) -> InstrumentDetails:
    columns, endogenous = system.columns, system.basis.kept[system.endogenous].tolist()
    tests = [first_stage_test(system, position) for position in endogenous]
    strength: Array = np.array([(test.value, test.df_resid, share) for test, share in tests], float)
    instruments = columns.names(system.factor.kept[system.excluded])
    return InstrumentDetails(method, columns.names(endogenous), instruments, strength, solution.kappa)


def _remarks(system: System, details: InstrumentDetails) -> list[str]:
    remarks = []
    if lost := system.columns.names(np.setdiff1d(system.columns.excluded, system.factor.kept)):
        remarks.append(f"{listing(lost)} omitted from the instruments because of collinearity.")
    strengths = dict(zip(details.endogenous, details.strength[:, 0], strict=True))
    if weak := [name for name, value in strengths.items() if value < _WEAK]:
        remedy = "" if len(strengths) > 1 else " Use conf_int(method='anderson-rubin')."
        remarks.append(f"The instruments are weak for {listing(weak)} (F < {_WEAK}), so the tests may mislead.{remedy}")
    if exact := [name for name, value in strengths.items() if np.isinf(value)]:
        remarks.append(f"The instruments fit {listing(exact)} exactly, which treats it as exogenous.")
    return remarks
