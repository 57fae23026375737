"""How sure the breaks are, under the fit's own kind of standard errors: their number, intervals and test."""

from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError
from glmkit.estimates import Estimates
from glmkit.estimators.piecewise.design import solve, with_breaks_moved
from glmkit.estimators.piecewise.plan import PURPOSE, Plan
from glmkit.inference import breaks as theory
from glmkit.inference.distributions import critical_value
from glmkit.solvers.breaks.axis import Breaks, Search
from glmkit.solvers.contract import Optimum

_MOST_CANDIDATES = 1000
_MOST_REPEATS = 10_000_000


class Criteria(NamedTuple):
    """BIC for each number of breaks from none: allowing for serial correlation, and not."""

    serial: Array
    plain: Array


def criteria(sample: Sample, plan: Plan, candidates: list[Breaks]) -> Criteria:
    """The place of a jump counts as two parameters, since a search over it gains about as much as two would."""
    by, roots = sample.rows.collect(lambda b: np.array([b.sides["by"], np.sqrt(b.weigh(np.ones(b.size)))]), PURPOSE)
    orders = [by.argsort(kind="stable"), *([_time_order(sample)] if sample.recipe.clock.variables else [])]
    found, floor = np.full((len(candidates), 2), np.inf), float(np.finfo(float).tiny)
    for count, breaks in enumerate(candidates):
        try:
            fit = solve(sample, plan, breaks)
        except ConvergenceError:
            continue
        residuals = roots * (fit.optimum.rows.collect(lambda block: block.y, PURPOSE) - _fitted(fit.optimum))
        size, floor = len(fit.optimum.theta) + count * (1 if plan.bending else 2), max(floor, 1e-20 * fit.ssr)
        found[count] = [
            theory.serial_bic(residuals * (fit.ssr > 0), each, sample.nobs, size, floor) for each in (orders, [])
        ]
    return Criteria(*found.T)


def variances(sample: Sample, plan: Plan, optimum: Optimum, estimates: Estimates, points: Array) -> Array:
    """For each break, the variance of the errors as its estimate feels them.

    That is the residual variance, times what the fit's covariance makes of the classical one in the direction that
    locates the break: the knot itself, or the gap between two curves on whichever side of the jump is worse.
    """
    if estimates.errors.model_based or not optimum.dispersion:
        return np.full(len(points), optimum.dispersion)

    def along(direction: Array) -> float:
        classical = direction @ optimum.bread @ direction
        return float(direction @ estimates.covariance @ direction / classical if classical > 0 else optimum.dispersion)

    if plan.bending:
        return np.array([along(direction) for direction in np.eye(len(optimum.theta))[-len(points) :]])

    def gap(index: int, neighbour: float) -> Array:
        moved = np.where(np.arange(len(points)) == index, neighbour, points)
        difference = np.nan_to_num(_fitted(with_breaks_moved(sample, plan, optimum, moved)) - fitted)
        rows = optimum.rows.with_vector("gap", difference, PURPOSE)
        return np.asarray(
            rows.reduce(lambda block: optimum.derivatives(block)[1].tdot(block.weigh(block.sides["gap"])))
        )

    fitted, ends = _fitted(optimum), np.concatenate([[-np.inf], points, [np.inf]])
    return np.array([max(along(gap(at, ends[at + side])) for side in (0, 2)) for at in range(len(points))])


def intervals(
    search: Search, breaks: Breaks, plan: Plan, estimates: Estimates, variances: Array, level: float
) -> Array:
    """Those that invert the test of each place: by F for a knot, and by Hansen's likelihood ratio for a jump."""
    allowance = critical_value(level, estimates.errors.df) ** 2
    if not plan.bending:
        allowance *= theory.jump_allowance(level) / critical_value(level, None) ** 2
    # A fit with no residual degrees of freedom rejects no place.
    return search.intervals(breaks, np.nan_to_num(allowance * variances.clip(0), nan=np.finfo(float).max))


def _time_order(sample: Sample) -> Positions:
    """The rows of the fit, panel by panel and in time; without a clock, as they stand."""
    timeline = sample.tables.only(PURPOSE).timeline.take(sample.rows.parts.only(PURPOSE).positions)
    return np.lexsort([timeline.periods, timeline.panels])


def _fitted(optimum: Optimum) -> Array:
    return optimum.rows.collect(lambda block: optimum.predictor.linearise(block, optimum.theta)[0], PURPOSE)
