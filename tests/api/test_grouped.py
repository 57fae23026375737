"""A fit by group is the fit of each group alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pandas.testing import assert_frame_equal

import glmkit as gk


def test_the_frame_holds_statsmodels_figures_for_each_group(mixed):
    found = mixed.groupby("g").regress("y ~ x + z")
    assert list(found.columns[:3]) == ["g", "term", "estimate"]
    for key, group in mixed.groupby("g"):
        fit, rows = smf.ols("y ~ x + z", group).fit(), found[found.g == key]
        expected = np.column_stack([fit.params, fit.bse, fit.pvalues, fit.conf_int()])
        np.testing.assert_allclose(rows[["estimate", "std_error", "p_value", "lower", "upper"]], expected)
        assert set(rows.nobs) == {len(group)}
        assert found.glance().set_index("g").rsquared[key] == pytest.approx(fit.rsquared)
        pd.testing.assert_series_equal(found.fits[key].resid, fit.resid, check_names=False)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ L(y) + center(x)", {}),
        ("y ~ L(y)", {"time": "k2"}),
        ("y ~ x", {"weights": "x", "cluster": "k", "subset": "z > -1", "level": 0.9}),
        ("b ~ x", {}),
        ("k ~ z", {"family": "poisson", "exposure": "x"}),
        ("I(k % 3) ~ x", {"model": "mlogit", "base": 0}),
        ("y ~ {a} * x ** {c}", {}),
        ("y ~ x", {"at": 3}),
        ("y ~ x + z", {"model": "ridge"}),
    ],
)
def test_any_model_and_option(mixed, formula, options):
    data = mixed.assign(k2=mixed.groupby("g").cumcount()).sample(frac=1, random_state=0)
    found = data.groupby("g").regress(formula, **options)
    for key, group in data.groupby("g"):
        expected = group.regress(formula, **options).tidy().reset_index()
        rows = found[found.g == key].reset_index()[expected.columns]
        assert_frame_equal(rows, expected, check_dtype=False)


def test_vectors_beside_the_data_belong_to_the_whole_frame(mixed):
    outside = mixed.z.to_numpy() * 2  # noqa: F841
    options = {"weights": mixed.x[::-1], "subset": mixed.z.to_numpy() > -1}
    found = mixed.groupby("g").regress.ols("y ~ outside + mixed.k", **options)
    expected = mixed.groupby("g").regress("y ~ I(2 * z) + k", weights="x", subset="z > -1")
    np.testing.assert_allclose(found[["estimate", "std_error"]], expected[["estimate", "std_error"]])


@pytest.mark.parametrize("how", [{}, {"sort": False}, {"dropna": False}, {"as_index": False}, {"observed": False}])
@pytest.mark.parametrize("by", ["g", ["b", "g"]])
def test_keys_meet_their_own_rows_however_the_frame_is_grouped(mixed, by, how):
    data = mixed.assign(g=pd.Categorical(mixed.g.mask(mixed.z > 1), ["none", "c", "b", "a"]))
    found = data.groupby(by, **how).regress("y ~ 1").dropna(subset="estimate")
    expected = data.groupby(by, **{**how, "as_index": False}).y.mean().dropna(subset="y")
    assert_frame_equal(
        found[expected.columns[:-1]].assign(y=found.estimate).reset_index(drop=True), expected.reset_index(drop=True)
    )


def test_a_dot_leaves_out_the_keys(mixed):
    assert set(mixed[["y", "x", "k"]].groupby("k").regress("y ~ .").term) == {"Intercept", "x"}
    assert set(mixed[["y", "x"]].groupby(mixed.x > 3).regress("y ~ .").term) == {"Intercept", "x"}


def test_a_group_that_fails_is_listed_with_its_reason(mixed):
    found = mixed.assign(y=mixed.y.mask(mixed.g == "b")).groupby("g").regress("y ~ x")
    assert list(found.g) == ["a", "a", "b", "c", "c"]
    assert list(found.error.notna()) == [False, False, True, False, False]
    assert "No rows are left" in found.error[2]
    assert isinstance(found.failures["b"], gk.DataError)
    assert list(pickle.loads(pickle.dumps(found)).fits) == ["a", "c"]


def test_a_fault_of_the_call_is_raised(mixed):
    with pytest.raises(gk.FormulaError, match="Did you mean 'day'"):
        mixed.groupby("g").regress("y ~ dayy")
    with pytest.raises(gk.GlmkitError, match="no option"):
        mixed.groupby("g").regress("y ~ x", robust=True)
    with pytest.raises(gk.DataError, match="no groups"):
        mixed.head(0).groupby("g").regress("y ~ x")


@pytest.mark.parametrize(
    "by",
    [
        lambda: pd.Grouper(key="day", freq="2MS"),
        lambda: pd.Grouper(key="g", sort=True),
        lambda: [pd.Grouper(key="day", freq="QS"), "b"],
    ],
)
def test_arrays_follow_their_rows_through_a_grouper_that_sorts(mixed, by):
    data = mixed.assign(day=mixed.day.mask(mixed.index == 3)).sample(frac=1, random_state=0).set_axis([0, 1] * 30)
    outside = data.z.to_numpy()
    tidy = data.groupby(by()).regress("y ~ outside", weights=data.x.tolist(), subset=outside > -1.5)
    for key, group in data.groupby(by()):
        expected = smf.wls("y ~ z", group[group.z > -1.5], weights=group.x[group.z > -1.5]).fit()
        np.testing.assert_allclose(tidy.fits[key].params, expected.params)


def test_a_selection_of_columns_holds(mixed):
    selected = mixed.groupby("g")[["y", "x"]]
    assert_frame_equal(selected.regress("y ~ ."), mixed.groupby("g").regress("y ~ x"))
    with pytest.raises(gk.FormulaError, match="z is not a column"):
        selected.regress("y ~ z")


def test_a_reused_grouper_never_misaligns_an_array(mixed):
    shuffled = mixed.sample(frac=1, random_state=0)
    grouper = pd.Grouper(key="g", sort=True)

    def check(groups, data, weights):
        assert_frame_equal(groups.regress("y ~ z", weights=weights), data.groupby("g").regress("y ~ z", weights="x"))

    in_order = shuffled.sort_values("g")
    for data in (shuffled, shuffled, mixed, in_order.reset_index(drop=True)):
        check(data.groupby(grouper), data, data.x.to_numpy())
    earlier = shuffled.groupby(grouper)
    mixed.groupby(grouper)
    with pytest.raises(gk.DataError, match=r"new pd\.Grouper"):
        earlier.regress("y ~ z", weights=shuffled.x.to_numpy())
    with pytest.raises(gk.DataError, match=r"new pd\.Grouper"):
        in_order.groupby(grouper).regress("y ~ z", subset=in_order.z.to_numpy() > -1)
    check(in_order.groupby(grouper), in_order, in_order.x)
