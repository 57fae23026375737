"""Dose-response curves with shared limits beside R's gnls and drm, and the ranking of the standard forms."""

from functools import partial

import numpy as np
import pandas as pd
from harness import R, close, compare, duration, heading, seconds, wanted

import glmkit as gk

BY_COMPOUND = {"ec50": "compound", "hill": "compound"}
FORMULA = "y ~ {bottom} + ({top} - {bottom}) / (1 + (dose / {ec50})^{hill})"
# Without a start gnls cannot run, so it is given a good one. Its derivatives are numerical, as they are by default.
GNLS = """
d$compound <- factor(d$compound); n <- nlevels(d$compound)
f <- gnls(y ~ bottom + (top - bottom) / (1 + (dose / ec50)^hill), d, start = c(5, 100, rep(3, n), rep(1.2, n)),
          params = list(bottom + top ~ 1, ec50 + hill ~ compound - 1), control = gnlsControl(nlsTol = 0.1))
sum(resid(f)^2)"""
DRM = """
d$compound <- factor(d$compound)
f <- drm(y ~ dose, compound, data = d, fct = LL.4(), pmodels = list(~compound - 1, ~1, ~1, ~compound - 1))
sum(residuals(f)^2)"""


def assay(compounds):
    """Nine doses from 0, in triplicate, for each compound."""
    random = np.random.default_rng(0)
    doses = np.tile([0, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
    codes = np.arange(compounds).repeat(len(doses))
    ec50, hill = 3 * np.exp(random.uniform(-0.7, 0.7, compounds)), random.uniform(0.8, 1.6, compounds)
    df = pd.DataFrame({"compound": [f"c{code:04}" for code in codes], "dose": np.tile(doses, compounds)})
    return df.assign(y=5 + 95 / (1 + (df.dose / ec50[codes]) ** hill[codes]) + random.normal(0, 4, len(df)))


def named(df, start=None):
    return [gk.nls("y ~ dose", df, curve="log_logistic", vary=BY_COMPOUND, start=start).ssr]


def alone(work, function):
    if wanted(work):
        function()
        print(f"| {work} | {duration(seconds(function)[0])} | | | | |", flush=True)


if __name__ == "__main__":
    heading()
    df = assay(100)
    peers = {"gnls": R(df, GNLS, "nlme")}
    compare("100 dose-response curves, curve=", lambda: named(df), peers, 5, close(1e-5))
    compare("100 dose-response curves, formula", lambda: [gk.nls(FORMULA, df, vary=BY_COMPOUND).ssr], peers, 5)
    start = {"bottom": 5, "top": 100, "ec50": 3, "hill": -1.2}
    compare("100 dose-response curves, from the start of gnls", lambda: named(df, start), peers, 5, close(1e-5))
    few = assay(20)
    peers = {"gnls": R(few, GNLS, "nlme"), "drm": R(few, DRM, "drc")}
    compare("20 dose-response curves", lambda: named(few), peers, agree=close(1e-4))
    for count in (200, 400, 800):
        alone(f"{count} dose-response curves", partial(named, assay(count)))
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.uniform(0.5, 2, 100), "noise": random.gamma(2, 1, 100)})
    rows["growth"] = 2 * rows.x**1.5 * np.exp(random.normal(0, 0.1, 100))
    alone("gk.curves, 100 rows of a power curve", lambda: str(gk.curves("growth ~ x", rows)))
    alone("gk.curves, 100 rows of noise", lambda: str(gk.curves("noise ~ x", rows)))
