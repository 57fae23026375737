"""Quantile regression against Stata's and R's figures, and against scipy's linear programming."""

import numpy as np
import pandas as pd
import patsy
import pytest
from enrolled import generated
from numpy.testing import assert_allclose
from scipy import optimize

import glmkit as gk
from glmkit.solvers.quantile import programme

ENGEL, DATA = gk.datasets.load("engel"), generated(0)
TERMS = ["Intercept", "x", "z", "g[T.b]", "g[T.c]"]


def least_loss(formula, df, quantile, weights=1.0):
    y, design = map(np.asarray, patsy.dmatrices(formula, df))
    bounds = np.outer(weights * np.ones(len(df)), [quantile - 1, quantile])
    return -optimize.linprog(-y[:, 0], A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=bounds).fun


def awkward(kind, rows):
    random = np.random.default_rng(rows)
    df = pd.DataFrame({"x": random.normal(size=rows), "z": random.lognormal(sigma=2, size=rows)})
    df["g"], df["w"] = random.choice(list("abcd"), rows, p=[0.6, 0.3, 0.095, 0.005]), random.lognormal(0, 2, rows)
    noise = random.standard_cauchy(rows)
    if kind == "counts":
        return df.assign(x=df.x.round(), z=df.z > 1, y=random.poisson(2, rows))
    responses = {
        "heavy tails": df.x + noise * np.exp(df.x),
        "censored": np.maximum(df.x + noise - 1, 0),
        "mostly exact": 2 + 3 * df.x + noise * (random.random(rows) < 0.2),
    }
    return df.assign(y=responses[kind])


@pytest.mark.parametrize("kind", ["heavy tails", "counts", "censored", "mostly exact"])
@pytest.mark.parametrize("quantile", [0.01, 0.5, 0.8])
@pytest.mark.parametrize("shortcut", [False, True])
def test_the_loss_is_the_least(kind, quantile, shortcut, monkeypatch):
    if shortcut:
        # A tiny pilot and a narrow band misjudge many rows, which the check must find.
        for name, value in {"_FEW_ROWS": 50, "_FEW_ROWS_A_COLUMN": 2, "_BAND": 0.3}.items():
            monkeypatch.setattr(programme, name, value)
    df, formula = awkward(kind, 700), "y ~ x + z + g"
    fit = gk.qreg(formula, df, quantile=quantile, weights="w", weight_type="importance")
    assert fit.objective == pytest.approx(least_loss(formula, df, quantile, df.w), rel=1e-9, abs=1e-9)
    assert fit.objective == pytest.approx((df.w * fit.resid * (quantile - (fit.resid < 0))).sum(), abs=1e-8)


def test_a_large_fit_is_the_same_without_the_preprocessing(monkeypatch):
    df = awkward("heavy tails", 20_000).sort_values("y")
    quick = gk.qreg("y ~ x + z + g", df, quantile=0.7, vce="robust")
    monkeypatch.setattr(programme, "_FEW_ROWS", 10**9)
    assert_allclose(quick.tidy(), gk.qreg("y ~ x + z + g", df, quantile=0.7, vce="robust").tidy(), rtol=1e-7)


def test_robust_errors_are_those_of_quantreg():
    """R's quantreg 6.1: summary(rq(y ~ x + z + g, 0.3, weights = w), se = "nid"), and without g or w at 0.01."""
    fit = gk.qreg("y ~ x + z + g", DATA, quantile=0.3, weights="w", vce="robust")
    assert_allclose(fit.params[TERMS], [1.844050459, 0.7622735219, 0.1830085019, 0.4147388655, 0.1509044077], 1e-8)
    assert_allclose(fit.bse[TERMS], [0.1033465326, 0.03693064665, 0.04639385301, 0.1224851461, 0.1254269596], 1e-6)
    extreme = gk.qreg("y ~ x + z", DATA, quantile=0.01, vce="robust")
    assert_allclose(extreme.bse, [0.03443207606, 0.01809504997, 0.02733335427], 1e-5)
    assert "rough" in extreme.notes[-1]


