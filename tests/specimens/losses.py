"""Quantile, robust and lasso fits."""

import glmkit as gk
from specimens.basic import ENGEL, VISITS, VOTERS

SPECIMENS = {
    "qreg": (ENGEL, lambda df: gk.qreg("food ~ income", df)),
    "qreg-several": (ENGEL, lambda df: gk.qreg("food ~ income", df, quantile=[0.25, 0.75], vce="robust")),
    "qreg-clusters": (VOTERS, lambda df: gk.qreg("age ~ news + party", df, quantile=[0.4, 0.6], cluster="income")),
    "rlm": (ENGEL, lambda df: gk.rlm("food ~ income", df, loss="bisquare")),
    "lasso": (VOTERS, lambda df: gk.lasso("ideology ~ age + income + education + news + party", df)),
    "lasso-binomial": (VOTERS, lambda df: gk.lasso("dole ~ ideology + age", df, penalty=0.02, family="binomial")),
    "lasso-poisson": (
        VISITS.head(500),
        lambda df: gk.lasso("visits ~ diseases", df, penalty=0.1, l1_ratio=0.5, family="poisson", exposure="years"),
    ),
}

CALLS = {
    "qreg": ("y ~ x + z + g", {}),
    "rlm": ("y ~ x + z + g", {}),
    "lasso": ("y ~ x + z + g", {}),
}
