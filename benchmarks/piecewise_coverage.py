"""Simulates how often piecewise regression's intervals cover, and how often it finds a break where there is none.

    python benchmarks/piecewise_coverage.py [SAMPLES]

Prints the tables of docs/piecewise.md. They are seeded, so they are the same on every run.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import glmkit as gk

SAMPLES = int(sys.argv[1]) if sys.argv[1:] else 1000


def independent(random, x):
    return random.normal(size=len(x))


def fanning(random, x):
    return random.normal(size=len(x)) * (0.2 + 0.16 * x)


def clustered(random, x):
    """Half the variance is shared by each run of five rows."""
    return (random.normal(size=len(x)) + random.normal(size=len(x) // 5).repeat(5)) / np.sqrt(2)


def serial(rho):
    return lambda random, x: lfilter([np.sqrt(1 - rho**2)], [1, -rho], random.normal(size=len(x) + 100))[100:]


ERRORS = {
    "independent, 50 rows": (50, independent, {}),
    "independent, 200 rows": (200, independent, {}),
    'fanning out, 200 rows, `vce="robust"`': (200, fanning, {"vce": "robust"}),
    "40 clusters, 200 rows, `cluster=`": (200, clustered, {"cluster": "run"}),
    'AR(1) with rho 0.5, 200 rows, `vce="hac", lags=6`': (200, serial(0.5), {"vce": "hac", "lags": 6}),
}


def rate(event, rows, errors, mean=np.zeros_like, formula="y ~ x", **options):
    """The share of fits in which the event happens, as text."""
    random, x = np.random.default_rng(0), np.linspace(0, 10, rows)
    frames = (
        pd.DataFrame({"x": x, "y": mean(x) + errors(random, x), "run": np.arange(rows) // 5}) for _ in range(SAMPLES)
    )
    return f"{np.mean([event(gk.piecewise(formula, data, by='x', **options)) for data in frames]):.1%}"


def covers_break(fit):
    lower, upper = fit.breakpoints_conf_int().loc[1]
    return lower <= 6 <= upper


def covers_change(fit):
    lower, upper = fit.conf_int().loc["x:change1"]
    return lower <= 1.5 <= upper


def rejects(fit):
    return fit.break_test().p_value <= 0.05


def has_break(fit):
    return len(fit.breakpoints) > 0


def bend(x):
    return 1.5 * np.maximum(x - 6, 0)


def jump(x):
    return 2.0 * (x > 6)


def table(head, rows):
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


table(
    ["Errors", "Knot", "Change of slope", "Jump", "Test, knot", "Test, jump"],
    (
        [
            name,
            rate(covers_break, rows, errors, bend, continuous=True, **options),
            rate(covers_change, rows, errors, bend, continuous=True, **options),
            rate(covers_break, rows, errors, jump, **options),
            rate(rejects, rows, errors, continuous=True, **options),
            rate(rejects, rows, errors, **options),
        ]
        for name, (rows, errors, options) in ERRORS.items()
    ),
)
table(
    ["rho", "False, `y ~ 1`", "False, `y ~ x`", "False, continuous", "Found, `y ~ 1`"],
    (
        [
            str(rho),
            rate(has_break, 100, serial(rho), formula="y ~ 1", breaks="auto"),
            rate(has_break, 100, serial(rho), breaks="auto"),
            rate(has_break, 100, serial(rho), breaks="auto", continuous=True),
            rate(has_break, 100, serial(rho), jump, formula="y ~ 1", breaks="auto"),
        ]
        for rho in (0.0, 0.7, 0.9)
    ),
)