def test_the_default_errors_follow_statas_formula():
    h = 235 ** (-1 / 3) * 1.959963985 ** (2 / 3) * (1.5 / (2 * np.pi)) ** (1 / 3)
    low, high = (gk.qreg("food ~ income", ENGEL, quantile=q).fittedvalues.mean() for q in (0.5 - h, 0.5 + h))
    ols = gk.ols("food ~ income", ENGEL)
    assert_allclose(gk.qreg("food ~ income", ENGEL).bse, 0.5 * (high - low) / (2 * h) * ols.bse / ols.rmse, 1e-7)


@pytest.mark.parametrize("options", [{}, {"vce": "robust"}, {"cluster": "count"}, {"vce": "hac", "lags": 2}])
def test_a_list_gives_each_quantiles_own_fit(options):
    several = DATA.regress("y ~ x + g", quantile=[0.7, 0.2], **options)
    for quantile in several.quantile:
        alone = gk.qreg("y ~ x + g", DATA, quantile=quantile, **options)
        assert_allclose(several.tidy().loc[quantile], alone.tidy(), rtol=1e-8)
        assert_allclose(several.predict()[quantile], alone.predict())
        assert several.objective[quantile] == pytest.approx(alone.objective)
        assert several.prsquared[quantile] == pytest.approx(alone.prsquared)


def test_two_quantiles_are_correlated_as_order_statistics_are():
    fit = gk.qreg("y ~ x", DATA, quantile=[0.25, 0.75])
    first, second = (0.25, "x"), (0.75, "x")
    assert fit.cov_params().loc[first, second] / (fit.bse[first] * fit.bse[second]) == pytest.approx(1 / 3)
    assert fit.test("[0.25]x = [0.75]x").df == 1


def test_of_equal_solutions_the_lowest_is_given():
    df = pd.DataFrame({"y": [4.0, 1, 3, 2, 8, 6, 5, 7], "g": list("aaaabbbb")})
    for frame in (df, df[::-1]):
        fit = gk.qreg("y ~ 0 + g", frame)
        assert_allclose(fit.params, [2, 6])
        assert "same least loss" in fit.notes[0]


def test_an_outliers_size_does_not_matter():
    one, other = (gk.qreg("y ~ x", DATA.assign(y=DATA.y.mask(DATA.index == 3, size))) for size in (1e2, 1e15))
    assert_allclose(one.tidy(), other.tidy(), rtol=1e-9)


def test_ties_give_no_standard_errors_in_place_of_zeros():
    fit = gk.qreg("I(count > 3) ~ g", DATA)
    assert fit.bse.isna().all() and "bootstrap" in fit.notes[-1]


def test_the_bootstrap_is_near_the_robust_errors():
    resampled, robust = (gk.qreg("y ~ x", DATA, **vce).bse for vce in ({"vce": "boot", "reps": 100}, {"vce": "robust"}))
    assert_allclose(resampled, robust, rtol=0.3)


def test_the_plot_across_quantiles_and_the_explanation():
    from matplotlib.figure import Figure

    fit = gk.qreg("food ~ income", ENGEL, quantile=np.arange(0.1, 1, 0.2))
    x, y = fit.plot(ax=Figure().subplots()).lines[0].get_data()
    assert list(x) == [0.1, 0.3, 0.5, 0.7, 0.9]
    assert_allclose(y, fit.params.xs("income", level="term"))
    assert "the median of food" in fit.explain() and "the 0.9 quantile of food" in fit.explain()


@pytest.mark.parametrize("quantile", [0, 1, 50, np.nan, "median", [], [0.5, 0.5], [0.5, 1.5], True, None])
def test_a_bad_quantile_is_refused(quantile):
    with pytest.raises(gk.GlmkitError, match="quantile"):
        gk.qreg("y ~ x", DATA, quantile=quantile)
