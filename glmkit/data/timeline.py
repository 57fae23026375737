"""Which row comes a period before which: by row order, or by time within each panel."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, Positions, union
from glmkit.errors import DataError, GlmkitError, listing, where
from glmkit.formula.values import Value, as_numbers, is_time, plain_times

_MONTHS = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAY_NAMES = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_STEP_NAMES = {("month", 3): "quarter", ("month", 12): "year", ("day", 7): "week"}


@dataclass(frozen=True)
class Frequency:
    """The length of a period: `step` months, days, business days, microseconds, or units of an integer time.

    Periods start `anchor` months after January or, if they are weeks, that many days after Monday.
    """

    unit: str
    step: int = 1
    anchor: int = 0

    def __str__(self) -> str:
        if self.unit == "microsecond":
            return str(pd.Timedelta(microseconds=self.step))
        plain = self.unit if self.step == 1 else f"{self.step} {self.unit}s"
        length = _STEP_NAMES.get((self.unit, self.step), plain)
        if not self.anchor:
            return length
        start = f"in {_MONTH_NAMES[self.anchor]}" if self.unit == "month" else f"on {_DAY_NAMES[self.anchor]}"
        return f"{length}, starting {start}"

    @classmethod
    def named(cls, freq: object) -> "Frequency":
        """The frequency that a number or a pandas alias names."""
        if isinstance(freq, int | np.integer) and freq is not True and freq > 0:
            return cls("unit", int(freq))
        freq = getattr(freq, "freqstr", freq)
        if match := re.fullmatch(r"([1-9]\d*)?B?([MQYA])([SE]?)(?:-([A-Z]{3}))?", str(freq)):
            months = _MONTHS[match[2]]
            anchor = _anchor(match[4], _MONTH_NAMES, is_last=match[3] != "S")
            return cls("month", int(match[1] or 1) * months, anchor % months)
        if match := re.fullmatch(r"([1-9]\d*)?W(?:-([A-Z]{3}))?", str(freq)):
            return cls("day", int(match[1] or 1) * 7, _anchor(match[2], _DAY_NAMES, is_last=True))
        if match := re.fullmatch(r"([1-9]\d*)?([DB])", str(freq)):
            return cls("business day" if match[2] == "B" else "day", int(match[1] or 1))
        if match := re.fullmatch(r"([1-9]\d*)?(h|min|s|ms|us)", str(freq)):
            return cls("microsecond", pd.Timedelta(f"{match[1] or 1}{match[2]}") // pd.Timedelta("1us"))
        raise GlmkitError(
            f"freq={freq!r} is not known. Use 'Y', 'Q', 'M', 'W', 'B', 'D', 'h', 'min' or 's', "
            "a multiple such as '5Y', an anchored one such as 'Q-JAN', or a whole number for an integer time."
        )

    def periods(self, times: pd.DatetimeIndex | Array, name: str) -> Array:
        """The number of the period that holds each time."""
        if isinstance(times, pd.DatetimeIndex) == (self.unit == "unit"):
            wanted = "whole numbers or periods" if self.unit == "unit" else "dates"
            raise DataError(f"{name} must hold {wanted} to step by {self}. Convert it, or change freq=.")
        # The first Monday after 1970 began was its fifth day.
        origin = 4 if self.unit == "day" and self.step % 7 == 0 else 0
        return np.asarray((_count(times, self.unit) - origin - self.anchor) // self.step)


def _anchor(abbreviation: str | None, names: list[str], is_last: bool) -> int:
    """The position of the month or day that starts a period, given the one that starts it or is its last."""
    if abbreviation is None:
        return 0
    known = [name[:3].upper() for name in names]
    if abbreviation not in known:
        raise GlmkitError(f"freq= cannot be anchored at {abbreviation}. Use {listing(known, most=12, last='or')}.")
    return (known.index(abbreviation) + is_last) % len(names)


def _count(times: pd.DatetimeIndex | Array, unit: str) -> Array:
    if not isinstance(times, pd.DatetimeIndex):
        return times
    if unit == "microsecond":
        return np.asarray(times.to_numpy("M8[us]").view(np.int64))
    local = times.tz_localize(None).to_numpy()
    if unit == "business day":
        return np.asarray(np.busday_count("1970-01-01", local.astype("M8[D]")))
    return np.asarray(local.astype("M8[M]" if unit == "month" else "M8[D]").astype(np.int64))


def _times(value: Value, name: str, calendar: bool = False) -> pd.DatetimeIndex | Array:
    """The times that are present, as integers or as a DatetimeIndex. Periods are integers unless on the `calendar`."""
    present = slice(None) if value.missing is None else ~value.missing
    if is_time(times := plain_times(value.data)):
        times = times[present]
        if isinstance(times.dtype, pd.PeriodDtype):
            return (
                pd.DatetimeIndex(times.dt.to_timestamp())
                if calendar
                else np.asarray(times.array.asi8 // times.dt.freq.n)
            )
        return pd.Timestamp(0) + pd.TimedeltaIndex(times) if times.dtype.kind == "m" else pd.DatetimeIndex(times)
    numbers = np.asarray(as_numbers(value, name))[present]
    if len(invalid := numbers[(np.rint(numbers) != numbers) | ~(np.abs(numbers) < 2.0**63)]):
        raise DataError(
            f"time= needs whole numbers, dates or periods, but {name} holds {invalid[0]}. "
            "Multiply it by the number of periods in a unit, and round."
        )
    return numbers.astype(np.int64)


def infer_frequency(value: Value, name: str, panel: Value | None = None) -> Frequency:
    """The calendar frequency of dates, which may have gaps."""
    times = _times(value, name)
    if not isinstance(times, pd.DatetimeIndex):
        return Frequency("unit")
    pooled = times.unique().sort_values()
    frequency = _shown_frequency(pooled, np.ones(max(len(pooled) - 1, 0), bool))
    if panel is not None:
        # Firms whose fiscal years end in different months are yearly, though their pooled dates are not.
        codes = panel.data.codes if panel.missing is None else np.where(panel.missing, -1, panel.data.codes)
        codes = codes if value.missing is None else codes[~value.missing]
        order = np.lexsort([times.to_numpy("M8[us]"), codes])
        neighbours = (np.diff(codes[order]) == 0) & (codes[order][1:] >= 0)
        if neighbours.any() and not _has_successive(frequency, times[order], neighbours, name):
            frequency = _shown_frequency(times[order], neighbours) or frequency
    if frequency is None:
        raise DataError(f"The dates in {name} have no clear frequency. State it, as in freq='M' or freq='D'.")
    return frequency


def _has_successive(frequency: Frequency | None, times: pd.DatetimeIndex, neighbours: Mask, name: str) -> bool:
    """Whether any neighbours are at most one period apart."""
    return frequency is not None and bool((np.diff(frequency.periods(times, name))[neighbours] <= 1).any())


def _shown_frequency(times: pd.DatetimeIndex, neighbours: Mask) -> Frequency | None:
    """The frequency of sorted times, judged by the gaps between those that are `neighbours` in one series."""
    for unit in _plausible_units(times, np.diff(_count(times, "day"))[neighbours]):
        gaps = np.diff(_count(times, unit))[neighbours]
        step = int(np.gcd.reduce(gaps)) if len(gaps) else 1
        # Gaps are the exception in a regular series, so most dates must be one step apart.
        if gaps.all() and 2 * (gaps == step).sum() >= len(gaps):
            return Frequency(unit, step)
    return _fiscal_frequency(times, neighbours)


def _fiscal_frequency(times: pd.DatetimeIndex, neighbours: Mask) -> Frequency | None:
    """Years of 52 or 53 weeks, or their quarters, which end on either side of the end of a month."""
    days = np.diff(_count(times, "day"))[neighbours]
    for months in (12, 3):
        length = months * 365.25 / 12
        steps = np.rint(days / length)
        if (np.abs(days - steps * length) > 14).any() or 2 * (steps == 1).sum() < len(steps) or not steps.all():
            continue
        for frequency in (Frequency("month", months, anchor) for anchor in range(months)):
            if (np.diff(frequency.periods(times, ""))[neighbours] == steps).all():
                return frequency
    return None


def _plausible_units(times: pd.DatetimeIndex, days: Array) -> list[str]:
    if not days.all():
        return ["microsecond"]
    if len(days) and days.min() >= 25:
        four_weekly = not (days % 7).any() and times.day.nunique() > 1 and len(set(days)) == 1
        return ["day", "month"] if four_weekly and not times.is_month_end.all() else ["month", "day"]
    spans_weekends = days.sum() > 7 and (days == 1).any()
    return ["business day" if spans_weekends and (times.day_of_week < 5).all() else "day"]


@dataclass(frozen=True)
class Timeline:
    """Each row's panel and period. Rows that lack either are `missing`."""

    panels: Array
    periods: Array
    missing: Mask | None = None

    @classmethod
    def of(
        cls, index: pd.Index, panel: Value | None, time: Value | None, name: str, frequency: Frequency | None
    ) -> "Timeline":
        """Place the rows, in their own order within each panel if there is no time."""
        panels = np.zeros(len(index), np.int64) if panel is None else panel.data.codes.astype(np.int64)
        missing = union(panel and panel.missing, time and time.missing)
        if time is None or frequency is None:
            periods = np.arange(len(index)) if panel is None else pd.Series(panels).groupby(panels).cumcount()
            return cls(panels, np.asarray(periods), missing)
        periods = np.zeros(len(index), np.int64)
        times = _times(time, name, calendar=frequency.unit != "unit")
        periods[slice(None) if time.missing is None else ~time.missing] = frequency.periods(times, name)
        timeline = cls(panels, periods, missing)
        if not timeline._places.is_unique:
            remedy = "Drop the repeats" if panel else "If the rows belong to several units, name them with panel="
            if frequency.unit != "unit":
                remedy += f", or state another freq= than {frequency}"
            raise DataError(f"{name} repeats a time {where(index, timeline._places.duplicated())}. {remedy}.")
        return timeline

    @cached_property
    def _calendar(self) -> tuple[Array, pd.Index]:
        # Ranks in place of the periods themselves, so that pairing them with panels cannot overflow.
        ranks, distinct = pd.factorize(self.periods)
        return ranks, pd.Index(distinct)

    @cached_property
    def _places(self) -> pd.Index:
        ranks, distinct = self._calendar
        places = self.panels * len(distinct) + ranks
        return pd.Index(places if self.missing is None else np.where(self.missing, -2 - np.arange(len(places)), places))

    def earlier(self, steps: int) -> Positions:
        """For each row, the position of the row `steps` periods before it in its panel, or -1."""
        ranks, distinct = self._calendar
        target = distinct.get_indexer(distinct - steps)[ranks]
        known = target >= 0 if self.missing is None else (target >= 0) & ~self.missing
        places = np.where(known, self.panels * len(distinct) + target, -1)
        return self._places.get_indexer(pd.Index(places))

    def take(self, positions: Positions) -> "Timeline":
        """The timeline of some of the rows, none of them missing."""
        return Timeline(self.panels[positions], self.periods[positions])
