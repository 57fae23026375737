"""The bootstrap of a large sample takes a shorter way to each maximum, and must reach the same one."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from numpy.testing import assert_allclose

import glmkit as gk

ROWS, REPS = 30_000, 12


def counts():
    random = np.random.default_rng(3)
    x = random.normal(size=ROWS) + 4
    return pd.DataFrame({"x": x, "y": random.poisson(np.exp(0.3 * x - 1))})


def resamples():
    random = np.random.default_rng(1)
    return [random.integers(ROWS, size=ROWS) for _ in range(REPS)]


def test_the_errors_are_those_of_full_fits_to_the_resamples():
    df = counts()
    x, y = sm.add_constant(df.x.to_numpy()), df.y.to_numpy()
    fits = [sm.Poisson(y[rows], x[rows]).fit(disp=0).params for rows in resamples()]
    fit = gk.poisson("y ~ x", df, vce="bootstrap", reps=REPS, seed=1)
    assert_allclose(fit.bse[["Intercept", "x"]], np.std(fits, axis=0, ddof=1), rtol=1e-6)


def test_a_resample_that_misses_a_level_is_left_out():
    df = counts().assign(g="usual")
    df.loc[0, ["g", "y"]] = "rare", 2
    complete = sum(0 in rows for rows in resamples())
    assert complete < REPS
    fit = gk.poisson("y ~ x + g", df, vce="bootstrap", reps=REPS, seed=1)
    assert f"{complete} complete of {REPS}" in str(fit)
