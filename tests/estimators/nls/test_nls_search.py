"""The minimum is found with no start, whatever the units, and wherever a plain descent would stall."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares, minimize_scalar

import glmkit as gk

# Each parameter has a range to draw from, and its powers of the units of x and y.
HEIGHT, LEVEL, RATE, PLACE, WIDTH = (3, 9, 0, 1), (0, 2, 0, 1), (0.4, 1.2, -1, 0), (3, 6, 1, 0), (0.4, 1.2, 1, 0)
SHAPE = (1.5, 3, 0, 0)
CURVES = {
    "a * np.exp(-k * x) + c": {"a": HEIGHT, "k": RATE, "c": LEVEL},
    "a * np.exp(-k * x) + b * np.exp(-r * x)": {"a": HEIGHT, "k": (2, 3, -1, 0), "b": HEIGHT, "r": (0.1, 0.3, -1, 0)},
    "a * np.exp(-(x / m) ** h)": {"a": HEIGHT, "m": PLACE, "h": SHAPE},
    "a * x / (m + x)": {"a": HEIGHT, "m": WIDTH},
    "a * (1 - np.exp(-k * x))": {"a": HEIGHT, "k": RATE},
    "a * x**h / (m**h + x**h)": {"a": HEIGHT, "h": SHAPE, "m": PLACE},
    "a / (1 + np.exp(-k * (x - m)))": {"a": HEIGHT, "k": RATE, "m": PLACE},
    "c + (a - c) / (1 + (x / m) ** h)": {"c": LEVEL, "a": HEIGHT, "m": PLACE, "h": SHAPE},
    "a * np.exp(-h * np.exp(-k * x))": {"a": HEIGHT, "h": SHAPE, "k": RATE},
    "a * np.exp(-((x - m) / s) ** 2) + c": {"a": HEIGHT, "m": PLACE, "s": WIDTH, "c": LEVEL},
    "a / (1 + ((x - m) / s) ** 2) + c": {"a": HEIGHT, "m": PLACE, "s": WIDTH, "c": LEVEL},
    "a * np.sin(k * x + h) + c": {"a": HEIGHT, "k": (1, 6, -1, 0), "h": SHAPE, "c": LEVEL},
}


@pytest.mark.parametrize("units", [(1e-6, 1e6), (1e-3, 1e-6), (1, 1), (1e3, 1e6), (1e6, 1e-6)])
@pytest.mark.parametrize("code", CURVES)
def test_no_start_does_as_well_as_scipy_from_the_truth(code, units):
    random, names = np.random.default_rng([len(code), round(np.log10(units[0])) + 6]), list(CURVES[code])
    x, truth = random.uniform(0.05, 10, 60), [random.uniform(*ranges[:2]) for ranges in CURVES[code].values()]

    def curve(theta):
        return eval(code, {"np": np, "x": x, **dict(zip(names, theta, strict=True))})

    y = curve(truth) + random.normal(scale=0.03 * curve(truth).std(), size=60)
    peer = least_squares(lambda theta: curve(theta) - y, truth, ftol=1e-14, xtol=1e-14, gtol=1e-14)
    fit = gk.nls(f"y ~ {code}", {"x": x * units[0], "y": y * units[1]}, start=dict.fromkeys(names))
    assert fit.ssr / units[1] ** 2 == pytest.approx(2 * peer.cost, rel=1e-9)
    # The terms of a sum may swap, and the phase of a wave may turn.
    if "sin" not in code and "b" not in names:
        scales = [np.prod(np.power(units, ranges[2:], dtype=float)) for ranges in CURVES[code].values()]
        assert_allclose(fit.params / scales, peer.x, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("start", [{"k": 2}, {"a": 1, "k": 1000, "c": 0}, {"a": 1, "k": -500, "c": 0}])
def test_a_partial_or_hopeless_start_is_searched_from(start):
    x = np.linspace(0, 5, 30)
    fit = gk.nls("y ~ {a} * exp(-{k} * x) + {c}", {"x": x, "y": 5 * np.exp(-0.7 * x) + 1}, start=start)
    assert_allclose(fit.params, [5, 0.7, 1])


def test_two_peaks_are_found_and_found_alike_each_time():
    x = np.linspace(400, 700, 200)
    data = pd.DataFrame({"x": x, "y": 9 * np.exp(-(((x - 480) / 12) ** 2)) + 3 * np.exp(-(((x - 610) / 25) ** 2))})
    fit, again = (data.regress("y ~ {a} * exp(-((x - {m}) / {s})^2) + {b} * exp(-((x - {n}) / {t})^2)") for _ in "12")
    assert_allclose(sorted(fit.params), [3, 9, 12, 25, 480, 610])
    assert fit.params.equals(again.params)


@pytest.mark.parametrize("code", ["np.where(x < {k}, {c} + {b} * (x - {k}), {c})", "np.minimum({a} + {b} * x, {c})"])
def test_a_minimum_in_a_crease_is_reached(code):
    x = np.repeat(np.arange(9.0), 4)
    y = np.minimum(1 + x, 5) + np.random.default_rng(6).normal(scale=0.4, size=36)

    def ssr(knot):
        return np.polyfit(np.minimum(x, knot), y, 1, full=True)[1][0]

    assert minimize_scalar(ssr, bounds=(3, 5)).x == pytest.approx(4, abs=1e-4)
    assert gk.nls(f"y ~ {code}", {"x": x, "y": y}).ssr == pytest.approx(ssr(4), rel=1e-9)


def test_rows_outside_the_domain_of_a_subsample_fit_are_brought_in():
    random = np.random.default_rng(0)
    x = random.uniform(1.002, 8, 100_000)
    fit = gk.nls("y ~ {a} * sqrt(x - {c})", {"x": x, "y": 2 * np.sqrt(x - 1) + random.normal(size=len(x)) * 0.2})
    assert fit.nobs == len(x)
    assert_allclose(fit.params, [2, 1], rtol=3e-3)


@pytest.mark.parametrize("seed", range(10))
def test_a_rough_start_does_not_lead_to_the_curves_mirror_image(seed):
    random, truth = np.random.default_rng(seed), {"low": 2, "high": 9, "m": 2.2, "s": 0.4}
    x = random.uniform(0, 5, 150)
    y = 2 + 7 / (1 + np.exp((2.2 - x) / 0.4)) + random.normal(scale=0.1, size=150)
    start = {name: value * 2.5 ** random.uniform(-1, 1) for name, value in truth.items()}
    fit = gk.nls("y ~ low + (high - low) / (1 + exp((m - x) / s))", {"x": x, "y": y}, start=start)
    assert_allclose(fit.params, list(truth.values()), rtol=0.1)
