"""Absorbed effects, against statsmodels with dense dummies and against pyfixest."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import glmkit as gk
from glmkit.solvers import absorption

SLOPES = ["x", "z"]
EFFECTS = {
    "a": "C(a)",
    "a + b": "C(a) + C(b)",
    "b + a + c": "C(a) + C(b) + C(c)",
    "a + b:c": "C(a) + C(bc)",
    "a[t]": "C(a) + C(a):t",
    "a + b[t, u]": "C(a) + C(b) + C(b):t + C(b):u",
}


def panel(rows=360, seed=0):
    random = np.random.default_rng(seed)
    df = pd.DataFrame({"a": random.permutation(rows) % 18, "b": random.choice(list("pqrst"), rows)})
    df = df.assign(c=random.integers(3, size=rows), t=random.integers(10, size=rows), u=random.normal(size=rows))
    df = df.assign(x=random.normal(size=rows) + df.a / 10, z=random.normal(size=rows) + df.c, bc=df.b + df.c.map(str))
    eta = 0.4 * df.x - 0.3 * df.z + np.sin(df.a) / 2
    return df.assign(
        y=eta + random.normal(size=rows),
        count=random.poisson(np.exp(eta + 0.5)),
        yes=(eta + random.logistic(size=rows) > 0) * 1,
        cost=random.gamma(4, np.exp(eta) / 4),
        w=random.integers(1, 4, rows),
        region=df.a // 2,
    )


DF = panel()


def same(fit, dense, terms=SLOPES, rtol=1e-6):
    assert_allclose(fit.params[terms], dense.params[terms], rtol=rtol)
    assert_allclose(fit.bse[terms], dense.bse[terms], rtol=rtol)


@pytest.mark.parametrize("effects", EFFECTS)
@pytest.mark.parametrize(("vce", "theirs"), [(None, "nonrobust"), ("robust", "HC1"), ("hc2", "HC2"), ("hc3", "HC3")])
def test_least_squares_is_the_regression_on_dummies(effects, vce, theirs):
    fit = gk.ols(f"y ~ x + z | {effects}", DF, weights="w", vce=vce)
    dense = smf.wls(f"y ~ x + z + {EFFECTS[effects]}", DF, weights=DF.w).fit(cov_type=theirs)
    same(fit, dense, rtol=1e-9)
    assert fit.df_resid == dense.df_resid
    assert_allclose([fit.rsquared, fit.rsquared_adj, fit.llf], [dense.rsquared, dense.rsquared_adj, dense.llf])
    assert_allclose(fit.resid, dense.resid, atol=1e-9)
    new = DF.head(20).assign(x=1.0, a=DF.a.iloc[-20:].to_numpy())
    assert_allclose(fit.predict(new), dense.predict(new), atol=1e-9)


@pytest.mark.parametrize("effects", ["a + b", "a[t]"])
@pytest.mark.parametrize(
    ("response", "options", "family"),
    [
        ("count", {"family": "poisson"}, sm.families.Poisson()),
        ("yes", {"family": "binomial"}, sm.families.Binomial()),
        ("yes", {"family": "binomial", "link": "probit"}, sm.families.Binomial(sm.families.links.Probit())),
        ("cost", {"family": "gamma", "link": "log"}, sm.families.Gamma(sm.families.links.Log())),
        ("count", {"family": "negative_binomial", "alpha": 0.5}, sm.families.NegativeBinomial(alpha=0.5)),
    ],
)
def test_a_likelihood_is_the_one_with_dummies(effects, response, options, family):
    fit = gk.glm(f"{response} ~ x + z | {effects}", DF, vce="eim", **options)
    dense = smf.glm(f"{response} ~ x + z + {EFFECTS[effects]}", DF[fit.sample], family=family).fit(tol=1e-11)
    same(fit, dense)
    assert_allclose(fit.deviance, dense.deviance)
    assert_allclose(fit.fittedvalues.dropna(), dense.fittedvalues, atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y", {"vce": "hac", "lags": 2}),
        ("y", {"cluster": "t"}),
        ("y", {"cluster": ["t", "bc"], "weights": "w", "weight_type": "probability"}),
        ("y", {"vce": "robust", "weights": "w", "weight_type": "frequency"}),
        ("y", {"vce": "bootstrap", "reps": 20, "seed": 1}),
        ("y", {"vce": "bootstrap", "reps": 20, "seed": 1, "cluster": "t"}),
        ("count", {"model": "poisson", "vce": "bootstrap", "reps": 8, "seed": 1, "cluster": "t"}),
        ("count", {"model": "poisson", "vce": "hc3", "exposure": "w"}),
        ("count", {"model": "poisson", "vce": "hc1", "offset": "u"}),
        ("count", {"family": "quasipoisson"}),
        ("cost", {"family": "gamma"}),
        ("cost", {"family": "gaussian", "link": "log"}),
        ("yes", {"model": "probit", "cluster": "t"}),
        ("yes", {"model": "cloglog", "weights": "w", "weight_type": "frequency"}),
        ("yes", {"model": "logit", "trials": "w"}),
    ],
)
def test_options_mean_what_they_do_with_factors(formula, options):
    fit, dense = (DF.regress(f"{formula} ~ x + z {rest}", **options) for rest in ["| a + c", "+ C(a) + C(c)"])
    same(fit, dense)
    assert_allclose([fit.llf, fit.aic, fit.df_resid], [dense.llf, dense.aic, dense.df_resid])


@pytest.mark.parametrize(("response", "model"), [("y", "ols"), ("count", "poisson"), ("yes", "logit")])
def test_what_follows_a_fit_counts_the_effects(response, model):
    fit, dense = (DF.regress(f"{response} ~ x * z {rest}", model=model) for rest in ["| a + b", "+ C(a) + C(b)"])
    assert_allclose(fit.influence(), dense.influence(), rtol=1e-5)
    ours, theirs = fit.margins(), dense.margins().loc[SLOPES]
    assert_allclose(ours["estimate"], theirs["estimate"], rtol=1e-6)
    assert_allclose(ours["std_error"], theirs["std_error"], rtol=1e-6 if model == "ols" else 0.02)
    small = DF.regress(f"{response} ~ x | a", model=model)
    assert_allclose(gk.lrtest(small, fit).statistic, 2 * (dense.llf - small.llf))
    with pytest.raises(gk.GlmkitError, match="standard errors of the absorbed effects"):
        fit.predict(DF, interval="confidence")


@pytest.mark.parametrize("formula", ["y ~ x + z | a + b", "y ~ x + z | a + b^c", "count ~ x + z | a + b"])
@pytest.mark.parametrize("cluster", ["a", "region", "t"])
def test_clustered_errors_are_those_of_pyfixest(formula, cluster):
    pyfixest = pytest.importorskip("pyfixest")
    is_count = formula.startswith("count")
    fit = DF.regress(formula.replace("^", ":"), model="poisson" if is_count else "ols", cluster=cluster)
    # Stata's likelihoods have no factor for the count of coefficients.
    command, factors = pyfixest.fepois if is_count else pyfixest.feols, pyfixest.ssc(k_adj=not is_count)
    theirs = command(formula, DF, vcov={"CRV1": cluster}, ssc=factors)
    assert_allclose([fit.params, fit.bse], [theirs.coef(), theirs.se()], rtol=1e-4)


@pytest.mark.parametrize(("response", "model"), [("y", gk.ols), ("count", gk.poisson), ("yes", gk.probit)])
def test_the_overall_mean_has_no_error_if_an_effect_is_nested_in_the_clusters(response, model):
    nested, crossed = (model(f"{response} ~ x + z | a", DF, cluster=cluster) for cluster in ("region", "t"))
    overall = nested.means()
    assert_allclose(overall["estimate"], crossed.means()["estimate"])
    assert overall.drop(columns="estimate").isna().all(axis=None)
    assert overall.cov_params().isna().all(axis=None)
    assert "nested in the clusters" in str(overall)
    for means in (crossed.means(), nested.means(at={"x": [0, 2]})):
        assert means.notna().all(axis=None)
        assert "nested in the clusters" not in str(means)


def test_nor_has_any_mean_that_the_slopes_do_not_move():
    fit = gk.ols("y ~ x + z | a", DF, cluster="region")
    for means in (fit.means(at="means"), fit.means(over="region")):
        assert means["estimate"].notna().all()
        assert means.drop(columns="estimate").isna().all(axis=None)


def test_the_effects_add_up_to_the_fitted_values():
    df = DF.assign(t=DF.t + 2000, x=DF.x + 1e6)
    fit = gk.ols("y ~ x | a[t] + b:c", df)
    effects, cells = fit.fixed_effects, pd.MultiIndex.from_frame(df[["b", "c"]])
    total = df.a.map(effects["a"]) + df.a.map(effects["a[t]"]) * df.t + effects["b:c"][cells].to_numpy()
    assert_allclose(total + fit.params["x"] * df.x, fit.fittedvalues, atol=1e-7)
    assert effects["b:c"].iloc[0] == 0
    assert effects["b:c"].index.is_monotonic_increasing


def test_a_prediction_across_disconnected_groups_is_missing():
    df = DF.assign(b=DF.b + (DF.a < 9).map(str))
    new = pd.DataFrame({"x": 0.0, "a": [0, 0, 17], "b": ["pTrue", "pFalse", "pFalse"], "c": 1})
    for effects, levels in [("a + b", 18 + 10 - 2), ("a + c + b", 18 + 2 + 10 - 2)]:
        fit = gk.ols(f"y ~ x | {effects}", df)
        assert fit.df_absorbed == levels
        assert fit.predict(new).isna().tolist() == [False, True, False]
        assert fit.fixed_effects["b"][["pFalse", "pTrue"]].tolist() == [0, 0]
    with pytest.raises(gk.DataError, match="a has a level that the fit did not have"):
        fit.predict(new.assign(a=99))


@pytest.mark.parametrize("scale", [1e-8, 1.0, 1e8])
def test_regressors_that_the_effects_span_are_omitted(scale):
    df = DF.assign(own=scale * (np.sqrt(DF.a) + np.exp(DF.c) + 1000))
    df["mixed"] = scale * df.x + df.own
    fit = gk.ols("y ~ own + x + mixed + z | a + c", df)
    assert fit.omitted == ["own", "mixed"]
    assert "own omitted because of collinearity with the absorbed effects." in fit.notes
    same(fit, smf.ols("y ~ x + z + C(a) + C(c)", df).fit())
    assert fit.predict(df).notna().all()
    assert fit.predict(df.assign(own=df.own + scale)).isna().all()


def chain(firms):
    i = np.arange(4 * firms)
    df = pd.DataFrame({"worker": i // 4, "firm": (i + 2) // 4, "x": np.sin(i * i) + i / 100})
    return df.assign(y=0.5 * df.x + df.firm - df.worker % 7 + np.cos(i**3))


def test_a_chain_is_solved_by_a_factor_or_refused(monkeypatch):
    df = chain(150)
    dense = smf.ols("y ~ x + C(worker) + C(firm)", df).fit()
    same(gk.ols("y ~ x | worker + firm", df), dense, ["x"], rtol=1e-8)
    monkeypatch.setattr(absorption, "_FACTORED_STEPS", 0)
    with pytest.raises(gk.ConvergenceError, match="absorbed effects did not converge"):
        gk.ols("y ~ x | worker + firm", df)


def with_singletons():
    """A path of rows that hangs from the panel, each a singleton once the next is gone."""
    i = np.arange(8)
    path = DF.head(8).assign(a=np.where(i == 0, 0, 100 + (i + 1) // 2), b=[f"new{j}" for j in i // 2])
    return pd.concat([DF, path], ignore_index=True)


def test_singletons_are_dropped_repeatedly():
    fit, clean = (gk.ols("y ~ x + z | a + b", df, weights="w") for df in (with_singletons(), DF))
    same(fit, clean)
    assert_allclose([fit.nobs, fit.rmse, fit.llf], [clean.nobs, clean.rmse, clean.llf])
    assert fit.notes[0].startswith("8 singletons dropped")
    assert fit.predict(with_singletons()).isna().sum() == 8


@pytest.mark.parametrize("effects", ["a + b", "a[t] + b:c"])
def test_dask_gives_the_same_fit(effects):
    df = with_singletons()
    fit, whole = (gk.ols(f"y ~ x + z | {effects}", d, cluster="region") for d in (dd.from_pandas(df, 3), df))
    same(fit, whole, rtol=1e-9)
    assert_allclose(fit.resid.compute(), whole.resid, atol=1e-9)


def test_separation_by_the_effects_and_by_a_regressor_with_them():
    df = DF.assign(count=DF["count"].where(DF.a != 3, 0))
    zeros = df.index[(df["count"] == 0) & (df.a != 3)][:4]
    df["s"] = np.cos(df.a) + df.c + df.index.isin(zeros)
    fit = gk.poisson("count ~ x + z + s | a + c", df)
    assert fit.separated.equals(((df.a == 3) | df.index.isin(zeros)).rename("separated"))
    assert fit.omitted == ["s"]
    same(fit, smf.poisson("count ~ x + z + C(a) + C(c)", df[fit.sample]).fit(disp=0))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("model", "response"), [("poisson", "count"), ("logit", "yes"), ("probit", "yes")])
def test_sparse_data_loses_the_rows_that_it_does_with_factors(seed, model, response):
    random = np.random.default_rng(seed)
    df = pd.DataFrame(random.integers([14, 12, 2], size=(70, 3)), columns=["a", "b", "z"]).assign(x=np.sin(range(70)))
    df = df.assign(count=random.poisson(0.4, 70), yes=random.integers(2, size=70), two=2)
    # A frequency of 2 leaves no singletons.
    options = {"model": model, "weights": "two", "weight_type": "frequency"}
    try:
        dense = df.regress(f"{response} ~ C(a) + C(b) + x + z", **options)
    except gk.SeparationError:
        with pytest.raises(gk.SeparationError):
            df.regress(f"{response} ~ x + z | a + b", **options)
        return
    fit = df.regress(f"{response} ~ x + z | a + b", **options)
    assert fit.sample.equals(dense.sample)
    assert_allclose(fit.llf, dense.llf)


def test_many_small_groups_in_a_binary_model_get_a_note():
    df = DF.assign(group=np.arange(len(DF)) // 6)
    for formula in ["yes ~ x | group", "yes ~ x + C(group)"]:
        assert any("clogit" in note for note in gk.logit(formula, df).notes)
    assert not any("clogit" in note for note in gk.probit("yes ~ x | b", df).notes)


def test_a_huge_factor_is_refused_with_the_formula_that_absorbs_it():
    df = pd.concat([DF] * 60, ignore_index=True).assign(id=lambda d: d.index // 2)
    with pytest.raises(gk.DataError, match=r"'y ~ x \| b \+ id'"):
        df.regress("y ~ C(id) + x | b")
    with pytest.raises(gk.DataError, match="clogit with group='id'"):
        gk.logit("yes ~ C(id) + x", df)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x | u", {}, "Every row is a singleton of u"),
        ("region ~ x | a + b", {}, "fit region exactly"),
        ("yes ~ x | a", {"model": "logit", "firth": True}, "firth=True needs"),
        ("yes ~ I(yes + x / 100) | a", {"model": "logit"}, "predict yes perfectly"),
        ("yes ~ x | a", {"model": "probit", "vce": "hc3"}, "leverage"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(gk.GlmkitError, match=message):
        DF.regress(formula, **options)


def test_fits_by_group_and_a_fit_with_no_regressor():
    assert_allclose(
        DF.groupby("c").regress("y ~ x | a").fits[1].params, gk.ols("y ~ x | a", DF[DF.c == 1]).params, rtol=1e-10
    )
    fit = gk.ols("y ~ 1 | a", DF)
    assert_allclose(fit.fixed_effects["a"], DF.groupby("a").y.mean())
    assert "Absorbing 1 HDFE group" in str(fit)
    assert gk.ols("y ~ 0 + b | a", DF).params.equals(gk.ols("y ~ b | a", DF).params)
