"""The further models and their calls at 100, 10k and 1M rows, on the data of everything.py. Each has its own script
beside its peers, so this one shows only how the time grows.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from everything import BINARY, COUNTS, LINEAR, TERMS, drawn, printed, report, saved

import glmkit as gk


def extended(df):
    random = np.random.default_rng(2)
    first, second, noise = random.normal(size=(3, len(df)))
    return df.assign(
        z=first,
        z2=second,
        d=first + second + 0.2 * df.y,
        excess=df["count"] * (random.random(len(df)) < 0.7),
        rank=np.digitize(df.y, [0, 1, 2]),
        matched=np.arange(len(df)) // 5,
        growth=5 * df.w / (0.5 + 0.3 * (df.h == "l0001") + df.w) + 0.05 * noise,
    )


def fitted(df, formula, options):
    return printed(df.regress(formula, **options))


def fits(df):
    df = extended(df)
    calls = {
        "OLS, two effects": (f"{LINEAR} | firm + g", {"cluster": "firm"}),
        "poisson, two effects": (f"{COUNTS} | firm + g", {"model": "poisson"}),
        "logit, two effects": (f"{BINARY} | firm + h", {"model": "logit"}),
        "2SLS": (f"{LINEAR} | d ~ z + z2", {"vce": "robust"}),
        "LIML": (f"{LINEAR} | d ~ z + z2", {"method": "liml"}),
        "mixed, random slopes": (f"{LINEAR} + (1 + x0 | firm)", {}),
        "ologit": (f"rank ~ {TERMS}", {"model": "ologit"}),
        "clogit": (BINARY, {"model": "clogit", "group": "matched"}),
        "zip": (f"excess ~ {TERMS}", {"model": "zip", "zero": "x0"}),
        "zinb": (f"excess ~ {TERMS}", {"model": "zinb", "zero": "x0"}),
        "hurdle": (f"excess ~ {TERMS}", {"model": "hurdle", "zero": "x0"}),
        "tobit": (LINEAR, {"model": "tobit", "lower": 0}),
        "qreg": (LINEAR, {"quantile": 0.75}),
        "rlm": (LINEAR, {"model": "rlm"}),
        "lasso": (LINEAR, {"model": "lasso"}),
        "a named curve, by group": ("growth ~ w", {"curve": "michaelis_menten", "vary": {"Km": "h"}}),
        "poisson, one knot": ("count ~ x1", {"family": "poisson", "breaks": 1, "continuous": True}),
        "constraints": (LINEAR, {"constraints": "x0 = x1"}),
    }
    for name, (formula, options) in calls.items():
        yield name, [partial(fitted, df, formula, options)]


def exported(table):
    with tempfile.TemporaryDirectory() as folder:
        table.to_docx(Path(folder) / "table.docx")
        table.to_excel(Path(folder) / "table.xlsx")


def afterwards(df):
    df = extended(df)
    iv, mixed = gk.iv(f"{LINEAR} | d ~ z + z2", df), gk.mixed(f"{LINEAR} + (1 | firm)", df)
    within, clustered = gk.ols(f"{LINEAR} | firm", df), gk.ols(LINEAR, df, cluster="g")
    ordered, logit = gk.ologit(f"rank ~ {TERMS}", df), gk.logit(f"{BINARY} + h", df)
    calls = {
        "the three tests of instruments": lambda: (iv.weak_instruments(), iv.overid(), iv.endogeneity()),
        "Anderson-Rubin": lambda: iv.conf_int(method="anderson-rubin"),
        "wild bootstrap, 6 clusters": lambda: clustered.test("x0", method="wild"),
        "predict, with effects": lambda: within.predict(df.head(len(df) // 2)),
        "predict, mixed": lambda: mixed.predict(df, interval="confidence"),
        "hausman": lambda: gk.hausman(within, mixed),
        "save and load, with effects": lambda: saved(within),
        "caterpillar plot": lambda: drawn(mixed, "caterpillar"),
        "margins, ologit": ordered.margins,
        "parallel_test": ordered.parallel_test,
        "contrasts, logit": lambda: logit.contrasts("h"),
        "anova by likelihood ratios": lambda: logit.anova(test="lr"),
        "Word and Excel": lambda: exported(gk.table([within, iv, mixed])),
    }
    return ((name, [call]) for name, call in calls.items())


if __name__ == "__main__":
    report(fits, afterwards)
