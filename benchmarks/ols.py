"""Least squares, from the frame to coefficients and standard errors. The numbers compared are those of x0."""

import subprocess
import sys

import glum
import numpy as np
import pandas as pd
import pyfixest
import statsmodels.formula.api as smf
from harness import R, compare, factor, frame, heading, peak_bytes, seconds, wanted

import glmkit  # noqa: F401


def linear(rows, columns):
    df, eta, random = frame(rows, columns)
    return df.assign(y=eta + random.normal(size=rows)), f"y ~ {' + '.join(df)}", random


def of_x0(fit):
    return fit.params["x0"], fit.bse["x0"]


def with_pyfixest(df, formula, **options):
    fit = pyfixest.feols(formula, df, **{"vcov": "iid", "copy_data": False, "store_data": False, **options})
    return fit.coef()["x0"], fit.se()["x0"]


def with_glum(df, formula, clusters=None):
    fit = glum.GeneralizedLinearRegressor(formula=formula, alpha=0, drop_first=True, robust=clusters is not None)
    table = fit.fit(df).coef_table(X=df, y=df.y, clusters=clusters)
    return table.loc["x0", ["coef", "se"]]


def peers(df, formula, absorbed=None):
    """fixest and pyfixest absorb the factors, which is their quickest way, though it gives no errors for the levels."""
    fixest = f"coeftable(feols({absorbed or formula}, d, vcov = 'iid', notes = FALSE))['x0', 1:2]"
    return {
        "statsmodels": lambda: of_x0(smf.ols(formula, df).fit()),
        "pyfixest": lambda: with_pyfixest(df, absorbed or formula),
        "glum": lambda: with_glum(df, formula),
        "R lm": R(df, f"coef(summary(lm({formula}, d)))['x0', 1:2]"),
        "R fixest": R(df, fixest, "fixest"),
    }


def agree(ours, theirs):
    """glum's errors differ in their small-sample factor."""
    return np.allclose(ours, theirs, rtol=[1e-6, 2e-2], atol=0)


def run(work, df, formula, others, goal, **options):
    compare(work, lambda: of_x0(df.regress(formula, **options)), others, goal, agree)


def main():
    heading()
    for work, rows, columns, goal in [("OLS, 1.2M x 18", 1_200_000, 18, 14), ("OLS, 60k x 250", 60_000, 250, 6)]:
        df, formula, _ = linear(rows, columns)
        run(work, df, formula, peers(df, formula), goal)

    df, numbers, random = linear(600_000, 5)
    for name, levels in [("a", 10), ("b", 50), ("c", 200)]:
        df[name], effects = factor(random, len(df), levels)
        df["y"] += effects
    formula = f"{numbers} + a + b + c"
    others = peers(df, formula, f"{numbers} | a + b + c")
    # These two write out a gigabyte of indicators, and take a hundred times as long.
    del others["statsmodels"], others["R lm"]
    run("OLS, 600k rows, 5 numbers and 3 text factors", df, formula, others, 10)

    df, formula, random = linear(1_200_000, 10)
    df["firm"] = random.integers(5000, size=len(df))
    others = {
        "statsmodels": lambda: of_x0(smf.ols(formula, df).fit(cov_type="cluster", cov_kwds={"groups": df.firm})),
        "pyfixest": lambda: with_pyfixest(df, formula, vcov={"CRV1": "firm"}),
        "glum": lambda: with_glum(df, formula, df.firm.to_numpy()),
        "R fixest": R(df, f"coeftable(feols({formula}, d, cluster = ~firm))['x0', 1:2]", "fixest"),
    }
    run("OLS, 1.2M x 10, clustered", df, formula, others, 12, cluster="firm")

    small, terms, _ = linear(300, 5)
    others = peers(small, terms)
    in_r = {name: others.pop(name) for name in ("R lm", "R fixest")}
    run("OLS, 300 x 5, against Python", small, terms, others, 15)
    run("OLS, 300 x 5, against R", small, terms, in_r, 1)
    if wanted("overheads"):
        overheads()


def overheads():
    df, formula, random = linear(10**6, 20)
    clean = seconds(lambda: df.regress(formula).bse)[0]
    holes = df.mask(random.uniform(size=df.shape) < 0.05 / df.shape[1])
    years = df.assign(x0=random.integers(1990, 2025, len(df)).astype(float))
    for work, data, text in [
        ("5% of rows missing", pd.DataFrame({name: holes[name].to_numpy().copy() for name in holes}), formula),
        ("the same, stored row by row as `mask` leaves it", holes, formula),
        ("a year and its square", years, f"{formula} + I(x0**2)"),
    ]:
        print(f"\n{work}: {seconds(lambda d=data, f=text: d.regress(f).bse)[0] / clean:.2f} of the clean time (goal 2)")
    share = peak_bytes(lambda: df.regress(formula).bse) / df.memory_usage().sum()
    print(f"\nPeak extra memory: {share:.3f} of the data (goal 0.25)")
    ours, theirs = (
        seconds(lambda m=module: subprocess.run([sys.executable, "-c", f"import {m}"], check=True), 6)[0]
        for module in ("glmkit", "statsmodels.formula.api")
    )
    print(f"\nImport: {ours:.2f} s, {ours / theirs:.2f} of statsmodels' (goal 0.6)")


if __name__ == "__main__":
    main()
