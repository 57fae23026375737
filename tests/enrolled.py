"""The seeded data and the call of each model that the laws are tried on."""

import numpy as np
import pandas as pd

# Every formula is in x, z and g. A model that is registered without a call here fails these tests.
CALLS = {
    "ols": ("y ~ x + z + g", {}),
    "glm": ("y ~ x + z + g", {"family": "gamma"}),
    "logit": ("yes ~ x + z + g", {}),
    "probit": ("yes ~ x + z + g", {}),
    "cloglog": ("yes ~ x + z + g", {}),
    "poisson": ("count ~ x + z + g", {}),
    "nbreg": ("count ~ x + z + g", {}),
    "mlogit": ("pick ~ x + z + g", {"base": "bus"}),
    "nls": ("y ~ {a} * exp({b} * x) + {c} * z + {d} * (g == 'b') + {e}", {}),
    "piecewise": ("y ~ x + z + g", {"by": "x", "continuous": True}),
    "ridge": ("y ~ x + z + g", {"penalty": 3.0}),
    "pcr": ("y ~ x + z + g", {"components": 3}),
}


def generated(seed, rows=300):
    random = np.random.default_rng(seed)
    df = pd.DataFrame({"x": random.uniform(-2, 2, rows), "z": random.normal(size=rows)})
    df["g"], df["w"] = random.choice(list("abc"), rows), random.integers(1, 4, rows)
    eta = 0.6 * df.x + 0.1 * df.z + 0.3 * (df.g == "b")
    df["y"], df["count"] = np.exp(eta) + random.gamma(3, 0.3, rows), random.poisson(random.gamma(1, np.exp(eta)))
    df["yes"], df["pick"] = eta + random.logistic(size=rows) > 0, np.array(["bus", "car", "rail"])[df["count"] % 3]
    return df
