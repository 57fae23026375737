"""The segments and their breakpoints, as users give and read them: numbers, or dates that are kept as days."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.api.types import pandas_dtype

from glmkit.arrays import Array
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.estimators.piecewise.plan import PURPOSE
from glmkit.estimators.piecewise.rivals import Rival
from glmkit.formula.values import as_days, is_time
from glmkit.report.captions import level_text
from glmkit.solvers.breaks.axis import Axis, Breaks


@dataclass(frozen=True, eq=False)
class Partition:
    """Where the segments lie, in numbers or days. Estimated breaks have `intervals`, at the fit's level."""

    points: Array
    extents: Array  # the first and the last value in each segment
    sizes: Array
    min_size: int
    calendar: str | None
    lags: int | None
    variances: Array | None = None
    intervals: Array | None = None
    rivals: tuple[Rival, ...] = ()  # of estimated jumps

    @classmethod
    def of(cls, axis: Axis, breaks: Breaks, calendar: str | None, lags: int | None) -> "Partition":
        bounds = axis.bounded(breaks.cuts)
        extents = axis.values[[bounds[:-1], bounds[1:] - 1]]
        return cls(breaks.points, extents, np.diff(axis.sizes[bounds]).astype(np.int64), axis.min_size, calendar, lags)

    def shown(self, points: Array) -> Array | pd.Index:
        """Numbers as they are, and days as an index of dates."""
        if self.calendar is None:
            return points.copy()
        dtype = pandas_dtype(self.calendar)
        micros = np.rint(points * 86_400e6).astype(np.int64)
        if dtype.kind == "m":
            return pd.to_timedelta(micros, unit="us")
        dates = pd.to_datetime(micros, unit="us", utc=True).tz_convert(getattr(dtype, "tz", None))
        return pd.PeriodIndex(dates, dtype=dtype) if isinstance(dtype, pd.PeriodDtype) else dates

    def written(self, points: Array, digits: int = 7) -> list[str]:
        """Points as text. Numbers keep `digits` digits of the data's range, so that years and epoch times differ."""
        if self.calendar:
            dates = self.shown(points)
            return [level_text(date) for date in (dates.round("s") if isinstance(dates, pd.DatetimeIndex) else dates)]
        values = np.append(self.extents, points)
        size, spread = np.abs(values).max(), np.ptp(values)
        digits += int(np.log10(size / spread)) if size > spread > 0 else 0
        return [f"{point:.{min(max(digits, len(f'{size:.0f}')), 15)}g}" for point in points]

    def conditions(self, by: str, digits: int = 7) -> list[str]:
        """The condition on the break variable that holds in each segment."""
        points = self.written(self.points, digits)
        inner = [f"{low} < {by} <= {high}" for low, high in pairwise(points)]
        return [f"{by} <= {points[0]}", *inner, f"{by} > {points[-1]}"] if points else [""]


def calendar_of(sample: Sample) -> str | None:
    """The dtype of the break variable, if it holds dates, periods or durations."""
    data = sample.design.auxiliary["by"].evaluate(sample.tables.only(PURPOSE)).data
    return str(data.dtype) if is_time(data) else None


def read_points(at: object, calendar: str | None) -> Array:
    """The points of `at=` as sorted numbers."""
    given = list(at) if isinstance(at, Iterable) and pd.api.types.is_list_like(at) else [at]
    try:
        points = as_days(pd.Series(given, dtype=pandas_dtype(calendar))) if calendar else np.array(given, float)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    numbers_for_dates = calendar and any(map(pd.api.types.is_number, given))
    if numbers_for_dates or points.ndim != 1 or not np.isfinite(points).all() or not 0 < len(set(points)) == len(given):
        raise GlmkitError(f"at= takes one or more distinct {'dates' if calendar else 'numbers'}, not {at!r}.")
    return np.sort(points)
