"""The approximate prediction interval, and the equation of a logged response written back."""

import numpy as np
import pytest
from scipy import stats
from specimens import ENGEL

import glmkit as gk


def test_the_approximate_interval_is_the_estimate_plus_or_minus_z_sigma():
    fit, new = gk.ols("log(food) ~ income", ENGEL), {"income": [500, 9000]}
    ends = fit.predict(new).to_numpy()[:, None] + stats.norm.ppf([0.05, 0.95]) * fit.rmse
    for kind, expected in (("mean", ends), ("original", np.exp(ends))):
        band = fit.predict(new, kind, interval="prediction", approximate=True, level=0.9)
        np.testing.assert_allclose(band[["lower", "upper"]], expected)
    with pytest.raises(gk.GlmkitError, match="interval='prediction'"):
        fit.predict(new, interval="confidence", approximate=True)


@pytest.mark.parametrize(
    ("formula", "inverse"),
    [
        ("log(food) ~ income", np.exp),
        ("np.log(food) ~ log(income / 100) + I(1 / income - 1)", np.exp),
        ("log10(food) ~ log10(income) + log(income + 9) + poly(income, 2)", lambda logs: 10**logs),
        ("log1p(food) ~ 0 + log(income)", np.expm1),
    ],
)
def test_the_original_equation_is_the_inverse_of_the_fitted_log(formula, inverse):
    fit = gk.ols(formula, ENGEL)
    left, right = fit.equation(15, kind="original").split(" = ")
    values = eval(right, {"exp": np.exp, "log": np.log, "income": ENGEL.income})
    assert left == "food"
    np.testing.assert_allclose(values, inverse(fit.fittedvalues), rtol=1e-9)


def test_other_responses():
    exact = ENGEL.assign(food=2 * np.exp(-0.001 * ENGEL.income))
    assert gk.ols("log(food) ~ income", exact).equation(kind="original") == "food = 2 * exp(-0.001 * income)"
    linked = gk.glm("food ~ income", exact, family="gamma", link="log")
    assert linked.equation(kind="original") == "E(food) = 2 * exp(-0.001 * income)"
    bent = gk.piecewise("log(food) ~ income", ENGEL, at=900).equation(kind="original")
    assert bent.count("* exp(") == bent.count("  if income") == 2
    plain = gk.ols("food ~ income", ENGEL)
    assert plain.equation(kind="original") == plain.equation()
    with pytest.raises(gk.GlmkitError, match="undoes a log"):
        gk.ols("sqrt(food) ~ income", ENGEL).equation(kind="original")
