"""Prediction run backwards: the x behind a y, and the range of x that keeps y within limits.

Both read the band around the fitted curve sideways. Its crossings of a level are bracketed on a grid, which is dense
over the data and thins out geometrically beyond it, and then found exactly. So any curve will do.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.sample import Sample
from glmkit.design.sources import source_of
from glmkit.errors import GlmkitError, listing, real_number
from glmkit.estimates import Estimates
from glmkit.formula.expression import Column, Lag, contains
from glmkit.inference import noise, prediction
from glmkit.inference.distributions import critical_value
from glmkit.inference.scenarios import Scenario, settings, without_lags

MEAN, STD_ERROR, LOWER, UPPER = range(4)


@dataclass(frozen=True)
class Band:
    """The predictions as the column `x` moves and the others stay `at` given values.

    Solutions are looked for in the `span` first, if it is known, and beyond it unless it is `confined`.
    An `approximate` band takes the coefficients and the noise to be known.
    """

    estimates: Estimates
    x: str
    at: Mapping[str, Any]
    noise: float
    level: float
    approximate: bool
    span: tuple[float, float] | None
    confined: bool
    fixed: Mapping[str, Any] = field(default_factory=dict)  # other columns that the weights read

    @cached_property
    def _estimates(self) -> Estimates:
        found = replace(self.estimates, recipe=without_lags(self.estimates.recipe)[0])
        if not self.approximate:
            return found
        return replace(found, covariance=0 * found.covariance, errors=found.errors._replace(df=None))

    @property
    def critical(self) -> float:
        return critical_value(self.level, self._estimates.errors.df)

    def __call__(self, x: Array) -> Array:
        """The mean, its standard error and the band's two edges at each x."""
        with np.errstate(all="ignore"):
            rows = Scenario.of(self._estimates.recipe, {**self.fixed, **self.at, self.x: x}, len(x)).rows
            return rows.collect(partial(prediction.interval, self._estimates, "mean", self.noise, self.level), "a band")

    @cached_property
    def grid(self) -> Array:
        if self.span is None:
            sizes = np.geomspace(1e-30, 1e15, 10_000)
            return np.concatenate([-sizes[::-1], sizes])
        low, high = self.span
        inside = np.linspace(low, high, 513)
        if self.confined:
            return inside
        outwards = (high - low) * np.geomspace(1e-3, 1e9, 250)
        # Logs and reciprocals do all their moving close to 0.
        near_zero = max(abs(low), abs(high)) * np.geomspace(1e-30, 1, 150, endpoint=False)
        return np.unique(np.concatenate([inside, low - outwards, high + outwards, near_zero, -near_zero]))

    def crossings(self, line: int, y: float, through: float | None = None) -> list[float]:
        """Each x at which the mean or an edge equals y. `through` is one more point for the grid."""
        from scipy.optimize import brentq

        def gap(x: float) -> float:
            return float(np.nan_to_num(self(np.array([x]))[line, 0] - y))

        grid = self.grid if through is None else np.union1d(self.grid, [through])
        gaps = self(grid)[line] - y
        # A curve that only settles on y, as a probability does on 1, does not cross it.
        grid, gaps, found = grid[gaps != 0], gaps[gaps != 0], []
        for i in np.flatnonzero(np.sign(gaps[:-1]) == -np.sign(gaps[1:])):
            root = float(brentq(gap, grid[i], grid[i + 1], xtol=1e-13 * (grid[i + 1] - grid[i]), disp=False))
            # The curve may pass the level by a jump or a pole. That bounds a range, but solves no equation.
            if line != MEAN or abs(gap(root)) <= 1e-6 * np.abs(gaps[i : i + 2]).min() + 1e-10 * abs(y):
                found.append(root)
        return found

    def sole(self, ranges: list[tuple[float, float]], what: str) -> tuple[float, float]:
        """The one range that meets the span, or else the one beyond it."""
        low, high = self.span or (-math.inf, math.inf)
        slack = 1e-9 * (high - low)
        near = [(a, b) for a, b in ranges if a <= high + slack and b >= low - slack] or ranges
        if len(near) > 1:
            places = listing(f"{a:.6g}" if a == b else f"{a:.6g} to {b:.6g}" for a, b in near)
            raise GlmkitError(
                f"The curve is not monotone in {self.x}, and {what} at {places}. Choose one with within=(low, high)."
            )
        return near[0]


def held_columns(estimates: Estimates, at: Any) -> dict[str, Any]:
    """The option `at`, which may also name the columns of the weights."""
    recipe = estimates.recipe
    if recipe.weights and noise.follows_weights(estimates):
        recipe = noise.with_weights(recipe, recipe.weights)
    return settings(without_lags(recipe)[0], at)


