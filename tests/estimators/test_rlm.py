"""Robust regression against R's MASS, and against plain reweighted least squares."""

import numpy as np
import pandas as pd
import pytest
from enrolled import generated
from numpy.testing import assert_allclose

import glmkit as gk

DATA = generated(0)
TERMS = ["Intercept", "x", "z", "g[T.b]", "g[T.c]"]
WEIGHTS = {
    "huber": lambda u: np.minimum(1, 1.345 / np.maximum(np.abs(u), 1e-300)),
    "bisquare": lambda u: (1 - np.minimum(1, np.abs(u) / 4.685) ** 2) ** 2,
}


def test_the_figures_are_those_of_mass():
    """MASS 7.3: summary(rlm(y ~ x + z + g, acc = 1e-14)), with weights = w, and with psi = psi.bisquare."""
    fit = gk.rlm("y ~ x + z + g", DATA, weights="w", weight_type="importance")
    assert_allclose(fit.params[TERMS], [2.130840594, 0.7959148013, 0.1795518807, 0.4797881431, 0.09778502382], 1e-8)
    assert_allclose(fit.bse[TERMS], [0.06056182429, 0.02831743137, 0.03464168583, 0.08480866218, 0.08357995621], 1e-8)
    assert fit.scale == pytest.approx(0.7869291975)
    fit = DATA.regress("y ~ x + z + g", loss="bisquare")
    assert_allclose(fit.params[TERMS], [2.136672257, 0.8067529656, 0.1687184155, 0.4546973319, 0.04819391779], 1e-8)
    assert_allclose(fit.bse[TERMS], [0.06407363937, 0.02941610669, 0.03600309022, 0.08885672189, 0.08561606044], 1e-8)


def reweighted(design, y, loss, steps=400):
    """The coefficients and the weights, or None if they do not settle."""
    weights, b = np.ones(len(y)), np.inf
    for _ in range(steps):
        before, b = b, np.linalg.lstsq(design * np.sqrt(weights)[:, None], y * np.sqrt(weights))[0]
        residuals = y - design @ b
        weights = WEIGHTS[loss](residuals / (np.median(np.abs(residuals)) / 0.6745))
        if np.abs(b - before).max() < 1e-12:
            return b, weights
    return None


def contaminated(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(12, 80)
    x = random.standard_t(3, (rows, 2))
    y = x.sum(axis=1) + random.normal(size=rows) + (random.random(rows) < 0.3) * random.normal(8, 3, rows)
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}), np.column_stack([np.ones(rows), x]), y


@pytest.mark.parametrize("loss", WEIGHTS)
def test_the_root_is_the_one_that_reweighting_reaches(loss):
    compared = 0
    for df, design, y in map(contaminated, range(40)):
        fit = gk.rlm("y ~ a + b", df, loss=loss)
        if expected := reweighted(design, y, loss):
            compared += 1
            assert_allclose(fit.params, expected[0], atol=1e-7)
            assert_allclose(fit.robust_weights, expected[1], atol=1e-7)
    assert compared > 30


def test_robust_errors_are_the_sandwich_of_the_estimating_equations():
    fit = gk.rlm("y ~ x", DATA, vce="robust")
    design, u = np.column_stack([np.ones(300), DATA.x]), (fit.resid / fit.scale).to_numpy()
    bread = np.linalg.inv(design.T * (np.abs(u) <= 1.345) @ design)
    meat = design.T * (fit.scale * u.clip(-1.345, 1.345)) ** 2 @ design
    assert_allclose(fit.cov_params(), bread @ meat @ bread * 300 / 298)


def test_a_line_through_most_rows_is_found_and_has_no_scale():
    fit = gk.rlm("y ~ x", DATA.assign(y=(1 + 2 * DATA.x).mask(DATA.index == 3, 50)))
    assert_allclose(fit.params, [1, 2])
    assert fit.scale == 0 and fit.bse.isna().all()
    assert_allclose(fit.robust_weights, DATA.index != 3, atol=1e-6)


def test_an_exact_fit_of_a_response_that_is_mostly_one_value():
    fit = gk.rlm("y ~ g + x + z", DATA.assign(y=0.7 * (DATA.g == "b")))
    assert fit.scale == 0 and fit.params["g[T.b]"] == pytest.approx(0.7)


def test_an_outliers_size_does_not_matter():
    one, other = (gk.rlm("y ~ x", DATA.assign(y=DATA.y.mask(DATA.index == 3, size))) for size in (1e2, 1e15))
    assert_allclose(one.tidy(), other.tidy(), rtol=1e-7)


def test_the_bootstrap_keeps_each_rows_precision():
    resampled = gk.rlm("y ~ x", DATA, weights="w", vce="bootstrap", reps=100)
    assert_allclose(resampled.bse, gk.rlm("y ~ x", DATA, weights="w", vce="robust").bse, rtol=0.25)
