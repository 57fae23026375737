"""Least squares in many groups at once gives the figures of each group's own fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmkit as gk


@pytest.fixture
def awkward():
    """Forty groups far from the origin. The first few are collinear, tiny, exact, constant or lack a level."""
    random = np.random.default_rng(3)
    g = random.integers(40, size=3000)
    df = pd.DataFrame({"g": g, "x": 1e3 * g + random.normal(size=3000), "z": random.normal(size=3000)})
    df["f"], df["w"] = random.choice(list("abc"), 3000), random.integers(0, 4, 3000)
    df["y"] = 2 * df.x - df.z + random.normal(size=3000)
    df.loc[g == 0, "z"] = df.x
    df.loc[g == 1, "y"] = df.x + df.z
    df.loc[g == 2, "y"] = 5.0
    df.loc[g == 3, "f"] = "b"
    df.loc[(g == 4) & (df.index > 60), "x"] = np.nan
    df.loc[g == 5, "y"] = np.nan
    df.loc[::17, "z"] = np.nan
    return df


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z", {}),
        ("y ~ 0 + z + I(z ** 2)", {"level": 0.9}),
        ("y ~ x + z * f", {"subset": "z < 2"}),
        ("y ~ x + z", {"weights": "w"}),
        ("y ~ x + z", {"weights": "w", "weight_type": "frequency"}),
        ("y ~ center(x) + z.rank()", {}),
        ("y ~ x + z", {"vce": "robust"}),
    ],
)
def test_every_group_has_the_figures_of_its_own_fit(awkward, formula, options):
    fits = awkward.groupby("g").regress(formula, **options)
    assert fits.g.is_monotonic_increasing
    for key, group in awkward.groupby("g"):
        rows = fits[fits.g == key]
        try:
            alone = group.regress(formula, **options)
        except gk.GlmkitError as error:
            assert list(rows.error) == [str(error)] == [str(fits.failures[key])]
            continue
        assert list(rows.term) == list(alone.params.index)
        assert set(rows.nobs) == {alone.nobs}
        assert_allclose(rows[alone.tidy().columns], alone.tidy(), rtol=1e-8, atol=1e-300)
        assert str(fits.fits[key]) == str(alone)


def test_a_result_that_is_made_later_does_not_follow_the_frame_or_a_variable(awkward):
    unit = 2
    fits = awkward.groupby("g").regress("y ~ I(unit * x)")
    unit = 100
    awkward.loc[:, "x"] = unit
    assert_allclose(fits.fits[20].params, fits[fits.g == 20].estimate)
