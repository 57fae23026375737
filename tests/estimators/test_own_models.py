"""A model of the user's own, taken from its page in the docs."""

import re
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.discrete.truncated_model import TruncatedLFPoisson

import glmkit as gk

VISITS, FORMULA = gk.datasets.load("visits"), "visits ~ diseases + health"
SEEN = VISITS[VISITS.visits > 0]
ENGEL, FOOD = gk.datasets.load("engel").eval("food = food / 1000"), "food ~ log(income)"
# From survival 3.8.12 in R: survreg(Surv(food, food < 1) ~ log(income)). Its scale is 1 / shape.
SHAPE = 1 / 0.12067974137
SURVREG_ERRORS = {
    "oim": [0.137435214239, 0.020398157908, 0.051786828442 * SHAPE],
    "hc0": [0.155491075450, 0.023349133248, 0.054376014350 * SHAPE],
}


@pytest.fixture(autouse=True)
def documented(own_registry):
    page = (Path(__file__).parents[2] / "docs" / "own-models.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec("".join(block for block in blocks if "@gk.register" in block), {"__name__": "__main__"})


@pytest.mark.parametrize(("vce", "theirs"), [("oim", "nonrobust"), ("hc0", "HC0")])
def test_the_documented_model_is_statsmodels(vce, theirs):
    fit = SEEN.regress.tpoisson(FORMULA, vce=vce)
    peer = TruncatedLFPoisson.from_formula(FORMULA, SEEN).fit(method="newton", disp=0, cov_type=theirs)
    assert_allclose(fit.params, peer.params, rtol=1e-7)
    # statsmodels differences this likelihood numerically.
    assert_allclose(fit.bse, peer.bse, rtol=1e-4)
    assert fit.llf == pytest.approx(peer.llf)


def test_it_gets_what_follows_a_fit(tmp_path):
    fit = SEEN.regress.tpoisson(FORMULA)
    assert fit.margins().estimate["diseases"] == pytest.approx(fit.params["diseases"] * fit.predict().mean())
    assert fit.test("diseases").statistic == pytest.approx(fit.tvalues["diseases"] ** 2)
    assert gk.lrtest(SEEN.regress.tpoisson("visits ~ diseases"), fit).df == 3
    assert "%" in str(fit.explain())
    fit.save(tmp_path / "model.json")
    assert (
        repr(gk.load(tmp_path / "model.json")) == repr(fit) == repr(dd.from_pandas(SEEN, 3).regress.tpoisson(FORMULA))
    )


def test_a_row_outside_its_range_is_named():
    with pytest.raises(gk.DataError, match=r"visits is not finite at the start in \d+ rows \(first at index 0\)"):
        VISITS.regress.tpoisson(FORMULA)


def test_censored_exponential_times_are_a_poisson_with_exposure(mixed):
    def likelihood(eta, y, failed):
        return failed * eta - y * np.exp(eta), failed - y * np.exp(eta), y * np.exp(eta)

    @gk.register
    def hazard(call, failed):
        return gk.maximum_likelihood(call, likelihood, title="Hazard", link="log", columns={"failed": failed})

    fit, expected = hazard("x ~ z + g", mixed, failed="b"), mixed.regress.poisson("b ~ z + g", exposure="x")
    assert_allclose(fit.tidy(), expected.tidy(), rtol=1e-8)
    assert_allclose(fit.predict(mixed[["z", "g"]]), expected.predict() / mixed.x)
    with pytest.raises(gk.ConvergenceError):
        hazard("x ~ z + b", mixed, failed="b")


def weibull(df=ENGEL, **options):
    return df.regress.weibull(FOOD, failed="food < 1", **options)


@pytest.mark.parametrize("vce", SURVREG_ERRORS)
def test_the_documented_weibull_is_survregs(vce):
    fit = weibull(vce=vce)
    assert_allclose([*fit.params, fit.shape, fit.llf], [-6.88620276013, 0.94418217681, SHAPE, 237.9402569], rtol=1e-9)
    assert_allclose([*fit.bse, fit.shape_se], SURVREG_ERRORS[vce], rtol=1e-8)
    assert fit.aic == pytest.approx(2 * 3 - 2 * fit.llf)
    assert fit.test("shape = 1").statistic == pytest.approx(((SHAPE - 1) / SURVREG_ERRORS[vce][2]) ** 2)


def test_its_intervals_are_on_the_scales_of_the_link_and_of_the_log():
    fit, sides = weibull(), np.array([0, -1.959963984540054, 1.959963984540054])
    predicted = fit.predict({"income": [1000]}, interval="confidence").iloc[0]
    # predict(type = "lp", se.fit = TRUE)
    assert_allclose(predicted.iloc[[0, -2, -1]], np.exp(-0.3640233439835 + 0.0092785126941 * sides), rtol=1e-9)
    row = next(line for line in str(fit).splitlines() if line.split()[:1] == ["/shape"])
    assert_allclose(np.array(row.split()[-2:], float), SHAPE * np.exp(0.051786828442 * sides[1:]), rtol=1e-6)


def test_with_the_shape_fixed_its_influence_is_that_of_a_poisson_with_exposure():
    design = sm.add_constant(np.log(ENGEL.income))
    peer = sm.GLM(1.0 * (ENGEL.food < 1), design, sm.families.Poisson(), exposure=ENGEL.food**SHAPE).fit(tol=1e-12)
    ours, theirs = weibull().influence(), peer.get_influence()
    assert_allclose(ours.leverage, theirs.hat_matrix_diag, rtol=1e-6)
    assert_allclose(ours.cooks_d, theirs.cooks_distance[0], rtol=1e-6)


def test_an_ancillary_parameter_survives_saving_and_dask(tmp_path):
    fit = weibull()
    fit.save(tmp_path / "model.json")
    for other in (gk.load(tmp_path / "model.json"), weibull(dd.from_pandas(ENGEL, 3))):
        assert repr(other) == repr(fit)
        assert other.test("shape = 8").statistic == pytest.approx(fit.test("shape = 8").statistic)
        assert_allclose(other.predict(ENGEL.head()), fit.predict().head())


def test_the_bootstrap_of_an_ancillary_parameter_is_near_the_sandwich():
    assert weibull(vce="bootstrap", reps=100).shape_se == pytest.approx(SURVREG_ERRORS["hc0"][2], rel=0.25)


def test_two_ancillary_parameters_on_different_scales_give_least_squares(mixed):
    def likelihood(eta, y, slope, variance, z_column):
        e = y - eta - slope * z_column
        first = [1 / variance, z_column / variance, e / variance**2]
        last = [first[2], first[2] * z_column, e**2 / variance**3 - 0.5 / variance**2]
        score = [e / variance, e * z_column / variance, (e**2 / variance - 1) / (2 * variance)]
        value = -(np.log(2 * np.pi * variance) + e**2 / variance) / 2
        return value, score, [first, [entry * z_column for entry in first], last]

    @gk.register
    def normal(call):
        ancillary = {"slope": "identity", "variance": "log"}
        return gk.maximum_likelihood(call, likelihood, title="Normal", columns={"z_column": "z"}, ancillary=ancillary)

    fit, expected = normal("y ~ x", mixed), gk.ols("y ~ x + z", mixed)
    assert_allclose([*fit.params, fit.slope, fit.llf], [*expected.params, expected.llf])
    assert fit.variance == pytest.approx(expected.ssr / expected.nobs)
    assert fit.slope_se == pytest.approx(expected.bse["z"] * np.sqrt(expected.df_resid / expected.nobs))
