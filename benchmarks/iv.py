"""Two-stage least squares, from the frame to coefficients and standard errors. The numbers compared are those of d."""

import numpy as np
import pyfixest
from harness import R, compare, frame, heading

import glmkit  # noqa: F401


def instrumented(rows, columns, instruments=2):
    """`columns` regressors, of which d is endogenous, and their formula without the instruments."""
    df, eta, random = frame(rows, columns - 1)
    main, shared = f"y ~ {' + '.join(df)}", random.normal(size=rows)
    zs = {f"z{j}": random.normal(size=rows) + 0.3 * df.x0 + 5 for j in range(instruments)}
    d = 0.5 * sum(zs.values()) + 0.3 * df.x1 + shared + random.normal(size=rows)
    df = df.assign(**zs, d=d, y=eta + 0.5 * d + shared + random.normal(size=rows))
    groups = {"firm": random.integers(max(rows // 100, 20), size=rows), "year": random.integers(20, size=rows)}
    return df.assign(**groups), main, f"d ~ {' + '.join(zs)}"


def run(work, df, formula, ours, vcov, r_vcov, goal=None):
    def with_glmkit():
        fit = df.regress(formula, **ours)
        return fit.params["d"], fit.bse["d"]

    def with_pyfixest():
        fit = pyfixest.feols(formula, df, vcov=vcov, copy_data=False, store_data=False)
        return fit.coef()["d"], fit.se()["d"]

    fixest = f"coeftable(feols({formula}, d, vcov = {r_vcov}, notes = FALSE))['fit_d', 1:2]"
    peers = {"fixest": R(df, fixest, "fixest"), "pyfixest": with_pyfixest}
    compare(work, with_glmkit, peers, goal, lambda one, other: np.allclose(one, other, rtol=1e-5))


if __name__ == "__main__":
    heading()
    df, main, first = instrumented(1_000_000, 10)
    run("2SLS, 1M x 10, robust", df, f"{main} | {first}", {"vce": "robust"}, "hetero", "'hetero'", goal=15)
    clustered = {"cluster": "firm"}, {"CRV1": "firm"}, "~firm"
    run("2SLS, 1M x 10, two effects, clustered", df, f"{main} | firm + year | {first}", *clustered)
    df, main, first = instrumented(500, 4)
    run("2SLS, 500 x 4, robust", df, f"{main} | {first}", {"vce": "robust"}, "hetero", "'hetero'")
