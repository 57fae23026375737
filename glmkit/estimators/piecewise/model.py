"""From a call to its breaks."""

from collections.abc import Hashable, Mapping
from dataclasses import fields, replace

import numpy as np
from pandas.api.types import is_list_like

from glmkit import limits
from glmkit.api.registry import register
from glmkit.api.routes import Request, Route
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.options import ColumnLike
from glmkit.errors import GlmkitError, counted, listing, whole_number
from glmkit.estimators.glm.choices import likelihood_named
from glmkit.estimators.glm.sampling import GLMSample, glm_sample
from glmkit.estimators.piecewise import evidence
from glmkit.estimators.piecewise.details import PiecewiseDetails
from glmkit.estimators.piecewise.generalised import Placement, estimates_alpha, placed_with_alpha, solve_generalised
from glmkit.estimators.piecewise.meeting import refuse_curves_that_cannot_meet
from glmkit.estimators.piecewise.nonlinear import read_curves
from glmkit.estimators.piecewise.partition import calendar_of, read_points
from glmkit.estimators.piecewise.plan import CallWithBreaks, Plan, make_plan, with_default_by, with_unused_names
from glmkit.estimators.piecewise.result import build_result
from glmkit.estimators.piecewise.search import SortedSample, least_rows
from glmkit.formula.text import has_parameters
from glmkit.results.result import Result
from glmkit.solvers.breaks.axis import Axis, Breaks, Search

_FIRST_TRIED = 5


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
    family: str | None = None,
    link: str | float | None = None,
    alpha: float | None = None,
    var_power: float | None = None,
    offset: ColumnLike | None = None,
    exposure: ColumnLike | None = None,
    trials: ColumnLike | None = None,
    event: Hashable | None = None,
) -> Result:
    """Piecewise regression, with the breakpoints that minimise the sum of squares, or with family= the deviance.

    The formula holds in each segment with coefficients of its own. A list of formulas gives each segment its own
    curve, which may have {b} parameters.

    by          the variable in which the breaks lie: by default, the only numeric regressor. It may be a date.
    breaks      how many there are (1 by default), or "auto" to choose by BIC
    at          known breakpoints, in place of a search
    continuous  True for a line without jumps: only the slope in `by` changes. With a list of formulas, the
                curves meet at each break.
    min_size    the least rows in a segment, or their fraction. By default 5% and at most 20 rows, or under "auto"
                10% and at most 30.
    common      terms that have one coefficient for all segments
    start, bounds  as in nls, for each curve that has a parameter of that name
    family, link, alpha, var_power, offset, exposure, trials, event  as in glm

    Statistics: breaks (how many were estimated), breakpoints, segments, rsquared, rsquared_adj, rmse, scale, ssr, ess,
    tss, llf, aic, bic, nobs, df_model and df_resid. Methods: breakpoints_conf_int(), break_test() and ssr_profile().
    With family=, the statistics of glm and deviance_profile() replace the sums of squares and their profile.

    >>> import glmkit as gk
    >>> line = {"x": range(1, 9), "y": [1.0, 1.1, 0.9, 1.0, 2.1, 2.9, 4.0, 5.0]}
    >>> gk.piecewise("y ~ x", line, continuous=True).breakpoints.round(2)
    array([3.88])
    """
    texts = [call.formula] if isinstance(call.formula, str) else list(call.formula)
    if not isinstance(continuous, bool | np.bool_):
        raise GlmkitError(f"continuous must be True or False, not {continuous!r}.")
    data, several = None, len(texts) > 1
    is_generalised = any(each is not None for each in (family, link, alpha, var_power, offset, exposure, trials, event))
    if start is not None or any(map(has_parameters, texts)):
        if common is not None or is_generalised:
            raise GlmkitError(
                "Segments with parameters in braces are fitted by least squares and share nothing, so they take "
                "neither common= nor the options of glm. Write linear formulas, or leave those out."
            )
        sample, plan = read_curves(call, texts, by, start, bounds)
        plan = replace(plan, joined=bool(continuous))
    elif bounds is not None:
        raise GlmkitError("bounds= is for parameters in braces, as in 'y ~ {a} + {b} * x'. Write the curves that way.")
    else:
        reader = CallWithBreaks(**{each.name: getattr(call, each.name) for each in fields(call)}, texts=texts, by=by)
        if is_generalised:
            likelihood = likelihood_named(family or "gaussian", link, alpha, var_power)
            data = glm_sample(reader, likelihood, offset, exposure, trials, event, fractions=True)
        sample = data.sample if data else reader.sample()
        sample = with_default_by(sample, continuous and not several) if by is None else sample
        plan = make_plan(sample, reader.infos(sample), common, bool(continuous), several)
    if plan.joined:
        refuse_curves_that_cannot_meet(sample.design, plan)
    points = None if at is None else read_points(at, calendar_of(sample))
    count = _count(breaks, points, None if isinstance(call.formula, str) else len(texts), plan)
    plan = with_unused_names(plan, sample, plan.most_breaks if count is None else count)
    ordered = SortedSample(sample, plan, data.likelihood if data else None)
    if ordered.y.min() == ordered.y.max() and sample.design.auxiliary.keys().isdisjoint(
        ["trials", "exposure", "offset"]
    ):
        raise sample.nothing_to_explain()
    least = least_rows(min_size, plan.coefficients, sample.nobs, choosing=count is None)
    if points is not None:
        ordered.refuse_small_segments(points, 1 if min_size is None else least)
    else:
        ordered.refuse_too_many(1 if count is None else count, ordered.admissible(least))
    notes = list(call.notes)

    def place(ordered: SortedSample) -> Placement:
        call.notes[:] = notes
        if points is not None:
            return ordered.breaks_at(points), None
        if count is None:
            return _choose(call, data, ordered, ordered.admissible(least))
        search = ordered.search(count, least)
        return search.best(range(count, count + 1))[0] if count else ordered.breaks_at(np.empty(0)), search

    if data and estimates_alpha(data.likelihood):
        ordered, placement = placed_with_alpha(call, data, ordered, place)
        return build_result(call, ordered, data, *placement)
    return build_result(call, ordered, data, *place(ordered))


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
    if count is None and plan.joined:
        raise GlmkitError("Curves that meet need a count of breaks. Give breaks=1, or a formula for each segment.")
    most = plan.most_breaks if points is None else limits.BREAKS
    if count is not None and count > most:
        raise GlmkitError(f"{count:,} breaks are past the limit of {most} for this model. Use fewer, or a spline.")
    return count


