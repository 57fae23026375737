"""What a user of R or Stata types is read as it was meant, or refused with a remedy that works when pasted."""

import ast
import math
import re
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import glmkit as gk
from glmkit.errors import choose, did_you_mean


@pytest.fixture
def df(mixed):
    origin = np.where(mixed.b, "Foreign", "Domestic")
    frame = mixed.assign(firm=np.arange(60) // 6, year=np.arange(60) % 6, origin=pd.Categorical(origin), text=origin)
    return frame.assign(**{"Hit rate": mixed.x**2, "firm id": frame.firm, "gap": mixed.z.where(mixed.k > 0)})


def refusal(frame, formula, **options):
    with pytest.raises(gk.GlmkitError) as raised:
        frame.regress(formula, **options)
    return str(raised.value)


@pytest.mark.parametrize(
    "typed",
    ["firm + year", "firm year", "firm, year", "~firm+year", "i.firm i.year", "firm id + C(year)", "`firm id` year"],
)
def test_a_list_of_clusters_is_two_way(df, typed):
    pd.testing.assert_series_equal(*(df.regress("y ~ x", cluster=way).bse for way in (typed, ["firm", "year"])))


@pytest.mark.parametrize("typed", ["firm#k", "firm:k", "firm * k", "firm^k", "firm/k", "i.firm##i.k"])
def test_a_product_of_ids_is_not_arithmetic(df, typed):
    remedy = re.search(r"write cluster=(.*?ngroup\(\))", refusal(df, "y ~ x", cluster=typed))[1]
    expected = df.regress("y ~ x", cluster="100 * firm + k")
    np.testing.assert_allclose(df.regress("y ~ x", cluster=eval(remedy)).bse, expected.bse)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"panel": "firm + k"}, "panel=df.groupby(['firm', 'k']).ngroup()"),
        ({"panel": ["firm", "k"]}, "panel=df.groupby(['firm', 'k']).ngroup()"),
        ({"cluster": "firm + year + k"}, "one column or two"),
        ({"cluster": "firm + year", "vce": "bootstrap"}, "cannot be combined"),
        ({"cluster": "firm + yaer"}, "Did you mean 'year'"),
        ({"weights": "[aw=x]"}, "weights='x', weight_type='aw'"),
        ({"model": "lm"}, "model='ols'"),
        ({"subset": "origin != 0"}, "such as 'Domestic'"),
        ({"subset": "0 != text"}, "text holds the labels"),
        ({"subset": "text not in [1, 2]"}, "the number 1"),
        ({"subset": "k != '1'"}, "k holds no text"),
        ({"subset": "x > 2 & origin != 'foreign'"}, "Write 'Foreign'"),
        ({"subset": "~text.isin(['FOREIGN'])"}, "Write 'Foreign'"),
        ({"subset": "day != 2020"}, "day.dt.year"),
        ({"subset": "k & x > 2"}, "k != 0"),
        ({"subset": "x > 2 # z"}, "holds #"),
    ],
)
def test_an_option_that_would_be_misread_is_refused(df, options, words):
    assert words in refusal(df, "y ~ x", **options)


@pytest.mark.parametrize(
    ("right", "words"),
    [
        ("x-k", "I(x - k)"),
        ("x * g - x:k", "removes x:k"),
        ("x + z - (z + k)", "removes k"),
        ("z + x:x", "I(x^2)"),
        ("x * z * x", "I(x^2)"),
        ("I(origin != 0)", "origin holds the labels"),
        ("I(text in [0, 1])", "text holds the labels"),
        ("k.isin(['1'])", "k holds no text"),
        ("I(text in ['foreign'])", "Write 'Foreign'"),
        ("I(day > 2020)", "day.dt.year"),
        ("I(gap != np.nan)", "gap.notna()"),
        ("I(k == 1 or 2)", "in [1, 2]"),
        ("C(I(2 * k - 4), Treatment(-1))", "not in the sample"),
        ("I(x / sd)", "sd is not a column"),
    ],
)
def test_a_term_that_would_be_misread_is_refused(df, right, words):
    assert words in refusal(df, f"y ~ {right}")


def test_clusters_in_c_are_taken_as_they_are(df):
    frame = df.assign(twin=df.g.replace("b", "A"))
    np.testing.assert_allclose(*(frame.regress("y ~ x", cluster=way).bse for way in ("C(twin)", "g")))


def test_a_dot_may_lose_what_it_already_leaves_out(df):
    frame = df[["y", "x", "z", "firm"]]
    assert list(frame.regress("y ~ . - firm - y - z", cluster="firm").params.index) == ["Intercept", "x"]
    assert "removes frm" in refusal(frame, "y ~ . - frm")


