"""Least squares, the GLMs, curves, breaks and shrinkage."""

import pandas as pd

import glmkit as gk
from glmkit import smf

FIBRE, ENGEL, NILE, QUARTERS = map(gk.datasets.load, ["fibre", "engel", "nile", "consumption"])
VOTERS = gk.datasets.load("election").assign(dole=lambda df: df.vote == "Dole", week=7)
VISITS = gk.datasets.load("visits").assign(years=lambda df: 1 + df.deductible)
DATED = NILE.assign(date=pd.to_datetime(NILE.year.astype(str), format="%Y"))

SPECIMENS = {
    "ols": (FIBRE, lambda df: gk.ols("strength ~ stretch", df)),
    "ols-groups": (VOTERS, lambda df: gk.ols("ideology ~ age * party", df, cluster="income")),
    "ols-lags": (QUARTERS, lambda df: gk.ols("CS ~ L(CS) + GDP", df, time="date", vce="hac", lags=4)),
    "ols-logged": (ENGEL, lambda df: gk.ols("log(food) ~ poly(income, 2)", df, vce="bootstrap", reps=20, seed=1)),
    "ols-splines": (VOTERS, lambda df: gk.ols("ideology ~ bs(age, 4) + te(cr(income, 3), cc(news, 3))", df)),
    "ols-terms": (
        VOTERS,
        lambda df: gk.ols(
            "ideology ~ C(party, Sum) + scale(age) + I(2 * age) + pd.cut(income, [0, 12, 24]) + news.clip(1, 5)"
            " + poly(education, 2, raw=True) + I(vote in ['Dole'])",
            df,
            weights="age",
        ),
    ),
    "glm": (ENGEL, lambda df: gk.glm("food ~ log(income)", df, family="gamma", link="log")),
    "glm-power": (ENGEL, lambda df: gk.glm("food ~ income", df, family="tweedie", var_power=1.5, link=0.5)),
    "glm-trials": (VOTERS, lambda df: gk.glm("news ~ age", df, family="binomial", trials="week", link="loglog")),
    "glm-cauchit": (VOTERS, lambda df: gk.glm("dole ~ ideology", df, family="quasibinomial", link="cauchit")),
    "logit": (VOTERS, lambda df: gk.logit("vote ~ ideology", df, event="Dole")),
    "logit-firth": (VOTERS, lambda df: gk.logit("dole ~ ideology + age + party", df, firth=True)),
    "logit-separated": (VOTERS, lambda df: gk.logit("dole ~ age + I((income == 24) & dole)", df)),
    "probit": (VOTERS, lambda df: gk.probit("dole ~ ideology + party", df, vce="robust")),
    "cloglog": (VOTERS, lambda df: gk.cloglog("dole ~ age", df)),
    "poisson": (VISITS, lambda df: gk.poisson("visits ~ diseases", df, exposure="years")),
    "nbreg": (VISITS, lambda df: gk.nbreg("visits ~ diseases + coinsurance + health", df)),
    "mlogit": (VOTERS, lambda df: gk.mlogit("party ~ ideology", df)),
    "mlogit-several": (VOTERS, lambda df: gk.mlogit("party ~ ideology + age + vote", df)),
    "mlogit-separated": (VOTERS, lambda df: gk.mlogit("party ~ age + I((income == 24) & (party != 'Democrat'))", df)),
    "nls": (ENGEL, lambda df: gk.nls("food ~ {top} * income / ({half} + income)", df, bounds={"half": (0, None)})),
    "nls-multiplicative": (ENGEL, lambda df: gk.nls("food ~ {a} * income ^ {b}", df, error="multiplicative")),
    "piecewise": (NILE, lambda df: gk.piecewise("flow ~ year", df, breaks=1)),
    "piecewise-continuous": (QUARTERS, lambda df: gk.piecewise("CS ~ GDP", df, breaks=2, continuous=True)),
    "piecewise-known": (ENGEL, lambda df: gk.piecewise("food ~ income", df, at=[1000])),
    "piecewise-dates": (DATED, lambda df: gk.piecewise("flow ~ 1", df, by="date", breaks="auto")),
    "piecewise-none": (FIBRE, lambda df: gk.piecewise("strength ~ stretch", df, breaks="auto")),
    "piecewise-common": (QUARTERS, lambda df: gk.piecewise("CS ~ GDP + INV", df, by="date", common="INV")),
    "piecewise-curves": (NILE, lambda df: gk.piecewise(["flow ~ 1", "flow ~ poly(year, 2)"], df)),
    "piecewise-nonlinear": (
        ENGEL,
        lambda df: gk.piecewise(["food ~ {b} * income", "food ~ {a} * income ^ {c}"], df, at=[900]),
    ),
    "ridge": (VOTERS, lambda df: gk.ridge("ideology ~ age + income + education + news + party", df)),
    "ridge-line": (FIBRE, lambda df: gk.ridge("strength ~ poly(stretch, 3, raw=True)", df, penalty=0.5)),
    "pcr": (QUARTERS, lambda df: gk.pcr("CS ~ GDP + INV + CPI", df, components=2)),
    "stepwise": (VOTERS, lambda df: gk.stepwise("ideology ~ age + income + education + news + party", df)),
    "curves": (FIBRE, lambda df: gk.curves("strength ~ stretch", df, forms=["power", "linear"]).best),
    "smf": (VOTERS, lambda df: smf.poisson("news ~ age + party", df).fit(cov_type="HC0").result),
}

CALLS = {
    "ols": ("y ~ x + z + g", {}),
    "glm": ("y ~ x + z + g", {"family": "gamma"}),
    "logit": ("yes ~ x + z + g", {}),
    "probit": ("yes ~ x + z + g", {}),
    "cloglog": ("yes ~ x + z + g", {}),
    "poisson": ("count ~ x + z + g", {}),
    "nbreg": ("count ~ x + z + g", {}),
    "mlogit": ("pick ~ x + z + g", {"base": "bus"}),
    "nls": ("y ~ {a} * exp({b} * x) + {c} * z + {d} * (g == 'b') + {e}", {}),
    "piecewise": ("y ~ x + z + g", {"by": "x", "continuous": True}),
    "ridge": ("y ~ x + z + g", {"penalty": 3.0}),
    "pcr": ("y ~ x + z + g", {"components": 3}),
}
