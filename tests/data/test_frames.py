"""Any ordinary frame gives the fit that its plain numpy twin gives, and the result stands apart from it."""

import decimal
import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf

import glmkit as gk

FORMULA = "y ~ x + I(k * 100 * k) + C(k):z + g + b + day"


def arrow(column, kind):
    return pd.Series(pa.array(column).cast(kind), column.index, pd.ArrowDtype(kind))


DTYPES = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda d: d.astype(object),
    "categorical": lambda d: d.astype({"g": pd.CategoricalDtype(list("?abcd")), "k": "category", "b": "category"}),
    "int8": lambda d: d.astype({"k": "int8"}),
    "uint8": lambda d: d.astype({"k": "uint8"}),
    "UInt64": lambda d: d.astype({"k": "UInt64"}),
    "sparse": lambda d: d.astype({"k": "Sparse[int]", "x": "Sparse[float]"}),
    "decimal": lambda d: d.assign(x=d.x.map(decimal.Decimal)),
    "dictionary": lambda d: d.assign(g=arrow(d.g, pa.dictionary(pa.int8(), pa.string()))),
    "date32": lambda d: d.assign(day=arrow(d.day, pa.date32())),
    "date objects": lambda d: d.assign(day=d.day.dt.date),
    "time zone": lambda d: d.assign(day=d.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "arrow zone": lambda d: d.assign(day=arrow(d.day, pa.timestamp("us", "Asia/Tokyo"))),
    "offsets": lambda d: d.assign(day=[day.tz_localize("UTC").tz_convert(f"+0{day.day % 2}:00") for day in d.day]),
    "seconds": lambda d: d.astype({"day": "datetime64[s]"}),
    "periods": lambda d: d.assign(day=d.day.dt.to_period("D")),
    "durations": lambda d: d.assign(day=d.day - pd.Timestamp(0)),
}
INDEXES = {
    "repeats": pd.Index([7, 3] * 30),
    "text": pd.Index([f"row {i}" for i in range(60)]),
    "gaps": pd.Index([np.nan, 1.5] * 30),
    "dates": pd.date_range("2000", periods=60)[::-1],
    "levels": pd.MultiIndex.from_product([range(6), list("abcdefghij")]),
}


def oracle(frame):
    return smf.ols(FORMULA, frame.assign(day=(frame.day - pd.Timestamp(0)).dt.days)).fit()


@pytest.mark.parametrize("kind", DTYPES)
@pytest.mark.parametrize("holes", [False, True])
def test_every_dtype_gives_the_plain_fit(mixed, kind, holes):
    frame = DTYPES[kind](mixed)
    if holes:
        if frame.b.dtype == bool:
            frame = frame.astype({"b": object})
        frame = frame.assign(**{name: frame[name].where(frame.index != i) for i, name in enumerate(frame)})
    expected, fit = oracle(mixed.iloc[7 * holes :]), frame.regress(FORMULA)
    np.testing.assert_allclose(fit.params, expected.params, rtol=1e-7)
    np.testing.assert_allclose(fit.bse, expected.bse, rtol=1e-7)
    np.testing.assert_allclose(fit.predict(mixed.tail().assign(day=frame.day)), expected.fittedvalues.tail(), rtol=1e-7)


@pytest.mark.parametrize("kind", INDEXES)
def test_results_by_row_are_on_the_frames_index(mixed, kind):
    frame = mixed.assign(x=mixed.x.where(mixed.index != 2)).set_axis(INDEXES[kind])
    fit = frame.regress(FORMULA)
    for rows in (fit.resid, fit.sample, fit.predict(frame), fit.augment()):
        pd.testing.assert_index_equal(rows.index, frame.index)
    np.testing.assert_allclose(fit.resid, oracle(mixed.drop(2)).resid.reindex(mixed.index), atol=1e-8)


@pytest.mark.parametrize("gap", ["", " ", None, pd.NA, pd.NaT])
def test_gaps_among_the_numbers_of_an_object_column_are_missing(mixed, gap):
    cells = pd.Series([gap, *mixed.k[1:]], dtype=object)
    np.testing.assert_allclose(mixed.assign(k=cells).regress("y ~ k").params, mixed[1:].regress("y ~ k").params)


def test_numbers_stay_numbers_when_the_word_among_them_is_not_in_the_sample(mixed):
    with pytest.raises(gk.DataError, match="to_numeric"):
        mixed.assign(k=pd.Series(["n/a", *mixed.k[1:]], dtype=object)).regress("y ~ k", subset="index > 0")


def test_unsigned_integers_keep_their_top_bit(mixed):
    fit = mixed.assign(k=mixed.k.astype("UInt64") * 2**62).regress("y ~ k")
    assert fit.params["k"] * 2**62 == pytest.approx(mixed.regress("y ~ k").params["k"])


def test_a_label_that_is_padded_in_some_rows_is_one_level(mixed):
    padded = mixed.assign(g=mixed.g.where(mixed.b, mixed.g + " "))
    for formula in ("y ~ g", "g ~ x"):
        fit, expected = padded.regress(formula), mixed.regress(formula)
        pd.testing.assert_frame_equal(fit.margins(), expected.margins())
        np.testing.assert_allclose(fit.predict(padded), expected.predict(mixed))


