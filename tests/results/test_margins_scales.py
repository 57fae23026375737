"""Elasticities, margins over groups and tests between margins, against differences of predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import glmkit as gk

RANDOM = np.random.default_rng(3)
DATA = pd.DataFrame({"x": RANDOM.uniform(1, 5, 300), "z": RANDOM.normal(2, 1, 300), "w": RANDOM.integers(1, 4, 300)})
DATA["g"], DATA["h"] = RANDOM.choice(list("abc"), 300), RANDOM.integers(1, 3, 300)
DATA["y"] = RANDOM.poisson(np.exp(1 + 0.2 * DATA.x + 0.3 * (DATA.g == "b")))
DATA["d"], DATA["k"] = (DATA.y > 5) * 1, np.digitize(DATA.y, [4, 7])
LOGIT = gk.logit("d ~ x * g + z", DATA)


@pytest.mark.parametrize("scale", ["eyex", "eydx", "dyex"])
def test_scales_are_statsmodels(scale):
    theirs = smf.logit("d ~ x + z", DATA).fit(disp=0).get_margeff(method=scale)
    ours = gk.logit("d ~ x + z", DATA).margins(scale=scale)
    assert [*ours.estimate, *ours.std_error] == approx([*theirs.margeff, *theirs.margeff_se])


@pytest.mark.parametrize("scale", ["eyex", "eydx", "dyex"])
@pytest.mark.parametrize(
    ("formula", "model"),
    [
        ("y ~ x + z", "ols"),
        ("y ~ log(x) * z + g", "ols"),
        ("y ~ x + I(x ** 2) + g", "poisson"),
        ("k ~ x + z", "mlogit"),
        ("k ~ x * z", "mlogit"),
        ("y ~ {a} * exp({b} * x)", "nls"),
    ],
)
def test_scales_are_differences_of_predictions(formula, model, scale):
    fit = DATA.regress(formula, model, weights="w", weight_type="frequency")
    step = 1e-5 * (DATA.x if scale.endswith("ex") else 1)
    above, below = (fit.predict(DATA.assign(x=DATA.x + sign * step)).to_numpy() for sign in (1, -1))
    change = np.log(above / below) if scale.startswith("ey") else above - below
    expected = np.atleast_1d(np.average(change, axis=0, weights=DATA.w)) / 2e-5
    assert fit.margins(variables="x", scale=scale).estimate.to_numpy() == approx(expected)


def test_the_elasticity_of_a_log_link_is_a_coefficient():
    fit = gk.poisson("y ~ log(x) + g", DATA)
    elasticity, semi = fit.margins(scale="eyex"), fit.margins(scale="eydx")
    assert elasticity.index.tolist() == ["x"] and "in g" in elasticity.notes[0]
    assert elasticity.loc["x"].tolist() == approx(fit.tidy().loc["log(x)"].tolist())
    assert semi.loc["g[T.b]"].tolist() == approx(fit.tidy().loc["g[T.b]"].tolist())
    with pytest.raises(gk.GlmkitError, match="eydx"):
        fit.margins(variables="g", scale="eyex")


def test_an_elasticity_says_when_it_may_mislead():
    assert "not positive" in gk.ols("I(y - 5) ~ x", DATA).margins(scale="eyex").notes[0]
    assert "dyex" in gk.ols("log(y + 1) ~ x", DATA).margins(scale="eyex").notes[0]


def test_over_averages_within_the_rows_of_each_level():
    data = DATA.assign(z=DATA.z.where(DATA.index % 7 > 0), g=pd.Categorical(DATA.g, list("cab")))
    fit = gk.logit("d ~ x + g + z", data)
    slopes = fit.params["x"] * fit.fittedvalues * (1 - fit.fittedvalues)
    assert fit.margins(over="g").estimate.xs("x", level="term").to_dict() == approx(
        slopes.groupby(data.g).mean().to_dict()
    )
    means, expected = fit.means(over=["g", data.h[::-1]]), fit.fittedvalues.groupby([data.g, data.h]).mean()
    assert means.index.tolist() == expected.index.tolist() and means.estimate.tolist() == approx(expected.tolist())
    own = data[fit.sample].query("g == 'a'")
    at_means = fit.predict({"g": ["a"], "x": [own.x.mean()], "z": [own.z.mean()]}).iloc[0]
    assert fit.means(at="means", over="g").estimate["a"] == approx(at_means)
    assert fit.means(by="g", over="g").index.names == ["over g", "g"]
    with pytest.raises(gk.GlmkitError, match=r"over=df\['h'\]"):
        fit.margins(over="h")


def test_over_on_partitions():
    partitioned = pytest.importorskip("dask.dataframe").from_pandas(DATA.sort_values("g", ignore_index=True), 3)
    ours, theirs = (fit.margins(over="g", scale="eydx") for fit in [gk.logit("d ~ x * g + z", partitioned), LOGIT])
    pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize("options", [{}, {"cluster": "w + h"}, {"vce": "hc3"}])
def test_tests_between_margins_are_those_of_the_coefficients(options):
    fit = gk.ols("y ~ x * g + C(h)", DATA, **options)
    slopes = fit.margins(over="g")
    for text in ["[a]x = [b]x", "g[a]:x = g[b]:x"]:
        assert slopes.test(text).p_value == approx(fit.test("x:g[T.b]").p_value)
    for text in ["1.h = 2.h", "h[1] = h[2]"]:
        assert fit.means(by="h").test(text).statistic == approx(fit.test("h").statistic)
    assert np.diag(slopes.cov_params()) == approx(slopes.std_error.to_numpy() ** 2)


def test_a_joint_test_of_means_and_their_covariance():
    fit = gk.ols("y ~ x + g", DATA)
    means = pickle.loads(pickle.dumps(fit.means(by="g")))
    assert means.test("a = b = c").statistic == approx(fit.test("g").statistic)
    assert fit.margins().test("g").statistic == approx(fit.test("g").statistic)
    assert fit.contrasts("g").test("`b - a`, `c - a`, `c - b`").df == 2
    slopes = ["x", "g[T.b]", "g[T.c]"]
    assert fit.margins().cov_params().to_numpy() == approx(fit.cov_params().loc[slopes, slopes].to_numpy())


def test_what_the_model_makes_equal_is_not_tested():
    fit = gk.ols("y ~ x + g", DATA)
    assert fit.means(at={"x": [1, 2, 4]}).test("x[1] = x[2] = x[4]").df == 1
    with pytest.raises(gk.GlmkitError, match="makes these margins equal"):
        fit.margins(over="g").test("[a]x = [b]x")


def test_margins_carry_their_count_and_notes():
    margins = LOGIT.margins()
    assert margins.nobs == margins.loc[["x"]].attrs["nobs"] == 300 and "discrete change" in margins.notes[0]
    assert "300" in repr(gk.table([margins]))


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: LOGIT.margins(dydx="x"), "variables='x'"),
        (lambda: LOGIT.margins(eyex="x"), "scale='eyex'"),
        (lambda: LOGIT.margins(atmeans=True), "at='means'"),
        (lambda: LOGIT.contrasts("g", mcompare="tukey"), "adjust='tukey'"),
        (lambda: LOGIT.anova(typ=3), "kind=1, 2 or 3"),
        (lambda: LOGIT.tidy(exponentiate=True), "eform=True"),
        (lambda: LOGIT.margins().test("x", joint=True), "takes its equations"),
        (lambda: LOGIT.summary().to_frame(digits=2), "digits"),
        (lambda: LOGIT.margins().to_latex(booktabs=True), "booktabs"),
        (lambda: gk.table([LOGIT], exponentiate=True), "eform=True"),
        (lambda: gk.load("a", trusted=True), "path="),
    ],
)
def test_other_spellings_are_shown_ours(call, advice):
    with pytest.raises(gk.GlmkitError, match=advice):
        call()


@pytest.mark.parametrize("method", ["wald", "profile"])
def test_ratios_are_the_exponentials_with_the_same_tests(method):
    plain, ratios = LOGIT.tidy(), LOGIT.tidy(eform=True)
    assert ratios.std_error.tolist() == approx((np.exp(plain.estimate) * plain.std_error).tolist())
    assert ratios.p_value.equals(plain.p_value) and ratios.upper.equals(np.exp(plain.upper))
    assert LOGIT.conf_int(method=method, eform=True).equals(np.exp(LOGIT.conf_int(method=method)))


def test_ratios_by_group_and_of_a_function():
    grouped = DATA.groupby("g").regress("d ~ x")
    assert grouped.tidy(eform=True).estimate.tolist() == approx(np.exp(grouped.estimate).tolist())
    assert grouped.tidy().g.tolist() == grouped.g.tolist()
    assert LOGIT.nlcom("x * z", eform=True).upper == approx(np.exp(LOGIT.nlcom("x * z").upper))


def test_a_large_ratio_is_explained_as_a_multiple():
    data = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [10, 10, 1, 106]})
    for formula, words in [("y ~ x", "106 times the odds"), ("y ~ I(1 - x)", "0.00943 times the odds")]:
        assert words in gk.logit(formula, data, weights="n", weight_type="frequency").explain()
    assert "e+" not in gk.ols("I(y * 1e7) ~ x", DATA).explain()
