"""`smf.quantreg` and `smf.rlm` against statsmodels itself."""

import numpy as np
import pytest
import statsmodels.formula.api as peer
from enrolled import generated
from numpy.testing import assert_allclose
from statsmodels.robust import norms

import glmkit as gk
from glmkit import smf

DATA = generated(1, 301)
FORMULA = "y ~ x + z"
SHARED = ["params", "bse", "tvalues", "resid", "fittedvalues", "nobs", "df_model", "df_resid", "use_t"]


def assert_same(ours, theirs, names, rtol):
    for name in names:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=rtol, atol=rtol / 10, err_msg=name)
    assert_allclose(ours.conf_int(0.1), theirs.conf_int(0.1), rtol=rtol, atol=rtol / 10)
    assert_allclose(ours.predict(DATA.head()), theirs.predict(DATA.head()), rtol=rtol)
    assert "Coefficient" in str(ours.summary())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"q": 0.8, "vcov": "iid"},
        {"kernel": "gau", "bandwidth": "bofinger", "q": 0.3, "vcov": "iid"},
        {"kernel": "par", "bandwidth": "chamberlain"},
        {"kernel": "biw"},
        {"kernel": "cos"},
    ],
)
def test_quantreg(options):
    ours, theirs = (module.quantreg(FORMULA, DATA).fit(**options, p_tol=1e-9, max_iter=5000) for module in (smf, peer))
    assert_same(ours, theirs, [*SHARED, "prsquared", "sparsity", "bandwidth", "q"], 1e-4)


def test_robust_errors_differ_only_by_the_side_of_the_rows_on_the_fit():
    ours, theirs = (module.quantreg(FORMULA, DATA).fit(0.75) for module in (smf, peer))
    assert_allclose(ours.bse, theirs.bse, rtol=0.03)


@pytest.mark.parametrize("cov", ["H1", "H2", "H3"])
@pytest.mark.parametrize("norm", [None, norms.HuberT(1.0), norms.TukeyBiweight()])
def test_rlm(norm, cov):
    ours, theirs = (module.rlm(FORMULA, DATA, M=norm).fit(cov=cov, tol=1e-13, maxiter=500) for module in (smf, peer))
    assert_same(ours, theirs, [*SHARED, "scale", "weights", "sresid", "bcov_scaled"], 1e-6)
    assert np.allclose(ours.pvalues, theirs.pvalues)


@pytest.mark.parametrize(
    "call",
    [
        lambda: smf.rlm(FORMULA, DATA, M=norms.Hampel()),
        lambda: smf.rlm(FORMULA, DATA).fit(update_scale=False),
        lambda: smf.rlm(FORMULA, DATA).fit(scale_est=object()),
        lambda: smf.quantreg(FORMULA, DATA).fit(cov_type="HC1"),
    ],
)
def test_what_has_no_translation_is_refused(call):
    with pytest.raises(gk.GlmkitError, match="no translation"):
        call()
