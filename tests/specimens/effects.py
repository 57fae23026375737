"""Absorbed effects."""

import glmkit as gk
from specimens.basic import VOTERS

SPECIMENS = {
    "ols-effects": (VOTERS, lambda df: gk.ols("news ~ age + ideology | party + income", df)),
    "poisson-effects": (VOTERS, lambda df: gk.poisson("news ~ ideology | party[age] + vote", df)),
    "logit-effects": (VOTERS, lambda df: gk.logit("vote ~ age + ideology | income", df, event="Dole")),
}

CALLS = {}
