"""A column means what it holds: long ids stay exact, text hides no number or date, and new data is like the old."""

import decimal
import io
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import glmkit as gk


def refusal(call):
    with pytest.raises(gk.DataError) as raised:
        call()
    return str(raised.value)


ID_HOLDERS = {
    "nullable": lambda d, ids: d.assign(id=pd.array(ids, "Int64")),
    "unsigned": lambda d, ids: d.assign(id=pd.array([i and i + 2**63 for i in ids], "UInt64")),
    "object": lambda d, ids: d.assign(id=pd.Series(ids, dtype=object)),
    "unsigned object": lambda d, ids: d.assign(id=pd.Series([i and i + 2**63 for i in ids], dtype=object)),
    "decimal": lambda d, ids: d.assign(id=[i and decimal.Decimal(i) for i in ids]),
    "arrow dtype": lambda d, ids: d.assign(id=pd.array(ids, "int64[pyarrow]")),
    "list": lambda d, ids: {**d.to_dict("list"), "id": ids},
    "list with nan": lambda d, ids: {**d.to_dict("list"), "id": [i or np.nan for i in ids]},
    "polars": lambda d, ids: pl.from_pandas(d).with_columns(id=pl.Series(ids)),
    "polars unsigned": lambda d, ids: pl.from_pandas(d).with_columns(id=pl.Series(ids, dtype=pl.UInt64) + 2**63),
    "polars 128": lambda d, ids: pl.from_pandas(d).with_columns(id=pl.Series(ids, dtype=pl.Int128)),
    "arrow": lambda d, ids: pa.Table.from_pandas(d).append_column("id", pa.array(ids)),
    "arrow decimal": lambda d, ids: pa.Table.from_pandas(d).append_column("id", pa.array(ids, pa.decimal128(38))),
}


@pytest.mark.parametrize("kind", ID_HOLDERS)
def test_long_ids_give_the_fit_of_short_ones(mixed, kind):
    short = mixed[["y", "x"]].assign(id=[np.nan, *np.arange(59) % 6])
    long = ID_HOLDERS[kind](mixed[["y", "x"]], [None, *(10**18 + k % 6 for k in range(59))])
    calls = [("y ~ x", {"cluster": "id"}), ("y ~ L(x)", {"panel": "id"}), ("y ~ C(id)", {}), ("y ~ C(id.abs())", {})]
    for formula, options in calls:
        fit, expected = (gk.ols(formula, data, **options) for data in (long, short))
        assert_allclose(fit.bse, expected.bse)
        assert_allclose(fit.predict(long), expected.predict(short))
    if isinstance(long, pd.DataFrame):
        assert list(long.groupby("id").regress("y ~ x").fits) == list(long.id[1:7])


def test_ids_that_a_double_has_rounded_are_refused(mixed):
    frame = mixed.assign(id=10**18 + 100 * (np.arange(60) % 6))
    assert "Int64" in refusal(lambda: frame.astype({"id": float}).regress("y ~ x", cluster="id"))
    assert "Int64" in refusal(lambda: frame.regress("y ~ C(id)").predict({"id": [float(10**18 + 1)]}))
    assert len(mixed.assign(dose=10.0 ** (16 + mixed.k)).regress("y ~ C(dose)").params) == 4


def pasted(advice, df):
    """The frame once the conversion in the message has been run on it."""
    scope = {"df": df.copy(), "pd": pd}
    exec(re.search(r"Convert it with (.*?\))(?:, or write|\.$|\. )", advice)[1], scope)
    return scope["df"]


