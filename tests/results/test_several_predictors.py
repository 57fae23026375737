"""Influence, intervals and tests where a row has more than one predictor."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from enrolled import generated
from pytest import approx
from scipy import special, stats

import glmkit as gk

DATA = generated(3, rows=150).assign(choice=lambda df: df["count"] % 3)
Z = stats.norm.ppf(0.975)


@pytest.fixture(scope="module")
def peer():
    return smf.mnlogit("choice ~ x + z", DATA).fit(disp=0, tol=1e-12)


def test_mlogit_influence_is_one_newton_step_of_the_fit_without_the_row(peer):
    influence = gk.mlogit("choice ~ x + z", DATA, base=0).influence()
    theta = peer.params.to_numpy().ravel("F")
    information = -peer.model.hessian(theta)
    assert influence["leverage"].sum() == approx(len(theta))
    for row in [0, 1, influence["cooks_d"].idxmax()]:
        without = smf.mnlogit("choice ~ x + z", DATA.drop(row))
        step = np.linalg.solve(-without.hessian(theta), without.score(theta))
        own = information + without.hessian(theta)
        assert influence.loc[row, "leverage"] == approx(np.trace(np.linalg.solve(information, own)), rel=1e-6)
        assert influence.loc[row, "cooks_d"] == approx(step @ information @ step / len(theta), rel=1e-6)
        assert influence.loc[row, "dffits"] ** 2 == approx(step @ information @ step, rel=1e-6)
        # One step understates the whole change, by a fifth in the most influential row.
        change = without.fit(disp=0).params.to_numpy().ravel("F") - theta
        assert influence.loc[row, "cooks_d"] == approx(change @ information @ change / len(theta), rel=0.25)


def test_mlogit_intervals_are_the_delta_method_on_the_logit(peer):
    band = gk.mlogit("choice ~ x + z", DATA, base=0).predict(DATA[:1], interval="confidence")
    row = peer.model.exog[0]
    p = special.softmax(np.append(0, row @ peer.params))
    gradients = np.kron((np.diag(p) - np.outer(p, p))[:, 1:], row)
    errors = np.sqrt(np.diag(gradients @ peer.cov_params().to_numpy() @ gradients.T))
    ends = [special.expit(special.logit(p) + sign * Z * errors / (p * (1 - p))) for sign in (-1, 1)]
    assert band.to_numpy()[0] == approx(np.concatenate([p, errors, *ends]), rel=1e-6)


def test_alpha_is_tested_and_combined_by_the_delta_method():
    fit = gk.nbreg("count ~ x + z", DATA)
    peer = smf.negativebinomial("count ~ x + z", DATA).fit(disp=0, start_params=[*fit.params, 1], method="newton")
    alpha, slope = peer.params[["alpha", "x"]]
    covariance = peer.cov_params().loc[["alpha", "x"], ["alpha", "x"]].to_numpy()
    assert fit.test("alpha = 1").statistic == approx((alpha - 1) ** 2 / covariance[0, 0], rel=1e-5)
    gaps = np.array([alpha - 1, slope - 0.5])
    assert fit.test("alpha = 1, x = 0.5").statistic == approx(gaps @ np.linalg.solve(covariance, gaps), rel=1e-5)
    for combined, value, gradient in [
        (fit.lincom("2 * alpha - x + 1"), 2 * alpha - slope + 1, [2, -1]),
        (fit.nlcom("log(alpha)"), np.log(alpha), [1 / alpha, 0]),
        (fit.nlcom("x / alpha"), slope / alpha, [-slope / alpha**2, 1 / alpha]),
    ]:
        assert (combined.estimate, combined.std_error**2) == approx((value, gradient @ covariance @ gradient), rel=1e-5)
