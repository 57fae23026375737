"""Simulates how often piecewise regression's intervals cover, and how often it finds a break where there is none.

    python benchmarks/piecewise_coverage.py [SAMPLES]

Prints the tables of docs/piecewise.md, which names its SAMPLES. They are seeded, so every run is the same.
"""

import sys
from functools import partial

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


def rates(events, rows, errors, mean=np.zeros_like, formula="y ~ x", samples=SAMPLES, **options):
    """The share of fits in which each event happens, as text."""
    random, x = np.random.default_rng(0), np.linspace(0, 10, rows)
    frames = (
        pd.DataFrame({"x": x, "y": mean(x) + errors(random, x), "run": np.arange(rows) // 5}) for _ in range(samples)
    )
    fits = (gk.piecewise(formula, data, by="x", **options) for data in frames)
    return [f"{share:.1%}" for share in np.mean([[event(fit) for event in events] for fit in fits], axis=0)]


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


def jump(x, size=2.0):
    return size * (x > 6)


def finds_slope(fit):
    return fit.pvalues["segment1:x"] < 0.05


def finds_change_of_slope(fit):
    return fit.test("segment1:x = segment2:x").p_value < 0.05


def finds_margin(fit):
    return fit.margins().p_value.iloc[0] < 0.05


def band_misses(fit):
    band = fit.predict({"x": [5.9]}, interval="confidence").iloc[0]
    return not band.lower <= 0 <= band.upper


def table(head, rows):
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


table(
    ["Errors", "Knot", "Change of slope", "Jump", "Test, knot", "Test, jump"],
    (
        [
            name,
            *rates([covers_break, covers_change], rows, errors, bend, continuous=True, **options),
            *rates([covers_break], rows, errors, jump, **options),
            *rates([rejects], rows, errors, continuous=True, **options),
            *rates([rejects], rows, errors, **options),
        ]
        for name, (rows, errors, options) in ERRORS.items()
    ),
)
# A search for several knots is slow, and so are bands after a jump.
FEWER = SAMPLES // 4
AUTO_KNOTS = {"breaks": "auto", "continuous": True}
MISTAKES = [finds_slope, finds_change_of_slope, finds_margin, band_misses]
table(
    ["Jump", "First slope", "Equal slopes", "Margin", "Band at 5.9"],
    ([str(size), *rates(MISTAKES, 100, independent, partial(jump, size=size), samples=FEWER)] for size in (0, 1, 2, 4)),
)
table(
    ["rho", "False, `y ~ 1`", "False, `y ~ x`", "Found, `y ~ 1`"],
    (
        [
            str(rho),
            *rates([has_break], 100, serial(rho), formula="y ~ 1", breaks="auto"),
            *rates([has_break], 100, serial(rho), breaks="auto"),
            *rates([has_break], 100, serial(rho), jump, formula="y ~ 1", breaks="auto"),
        ]
        for rho in (0.0, 0.7, 0.9)
    ),
)
false_knots = rates([has_break], 100, serial(0.9), **AUTO_KNOTS)
true_knots = rates([has_break], 100, serial(0.9), bend, samples=FEWER, **AUTO_KNOTS)
table(["rho", "False knot", "Knot found"], [["0.9", *false_knots, *true_knots]])
