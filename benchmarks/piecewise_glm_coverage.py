"""Simulates the intervals and the test of a break in a GLM, and the interval where two curves meet.

    python benchmarks/piecewise_glm_coverage.py [SAMPLES]

Prints a table of docs/piecewise.md, which names its SAMPLES. It is seeded, so every run is the same.
"""

import sys

import numpy as np
import pandas as pd

import glmkit as gk

SAMPLES = int(sys.argv[1]) if sys.argv[1:] else 1000
X = np.linspace(0, 10, 120)
FLAT = np.zeros(len(X))
DRAWS = {
    "Poisson": (lambda random, eta: random.poisson(np.exp(1 + eta)), {"family": "poisson"}),
    "logit, 10 trials": (
        lambda random, eta: random.binomial(10, 1 / (1 + np.exp(-eta))),
        {"family": "binomial", "trials": "trials"},
    ),
    "gamma, log link": (lambda random, eta: random.gamma(4, np.exp(eta)), {"family": "gamma", "link": "log"}),
    'overdispersed Poisson, `vce="robust"`': (
        lambda random, eta: random.poisson(random.gamma(5, np.exp(1 + eta) / 5)),
        {"family": "poisson", "vce": "robust"},
    ),
}


def rate(event, draw, eta, formula="y ~ x", **options):
    random = np.random.default_rng(0)
    frames = (pd.DataFrame({"x": X, "y": draw(random, eta), "trials": 10}) for _ in range(SAMPLES))
    return f"{np.mean([event(gk.piecewise(formula, data, by='x', **options)) for data in frames]):.1%}"


def covers(fit):
    lower, upper = fit.breakpoints_conf_int().loc[1]
    return lower <= 6 <= upper


def rejects(fit):
    return fit.break_test().p_value < 0.05


def normal(random, mean):
    return mean + random.normal(size=len(mean))


print("| Model | Knot | Jump | Test, knot | Test, jump |\n|---|---|---|---|---|")
for name, (draw, options) in DRAWS.items():
    cells = [
        rate(covers, draw, 0.2 * X - 0.5 * np.maximum(X - 6, 0), continuous=True, **options),
        rate(covers, draw, 0.8 * (X > 6), **options),
        rate(rejects, draw, FLAT, continuous=True, **options),
        rate(rejects, draw, FLAT, **options),
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
CAPPED = np.minimum(X, 6)
for name, formula, mean in [
    ("a line and a plateau", "y ~ x", CAPPED),
    ("a parabola and a plateau", "y ~ x + I(x ** 2)", 0.2 * CAPPED**2),
]:
    print(f"| {name} | {rate(covers, normal, mean, [formula, 'y ~ 1'], continuous=True)} | | | |", flush=True)
