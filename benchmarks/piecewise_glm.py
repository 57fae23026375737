"""Breaks in generalised linear models against R's segmented, which is marked as differing if its deviance is lower."""

import numpy as np
import pandas as pd
from harness import R, compare, heading
from scipy.special import expit

import glmkit as gk


def knot(work, rows, family, formula, goal=None):
    random = np.random.default_rng(0)
    x = random.uniform(1990, 2020, rows)
    z = 5 + 0.05 * (x - 2005) + random.normal(size=rows)
    eta = 0.6 + 0.04 * (x - 2005) - 0.1 * np.maximum(x - 2008, 0) + (0.2 * (z - 5) if "z" in formula else 0)
    y = random.poisson(np.exp(eta)) if family == "poisson" else random.binomial(1, expit(eta))
    data = pd.DataFrame({"x": x, "z": z, "y": y})
    segmented = f"set.seed(1); deviance(segmented(glm({formula}, {family}, d), ~x, control = seg.control(%s)))"
    peers = {"R segmented without restarts": R(data, segmented % "n.boot = 0", "segmented")}
    # On 100k rows its default takes minutes.
    peers |= {"R segmented": R(data, segmented % "", "segmented")} if rows <= 1000 else {}
    compare(
        work,
        lambda: gk.piecewise(formula, data, by="x", continuous=True, family=family).deviance,
        peers,
        goal,
        lambda ours, theirs: ours <= theirs * (1 + 1e-9),
    )


heading()
knot("a Poisson break, 100k rows", 100_000, "poisson", "y ~ x", 10)
knot("a logit break, 100k rows", 100_000, "binomial", "y ~ x + z")
knot("a Poisson break, 200 rows", 200, "poisson", "y ~ x + z")
