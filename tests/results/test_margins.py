"""Margins against derivatives by hand and against predictions from statsmodels."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import glmkit as gk


def generated(size=300):
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.uniform(1, 5, size), "z": random.normal(size=size)})
    data["g"], data["w"] = random.choice(list("abc"), size), random.integers(1, 4, size)
    data["income"] = random.lognormal(9, 2, size) * (random.random(size) > 0.2)
    data["day"] = pd.date_range("2020-01-01", periods=size)
    data["y"] = 2 + np.abs(data.x - 3) + 0.3 * data.z * data.x + (data.g == "b") + random.normal(0, 0.3, size)
    return data.set_axis(random.integers(0, 50, size))


DATA = generated()


def peer_average(peer, *changes):
    """The first frame's average design less any second one's, as a combination of statsmodels' coefficients."""
    design = patsy.dmatrices(peer.model.formula, DATA)[1].design_info
    designs = [patsy.dmatrix(design, DATA.assign(**change)) for change in changes]
    found = peer.t_test(np.mean(designs[0] - sum(designs[1:]), axis=0))
    return np.array([found.effect.item(), found.sd.item()])


def figures(frame, label):
    return frame.loc[label, ["estimate", "std_error"]].to_numpy(float)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x + z + g",
        "y ~ x * z * g + I(x ** 2)",
        "y ~ np.log(x):z + C(g, Sum)",
        "y ~ cr(x, df=4, constraints='center') * g + z",
    ],
)
def test_margins_and_means_go_through_every_term(formula):
    fit, peer = gk.ols(formula, DATA, vce="hc1"), smf.ols(formula, DATA).fit(cov_type="HC1")
    margins = fit.margins()
    slope = peer_average(peer, {"x": DATA.x + 1e-5}, {"x": DATA.x - 1e-5}) / 2e-5
    assert figures(margins, "x") == approx(slope, rel=1e-5)
    (level,) = [label for label in margins.index if label.endswith("[T.c]")]
    assert figures(margins, level) == approx(peer_average(peer, {"g": "c"}, {"g": "a"}))
    assert figures(fit.means("g", {"x": [2, 4]}), ("b", 4)) == approx(peer_average(peer, {"g": "b", "x": 4}))
    assert len(margins) == 4


def test_at_sets_where_the_slope_is_taken():
    fit = gk.ols("y ~ x + I(x ** 2) + x:z", DATA)
    found, expected = fit.margins({"x": [2, 4], "z": 1}), fit.lincom("x + 8 * I(x ** 2) + x:z")
    assert figures(found, (4, "x")) == approx([expected.estimate, expected.std_error], rel=1e-8)


def test_the_step_suits_each_row_of_a_skewed_column():
    fit = gk.ols("y ~ np.log1p(income)", DATA)
    assert fit.margins().loc["income", "estimate"] == approx(fit.params.iloc[1] * np.mean(1 / (1 + DATA.income)))


def test_frequency_weights_are_repeated_rows():
    weighted = gk.ols("y ~ x * g + I(x ** 2)", DATA, weights="w", weight_type="frequency")
    repeated = gk.ols(weighted.formula, DATA.iloc[np.repeat(np.arange(len(DATA)), DATA.w)])
    assert weighted.margins().to_numpy() == approx(repeated.margins().to_numpy(), abs=1e-8)


def test_only_the_rows_of_the_fit_are_averaged():
    data = DATA.assign(z=DATA.z.where(DATA.x < 4))
    found = gk.ols("y ~ x * z", data, subset="g != 'a'").margins()
    assert found.to_numpy() == approx(gk.ols("y ~ x * z", DATA.query("x < 4 and g != 'a'")).margins().to_numpy())


def test_a_date_counts_in_days_and_a_lag_is_a_variable_of_its_own():
    fit = gk.ols("y ~ day + x + L(x)", DATA)
    assert fit.margins({"day": "2020-02-01"})["estimate"].to_dict() == approx(fit.params.iloc[1:].to_dict())


def test_what_the_data_cannot_say_is_missing():
    data = DATA.assign(twice=2 * DATA.x, h=DATA.z > 0).query("g != 'c' or h")
    found = gk.ols("y ~ x + I(twice + 1) + g * h + sqrt(income)", data).margins()["estimate"]
    assert set(found.dropna().index) == {"x", "g[T.b]"}


def test_a_curve_has_the_margins_of_its_derivative():
    fit = gk.nls("y ~ {a} * exp({b} * x)", DATA)
    (a, b), x = fit.params, DATA.x
    gradient = np.array([np.mean(b * np.exp(b * x)), np.mean(a * (1 + b * x) * np.exp(b * x))])
    assert figures(fit.margins(), "x") == approx([a * gradient[0], np.sqrt(gradient @ fit.cov_params() @ gradient)])


@pytest.mark.parametrize("options", [{"at": 3}, {"breaks": 1}])
def test_a_row_on_a_knot_takes_the_slope_on_its_left(options):
    data = DATA.assign(x=DATA.x.round())
    data.loc[data.x == 3, "y"] -= 1
    fit = gk.piecewise("y ~ x", data, continuous=True, **options)
    expected = fit.lincom(f"x + {np.mean(data.x > 3)} * x:change1")
    assert fit.breakpoints == approx([3])
    assert figures(fit.margins(), "x") == approx([expected.estimate, expected.std_error])


