"""Piecewise regression against pwlf, piecewise-regression, and R's segmented and strucchange.

Each returns its sum of squares, and a peer is marked as differing if its own is lower than glmkit's.
"""

import numpy as np
import pandas as pd
import piecewise_regression
import pwlf
from harness import R, compare, duration, heading, peak_bytes, seconds, wanted

import glmkit as gk


def broken_line(rows, knots, jump=0.0):
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0, 10, rows))
    bends = sum((-1) ** i * (1.5 * np.maximum(x - knot, 0) + jump * (x > knot)) for i, knot in enumerate(knots))
    data = pd.DataFrame({"x": x, "y": 1 + 0.5 * x + bends + random.normal(size=rows)})
    # Only strucchange needs its rows in order.
    return data if jump else data.sample(frac=1, random_state=0, ignore_index=True)


def no_higher(ours, theirs):
    return ours <= theirs * (1 + 1e-9)


def by_pwlf(data, count, method):
    model = pwlf.PiecewiseLinFit(data.x, data.y, seed=1)
    getattr(model, method)(count + 1)
    return model.ssr


def by_piecewise_regression(data, count):
    np.random.seed(1)
    fit = piecewise_regression.Fit(data.x.to_numpy(), data.y.to_numpy(), n_breakpoints=count, n_boot=10)
    return fit.get_results()["rss"] or np.inf


def continuous(work, rows, knots, goal):
    data, count = broken_line(rows, knots), len(knots)
    segmented = f"set.seed(1); sum(resid(segmented(lm(y ~ x, d), ~x, npsi = {count}))^2)"
    peers = {
        "pwlf": lambda: by_pwlf(data, count, "fit"),
        "pwlf fitfast": lambda: by_pwlf(data, count, "fitfast"),
        "piecewise-regression": lambda: by_piecewise_regression(data, count),
        "R segmented": R(data, segmented, "segmented"),
    }
    compare(work, lambda: gk.piecewise("y ~ x", data, breaks=count, continuous=True).ssr, peers, goal, no_higher)


heading()
continuous("one continuous break, 300 rows", 300, [4], 5)
continuous("one continuous break, 100k rows", 100_000, [4], 25)
continuous("three continuous breaks, 20k rows", 20_000, [2.5, 5, 7.5], 25)

small = broken_line(1500, [3, 7], jump=2)
strucchange = "breakpoints(breakpoints(y ~ x, data = d, h = 75, breaks = 2), breaks = 2)$RSS"
compare(
    "two breaks with jumps, 1,500 rows",
    lambda: gk.piecewise("y ~ x", small, breaks=2, min_size=75).ssr,
    {"R strucchange": R(small, strucchange, "strucchange")},
    100,
    no_higher,
)

# Pruning has least to go on where there is no break to find.
for work, knots in {"two breaks with jumps, 100k rows": [3, 7], "two breaks sought in noise, 100k rows": []}.items():
    if wanted(work):
        large = broken_line(100_000, knots, jump=2)

        def fit(large=large):
            return gk.piecewise("y ~ x", large, breaks=2)

        print(f"| {work} | {duration(seconds(fit)[0])}, {peak_bytes(fit) / 1e6:.0f} MB | | | seconds | |")