NUMBERS = [
    (["86%", "7.5 %", " 55%"], [86, 7.5, 55]),
    (["$1,200.50", "-$3", "($4.00)"], [1200.5, -3, -4]),
    (["1.200,50 €", "3,5 €", "4 €"], [1200.5, 3.5, 4]),
    (["1\u00a0200,5", "\u22123,5", "4-"], [1200.5, -3.5, -4]),
    (["1'200", "CHF 3", "EUR 1E2"], [1200, 3, 100]),
    (["1,200", "12,000", "5"], [1200, 12000, 5]),
    (["0,125", "1,250", "2,500"], [0.125, 1.25, 2.5]),
    (["1.200.000", "3.000", "R$ 4"], [1.2e6, 3000, 4]),
    (["₹1,20,000", "₹3", "n/a"], [120000, 3, np.nan]),
    (["\uff11\uff0e\uff15", "2\uff05", "3"], [1.5, 2, 3]),
    ([1.5, "2%", ""], [1.5, 2, np.nan]),
]
MONTHS = pd.to_datetime(["2001-01-01", "2001-04-01", "2002-10-01"])
DATES = [
    *(
        (MONTHS.strftime(form), MONTHS)
        for form in ["%Y-%m", "%Y/%m", "%m/%Y", "%b-%y", "%Ym%m", "%YM%m", "%d%b%Y", "%d.%m.%Y"]
    ),
    *((MONTHS.strftime(form), MONTHS) for form in ["%B %Y", "%Y %b", "%b %d, %Y", "%Y-%m-%d 00:00", "%d/%m/%y"]),
    *((MONTHS.to_period("Q").strftime(form), MONTHS) for form in ["%YQ%q", "%Y-Q%q", "%Y q%q", "Q%q %Y"]),
    (["2001年1月", "2001年4月", "2002年10月"], MONTHS),
    (["2001-W01", "2001-W02", "2001-W03"], pd.date_range("2001-01-01", periods=3, freq="7D")),
    (["1/2/2001", "1/13/2001", "1/24/2001"], pd.date_range("2001-01-02", periods=3, freq="11D")),
    (["2001-01-01T00:00+01:00", "2001-04-01T01:00+02:00", "2002-09-30T23:00Z"], MONTHS.tz_localize("Etc/GMT-1")),
]


@pytest.mark.parametrize(("texts", "meant"), [*NUMBERS, *DATES])
def test_the_advice_for_text_converts_it_when_pasted(texts, meant):
    df = pd.DataFrame({" Hit rate": list(texts) * 2, "y": [1.0, 3, 2, 5, 4, 7]})
    advice = refusal(lambda: df.regress("y ~ `Hit rate`"))
    converted = pasted(advice, df)[" Hit rate"][:3]
    assert converted.dropna().tolist() == pd.Series(meant).dropna().tolist()
    assert df.regress("y ~ " + re.search(r"write (C\(.*\)) to take", advice)[1]).nobs == 6
    assert pasted(refusal(lambda: df.regress("y ~ log(`Hit rate`)")), df).equals(pasted(advice, df))


@pytest.mark.parametrize(
    "labels", [["2001-02", "2002-03", "2003-04"], ["2000-04", "2005-09"], ["Q1", "Q2"], ["May", "June"], ["1-5", "6-9"]]
)
def test_seasons_and_ranges_are_labels(mixed, labels):
    assert len(mixed.assign(g=np.resize(labels, 60)).regress("y ~ g").params) == len(labels)


def test_all_the_labels_decide_whether_text_is_numbers():
    labels = [f"word{i}" for i in range(1000)] + [str(i) for i in range(1500)]
    for order in (labels, labels[::-1]):
        assert "to_numeric" in refusal(lambda order=order: gk.ols("y ~ g", {"y": range(5000), "g": order * 2}))


def test_a_number_with_some_value_labels_is_not_a_factor(mixed):
    file = io.BytesIO()
    mixed[["y", "k"]].to_stata(file, value_labels={"k": {3: "3 or more"}})
    read = pd.read_stata(io.BytesIO(file.getvalue()))
    for formula, options in [("y ~ k", {}), ("y ~ I(2 * k)", {}), ("k ~ y", {}), ("y ~ k", {"subset": mixed.k < 3})]:
        with pytest.raises(gk.DataError, match=r"3 or more.*convert_categoricals=False"):
            read.regress(formula, **options)
    assert_allclose(read.regress("y ~ C(k)").params, mixed.regress("y ~ C(k)").params)


DAYS = pd.date_range("2020-01-01", periods=60, freq="31h")
TYPES = {
    "numbers": np.arange(60),
    "dates": DAYS,
    "zoned": DAYS.tz_localize("Asia/Tokyo"),
    "durations": DAYS - DAYS[0],
    "periods": DAYS.to_period("h"),
}


