"""Breaks in a generalised linear model. Once they are placed, it is `glm` on a wider design."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmkit.core.call import ModelCall
from glmkit.errors import ConvergenceError, SeparationError
from glmkit.estimators.glm.choices import FAMILIES
from glmkit.estimators.glm.constraints import glm_under_constraints
from glmkit.estimators.glm.fitting import fit_generalised
from glmkit.estimators.glm.sampling import GLMSample
from glmkit.estimators.piecewise.design import Solved, broken, made_to_meet
from glmkit.estimators.piecewise.search import SortedSample
from glmkit.families.distributions import Likelihood, NegativeBinomial
from glmkit.results.result import Result
from glmkit.solvers.breaks.axis import Breaks, Search

Placement = tuple[Breaks, Search | None]

_MOST_ROUNDS = 20


def estimates_alpha(likelihood: Likelihood) -> bool:
    return isinstance(likelihood.family, NegativeBinomial) and math.isnan(likelihood.family.alpha)


def placed_with_alpha(
    call: ModelCall, data: GLMSample, ordered: SortedSample, place: Callable[[SortedSample], Placement]
) -> tuple[SortedSample, Placement]:
    """The breaks at a fixed alpha, and alpha at those breaks, in turn until alpha settles."""
    points, alpha = Breaks(np.empty(0, np.intp), np.empty(0)), math.nan
    placement: Placement = points, None
    for _ in range(_MOST_ROUNDS):
        previous, alpha = alpha, float(solve_generalised(call, data, ordered, placement[0])[1].alpha)
        family = NegativeBinomial(alpha=alpha) if alpha else FAMILIES["poisson"]
        ordered = replace(ordered, likelihood=Likelihood(family, data.likelihood.link))
        if abs(alpha - previous) <= 1e-7 * alpha:
            return ordered, placement
        placement = place(ordered)
    raise ConvergenceError("The breaks and alpha did not settle together. Give alpha=, or use family='quasipoisson'.")


def solve_generalised(call: ModelCall, data: GLMSample, ordered: SortedSample, breaks: Breaks) -> tuple[Solved, Result]:
    """The fit with the breaks held where they are, and the same as a result of `glm`."""
    sample = broken(ordered.sample, ordered.plan, breaks.points)
    try:
        fit = fit_generalised(call.without_errors(), data._replace(sample=sample), "Piecewise GLM", general=True)
    except SeparationError as error:
        raise SeparationError(
            f"The segments in {ordered.by} predict {sample.design.response.name} perfectly in every row, so no finite "
            "estimates exist. Use fewer terms or breaks."
        ) from error
    estimates, optimum = fit.estimates, fit.optimum
    rows, notes = optimum.rows, list(estimates.notes[len(fit.estimation_sample.notes) :])
    solved = Solved(fit.estimation_sample, optimum, 0.0, rows.info.names, rows.basis, estimates.params, notes)
    if ordered.plan.joined and len(breaks.points):
        solved, loss = made_to_meet(solved, ordered.plan, breaks.points)
        statistics, details = glm_under_constraints(fit, solved.optimum, loss, 0)
        fit = Result(replace(estimates, statistics=statistics, ancillary=()), details, solved.sample, solved.optimum)
    return solved, fit
