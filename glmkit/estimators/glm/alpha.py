"""Estimates a negative binomial's alpha together with the coefficients, setting out from the Poisson's.

The profile likelihood of alpha can have several peaks: a Poisson fits a few large counts exactly and so has a peak
at 0, while the other rows may have a higher one far away. So the profile is traced on a grid, as far in each direction
as a higher value is possible. It is the saturated likelihood less half the deviance, and both fall as alpha grows.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.errors import ConvergenceError
from glmkit.estimators.glm.solving import Setting, Solution, Solver
from glmkit.families.ancillary import WithAncillary
from glmkit.families.distributions import Likelihood, NegativeBinomial
from glmkit.families.overdispersion import JointLikelihood, saturated_sums
from glmkit.solvers.newton import SummedCriterion, newton

# An alpha that adds less than this share to the variance is 0.
_NEGLIGIBLE = 1e-6
# The grid begins where alpha adds this share to the largest variance. Below that, the profile is a parabola.
_SLIGHT = 0.1
# The grid's step in log(alpha), and the most points in each direction.
_STEP, _MOST_POINTS = 1.0, 100
# The joint likelihood holds some thirty numbers for each row.
_BLOCK_ROWS = 8192


class _Point(NamedTuple):
    """A point of the profile. Its theta ends with log(alpha)."""

    theta: Array
    value: float


def with_alpha(poisson: Solution) -> Solution:
    """The joint solution, whose theta ends with log(alpha); or the Poisson's own, if alpha is best left at 0."""
    setting, theta, linked = poisson.setting, poisson.optimum.theta, poisson.setting.predictor

    def moments(block: Block) -> tuple[Array, float]:
        mean = linked.mean(linked.linearise(block, theta)[0], block)[0]
        terms = (block.y - mean) ** 2 - block.y, mean * mean, mean
        return np.array([block.total(term) for term in terms]), max(block.y.max(), mean.max())

    # The excess is twice the likelihood's slope at alpha = 0.
    (excess, squares, total), largest = setting.rows.reduce(moments, lambda a, b: (a[0] + b[0], max(a[1], b[1])))
    best, least = poisson, math.log(_SLIGHT / largest)
    if excess > _NEGLIGIBLE * total:
        with suppress(ConvergenceError):
            best = _higher(best, _joint(setting, np.append(theta, math.log(excess / squares))))
    one_mean = setting.rows.width == 1 and setting.rows.info.has_intercept and not setting.sample.design.auxiliary
    if one_mean and best is not poisson:
        # The profile then has one peak.
        return best
    origin = _Point(np.append(theta, -math.inf) if best is poisson else best.optimum.theta, best.value)
    profile = [*reversed([*_downwards(setting, origin, least)]), origin, *_upwards(setting, origin, least)]
    for position, point in enumerate(profile):
        neighbours = profile[max(position - 1, 0) : position + 2]
        if point is not origin and point.value == max(each.value for each in neighbours):
            try:
                best = _higher(best, _joint(setting, point.theta))
            except ConvergenceError:
                if _exceeds(point.value, best.value):
                    raise
    return best


def _exceeds(value: float, other: float) -> bool:
    return value - other > 1e-13 * abs(other)


def _higher(best: Solution, rival: Solution) -> Solution:
    return rival if _exceeds(rival.value, best.value) else best


def _joint(setting: Setting, start: Array) -> Solution:
    """The peak that is reached from this start."""
    linked = setting.predictor
    objective, units = JointLikelihood(linked.link), np.append(setting.units, 1.0)
    solver = Solver(
        WithAncillary(linked), objective, replace(objective, observed=False), setting.likelihood.bounds, units
    )
    joint = solver.solution(setting, start, solver.first_try(setting.conditioned.in_blocks_of(_BLOCK_ROWS), start))
    return replace(joint, setting=replace(setting, likelihood=_likelihood(setting, joint.optimum.theta[-1])))


def _upwards(setting: Setting, origin: _Point, least: float) -> Iterator[_Point]:
    """The profile above the origin, until even the saturated likelihood is lower than a point already seen."""
    point, highest = origin, origin.value
    for _ in range(_MOST_POINTS):
        log_alpha = max(point.theta[-1] + _STEP, least)
        saturated, rising = _saturated(setting, log_alpha)
        if saturated <= highest:
            return
        point = _profiled(setting, point, log_alpha, rising)
        highest = max(highest, point.value)
        yield point


def _downwards(setting: Setting, origin: _Point, least: float) -> Iterator[_Point]:
    """The profile below the origin, until the deviance alone rules out a higher value."""
    if origin.theta[-1] - _STEP < least:
        return
    point, ceiling = origin, _saturated(setting, least)[0]
    for _ in range(_MOST_POINTS):
        if (log_alpha := point.theta[-1] - _STEP) < least:
            return
        saturated, rising = _saturated(setting, log_alpha)
        point = _profiled(setting, point, log_alpha, rising)
        yield point
        if ceiling - (saturated - point.value) <= origin.value:
            return


def _profiled(setting: Setting, near: _Point, log_alpha: float, rising: float) -> _Point:
    """The coefficients need only be rough, since the value is level around them."""
    likelihood = _likelihood(setting, log_alpha)
    criterion, fallback = (
        SummedCriterion(setting.rows, setting.predictor, each) for each in (likelihood, likelihood.expected)
    )
    result = newton(criterion, near.theta[:-1], setting.units, steps=50, tolerance=3e-3, fallback=fallback)
    return _Point(np.append(result.theta, log_alpha), result.value + rising)


def _saturated(setting: Setting, log_alpha: float) -> Array:
    return np.asarray(setting.rows.bare.reduce(partial(saturated_sums, math.exp(log_alpha))))


def _likelihood(setting: Setting, log_alpha: float) -> Likelihood:
    return Likelihood(NegativeBinomial("negative_binomial", alpha=math.exp(log_alpha)), setting.likelihood.link)
