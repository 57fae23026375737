"""The wild cluster bootstrap, against one that fits dense indicators again in every replication."""

import itertools

import dask.dataframe as dd
import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

import glmkit as gk


def panel(clusters=7, rows=160):
    random = np.random.default_rng(3)
    df = pd.DataFrame({"state": random.integers(clusters, size=rows), "year": random.integers(5, size=rows)})
    df["x"], df["w"] = random.normal(size=rows) + df.year + 100, random.integers(1, 4, rows)
    df["d"] = 1.0 * ((df.state % 2 == 0) & (df.year > 1))
    shocks = random.normal(size=(clusters, 5))[df.state, df.year]
    return df.assign(y=0.5 * df.d + 0.1 * df.x + shocks + random.normal(size=rows))


DF = panel()


def by_refitting(formula, null, weights=None, df=DF):
    y, design = patsy.dmatrices(formula, df, return_type="dataframe")
    roots = np.sqrt(df[weights].to_numpy()) if weights else np.ones(len(df))
    tested = design.columns.isin(null)
    x = design.to_numpy() * roots[:, None]
    y = y.to_numpy()[:, 0] * roots - x[:, tested] @ [null[name] for name in design.columns[tested]]
    residuals = y - x[:, ~tested] @ np.linalg.lstsq(x[:, ~tested], y)[0]
    inverse, members = np.linalg.pinv(x), pd.get_dummies(df.state).to_numpy(float)

    def wald(response):
        b = inverse @ response
        scores = (inverse[tested] * (response - x @ b)) @ members
        return b[tested] @ np.linalg.solve(scores @ scores.T, b[tested])

    signs = itertools.product([-1, 1], repeat=members.shape[1])
    return np.mean([wald(y - residuals + residuals * (members @ each)) > wald(y) * (1 + 1e-8) for each in signs])


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("null", [{"d": 0}, {"d": 0.9}, {"d": 0, "x": 0.1}], ids=str)
@pytest.mark.parametrize(
    ("effects", "dense"),
    [
        ("", ""),
        ("| state", "+ C(state)"),
        ("| state + year", "+ C(state) + C(year)"),
        ("| year + state[w]", "+ C(state) * w + C(year)"),
    ],
)
def test_every_set_of_signs_is_tried(effects, dense, null, weights):
    fit = gk.ols(f"y ~ d + x {effects}", DF, cluster="state", weights=weights)
    hypothesis = [f"{name} = {value}" for name, value in null.items()]
    test = fit.test(hypothesis, method="wild")
    assert test.p_value == by_refitting(f"y ~ d + x {dense}", null, weights)
    assert (test.reps, test.statistic) == (128, fit.test(hypothesis).statistic)


@pytest.mark.parametrize(("effects", "dense"), [("", ""), ("| state + year", "+ C(state) + C(year)")])
def test_after_2sls_both_stages_are_drawn_again(effects, dense):
    df = DF.assign(p=DF.d + DF.w + DF.y / 2 + np.sin(np.arange(len(DF))))
    roots = np.sqrt(df.x.to_numpy())[:, None]
    held, z, outcomes = (patsy.dmatrix(side, df) * roots for side in [f"x {dense}", f"x {dense} + d + w", "0 + y + p"])
    (y, p), members = outcomes.T, pd.get_dummies(df.state).to_numpy(float)
    u = y - 0.2 * p - held @ np.linalg.lstsq(held, y - 0.2 * p)[0]
    v = p - z @ np.linalg.lstsq(np.column_stack([z, u]), p)[0][:-1]
    projection = z @ np.linalg.pinv(z)

    def squared_t(signs):
        column = p - v + v * signs
        response, x = y - 0.2 * (p - column) - u + u * signs, np.column_stack([held, column])
        inverse = np.linalg.pinv(projection @ x)
        b = inverse @ response
        return (b[-1] - 0.2) ** 2 / np.sum((inverse[-1] * (response - x @ b) @ members) ** 2)

    replicated = [squared_t(members @ each) for each in itertools.product([-1, 1], repeat=7)]
    fit = df.regress(f"y ~ x {effects} | p ~ d + w", cluster="state", weights="x")
    assert 0 < fit.test("2 * p = 0.4", method="wild").p_value == np.mean(replicated > squared_t(1) * (1 + 1e-8))


def test_the_interval_holds_the_values_that_are_not_rejected():
    fit = gk.ols("y ~ d + x | state + year", DF, cluster="state")
    test = fit.test("-2 * d", method="wild")
    for end, outward in [(test.lower, -1e-5), (test.upper, 1e-5)]:
        inside, outside = (fit.test(f"-2 * d = {end + step}", method="wild").p_value for step in (-outward, outward))
        assert outside < 0.05 <= inside


def test_random_draws_come_near_the_complete_answer_and_follow_the_seed():
    fit = gk.ols("y ~ d + x | year", panel(clusters=14), cluster="state")
    whole, drawn = fit.test("d", method="wild", reps=2**14), fit.test("d", method="wild")
    assert (whole.reps, drawn.reps) == (2**14, 9999)
    assert abs(whole.p_value - drawn.p_value) < 0.015
    assert abs(whole.p_value - fit.test("d", method="wild", weights="webb").p_value) < 0.03
    assert drawn.p_value == fit.test("d", method="wild", seed=0).p_value != fit.test("d", method="wild", seed=1).p_value


def test_dask_gives_the_same():
    ours, theirs = (
        gk.ols("y ~ d + x | state + year", data, cluster="state").test("d", method="wild")
        for data in (DF, dd.from_pandas(DF, npartitions=3))
    )
    assert_allclose([ours.p_value, ours.lower, ours.upper], [theirs.p_value, theirs.lower, theirs.upper])


@pytest.mark.parametrize(
    ("formula", "options", "hypothesis", "reason"),
    [
        ("y ~ d", {}, "d", "cluster="),
        ("y ~ d", {"cluster": ["state", "year"]}, "d", "has two"),
        ("y ~ d + x", {"cluster": "state"}, "d / x = 1", "linear"),
        ("w ~ d", {"cluster": "state", "family": "poisson"}, "d", "least squares"),
        ("y ~ x | d ~ year", {"cluster": "state"}, "x", "the one endogenous column"),
        ("y ~ x | d ~ year", {"cluster": "state", "method": "liml"}, "d", "2SLS"),
    ],
)
def test_it_is_refused_where_it_does_not_apply(formula, options, hypothesis, reason):
    with pytest.raises(gk.GlmkitError, match=reason):
        DF.regress(formula, **options).test(hypothesis, method="wild")
