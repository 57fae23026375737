"""Named designs, groups and scores by unit, against matrices that are written out."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.sandbox.regression.gmm import IV2SLS

import glmkit as gk
from glmkit.api.registry import specify
from glmkit.data.sources import source_of
from glmkit.design.blocks import Block, Stacked
from glmkit.design.groups import enclosing, sum_by_group
from glmkit.errors import DataError, GlmkitError
from glmkit.estimators.ols import fit_linear
from glmkit.inference.covariance import covariance
from glmkit.solvers.contract import Linear, Optimum, squared_error
from glmkit.solvers.least_squares import least_squares, reweighted_solution

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(300, 4)), columns=list("yxzw")).assign(
    g=RANDOM.integers(30, size=300),
    h=RANDOM.choice(list("abc"), 300),
    day=pd.to_datetime(RANDOM.integers(90, size=300), unit="D"),
    region=lambda d: d.g // 3,
    w=lambda d: d.w.mask(d.index % 10 == 0),
)
WHOLE = DATA.dropna()
either_frame = pytest.mark.parametrize("data", [DATA, dd.from_pandas(DATA, 3)], ids=["pandas", "dask"])


@either_frame
def test_a_named_design_shares_the_rows_and_follows_to_new_data(data):
    sample = specify("y ~ x", data, {}).sample(designs={"zero": "h + center(z) + w", "spare": "g"})
    expected = np.asarray(patsy.dmatrix("h + center(z) + w", WHOLE))
    assert_allclose(sample.rows.reduce(lambda b: b.designs["zero"].gram()), expected.T @ expected, atol=1e-9)
    solution = least_squares(sample.rows.design("zero"))
    design = sample.not_predicting_from("spare").design.fitted_to(sample.rows.with_design("zero", solution.rows))
    new = design.rows(design.tables(source_of(WHOLE[["x", "h", "z", "w"]].head(5))))
    predicted = new.collect(lambda block: block.designs["zero"].dot(solution.theta), "a test")
    assert_allclose(predicted, smf.ols("y ~ h + z + w", WHOLE).fit().fittedvalues.head(5))


def test_stacked_designs_are_a_block_diagonal_jacobian():
    first, second = RANDOM.normal(size=(2, 9)), RANDOM.normal(size=(3, 9))
    stacked = Stacked(Block(first), 2, 1, (Block(second),))
    dense = np.zeros((4, 8, 9))
    dense[0, :2], dense[1, 2:4], dense[2, 4:7], dense[3, 7] = first, first, second, 1
    r, theta = RANDOM.normal(size=(4, 9)), RANDOM.normal(size=8)
    weights, matrix = r[:, None] * r, np.outer(theta, theta) + 1
    assert_allclose(stacked.dot(theta), np.einsum("kpn,p->kn", dense, theta))
    assert_allclose(stacked.tdot(r), np.einsum("kpn,kn->p", dense, r))
    assert_allclose(stacked.gram(weights), np.einsum("kpn,kjn,jqn->pq", dense, weights, dense))
    assert_allclose(stacked.quadratic(matrix), np.einsum("kpn,pq,jqn->kjn", dense, matrix, dense))


@either_frame
@pytest.mark.parametrize("columns", [("day",), ("g", "h"), ("g", "day", "h")])
def test_sums_by_group(data, columns):
    sample = specify("y ~ w", data, {}).sample(groups={"cell": columns})
    grouping = sample.groups["cell"]
    (sums,) = sum_by_group(sample.rows, "cell", (1, grouping.size), lambda block: block.y)
    expected = WHOLE.groupby(list(columns)).y.sum()
    assert grouping.size == len(expected)
    assert_allclose(sums, expected[grouping.levels])


@either_frame
def test_nesting(data):
    sample = specify("y ~ x", data, {}).sample(groups={"g": "g", "region": "region"})
    g, region = sample.groups.values()
    assert list(region.levels[enclosing(sample.rows, "g", g.size, "region")]) == list(g.levels // 3)
    assert enclosing(sample.rows, "region", region.size, "g") is None


def test_new_groups_are_refused_unless_allowed():
    sample = specify("y ~ x", DATA.query("g != 1 or h != 'a'"), {}).sample(groups={"cell": ("g", "h")})
    tables = sample.design.tables(source_of({"x": 0, "g": [2, 1, 99, 2], "h": ["b", "a", "a", "new"]}))
    with pytest.raises(DataError, match="g:h has a level"):
        sample.design.rows(tables)
    codes = sample.allowing_new_groups().design.rows(tables).collect(lambda block: block.auxiliary["cell"], "a test")
    assert list(codes) == [sample.groups["cell"].levels.get_loc((2, "b")), -1, -1, -1]


def errors(options, summed=False, **fields):
    call = specify("y ~ x", DATA, options)
    sample = call.sample(groups={"unit": "g"})
    solution = least_squares(sample.rows)
    optimum = Optimum(solution.rows, Linear(), squared_error, solution.theta, solution.bread, 1.0, 2, **fields)

    def unit_scores(rows):
        return sum_by_group(rows, "unit", (2, 30), lambda b: b.matrix() * (b.y - b.dot(solution.theta)))

    optimum = replace(optimum, objective=None, unit_scores=unit_scores) if summed else optimum
    return covariance(sample, optimum, call.options, 298, reweighted_solution).covariance[1, 1] ** 0.5


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize("small_sample", [False, True])
@pytest.mark.parametrize(("options", "column"), [({"vce": "robust"}, "g"), ({"cluster": "region"}, "region")])
def test_errors_by_unit(options, column, summed, small_sample):
    keywords = {"groups": DATA[column], "use_correction": small_sample}
    expected = smf.ols("y ~ x", DATA).fit(cov_type="cluster", cov_kwds=keywords).bse["x"]
    assert_allclose(errors(options, summed, units="unit", small_sample=small_sample), expected)


def test_the_bootstrap_draws_units():
    options = {"vce": "bootstrap", "reps": 20}
    assert errors(options, units="unit") == errors({**options, "cluster": "g"}) != errors(options)


@pytest.mark.parametrize(
    ("options", "fields", "message"),
    [
        ({"cluster": "h"}, {"units": "unit"}, "more than one cluster of h"),
        ({"vce": "hc1"}, {"units": "unit"}, "groups of g"),
        ({"vce": "hc3"}, {"no_curvature": "the loss has corners"}, "since the loss has corners"),
    ],
)
def test_errors_that_do_not_apply(options, fields, message):
    with pytest.raises(GlmkitError, match=message):
        errors(options, **fields)


def test_scores_through_fitted_regressors():
    call = specify("y ~ x", DATA, {"vce": "hc0"})
    sample = call.sample(designs={"instruments": "z + h"})
    x, z = (np.asarray(patsy.dmatrix(terms, DATA)) for terms in ("x", "z + h"))
    peer = IV2SLS(DATA.y.to_numpy(), x, z).fit()
    first_stage = np.linalg.lstsq(z, x)[0]
    bread = np.linalg.inv(x.T @ z @ first_stage)
    optimum = Optimum(sample.rows, Linear(), squared_error, peer.params, bread)
    optimum = replace(optimum, score_jacobian=lambda block: Block(block.designs["instruments"].dot(first_stage)))
    influence = (z @ first_stage * peer.resid[:, None]) @ bread
    assert_allclose(covariance(sample, optimum, call.options, 298, np.asarray).covariance, influence.T @ influence)


def test_a_saved_fit_keeps_its_named_designs_and_groups(tmp_path):
    call = specify("y ~ x", DATA, {})
    call.model = "ols"
    fit = fit_linear(call, call.sample(designs={"zero": "h + center(z)"}, groups={"cell": ("g", "day")}))
    fit.save(tmp_path / "fit.glmkit")
    loaded = gk.load(tmp_path / "fit.glmkit")
    assert_allclose(loaded.predict(DATA), fit.fittedvalues)
    assert_allclose(fit.margins().loc["x"].iloc[0], fit.params["x"])
    with pytest.raises(DataError, match="column called z"):
        loaded.predict(DATA.drop(columns="z"))
    with pytest.raises(DataError, match="g:day has a level"):
        loaded.predict(DATA.assign(g=99))
