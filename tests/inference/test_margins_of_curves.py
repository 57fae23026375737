"""Margins after nls, beside those of ols for the same cubic in the year, whose terms nearly cancel."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmkit as gk

YEARS = pd.DataFrame({"year": np.repeat(np.arange(1990.0, 2020), 3)})
YEARS["y"] = 5 + np.sin(YEARS.year / 6) + np.random.default_rng(0).normal(0, 0.2, 90)


@pytest.mark.parametrize(
    ("term", "rtol"), [("log(year - 1980)", 1e-5), ("np.maximum(year - 2005, 0)", 2e-3), ("(year >= 2005)", 2e-3)]
)
def test_smooth_curves_are_exact_and_others_are_close(term, rtol):
    curve = gk.nls("y ~ {a} + {b} * year + {c} * year^2 + {d} * year^3 + {e} * " + term, YEARS)
    line = gk.ols(f"y ~ year + I(year**2) + I(year**3) + I(1.0 * {term})", YEARS)
    assert_allclose(*(fit.margins().select_dtypes("number").iloc[:, :2] for fit in (curve, line)), rtol=rtol)


@pytest.mark.parametrize("error", ["additive", "multiplicative"])
def test_the_slope_of_an_exponential_and_its_error(error):
    fit = gk.nls("y ~ {a} * exp({b} * (year - 2000))", YEARS, error=error)
    (a, b), t = fit.params, YEARS.year - 2000
    gradient = np.array([np.mean(b * np.exp(b * t)), np.mean(a * (1 + b * t) * np.exp(b * t))])
    expected = [a * gradient[0], np.sqrt(gradient @ fit.cov_params() @ gradient)]
    assert_allclose(fit.margins().select_dtypes("number").iloc[0, :2], expected, rtol=1e-12)
