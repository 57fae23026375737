"""Ordered, conditional, zero-inflated and censored models."""

import pandas as pd

import glmkit as gk
from specimens.basic import VISITS, VOTERS

RANKED = VOTERS.assign(
    leaning=pd.cut(VOTERS.ideology, [0, 3, 4, 7], labels=["left", "centre", "right"]), most=5 + VOTERS.income % 3
)
FEW_VISITS = VISITS.iloc[::10]

SPECIMENS = {
    "ologit": (RANKED, lambda df: gk.ologit("leaning ~ age + party", df)),
    "oprobit": (VOTERS, lambda df: gk.oprobit("ideology ~ income", df, vce="robust")),
    "clogit": (VOTERS, lambda df: gk.clogit("vote ~ ideology + party", df, group="age", event="Dole")),
    "zip": (FEW_VISITS, lambda df: gk.zip("visits ~ diseases", df, zero="coinsurance", exposure="years")),
    "zinb": (VOTERS, lambda df: gk.zinb("news ~ age + party", df, zero="age + vote")),
    "hurdle": (FEW_VISITS, lambda df: gk.hurdle("visits ~ diseases", df, zero="diseases", family="negative_binomial")),
    "tobit": (RANKED, lambda df: gk.tobit("news ~ age + party", df, lower=0, upper="most")),
}

CALLS = {
    "ologit": ("np.minimum(count,3) ~ x + z + g", {}),
    "oprobit": ("np.minimum(count,3) ~ x + z + g", {}),
    "clogit": ("yes ~ x + z + g", {"group": "w"}),
    "zip": ("count ~ x + z + g", {"zero": "x"}),
    "zinb": ("I(count*(y%0.1>0.03)) ~ x + z + g", {"zero": "x"}),
    "hurdle": ("count ~ x + z + g", {"zero": "x", "family": "negative_binomial"}),
    "tobit": ("y ~ x + z + g", {"lower": 1.5, "upper": 4}),
}