def test_a_jump_is_no_part_of_the_slope():
    fit = gk.piecewise("y ~ x", DATA)
    assert fit.margins().loc["x", "estimate"] == approx(np.average(fit.segments["x"], weights=fit.segments["nobs"]))


@pytest.mark.parametrize("model", ["ridge", "pcr"])
def test_a_shrunken_fit_has_margins_without_errors(model):
    fit = gk.regress("y ~ x * z", DATA, model)
    assert fit.margins().loc["x", "estimate"] == approx(fit.params["x"] + fit.params["x:z"] * DATA.z.mean())
    assert fit.means()["std_error"].isna().all()
    with pytest.raises(gk.GlmkitError, match="needs standard errors"):
        fit.test("x")


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ({"xx": 1}, "Did you mean 'x'"),
        ({"x": 0}, "undefined"),
        ({"g": "d"}, "levels"),
        ({"x": []}, "from 1"),
        (3, "by column"),
    ],
)
def test_a_bad_setting_is_refused(at, message):
    with pytest.raises(gk.GlmkitError, match=message):
        gk.ols("y ~ log(x) + g", DATA).margins(at)


def test_at_the_means_numbers_take_their_weighted_means_in_the_sample_and_factors_stay():
    fit = gk.glm("y ~ x * z + g + day", DATA, family="gaussian", link="log", weights="w", subset="x > 2")
    used = DATA[DATA.x > 2]
    at = {name: np.average(used[name], weights=used.w) for name in ("x", "z")}
    np.testing.assert_allclose(fit.margins("means"), fit.margins(at), rtol=1e-6)
    np.testing.assert_allclose(fit.means("g", "means"), fit.means("g", at))
    factors = gk.ols("y ~ g", DATA)
    np.testing.assert_allclose(factors.margins("means"), factors.margins())


YEARS = DATA.assign(t=np.arange(300) % 21 - 10.0).eval("year = t + 2010").eval("event = t / 9 + z > 0")


@pytest.mark.parametrize(
    "terms",
    [
        "V + I(V^2) + I(V^3) + I(V^4)",
        "poly(V, 4, raw=True) + g",
        "(V + I(V * V) + V.pow(3)) * g",
        "V + V:I(V + 1) + I(V.astype(float) ** 3)",
    ],
)
@pytest.mark.parametrize(
    ("model", "response"), [("ols", "y"), ("logit", "event"), ("mlogit", "C(w)"), ("nbreg", "I(w ** 3)")]
)
def test_margins_do_not_depend_on_the_origin(model, response, terms):
    fits = (gk.regress(f"{response} ~ {terms.replace('V', name)}", YEARS, model) for name in ("year", "t"))
    raw, centred = (fit.margins()[["estimate", "std_error"]].to_numpy() for fit in fits)
    np.testing.assert_allclose(raw, centred, rtol=1e-5, atol=1e-7)


def own_function(x):
    return np.sin(x)


@pytest.mark.parametrize(
    "terms",
    [
        "poly(x, 3) * z",
        "bs(log(x), 5):g",
        "cc(x, 4, constraints='center')",
        "cr(x, 4, lower_bound=2, upper_bound=4)",
        "te(cr(x, 3), bs(x * z, 4), constraints='center')",
        "scale(x):I(z / x) + I(2 ** x)",
        "I(x * poly(x, 2))",
        "abs(x - 3) + np.minimum(x, z + 3) + np.where(x > 2, x ** 2, z)",
        "I(own_function(x) ** 2) + x.clip(2, 4)",
        "log(x):C(many)",
    ],
)
def test_an_exact_slope_is_the_limit_of_differences(terms):
    data = pd.concat([DATA] * 2).assign(many=np.arange(600) % 60)
    fit = gk.poisson(f"w ~ {terms}", data, exposure="x", offset="x / 9")
    above, below = (fit.predict(data.assign(x=data.x + step)).mean() for step in (1e-6, -1e-6))
    assert fit.margins(variables="x").estimate.item() == approx((above - below) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    "hinge", ["np.maximum(k - 3, 0)", "I((k - 3) * (k >= 3))", "np.where(k < 3, 0, k - 3)", "k.clip(3)"]
)
def test_a_row_on_a_kink_takes_the_slope_on_its_left_however_it_is_written(hinge):
    data = DATA.assign(k=DATA.x.round())
    fit = gk.ols(f"y ~ {hinge}", data)
    assert fit.margins().estimate.item() == approx(fit.params.iloc[1] * np.mean(data.k > 3))


def test_a_lagged_64_bit_id_is_not_rounded():
    rng = np.random.default_rng(0)
    small = pd.DataFrame({"id": rng.integers(0, 3, 60), "x": rng.normal(size=60), "y": rng.normal(size=60)})
    fits = [gk.ols("y ~ x * C(L(id))", df) for df in (small, small.assign(id=small["id"] + 2**62))]
    np.testing.assert_allclose(fits[1].margins(), fits[0].margins())
    np.testing.assert_allclose(fits[1].means("L(id)"), fits[0].means("L(id)"))
    np.testing.assert_allclose(
        fits[1].forecast({"x": [0, 1], "id": [2**62 + 1] * 2}), fits[0].forecast({"x": [0, 1], "id": [1, 1]})
    )
