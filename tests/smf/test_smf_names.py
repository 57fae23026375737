"""Every name that smf shares with statsmodels has its value, shape and labels there, or is refused."""

import numbers

import numpy as np
import pandas as pd
import pytest
from test_smf import DATA, HOLES, MODELS, F, L, both

import glmkit as gk

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore:weights are not taken")

EVERY_MODEL = MODELS | {
    "frequencies": ("glm", "count", {"family": F.Poisson(), "freq_weights": DATA.n}),
    "weighted gaussian": ("glm", "y", {"family": F.Gaussian(), "var_weights": DATA.w}),
    "inverse gaussian": ("glm", "size", {"family": F.InverseGaussian(L.Log()), "freq_weights": DATA.n}),
    "tweedie": ("glm", "count", {"family": F.Tweedie(var_power=1.5)}),
    "proportion": ("glm", "I(hits / 6)", {"family": F.Binomial(), "var_weights": 6 * DATA.n}),
}
# These print, write, fit again, lead to another object or describe the search.
NOT_FIGURES = {"summary", "save", "fit", "fit_regularized", "model", "family", "converged"}
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.firm}}


def assert_equal(ours, theirs, name):
    if isinstance(theirs, pd.Series | pd.DataFrame):
        assert isinstance(ours, type(theirs)), name
        assert [list(axis) for axis in ours.axes] == [list(axis) for axis in theirs.axes], name
    elif isinstance(theirs, str | list):
        assert ours == theirs, name
        return
    elif not isinstance(theirs, np.ndarray | numbers.Number | tuple):
        assert_shared_names_agree(ours, theirs)
        return
    else:
        assert not isinstance(ours, pd.Series | pd.DataFrame), name
    assert np.shape(ours) == np.shape(theirs), name
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6, err_msg=name)


def assert_shared_names_agree(ours, theirs):
    """Each method is called with no argument. One that needs some refuses that, and has a test of its own."""
    compared = []
    # statsmodels fails to label the fitted values of a multinomial logit.
    broken = {"fittedvalues"} if "Multinomial" in type(theirs).__name__ else set()
    for name in sorted(set(dir(theirs)) - NOT_FIGURES - broken):
        if not name.startswith("_"):
            try:
                value = getattr(ours, name)
                value = value() if callable(value) else value
            except gk.GlmkitError:
                continue
            expected = getattr(theirs, name)
            assert_equal(value, expected() if callable(expected) else expected, name)
            compared.append(name)
    assert len(compared) >= 3
    return compared


@pytest.mark.parametrize(("terms", "fitting"), [("x + z", {}), ("x + g - 1", {"cov_type": "HC0"}), ("0 + w", {})])
@pytest.mark.parametrize("model", EVERY_MODEL)
def test_the_result_and_its_model(model, terms, fitting):
    name, response, stated = EVERY_MODEL[model]
    ours, theirs = both(name, f"{response} ~ {terms}", HOLES, stated, **fitting)
    compared = assert_shared_names_agree(ours, theirs) + assert_shared_names_agree(ours.model, theirs.model)
    assert {"params", "cov_params", "conf_int", "nobs", "df_model", "llf", "aic", "bic", "exog_names"} <= set(compared)
    assert "predict" in compared


def test_a_row_of_frequency_zero_is_counted():
    fits = both("glm", "count ~ x", HOLES, {"family": F.Poisson(), "freq_weights": DATA.n - 1})
    assert {"nobs", "df_resid", "llf", "llnull", "bic"} <= set(assert_shared_names_agree(*fits))


@pytest.mark.parametrize("fitting", [{}, {"cov_type": "HC1"}])
@pytest.mark.parametrize("terms", ["x + g - 1", "0 + one + x", "0 + x + I(1 - x) + z", "0 + g:C(event)"])
def test_the_constant_is_found_without_an_intercept(terms, fitting):
    fits = both("wls", f"y ~ {terms}", DATA.assign(one=1.0), {"weights": DATA.w}, **fitting)
    assert {"rsquared", "rsquared_adj", "fvalue", "f_pvalue", "ess"} <= set(assert_shared_names_agree(*fits))


@pytest.mark.parametrize("fitting", [{}, {"cov_type": "HC1"}, CLUSTERED, {**CLUSTERED, "use_t": True}])
@pytest.mark.parametrize("model", ["ols", "logit", "gamma", "negativebinomial"])
def test_hypotheses(model, fitting):
    name, response, stated = MODELS[model]
    fits = both(name, f"{response} ~ x + z", stated=stated, **fitting)
    matrix = np.eye(len(fits[0].params))[1:]
    for hypothesis in ("x = 2 * z", "x + z = 0.7", "z", "(x = 1), (z = 0)", matrix, (matrix, matrix[:, 1] / 2)):
        for method in ("t_test", "f_test", "wald_test"):
            assert_shared_names_agree(*(getattr(fit, method)(hypothesis) for fit in fits))
    assert_shared_names_agree(*(fit.wald_test("x = z, x = 0", scalar=False) for fit in fits))
    assert_equal(*(fit.t_test("x = 1").conf_int(0.1) for fit in fits), "conf_int")
    assert_equal(*(fit.cov_params() for fit in fits), "cov_params")


def test_hypotheses_of_a_multinomial_logit():
    assert_shared_names_agree(*(fit.wald_test("y1_x = y2_x", scalar=True) for fit in both("mnlogit", "choice ~ x")))


@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"mnlogit"}))
def test_predictions_of_new_rows(model):
    name, response, stated = MODELS[model]
    fits, new = both(name, f"{response} ~ x + g", stated=stated), DATA.iloc[5:10]
    given = {role: stated[role].iloc[5:10].to_numpy() for role in stated.keys() & {"offset", "exposure", "weights"}}
    assert_equal(*(fit.predict(new) for fit in fits), "predict")
    for options in ({}, given):
        predictions = [fit.get_prediction(new, **options) for fit in fits]
        assert {"conf_int", "summary_frame"} <= set(assert_shared_names_agree(*predictions))
        interval = {"obs": True} if name in ("ols", "wls") else {"method": "delta"}
        assert_equal(*(each.conf_int(alpha=0.1, **interval) for each in predictions), "conf_int")


@pytest.mark.parametrize(
    ("name", "response", "stated"),
    [
        ("logit", "event", {}),
        ("probit", "event", {}),
        ("poisson", "count", {}),
        ("negativebinomial", "count", {}),
        ("glm", "size", {"family": F.Gamma()}),
    ],
)
def test_marginal_effects(name, response, stated):
    fits = both(name, f"{response} ~ x + w + high", DATA.assign(high=1.0 * (DATA.z > 0)), stated)
    cases = [{"at": at, "method": method} for at in ("overall", "mean") for method in ("dydx", "eyex", "dyex", "eydx")]
    cases += [{"at": "median"}, {"at": "zero"}, {"dummy": True}, {"at": "mean", "atexog": {1: 0.5}}]
    for options in cases:
        assert "summary_frame" in assert_shared_names_agree(*(fit.get_margeff(**options) for fit in fits))
