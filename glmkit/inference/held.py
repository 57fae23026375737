"""The best fit with one coefficient held at a value, from which its profile interval comes."""

import math
from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.inference.distributions import critical_value
from glmkit.inference.profile import interval_ends
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion, Evaluation, newton


def profile_ends(estimates: Estimates, optimum: Optimum, criterion: Criterion, level: float) -> Array:
    """The two ends for each coefficient. `criterion` is what the fit maximised, before any dispersion divides it."""
    ends, critical = np.full((len(estimates.params), 2), np.nan), critical_value(level, estimates.errors.df)
    gradients, top = estimates.expand(np.eye(len(optimum.theta))), criterion(optimum.theta, False).value
    for i in np.flatnonzero(estimates.std_errors > 0):
        distance = partial(_distance, optimum, criterion, top, gradients[i], {})
        ends[i] = interval_ends(distance, gradients[i] @ optimum.theta, estimates.std_errors[i], critical)
    return ends


@np.errstate(all="ignore")
def _distance(
    optimum: Optimum, criterion: Criterion, top: float, gradient: Array, solved: dict[float, Array], value: float
) -> float:
    """The root of the likelihood ratio for `gradient @ theta == value`, climbing from the nearest one `solved`."""
    nearest = min([optimum.theta, *solved.values()], key=lambda theta: abs(gradient @ theta - value))
    trace = optimum.bread @ gradient
    start = nearest + trace * (value - gradient @ nearest) / (gradient @ trace)
    # The directions that leave the coefficient as it is, each about a standard error long.
    spread = np.sqrt(optimum.dispersion * optimum.bread.diagonal())
    free = spread[:, None] * np.linalg.qr((spread * gradient)[:, None], mode="complete")[0][:, 1:]

    def held(move: Array, curved: bool) -> Evaluation:
        height, slope, curvature = criterion(start + free @ move, curved)
        return Evaluation(height, slope @ free, None if curvature is None else free.T @ curvature @ free)

    origin = np.zeros(free.shape[1])
    result = newton(held, origin, origin + 1, steps=50, shortest=1e-6, tolerance=1e-6)
    if result.bread is None:
        return math.nan
    solved[value] = start + free @ result.theta
    return math.sqrt(max(2 * (top - result.value) / optimum.dispersion, 0.0))
