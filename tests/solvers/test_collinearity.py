"""Which columns have a coefficient, and that neither their order nor a sample of the rows decides it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import glmkit as gk
from glmkit.design import builder as filling
from glmkit.design import rows
from glmkit.solvers import least_squares


@pytest.fixture
def herds():
    random = np.random.default_rng(0)
    herd = np.arange(240) % 6
    frame = pd.DataFrame({"herd": herd, "farm": np.where(herd < 2, "north", "south"), "height": herd**2 / 3})
    frame = frame.assign(organic=herd % 2 == 1, x=random.normal(20, 1, 240), z=random.normal(size=240))
    return frame.assign(y=random.poisson(3 + herd), feed=random.choice(list("abc"), 240))


@pytest.mark.parametrize(
    ("model", "response"), [("ols", "y"), ("poisson", "y"), ("logit", "I(z > 0)"), ("mlogit", "feed")]
)
@pytest.mark.parametrize("spanned", ["height", "organic"])
def test_a_number_that_a_factor_spans_has_no_coefficient(herds, model, response, spanned):
    fit = herds.regress(f"{response} ~ {spanned} + x + C(herd)", model=model)
    assert fit.omitted
    assert all(spanned in str(name) for name in fit.omitted)
    assert_allclose(fit.params.dropna(), herds.regress(f"{response} ~ x + C(herd)", model=model).params, atol=1e-9)


def test_a_spanned_number_has_no_coefficient_in_a_segment_or_a_product(herds):
    fit = herds.regress("y ~ height + z + C(herd)", by="z", at=0)
    assert fit.omitted == ["segment1:height", "segment2:height"]
    assert herds.regress("y ~ x:height + x:C(herd)").omitted == ["x:height"]


@pytest.mark.parametrize("terms", ["farm + C(herd) + x", "x + C(herd) + farm", "height + x + I(2 * x) + C(herd) + z"])
def test_anova_compares_the_models_with_and_without_each_term(herds, terms):
    table, whole = herds.regress(f"y ~ {terms}").anova(), herds.regress(f"y ~ {terms}")
    for term in terms.split(" + "):
        reduced = herds.regress(f"y ~ {terms} - {term}")
        assert table.df[term] == reduced.df_resid - whole.df_resid
        assert np.nan_to_num(table.sum_sq[term]) == pytest.approx(reduced.ssr - whole.ssr, abs=1e-8)


def test_anova_with_empty_cells(herds):
    frame = herds.query("not (herd == 0 and feed == 'a') and not (herd == 3 and feed == 'c')")
    ssr = {terms: smf.ols(f"y ~ {terms}", frame).fit().ssr for terms in ("feed", "C(herd)", "feed + C(herd)")}
    within = ((frame.y - frame.groupby(["feed", "herd"]).y.transform("mean")) ** 2).sum()
    table, additive = frame.regress("y ~ feed * C(herd)").anova(), ssr["feed + C(herd)"]
    assert table.df.tolist() == [2, 5, 8]
    assert_allclose(table.sum_sq, [ssr["C(herd)"] - additive, ssr["feed"] - additive, additive - within])


@pytest.mark.parametrize("constant", ["farm", "C(farm, Sum)", "I(1.0 * (herd < 2)) + I(1.0 * (herd >= 2))"])
def test_diagnostics_find_the_constant_without_an_intercept(herds, constant):
    frame = herds.eval("x = x + 2000")
    fit, usual = frame.regress(f"y ~ 0 + {constant} + x + z"), frame.regress("y ~ farm + x + z")
    assert_allclose(fit.vif()[["x", "z"]], usual.vif()[["x", "z"]])
    for test in ("hettest", "white", "ovtest"):
        assert getattr(fit, test)().p_value == pytest.approx(getattr(usual, test)().p_value)


def test_a_full_set_of_indicators_judges_a_column_as_an_intercept_does(herds):
    frame = herds.eval("t = 1.7e9 + z")
    fit, usual = frame.regress("y ~ 0 + farm + t"), frame.regress("y ~ farm + t")
    assert_allclose([fit.params["t"], fit.bse["t"]], [usual.params["t"], usual.bse["t"]], rtol=1e-5)
    assert herds.regress("y ~ 0 + farm + x").beta["x"] == pytest.approx(herds.regress("y ~ farm + x").beta["x"])


@pytest.mark.parametrize("seed", [84, 240, 0, 1])
@pytest.mark.parametrize("degree", [13, 15, 18, 30])
def test_a_high_polynomial_of_noise_ends_and_is_not_exact(degree, seed):
    random = np.random.default_rng(seed)
    x, y = random.uniform(0, 1, 100), random.normal(size=100)
    fit = gk.ols(f"y ~ poly(x, {degree}, raw=True)", {"x": x, "y": y})
    assert fit.ssr == pytest.approx((fit.resid**2).sum(), rel=1e-2)
    if degree <= 15:
        assert fit.ssr == pytest.approx(np.polynomial.Legendre.fit(x, y, degree, full=True)[1][0][0], rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_fit_equals_the_same_fit_without_its_shortcuts(seed, monkeypatch):
    random, size = np.random.default_rng(seed), 40_000
    frame = pd.DataFrame(random.normal(size=(size, 3)), columns=list("xzy")).assign(g=np.arange(size) // 4000)
    # One column differs from another in three rows, and the rows that propose the shift are far from the rest.
    frame["near"] = frame.x + np.isin(np.arange(size), random.choice(size, 3))
    frame.loc[size // 14 :: size // 7, "z"] = 1e6

    def figures():
        fit = frame.regress("y ~ x + near + z + I(x - z) + C(g)", vce="hc3")
        assert fit.omitted == ["I(x - z)"]
        return [*fit.params, *fit.bse, fit.rsquared, *fit.vif().sort_index(), fit.hettest().statistic]

    quick = figures()
    # No shift, no codes in place of indicators, all the rows in one block, and refinement in extra precision.
    monkeypatch.setattr(rows, "_centres", lambda _, info: np.zeros(info.width))
    monkeypatch.setattr(filling, "_FEW_ENTRIES", np.inf)
    monkeypatch.setattr(filling.BlockBuilder, "block_size", size)
    monkeypatch.setattr(least_squares, "_REFINED_ENTRIES", np.inf)
    assert_allclose(quick, figures(), rtol=1e-6)


def test_a_regressor_that_varies_in_a_few_rows_can_be_tested():
    y = np.random.default_rng(0).normal(size=50_000)
    x = np.isin(np.arange(50_000), [5, 6, 7]) * 1.0
    squares = smf.ols("y ~ x", pd.DataFrame({"x": x, "y": y})).fit().resid ** 2
    expected = 50_000 * np.corrcoef(squares, x)[0, 1] ** 2
    assert gk.ols("y ~ x", {"x": x, "y": y}).hettest(iid=True).statistic == pytest.approx(expected)
