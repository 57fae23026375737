"""Prediction run backwards: the x behind a y, and the range of x that keeps y within limits."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.data.sources import source_of
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError, real_number
from glmkit.formula.expression import Column, Lag, contains
from glmkit.inference import noise
from glmkit.inference.band import LOWER, MEAN, STD_ERROR, UPPER, Band
from glmkit.inference.scenarios import settings, without_lags


def held_columns(estimates: Estimates, at: Mapping[str, object] | None) -> dict[str, object]:
    """The option `at`, which may also name the columns of the weights."""
    design = estimates.design
    if design.weights and noise.follows_weights(estimates):
        design = noise.with_weights(design, design.weights)
    return settings(without_lags(design)[0], at)


def weighted(band: Band, sample: Sample | None, given: object, y: float | None = None) -> Band:
    """The band of an observation whose weight is `given`, or follows from x, the held columns and its response `y`."""
    estimates, known = band.estimates, dict(band.at)
    if not noise.needs_weights(estimates, given, band.noise > 0):
        return band
    if y is not None and isinstance(response := estimates.design.response.expression, Column):
        known.setdefault(response.name, y)
    if not isinstance(given, str | None):
        real_number("weights", given)
    weights = noise.relative_weights(estimates, sample, source_of({**known, band.x: 0.0}), given)
    if isinstance(weights, float):
        return replace(band, noise=band.noise / weights)
    if contains(weights.expression, Lag):
        raise noise.unknown_weights(estimates, [])
    estimates = replace(estimates, design=noise.with_weights(estimates.design, weights))
    rivals = tuple(replace(rival, design=noise.with_weights(rival.design, weights)) for rival in band.rivals)
    return replace(band, estimates=estimates, rivals=rivals, fixed=known)


def solve(band: Band, y: float) -> tuple[float, float]:
    """The x at which the mean is y, and its standard error by the delta method."""
    roots = band.crossings(MEAN, y)
    if roots and all(_is_past_a_pole(band, y, root) for root in roots):
        raise GlmkitError(
            f"No value of {band.x} gives a prediction of {y:g} on the part of the curve that the data follows. "
            f"It is reached only past a pole, at {roots[0]:.6g}; to ask for that, give within=."
        )
    if not roots:
        means = band.on_grid[MEAN]
        means = means[np.isfinite(means)]
        if not len(means):
            raise GlmkitError(f"The model has no prediction at {dict(band.at)}. Choose other values.")
        side = f"above {means.min():.6g}" if y <= means.min() else f"below {means.max():.6g}"
        reason = "it jumps over that value" if means.min() < y < means.max() else f"it stays at or {side}"
        raise GlmkitError(f"No value of {band.x} gives a prediction of {y:g}: {reason}.")
    x, _ = band.sole([(root, root) for root in roots], f"reaches {y:g}")
    slope = abs(band.slope(x))
    return x, float(band(np.array([x]))[STD_ERROR, 0]) / slope if slope else math.inf


def _is_past_a_pole(band: Band, y: float, root: float) -> bool:
    """Whether the mean jumps over y between the data and a root, as a saturating curve does at a negative dose."""
    low, high = band.span or (root, root)
    between = (min(root, high) < band.grid) & (band.grid < max(root, low)) & ((band.grid <= low) | (band.grid >= high))
    gaps = band.on_grid[MEAN][between & ~np.isclose(band.grid, root, rtol=1e-9, atol=0)] - y
    return not low <= root <= high and bool((gaps > 0).any() and (gaps < 0).any())


def consistent_range(band: Band, y: float, x: float) -> tuple[float, float]:
    """The range around the solution x over which the band covers y. For a line it is Fieller's interval."""
    std_error = band(np.array([x]))[STD_ERROR, 0]
    if not math.isfinite(std_error) and noise.RELATIVE in band.estimates.design.auxiliary:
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
    lines = band((points[:-1] + points[1:]) / 2)
    if not band.confined:
        points[[0, -1]] = -math.inf, math.inf
    inside = (lines[LOWER] >= low) & (lines[UPPER] <= high)
    runs = [list(run) for within, run in groupby(range(len(inside)), inside.__getitem__) if within]
    if not runs:
        reason = _why_not(lines, low, high)
        raise GlmkitError(f"No value of {band.x} keeps the response within {low:g} to {high:g}: {reason}")
    return band.sole([(float(points[run[0]]), float(points[run[-1] + 1])) for run in runs], "is within the limits")


def _why_not(lines: Array, low: float, high: float) -> str:
    between = (lines[MEAN] > low) & (lines[MEAN] < high)
    if not between.any():
        return "the fitted curve never lies between those limits."
    width = (lines[UPPER] - lines[LOWER])[between].min()
    return f"between them, the curve's band is at least {width:.4g} wide. Widen the limits, or lower the level."
