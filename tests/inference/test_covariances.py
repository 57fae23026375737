"""Covariances that are not the whole answer: two-way clusters, rows of leverage 1, and Newey-West in stretches."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import glmkit as gk
from glmkit.inference import covariance

WAYS = ["firm", "year"]


def panel(seed, size=200):
    x, z, y = np.random.default_rng(seed).normal(size=(3, size))
    row = np.arange(size)
    return pd.DataFrame({"x": x, "z": z, "y": y, "row": row, "firm": row // 5, "year": row % 5})


def variances(fit):
    """Of the coefficients, a combination, the margins and some predictions."""
    predicted = fit.predict({"x": [0, 1, -3], "z": [0, 2, 1], "year": [0, 1, 4]}, interval="confidence")
    combined = fit.lincom("x - 2 * z").std_error
    return np.r_[fit.bse, combined, fit.margins().std_error, predicted.std_error] ** 2


@pytest.mark.parametrize("formula", ["y ~ x + z + C(year)", "I(y > 0) ~ x + z + C(year)"])
def test_a_two_way_variance_is_as_computed_or_else_the_larger_one_way(formula):
    frame = panel(57)
    firm, year, row = (variances(frame.regress(formula, cluster=way)) for way in [*WAYS, "row"])
    computed = firm + year - row
    assert (computed < 0).any()
    assert (computed > 0).any()
    for seed in range(2):
        fit = frame.sample(frac=1, random_state=seed).regress(formula, cluster=WAYS)
        assert_allclose(variances(fit), np.where(computed > 0, computed, np.maximum(firm, year)), rtol=1e-6)
        assert_allclose(np.diag(fit.cov_params()), fit.bse**2)
        assert "larger one-way variance" in fit.notes[-1]


def test_two_way_tests_agree_with_the_errors_and_ignore_the_base_level():
    frame = panel(57).assign(g=np.random.default_rng(0).choice(list("abc"), 200))
    fit, rebased = (frame.regress(f"y ~ x + z * C(g, Treatment({base!r})) + C(year)", cluster=WAYS) for base in "ac")
    for name, t in fit.tvalues.items():
        assert fit.test(name).statistic == pytest.approx(t**2)
    assert_allclose(fit.anova().statistic, rebased.anova().statistic)
    assert np.isfinite(fit.anova().statistic["x"])


def test_a_two_way_variance_that_cancels_takes_the_one_way_in_any_order():
    frame = panel(1).eval("state = firm // 10")
    by_firm = frame.regress("y ~ C(state)", cluster="firm").bse
    for seed in range(4):
        shuffled = frame.sample(frac=1, random_state=seed)
        assert_allclose(shuffled.regress("y ~ C(state)", cluster=["firm", "state"]).bse, by_firm)


@pytest.mark.parametrize("vce", ["hc2", "hc3"])
@pytest.mark.parametrize("options", [{}, {"model": "glm", "family": "gamma", "link": "log"}])
def test_what_rests_on_a_row_of_leverage_one_has_no_error(vce, options):
    frame = panel(2, 81).assign(site=["a"] * 40 + ["b"] * 40 + ["c"]).eval("y = exp(y)")
    fit, without = (rows.regress("y ~ x + site", vce=vce, **options) for rows in (frame, frame[:80]))
    assert_allclose(fit.bse.drop("site[T.c]"), without.bse, rtol=1e-6)
    assert np.isnan([fit.bse["site[T.c]"], fit.lincom("x + site[T.c]").std_error, fit.wald_chi2]).all()
    assert fit.anova().statistic.isna().to_dict() == {"x": False, "site": True}
    assert fit.predict(frame[79:], interval="confidence").std_error.isna().tolist() == [False, True]
    assert "leverage 1" in fit.notes[-1]

    rebased = frame.regress("y ~ x + C(site, Treatment('c'))", vce=vce, **options)
    a, b = rebased.params.index[1:3]
    assert rebased.bse.notna().tolist() == [False, False, False, True]
    assert rebased.lincom(f"{b} - {a}").std_error == pytest.approx(without.bse["site[T.b]"])


def test_a_row_of_leverage_one_leaves_the_other_errors_of_nbreg():
    frame = panel(5).assign(count=np.random.default_rng(0).negative_binomial(2, 0.2, 200) + 1)
    assert gk.nbreg("count ~ x + I(row == 3)", frame, vce="hc3").bse.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("options", [{"cluster": WAYS}, {"vce": "hc3"}])
def test_a_saved_model_keeps_these_rules(options, tmp_path):
    fit = panel(57).regress("y ~ x + z + C(year) + I(row == 3) + I(year > 2)", **options)
    fit.save(tmp_path / "fit.json")
    loaded = gk.load(tmp_path / "fit.json")
    assert_allclose(loaded.bse, fit.bse)
    assert_allclose(loaded.anova(), fit.anova())


@pytest.mark.parametrize("lags", [0, 3, 40])
def test_newey_west_does_not_depend_on_its_stretches(lags, monkeypatch):
    frame = panel(3)
    with_gaps = frame.eval("unit = row // 70").eval("t = row % 70").sample(frac=0.8, random_state=0)
    in_time = {"vce": "hac", "lags": lags, "panel": "unit", "time": "t"}
    whole = with_gaps.regress("y ~ x + z", **in_time).bse
    monkeypatch.setattr(covariance, "_MOST_SCORES", 50)
    assert_allclose(with_gaps.regress("y ~ x + z", **in_time).bse, whole)
    theirs = smf.ols("y ~ x + z", frame).fit(cov_type="HAC", cov_kwds={"maxlags": lags, "use_correction": True})
    assert_allclose(frame.regress("y ~ x + z", vce="hac", lags=lags).bse, theirs.bse)


def test_newey_west_never_holds_all_the_scores():
    frame = panel(4, 60_000)
    tracemalloc.start()
    frame.regress("y ~ x + C(row % 200)", vce="hac", lags=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 60_000 * 200
