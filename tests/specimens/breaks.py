"""Breaks in a likelihood, curves that meet, constraints and natural splines."""

import glmkit as gk
from specimens.basic import ENGEL, NILE, VISITS, VOTERS

FEW_VISITS = VISITS.iloc[::4]

SPECIMENS = {
    "piecewise-poisson": (
        FEW_VISITS,
        lambda df: gk.piecewise("visits ~ diseases", df, continuous=True, family="poisson", exposure="years"),
    ),
    "piecewise-logit": (VOTERS, lambda df: gk.piecewise("dole ~ ideology", df, by="age", family="binomial")),
    "piecewise-plateau": (NILE, lambda df: gk.piecewise(["flow ~ year", "flow ~ 1"], df, continuous=True)),
    "piecewise-joined": (
        ENGEL,
        lambda df: gk.piecewise(["food ~ {a} * income ^ {c}", "food ~ income"], df, at=[1200], continuous=True),
    ),
    "ols-constrained": (
        VOTERS,
        lambda df: gk.ols("ideology ~ age + income + news", df, constraints="age = 0.01, income = news"),
    ),
    "nbreg-constrained": (
        FEW_VISITS,
        lambda df: gk.nbreg("visits ~ diseases + coinsurance", df, constraints="diseases = 0.05"),
    ),
    "ols-natural": (ENGEL, lambda df: gk.ols("food ~ ns(income, 3)", df)),
}
CALLS = {}
