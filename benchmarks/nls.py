"""Nonlinear least squares beside scipy, lmfit and R, from the same start and from none."""

import lmfit
import numpy as np
import pandas as pd
from harness import R, close, compare, heading
from scipy.optimize import curve_fit
from scipy.special import expit

import glmkit as gk


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def sigmoid(x, low, high, middle, width):
    return low + (high - low) * expit((x - middle) / width)


# The function, its formula, the true parameters and the start.
CURVES = {
    "exponential": (decay, "a * exp(-b * x) + c", (5, 0.7, 1), {"a": 3, "b": 1, "c": 0.5}),
    "sigmoid": (
        sigmoid,
        "low + (high - low) / (1 + exp((middle - x) / width))",
        (2, 9, 2.2, 0.4),
        {"low": 1, "high": 7, "middle": 3, "width": 1},
    ),
}


def run(name, rows, goal):
    function, code, truth, start = CURVES[name]
    random = np.random.default_rng(rows)
    x = random.uniform(0, 5, rows)
    y = function(x, *truth) + random.normal(scale=0.2, size=rows)
    data, model = pd.DataFrame({"x": x, "y": y}), lmfit.Model(function)
    r_start = ", ".join(f"{parameter} = {value}" for parameter, value in start.items())
    scipy = {"curve_fit": lambda: curve_fit(function, x, y, list(start.values()))[0]}
    others = {
        "lmfit": lambda: list(model.fit(y, x=x, **start).best_values.values()),
        "R nls": R(data, f"coef(nls(y ~ {code}, d, start = list({r_start})))"),
    }

    def ours(start):
        return lambda: gk.nls(f"y ~ {code}", data, start=start).params

    work = f"NLS, {name}, {rows:,} rows"
    if rows > 1000:
        compare(work, ours(start), scipy | others, goal, close(1e-4))
    else:
        compare(work, ours(start), scipy | {"R nls": others["R nls"]}, agree=close(1e-4))
        compare(f"{work}, beside lmfit", ours(start), {"lmfit": others["lmfit"]}, goal, close(1e-4))
    compare(f"{work}, no start", ours(dict.fromkeys(start)), {"glmkit from the start": ours(start)})


if __name__ == "__main__":
    heading()
    run("exponential", 200, goal=2)
    run("exponential", 800_000, goal=8)
    run("sigmoid", 200, goal=None)
    run("sigmoid", 300_000, goal=None)
