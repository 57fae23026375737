"""Profile intervals: the values of a coefficient that the best fit with it held there does not reject."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.inference.distributions import critical_value
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion, Evaluation, newton

# The search stops at 2^24 times the Wald interval's half-width.
_MOST_STEPS = 25


def interval_ends(
    distance: Callable[[float], float], estimate: float, std_error: float, critical: float
) -> tuple[float, float]:
    """The values on either side of the estimate at which `distance` reaches `critical`.

    `distance` is the square root of the likelihood ratio (or F) statistic with the coefficient held at a value. It
    is nearly a line on each side, so few fits are needed. It may give NaN where there is no fit. An end is infinite
    if the distance stays below `critical`, and NaN if the fits fail first.

    >>> [round(end, 6) for end in interval_ends(lambda b: abs(math.expm1(b)), 0.0, 1.0, 2.0)]
    [-inf, 1.098612]
    """
    excess = cache(lambda value: -critical if value == estimate else distance(value) - critical)
    return _end(excess, estimate, -critical * std_error), _end(excess, estimate, critical * std_error)


def _end(excess: Callable[[float], float], inside: float, step: float) -> float:
    from scipy.optimize import brentq

    tolerance, failed = 1e-9 * abs(step), False
    for _ in range(_MOST_STEPS):
        gap = excess(inside + step)
        if not math.isfinite(gap):
            step, failed = step / 2, True
        elif gap < 0:
            inside, step = inside + step, step if failed else 2 * step
        else:
            try:
                return float(brentq(excess, inside, inside + step, xtol=tolerance))
            except ValueError:  # a fit in between failed
                return math.nan
    return math.nan if failed else math.copysign(math.inf, step)


def likelihood_intervals(estimates: Estimates, optimum: Optimum, criterion: Criterion, level: float) -> Array:
    """The two ends for each coefficient. `criterion` is what the fit maximised, before any dispersion divides it."""
    ends, critical = np.full((len(estimates.params), 2), np.nan), critical_value(level, estimates.errors.df)
    gradients, best = estimates.expand(np.eye(len(optimum.theta))), criterion(optimum.theta, False).value
    for i in np.flatnonzero(estimates.std_errors > 0):
        distance = partial(_distance, optimum, criterion, best, gradients[i], {})
        ends[i] = interval_ends(distance, gradients[i] @ optimum.theta, estimates.std_errors[i], critical)
    return ends


@np.errstate(all="ignore")
def _distance(
    optimum: Optimum, criterion: Criterion, best: float, gradient: Array, solved: dict[float, Array], value: float
) -> float:
    """The root of the likelihood ratio for `gradient @ theta == value`, iterating from the nearest one `solved`."""
    nearest = min([optimum.theta, *solved.values()], key=lambda theta: abs(gradient @ theta - value))
    trace = optimum.bread @ gradient
    start = nearest + trace * (value - gradient @ nearest) / (gradient @ trace)
    # The directions that leave the coefficient as it is, each about a standard error long.
    spread = np.sqrt(optimum.dispersion * optimum.bread.diagonal())
    free = spread[:, None] * np.linalg.qr((spread * gradient)[:, None], mode="complete")[0][:, 1:]

    def held(move: Array, curved: bool) -> Evaluation:
        llf, slope, curvature = criterion(start + free @ move, curved)
        return Evaluation(llf, slope @ free, None if curvature is None else free.T @ curvature @ free)

    origin = np.zeros(free.shape[1])
    result = newton(held, origin, origin + 1, steps=50, shortest=1e-6, tolerance=1e-6)
    if result.bread is None:
        return math.nan
    solved[value] = start + free @ result.theta
    return math.sqrt(max(2 * (best - result.value) / optimum.dispersion, 0.0))
