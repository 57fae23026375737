"""A model of the user's own, taken from its page in the docs."""

import re
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.discrete.truncated_model import TruncatedLFPoisson

import glmkit as gk

VISITS, FORMULA = gk.datasets.load("visits"), "visits ~ diseases + health"
SEEN = VISITS[VISITS.visits > 0]


@pytest.fixture(autouse=True)
def documented(own_registry):
    page = (Path(__file__).parents[2] / "docs" / "own-models.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {"__name__": "__main__"})


@pytest.mark.parametrize(("vce", "theirs"), [("oim", "nonrobust"), ("hc0", "HC0")])
def test_the_documented_model_is_statsmodels(vce, theirs):
    fit = SEEN.regress.tpoisson(FORMULA, vce=vce)
    peer = TruncatedLFPoisson.from_formula(FORMULA, SEEN).fit(method="newton", disp=0, cov_type=theirs)
    assert_allclose(fit.params, peer.params, rtol=1e-7)
    # statsmodels differences this likelihood numerically.
    assert_allclose(fit.bse, peer.bse, rtol=1e-4)
    assert fit.llf == pytest.approx(peer.llf)


def test_it_gets_what_follows_a_fit(tmp_path):
    fit = SEEN.regress.tpoisson(FORMULA)
    assert fit.margins().estimate["diseases"] == pytest.approx(fit.params["diseases"] * fit.predict().mean())
    assert fit.test("diseases").statistic == pytest.approx(fit.tvalues["diseases"] ** 2)
    assert gk.lrtest(SEEN.regress.tpoisson("visits ~ diseases"), fit).df == 3
    assert "%" in str(fit.explain())
    fit.save(tmp_path / "model.json")
    assert (
        repr(gk.load(tmp_path / "model.json")) == repr(fit) == repr(dd.from_pandas(SEEN, 3).regress.tpoisson(FORMULA))
    )


def test_a_row_outside_its_range_is_named():
    with pytest.raises(gk.DataError, match=r"visits is not finite at the start in \d+ rows \(first at index 0\)"):
        VISITS.regress.tpoisson(FORMULA)


def test_censored_exponential_times_are_a_poisson_with_exposure(mixed):
    def likelihood(eta, y, failed):
        return failed * eta - y * np.exp(eta), failed - y * np.exp(eta), y * np.exp(eta)

    @gk.register
    def hazard(call, failed):
        return gk.maximum_likelihood(call, likelihood, title="Hazard", link="log", columns={"failed": failed})

    fit, expected = hazard("x ~ z + g", mixed, failed="b"), mixed.regress.poisson("b ~ z + g", exposure="x")
    assert_allclose(fit.tidy(), expected.tidy(), rtol=1e-8)
    assert_allclose(fit.predict(mixed[["z", "g"]]), expected.predict() / mixed.x)
    with pytest.raises(gk.ConvergenceError):
        hazard("x ~ z + b", mixed, failed="b")