def _choose(call: ModelCall, data: GLMSample | None, ordered: SortedSample, axis: Axis) -> tuple[Breaks, Search]:
    """The breaks with the least BIC. More are tried while a BIC without serial correlation favours many."""
    limit = len(axis.packed(ordered.plan.most_breaks))
    most = min(_FIRST_TRIED, limit)
    candidates = [ordered.breaks_at(np.empty(0))]
    while True:
        search = ordered.search(most, axis.min_size)
        candidates += search.best(range(len(candidates), most + 1))
        count, count_if_independent = _criteria(call, data, ordered, candidates).argmin(axis=1).tolist()
        if most == limit or count_if_independent < most - 1:
            break
        # Dynamic programming starts again, while the other searches do work only for the counts that are new.
        most = min(2 * most if ordered.plan.separable else most + 2, limit)
    criterion = "BIC" if data else "BIC, allowing for serial correlation,"
    call.notes.append(f"{criterion} chose {counted(count, 'break')} out of 0 to {most}.")
    return candidates[count], search


def _criteria(call: ModelCall, data: GLMSample | None, ordered: SortedSample, candidates: list[Breaks]) -> Array:
    if not data or not ordered.likelihood:
        return evidence.criteria(ordered, candidates)
    data = data._replace(likelihood=ordered.likelihood)
    fits = [solve_generalised(call, data, ordered, breaks)[1].estimates for breaks in candidates]
    return evidence.likelihood_criteria(ordered, fits)
