"""After a weighted fit, whatever concerns a new observation uses that observation's weight."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as sm

import glmkit as gk

RANDOM = np.random.default_rng(4)
DATA = pd.DataFrame({"x": np.linspace(1, 10, 200), "e": RANDOM.normal(size=200)})
DATA = DATA.eval("y = 5 + 3 * x + 0.3 * x * e").eval("w = 7 / x ** 2")
NEW = pd.DataFrame({"x": [2.0, 9.0], "w": [7 / 4, 7 / 81]}, index=[10, 20])
FITS = {
    "ols": lambda **options: gk.ols("y ~ x", DATA, **options),
    "glm": lambda **options: gk.glm("y ~ x", DATA, **options),
    "nls": lambda **options: gk.nls("y ~ {a} + {b} * x", DATA, **options),
}


def reloaded(fit, folder):
    fit.save(folder / "fit.json")
    return gk.load(folder / "fit.json")


@pytest.mark.parametrize("kind", ["analytic", "importance"])
@pytest.mark.parametrize("model", FITS)
def test_a_prediction_interval_is_that_of_statsmodels(model, kind, tmp_path):
    theirs = sm.wls("y ~ x", DATA, weights=DATA.w).fit()
    expected = np.sqrt(theirs.get_prediction(NEW).var_pred_mean + theirs.scale / NEW.w)
    fit = FITS[model](weights="7 / x^2", weight_type=kind)
    for each in (fit, reloaded(fit, tmp_path)):
        for given in (None, "w", "1 * w", NEW.w[::-1], NEW.w.tolist()):
            assert np.allclose(each.predict(NEW, interval="prediction", weights=given).std_error, expected)
    assert np.allclose(fit.predict(interval="prediction").std_error, theirs.get_prediction().se_obs)
    assert np.allclose(fit.predict(interval="prediction", weights=DATA.w), fit.predict(interval="prediction"))


@pytest.mark.parametrize("model", FITS)
def test_counts_and_survey_weights_say_nothing_of_a_new_rows_variance(model):
    counts = np.arange(200) % 3 + 1
    repeated = gk.ols("y ~ x", DATA.loc[DATA.index.repeat(counts)]).predict(NEW, interval="prediction")
    fit = FITS[model](weights=counts, weight_type="frequency")
    assert np.allclose(fit.predict(NEW, interval="prediction").std_error, repeated.std_error)
    small, large = (FITS[model](weights=k * counts, weight_type="probability") for k in (1, 5000))
    assert np.allclose(small.predict(NEW, interval="prediction"), large.predict(NEW, interval="prediction"))
    assert np.allclose(large.predict(NEW, interval="prediction").std_error, repeated.std_error, rtol=0.03)
    with pytest.raises(gk.GlmkitError, match="Leave weights= out"):
        fit.predict(NEW, interval="prediction", weights=2)


def own(x):
    return 1 / x


@pytest.mark.parametrize("weights", ["w", DATA.w.to_numpy(), "1 / x.rank()", "own(w)"], ids=range(4))
def test_an_unknown_weight_is_refused_with_a_remedy_that_works(weights, tmp_path):
    fit = gk.ols("y ~ x", DATA, weights=weights)
    for each in (fit, reloaded(fit, tmp_path)):
        calls = [
            lambda fit, **given: fit.predict(NEW[["x"]], interval="prediction", **given),
            lambda fit, **given: fit.inverse(20, **given).upper,
            lambda fit, **given: tuple(fit.control(0, 50, **given)),
        ]
        for call in calls:
            with pytest.raises(gk.GlmkitError, match="depends on its weight") as error:
                call(each)
            offered = float(re.search(r"weights=(\S+) for", str(error.value))[1])
            assert np.isfinite(np.asarray(call(each, weights=offered))).all()


@pytest.mark.parametrize("weights", [0, -1, [1, -1], [1, 2, 3], "nothing", "w / w.sum()", True, {}, ["a", "b"]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(gk.GlmkitError):
        gk.ols("y ~ x", DATA, weights="w").predict(NEW, interval="prediction", weights=weights)


def test_inverse_and_control_read_the_weighted_band(tmp_path):
    fit = gk.ols("y ~ x", DATA, weights="1 / x^2")
    for each in (fit, reloaded(fit, tmp_path)):
        solution = each.inverse(20)
        band = fit.predict({"x": [solution.lower, solution.upper, *each.control(12, 30)]}, interval="prediction")
        assert [band.upper[0], band.lower[1], band.lower[2], band.upper[3]] == pytest.approx([20, 20, 12, 30])
    by_column, by_response = (gk.ols("y ~ x", DATA, weights=weights) for weights in ("w", "1 / y^2"))
    assert by_column.inverse(20, at={"w": 0.3}).upper == pytest.approx(by_column.inverse(20, weights=0.3).upper)
    assert by_response.inverse(20).upper == pytest.approx(by_response.inverse(20, weights=1 / 400).upper)


def test_each_shock_of_a_forecast_has_its_rows_weight():
    fit = gk.ols("y ~ L(y) + x", DATA, weights="w", weight_type="importance")
    shocks = fit.forecast(NEW).std_error ** 2 - fit.forecast(NEW, interval="confidence").std_error ** 2
    first, second = fit.rmse**2 / NEW.w
    assert shocks.tolist() == pytest.approx([first, second + fit.params["L(y)"] ** 2 * first])
    assert np.allclose(fit.forecast(NEW[["x"]], weights=NEW.w), fit.forecast(NEW))
    with pytest.raises(gk.GlmkitError, match="Give w"):
        fit.forecast(NEW[["x"]])


def test_a_logged_response_is_smeared_by_the_rows_own_variance(tmp_path):
    fit = gk.ols("log(y) ~ x", DATA.eval("y = exp(x / 5 + x * e / 10)"), weights="1 / x^2")
    factors = [np.exp(fit.resid * x / DATA.x).mean() for x in NEW.x]
    for each in (fit, reloaded(fit, tmp_path)):
        assert np.allclose(each.predict(NEW, kind="original"), np.exp(fit.predict(NEW)) * factors, rtol=1e-3)
        band = each.predict(NEW, kind="original", interval="prediction")[["lower", "upper"]]
        assert np.allclose(band, np.exp(fit.predict(NEW, interval="prediction")[["lower", "upper"]]))


def test_weights_on_dask():
    dd = pytest.importorskip("dask.dataframe")
    frame, expected = dd.from_pandas(DATA, 3), gk.ols("y ~ x", DATA, weights="w").predict(interval="prediction")
    fit = gk.ols("y ~ x", frame, weights="w")
    for new in (None, frame):
        assert np.allclose(fit.predict(new, interval="prediction").compute(), expected)
    assert fit.predict(frame, interval="prediction", weights=2).compute().notna().all(axis=None)


def test_a_plot_draws_the_prediction_band_only_where_the_weight_is_known():
    figure = pytest.importorskip("matplotlib.figure")

    def band(fitted_with, **options):
        ax = gk.ols("y ~ x", DATA, weights=fitted_with).plot(ax=figure.Figure().subplots(), **options)
        return [each.get_paths()[0].vertices for each in ax.collections if "prediction" in each.get_label()]

    expected = gk.ols("y ~ x", DATA, weights="w").predict(interval="prediction").upper.max()
    assert band("1 / x^2")[0][:, 1].max() == pytest.approx(expected)
    assert band("w", weights="7 / x^2")[0][:, 1].max() == pytest.approx(expected)
    assert not band("w")
