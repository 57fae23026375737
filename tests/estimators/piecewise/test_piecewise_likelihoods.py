"""Breaks in generalised linear models, against a fit by statsmodels at every place."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import glmkit as gk
from glmkit.solvers.breaks import likelihoods

FAMILIES = {
    "poisson": (sm.families.Poisson(), {"exposure": "size"}),
    "binomial": (sm.families.Binomial(sm.families.links.Probit()), {"trials": "size", "link": "probit"}),
    "gamma": (sm.families.Gamma(sm.families.links.Log()), {"link": "log"}),
}


def waves(family, seed=0, rows=120):
    random = np.random.default_rng(seed)
    x, z, size = random.integers(0, 24, rows) / 2, random.normal(size=rows), random.integers(2, 9, rows)
    eta = 0.5 * np.sin(0.7 * x) + 0.2 * z
    draws = {
        "poisson": random.poisson(size * np.exp(eta)),
        "binomial": random.binomial(size, stats.norm.cdf(eta)),
        "gamma": random.gamma(4, np.exp(eta)),
    }
    return pd.DataFrame({"x": x + 2000, "z": z, "size": size, "y": draws[family]})


def by_statsmodels(data, family, *columns):
    y = np.column_stack([data.y, data["size"] - data.y]) if family == "binomial" else data.y.to_numpy()
    exposure = {"exposure": data["size"].to_numpy()} if family == "poisson" else {}
    return sm.GLM(y, np.column_stack(columns).astype(float), FAMILIES[family][0], **exposure).fit(tol=1e-12)


def with_knot(data, family, knot):
    x = data.x - 2000
    return by_statsmodels(data, family, x * 0 + 1, x, data.z, np.maximum(data.x - knot, 0))


def fitted(data, family, formula="y ~ x + z", **options):
    return gk.piecewise(formula, data, by="x", family=family, min_size=15, **FAMILIES[family][1], **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_knot_has_the_least_deviance_and_its_interval_inverts_the_likelihood_ratio(family):
    data = waves(family)
    fit = fitted(data, family, continuous=True)
    assert fit.deviance == pytest.approx(with_knot(data, family, fit.breakpoints[0]).deviance)
    assert fit.deviance <= min(with_knot(data, family, knot).deviance for knot in np.arange(2001.5, 2010, 0.25)) + 1e-8
    for end in fit.breakpoints_conf_int().loc[1]:
        rise = (with_knot(data, family, end).deviance - fit.deviance) / fit.scale
        assert rise == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-4)
    assert fit.deviance_profile().min() == pytest.approx(fit.deviance)
    assert fit.break_test().p_value < 0.01
    assert not hasattr(fit, "ssr")


def test_the_errors_allow_for_the_knot():
    data = waves("poisson")
    fit = fitted(data, "poisson", continuous=True)
    known = with_knot(data, "poisson", fit.breakpoints[0])
    jacobian = np.column_stack([known.model.exog, data.x > fit.breakpoints[0]])
    variances = np.linalg.inv(jacobian.T * known.mu @ jacobian).diagonal()
    assert_allclose(fit.bse[["x", "z", "x:change1"]] ** 2, variances[1:4], rtol=1e-6)
    assert fit.aic == pytest.approx(known.aic + 2)


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ z"])
def test_two_jumps_have_the_least_deviance(formula):
    data, shared = waves("poisson", seed=1), formula == "y ~ z"
    deviances = {}
    for pair in combinations(np.unique(data.x), 2):
        segments = [np.searchsorted(pair, data.x) == at for at in range(3)]
        if min(map(np.sum, segments)) >= 15:
            deviances[pair] = by_statsmodels(data, "poisson", *segments, *([data.z] if shared else [])).deviance
    fit = fitted(data, "poisson", formula, breaks=2, common="z" if shared else None)
    assert tuple(fit.breakpoints) == min(deviances, key=deviances.get)
    assert fit.deviance == pytest.approx(min(deviances.values()))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{"continuous": True}, {"common": "z"}])
def test_the_search_of_large_data_finds_what_trying_every_place_does(family, options, monkeypatch):
    data = waves(family, seed=2, rows=400)
    data["x"] += np.random.default_rng(0).integers(0, 10, 400) / 20
    exact = fitted(data, family, **options)
    monkeypatch.setattr(likelihoods, "EXHAUSTIVE", 0)
    fit = fitted(data, family, **options)
    assert fit.deviance == pytest.approx(exact.deviance, rel=1e-9)
    assert_allclose(fit.breakpoints_conf_int(), exact.breakpoints_conf_int(), rtol=0, atol=0.06)


def test_frequency_weights_are_repeated_rows():
    data = waves("gamma")
    weighted = fitted(data, "gamma", continuous=True, weights="size", weight_type="frequency")
    repeated = fitted(data.loc[data.index.repeat(data["size"])], "gamma", continuous=True)
    assert_allclose(weighted.tidy(), repeated.tidy(), rtol=1e-5)
    assert weighted.break_test().statistic == pytest.approx(repeated.break_test().statistic)


def test_alpha_and_the_knot_are_estimated_together():
    data = waves("poisson")
    fit = gk.piecewise("y ~ x", data, continuous=True, family="negative_binomial")
    near = [gk.nbreg(f"y ~ x + np.maximum(x - {fit.breakpoints[0] + step}, 0)", data) for step in (0, -0.05, 0.05)]
    assert (fit.llf, fit.alpha, fit.aic) == pytest.approx((near[0].llf, near[0].alpha, near[0].aic + 2))
    assert max(near[1].llf, near[2].llf) < fit.llf


def test_a_segment_of_zeros_is_separated_and_bic_finds_no_break_in_noise():
    data = waves("poisson")
    fit = gk.piecewise("y ~ 1", data.assign(y=(data.y + 1) * (data.x > 2004)), by="x", family="poisson")
    assert fit.breakpoints.tolist() == [2004] and "Separation" in str(fit) and fit.break_test().p_value < 0.01
    noise = data.assign(y=np.random.default_rng(0).poisson(3, len(data)))
    assert gk.piecewise("y ~ x", noise, family="poisson", breaks="auto").breaks == 0


def test_the_chow_test_is_walds():
    data = waves("poisson")
    theirs = gk.poisson("y ~ x * I(x > 2005)", data).test("I(x > 2005)[T.True], x:I(x > 2005)[T.True]")
    assert gk.piecewise("y ~ x", data, at=2005, family="poisson").break_test().statistic == pytest.approx(
        theirs.statistic
    )


@pytest.mark.parametrize("options", [{}, {"continuous": True}, {"family": "poisson"}, {"weights": "size"}])
def test_min_size_counts_the_repeats_of_a_resample(options):
    data = waves("poisson", rows=40).assign(x=np.arange(40))
    assert "(20 replications)" in str(gk.piecewise("y ~ x", data, min_size=15, vce="bootstrap", reps=20, **options))
