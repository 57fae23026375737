"""Points on the break variable, as users give and read them: numbers, or dates that count in days inside."""

from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.estimators.piecewise.plan import PURPOSE
from glmkit.formula.values import as_days, is_time
from glmkit.report.captions import level_text


def calendar_of(sample: Sample) -> str | None:
    """The dtype of the break variable, if it holds dates, periods or durations."""
    data = sample.design.auxiliary["by"].evaluate(sample.tables.only(PURPOSE)).data
    return str(data.dtype) if is_time(data) else None


def read_points(at: Any, calendar: str | None) -> Array:
    """The points of `at=` as sorted numbers."""
    given = list(at) if pd.api.types.is_list_like(at) else [at]
    try:
        points = (
            as_days(pd.Series(given, dtype=pd.api.types.pandas_dtype(calendar))) if calendar else np.array(given, float)
        )
    except (TypeError, ValueError):
        points = np.array([np.nan])
    numbers_for_dates = calendar and any(map(pd.api.types.is_number, given))
    if numbers_for_dates or points.ndim != 1 or not np.isfinite(points).all() or not 0 < len(set(points)) == len(given):
        raise GlmkitError(f"at= takes one or more distinct {'dates' if calendar else 'numbers'}, not {at!r}.")
    return np.sort(points)


def shown(points: Array, calendar: str | None) -> Any:
    """Numbers as they are, and days as an index of dates."""
    if calendar is None:
        return points.copy()
    dtype, micros = pd.api.types.pandas_dtype(calendar), np.rint(points * 86_400e6).astype(np.int64)
    if dtype.kind == "m":
        return pd.to_timedelta(micros, unit="us")
    dates = pd.to_datetime(micros, unit="us", utc=True).tz_convert(getattr(dtype, "tz", None))
    return pd.PeriodIndex(dates, dtype=dtype) if isinstance(dtype, pd.PeriodDtype) else dates


def written(points: Array, calendar: str | None, digits: int = 7) -> list[str]:
    """Points as text. Numbers keep `digits` digits of their spread, so that years and epoch times stay apart."""
    if calendar:
        dates = shown(points, calendar)
        return [level_text(date) for date in (dates.round("s") if isinstance(dates, pd.DatetimeIndex) else dates)]
    size, spread = np.abs(points).max(initial=0), np.ptp(points) if len(points) else 0
    digits += int(np.log10(size / spread)) if size > spread > 0 else 0
    return [f"{point:.{min(max(digits, len(f'{size:.0f}')), 15)}g}" for point in points]
