"""ologit and oprobit, against statsmodels and against what defines them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg, special
from statsmodels.miscmodels.ordinal_model import OrderedModel

import glmkit as gk

VOTERS = gk.datasets.load("election")
X = VOTERS[["age", "income"]]


@pytest.mark.parametrize(("model", "link"), [(gk.ologit, "logit"), (gk.oprobit, "probit")])
def test_the_fit_is_that_of_statsmodels(model, link):
    fit, theirs = model("ideology ~ age + income", VOTERS), OrderedModel(VOTERS.ideology, X, distr=link)
    start = np.r_[fit.params, fit.cutpoints.iloc[0], np.log(np.diff(fit.cutpoints))] + 0.001
    peer = theirs.fit(start, method="newton", disp=0)
    assert_allclose(fit.params, peer.params[:2], rtol=1e-5)
    assert_allclose([*fit.bse, fit.cutpoints_se.iloc[0]], peer.bse[:3], rtol=1e-4)
    assert_allclose(fit.cutpoints, theirs.transform_threshold_params(peer.params)[1:-1], rtol=1e-5)
    assert_allclose([fit.llf, fit.llnull, fit.aic, fit.df_model], [peer.llf, peer.llnull, peer.aic, 2])
    assert_allclose(fit.predict(X), peer.predict(X), rtol=1e-5)
    link = fit.predict(X, "link", interval="confidence")
    assert_allclose(link.estimate, X @ fit.params)
    assert_allclose(link.std_error**2, (X @ fit.cov_params() * X).sum(axis=1))


@pytest.mark.parametrize("options", [{}, {"vce": "hc3"}, {"cluster": "education"}], ids=str)
def test_two_outcomes_are_a_logit(options):
    fit, binary = (model("I(ideology > 4) ~ age + party", VOTERS, **options) for model in (gk.ologit, gk.logit))
    assert_allclose([-fit.cutpoints.iloc[0], *fit.params], binary.params)
    assert_allclose([fit.cutpoints_se.iloc[0], *fit.bse], binary.bse)
    assert_allclose(fit.margins().loc[True], binary.margins(), rtol=1e-6)


def test_an_ordered_categorical_is_routed_and_loses_its_unused_categories():
    order = ["none", "Democrat", "Independent", "other", "Republican"]
    fit = VOTERS.assign(party=pd.Categorical(VOTERS.party, order, ordered=True)).regress("party ~ 0 + ideology")
    assert fit.model == "ologit" and fit.params.index.tolist() == ["ideology"]
    assert fit.cutpoints.index.tolist() == ["Democrat|Independent", "Independent|Republican"]


@pytest.mark.parametrize("kind", ["str", "category"])
def test_labels_without_an_order_are_refused(kind):
    with pytest.raises(gk.DataError, match=r"party .* ordered"):
        gk.oprobit("party ~ age", VOTERS.assign(party=VOTERS.party.astype(str).astype(kind)))


def test_brants_test_is_that_of_separate_logits():
    y, design = VOTERS.ideology.clip(3, 5), sm.add_constant(X).to_numpy()
    fits = [sm.Logit(y > cut, design).fit(disp=0) for cut in (3, 4)]
    low, high = (fit.predict() for fit in fits)
    covariance = linalg.block_diag(*(fit.cov_params() for fit in fits))
    covariance[:3, 3:] = covariance[:3, :3] @ (design.T * (high - low * high)) @ design @ covariance[3:, 3:]
    covariance[3:, :3] = covariance[:3, 3:].T
    contrast = np.hstack([np.eye(3), -np.eye(3)])[1:]
    gap = contrast @ np.concatenate([fit.params for fit in fits])
    test = gk.ologit("y ~ age + income", X.assign(y=y)).parallel_test()
    assert_allclose([test.statistic, test.df], [gap @ np.linalg.solve(contrast @ covariance @ contrast.T, gap), 2])
    robust = gk.ologit("y ~ age + income", X.assign(y=y), vce="robust").parallel_test().statistic
    assert robust != test.statistic and robust == pytest.approx(test.statistic, rel=0.2)


@pytest.mark.parametrize("model", [gk.ologit, gk.oprobit])
def test_separation_names_its_cause(model):
    df = VOTERS.assign(top=1.0 * ((VOTERS.ideology == 7) & (VOTERS.age > 50)))
    with pytest.raises(gk.SeparationError, match="exists for top:"):
        model("ideology ~ age + top", df)


def test_the_upper_tail_keeps_its_digits():
    fit = gk.oprobit("ideology ~ age", VOTERS)
    age = -20 / fit.params["age"]
    assert_allclose(fit.predict({"age": [age]})[7], special.ndtr(-20 - fit.cutpoints.iloc[-1]), rtol=1e-9)


def test_a_constraint_of_zero_leaves_a_term_out():
    fit, smaller = (
        gk.ologit("ideology ~ age + news", VOTERS, constraints="news = 0"),
        gk.ologit("ideology ~ age", VOTERS),
    )
    assert_allclose(
        [fit.llf, *fit.cutpoints, *fit.cutpoints_se], [smaller.llf, *smaller.cutpoints, *smaller.cutpoints_se]
    )
    assert_allclose(fit.predict(), smaller.predict())
