"""Different curves that meet, against the same models written with the constraint solved."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import glmkit as gk

PLATEAU = ["y ~ x + I(x ** 2) + z", "y ~ z"]


def rising(seed, rows=60):
    random = np.random.default_rng(seed)
    x, z = random.uniform(0, 10, rows).round(1), random.normal(size=rows)
    mean = 1 + np.minimum(x, 6) - 0.05 * np.minimum(x, 6) ** 2
    return pd.DataFrame(
        {"x": x, "z": z, "y": mean + 0.3 * z + 0.2 * random.normal(size=rows), "n": random.poisson(np.exp(mean))}
    )


def plateau_ssr(data, point):
    x = np.minimum(data.x, point)
    return np.linalg.lstsq(np.column_stack([x**0, x, x**2, data.z]), data.y)[1][0]


@pytest.mark.parametrize("seed", range(3))
def test_a_plateau_has_the_least_sum_of_squares_in_any_units(seed):
    data = rising(seed)
    fit = gk.piecewise(PLATEAU, data, by="x", continuous=True, min_size=8)
    assert fit.ssr == pytest.approx(plateau_ssr(data, fit.breakpoints[0]))
    assert fit.ssr <= min(plateau_ssr(data, point) for point in np.linspace(2, 8, 600)) + 1e-10
    lower = fit.breakpoints_conf_int().loc[1, "lower"]
    assert (plateau_ssr(data, lower) - fit.ssr) / fit.scale == pytest.approx(stats.f.ppf(0.95, 1, 55), rel=1e-3)
    moved = gk.piecewise(PLATEAU, data.assign(x=2000 + data.x, y=1e-6 * data.y), by="x", continuous=True, min_size=8)
    assert moved.breakpoints[0] - 2000 == pytest.approx(fit.breakpoints[0], rel=1e-6)


@pytest.mark.parametrize(
    ("response", "count", "options"),
    [
        ("y", 1, {}),
        ("y", 2, {}),
        ("y", 1, {"vce": "hc3"}),
        ("y", 1, {"at": 5, "vce": "robust"}),
        ("n", 1, {"family": "poisson"}),
    ],
)
def test_lines_that_meet_are_a_broken_line(response, count, options):
    data, formula = rising(3), f"{response} ~ x + z"
    joined = gk.piecewise([formula] * (count + 1), data, by="x", continuous=True, min_size=8, **options)
    bent = gk.piecewise(formula, data, by="x", continuous=True, min_size=8, breaks=count, **options)
    assert_allclose(joined.breakpoints, bent.breakpoints, rtol=1e-6)
    assert (joined.aic, joined.df_resid) == pytest.approx((bent.aic, bent.df_resid))
    assert_allclose(joined.bse[["segment1:x", "z"]], bent.bse[["x", "z"]], rtol=1e-5)
    assert_allclose(joined.fittedvalues, bent.fittedvalues, rtol=1e-6)


def test_a_nonlinear_curve_meets_its_plateau_where_scipy_puts_it():
    def curve(x, top, half, point):
        return top * np.minimum(x, point) / (half + np.minimum(x, point))

    x = np.arange(1, 41) / 4
    data = pd.DataFrame({"x": x, "y": curve(x, 10, 4, 5.1) + np.random.default_rng(1).normal(scale=0.05, size=40)})
    params, covariance = optimize.curve_fit(curve, x, data.y, [10, 4, 5.1], xtol=1e-14, ftol=1e-14)
    fit = gk.piecewise(["y ~ {top} * x / ({half} + x)", "y ~ 1"], data, continuous=True)
    assert_allclose([*fit.params[:2], *fit.breakpoints], params, rtol=1e-6)
    assert_allclose(fit.bse[:2], np.sqrt(covariance.diagonal()[:2]), rtol=1e-4)
    assert fit.params["segment2:Intercept"] == pytest.approx(curve(10, *params))


def test_exact_data_gives_its_point():
    x = np.arange(20.0)
    fit = gk.piecewise(["y ~ x", "y ~ 1"], {"x": x, "y": np.minimum(x, 7.3)}, continuous=True)
    assert fit.breakpoints[0] == pytest.approx(7.3, rel=1e-9)
    assert fit.ssr < 1e-15


@pytest.mark.parametrize(
    ("formulas", "options", "words"),
    [
        (["y ~ 1", "y ~ 1"], {}, "Two constants"),
        (["y ~ x:z", "y ~ 1"], {}, "z is not one"),
        ("y ~ {a} * exp({b} * x)", {"breaks": "auto"}, "count of breaks"),
        (["I(x ** 2) ~ {a} * x / ({b} + x)", "I(x ** 2) ~ 1"], {"bounds": {"b": (0, None)}}, "not identified"),
    ],
)
def test_curves_that_cannot_meet_are_refused(formulas, options, words):
    with pytest.raises(gk.GlmkitError, match=words):
        gk.piecewise(formulas, rising(0), by="x", continuous=True, **options)
