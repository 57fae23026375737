"""What each column held in a fit, so that new data is read as the same thing.

A date enters a model as a count of days, so nothing later could tell the year 2024 from the 2,024th day.
"""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from glmkit.data.tables import Table
from glmkit.errors import DataError
from glmkit.formula.values import inferred, is_category

_BY_KIND = {**dict.fromkeys("fiub", "numbers"), "m": "durations"}
_PHRASES = {"zoned": "dates in the time zone {}", "periods": "periods of frequency {}"}


def type_of(column: pd.Series) -> str:
    """One of "numbers", "text", "dates", "durations", "zoned:ZONE" and "periods:FREQUENCY"."""
    if known := _BY_KIND.get(column.dtype.kind):
        return known
    if is_category(column):
        return type_of(pd.Series(column.cat.categories))
    column = inferred(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        return f"periods:{pd.PeriodIndex(column.iloc[:0]).freqstr}"
    if column.dtype.kind == "M":
        zone = getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None)
        return "dates" if zone is None else f"zoned:{zone}"
    return "numbers" if pd.api.types.is_numeric_dtype(column.dtype) else _BY_KIND.get(column.dtype.kind, "text")


def conformed(types: Mapping[str, str], table: Table) -> Table:
    """New data with its dates in the fit's time zones. A column that holds another type than the fit's is refused."""
    time, frequency = table.time_spec.time, table.time_spec.frequency
    columns = dict(table.columns)
    # Such a time steps by the numbers behind its periods, which periods of another frequency do not share.
    counted = time.name if time and frequency and frequency.unit == "unit" else None
    for name, column in table.columns.items():
        if name in types and (given := type_of(column)) != types[name] and column.notna().any():
            columns[name] = _converted(column, name, given, types[name], exactly=name == counted)
    return replace(table, columns=columns)


def _converted(column: pd.Series, name: str, given: str, fitted: str, exactly: bool) -> pd.Series:
    kinds = {given.partition(":")[0], fitted.partition(":")[0]}
    # Text is checked by the term that reads it.
    if "text" in kinds or (kinds <= {"dates", "periods"} and not exactly):
        return column
    if kinds == {"zoned"}:
        try:
            # The hour, the day and the month of an instant depend on the zone.
            times = pd.DatetimeIndex(column).tz_convert(fitted.partition(":")[2])
            return pd.Series(times, column.index, name=column.name)
        except (KeyError, ValueError):
            pass  # a zone that has no name is refused below
    raise DataError(
        f"{name} holds {_phrase(given)} in the new data, but held {_phrase(fitted)} in the fit. "
        f"{_remedy(given, fitted)}"
    )


def _phrase(held: str) -> str:
    kind, _, detail = held.partition(":")
    return _PHRASES.get(kind, kind).format(detail)


def _remedy(given: str, fitted: str) -> str:
    kind, _, detail = fitted.partition(":")
    conversions = {
        ("dates", "zoned"): f"Say which zone they are in, as with .dt.tz_localize({detail!r}).",
        ("zoned", "zoned"): "Convert them to the fit's zone with .dt.tz_convert().",
        ("zoned", "dates"): "Remove the time zone with .dt.tz_localize(None).",
        ("dates", "periods"): f"Convert them with .dt.to_period({detail!r}).",
        ("periods", "periods"): f"Convert them with .dt.asfreq({detail!r}).",
    }
    examples = {
        "numbers": "Give numbers in the fit's units, such as .dt.year of a date or .dt.days of a duration.",
        "dates": "Give dates, such as pd.Timestamp('2024-01-31').",
        "zoned": f"Give dates, such as pd.Timestamp('2024-01-31', tz={detail!r}).",
        "periods": f"Give periods, such as pd.Period('2024-01-31', {detail!r}).",
        "durations": "Give durations, such as pd.Timedelta(days=3).",
    }
    return conversions.get((given.partition(":")[0], kind), examples[kind])
