"""Standard errors, intervals, tests and the choice of the number of breaks."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

import glmkit as gk

X = np.linspace(0, 10, 100)
BEND, JUMP = 1.5 * np.maximum(X - 6, 0), 2.0 * (X > 6)
RUNS = np.arange(100) // 5
VCES = [
    ({}, {}),
    ({"vce": "robust"}, {"cov_type": "HC1"}),
    ({"cluster": RUNS}, {"cov_type": "cluster", "cov_kwds": {"groups": RUNS}}),
    ({"vce": "hac", "lags": 3}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 3, "use_correction": True}}),
]


def samples(count, mean=0.0, rho=0.0):
    shocks = np.random.default_rng(1).normal(size=(count, 200))
    return [pd.DataFrame({"x": X, "y": mean + e[100:]}) for e in lfilter([np.sqrt(1 - rho**2)], [1, -rho], shocks)]


@pytest.mark.parametrize(("ours", "theirs"), VCES)
def test_standard_errors_count_the_knot_as_a_parameter(ours, theirs):
    (data,) = samples(1, BEND)
    fit = gk.piecewise("y ~ x", data, continuous=True, **ours)
    (knot,) = fit.breakpoints
    assert knot not in X
    tangent = np.column_stack([X**0, X, np.maximum(X - knot, 0), knot < X])
    other = sm.OLS(data.y.to_numpy(), tangent).fit(**theirs)
    assert fit.params.to_numpy() == pytest.approx(other.params[:3])
    assert fit.bse.to_numpy() == pytest.approx(other.bse[:3])
    assert (fit.df_resid, fit.aic, fit.bic) == pytest.approx((other.df_resid, other.aic, other.bic))
    band = other.get_prediction(tangent[::30]).se_mean
    assert fit.predict(data[::30], interval="confidence").std_error.to_numpy() == pytest.approx(band)


def test_an_estimated_jump_costs_a_degree_of_freedom():
    (data,) = samples(1, 5 * JUMP)
    fit = gk.piecewise("y ~ x", data)
    known = gk.piecewise("y ~ x", data, at=fit.breakpoints)
    assert (fit.df_resid, known.df_resid) == (95, 96)
    assert fit.aic == pytest.approx(known.aic + 2)
    assert fit.bse.to_numpy() == pytest.approx(known.bse * np.sqrt(96 / 95))


@pytest.mark.parametrize(("ours", "theirs"), VCES)
def test_chow_is_the_wald_test_of_the_interactions(ours, theirs):
    (data,) = samples(1, JUMP / 3)
    other = sm.OLS(data.y, np.column_stack([X**0, X, X > 6, X * (X > 6)])).fit(use_t=True, **theirs)
    expected, test = other.f_test(np.eye(4)[2:]), gk.piecewise("y ~ x", data, at=6, **ours).break_test()
    assert (test.statistic, test.df, test.p_value) == pytest.approx((expected.fvalue, 2, expected.pvalue))


def test_sup_f_is_the_largest_of_chows():
    (data,) = samples(1, JUMP / 2)
    fit = gk.piecewise("y ~ x", data)
    test, chow = fit.break_test(), gk.piecewise("y ~ x", data, at=fit.breakpoints).break_test()
    assert test.statistic == pytest.approx(chow.statistic)
    assert chow.p_value < test.p_value == fit.break_test().p_value


@pytest.mark.parametrize(
    ("rho", "options"), [(0, {}), (0, {"continuous": True, "vce": "robust"}), (0.6, {"vce": "hac", "lags": 4})]
)
def test_the_break_test_keeps_its_size_and_has_power(rho, options):
    def rejections(frames):
        return np.mean([gk.piecewise("y ~ x", data, **options).break_test().p_value < 0.1 for data in frames])

    # Two and a half standard errors above 10%.
    assert rejections(samples(100, rho=rho)) < 0.175
    assert rejections(samples(5, 2 * BEND, rho)) == 1


@pytest.mark.parametrize("curves", [["y ~ {a} * exp({b} * x)", "y ~ x"], ["y ~ exp(x / 5)", "y ~ x"]])
@pytest.mark.parametrize("at", [None, 6])
def test_curves_that_differ_are_tested_against_the_first(curves, at):
    smooth, broken = (samples(1, 3 * np.exp(X / 5) + jump)[0][::2] for jump in (0, 3 * JUMP))
    assert gk.piecewise(curves, smooth, at=at).break_test().p_value > 0.05
    assert gk.piecewise(curves, broken, at=at).break_test().p_value < 0.001


@pytest.mark.parametrize(
    ("mean", "rho", "options"),
    [(BEND, 0, {"continuous": True}), (JUMP, 0, {}), (BEND, 0.5, {"continuous": True, "vce": "hac", "lags": 4})],
)
def test_intervals_cover_the_break(mean, rho, options):
    fits = [gk.piecewise("y ~ x", data, **options) for data in samples(200, mean, rho)]
    lower, upper = np.array([fit.breakpoints_conf_int().loc[1] for fit in fits]).T
    assert np.mean((lower <= 6) & (upper >= 6)) > 0.88
    assert np.median(upper - lower) < 3


def test_a_knots_interval_ends_where_f_reaches_its_critical_value():
    (data,) = samples(1, BEND)
    fit = gk.piecewise("y ~ x", data, continuous=True)
    for end in fit.breakpoints_conf_int(level=0.9).loc[1]:
        held = gk.piecewise("y ~ x", data, continuous=True, at=end)
        # R 4.5: qf(0.9, 1, 96). The ends are interpolated.
        assert (held.ssr - fit.ssr) / fit.rmse**2 == pytest.approx(2.7587, rel=0.01)


@pytest.mark.parametrize(("formula", "rho"), [("y ~ 1", 0.7), ("y ~ x", 0.7), ("y ~ x", 0)])
def test_auto_finds_few_false_breaks(formula, rho):
    fits = [gk.piecewise(formula, data, by="x", breaks="auto") for data in samples(100, rho=rho)]
    assert np.mean([len(fit.breakpoints) > 0 for fit in fits]) < 0.1


@pytest.mark.parametrize(
    ("mean", "continuous", "count"), [(0, True, 0), (BEND, True, 1), (3 * JUMP - 6 * (X > 3), False, 2)]
)
def test_auto_finds_true_breaks(mean, continuous, count):
    assert len(gk.piecewise("y ~ x", *samples(1, mean), breaks="auto", continuous=continuous).breakpoints) == count


def test_auto_looks_past_five_breaks():
    data = samples(1, 8 * (np.arange(100) // 12 % 2))[0][:96]
    assert list(gk.piecewise("y ~ 1", data, by="x", breaks="auto").segments.nobs) == [12] * 8


def test_the_bootstrap_searches_again():
    (data,) = samples(1, BEND)
    fit = gk.piecewise("y ~ x", data, continuous=True, vce="bootstrap", reps=200, seed=1)
    held = gk.piecewise("y ~ x", data, continuous=True, vce="bootstrap", reps=200, seed=1, at=fit.breakpoints)
    robust = gk.piecewise("y ~ x", data, continuous=True, vce="robust")
    assert fit.bse["x"] > 1.1 * held.bse["x"]
    assert fit.bse.to_numpy() == pytest.approx(robust.bse, rel=0.3)


@pytest.mark.parametrize("options", [{}, {"vce": "robust"}, {"at": 2000.5, "vce": "bootstrap", "reps": 3, "seed": 1}])
def test_curves_whose_parameters_nearly_cancel_have_the_bands_of_centred_ones(options, tmp_path):
    random, year = np.random.default_rng(0), np.arange(1981.0, 2021.0)
    data = pd.DataFrame({"year": year, "y": 9 * (year > 2000) + random.normal(size=40)})
    options = {"by": "year", "min_size": 15, **options}
    raw = gk.piecewise("y ~ {a} + {b} * year + {c} * year^2 + {d} * year^3", data, **options)
    centred = gk.piecewise("y ~ {a} + {b} * t + {c} * t^2 + {d} * t^3", data.assign(t=year - 2000), **options)
    raw.save(tmp_path / "fit.json")
    bands = gk.load(tmp_path / "fit.json").predict(data, interval="confidence")
    np.testing.assert_allclose(bands, centred.predict(interval="confidence"), atol=1e-4)
    assert raw.break_test().statistic == pytest.approx(centred.break_test().statistic, rel=1e-4)
