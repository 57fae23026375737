"""`constraints=` against statsmodels, and against the same model written without them."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from enrolled import generated
from numpy.testing import assert_allclose
from statsmodels.api import families

import glmkit as gk

DATA = generated(1).assign(run=np.arange(300) // 6, year=lambda df: df.x + 2000)
ERRORS = [{}, *({"vce": vce} for vce in ("robust", "hc1", "hc3", "eim")), {"cluster": "run"}]
ERRORS += [{"vce": "bootstrap", "reps": 8}, {"weights": "w", "weight_type": "frequency"}]
MODELS = {
    "ols": ("y", {}),
    "glm": ("y", {"family": "gamma", "link": "log"}),
    "probit": ("yes", {}),
    "poisson": ("count", {}),
    "nbreg": ("count", {}),
    "ologit": ("w", {}),
    "tobit": ("y", {"lower": 1.5}),
    "zip": ("count", {"zero": "1"}),
    "hurdle": ("count", {"family": "negative_binomial"}),
    "mlogit": ("pick", {}),
}


@pytest.mark.parametrize(
    ("model", "errors"),
    [(model, errors) for at, model in enumerate(MODELS) for errors in (ERRORS if at < 3 else ERRORS[:2])],
)
def test_equal_coefficients_give_the_fit_of_the_summed_columns(model, errors):
    response, options = MODELS[model]
    fit = gk.regress(f"{response} ~ year + z + g", DATA, model, constraints="year = z", **options, **errors)
    plain = gk.regress(f"{response} ~ I(year + z) + g", DATA, model, **options, **errors)
    kept = fit.params.index.get_level_values(-1) != "z"
    assert_allclose(fit.params[kept], plain.params, rtol=1e-6)
    assert_allclose(fit.bse[kept], plain.bse, rtol=1e-5)
    assert_allclose(fit.pvalues[kept], plain.pvalues, rtol=1e-4)
    assert_allclose(fit.predict(DATA, interval="confidence"), plain.predict(DATA, interval="confidence"), rtol=1e-5)
    for name, value in fit.scalars.items():
        theirs = getattr(plain, name)
        assert value == (theirs if isinstance(value, str) else pytest.approx(theirs, rel=1e-5, nan_ok=True)), name
    assert "( 1)  year = z" in str(fit)


def test_fixed_coefficients_are_those_of_statsmodels():
    fit = gk.poisson("count ~ x + z + g", DATA, constraints=["x = 3", "_cons = 0", "z + 2 * g[T.b] = 1"])
    theirs = smf.glm("count ~ x + z + g", DATA, family=families.Poisson())
    theirs = theirs.fit_constrained("x = 3, Intercept = 0, z + 2 * g[T.b] = 1", tol=1e-13)
    assert_allclose(fit.params, theirs.params[fit.params.index], rtol=1e-7, atol=1e-12)
    assert_allclose(fit.bse, theirs.bse[fit.params.index], rtol=1e-6, atol=1e-9)
    assert (fit.llf, fit.deviance, fit.df_resid) == pytest.approx((theirs.llf, theirs.deviance, theirs.df_resid))
    assert fit.params[["x", "Intercept"]].tolist() == [3, 0]
    assert fit.bse["x"] == 0 and np.isnan(fit.pvalues["x"]) and str(fit).count("(constrained)") == 2


def test_the_loss_of_fit_is_the_wald_test_and_nesting_is_checked():
    free = gk.ols("y ~ x + z", DATA)
    held, other = (gk.ols("y ~ x + z", DATA, constraints=text) for text in ("x = 1, z = 0", "x = 0.5"))
    assert (held.ssr - free.ssr) / 2 / free.scale == pytest.approx(free.test("x = 1, z = 0").statistic)
    assert gk.lrtest(held, free).df == 2
    with pytest.raises(gk.GlmkitError, match="not nested"):
        gk.lrtest(held, other)
    assert other.test("x = 0.5, z = 0").df == 1
    with pytest.raises(gk.GlmkitError, match="contradict"):
        other.test("x = 0")


def test_every_coefficient_may_be_fixed_and_a_repeated_constraint_counts_once():
    fit = gk.ols("y ~ x", DATA, constraints="x = 1, _cons = 2, 2 * x = 2")
    assert (fit.df_resid, fit.ssr) == (300, pytest.approx(((DATA.y - 2 - DATA.x) ** 2).sum()))
    assert "Constrained linear regression" in str(fit)


def test_a_fit_that_is_exact_without_constraints_has_errors_under_them():
    fit = gk.ols("I(2 * x + z) ~ x + z", DATA, constraints="x = 1")
    assert_allclose(fit.bse.drop("x"), gk.ols("I(x + z) ~ z", DATA).bse)
    assert not fit.notes


def test_a_value_far_from_the_estimate_is_reached():
    fit = gk.logit("yes ~ x + z", DATA, constraints="x = 30")
    assert_allclose(fit.params.drop("x"), gk.logit("yes ~ z", DATA, offset="30 * x").params, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"constraints": "x = 1, x = 2"}, "constraints contradict"),
        ("y ~ x + z", {"constraints": "x * z = 1"}, "not linear"),
        ("y ~ x", {"constraints": "z = 1"}, "z is not a coefficient"),
        ("y ~ x", {"constraints": {"x": 1}}, "equations as text"),
        ("y ~ x", {"constraints": ""}, "no equation"),
        ("y ~ x + I(2 * x)", {"constraints": "I(2 * x) = 1"}, "was omitted"),
        ("y ~ x | g", {"constraints": "x = 1"}, "absorbed"),
        ("y ~ x", {"constraints": "x = 1", "model": "ridge"}, "no option constraints"),
        ("yes ~ x", {"constraints": "x = 1", "firth": True}, "no penalty"),
        ("w ~ x", {"constraints": "x = 1", "model": "nbreg"}, "on a boundary"),
    ],
)
def test_what_cannot_be_imposed_is_refused(formula, options, words):
    with pytest.raises(gk.GlmkitError, match=words):
        gk.regress(formula, DATA, **options)
