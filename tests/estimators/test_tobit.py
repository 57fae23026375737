"""tobit. The recorded figures are from survreg(..., dist = "gaussian") of R's survival 3.8."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import glmkit as gk

VOTERS = gk.datasets.load("election").assign(most=lambda df: 5 + df.income % 3)


def test_a_number_and_a_column_of_limits():
    fit = gk.tobit("news ~ age + education", VOTERS, lower=0, upper="most")
    assert_allclose([*fit.params, fit.sigma], [-1.350162289, 0.1175937356, -0.008388411611, 4.090902852], rtol=1e-7)
    errors = [0.6678437196, 0.00976390711, 0.09294205709, 0.03925191215]
    assert_allclose([*fit.bse, fit.sigma_se / fit.sigma], errors, rtol=1e-7)
    assert_allclose([fit.llnull, fit.llf, fit.aic], [-1740.735749, -1660.64541, 2 * 1660.64541 + 8])
    assert (fit.n_left_censored, fit.n_right_censored) == ((VOTERS.news == 0).sum(), (VOTERS.news >= VOTERS.most).sum())
    assert fit.margins().index.tolist() == ["age", "education"]


def test_the_null_model_under_two_numbers():
    fit = gk.tobit("news ~ age", VOTERS, lower=0, upper=7)
    assert_allclose([fit.llnull, fit.llf], [-1905.359157, -1825.366152])


@pytest.mark.parametrize("age", [-300, 40, 400])
def test_the_mean_is_that_of_the_observed_response(age):
    fit, new = gk.tobit("news ~ age", VOTERS, lower=0, upper=7), {"age": [age]}
    latent = stats.norm(fit.predict(new, "link").iloc[0], fit.sigma)
    assert_allclose(fit.predict(new), integrate.quad(latent.sf, 0, 7, epsabs=0)[0], rtol=1e-8)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_units_of_the_response_do_not_matter(unit):
    one, other = (gk.tobit("news ~ age", VOTERS.assign(news=VOTERS.news * each), lower=0) for each in (1, unit))
    assert_allclose(other.margins()[["estimate", "std_error"]] / unit, one.margins()[["estimate", "std_error"]], 1e-7)


def test_an_infinite_limit_is_none(tmp_path):
    df = VOTERS.assign(floor=np.where(VOTERS.age > 40, 0, -np.inf))
    gk.tobit("news ~ age", df, lower="floor").save(tmp_path / "model.json")
    fit, finite = gk.load(tmp_path / "model.json"), gk.tobit("news ~ age", df, lower=df.floor.clip(-1e3))
    assert_allclose(fit.predict(df), finite.predict())


@pytest.mark.parametrize(
    ("formula", "limits", "message"),
    [
        ("news ~ age", {}, "lower=, upper="),
        ("news ~ age", {"lower": 3, "upper": 3}, "less than"),
        ("news ~ age", {"lower": 6, "upper": "most"}, "not less than upper= in"),
        ("news ~ age", {"lower": np.nan}, "a number or a column"),
        ("news ~ age", {"lower": 7}, "Every value of news"),
        ("news ~ I(2 * news)", {"lower": 0}, "sigma is 0"),
        ("news ~ I((news == 0) & (age > 50))", {"lower": 0}, "No finite estimate"),
    ],
)
def test_what_has_no_fit_is_refused(formula, limits, message):
    with pytest.raises(gk.GlmkitError, match=message):
        gk.tobit(formula, VOTERS, **limits)
