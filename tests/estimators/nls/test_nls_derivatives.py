"""Exact derivatives, and the user's own functions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from scipy.optimize import curve_fit

import glmkit as gk
from glmkit.formula.derivatives import SLOPES

X = np.linspace(0, 5, 40)
NOISE = np.random.default_rng(0).normal(scale=0.05, size=40)


@pytest.mark.parametrize("function", [f for f in SLOPES if f is not np.where], ids=lambda f: f.__name__)
def test_each_slope_matches_a_difference(function):
    operands = np.array([1.6 if function is np.arccosh else 0.6, 0.35])[: len(SLOPES[function])]
    for slope, step in zip(SLOPES[function], 1e-6 * np.eye(len(operands)), strict=True):
        expected = (function(*(operands + step)) - function(*(operands - step))) / 2e-6
        assert (1 if slope is None else slope(function(*operands), *operands)) == pytest.approx(expected, abs=1e-8)


def transparent(x, height, middle, width):
    return height * np.exp(-(((x - middle) / width) ** 2))


def opaque(x, height, middle, width):
    return transparent(np.asarray(x), float(height), middle, width)


@pytest.mark.parametrize("name", ["transparent", "opaque"])
def test_own_functions_give_the_figures_of_their_expression(name):
    # The peak is narrow beside its distance from 0, which a step in proportion to the parameter would jump over.
    data = pd.DataFrame({"x": 2000 + X / 10, "y": transparent(X, 3, 2, 0.8) + NOISE})
    exact = data.regress("y ~ {a} * exp(-((x - {m}) / {s})^2)")
    fit = data.regress(f"y ~ {name}(x, {{a=2}}, {{m=2000.25}}, width={{s=0.1}})")
    assert_allclose([fit.params, fit.bse], [exact.params, exact.bse], rtol=1e-7)
    assert_allclose(fit.predict({"x": [2000.2]}), exact.predict({"x": [2000.2]}))


def agrees_with_scipy(fit, function, y, start):
    params, covariance = curve_fit(function, X, y, start, ftol=1e-14, xtol=1e-14)
    assert_allclose([fit.params, fit.bse], [params, np.sqrt(covariance.diagonal())], rtol=1e-5)


def test_a_function_with_no_known_slope_is_fitted_at_the_edge_of_its_domain():
    y = 4 * special.gammainc(2, X / 0.7) + NOISE
    fit = gk.nls("y ~ {a} * special.gammainc({n}, x / {s})", {"x": X, "y": y})
    agrees_with_scipy(fit, lambda x, a, n, s: a * special.gammainc(n, x / s), y, [4, 2, 0.7])


def test_a_function_across_rows_is_fitted_whole_or_refused():
    formula, y = "y ~ np.cumsum({a=1} * exp(-{k=1} * x))", np.cumsum(2 * np.exp(-0.7 * X)) + NOISE
    fit = gk.nls(formula, {"x": X, "y": y})
    agrees_with_scipy(fit, lambda x, a, k: np.cumsum(a * np.exp(-k * x)), y, [2, 0.7])
    with pytest.raises(gk.FormulaError, match="other rows"):
        fit.predict({"x": [1.0]})
    x = np.linspace(0, 5, 12_000)
    with pytest.raises(gk.FormulaError, match="10,000 rows"):
        gk.nls(formula, {"x": x, "y": np.cumsum(np.exp(-x))})
