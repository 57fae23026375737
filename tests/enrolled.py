"""The seeded data and the call of each model that the laws are tried on."""

import numpy as np
import pandas as pd
from specimens import CALLS

__all__ = ["CALLS", "generated"]


def generated(seed, rows=300):
    random = np.random.default_rng(seed)
    df = pd.DataFrame({"x": random.uniform(-2, 2, rows), "z": random.normal(size=rows)})
    df["g"], df["w"] = random.choice(list("abc"), rows), random.integers(1, 4, rows)
    eta = 0.6 * df.x + 0.1 * df.z + 0.3 * (df.g == "b")
    df["y"], df["count"] = np.exp(eta) + random.gamma(3, 0.3, rows), random.poisson(random.gamma(1, np.exp(eta)))
    df["yes"], df["pick"] = eta + random.logistic(size=rows) > 0, np.array(["bus", "car", "rail"])[df["count"] % 3]
    return df