def test_all_partitions_decide_which_labels_there_are(df):
    frame = dd.from_pandas(df.assign(text=["foreign"] * 40 + ["Foreign"] * 20), 3)
    fit = frame.regress("y ~ x", subset="text == 'Foreign'")
    assert (fit.nobs, "also has the label 'foreign'" in fit.notes[0]) == (20, True)
    assert "Did you mean 'Foreign'" in df.regress("y ~ x", subset="text != 'Foriegn'").notes[0]


def test_an_option_that_is_none_picks_no_model(df):
    assert df.regress("y ~ x", at=None, family=None, event=None).model == "ols"


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("ln(x)", lambda d: np.log(d.x)),
        ("log10(x)", lambda d: np.log10(d.x)),
        ("log(x, 2)", lambda d: np.log2(d.x)),
        ("log(x, base=10)", lambda d: np.log10(d.x)),
        ("sin(2 * pi * x)", lambda d: np.sin(2 * np.pi * d.x)),
        ("int(3 * z)", lambda d: np.trunc(3 * d.z)),
        ("pmax(x, z, k)", lambda d: d[["x", "z", "k"]].max(axis=1)),
        ("ifelse(g == 'a', x, 0)", lambda d: d.x.where(d.g == "a", 0)),
        ("I((x - mean(x)) / sd(x))", lambda d: stats.zscore(d.x, ddof=1)),
        ("invlogit(z)", lambda d: special.expit(d.z)),
        ("qnorm(x / 6)", lambda d: stats.norm.ppf(d.x / 6)),
    ],
)
def test_functions_go_by_their_usual_names(df, tmp_path, term, values):
    fit, expected = df.regress(f"y ~ {term}"), df.assign(v=values(df)).regress("y ~ v")
    np.testing.assert_allclose(fit.params, expected.params)
    fit.save(tmp_path / "fit.json")
    np.testing.assert_allclose(gk.load(tmp_path / "fit.json").predict(df.head()), expected.fittedvalues.head())


def test_anything_callable_of_the_callers_hides_a_usual_name(df):
    normal, log10, sign = stats.norm(1).pdf, math.log10, 3  # noqa: F841
    expected = df.regress("y ~ stats.norm.pdf(x, 1) + np.log10(x) + I(3 * np.sign(z))")
    np.testing.assert_allclose(df.regress("y ~ normal(x) + log10(x) + I(sign * sign(z))").params, expected.params)


@pytest.mark.parametrize(
    ("term", "remedy"),
    [
        ("`Hit rate`^2", r"write (.*)\.$"),
        ("factor(`firm id`)", r"write (.*)\.$"),
        ("ib2.`firm id`", r"Write (.*)\.$"),
        ("l2.`Hit rate`", r"Write (.*)\.$"),
        ("x - `Hit rate`", r"write (I\(.*?\))"),
        ("C(`firm id`, ref=2)", r"write (.*)\.$"),
        ("C(`Hit rate` > 3, [True, False])", r"write (.*)\.$"),
    ],
)
def test_a_remedy_keeps_its_backticks(df, term, remedy):
    pasted = re.search(remedy, refusal(df, f"y ~ {term}"))[1]
    assert len(df.regress(f"y ~ {pasted}").params) > 1


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("!is.na(gap) && x > 2", "k > 0 and x > 2"),
        ("gap < .", "k > 0"),
        ("!k", "k == 0"),
        ("g %in% c('a', 'b')", "g != 'c'"),
        ("inrange(`Hit rate`, 4, 16) || inlist(k, 0, 1)", "2 <= x <= 4 or k < 2"),
    ],
)
def test_the_operators_of_r_and_stata_are_rewritten(df, typed, meant):
    expected = df.regress("y ~ x", subset=meant).nobs
    subset = ast.literal_eval(refusal(df, "y ~ x", subset=typed).split("Write subset=")[1][:-1])
    assert df.regress("y ~ x", subset=subset).nobs == expected
    formula = ast.literal_eval(refusal(df, f"y ~ I({typed})").split("Write ")[1][:-1])
    np.testing.assert_allclose(df.regress(formula).params, df.regress(f"y ~ I({meant})").params)


@pytest.mark.parametrize("curve", ["Vm * x / (K + x)", "A * `Hit rate`^p", "C * exp(rate * x)", "b0 + b1 * x"])
def test_a_curve_without_braces_is_written_with_them(df, curve):
    formula = ast.literal_eval(refusal(df, f"y ~ {curve}").split("in braces: ")[1][:-1])
    assert len(df.regress(formula).params) == 2


def test_a_slip_in_an_interaction_is_not_taken_for_a_curve(df):
    assert refusal(df, "y ~ x * yaer").endswith("Did you mean 'year'?")


