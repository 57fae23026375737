"""Prediction run backwards along one column, `x`. Any others must be held `at` values, such as {"age": 40}.

A curve that turns may have several solutions. Those inside the data come first, and `within` chooses a range.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import NaTType

from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, listing, real_number
from glmkit.formula.expression import Column
from glmkit.inference import inverse_prediction, noise
from glmkit.inference.band import Band, digits_for, values_along
from glmkit.inference.scenarios import column_named, observed, without_lags
from glmkit.report import outputs
from glmkit.report.captions import described
from glmkit.report.coefficients import interval_heading
from glmkit.report.elements import Facts, Grid, Row
from glmkit.report.numbers import general
from glmkit.results.fit import Fit
from glmkit.results.hypotheses import limits_of
from glmkit.results.predictions import includes_noise
from glmkit.results.requirements import has_covariance, has_one_mean, requires

_Span = tuple[float, float]


def _has_prediction_band(fit: Fit) -> str | None:
    if fit.estimates.spec.normal_errors:
        return None
    return "{name} needs a prediction band, which this {model} model lacks. Use inverse() for a mean."


@requires(has_covariance, has_one_mean)
def inverse(
    fit: Fit,
    y0: float,
    *,
    x: str | None = None,
    at: Mapping[str, object] | None = None,
    interval: str | None = None,
    level: float | None = None,
    approximate: bool = False,
    within: _Span | None = None,
    weights: float | str | None = None,
) -> outputs.Inverse:
    """The x behind an observed `y0` or, with interval="confidence", behind a mean such as an ED50.

    The interval holds each x whose band covers y0. A model without normal errors has the confidence band alone.
    `approximate` takes the band to be z times sigma on each side or, for a mean, uses the delta method.
    `x` names the column to solve for, `at` holds the others, and `within` confines the search. After analytic or
    importance weights, the observation's weight follows from x, `at` and y0, or is given in `weights`.

    >>> import glmkit as gk
    >>> stretch = gk.ols("strength ~ stretch", gk.datasets.load("fibre")).inverse(5.0)
    >>> round(stretch.estimate, 2), round(stretch.lower, 2), round(stretch.upper, 2)
    (5.65, 4.39, 6.91)
    """
    y0 = real_number("y0", y0)
    variance = noise.variance(fit.estimates) if includes_noise(fit, interval) else 0.0
    band = _band(fit, "inverse()", x, at, variance, level, approximate and variance > 0, within)
    band = inverse_prediction.weighted(band, fit.known_sample, weights, y0)
    estimate, std_error = inverse_prediction.solve(band, y0)
    if approximate and not variance:
        lower, upper = estimate - band.critical * std_error, estimate + band.critical * std_error
    else:
        lower, upper = inverse_prediction.consistent_range(band, y0, estimate)
    head = Row("", ["Estimate", "Std. err.", interval_heading(band.level)])
    estimate, lower, upper = _as_dates(fit, band.x, [estimate, lower, upper])
    shown, *ends = _texts([estimate, lower, upper])
    grid = Grid((11, 11, 13, 12), [head], [[Row(band.x, [shown, _text(std_error), *ends])]])
    subject = f"{'an observed' if variance else 'a mean'} {fit.response_title}"
    title = f"Inverse prediction for {subject} of {y0:g}"
    return outputs.Inverse([_heading(title, band, approximate), grid], estimate, std_error, lower, upper)


@requires(has_covariance, _has_prediction_band)
def control(
    fit: Fit,
    low: float | None,
    high: float | None,
    *,
    level: float | None = None,
    approximate: bool = False,
    x: str | None = None,
    at: Mapping[str, object] | None = None,
    within: _Span | None = None,
    weights: float | str | None = None,
) -> outputs.Range:
    """The least and greatest x between which a new y stays within `low` to `high`, with probability `level`.

    It is where the whole prediction band lies between the limits. `approximate` takes the band to be z times
    sigma on each side. A limit may be None. `x`, `at`, `within` and `weights` are as in `inverse`.

    >>> import glmkit as gk
    >>> [round(end, 2) for end in gk.ols("strength ~ stretch", gk.datasets.load("fibre")).control(3, 7)]
    [4.57, 6.72]
    """
    low, high = limits_of("low and high", (low, high))
    band = _band(fit, "control()", x, at, noise.variance(fit.estimates), level, approximate, within)
    band = inverse_prediction.weighted(band, fit.known_sample, weights)
    ends = _as_dates(fit, band.x, inverse_prediction.control_range(band, low, high))
    title = f"To keep {fit.response_title} within {low:g} to {high:g} with probability {band.level:g}"
    grid = Grid((12, 12), [Row("", ["From", "To"])], [[Row(band.x, _texts(ends))]])
    return outputs.Range(ends).showing(_heading(title, band, approximate), grid)


def _as_dates(fit: Fit, x: str, values: Sequence[float]) -> list[Any]:
    """Values of x, as dates if it holds them and the rows are there to say so."""
    sample = fit.known_sample
    column = sample.tables.first(lambda table: table.columns.get(x, pd.Series())[:0]) if sample else None
    if column is None or (column.dtype.kind != "M" and not isinstance(column.dtype, pd.PeriodDtype)):
        return list(values)
    origin = pd.Timestamp(0, unit="s", tz=getattr(column.dtype, "tz", None))
    # Whole seconds serve unless the values lie within an hour. A million days is past any date that is meant.
    tick = np.timedelta64(1, "us") if 0 < max(values) - min(values) < 1 / 24 else np.timedelta64(1, "s")
    ticks_a_day = float(np.timedelta64(1, "D") / tick)
    return [origin + round(ticks_a_day * days) * tick if abs(days) < 1e6 else pd.NaT for days in values]


def _band(
    fit: Fit,
    purpose: str,
    x: str | None,
    at: Mapping[str, object] | None,
    variance: float,
    level: float | None,
    approximate: bool,
    within: _Span | None,
) -> Band:
    estimates, design = fit.estimates, without_lags(fit.estimates.design)[0]
    if math.isnan(variance):
        raise GlmkitError(f"{purpose} needs more rows than coefficients, to estimate the errors' variance.")
    held = inverse_prediction.held_columns(estimates, at)
    x = _free_column(design, x, held, purpose)
    # A probability or a rate is for one trial, or one unit of exposure.
    held = dict.fromkeys(set(columns_used(design.units)) - set(columns_used(design.explanatory.values())), 1) | held
    if lacking := [name for name in columns_used(design.predictors.values()) if name not in (x, *held)]:
        raise GlmkitError(f"{purpose} needs a value for {listing(lacking)}, as in at={{{lacking[0]!r}: ...}}.")
    span, seen = estimates.spans.get(x), np.empty(0)
    if sample := fit.known_sample:
        sample.refuse_cross_row_terms(f"in {purpose}")
        seen = values_along(estimates, observed(estimates.design, sample, fit.optimum.rows), x)
        span = float(seen[0]), float(seen[-1])
    if within is not None and not 0 < np.ptp(span := limits_of("within", within)) < math.inf:
        raise GlmkitError(f"within= takes two different numbers, not {within!r}.")
    band = Band(estimates, x, held, variance, fit.level_or_default(level), approximate, span, within is not None, seen)
    return replace(band, rivals=tuple(rival.estimates for rival in fit.rivals()))


def _free_column(design: DesignSpec, asked: str | None, held: Mapping[str, object], purpose: str) -> str:
    """The column to solve for: the one asked for, or else the only numeric one that is not held."""
    if several := [name for name, value in held.items() if pd.api.types.is_list_like(value)]:
        raise GlmkitError(f"{purpose} holds {several[0]} at one value, not at several. Call it for each.")
    variables = design.explanatory.values()
    factors = [variable.expression for variable in variables if variable.levels is not None]
    numeric = columns_used(variable for variable in variables if variable.levels is None)
    free = [name for name in numeric if name not in held and Column(name) not in factors]
    if asked is not None and (asked := column_named(design, asked)) not in free:
        raise GlmkitError(f"x={asked!r} must be a numeric regressor that is not also in at=.")
    if asked is None and len(free) != 1:
        choices = f"Hold all but one of {listing(free)} with at=." if free else "Leave one out of at=, or add one."
        raise GlmkitError(f"{purpose} solves for one numeric regressor. {choices}")
    return asked or free[0]


def _texts(values: Sequence[float | pd.Timestamp | NaTType]) -> list[str]:
    """Values of x, with enough digits to tell them apart."""
    digits = digits_for([value for value in values if isinstance(value, float)])
    return [_text(value, max(digits + 2, 9)) for value in values]


def _text(value: float | pd.Timestamp | NaTType, width: int = 9) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M:%S.%f}" if value.microsecond else f"{value:%Y-%m-%d %H:%M}"
    return "no limit" if isinstance(value, NaTType) or math.isinf(value) else general(value, width)


def _heading(title: str, band: Band, approximate: bool) -> Facts:
    settings = [f"At: {described(band.at)}"] if band.at else []
    return Facts([f"{title} (approximate)" if approximate else title, *settings])
