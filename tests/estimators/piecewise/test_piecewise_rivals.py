"""After a searched jump, every interval rests on the same band as `predict()`."""

import numpy as np
import pandas as pd
import pytest

import glmkit as gk


@pytest.fixture(scope="module")
def data():
    random, x = np.random.default_rng(2), np.arange(60.0)
    return pd.DataFrame({"x": x, "y": x + 2 * (x > 30) + random.normal(size=60)})


@pytest.mark.parametrize("options", [{}, {"weights": "1 + x / 60"}])
@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_an_inverse_interval_ends_where_the_band_meets_the_response(data, interval, options):
    fit = gk.piecewise("y ~ x", data, **options)
    solution = fit.inverse(25.0, interval=interval)
    band = fit.predict({"x": [solution.lower, solution.upper]}, interval=interval)
    assert [band.upper[0], band.lower[1]] == pytest.approx([25.0, 25.0])


def test_a_forecast_has_the_band_of_a_prediction(data):
    fit, new = gk.piecewise("y ~ x", data), {"x": [29.5, 31.5, 60.0]}
    np.testing.assert_allclose(fit.forecast(new), fit.predict(new, interval="prediction"))


def test_a_recursive_forecast_starts_with_the_band_of_a_prediction(data):
    fit = gk.piecewise("y ~ L(y) + x", data, by="x")
    band = fit.predict({"x": [59.0, 31.0], "y": [data.y.iloc[-1], np.nan]}, interval="prediction")
    np.testing.assert_allclose(fit.forecast({"x": [31.0, 32.0]}).iloc[0], band.iloc[1])