def test_only_a_typing_slip_is_offered():
    ours = ["gaussian", "binomial", "start", "logit", "glm", "ols", "hc3", "aic", "x1", "wage", "-1"]
    for other in ["igaussian", "normal", "strata", "ologit", "lm", "gls", "glmm", "hc4", "aicc", "x2", "lwage", 1]:
        assert did_you_mean(other, ours) == ""
    for slip, meant in [("gausian", 0), ("binomail", 1), ("stert", 2), ("logitt", 3), ("lgm", 4), ("X_1", 8)]:
        assert repr(ours[meant]) in did_you_mean(slip, ours)
    assert choose("family", "Inverse.Gaussian", ["gaussian", "inverse_gaussian"]) == "inverse_gaussian"


@pytest.mark.parametrize(
    "name",
    "Intercept _cons log exp np C I L Q sd pi TRUE max class lambda in None weights offset index 年份 ﬁrm µ".split(),  # noqa: SIM905
)
def test_a_columns_name_does_not_matter(df, name):
    formula = "y ~ `{0}` + log(`{0}`) + center(`{0}`):C(k) + I(`{0}` > 2)"
    renamed = df.rename(columns={"x": name})
    fit = renamed.regress(formula.format(name), weights=name, subset="z < 2")
    expected = df.regress(formula.format("x"), weights="x", subset="z < 2")
    np.testing.assert_allclose(fit.params, expected.params)
    assert renamed.regress(f"y ~ 0 + `{name}` + z").fvalue == pytest.approx(df.regress("y ~ 0 + x + z").fvalue)
    np.testing.assert_allclose(fit.predict(renamed.head()), expected.predict(df.head()))
    np.testing.assert_allclose(renamed.regress(f"y ~ `{name}`").margins().estimate, df.regress("y ~ x").params["x"])


def test_a_column_named_like_a_term_is_not_taken_for_it(df):
    frame = df.assign(**{"log(x)": df.z})
    assert "Q('log(x)')" in refusal(frame, "y ~ log(x) + `log(x)`:k")


def outlier(v):
    return 1.0 * (v > v.mean() + 4 * v.std())


def winsorised(v):
    return v.clip(upper=v.quantile(0.9995))


def trimmed(v):
    return v.where(v < v.max())


def repeated(v):
    return 1.0 * v.duplicated(keep=False)


@pytest.mark.parametrize("function", ["outlier", "winsorised", "trimmed", "repeated"])
def test_a_function_that_looks_across_rows_is_found_though_few_rows_show_it(function):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 2)), columns=["x", "y"])
    frame.loc[[17, 1234, 3333, 4001], "x"] = [9, 9, np.nan, 12]
    with pytest.raises(gk.FormulaError, match="depends on the other rows"):
        frame.regress(f"y ~ {function}(x)").predict(frame.head())


def test_a_function_that_looks_across_rows_is_found_where_each_partition_has_one_value(df):
    def share(v):
        return v / v.max()

    frame = dd.from_pandas(df.assign(wave=np.arange(60) // 20 + 1), 3)
    with pytest.raises(gk.FormulaError, match="depends on the other rows"):
        gk.ols("y ~ 0 + share(wave)", frame)


@pytest.mark.parametrize("empty", [False, True])
def test_a_vectorised_function_takes_a_partition_with_no_values(df, empty):
    root, size = np.vectorize(math.sqrt), np.vectorize(lambda v: "big" if v > 3 else "small")  # noqa: F841
    frame = dd.from_pandas(df.assign(x=df.x.where(df.index >= 20)), 3)
    frame = frame.dropna(subset="x") if empty else frame
    fit, expected = (gk.ols("y ~ root(x) + size(x)", data) for data in (frame, frame.compute()))
    pd.testing.assert_series_equal(fit.params, expected.params)
    np.testing.assert_allclose(fit.predict(frame).compute().dropna(), expected.fittedvalues.dropna())


@pytest.mark.parametrize(
    "term",
    [
        "te(cr(x, 110), cr(z, 110))",
        "te(cr(x, df=30), cc(z, df=30), bs(y, df=30), constraints='center')",
        "poly(x, 150):bs(z, knots=np.linspace(-1, 1, 150))",
        "bs(x, knots=np.linspace(-1, 1, 5000))",
    ],
)
def test_an_oversized_basis_is_refused_before_it_is_made(term):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 3)), columns=list("xyz"))
    tracemalloc.start()
    try:
        assert "the limit is" in refusal(frame, f"y ~ {term}")
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("term", "short"),
    [("I(id == 1000000000000000003)", "I(k == 3)"), ("I(id % 2)", "I(k % 2)"), ("I(id - 10^18)", "k")],
)
def test_long_ids_are_not_rounded_in_a_term(df, term, short):
    frame = df.assign(id=df.k + 10**18)
    np.testing.assert_allclose(frame.regress(f"y ~ {term}").params, frame.regress(f"y ~ {short}").params)


def test_the_codes_of_a_categorical_come_from_all_partitions(df):
    frame = dd.from_pandas(df.sort_values("g", ignore_index=True), 3).astype({"g": "category"})
    pd.testing.assert_series_equal(*(gk.ols("y ~ g.cat.codes", data).params for data in (frame, frame.compute())))