def weighted(band: Band, sample: Sample | None, given: Any, y: float | None = None) -> Band:
    """The band of an observation whose weight is `given`, or follows from x, the held columns and its response `y`."""
    estimates, known = band.estimates, dict(band.at)
    if not noise.needs_weights(estimates, given, band.noise > 0):
        return band
    if y is not None and isinstance(response := estimates.recipe.response.expression, Column):
        known.setdefault(response.name, y)
    if not isinstance(given, str | None):
        real_number("weights", given)
    weights = noise.relative_weights(estimates, sample, source_of({**known, band.x: 0.0}), given)
    if isinstance(weights, float):
        return replace(band, noise=band.noise / weights)
    if contains(weights.expression, Lag):
        raise noise.unknown_weights(estimates, [])
    estimates = replace(estimates, recipe=noise.with_weights(estimates.recipe, weights))
    return replace(band, estimates=estimates, fixed=known)


def solve(band: Band, y: float) -> tuple[float, float]:
    """The x at which the mean is y, and its standard error by the delta method."""
    roots = band.crossings(MEAN, y)
    if not roots:
        means = band(band.grid)[MEAN]
        means = means[np.isfinite(means)]
        if not len(means):
            raise GlmkitError(f"The model has no prediction at {dict(band.at)}. Choose other values.")
        side = f"above {means.min():.6g}" if y <= means.min() else f"below {means.max():.6g}"
        reason = "it jumps over that value" if means.min() < y < means.max() else f"it stays at or {side}"
        raise GlmkitError(f"No value of {band.x} gives a prediction of {y:g}: {reason}.")
    x, _ = band.sole([(root, root) for root in roots], f"reaches {y:g}")
    step = 1e-4 * np.diff(band.grid)[min(int(np.searchsorted(band.grid, x)), len(band.grid) - 2)]
    found = band(x + step * np.array([-1.0, 0.0, 1.0]))
    return x, float(found[STD_ERROR, 1] * 2 * step / abs(found[MEAN, 2] - found[MEAN, 0]))


def consistent_range(band: Band, y: float, x: float) -> tuple[float, float]:
    """The range around the solution x over which the band covers y. For a line it is Fieller's interval."""
    std_error = band(np.array([x]))[STD_ERROR, 0]
    if not math.isfinite(std_error) and noise.RELATIVE in band.estimates.recipe.sides:
        raise noise.unknown_weights(band.estimates, [])
    if std_error <= 1e-13 * abs(y):
        return x, x
    edges = [*band.crossings(LOWER, y, x), *band.crossings(UPPER, y, x)]
    lower = max((edge for edge in edges if edge <= x), default=-math.inf)
    upper = min((edge for edge in edges if edge >= x), default=math.inf)
    if math.isinf(upper - lower):
        raise GlmkitError(
            f"{band.x} is estimated at {x:.6g}, but its interval, {lower:.6g} to {upper:.6g}, is unbounded: the slope "
            f"in {band.x} is too small beside its error for the {100 * band.level:g}% band ever to clear {y:g}. "
            "Lower the level, or collect more data."
        )
    return lower, upper


def control_range(band: Band, low: float, high: float) -> tuple[float, float]:
    """The range of x over which the whole band lies between the limits. An end is infinite if it never leaves."""
    edges = [x for line, y in [(LOWER, low), (UPPER, high)] if math.isfinite(y) for x in band.crossings(line, y)]
    points = np.union1d(band.grid, edges)
    found = band((points[:-1] + points[1:]) / 2)
    if not band.confined:
        points[[0, -1]] = -math.inf, math.inf
    inside = (found[LOWER] >= low) & (found[UPPER] <= high)
    runs = [list(run) for within, run in groupby(range(len(inside)), inside.__getitem__) if within]
    if not runs:
        raise GlmkitError(
            f"No value of {band.x} keeps the response within {low:g} to {high:g}: {_why_not(found, low, high)}"
        )
    return band.sole([(float(points[run[0]]), float(points[run[-1] + 1])) for run in runs], "is within the limits")


def _why_not(found: Array, low: float, high: float) -> str:
    between = (found[MEAN] > low) & (found[MEAN] < high)
    if not between.any():
        return "the fitted curve never lies between those limits."
    width = (found[UPPER] - found[LOWER])[between].min()
    return f"between them, the curve's band is at least {width:.4g} wide. Widen the limits, or lower the level."
