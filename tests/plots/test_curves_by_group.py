"""A curve for each group, and the log axis."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from specimens.curves import BY_COMPOUND, assay

import glmkit as gk

ASSAY = assay().assign(code=lambda df: df.index // 24 + 4)
NAMED = {"formula": "response ~ dose", "curve": "log_logistic"}


def drawn(fit, **options):
    ax = fit.plot(ax=Figure().subplots(), **options)
    return ax, {line.get_label(): line.get_xydata().T for line in ax.lines}


def test_a_log_axis_shows_the_zero_dose_and_a_smooth_curve_for_each_group():
    fit = ASSAY.regress(**NAMED, vary=BY_COMPOUND)
    ax, lines = drawn(fit, xscale="log")
    assert list(lines) == ["c000", "c001", "c002"] and ax.get_xlim()[0] < 0
    x, y = lines["c001"]
    assert y == approx(fit.predict({"dose": x, "compound": ["c001"] * len(x)}))
    places = ax.xaxis.get_transform().transform(x)
    assert x[0] == 0 and np.diff(places).max() < 0.03 * np.ptp(places)
    assert drawn(ASSAY.regress(**NAMED, subset="dose > 0"), xscale="log")[0].get_xscale() == "log"


def test_a_numeric_code_makes_groups():
    for fit in (ASSAY.regress(**NAMED, vary={"ec50": "code"}), ASSAY.regress("response ~ code * dose")):
        ax, lines = drawn(fit)
        assert list(lines) == ["4", "5", "6"] and ax.get_xlabel() == "dose"


def test_many_groups_are_all_drawn():
    assert len(drawn(assay(14).regress(**NAMED, vary=BY_COMPOUND))[1]) == 14


def test_fits_by_group_are_drawn_together():
    fits = ASSAY.groupby("compound").regress(**NAMED)
    x, y = drawn(fits, xscale="log")[1]["c002"]
    assert y == approx(fits.fits["c002"].predict({"dose": x}))
    with pytest.raises(gk.GlmkitError, match="not one curve"):
        drawn(ASSAY.groupby("dose").regress("response ~ compound"))


def test_a_regressor_that_is_constant_leaves_a_curve():
    assert "Fitted" in drawn(ASSAY.assign(a=2.5, b=3.5).regress("response ~ a + dose + b"))[1]


def test_a_log_axis_refuses_negative_values():
    with pytest.raises(gk.GlmkitError, match="positive or zero"):
        drawn(ASSAY.assign(dose=ASSAY.dose - 1).regress("response ~ dose"), xscale="log")
