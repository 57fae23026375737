"""clogit, against R, statsmodels and sums over subsets."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as statsmodels
from numpy.testing import assert_allclose

import glmkit as gk
from glmkit import smf

VOTERS = gk.datasets.load("election").assign(dole=lambda df: 1 * (df.vote == "Dole"), w=lambda df: 1 + df.age % 3)
FORMULA = "dole ~ ideology + income"


def by_recursion(eta, y):
    """The log likelihood of one group, from the sums over its subsets of each size."""
    sums = np.append(0.0, np.full(y.sum(), -np.inf))
    for value in eta:
        sums[1:] = np.logaddexp(sums[1:], sums[:-1] + value)
    return eta @ y - sums[-1]


def test_many_events_in_a_group():
    """From clogit(..., method = "exact") of R's survival 3.8."""
    fit = gk.clogit("vote ~ ideology + age", VOTERS, group="education", event="Dole")
    assert_allclose([*fit.params, *fit.bse], [1.2010375, 0.005787964876, 0.07803463162, 0.005276213417], rtol=1e-7)
    assert_allclose([fit.llnull, fit.llf], [-617.9437537, -420.6914277])
    assert_allclose(fit.probabilities.groupby(VOTERS.education).sum(), VOTERS.groupby("education").dole.sum())


@pytest.mark.parametrize(("sizes", "slope"), [([3000, 1500], 1.0), ([2, 3, 5, 9, 17, 40] * 4, 3.0), ([400, 30], 15.0)])
def test_the_likelihood_and_its_derivatives_are_exact(sizes, slope):
    random, group = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    df = pd.DataFrame({"group": group, "x": random.normal(size=len(group))})
    df["y"] = 1 * (slope * df.x + random.normal(size=len(sizes))[group] + random.logistic(size=len(group)) > 0)
    fit = gk.clogit("y ~ x", df.sample(frac=1, random_state=0), group="group")
    groups, step = [(each.x.to_numpy(), each.y.to_numpy()) for _, each in df.groupby("group")], 2e-3 * fit.bse["x"]
    below, at, above = (sum(by_recursion((fit.params["x"] + k * step) * x, y) for x, y in groups) for k in (-1, 0, 1))
    assert_allclose(fit.llf, at, rtol=1e-11)
    assert_allclose([at - below, at - above], 2e-6, rtol=2e-3)


def test_groups_and_regressors_without_variation_are_left_out():
    fit = gk.clogit(f"{FORMULA} + I(age / 7) + I(income + 1e6 * age)", VOTERS, group="age", vce="robust")
    kept = VOTERS[VOTERS.groupby("age").dole.transform("nunique") == 2]
    assert fit.omitted == ["I(age / 7)", "I(income + 1e6 * age)"]
    assert (fit.nobs, fit.n_groups) == (len(kept), kept.age.nunique())
    assert fit.n_groups + fit.n_groups_dropped == VOTERS.age.nunique()
    assert_allclose(fit.bse.dropna(), gk.clogit(FORMULA, kept, group="age", cluster="age").bse)


def test_pairs_are_a_logit_of_their_differences():
    cases, controls = (VOTERS[VOTERS.dole == y].sample(300, random_state=0).reset_index(drop=True) for y in (1, 0))
    fit = gk.clogit(FORMULA, pd.concat([cases, controls]).reset_index(), group="index", vce="robust")
    signs = np.resize([1, -1], 300)
    differences = (cases[["ideology", "income"]] - controls[["ideology", "income"]]).mul(signs, axis=0)
    assert_allclose(fit.tidy(), gk.logit(f"{FORMULA} + 0", differences.assign(dole=signs > 0), vce="robust").tidy())


def test_weights_repeat_whole_groups():
    copies = pd.concat(VOTERS[VOTERS.w > copy].assign(age=VOTERS.age + 100 * copy) for copy in range(3))
    fit = gk.clogit(FORMULA, VOTERS, group="age", weights="w", weight_type="frequency")
    repeated = gk.clogit(FORMULA, copies, group="age")
    assert_allclose(fit.tidy(), repeated.tidy())
    assert_allclose([fit.nobs, fit.llnull, fit.n_groups], [repeated.nobs, repeated.llnull, repeated.n_groups])


def test_a_constraint_of_zero_leaves_a_term_out():
    fit = gk.clogit(f"{FORMULA} + news", VOTERS, group="age", vce="robust", constraints="news = 0")
    assert_allclose(fit.tidy()[:2], gk.clogit(FORMULA, VOTERS, group="age", vce="robust").tidy())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (FORMULA, {}, "needs group="),
        (FORMULA, {"group": "dole"}, "does not vary within any group"),
        (FORMULA, {"group": "news", "weights": "w", "weight_type": "frequency"}, "whole group"),
        ("news ~ age", {"group": "age"}, "neither 0 nor 1"),
        ("dole ~ age", {"group": "age"}, "No regressor varies"),
        ("dole ~ income + I(dole * (news == 7))", {"group": "age"}, r"exists for I\(dole"),
    ],
)
def test_what_has_no_fit_is_refused(formula, options, message):
    with pytest.raises(gk.GlmkitError, match=message):
        gk.clogit(formula, VOTERS, **options)


@pytest.mark.filterwarnings("ignore:Dropped")
def test_the_call_of_statsmodels():
    df, formula = VOTERS.head(200), "dole ~ 0 + ideology + income"
    peer = statsmodels.conditional_logit(formula, df, groups="age").fit(method="newton", disp=0)
    for groups in ("age", df.age):
        fit = smf.conditional_logit(formula, df, groups=groups).fit(disp=0)
        assert_allclose(
            [fit.params, fit.bse, *fit.conf_int().T.values], [peer.params, peer.bse, *peer.conf_int().T.values], 1e-5
        )
        assert_allclose([fit.llf, fit.nobs, fit.n_groups], [peer.llf, peer.nobs, peer.n_groups])
        assert fit.model.exog_names == peer.model.exog_names and "Conditional" in repr(fit)
