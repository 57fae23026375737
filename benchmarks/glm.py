"""Generalised linear models, from the frame to coefficients and standard errors. Those of x0 are compared."""

import glum
import numpy as np
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from harness import R, compare, factor, frame, heading, peak_bytes, seconds, wanted
from scipy import special

import glmkit  # noqa: F401


def of_x0(fit):
    return fit.params["x0"], fit.bse["x0"]


def of_pyfixest(fit):
    return fit.coef()["x0"], fit.se()["x0"]


def with_glum(df, formula, family, **options):
    fit = glum.GeneralizedLinearRegressor(
        formula=formula, family=family, alpha=0, drop_first=True, robust=False, **options
    )
    return fit.fit(df).coef_table(X=df, y=df.y).loc["x0", ["coef", "se"]]


def in_r(df, formula, family):
    return {
        "R glm": R(df, f"coef(summary(glm({formula}, {family}, d)))['x0', 1:2]"),
        "R fixest": R(df, f"coeftable(feglm({formula}, d, {family}, vcov = 'iid'))['x0', 1:2]", "fixest"),
    }


def agree(ours, theirs):
    """Peers stop iterating sooner, and some use the expected information."""
    return np.allclose(ours, theirs, rtol=[1e-3, 2e-2], atol=0)


def run(work, df, formula, peers, goal, figures=of_x0, **options):
    """`peers` makes the peers for a frame, since the large ones are timed again with their rows sorted."""
    for suffix, data in [("", df), (", sorted", df.sort_values("y", ignore_index=True))][: 1 + (len(df) > 1000)]:
        compare(work + suffix, lambda d=data: figures(d.regress(formula, **options)), peers(data), goal, agree)
    if wanted(work) and len(df) > 1000:
        MEMORY[work] = peak_bytes(lambda: df.regress(formula, **options).bse) / df.memory_usage(deep=True).sum()


MEMORY = {}


def logit(work, rows, columns, goal):
    df, eta, random = frame(rows, columns)
    formula, df["y"] = f"y ~ {' + '.join(df)}", random.binomial(1, special.expit(eta - 0.5))

    def peers(d):
        return {
            "statsmodels": lambda: of_x0(smf.logit(formula, d).fit(disp=0)),
            "glum": lambda: with_glum(d, formula, "binomial"),
            "pyfixest": lambda: of_pyfixest(pyfixest.feglm(formula, d, family="logit", vcov="iid")),
            **(in_r(d, formula, "binomial") if rows > 1000 else {}),
        }

    run(work, df, formula, peers, goal, model="logit")


def poisson():
    df, eta, random = frame(600_000, 5)
    numbers = f"y ~ {' + '.join(df)}"
    for name, levels in [("a", 10), ("b", 50), ("c", 200)]:
        df[name], effects = factor(random, len(df), levels)
        eta = eta + 2 * effects
    formula, absorbed, df["y"] = f"{numbers} + a + b + c", f"{numbers} | a + b + c", random.poisson(np.exp(eta / 2))

    def peers(d):
        return {
            "glum": lambda: with_glum(d, formula, "poisson"),
            "pyfixest": lambda: of_pyfixest(pyfixest.fepois(absorbed, d, vcov="iid")),
            "R fixest": in_r(d, absorbed, "poisson")["R fixest"],
        }

    run("Poisson, 600k rows, 3 text factors", df, formula, peers, 8, model="poisson")


def gamma():
    df, eta, random = frame(1_200_000, 9)
    formula, df["y"] = f"y ~ {' + '.join(df)}", random.gamma(2, np.exp(eta / 2))

    def peers(d):
        return {
            "statsmodels": lambda: of_x0(smf.glm(formula, d, family=sm.families.Gamma(sm.families.links.Log())).fit()),
            "glum": lambda: with_glum(d, formula, "gamma", link="log"),
            **in_r(d, formula, "Gamma('log')"),
        }

    run("gamma with log link, 1.2M x 9", df, formula, peers, 5, family="gamma", link="log")


def nbreg():
    df, eta, random = frame(300_000, 10)
    formula, df["y"] = f"y ~ {' + '.join(df)}", random.poisson(random.gamma(2, np.exp(eta / 2)))

    def peers(d):
        return {
            "statsmodels": lambda: of_x0(smf.negativebinomial(formula, d).fit(disp=0, maxiter=200)),
            "R fixest": R(d, f"coeftable(fenegbin({formula}, d, vcov = 'iid'))['x0', 1:2]", "fixest"),
        }

    run("nbreg, 300k x 10", df, formula, peers, 12, model="nbreg")


def mlogit():
    df, eta, random = frame(200_000, 10)
    utilities = np.outer([0, 0.5, 1, -0.5, 0.2], eta) + random.gumbel(size=(5, len(df)))
    formula, df["y"] = f"y ~ {' + '.join(df)}", utilities.argmax(axis=0)

    def first(fit):
        return fit.params[1 if fit.params.ndim == 1 else 0]["x0"], fit.bse[1 if fit.params.ndim == 1 else 0]["x0"]

    def peers(d):
        return {"statsmodels": lambda: first(smf.mnlogit(formula, d).fit(disp=0))}

    run("mlogit, 200k x 10, 5 outcomes", df, formula, peers, 4, first, model="mlogit", base=0)


def bootstrap():
    df, eta, random = frame(100_000, 10)
    formula, df["y"] = f"y ~ {' + '.join(df)}", random.binomial(1, special.expit(eta - 0.5))
    once = seconds(lambda: df.regress(formula, "logit").bse)[0]
    resampled = seconds(lambda: df.regress(formula, "logit", vce="bootstrap", reps=500).bse, budget=0)[0]
    print(f"\n500 resamples of a logit on 100k x 10 take the time of {resampled / once:.0f} fits (goal 150)")


if __name__ == "__main__":
    heading()
    logit("logit, 1.2M x 18", 1_200_000, 18, 5)
    poisson()
    gamma()
    nbreg()
    mlogit()
    logit("logit, 300 x 5, against Python", 300, 5, 8)
    if wanted("bootstrap"):
        bootstrap()
    print("\nPeak extra memory as a share of the data (goal 0.25):", *(f"{k}: {v:.2f};" for k, v in MEMORY.items()))
