"""From a call to its result: place the breaks, fit the segments, and give the breaks their intervals."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from pandas.api.types import is_list_like

from glmkit import limits
from glmkit.api.registry import register
from glmkit.api.routes import Request, Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.options import ColumnLike
from glmkit.core.spec import ModelSpec
from glmkit.core.statistics import sums_of_squares
from glmkit.design.rows import Rows
from glmkit.errors import DataError, GlmkitError, counted, listing, whole_number
from glmkit.estimators.nls.model import at_bounds
from glmkit.estimators.ols import normal_log_likelihood
from glmkit.estimators.piecewise import evidence
from glmkit.estimators.piecewise.design import Solved, in_basis_of, solve, with_breaks_moved, with_knots
from glmkit.estimators.piecewise.details import PiecewiseDetails
from glmkit.estimators.piecewise.nonlinear import read_curves, whole_bounds
from glmkit.estimators.piecewise.partition import Partition, calendar_of, read_points
from glmkit.estimators.piecewise.plan import Plan, build_sample, make_plan, with_unused_names
from glmkit.estimators.piecewise.rivals import SearchedJumps
from glmkit.estimators.piecewise.search import SortedSample, least_rows
from glmkit.formula.text import has_parameters
from glmkit.results.building import build_estimates, unnamed_equation
from glmkit.results.result import Result
from glmkit.solvers.breaks.axis import Axis, Breaks, Search
from glmkit.solvers.least_squares import reweighted_solution

_FIRST_TRIED = 5
_SPEC = ModelSpec("Piecewise regression", "least squares", distribution="gaussian", normal_errors=True)


def _has_breaks(request: Request) -> bool:
    return request.has("breaks", "at", "continuous") or not isinstance(request.call.formula, str)


@register(
    route=Route(10, "breaks=, at=, continuous= or a list of formulas is given", _has_breaks),
    details=PiecewiseDetails,
    by_terms=False,
)
def piecewise(
    call: ModelCall,
    by: ColumnLike | None = None,
    breaks: int | str | None = None,
    at: object = None,
    continuous: bool = False,
    min_size: float | None = None,
    common: str | list[str] | None = None,
    start: Mapping[str, float | None] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
) -> Result:
    """Piecewise regression, with the breakpoints that minimise the sum of squares.

    The formula holds in each segment with coefficients of its own. A list of formulas gives each segment its own
    curve, which may have {b} parameters.

    by          the variable in which the breaks lie: by default, the only numeric regressor. It may be a date.
    breaks      how many there are (1 by default), or "auto" to choose by BIC
    at          known breakpoints, in place of a search
    continuous  True for a line without jumps: only the slope in `by` changes
    min_size    the least rows in a segment, or their fraction. By default 5% and at most 20 rows, or under "auto"
                10% and at most 30.
    common      terms that have one coefficient for all segments
    start, bounds  as in nls, for each curve that has a parameter of that name

    Statistics: breaks (how many were estimated), breakpoints, segments, rsquared, rsquared_adj, rmse, scale, ssr, ess,
    tss, llf, aic, bic, nobs, df_model and df_resid. Methods: breakpoints_conf_int(), break_test() and ssr_profile().

    >>> import glmkit as gk
    >>> line = {"x": range(1, 9), "y": [1.0, 1.1, 0.9, 1.0, 2.1, 2.9, 4.0, 5.0]}
    >>> gk.piecewise("y ~ x", line, continuous=True).breakpoints.round(2)
    array([3.88])
    """
    texts = [call.formula] if isinstance(call.formula, str) else list(call.formula)
    if not isinstance(continuous, bool | np.bool_):
        raise GlmkitError(f"continuous must be True or False, not {continuous!r}.")
    if start is not None or any(map(has_parameters, texts)):
        if continuous or common is not None:
            raise GlmkitError("Nonlinear segments are separate curves, so they take neither continuous= nor common=.")
        sample, plan = read_curves(call, texts, by, start, bounds)
    elif bounds is not None:
        raise GlmkitError("bounds= is for parameters in braces, as in 'y ~ {a} + {b} * x'. Write the curves that way.")
    else:
        sample, infos = build_sample(call, texts, by, bool(continuous))
        plan = make_plan(sample, infos, common, bool(continuous))
    points = None if at is None else read_points(at, calendar_of(sample))
    count = _count(breaks, points, None if isinstance(call.formula, str) else len(texts), plan)
    ordered = SortedSample(sample, with_unused_names(plan, sample, plan.most_breaks if count is None else count))
    if ordered.y.min() == ordered.y.max():
        raise sample.nothing_to_explain()
    least = least_rows(min_size, plan.coefficients, sample.nobs, choosing=count is None)
    if points is not None:
        ordered.refuse_small_segments(points, 1 if min_size is None else least)
        return _result(call, ordered, ordered.breaks_at(points), None)
    axis = ordered.admissible(least)
    ordered.refuse_too_many(1 if count is None else count, axis)
    if count is None:
        return _result(call, ordered, *_choose(call, ordered, axis))
    search = ordered.search(count, least)
    best = search.best(range(count, count + 1))[0] if count else ordered.breaks_at(np.empty(0))
    return _result(call, ordered, best, search)


def _count(breaks: object, points: Array | None, formulas: int | None, plan: Plan) -> int | None:
    """The number of breaks on which the options agree, or None if it is to be chosen."""
    stated: dict[str, int | None] = {}
    if breaks is not None:
        if is_list_like(breaks) or (isinstance(breaks, float | str) and breaks != "auto"):
            raise GlmkitError(f"breaks must be a whole number or 'auto', not {breaks!r}. For known points, use at=.")
        stated[f"breaks={breaks!r}"] = None if isinstance(breaks, str) else whole_number("breaks", breaks, least=0)
    if points is not None:
        stated[f"at= with {counted(len(points), 'point')}"] = len(points)
    if formulas is not None:
        stated[f"a list of {counted(formulas, 'formula')}"] = formulas - 1
    if len(set(stated.values())) > 1:
        raise GlmkitError(f"{listing(stated)} ask for different numbers of breaks. Change one, or leave it out.")
    count = next(iter(stated.values()), 1)
    most = plan.most_breaks if points is None else limits.BREAKS
    if count is not None and count > most:
        raise GlmkitError(f"{count:,} breaks are past the limit of {most} for this model. Use fewer, or a spline.")
    return count


def _choose(call: ModelCall, ordered: SortedSample, axis: Axis) -> tuple[Breaks, Search]:
    """The breaks with the least BIC. More are tried while a BIC without serial correlation favours many."""
    limit = len(axis.packed(ordered.plan.most_breaks))
    most = min(_FIRST_TRIED, limit)
    candidates = [ordered.breaks_at(np.empty(0))]
    while True:
        search = ordered.search(most, axis.min_size)
        candidates += search.best(range(len(candidates), most + 1))
        count, count_if_independent = evidence.criteria(ordered, candidates).argmin(axis=1).tolist()
        if most == limit or count_if_independent < most - 1:
            break
        # Dynamic programming starts again, while the other searches do work only for the counts that are new.
        most = min(2 * most if ordered.plan.separable else most + 2, limit)
    call.notes.append(f"BIC, allowing for serial correlation, chose {counted(count, 'break')} out of 0 to {most}.")
    return candidates[count], search


def _result(call: ModelCall, ordered: SortedSample, breaks: Breaks, search: Search | None) -> Result:
    sample, plan = ordered.sample, ordered.plan
    solved = solve(sample, plan, breaks)
    estimated = len(breaks.points) if search else 0
    size = len(solved.optimum.theta) + estimated
    if size > sample.nobs:
        raise DataError(f"Too few rows: {sample.nobs:,} cannot fit {size:,} coefficients and breakpoints. Use fewer.")
    statistics = sums_of_squares(solved.ssr, ordered.total_squares, sample.nobs, size, centred=True)
    optimum = replace(solved.optimum, dispersion=statistics.scale or 0.0, lost_df=size)
    if estimated and plan.bending:
        optimum = with_knots(optimum, breaks.points)
    estimates = build_estimates(
        call,
        solved.sample,
        optimum,
        replace(_SPEC, axis=sample.design.auxiliary["by"], breaks=estimated),
        statistics._replace(df_model=size - 1, wald_chi2=math.nan, llf=normal_log_likelihood(solved.ssr, sample)),
        refit=partial(_refit, solved, plan, breaks, search.axis.min_size if search and estimated else None),
        uncounted=size - len(optimum.theta),
        notes=[*solved.notes, *_remarks(solved, plan, breaks, search)],
        coefficients=unnamed_equation(solved.names),
        bases=[solved.basis],
        params=solved.params,
    )
    partition = Partition.of(search.axis if search else ordered.axis, breaks, calendar_of(sample), call.options.lags)
    if search and estimated:
        variances = evidence.variances(ordered, optimum, estimates, breaks.points, partition.lags)
        intervals = evidence.intervals(search, breaks, plan, estimates.errors.df, variances, estimates.level)
        partition = replace(partition, variances=variances, intervals=intervals)
        # The bootstrap has searched again in each resample.
        if not plan.bending and call.options.vce != "bootstrap":
            estimates, rivals = SearchedJumps(ordered, search, breaks, optimum, variances).allow_for_search(estimates)
            partition = replace(partition, rivals=rivals)
    return Result(estimates, PiecewiseDetails(estimated, plan, partition), solved.sample, optimum)


def _refit(solved: Solved, plan: Plan, breaks: Breaks, min_size: int | None, rows: Rows) -> Array:
    """Theta for a resample, in which breaks that were searched for are searched for again."""
    sample = replace(solved.sample, rows=rows)
    moved, count = breaks, len(breaks.points)
    if min_size is not None:
        ordered = SortedSample(sample, plan)
        search = ordered.search(count, min_size)
        ordered.refuse_too_many(count, search.axis)
        (moved,) = search.best(range(count, count + 1))
    if plan.nonlinear:
        return in_basis_of(solved.optimum.predictor, solve(sample, plan, moved))[0]
    theta = reweighted_solution(with_breaks_moved(sample, plan, replace(solved.optimum, rows=rows), moved.points).rows)
    if min_size is None or not plan.bending:
        return theta
    return np.append(theta, solved.params[-count:] * (plan.transformed(breaks.points) - plan.transformed(moved.points)))


def _remarks(solved: Solved, plan: Plan, breaks: Breaks, search: Search | None) -> list[str]:
    remarks = ["The fit is exact, so the standard errors are 0."] if solved.ssr == 0 else []
    if plan.nonlinear:
        remarks += at_bounds(solved.names, solved.params, whole_bounds(plan, breaks.points))
    if search and len(breaks.cuts) and (tight := search.axis.tight(breaks.cuts)):
        segments = f"{'segments' if tight[1:] else 'segment'} {listing(at + 1 for at in tight)}"
        remarks.append(
            f"min_size binds: {segments} cannot shrink, as a segment needs {counted(search.axis.min_size, 'row')}. "
            "Try a smaller min_size, or fewer breaks."
        )
    return remarks
