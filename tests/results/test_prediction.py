"""Inverse prediction, control, forecasts and logged responses."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from statsmodels.tsa.ar_model import AutoReg

import glmkit as gk

FIBRE, ENGEL = gk.datasets.load("fibre"), gk.datasets.load("engel")
QUARTERS = gk.datasets.load("consumption")
PAST, FUTURE = QUARTERS.iloc[:-6], QUARTERS.iloc[-6:].drop(columns="CS")


@pytest.mark.parametrize("sign", [1, -1])
def test_the_ends_are_where_the_band_meets_the_level(sign):
    data = FIBRE.assign(stretch=sign * FIBRE.stretch, z=np.cos(np.arange(len(FIBRE))))
    fit, peer = (model("strength ~ stretch + z", data) for model in (gk.ols, smf.ols))

    def edges(lower, upper, observed):
        ends = (
            peer.fit()
            .get_prediction(pd.DataFrame({"stretch": [lower, upper][::sign], "z": 0.5}))
            .conf_int(observed, 0.1)
        )
        return ends.diagonal().tolist(), np.fliplr(ends).diagonal().tolist()

    assert edges(*fit.control(3, 7, at={"z": 0.5}, level=0.9), True)[0] == approx([3, 7])
    for interval in ("prediction", "confidence"):
        found = fit.inverse(5, at={"z": 0.5}, interval=interval, level=0.9)
        assert edges(found.lower, found.upper, interval == "prediction")[1] == approx([5, 5])


def test_the_approximate_range_is_the_textbook_formula():
    fit = gk.ols("strength ~ stretch", FIBRE)
    (a, b), margin = fit.params, stats.norm.ppf(0.975) * fit.rmse
    assert fit.control(3, 7, approximate=True) == approx(((3 + margin - a) / b, (7 - margin - a) / b))
    assert fit.inverse(5, approximate=True).upper == approx((5 + margin - a) / b)
    assert fit.control(None, 7, approximate=True).lower == -np.inf


def test_a_curve_is_inverted_as_far_as_it_reaches():
    fit = gk.nls("food ~ {top} * income / ({half} + income)", ENGEL)
    found, expected = fit.inverse(900, interval="confidence"), fit.nlcom("900 * half / (top - 900)")
    assert (found.estimate, found.std_error) == approx((expected.estimate, expected.std_error), rel=1e-5)
    with pytest.raises(gk.GlmkitError, match="No value of income"):
        fit.inverse(fit.params["top"] + 1, within=(0, 1e9))


def test_a_curve_that_turns_needs_a_side():
    fit = gk.ols("y ~ x + I(x ** 2)", {"x": range(-3, 4), "y": [9.1, 3.9, 1.0, 0.1, 0.9, 4.1, 9.0]})
    with pytest.raises(gk.GlmkitError, match="not monotone"):
        fit.inverse(4)
    assert fit.inverse(4, within=(-3, 0)).estimate == approx(-2, abs=0.02)


def test_a_date_comes_back_as_a_date():
    fit = gk.ols("GDP ~ date", QUARTERS.assign(date=pd.to_datetime(QUARTERS.date)))
    assert fit.predict({"date": [fit.inverse(8000).estimate]}).item() == approx(8000)


@pytest.mark.parametrize(
    ("formula", "call", "message"),
    [
        ("strength ~ stretch", lambda fit: fit.control(4.5, 5.5), "band is at least"),
        ("strength ~ stretch", lambda fit: fit.control(7, 3), "lower first"),
        ("strength ~ stretch", lambda fit: fit.inverse("5"), "one number"),
        ("strength ~ z", lambda fit: fit.inverse(5), "unbounded"),
        ("strength ~ stretch + z", lambda fit: fit.inverse(5), "Hold all but one"),
        ("strength ~ stretch + z", lambda fit: fit.inverse(5, x="stretch"), "a value for z"),
    ],
)
def test_a_question_without_an_answer_is_told_why(formula, call, message):
    with pytest.raises(gk.GlmkitError, match=message):
        call(gk.ols(formula, FIBRE.assign(z=np.arange(len(FIBRE)) % 2)))


def test_forecasts_feed_back_and_widen():
    fit = gk.ols("CS ~ L(CS) + L(CS, 2) + GDP", PAST)
    peer = AutoReg(PAST.CS, 2, exog=PAST.GDP).fit().get_prediction(len(PAST), len(QUARTERS) - 1, exog_oos=FUTURE.GDP)
    found, of_mean = fit.forecast(FUTURE), fit.forecast(FUTURE, interval="confidence")
    assert found.index.equals(FUTURE.index)
    assert found["estimate"].tolist() == approx(peer.predicted_mean.tolist())
    # statsmodels has the shocks alone, and divides their squares by N.
    shocks = (found["std_error"] ** 2 - of_mean["std_error"] ** 2) * fit.df_resid / fit.nobs
    assert shocks.tolist() == approx(peer.var_pred_mean.tolist())


def test_a_forecast_carries_the_error_in_the_coefficients():
    fit, last = gk.ols("CS ~ L(CS)", PAST), PAST.CS.iloc[-1]
    second, expected = (
        fit.forecast(2, interval="confidence").loc[2],
        fit.nlcom(f"_cons + L(CS) * (_cons + L(CS) * {last})"),
    )
    assert (second["estimate"], second["std_error"]) == approx((expected.estimate, expected.std_error))


def test_a_difference_of_logs_is_forecast_like_its_own_column():
    growth = gk.ols("g ~ L(g)", PAST.assign(g=np.log(PAST.CS).diff())).forecast(4)
    assert gk.ols("D(log(CS)) ~ L(D(log(CS)))", PAST).forecast(4).to_numpy() == approx(growth.to_numpy(), rel=1e-5)


def test_each_panel_continues_from_its_own_end():
    data = pd.concat([PAST.assign(unit="a"), PAST.iloc[:100].assign(unit="b")]).rename_axis("t").reset_index()
    fit = gk.ols("CS ~ L(CS)", data, time="t", panel="unit")
    (a, b), ends = fit.params, PAST.CS.iloc[[99, -1]].tolist()
    found = fit.forecast({"unit": ["b", "a", "b"], "t": [101, len(PAST), 100]})["estimate"]
    assert found.tolist() == approx([a + b * (a + b * ends[0]), a + b * ends[1], a + b * ends[0]])


@pytest.mark.parametrize(
    ("new", "message"),
    [(FUTURE.iloc[1:], "every period"), (PAST.iloc[-1:], "not after"), (FUTURE.iloc[:0], "no rows"), (3, "GDP")],
)
def test_a_future_that_does_not_follow_the_sample_is_refused(new, message):
    with pytest.raises(gk.GlmkitError, match=message):
        gk.ols("CS ~ L(CS) + GDP", PAST, time="date").forecast(new)


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        ("ols", "log(food) ~ log(income)", {}),
        ("ols", "np.log10(food / 7) ~ log(income)", {}),
        ("nls", "food ~ {a} * income ** {b}", {"error": "multiplicative"}),
    ],
)
def test_the_original_scale_is_smeared_and_survives_saving(model, formula, options, tmp_path):
    peer, new = smf.ols("np.log(food) ~ np.log(income)", ENGEL).fit(), pd.DataFrame({"income": [500, 2000]})
    fit = gk.regress(formula, ENGEL, model, **options)
    fit.save(tmp_path / "fit.json")
    for each in (fit, gk.load(tmp_path / "fit.json")):
        assert each.predict(new, "original").tolist() == approx(np.exp(peer.predict(new)) * np.exp(peer.resid).mean())
        found = each.predict(new, "original", interval="prediction")[["lower", "upper"]]
        assert found.to_numpy() == approx(np.exp(peer.get_prediction(new).conf_int(obs=True)))


def test_only_a_log_is_undone():
    with pytest.raises(gk.GlmkitError, match="undoes the log"):
        gk.ols("sqrt(food) ~ income", ENGEL).predict(kind="original")


def test_a_loaded_model_answers_what_needs_no_rows(tmp_path):
    fit = gk.ols("strength ~ stretch", FIBRE)
    fit.save(tmp_path / "fit.json")
    loaded = gk.load(tmp_path / "fit.json")
    assert loaded.control(3, 7) == approx(fit.control(3, 7))
    assert (str(loaded.anova()), loaded.explain()) == (str(fit.anova()), fit.explain())
    for method in (loaded.margins, loaded.hettest, loaded.diagnose):
        with pytest.raises(gk.GlmkitError, match="needs the rows"):
            method()


@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (1.7e18, 1e9), (-4e7, 0.1), (0, 1e-12), (0, 1e20)])
@pytest.mark.parametrize("terms", ["V", "poly(V, 2)", "bs(V, 4)"])
def test_inverse_and_control_follow_the_origin_and_the_unit(terms, origin, unit, tmp_path):
    t = np.linspace(0, 10, 50)
    data = {"t": t, "moved": origin + unit * t, "y": 2 * t + np.random.default_rng(0).normal(size=50)}
    plain, moved = (gk.ols(f"y ~ {terms.replace('V', name)}", data) for name in ("t", "moved"))
    expected, solution = plain.inverse(10), moved.inverse(10)
    assert solution.std_error / unit == pytest.approx(expected.std_error, rel=1e-5)
    ends = np.array([solution.estimate, solution.lower, solution.upper, *moved.control(5, 15)])
    wanted = [expected.estimate, expected.lower, expected.upper, *plain.control(5, 15)]
    assert (ends - origin) / unit == pytest.approx(wanted, abs=1e-5)
    moved.save(tmp_path / "fit.json")
    assert (gk.load(tmp_path / "fit.json").inverse(10).upper - origin) / unit == approx(expected.upper, abs=1e-5)


@pytest.mark.parametrize(("link", "is_binary"), [("log", False), ("identity", False), ("logit", True)])
def test_a_users_model_is_binary_by_its_link(link, is_binary, own_registry):
    def own(call):
        return gk.maximum_likelihood(call, lambda eta, y: (-((y - eta) ** 2) / 2, y - eta, 1.0), title="", link=link)

    x, e = np.random.default_rng(0).normal(size=(2, 200))
    fit = gk.register(own)("y ~ x", {"x": x, "y": 1 * (x + e > 0)})
    assert ("ROC area" in fit.diagnose().index) == is_binary
    for method in [] if is_binary else [fit.roc, fit.classification, fit.gof]:
        with pytest.raises(gk.GlmkitError, match="probability of one event"):
            method()


def test_a_narrow_peak_is_seen_and_the_stretch_that_is_offered_works():
    x = np.r_[np.linspace(0, 10, 100), np.linspace(11, 1e5, 100)]
    y = 5 * np.exp(-((x - 5) ** 2)) + x / 2e4 + np.random.default_rng(0).normal(0, 0.05, 200)
    fit = gk.ols("y ~ exp(-(x - 5) ** 2) + x", {"x": x, "y": y})
    with pytest.raises(gk.GlmkitError, match="not monotone") as error:
        fit.inverse(2.5)
    within = ast.literal_eval(re.search(r"within=(\(.*\))", str(error.value))[1])
    assert fit.inverse(2.5, within=within).estimate == approx(5 - np.sqrt(np.log(2)), abs=0.02)


def test_a_level_just_below_the_top_of_a_curve_is_reached():
    x = np.arange(7.0)
    fit = gk.ols("y ~ x + I(x ** 2)", {"x": x, "y": 1 - (x - np.pi) ** 2})
    with pytest.raises(gk.GlmkitError, match=r"at 3\.14149\d* and 3\.14169"):
        fit.inverse(1 - 1e-8)


def test_times_in_seconds_print_with_the_digits_that_tell_them_apart():
    fit = gk.ols("strength ~ unix", FIBRE.eval("unix = stretch + 1.7e9"))
    assert "1700000004.39" in str(fit.inverse(5.0))


def test_a_saved_cubic_in_the_year_has_the_solution_inside_its_data(tmp_path):
    t = np.linspace(-5, 5, 80)
    data = {"year": 2005 + t, "y": t - t**3 / 100 + np.random.default_rng(0).normal(0, 0.1, 80)}
    fit = gk.ols("y ~ poly(year, 3, raw=True)", data)
    fit.save(tmp_path / "fit.json")
    loaded = gk.load(tmp_path / "fit.json")
    assert loaded.inverse(0).estimate == approx(fit.inverse(0).estimate, abs=1e-6)
    # A file of version 1 does not say where the data lay.
    older = loaded.revised(spans={})
    with pytest.raises(gk.GlmkitError, match=r"at 199\S+, 200\S+ and 201"):
        older.inverse(0)


def test_a_cycle_is_solved_inside_the_data_however_often_it_turns_outside():
    x = np.linspace(-1.5, 1.5, 60)
    fit = gk.ols("y ~ sin(x)", {"x": x, "y": np.sin(x) + np.random.default_rng(0).normal(0, 0.01, 60)})
    assert fit.inverse(0.5).estimate == approx(np.pi / 6, abs=0.01)


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.inverse(5, approximate="no"),
        lambda fit: fit.control(3, 7, x=["stretch"]),
        lambda fit: fit.margins(variables=1),
        lambda fit: fit.margins({"stretch": [[1, 2]]}),
        lambda fit: fit.margins({"stretch": pd.Timestamp("2024")}),
        lambda fit: fit.means(by=np.arange(3)),
        lambda fit: fit.forecast({"stretch": [pd.Timestamp("2024")]}),
        lambda fit: fit.summary(beta="no"),
        lambda fit: fit.equation(digits=None),
        lambda fit: fit.hettest(iid=[1, 2]),
        lambda fit: fit.plot(ax=1),
    ],
)
def test_an_argument_of_the_wrong_type_is_refused(call):
    with pytest.raises(gk.GlmkitError):
        call(gk.ols("strength ~ stretch", FIBRE))
