"""From the breaks to the result: fit the segments, and give the breaks their intervals."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import Statistics, sums_of_squares
from glmkit.design.rows import Rows
from glmkit.errors import DataError, counted, listing
from glmkit.estimators.convergence import converged
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.glm.sampling import GLMSample
from glmkit.estimators.nls.model import at_bounds
from glmkit.estimators.ols import normal_log_likelihood
from glmkit.estimators.piecewise import evidence
from glmkit.estimators.piecewise.design import Solved, in_basis_of, made_to_meet, solve, with_breaks_moved, with_knots
from glmkit.estimators.piecewise.details import PiecewiseDetails, PiecewiseGLMDetails
from glmkit.estimators.piecewise.generalised import estimates_alpha, solve_generalised
from glmkit.estimators.piecewise.nonlinear import whole_bounds
from glmkit.estimators.piecewise.partition import Partition, calendar_of
from glmkit.estimators.piecewise.plan import PURPOSE, Plan
from glmkit.estimators.piecewise.rivals import SearchedJumps
from glmkit.estimators.piecewise.search import DRAWS, SortedSample
from glmkit.results.building import build_estimates, unnamed_equation
from glmkit.results.constraints import NEED_FREE_COEFFICIENTS
from glmkit.results.result import Result
from glmkit.solvers.breaks.axis import Breaks, Search
from glmkit.solvers.constraints import with_free_directions
from glmkit.solvers.contract import Optimum
from glmkit.solvers.least_squares import reweighted_solution
from glmkit.solvers.newton import SummedCriterion, quick_newton

_SPEC = ModelSpec("Piecewise regression", "least squares", distribution="gaussian", normal_errors=True)
_NO_SSR = {"ssr_profile": "This fit minimises the deviance. Use deviance_profile()."}
_KNOWN_JUMPS = "The standard errors take the jumps as known. vce='bootstrap' allows for the search."
_HELD = "{name} counts every coefficient as free, and these curves must meet at given points. Use breaks= for at=."


class _Criterion(NamedTuple):
    """What differs between least squares and a likelihood. `size` counts all that was estimated."""

    solved: Solved
    spec: ModelSpec
    statistics: Statistics
    size: int
    details: Callable[[int, Plan, Partition], PiecewiseDetails]


def build_result(
    call: ModelCall, ordered: SortedSample, data: GLMSample | None, breaks: Breaks, search: Search | None
) -> Result:
    """The result with the breaks at these places, which are estimates if they come from a `search`."""
    sample, plan, points = ordered.sample, ordered.plan, breaks.points
    estimated = len(points) if search else 0
    # Where two curves meet, a coefficient is lost.
    extra = estimated - (len(points) if plan.joined else 0)
    solved, spec, statistics, size, details = (
        _likelihood(call, ordered, data, breaks, extra) if data else _least_squares(ordered, breaks, extra)
    )
    optimum = replace(solved.optimum, dispersion=statistics.scale or 0.0, lost_df=1 if data else size)
    if estimated and plan.bending:
        optimum = with_knots(optimum, points)
    if solved.gaps is not None and not estimated:
        optimum = with_free_directions(optimum, solved.gaps)
        spec = replace(spec, refusals={**spec.refusals, **dict.fromkeys(NEED_FREE_COEFFICIENTS, _HELD)})
    takes_jumps_as_known = bool(estimated) and not plan.continuous and call.options.vce != "bootstrap"
    estimates = build_estimates(
        call,
        solved.sample,
        optimum,
        replace(spec, axis=sample.design.auxiliary["by"], breaks=estimated),
        statistics._replace(wald_chi2=math.nan),
        refit=partial(_refit, solved, ordered, breaks, search.axis.min_size if search and estimated else None),
        uncounted=size - len(optimum.theta),
        notes=[
            *solved.notes,
            *_remarks(solved, plan, breaks, search),
            *([_KNOWN_JUMPS] if data and takes_jumps_as_known else []),
        ],
        coefficients=unnamed_equation(solved.names),
        bases=[solved.basis],
        params=solved.params,
    )
    partition = Partition.of(search.axis if search else ordered.axis, breaks, calendar_of(sample), call.options.lags)
    if search and estimated:
        fitted = replace(ordered, sample=solved.sample) if data else ordered
        variances = evidence.variances(fitted, optimum, estimates, points, partition.lags, solved.gaps)
        intervals = evidence.intervals(search, breaks, plan, estimates.errors.df, variances, estimates.level)
        partition = replace(partition, variances=variances, intervals=intervals)
        if takes_jumps_as_known and not data:
            estimates, rivals = SearchedJumps(ordered, search, breaks, optimum, variances).allow_for_search(estimates)
            partition = replace(partition, rivals=rivals)
    return Result(estimates, details(estimated, plan, partition), solved.sample, optimum)


def _size(solved: Solved, extra: int) -> int:
    size, nobs = len(solved.optimum.theta) + extra, solved.sample.nobs
    if size > nobs:
        raise DataError(f"Too few rows: {nobs:,} cannot fit {size:,} coefficients and breakpoints. Use fewer.")
    return size


def _least_squares(ordered: SortedSample, breaks: Breaks, extra: int) -> _Criterion:
    sample = ordered.sample
    solved = solve(sample, ordered.plan, breaks)
    size = _size(solved, extra)
    statistics = sums_of_squares(solved.ssr, ordered.total_squares, sample.nobs, size, centred=True)
    statistics = statistics._replace(df_model=size - 1, llf=normal_log_likelihood(solved.ssr, sample))
    if solved.ssr == 0:
        solved = solved._replace(notes=[*solved.notes, "The fit is exact, so the standard errors are 0."])
    return _Criterion(solved, _SPEC, statistics, size, PiecewiseDetails)


def _likelihood(call: ModelCall, ordered: SortedSample, data: GLMSample, breaks: Breaks, extra: int) -> _Criterion:
    """An estimated alpha is held at its estimate, and counts as a parameter."""
    assert ordered.likelihood is not None
    solved, fit = solve_generalised(call, data._replace(likelihood=ordered.likelihood), ordered, breaks)
    size, statistics, glm = _size(solved, extra), fit.estimates.statistics, fit.details
    assert isinstance(glm, GLMDetails)
    df_resid = solved.sample.nobs - size
    statistics = statistics._replace(df_model=size - 1, df_resid=df_resid)
    if ordered.likelihood.family.dispersed:
        scale = (statistics.pearson_chi2 or 0.0) / df_resid if df_resid else math.nan
        statistics = statistics._replace(scale=scale, rmse=None if statistics.rmse is None else math.sqrt(scale))
    spec, family, alpha = replace(fit.estimates.spec, refusals=_NO_SSR), glm.family, glm.alpha
    if estimates_alpha(data.likelihood):
        family, alpha, size = data.likelihood.family.name, alpha or 0.0, size + 1
        spec = replace(spec, distribution=family)
        note = f"alpha is estimated as {alpha:.7g}, and the standard errors take it as known."
        solved = solved._replace(notes=[*solved.notes, note])
    details = partial(
        PiecewiseGLMDetails, family=family, link=glm.link, alpha=alpha, var_power=glm.var_power, event=glm.event
    )
    return _Criterion(solved, spec, statistics, size, details)


def _refit(solved: Solved, original: SortedSample, breaks: Breaks, min_size: int | None, rows: Rows) -> Array:
    """Theta for a resample, in which breaks that were searched for are searched for again."""
    plan, moved, count = original.plan, breaks, len(breaks.points)
    sample = replace(solved.sample, rows=rows)
    ordered = replace(original, sample=replace(sample, rows=_with_draws(solved, rows)))
    if min_size is not None:
        search = ordered.search(count, min_size)
        ordered.refuse_too_many(count, search.axis)
        (moved,) = search.best(range(count, count + 1))
    elif plan.joined:
        moved = ordered.breaks_at(breaks.points)
    if plan.nonlinear:
        return in_basis_of(solved.optimum.predictor, solve(sample, plan, moved))[0]
    optimum = with_breaks_moved(sample, plan, replace(solved.optimum, rows=rows), moved.points)
    if plan.joined:
        return made_to_meet(solved._replace(optimum=optimum), plan, moved.points)[0].optimum.theta
    theta = _maximum(optimum) if original.likelihood else reweighted_solution(optimum.rows)
    if min_size is None or not plan.bending:
        return theta
    return np.append(theta, solved.params[-count:] * (plan.transformed(breaks.points) - plan.transformed(moved.points)))


def _with_draws(solved: Solved, rows: Rows) -> Rows:
    """A resample with how often it holds each row, which is what `min_size` counts."""
    if solved.sample.counts_weights:
        return rows
    drawn, own = (each.collect(lambda b: b.weigh(np.ones(b.size)), PURPOSE) for each in (rows, solved.optimum.rows))
    return rows.with_vector(DRAWS, np.rint(drawn / own), PURPOSE)


def _maximum(optimum: Optimum) -> Array:
    criterion, units = (
        SummedCriterion(optimum.rows, optimum.predictor, optimum.objective),
        np.sqrt(optimum.bread.diagonal()),
    )
    expected = optimum.expected and replace(criterion, objective=optimum.expected)
    return converged(optimum.rows, quick_newton(criterion, optimum.theta, units, fallback=expected), units)[0]


def _remarks(solved: Solved, plan: Plan, breaks: Breaks, search: Search | None) -> list[str]:
    remarks = []
    if plan.nonlinear:
        remarks += at_bounds(solved.names, solved.params, whole_bounds(plan, breaks.points))
    if search and len(breaks.cuts) and (tight := search.axis.tight(breaks.cuts)):
        segments = f"{'segments' if tight[1:] else 'segment'} {listing(at + 1 for at in tight)}"
        remarks.append(
            f"min_size binds: {segments} cannot shrink, as a segment needs {counted(search.axis.min_size, 'row')}. "
            "Try a smaller min_size, or fewer breaks."
        )
    return remarks