@pytest.mark.parametrize("fitted", TYPES)
def test_new_data_of_another_type_is_refused(mixed, fitted, tmp_path):
    fit = mixed.assign(when=TYPES[fitted]).regress("y ~ when")
    fit.save(tmp_path / "fit.json")
    for model in (fit, gk.load(tmp_path / "fit.json")):
        assert model.predict({"when": [None]}).isna().all()
        for given, values in TYPES.items():
            for new in ({"when": values}, {"when": pd.Series(list(values), dtype=object)}):
                if given == fitted or {given, fitted} == {"dates", "periods"}:
                    assert_allclose(model.predict(new), fit.fittedvalues)
                else:
                    with pytest.raises(gk.DataError, match=r"when holds .* in the new data, but held"):
                        model.predict(new)


def test_a_dask_fit_knows_its_types(mixed):
    fit = gk.ols("y ~ day", dd.from_pandas(mixed, 2))
    assert "held dates" in refusal(lambda: fit.predict({"day": [2024]}))


def test_an_instant_predicts_the_same_in_any_zone(mixed):
    fit = mixed.assign(when=TYPES["zoned"]).regress("y ~ when + when.dt.hour")
    assert_allclose(fit.predict({"when": TYPES["zoned"].tz_convert("America/Lima")}), fit.fittedvalues)


def test_a_time_zone_is_seen_in_any_kind_of_column(mixed):
    zoned = mixed.assign(when=TYPES["zoned"])
    fit = zoned.convert_dtypes(dtype_backend="pyarrow").regress("y ~ when")
    assert "tz_localize('Asia/Tokyo')" in refusal(lambda: fit.predict({"when": DAYS}))
    assert "some without" in refusal(lambda: fit.predict({"when": [DAYS[0], zoned.when[0]]}))
    assert_allclose(fit.predict(pl.from_pandas(zoned)), fit.fittedvalues)


def test_a_time_of_periods_needs_the_same_frequency_in_new_data(mixed):
    frame = mixed.assign(t=pd.period_range("2000Q1", periods=60, freq="Q-JAN"))
    fit = frame.regress("y ~ L(x)", time="t")
    assert ".dt.asfreq('Q-JAN')" in refusal(lambda: fit.predict(frame.assign(t=frame.t.dt.asfreq("M"))))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, lambda frame: dd.from_pandas(frame, 2)])
def test_spaces_around_a_header_do_not_count(mixed, kind):
    plain = mixed[["y", "x", "z", "g"]]
    padded = kind(plain.rename(columns=" {} ".format))
    options = {"weights": "x", "cluster": "g", "subset": "z > -1"}
    for formula in ("y ~ log(x) + z", "y ~ ."):
        fit, expected = gk.ols(formula, padded, **options), gk.ols(formula, plain, **options)
        pd.testing.assert_frame_equal(fit.tidy(), expected.tidy())
    assert_allclose(gk.ols("y ~ ` x `", padded).params, gk.ols("y ~ x", plain).params)


def test_an_exact_header_comes_before_a_padded_one(mixed):
    assert_allclose(mixed.rename(columns={"z": "x "}).regress("y ~ x").params, mixed.regress("y ~ x").params)


def test_the_advice_also_converts_rows_outside_the_sample():
    df = pd.DataFrame({"price": ["in dollars", "$1,200.5", "1", "2", "4"], "y": [np.nan, np.nan, 3, 2, 5]})
    assert pasted(refusal(lambda: df.regress("y ~ price")), df).price[1:].tolist() == [1200.5, 1, 2, 4]


@pytest.mark.parametrize("twin", ["North.", "\uff2eorth", "Nor\u200bth", "NORTH. ", "North\x00"])
def test_a_label_with_an_unnoticed_difference_is_refused_with_its_cure(mixed, twin):
    df = mixed.assign(g=["North", "South", twin] * 20)
    cure = re.search("as with (.*), or write", refusal(lambda: df.regress("y ~ g")))[1]
    assert len(df.assign(g=eval(f"df.g{cure}")).regress("y ~ g").params) == 2


def test_a_row_of_totals_is_refused_unless_the_sample_lacks_it(mixed):
    plain = mixed[["y", "x"]].abs().round(2)
    df = pd.concat([plain, plain.sum().to_frame("Total").T])
    for formula in ("y ~ x", "log(y) ~ log(x)"):
        assert "'Total') holds the totals of y and x" in refusal(lambda formula=formula: df.regress(formula))
    assert_allclose(df.regress("y ~ x", subset="x < 50").params, plain.regress("y ~ x").params)
    assert df.assign(x=np.arange(61)).regress("y ~ x").nobs == 61