def test_blank_labels_are_missing_and_bare_ones_are_stripped(mixed):
    padded = mixed.assign(g=(" " + mixed.g).where(mixed.index > 0, ""))
    pd.testing.assert_series_equal(padded.regress("y ~ g").params, mixed[1:].regress("y ~ g").params)
    assert list(padded.regress("y ~ C(g)").params.index[1:]) == ["C(g)[T. a]", "C(g)[T. b]", "C(g)[T. c]"]


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda d: d.x.astype(str), "to_numeric"),
        (lambda d: d.x.map("{:.2f}".format).str.replace(".", ","), "decimal="),
        (lambda d: d.k.map("${}".format), "to_numeric"),
        (lambda d: d.day.astype(str), "to_datetime"),
        (lambda d: d.g.where(d.index > 0, "A "), "differ only by case"),
        (lambda d: d.x.where(d.index != 4, np.inf), "at index 4"),
        (lambda d: d.x + 1j, "complex"),
        (lambda d: d.x.map(lambda v: [v]), "neither numbers nor labels"),
        (lambda d: np.nan, "No rows are left"),
    ],
)
def test_a_column_that_would_mislead_is_refused(mixed, change, advice):
    with pytest.raises(gk.DataError, match="culprit") as raised:
        mixed.assign(culprit=change).regress("y ~ culprit")
    assert advice in str(raised.value)


def test_a_list_in_a_cell_of_new_data_is_refused(mixed):
    with pytest.raises(gk.DataError, match="x must hold one number in each row"):
        mixed.regress("y ~ x").predict({"x": [[1, 2]]})


def test_dropped_rows_are_counted_by_their_first_cause(mixed):
    frame = mixed.assign(k=1.0 + mixed.k, w=1.0)
    frame.loc[[0, 1], "y"], frame.loc[[1, 2], "x"], frame.loc[3, "k"] = np.nan, np.nan, 0
    frame.loc[4, "w"], frame.loc[5, "g"] = 0, None
    assert frame.regress("y ~ x + log(k)", weights="w", cluster="g").notes == [
        "6 rows dropped: 2 with y missing, 1 with x missing, 1 where log(k) is undefined, 1 with g missing "
        "and 1 with a zero weight in w."
    ]
    with pytest.raises(gk.DataError, match=r"y is missing in 2 rows \(first at index 0\)"):
        frame.regress("y ~ x", missing="raise")


def test_levels_come_from_the_sample(mixed):
    fit = mixed.assign(x=mixed.x.where(mixed.g != "a")).regress("y ~ x + g")
    assert list(fit.params.index) == ["Intercept", "g[T.c]", "x"]
    with pytest.raises(gk.DataError, match="g holds 'a'"):
        fit.predict({"x": 1, "g": "a"})


def test_a_pickle_holds_no_unused_column(mixed):
    frame = mixed.assign(secret="a private note", salary=1234567.891).copy()
    fit = frame.regress("y ~ x + C(g, Sum('a')) + bs(z, 4) + log(frame.x)", subset="salary > 0")
    pickled = pickle.dumps(fit)
    assert b"private" not in pickled
    assert np.float64(1234567.891).tobytes() not in pickled
    assert str(pickle.loads(pickled)) == str(fit)


def test_a_result_and_its_inputs_do_not_change_each_other(mixed):
    before, knots, weights, scores = (
        mixed.copy(),
        [2.0],
        mixed.x.to_numpy(copy=True),
        pd.Series({"a": 1, "b": 5, "c": 2}),
    )
    formula = "y ~ bs(x, knots=knots) + C(k) + g.map(scores) + z"
    fit = mixed.regress(formula, weights=weights)
    twin = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(mixed, before)

    mixed.loc[:, ["x", "y", "z"]], mixed.index.name, knots[0], weights[:], scores["a"] = 1.0, "renamed", 3.0, 1.0, 9
    mixed.iloc[0, 2] = 99
    for returned in (fit.params, fit.resid, fit.fittedvalues):
        returned.iloc[0] = 0.0
    pd.testing.assert_frame_equal(fit.augment(), twin.augment())
    pd.testing.assert_series_equal(fit.predict(before), twin.predict(before))
    assert str(fit) == str(twin)
    with pytest.raises(AttributeError, match="cannot be changed"):
        fit.rsquared = 1.0


@pytest.mark.parametrize("ending", [",", ",,,"])
def test_a_dot_leaves_out_the_empty_columns_that_a_spreadsheet_saves(mixed, ending):
    clean = mixed[["y", "x", "z"]]
    saved = pd.read_csv(io.StringIO("".join(f"{line}{ending}\n" for line in clean.to_csv(index=False).splitlines())))
    for data in (saved, saved.to_dict("list"), saved[["y", "x", "Unnamed: 3", "z"]]):
        fit = gk.regress("y ~ .", data)
        np.testing.assert_allclose(fit.params, smf.ols("y ~ x + z", clean).fit().params)
        assert "'Unnamed: 3'" in fit.notes[0]


def test_a_change_to_the_array_behind_a_frame_is_refused_and_never_followed():
    array = np.random.default_rng(0).normal(size=(300, 3))
    fit = pd.DataFrame(array, columns=["y", "x", "z"], copy=False).regress("y ~ x + z")
    params = fit.params
    array[171, 1] += 1
    pd.testing.assert_series_equal(fit.params, params)
    for method in (lambda: fit.resid, fit.predict, fit.margins, fit.augment):
        with pytest.raises(gk.GlmkitError, match="array behind x has changed"):
            method()
