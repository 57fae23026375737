"""Named curves, and parameters that vary by group."""

import numpy as np
import pandas as pd

import glmkit as gk
from specimens.basic import NILE


def assay(compounds=3, replicates=3, seed=0, noise=3.0):
    """Falling log-logistic curves from 100 to 5, each with its own EC50 and slope, and with a dose of zero."""
    random = np.random.default_rng(seed)
    doses = np.tile([0, 0.1, 0.3, 1, 3, 10, 30, 100], replicates)
    codes = np.arange(compounds).repeat(len(doses))
    ec50, hill = np.geomspace(1, 10, compounds)[codes], np.linspace(1.6, 0.8, compounds)[codes]
    df = pd.DataFrame({"compound": [f"c{code:03}" for code in codes], "dose": np.tile(doses, compounds)})
    df["response"] = 5 + 95 / (1 + (df.dose / ec50) ** hill) + random.normal(scale=noise, size=len(df))
    return df


# At a dose of zero the slope may be infinite, and then there is no average marginal effect.
ASSAY = assay().query("dose > 0")
BY_COMPOUND = {"ec50": "compound", "hill": "compound"}

SPECIMENS = {
    "nls-named": (ASSAY, lambda df: gk.nls("response ~ dose", df, curve="log_logistic")),
    "nls-vary": (ASSAY, lambda df: gk.nls("response ~ dose", df, curve="log_logistic", vary=BY_COMPOUND)),
    "nls-cancelling": (NILE, lambda df: gk.nls("flow ~ {a} + {b} * year + {c} * year^2 + {d} * year^3", df)),
}
CALLS = {}
