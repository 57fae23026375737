"""Polars frames, Arrow tables, dicts and Stata's files give the fit of the same data in pandas."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import glmkit as gk

KINDS = {
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "arrow batch": pa.RecordBatch.from_pandas,
    "lists": lambda frame: frame.to_dict("list"),
    "polars columns": lambda frame: pl.from_pandas(frame).to_dict(),
    "arrow columns": lambda frame: {name: pa.array(frame[name]) for name in frame},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("formula", ["y ~ np.log(x) * g + b + C(k) + day", "b ~ .", "g ~ x"])
def test_each_kind_fits_and_predicts_as_pandas_does(mixed, kind, formula):
    frame = mixed.assign(x=mixed.x.mask(mixed.z > 1), g=mixed.g.mask(mixed.z < -1.5))
    data = KINDS[kind](frame)
    fit = gk.regress(formula, data, subset="z > -2")
    expected = frame.regress(formula, subset="z > -2")
    assert_frame_equal(fit.tidy(), expected.tidy())
    np.testing.assert_allclose(fit.predict(data), expected.predict(frame))


@pytest.mark.parametrize("kind", KINDS)
def test_options_take_that_kinds_vectors(mixed, kind):
    data = KINDS[kind](mixed)
    fit = gk.ols("y ~ z", data, weights=data["x"], cluster=data["g"], subset=data["b"])
    assert_frame_equal(fit.tidy(), gk.ols("y ~ z", mixed, weights="x", cluster="g", subset="b").tidy())


def test_a_dict_of_dicts_has_all_its_rows(mixed):
    assert_series_equal(gk.ols("y ~ x", mixed.to_dict()).params, gk.ols("y ~ x", mixed).params)


def test_unused_columns_are_not_converted(mixed):
    data = pl.from_pandas(mixed).with_columns(wide=pl.col("k").cast(pl.Int128))
    with pytest.raises(pa.ArrowInvalid):
        data.to_pandas()
    assert gk.regress("y ~ x", data).nobs == 60


def test_an_enum_keeps_its_order_and_a_categorical_is_sorted(mixed):
    data = pl.from_pandas(mixed.sort_values("g", ascending=False))
    for dtype, names in [(pl.Enum(["b", "c", "a"]), ["g[T.c]", "g[T.a]"]), (pl.Categorical, ["g[T.b]", "g[T.c]"])]:
        assert list(gk.ols("y ~ g", data.cast({"g": dtype})).params.index[1:]) == names


def test_the_index_that_arrow_stored_is_no_regressor(mixed):
    table = pa.Table.from_pandas(mixed[["y", "x"]].sort_values("x"))
    assert table.num_columns == 3
    assert list(gk.ols("y ~ .", table).params.index) == ["Intercept", "x"]


def test_a_name_is_not_a_polars_pattern(mixed):
    data = pl.from_pandas(mixed).rename({"x": "*"})
    np.testing.assert_allclose(gk.ols("y ~ `*`", data).params, gk.ols("y ~ x", mixed).params)


def test_a_dicts_arrays_may_change_after_the_fit(mixed):
    data = {name: mixed[name].to_numpy(copy=True) for name in "xy"}
    fit = gk.ols("y ~ x", data)
    data["y"][:] = 0
    assert_series_equal(fit.resid, gk.ols("y ~ x", mixed).resid)


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (pl.LazyFrame({"x": [1], "y": [2]}), "collect"),
        (pa.table([[1], [2], [3]], ["x", "x", "y"]), "more than one column called x"),
        ({"x": [1, 2], "y": [1, 2, 3]}, "one length"),
    ],
)
def test_what_cannot_be_read_is_refused(data, advice):
    with pytest.raises(gk.DataError, match=advice):
        gk.regress("y ~ x", data)


def test_a_stata_file_works_as_it_comes(mixed):
    plain = pd.DataFrame(
        {
            "y": mixed.y,
            "x": mixed.x.astype("float32").astype(float),
            "age": mixed.k * 40,
            "rank": pd.Categorical(mixed.g, ["c", "a", "b"]),
            "origin": pd.Categorical(np.where(mixed.b, "foreign", "domestic")),
            "town": mixed.g.mask(mixed.z > 1),
            "quarter": pd.date_range("2000", periods=60, freq="QS"),
        }
    )
    file = io.BytesIO()
    stored = plain.astype({"x": "float32", "age": "int8"}).fillna({"town": ""})
    stored.to_stata(file, write_index=False, convert_dates={"quarter": "tq"})
    read = pd.read_stata(io.BytesIO(file.getvalue()))
    for formula in ["y ~ I(x ** 3) + I(age * age) + rank", "origin ~ x", "y ~ town"]:
        assert_frame_equal(read.regress(formula).tidy(), plain.regress(formula).tidy(), rtol=1e-10)
    assert read.drop(30).regress("y ~ L(y)", time="quarter").nobs == 57


@pytest.mark.parametrize("labels", [["c", "a", "b"], [30, 10, 20]])
def test_an_arrow_dictionary_is_sorted_unless_it_is_ordered(mixed, labels):
    for ordered, expected in [(False, sorted(labels)), (True, labels)]:
        g = pa.DictionaryArray.from_arrays(np.arange(60) % 3, labels, ordered=ordered)
        table = pa.table({"y": mixed.y, "g": g})
        for data in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
            assert list(gk.ols("y ~ 0 + g", data).params.index) == [f"g[{label}]" for label in expected]


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table, pa.record_batch])
def test_a_result_does_not_follow_the_arrays_behind_its_frame(mixed, kind):
    arrays = {name: mixed[name].to_numpy(copy=True) for name in ["y", "x", "k"]}
    data = kind(arrays)
    fit = gk.ols("y ~ x + k", data, weights=data["x"])
    for array in arrays.values():
        array[:] = 1
    assert_frame_equal(fit.influence(), gk.ols("y ~ x + k", mixed, weights="x").influence())


def test_polars_needs_no_pyarrow(mixed, monkeypatch):
    zoned = mixed.day.dt.tz_localize("Asia/Tokyo")
    frame = mixed.assign(zoned=zoned, span=mixed.day - mixed.day[0], date=mixed.day.dt.date).convert_dtypes()
    frame = frame.assign(**{name: frame[name].mask(frame.index == i) for i, name in enumerate(frame)})
    data = pl.from_pandas(frame)
    for name in ("to_pandas", "to_arrow"):
        monkeypatch.delattr(pl.Series, name)
    for term in ["x + k + g + b + day", "zoned + zoned.dt.day", "span", "date"]:
        with pd.option_context("mode.string_storage", "python"):
            assert_frame_equal(gk.ols(f"y ~ {term}", data).tidy(), frame.regress(f"y ~ {term}").tidy())
