"""The same script gives the same figures under statsmodels and under glmkit."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as theirs

import glmkit as gk
from glmkit import smf

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels")
F, L = sm.families, sm.families.links


def generated(size=300):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, size))
    mean, chance = np.exp(0.8 + 0.3 * x), 1 / (1 + np.exp(-0.7 * x))
    columns = {
        "y": 1 + x + random.normal(size=size) * np.exp(z / 3),
        "event": random.binomial(1, chance),
        "hits": (hits := random.binomial(6, chance)),
        "misses": 6 - hits + random.integers(0, 3, size),
        "count": random.poisson(mean * random.gamma(2, 0.5, size)),
        "size": random.gamma(6, mean / 6),
        "choice": np.digitize(x + random.logistic(size=size), [-1, 0.3]),
        "g": random.choice(list("abc"), size),
        "firm": random.integers(0, 25, size),
        "year": random.integers(0, 60, size),
        "w": random.uniform(0.5, 2, size),
        "n": random.integers(1, 4, size),
    }
    return pd.DataFrame({"x": x, "z": z, **columns}, index=np.arange(size) * 2 + 5)


DATA = generated()
HOLES = DATA.assign(y=DATA.y.mask(DATA.z > 1), count=DATA["count"].mask(DATA.z > 1))
MODELS = {
    "ols": ("ols", "y", {}),
    "wls": ("wls", "y", {"weights": DATA.w}),
    "logit": ("logit", "event", {}),
    "probit": ("probit", "event", {"offset": DATA.z / 5}),
    "poisson": ("poisson", "count", {"exposure": DATA.w}),
    "negativebinomial": ("negativebinomial", "count", {"offset": DATA.z / 5}),
    "mnlogit": ("mnlogit", "choice", {}),
    "gaussian": ("glm", "y", {}),
    "gamma": ("glm", "size", {"family": F.Gamma(L.Log()), "var_weights": DATA.w}),
    "cloglog": ("glm", "event", {"family": F.Binomial(L.CLogLog())}),
    "two columns": ("glm", "hits + misses", {"family": F.Binomial()}),
    "fixed alpha": ("glm", "count", {"family": F.NegativeBinomial(alpha=0.4), "exposure": DATA.w}),
}
COVARIANCES = [
    ("nonrobust", None),
    *((f"HC{i}", None) for i in range(4)),
    ("HAC", {"maxlags": 3}),
    ("HAC", {"maxlags": 3, "use_correction": True}),
    ("cluster", {"groups": DATA.firm}),
    ("cluster", {"groups": DATA.firm, "use_correction": False}),
    ("cluster", {"groups": DATA[["firm", "year"]].to_numpy()}),
]


def both(name, formula, data=DATA, stated=None, **fitting):
    """statsmodels is told to search until it has the digits that are compared."""
    search = {"glm": {"tol": 1e-13}, "ols": {}, "wls": {}}.get(name, {"disp": 0})
    if name == "negativebinomial":
        search |= {"gtol": 1e-10, "maxiter": 500}
    return [getattr(api, name)(formula, data, **(stated or {})).fit(**search, **fitting) for api in (smf, theirs)]


def assert_same(ours, expected, names=("params", "bse", "tvalues", "pvalues")):
    for name in names:
        found, wanted = getattr(ours, name), getattr(expected, name)
        np.testing.assert_allclose(found, wanted, rtol=2e-5, atol=1e-8, err_msg=name)
        assert [list(axis) for axis in getattr(found, "axes", [])] == [list(a) for a in getattr(wanted, "axes", [])]


@pytest.mark.parametrize(("cov_type", "cov_kwds"), COVARIANCES)
@pytest.mark.parametrize("model", MODELS)
def test_every_model_under_every_covariance(model, cov_type, cov_kwds):
    name, response, stated = MODELS[model]
    ours, expected = both(name, f"{response} ~ x + C(g)", stated=stated, cov_type=cov_type, cov_kwds=cov_kwds)
    assert_same(ours, expected)
    np.testing.assert_allclose(ours.conf_int(0.1), expected.conf_int(0.1), rtol=1e-5, atol=1e-6)
    if name in ("ols", "wls"):
        assert_same(ours, expected, ["fvalue", "f_pvalue", "rsquared", "rsquared_adj", "aic", "bic", "df_resid"])


@pytest.mark.parametrize("model", MODELS)
def test_fitted_values_and_predictions(model):
    name, response, stated = MODELS[model]
    ours, expected = both(name, f"{response} ~ x + C(g)", stated=stated)
    new = DATA[["x", "g"]].head(4)
    fixed = {role: stated[role].head(4) for role in stated.keys() & {"offset", "exposure"}}
    fitted = expected.predict(which="linear") if name == "mnlogit" else expected.fittedvalues
    np.testing.assert_allclose(ours.fittedvalues, fitted, atol=1e-6)
    for call in (lambda fit: fit.predict(), lambda fit: fit.predict(new), lambda fit: fit.predict(new, **fixed)):
        np.testing.assert_allclose(call(ours), call(expected), rtol=1e-6)
    assert str(pickle.loads(pickle.dumps(ours)).summary()) == repr(ours)


@pytest.mark.parametrize(
    ("response", "stated", "fitting"),
    [
        ("size", {"family": F.Gamma()}, {}),
        ("size", {"family": F.InverseGaussian(L.Log())}, {}),
        ("size", {"family": F.Tweedie(L.Power(0.5), 2)}, {"use_t": True}),
        ("size", {"family": F.Gamma(L.Log())}, {"method": "newton"}),
        ("size", {"family": F.Gamma(L.Log()), "freq_weights": DATA.n}, {}),
        ("count", {"family": F.Tweedie(var_power=1.5)}, {}),
        ("count", {"family": F.Poisson()}, {"scale": "X2"}),
        ("count", {"family": F.Poisson()}, {"scale": "dev"}),
        ("count", {"family": F.Poisson()}, {"scale": 2.0, "cov_type": "HC0"}),
        ("count", {"family": F.Poisson(), "freq_weights": DATA.n - 1}, {}),
        ("count", {"family": F.Poisson(), "freq_weights": DATA.n}, {"cov_type": "HC0"}),
        ("hits + misses", {"family": F.Binomial(L.Probit())}, {"scale": "dev"}),
        ("I(hits / 6)", {"family": F.Binomial(), "var_weights": 6 * np.ones(len(DATA))}, {}),
        ("I(event == 1)", {"family": F.Binomial(L.Cauchy())}, {}),
    ],
)
def test_families_weights_and_scales(response, stated, fitting):
    assert_same(*both("glm", f"{response} ~ x + z", stated=stated, **fitting))


def test_dropped_rows_stay_out_of_residuals_and_clusters():
    groups = HOLES.firm[HOLES.y.notna()]
    fits = both("ols", "y ~ x", HOLES, cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    assert_same(*fits, ["params", "bse", "pvalues", "resid", "fittedvalues", "nobs"])
    assert_same(*both("poisson", "count ~ x", HOLES, {"exposure": HOLES.w}))


@pytest.mark.parametrize("term", ["standardize(z)", "bs(z, df=4)", "I(z - z.mean())"])
def test_transforms_learn_from_all_rows_as_in_patsy(term):
    assert_same(*both("ols", f"y ~ {term}", HOLES))


def test_a_subset_and_the_scope_where_the_model_was_stated():
    def stated(api):
        power = 3  # noqa: F841
        return api.ols("y ~ I(x ** power)", data=DATA, subset=DATA.z > 0)

    assert_same(stated(smf).fit(), stated(theirs).fit())


def test_comparisons_of_nested_fits():
    for name in ("compare_f_test", "compare_lr_test"):
        pairs = zip(both("ols", "y ~ x + z + g"), both("ols", "y ~ x"), strict=True)
        np.testing.assert_allclose(*(getattr(big, name)(small) for big, small in pairs))


def test_glmkits_own_tools_take_the_result():
    small, big = (smf.ols(formula, DATA).fit() for formula in ("y ~ x", "y ~ x + z"))
    assert str(gk.table([small, big])) == str(gk.table([small.result, big.result]))
    assert gk.lrtest(small, big).statistic == pytest.approx(2 * (big.llf - small.llf))
    assert big.test("z = 0").p_value == pytest.approx(big.pvalues["z"])


@pytest.mark.parametrize(
    ("call", "way"),
    [
        (lambda: smf.phreg, "gk.models"),
        (lambda: smf.ols("y ~ x", DATA, hasconst=True), "gk.ols"),
        (lambda: smf.ols("y ~ x", DATA).fit(cov_type="hac-panel"), "panel="),
        (lambda: smf.ols("y ~ x", DATA).fit(cov_type="HAC", cov_kwds={"maxlags": 2, "kernel": "uniform"}), "vce="),
        (lambda: smf.ols("y ~ x", DATA).fit(cov_type="cluster"), "groups"),
        (lambda: smf.ols("y ~ x", DATA).fit_regularized(alpha=1), "gk.ridge"),
        (lambda: smf.ols("y ~ x + I(2 * x)", DATA).fit(), "gk.ols"),
        (lambda: smf.ols("y ~ x", HOLES, missing="none").fit(), "missing='drop'"),
        (lambda: smf.wls("y ~ x", DATA, weights=DATA.n - 1), "weights="),
        (lambda: smf.glm("y ~ x", DATA, family=F.Poisson), "instance"),
        (lambda: smf.glm("hits + misses ~ x", DATA, family=F.Binomial()).fit(scale="X2"), "quasibinomial"),
        (lambda: smf.negativebinomial("count ~ x", DATA, loglike_method="nb1"), "gk.nbreg"),
        (lambda: smf.logit("event ~ x + g", DATA).fit().get_margeff(), "margins"),
        (lambda: smf.mnlogit("choice ~ x", DATA).fit().get_prediction(), "interval="),
        (lambda: smf.ols("y ~ x", DATA).fit().outlier_test, "outlier_test has no translation"),
        (lambda: smf.ols("y ~ x", DATA).fit().model.data, "data has no translation"),
        (lambda: smf.ols("y ~ x", DATA).fit().cov_params(scale=2), "scale"),
        (lambda: smf.ols("y ~ x + g", DATA).fit().f_test("g"), r"use test\(\)"),
        (lambda: smf.glm("count ~ x", DATA, freq_weights=DATA.n - 1).fit().predict(), "freq_weights is 0"),
    ],
)
def test_what_has_no_translation_names_glmkits_way(call, way):
    with pytest.raises(gk.GlmkitError, match=way):
        call()


def test_it_loads_on_demand_and_without_statsmodels():
    absent = "assert {!r} not in sys.modules".format
    code = f"import sys, glmkit; {absent('glmkit.smf')}; glmkit.smf.ols; {absent('statsmodels')}"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
