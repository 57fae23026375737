"""A cubic in the calendar year, whose parameters nearly cancel, beside the same curve in other forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import glmkit as gk

CUBIC = "y ~ {a} + {b} * year + {c} * year^2 + {d} * year^3"
YEARS = pd.DataFrame({"year": np.linspace(1990, 2020, 90), "g": np.arange(90) % 15})
YEARS["y"] = 5 + np.sin(YEARS.year / 6) + np.random.default_rng(0).normal(0, 0.2, 90)
NEW = pd.DataFrame({"year": [1991.0, 2005.0, 2024.0]})


def test_intervals_and_leverage_match_statsmodels():
    fit, peer = gk.nls(CUBIC, YEARS), smf.ols("y ~ t + I(t**2) + I(t**3)", YEARS.assign(t=YEARS.year - 2005)).fit()
    expected = peer.get_prediction(NEW.assign(t=NEW.year - 2005)).conf_int()
    assert_allclose(fit.predict(NEW, interval="confidence")[["lower", "upper"]], expected, rtol=1e-7)
    assert_allclose(fit.influence()["leverage"], peer.get_influence().hat_matrix_diag, rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"vce": "hc3"}, {"cluster": "g"}, {"vce": "bootstrap", "reps": 20, "seed": 1}])
def test_errors_match_ols(options):
    fit, line = gk.nls(CUBIC, YEARS, **options), gk.ols("y ~ year + I(year**2) + I(year**3)", YEARS, **options)
    assert_allclose(fit.bse, line.bse, rtol=1e-5)
    assert_allclose(fit.predict(NEW, interval="confidence"), line.predict(NEW, interval="confidence"), rtol=1e-6)


def test_the_working_basis_is_saved_and_pickled(tmp_path):
    fit = gk.nls(CUBIC, YEARS, error="multiplicative")
    centred = gk.nls(CUBIC.replace("year", "(year - 2005)"), YEARS, error="multiplicative")
    fit.save(tmp_path / "cubic.json")
    for copy in (gk.load(tmp_path / "cubic.json"), pickle.loads(pickle.dumps(fit))):
        assert_allclose(*(each.predict(NEW, interval="confidence") for each in (copy, centred)), rtol=1e-6)
