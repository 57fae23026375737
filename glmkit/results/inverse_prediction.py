"""Prediction run backwards along one column, `x`. Any others must be held `at` values, such as {"age": 40}.

A curve that turns may have several solutions. Those inside the data come first, and `within` chooses a range.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.typing import NaTType

from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, listing, real_number, whole_number
from glmkit.formula.expression import Column
from glmkit.inference import inverse_prediction, noise
from glmkit.inference.band import Band, digits_for, values_along
from glmkit.inference.prediction import INTERVAL_COLUMNS
from glmkit.inference.scenarios import column_named, observed, without_lags
from glmkit.report import outputs
from glmkit.report.captions import described, level_text
from glmkit.report.coefficients import interval_heading
from glmkit.report.elements import Facts, Grid, Notes, Row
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
    y0: float | Sequence[object] | Mapping[object, object] | pd.Series,
    *,
    replicates: int = 1,
    x: str | None = None,
    at: Mapping[str, object] | None = None,
    interval: str | None = None,
    level: float | None = None,
    approximate: bool = False,
    within: _Span | None = None,
    weights: float | str | None = None,
) -> outputs.Inverse | pd.DataFrame:
    """The x behind an observed `y0` or, with interval="confidence", behind a mean such as an ED50.

    The interval holds each x whose band covers y0. A model without normal errors has the confidence band alone.
    `approximate` takes the band to be z times sigma on each side or, for a mean, uses the delta method.
    `x` names the column to solve for, `at` holds the others, and `within` confines the search. After analytic or
    importance weights, the observation's weight follows from x, `at` and y0, or is given in `weights`.

    `y0` may be the mean of some `replicates`. A list, a dict or a Series of unknowns gives a frame, and each of them
    may be a list of its replicates. There, an unknown that has no solution or no finite interval has a `reason`.

    >>> import glmkit as gk
    >>> stretch = gk.ols("strength ~ stretch", gk.datasets.load("fibre")).inverse(5.0)
    >>> round(stretch.estimate, 2), round(stretch.lower, 2), round(stretch.upper, 2)
    (5.65, 4.39, 6.91)
    """
    is_one = not pd.api.types.is_list_like(y0)
    index, unknowns = _unknowns(y0, whole_number("replicates", replicates, least=1))
    variance = noise.variance(fit.estimates) if includes_noise(fit, interval) else 0.0
    if not variance and replicates > 1:
        raise GlmkitError("replicates= is for observed responses, and this interval is for a mean. Leave it out.")
    single = _band(fit, "inverse()", x, at, variance, level, approximate and variance > 0, within)
    bands = {count: replace(single, noise=variance / count) for _, count in unknowns}
    solutions = []
    for y, count in unknowns:
        band = inverse_prediction.weighted(bands[count], fit.known_sample, weights, None if math.isnan(y) else y)
        solutions.append(_solution(band, y, approximate and not variance, is_one))
    name, response = single.x, fit.response_title
    figures, rows = [], []
    for label, (estimate, std_error, lower, upper, _) in zip(index, solutions, strict=True):
        estimate, lower, upper = _as_dates(fit, name, [estimate, lower, upper])
        shown, *ends = _texts([estimate, lower, upper])
        figures.append((estimate, std_error, lower, upper))
        rows.append(Row(name if is_one else level_text(label), [shown, _text(std_error), *ends]))
    head = Row("" if is_one else name, ["Estimate", "Std. err.", interval_heading(single.level)])
    grid = Grid((11, 11, 13, 12), [head], [rows])
    title = f"Inverse prediction for {'an observed' if variance else 'a mean'} {response}"
    if is_one:
        title += f" of {unknowns[0][0]:g}" + (f", the mean of {replicates} replicates" if replicates > 1 else "")
        return outputs.Inverse([_heading(title, single, approximate), grid], *figures[0])
    reasons = [solution.reason for solution in solutions]
    frame = outputs.Frame(figures, index, INTERVAL_COLUMNS)
    frame[["y0", "replicates"]] = pd.DataFrame(unknowns, index)
    frame["reason"] = reasons
    notes = Notes([f"Note: {reason}" for reason in dict.fromkeys(reasons) if reason])
    return frame.showing(_heading(title, single, approximate), grid, notes)


def _unknowns(given: Any, replicates: int) -> tuple[pd.Index, list[tuple[float, int]]]:
    """The label of each unknown, with its mean response and its count of replicates. A missing reading is left out."""
    if not pd.api.types.is_list_like(given):
        return pd.Index([0]), [(real_number("y0", given), replicates)]
    if isinstance(given, pd.DataFrame):
        given = pd.Series(given.to_numpy().tolist(), given.index)
    listed = pd.Series(given if isinstance(given, Mapping | pd.Series) else list(given), dtype=object)
    if listed.empty:
        raise GlmkitError("y0 has no values. Give one number, or a list of them.")
    unknowns = []
    for entry in listed:
        readings = [real_number("Each y0", y) for y in np.ravel(np.array(entry, object)) if not pd.isna(y)]
        if len(readings) > 1 and replicates > 1:
            raise GlmkitError("y0 lists its replicates, so replicates= would count them twice. Leave it out.")
        unknowns.append((float(np.mean(readings)), len(readings) * replicates) if readings else (math.nan, 1))
    return listed.index, unknowns


class _Solution(NamedTuple):
    estimate: float = math.nan
    std_error: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    reason: str = ""


def _solution(band: Band, y: float, by_delta_method: bool, is_one: bool) -> _Solution:
    """One of several unknowns has the reason for a figure that it lacks, so that the others are still solved."""
    if math.isnan(y):
        return _Solution(reason="The response is missing.")
    solution = _Solution()
    try:
        solution = _Solution(*inverse_prediction.solve(band, y))
        estimate, margin = solution.estimate, band.critical * solution.std_error
        if by_delta_method:
            return solution._replace(lower=estimate - margin, upper=estimate + margin)
        lower, upper = inverse_prediction.consistent_range(band, y, estimate)
        return solution._replace(lower=lower, upper=upper)
    except GlmkitError as error:
        if is_one:
            raise
        return solution._replace(reason=str(error))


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
    x = free_column(design, x, held, purpose)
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


def free_column(design: DesignSpec, asked: str | None, held: Mapping[str, object], purpose: str) -> str:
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
