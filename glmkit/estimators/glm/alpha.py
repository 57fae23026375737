"""Estimates a negative binomial's alpha together with the coefficients, starting from the Poisson's.

The profile likelihood of alpha can have several maxima: a Poisson fits a few large counts exactly and so has one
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
from glmkit.estimators.convergence import Maximum
from glmkit.estimators.glm.solving import GLM, Solver
from glmkit.families.ancillary import WithAncillary
from glmkit.families.distributions import Likelihood, NegativeBinomial
from glmkit.families.links import Log
from glmkit.families.overdispersion import JointLikelihood, saturated_sums
from glmkit.solvers.newton import SummedCriterion, newton

# An alpha that adds less than this share to the variance is 0.
_NEGLIGIBLE = 1e-6
# The grid begins where alpha adds this share to the largest variance. Below that, the profile is a parabola.
_SLIGHT = 0.1
# The grid's step in log(alpha), and the most points in each direction.
_STEP, _MOST_POINTS = 1.0, 100
# The joint likelihood holds about thirty numbers for each row.
_BLOCK_ROWS = 8192


class _Point(NamedTuple):
    """A point of the profile. Its theta ends with log(alpha)."""

    theta: Array
    value: float
    bread: Array | None = None


def with_alpha(model: GLM, poisson: Maximum) -> Maximum:
    """The joint maximum, whose theta ends with log(alpha); or the Poisson's own, if alpha is best left at 0."""
    theta, linked = poisson.optimum.theta, model.predictor

    def moments(block: Block) -> tuple[Array, float]:
        mean = linked.mean(linked.linearise(block, theta)[0], block)[0]
        terms = (block.y - mean) ** 2 - block.y, mean * mean, mean
        return np.array([block.total(term) for term in terms]), max(block.y.max(), mean.max())

    # The excess is twice the likelihood's slope at alpha = 0.
    (excess, squares, total), largest = model.rows.reduce(moments, lambda a, b: (a[0] + b[0], max(a[1], b[1])))
    best = poisson
    least = math.log(_SLIGHT / largest)
    if excess > _NEGLIGIBLE * total:
        with suppress(ConvergenceError):
            best = _higher(best, _joint(model, np.append(theta, math.log(excess / squares))))
    one_mean = model.rows.width == 1 and model.rows.info.has_intercept and not model.sample.design.auxiliary
    if one_mean and best is not poisson:
        # The profile then has one maximum.
        return best
    origin = _Point(best.optimum.theta, best.value, best.optimum.bread)
    if best is poisson:
        origin = _Point(np.append(theta, -math.inf), best.value)
    profile = [*reversed([*_downwards(model, origin, least)]), origin, *_upwards(model, origin, least)]
    for position, point in enumerate(profile):
        neighbours = profile[max(position - 1, 0) : position + 2]
        if point is not origin and point.value == max(each.value for each in neighbours):
            try:
                best = _higher(best, _joint(model, point.theta))
            except ConvergenceError:
                if _exceeds(point.value, best.value):
                    raise
    return best


def _exceeds(value: float, other: float) -> bool:
    return value - other > 1e-13 * abs(other)


def _higher(best: Maximum, other: Maximum) -> Maximum:
    return other if _exceeds(other.value, best.value) else best


def _joint(model: GLM, start: Array) -> Maximum:
    """The local maximum that is reached from this start."""
    objective = JointLikelihood(model.likelihood.link)
    expected = replace(objective, observed=False)
    solver = Solver(model.likelihood, WithAncillary(model.predictor), objective, expected, np.append(model.units, 1.0))
    attempt = solver.first_attempt(model.conditioned.in_blocks_of(_BLOCK_ROWS), start)
    return solver.finish(model.conditioned, start, attempt, finite=False)


def _upwards(model: GLM, origin: _Point, least: float) -> Iterator[_Point]:
    """The profile above the origin, until even the saturated likelihood is lower than a point already seen."""
    point, highest = origin, origin.value
    for _ in range(_MOST_POINTS):
        log_alpha = max(point.theta[-1] + _STEP, least)
        saturated, rising = _saturated(model, log_alpha)
        if saturated <= highest:
            return
        point = _profiled(model, origin, point, log_alpha, rising)
        highest = max(highest, point.value)
        yield point


def _downwards(model: GLM, origin: _Point, least: float) -> Iterator[_Point]:
    """The profile below the origin, until the deviance alone rules out a higher value."""
    if origin.theta[-1] - _STEP < least:
        return
    point, ceiling = origin, _saturated(model, least)[0]
    for _ in range(_MOST_POINTS):
        if (log_alpha := point.theta[-1] - _STEP) < least:
            return
        saturated, rising = _saturated(model, log_alpha)
        point = _profiled(model, origin, point, log_alpha, rising)
        yield point
        if ceiling - (saturated - point.value) <= origin.value:
            return


def _profiled(model: GLM, origin: _Point, near: _Point, log_alpha: float, rising: float) -> _Point:
    """The coefficients need only be rough, since the value is flat around them."""
    likelihood = likelihood_at(model, log_alpha)
    criterion = SummedCriterion(model.rows, model.predictor, likelihood)
    if model.conditioned.pilot and origin.bread is not None and isinstance(likelihood.link, Log):
        # No row's curvature falls faster than the square of alpha changes. So the origin's curvature limits the gain
        # of a Newton step, and on large data that gain is mostly too small to be worth a new curvature.
        value, gradient, _ = criterion(near.theta[:-1], False)
        bread = origin.bread[: len(gradient), : len(gradient)]
        gain = gradient @ bread @ gradient * np.exp(2 * abs(log_alpha - origin.theta[-1]))
        if gain < 0.01 * (origin.value - value - rising):
            return _Point(np.append(near.theta[:-1], log_alpha), value + rising + gain)
    fallback = replace(criterion, objective=likelihood.expected)
    result = newton(criterion, near.theta[:-1], model.units, steps=50, tolerance=3e-3, fallback=fallback)
    return _Point(np.append(result.theta, log_alpha), result.value + rising)


def _saturated(model: GLM, log_alpha: float) -> Array:
    return np.asarray((model.counts or model.rows.bare).reduce(partial(saturated_sums, math.exp(log_alpha))))


def likelihood_at(model: GLM, log_alpha: float) -> Likelihood:
    return Likelihood(NegativeBinomial(alpha=math.exp(log_alpha)), model.likelihood.link)
