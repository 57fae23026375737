"""Lags and differences, held to pandas' shifts and joins."""

import numpy as np
import pandas as pd
import pytest

import glmkit as gk


def assert_same(fit, expected):
    assert fit.nobs == expected.nobs
    np.testing.assert_allclose(fit.params, expected.params, rtol=1e-9)


@pytest.mark.parametrize(
    ("term", "by_hand"),
    [
        ("L(x)", lambda d: d.x.shift()),
        ("L(x, k=3)", lambda d: d.x.shift(3)),
        ("L(x, -1)", lambda d: d.x.shift(-1)),
        ("L(L(log(x)))", lambda d: np.log(d.x).shift(2)),
        ("D(x, 4)", lambda d: d.x.diff(4)),
        ("D(D(x))", lambda d: d.x.diff().diff()),
        ("C(L(k))", lambda d: d.k.shift().astype("category")),
        ("L(g).fillna('first')", lambda d: d.g.shift().fillna("first")),
        ("L(b).fillna(True)", lambda d: d.b.shift(fill_value=True)),
    ],
)
def test_lags_follow_the_order_of_the_rows(mixed, term, by_hand):
    mixed.loc[10, "x"] = np.nan
    assert_same(mixed.regress(f"y ~ {term}"), mixed.assign(v=by_hand).regress("y ~ v"))


def test_lags_are_taken_before_the_subset(mixed):
    assert_same(mixed.regress("y ~ L(x)", subset="b"), mixed.assign(v=mixed.x.shift()).query("b").regress("y ~ v"))


def dates(freq, **options):
    return pd.date_range("2020-03-01", periods=60, freq=freq, **options)


TIMES = {
    **{freq: dates(freq) for freq in ["D", "B", "W", "2W", "28D", "MS", "ME", "BME", "QS", "QE", "YE", "h", "15min"]},
    "years of weeks": dates("RE-N-DEC-SAT"),
    "quarters of weeks": dates("REQ-N-JAN-SAT-1"),
    "summer time": dates("D", tz="Europe/London"),
    "integers": np.arange(1950, 2010),
    "periods": dates("QS").to_period("Q"),
    "date objects": dates("MS").date,
    "categorical dates": dates("MS").astype("category"),
    "durations": pd.to_timedelta(np.arange(60), unit="h"),
}


@pytest.mark.parametrize("kind", TIMES)
def test_a_gap_in_time_gives_a_missing_lag_in_any_row_order(mixed, kind):
    frame = (
        mixed.assign(t=TIMES[kind], v=mixed.x.shift().where(mixed.index != 8)).drop(7).sample(frac=1, random_state=0)
    )
    assert_same(frame.regress("y ~ L(x)", time="t"), frame.regress("y ~ v"))


@pytest.mark.parametrize(
    ("times", "freq"),
    [(np.arange(60) * 5, 5), (dates("QS").to_period("M"), "Q"), (dates("MS"), pd.offsets.MonthBegin())],
)
def test_freq_states_the_step(mixed, times, freq):
    assert_same(mixed.assign(t=times).regress("y ~ L(x)", time="t", freq=freq), mixed.regress("y ~ L(x)"))


def test_lags_stay_within_panels_which_may_be_in_the_index(mixed):
    frame = mixed.assign(firm=np.tile(list("pqrs"), 15), year=np.repeat(range(2000, 2015), 4))
    expected = frame.assign(v=frame.groupby("firm").x.diff()).regress("y ~ v")
    assert_same(frame.regress("y ~ D(x)", panel="firm"), expected)
    shuffled = frame.sample(frac=1, random_state=0).set_index(["firm", "year"])
    fit = shuffled.regress("y ~ D(x)", panel="firm", time="year")
    assert_same(fit, expected)
    np.testing.assert_allclose(fit.predict(frame), expected.fittedvalues)


def test_a_row_with_no_time_is_counted_as_such(mixed):
    fit = mixed.assign(t=np.where(mixed.index == 5, np.nan, mixed.index)).regress("y ~ L(x)", time="t")
    assert fit.notes == ["3 rows dropped: 1 with t missing and 2 with no earlier period for L(x)."]


def test_a_panel_is_not_taken_for_fixed_effects(mixed):
    assert "y ~ x | g" in mixed.regress("y ~ x", panel="g").notes[0]


@pytest.mark.parametrize(
    ("times", "advice"),
    [
        (np.arange(60) // 2, "panel="),
        (np.arange(60) / 4, "whole numbers"),
        (np.append(np.arange(59), np.inf), "holds inf"),
        (dates("SMS"), "no clear frequency"),
        (dates("D").astype(str), "to_datetime"),
    ],
)
def test_a_time_that_cannot_order_the_rows_is_refused(mixed, times, advice):
    with pytest.raises(gk.DataError, match=advice):
        mixed.assign(t=times).regress("y ~ L(x)", time="t")


@pytest.mark.parametrize(
    ("freq", "period"),
    [(freq, freq) for freq in ["Q-JAN", "Q-NOV", "Y-JUN", "W-WED", "W-SUN", "Q"]]
    + [("QS-FEB", "Q-JAN"), ("YS-APR", "Y-MAR"), (pd.offsets.YearEnd(month=9), "Y-SEP")],
)
def test_an_anchored_frequency_has_the_periods_that_pandas_gives_it(mixed, freq, period):
    periods = pd.period_range("1990-01-01", periods=60, freq=period)
    frame = mixed.assign(t=np.where(mixed.b, periods.start_time, periods.end_time.normalize()))
    fit, expected = frame[:57].regress("y ~ L(y) + x", time="t", freq=freq), mixed[:57].regress("y ~ L(y) + x")
    assert_same(fit, expected)
    np.testing.assert_allclose(fit.forecast(frame[57:]), expected.forecast(mixed[57:]))


def test_an_unknown_anchor_is_refused(mixed):
    with pytest.raises(gk.GlmkitError, match="JAN, FEB"):
        mixed.regress("y ~ L(y)", time="day", freq="Q-MON")


def test_firms_with_different_fiscal_years_step_by_a_year(mixed):
    ends = [pd.date_range("2000", periods=20, freq=f"YE-{month}") for month in ("DEC", "JUN", "SEP")]
    frame = mixed.assign(firm=np.repeat(list("pqr"), 20), t=np.concatenate(ends))
    fit = frame.sample(frac=1, random_state=0).regress("y ~ L(x)", panel="firm", time="t")
    assert_same(fit, frame.regress("y ~ L(x)", panel="firm"))
