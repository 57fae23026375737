"""P-values and intervals that hold for a whole family of comparisons at once."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.inference.distributions import critical_value

# The chance of a wider range than this is below the least double.
_WIDEST = 52.0


def adjusted_p_values(p_values: Array, method: str) -> Array:
    """The p-values of one family, under "holm", "bonferroni" or "sidak".

    >>> adjusted_p_values(np.array([0.04, 0.01, 0.03]), "holm").round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    count = len(p_values)
    if method == "sidak":
        return np.asarray(-np.expm1(special.xlog1py(count, -p_values)))
    if method == "bonferroni":
        return np.asarray(np.minimum(count * p_values, 1.0))
    order, adjusted = p_values.argsort(), np.empty(count)
    adjusted[order] = np.maximum.accumulate(np.arange(count, 0, -1) * p_values[order])
    return np.minimum(adjusted, 1.0)


def adjusted_level(level: float, count: int, method: str) -> float:
    """The level of each of `count` intervals. Holm's steps have no intervals, so they take Bonferroni's."""
    return float(level ** (1 / count)) if method == "sidak" else 1 - (1 - level) / count


def tukey_tail(statistics: Array, means: int, df: float | None) -> Array:
    """The chance that the largest t statistic among all pairs of so many means exceeds each of these.

    This is the studentised range, by the trapezoid rule in the log of the estimated standard deviation. scipy's
    takes milliseconds for each value, and loses small tails to rounding.
    """
    ranges = math.sqrt(2) * np.abs(statistics)[:, None]
    if df is None or math.isinf(df):
        return _range_tail(ranges[:, 0], means)
    spread = 1 / math.sqrt(2 * df)
    grid = np.arange(-9 * spread - 25 / df, min(9 * spread, 4.0), min(spread / 2, 0.05))

    def density(log_sd: Array) -> Array:
        return np.asarray(np.exp(df * (log_sd - np.expm1(2 * log_sd) / 2)))

    # A large statistic comes mostly from a small standard deviation, so the grid moves there.
    log_sd = grid - np.log1p(ranges**2 / (2 * df)) / 2
    tails = (density(log_sd) * _range_tail(ranges * np.exp(log_sd), means)).sum(axis=1)
    return np.asarray(np.minimum(tails / density(grid).sum(), 1.0))


def tukey_critical(level: float, means: int, df: float | None) -> float:
    """The multiple of a standard error that gives intervals for all pairs at once."""
    from scipy.optimize import brentq

    bonferroni = critical_value(adjusted_level(level, math.comb(means, 2), "bonferroni"), df)
    return float(brentq(lambda t: tukey_tail(np.array([t]), means, df)[0] - (1 - level), 0.0, 2 * bonferroni))


def _range_tail(ranges: Array, means: int) -> Array:
    """The chance that so many standard normals span more than each range."""
    tails = np.exp(np.minimum(_log_range_tail(means)(np.minimum(ranges, _WIDEST)), 0.0))
    return np.where(ranges > _WIDEST, 0.0, tails)


@lru_cache(maxsize=16)
def _log_range_tail(means: int) -> Callable[[Array], Array]:
    """An integral over the largest of the normals, of the chance that another lies more than the range below it."""
    from scipy.interpolate import CubicSpline

    step = 0.125
    ranges = np.append(np.arange(0.0, 10.0, 0.025), np.linspace(10.0, _WIDEST, 211))
    largest = ranges[:, None] / 2 + np.arange(-8.0, 8.0, step)
    below, far_below = special.ndtr(largest), special.ndtr(largest - ranges[:, None])
    any_far = -np.expm1(special.xlog1py(means - 1, -np.minimum(far_below / below, 1.0)))
    density = means * np.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi) * below ** (means - 1)
    spline: Callable[[Array], Array] = CubicSpline(ranges, np.log(step * (density * any_far).sum(axis=1)))
    return spline
