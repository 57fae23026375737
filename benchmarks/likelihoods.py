"""Ordered, censored, conditional and zero-inflated models, with standard errors, beside R and statsmodels."""

import warnings

import numpy as np
from harness import R, close, compare, frame, heading
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel

import glmkit as gk


def data(rows, columns):
    """A response for each model, and the right side of the formulas."""
    df, eta, random = frame(rows, columns)
    terms = " + ".join(df)
    df["grade"] = np.digitize(eta + random.logistic(size=rows), [-2, -0.5, 0.5, 2])
    df["spent"] = np.maximum(0.5 + eta + random.normal(size=rows), 0)
    df["set"], df["person"] = np.arange(rows) // 5, np.arange(rows) // 10
    utility = (eta + random.gumbel(size=rows)).reshape(-1, 5)
    df["chosen"] = (utility == utility.max(axis=1, keepdims=True)).ravel().astype(int)
    df["works"] = (eta + random.normal(size=rows // 10).repeat(10) + random.logistic(size=rows) > 0).astype(int)
    excess = 0.7 * df.x0 - 0.3 * df.x1 - 0.7 + random.logistic(size=rows) > 0
    df["visits"] = random.poisson(random.gamma(2, np.exp(1 + eta / 2) / 2)) * ~excess
    return df, terms


def slope(fit, name="x1"):
    return [fit.params[name], fit.bse[name]]


def in_r(df, call, package, name="x1"):
    return {package: R(df, f"f <- {call}; c(coef(f)['{name}'], sqrt(diag(vcov(f)))['{name}'])", package)}


def large(rows):
    (df, terms), size = data(rows, 10), f"{rows // 1000}k x 10"
    compare(
        f"ologit, {size}, 5 outcomes",
        lambda: slope(gk.ologit(f"grade ~ {terms}", df)),
        in_r(df, f"clm(factor(grade) ~ {terms}, data = d)", "ordinal"),
        goal=8,
    )
    compare(
        f"tobit, {size}",
        lambda: slope(gk.tobit(f"spent ~ {terms}", df, lower=0)),
        in_r(df, f"survreg(Surv(spent, spent > 0, type = 'left') ~ {terms}, d, dist = 'gaussian')", "survival"),
        goal=10,
    )
    compare(
        f"clogit, {size}, matched 1:4",
        lambda: slope(gk.clogit(f"chosen ~ {terms}", df, group="set")),
        in_r(df, f"clogit(chosen ~ {terms} + strata(set), d)", "survival"),
        goal=10,
    )
    compare(
        f"clogit, {size}, panels of 10",
        lambda: slope(gk.clogit(f"works ~ {terms}", df, group="person")),
        in_r(df, f"clogit(works ~ {terms} + strata(person), d)", "survival"),
        goal=10,
    )
    if rows <= 100_000:
        compare(
            f"zinb, {size}, 2 in the zero equation",
            lambda: slope(gk.zinb(f"visits ~ {terms}", df, zero="x0 + x1"), ("count", "x1")),
            in_r(df, f"zeroinfl(visits ~ {terms} | x0 + x1, d, dist = 'negbin')", "pscl", "count_x1"),
            goal=25,
            agree=close(1e-3),
        )


def small():
    df, terms = data(200, 4)
    count, zero = df[terms.split(" + ")].assign(one=1.0), df[["x0"]].assign(one=1.0)
    ordered, counts, in_count = f"grade ~ {terms}", f"visits ~ {terms}", ("count", "x1")
    work = {
        "ologit": (
            lambda: slope(gk.ologit(ordered, df)),
            lambda: slope(OrderedModel.from_formula(ordered, df, distr="logit").fit(method="bfgs", disp=0)),
        ),
        "oprobit": (
            lambda: slope(gk.oprobit(ordered, df)),
            lambda: slope(OrderedModel.from_formula(ordered, df, distr="probit").fit(method="bfgs", disp=0)),
        ),
        "clogit": (
            lambda: slope(gk.clogit(f"works ~ {terms}", df, group="person")),
            lambda: slope(ConditionalLogit.from_formula(f"works ~ 0 + {terms}", df, groups="person").fit(disp=0)),
        ),
        "zip": (
            lambda: slope(gk.zip(counts, df, zero="x0"), in_count),
            lambda: slope(ZeroInflatedPoisson(df.visits, count, zero).fit(disp=0)),
        ),
        "zinb": (
            lambda: slope(gk.zinb(counts, df, zero="x0"), in_count),
            lambda: slope(ZeroInflatedNegativeBinomialP(df.visits, count, zero).fit(disp=0, maxiter=100)),
        ),
        "hurdle": (
            lambda: slope(gk.hurdle(counts, df, zero=terms), in_count),
            lambda: slope(HurdleCountModel(df.visits, count).fit(disp=0)),
        ),
    }
    for name, (ours, theirs) in work.items():
        compare(f"{name}, 200 x 4", ours, {"statsmodels": theirs}, goal=1, agree=close(1e-2), budget=0.5)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    heading()
    small()
    large(100_000)
    large(500_000)
