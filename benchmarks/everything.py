"""Every public call at 100, 10k and 1M rows, beside the fastest Python peer that takes formulas.

A fit is timed with its printed table, on both sides. Each cell gives glmkit's time, and the peer's over it.
"""

import tempfile
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as theirs
from harness import duration, factor, frame, seconds, wanted
from matplotlib import pyplot
from statsmodels.stats import diagnostic, outliers_influence, stattools

import glmkit as gk
from glmkit import smf as ours

matplotlib.use("agg")
SIZES, TERMS = (100, 10_000, 1_000_000), "x0 + x1 + x2 + x3 + x4 + x5"
LINEAR, BINARY, COUNTS = (f"{response} ~ {TERMS}" for response in ("y", "event", "count"))


def data(rows):
    df, eta, random = frame(rows, 6, seed=1)
    (df["g"], effects), (df["h"], _) = factor(random, rows, 6), factor(random, rows, 3)
    size = random.gamma(2, np.exp(eta / 2))
    return df.assign(
        y=eta + effects * df.x0 + np.abs(df.x1) + random.normal(size=rows),
        size=size,
        event=(eta + random.logistic(size=rows) > 0).astype(int),
        count=random.poisson(size),
        pick=(np.outer([0, 0.5, -0.5], eta) + random.gumbel(size=(3, rows))).argmax(axis=0),
        w=random.uniform(1, 3, rows),
        firm=random.integers(rows // 20 + 10, size=rows),
    )


def printed(fit):
    return str(fit.summary())


def linear(df, formula=LINEAR, weights=None, cluster=None, fixest=True):
    """glmkit's call, and then its peers'."""
    options = {"cov_type": "cluster", "cov_kwds": {"groups": df[cluster]}} if cluster else {}
    yield lambda: printed(df.regress(formula, weights=weights, cluster=cluster))
    yield lambda: printed(theirs.wls(formula, df, weights=df[weights] if weights else 1.0).fit(**options))
    if fixest:
        vcov = {"CRV1": cluster} if cluster else "iid"
        yield lambda: str(pyfixest.feols(formula, df, vcov, weights=weights, copy_data=False, store_data=False).tidy())


def with_unused(df):
    """One column stands for all 500, so that a million rows fit in memory."""
    return pd.DataFrame({**{f"u{j}": df.w for j in range(500)}, **df}, copy=False)


def likelihood(df, model, name, formula, **options):
    yield lambda: printed(getattr(gk, model)(formula, df))
    yield lambda: printed(getattr(theirs, name)(formula, df).fit(disp=0, **options))


def generalised(df, formula, their_family, **options):
    yield lambda: printed(gk.glm(formula, df, **options))
    yield lambda: printed(theirs.glm(formula, df, family=their_family).fit())


def script(df, name, formula, **options):
    return [lambda api=api: printed(getattr(api, name)(formula, df).fit(**options)) for api in (ours, theirs)]


def fits(df):
    links = sm.families.links
    yield "OLS", linear(df)
    yield "OLS, factors crossed with numbers", linear(df, "y ~ g * x0 + h * (x1 + x2) + g:h")
    yield "OLS, splines", linear(df, "y ~ bs(x0, df=6) + cr(x1, df=4, constraints='center') + x2", fixest=False)
    yield "OLS, logs and powers", linear(df, "np.log(size) ~ x0 + I(x0**2) + np.log(w) + x1:x2")
    yield "OLS, weights and clusters", linear(df, weights="w", cluster="firm")
    yield "OLS, float32", linear(df.astype(dict.fromkeys(df.select_dtypes(float), "float32")))
    yield "OLS, Arrow columns", linear(df.convert_dtypes(dtype_backend="pyarrow"), f"{LINEAR} + g")
    yield "OLS, sorted rows", linear(df.sort_values(["g", "y"]), f"{LINEAR} + g")
    yield "OLS, 500 unused columns", linear(with_unused(df))
    yield "logit, a factor crossed with a number", likelihood(df, "logit", "logit", f"{BINARY} + h * x0")
    yield "probit", likelihood(df, "probit", "probit", BINARY)
    yield "poisson", likelihood(df, "poisson", "poisson", COUNTS)
    yield "nbreg", likelihood(df, "nbreg", "negativebinomial", COUNTS, maxiter=200)
    yield "mlogit", likelihood(df, "mlogit", "mnlogit", f"pick ~ {TERMS}")
    yield "cloglog", generalised(df, BINARY, sm.families.Binomial(links.CLogLog()), family="binomial", link="cloglog")
    tweedie = sm.families.Tweedie(var_power=1.5)
    yield "glm, Tweedie", generalised(df, COUNTS, tweedie, family="tweedie", var_power=1.5)
    yield "smf.ols, HC3", script(df, "ols", LINEAR, cov_type="HC3")
    yield "smf.ols, HAC", script(df, "ols", LINEAR, cov_type="HAC", cov_kwds={"maxlags": 4})
    yield "smf.logit", script(df, "logit", BINARY, disp=0)
    yield "logit, Firth", [lambda: printed(gk.logit(BINARY, df, firth=True))]
    yield "nls, no start", [lambda: printed(gk.nls("size ~ {a} * exp({b} * x0 + {c} * x2)", df))]
    yield "piecewise, one knot", [lambda: printed(df.regress("y ~ x1", breaks=1, continuous=True))]
    yield "piecewise, one jump", [lambda: printed(df.regress("y ~ x1", breaks=1))]
    yield "ridge", [lambda: printed(gk.ridge(LINEAR, df))]
    yield "pcr", [lambda: printed(gk.pcr(LINEAR, df))]
    yield "stepwise", [lambda: printed(gk.stepwise(f"{LINEAR} + g + h", df))]
    yield "curves", [lambda: str(gk.curves("size ~ w", df))]


def drawn(fit, kind):
    np.ravel(fit.plot(kind))[0].figure.canvas.draw()
    pyplot.close("all")


def saved(fit):
    with tempfile.TemporaryDirectory() as folder:
        fit.save(Path(folder) / "model.json")
        return gk.load(Path(folder) / "model.json")


def afterwards(df):
    formula = f"{LINEAR} + g"
    fit, peer = gk.ols(formula, df), theirs.ols(formula, df).fit()
    logit, their_logit, line = gk.logit(BINARY, df), theirs.logit(BINARY, df).fit(disp=0), gk.ols("size ~ count", df)
    design, vif = peer.model.exog, outliers_influence.variance_inflation_factor
    yield "predict", [lambda: fit.predict(df), lambda: peer.predict(df)]
    yield (
        "predict, intervals",
        [lambda: fit.predict(df, interval="prediction"), lambda: peer.get_prediction(df).conf_int()],
    )
    yield "test", [lambda: str(fit.test("x0 = x1, x2 = 0")), lambda: str(peer.f_test("x0 = x1, x2 = 0"))]
    yield "lincom", [lambda: str(fit.lincom("x0 + 2 * x1")), lambda: str(peer.t_test("x0 + 2 * x1"))]
    yield "anova", [lambda: str(fit.anova()), lambda: str(sm.stats.anova_lm(peer, typ=2))]
    yield "margins", [lambda: str(logit.margins()), lambda: printed(their_logit.get_margeff())]
    yield "vif", [fit.vif, lambda: [vif(design, j) for j in range(1, design.shape[1])]]
    yield "hettest", [fit.hettest, lambda: diagnostic.het_breuschpagan(peer.resid, sm.add_constant(peer.predict()))]
    yield "white", [fit.white, lambda: diagnostic.het_white(peer.resid, design)]
    yield "ovtest", [fit.ovtest, lambda: diagnostic.linear_reset(peer, 4, use_f=True)]
    yield "bgodfrey", [fit.bgodfrey, lambda: diagnostic.acorr_breusch_godfrey(peer, 1)]
    yield "dwatson", [fit.dwatson, lambda: stattools.durbin_watson(peer.model.endog - peer.predict())]
    yield "influence", [fit.influence, lambda: peer.get_influence().cooks_distance]
    yield "nlcom", [lambda: str(fit.nlcom("x0 / (1 - x1)"))]
    yield "means", [lambda: str(fit.means("g"))]
    yield "inverse, control", [lambda: (str(line.inverse(3)), str(line.control(-10, 20)))]
    yield "profile intervals", [lambda: logit.conf_int(method="profile")]
    yield "classification, roc, gof", [lambda: (str(logit.classification()), logit.roc().auc, str(logit.gof()))]
    yield "diagnose", [lambda: str(fit.diagnose())]
    yield "explain, equation, tidy, glance", [lambda: (str(fit.explain()), fit.equation(), fit.tidy(), fit.glance())]
    yield "table, as LaTeX", [lambda: gk.table([fit, logit]).to_latex()]
    yield "save, load", [lambda: saved(fit)]
    yield "plot of a line", [lambda: drawn(line, "fit")]
    yield "plot of residuals", [lambda: drawn(fit, "residuals")]


def peer_seconds(call):
    """patsy, and so statsmodels, cannot read every kind of column."""
    try:
        return seconds(call, 0.4)[0]
    except Exception:
        return np.inf


def cell(call, *peers):
    call()
    own, best = seconds(call, 0.4)[0], min(map(peer_seconds, peers), default=np.inf)
    return duration(own) + f", {best / own:.1f}x" * bool(np.isfinite(best))


def report(*lists):
    frames = [data(rows) for rows in SIZES]
    print(f"| Call | {' | '.join(f'{rows:,} rows' for rows in SIZES)} |\n|---|---|---|---|")
    for works in lists:
        for sizes in zip(*map(works, frames), strict=True):
            if wanted(name := sizes[0][0]):
                print(f"| {name} | {' | '.join(cell(*calls) for _, calls in sizes)} |", flush=True)


if __name__ == "__main__":
    report(fits, afterwards)
