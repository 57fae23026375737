"""Profile intervals: the values of a coefficient that the best fit with it held there does not reject."""

import math
from collections.abc import Callable
from functools import cache

# The search gives up at 2^24 times the Wald interval's half-width.
_MOST_STEPS = 25


def interval_ends(
    distance: Callable[[float], float], estimate: float, std_error: float, critical: float
) -> tuple[float, float]:
    """The values on either side of the estimate at which `distance` reaches `critical`.

    `distance` is the square root of the likelihood ratio (or F) statistic with the coefficient held at a value. It
    is nearly a line on each side, so few fits are needed. It may give NaN where there is no fit. An end is infinite
    if the distance levels off short of `critical`, and NaN if the fits fail first.

    >>> [round(end, 6) for end in interval_ends(lambda b: abs(math.expm1(b)), 0.0, 1.0, 2.0)]
    [-inf, 1.098612]
    """
    excess = cache(lambda value: -critical if value == estimate else distance(value) - critical)
    return _end(excess, estimate, -critical * std_error), _end(excess, estimate, critical * std_error)


def _end(excess: Callable[[float], float], inside: float, step: float) -> float:
    from scipy.optimize import brentq

    tolerance, failed = 1e-9 * abs(step), False
    for _ in range(_MOST_STEPS):
        found = excess(inside + step)
        if not math.isfinite(found):
            step, failed = step / 2, True
        elif found < 0:
            inside, step = inside + step, step if failed else 2 * step
        else:
            try:
                return float(brentq(excess, inside, inside + step, xtol=tolerance))
            except ValueError:  # a fit in between failed
                return math.nan
    return math.nan if failed else math.copysign(math.inf, step)
