"""Instrumental variables."""

import glmkit as gk
from specimens.basic import QUARTERS, VOTERS

SPECIMENS = {
    "iv": (QUARTERS, lambda df: gk.iv("CS ~ 1 | GDP ~ INV", df)),
    "iv-liml": (VOTERS, lambda df: gk.iv("news ~ age | ideology ~ party", df, method="liml", small=False)),
    "iv-gmm": (VOTERS, lambda df: gk.iv("news ~ vote | ideology + age ~ party + income", df, method="gmm")),
    "iv-effects": (VOTERS, lambda df: gk.iv("news ~ age | income | ideology ~ party", df, cluster="income")),
}

CALLS = {"iv": ("y ~ z + g | x ~ count + I(count > 0)", {})}
