"""Simulates how often the 95% intervals of dose-response curves cover, and how often `gk.anova` rejects a true model.

    python benchmarks/curves_coverage.py [SAMPLES]

Prints the table of docs/nonlinear.md, which names its SAMPLES. It is seeded, so every run is the same.
"""

import sys

import numpy as np
import pandas as pd

import glmkit as gk

SAMPLES = int(sys.argv[1]) if sys.argv[1:] else 400
DOSES = np.tile([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
EC50, HILL, NOISE, UNKNOWN = {"a": 2.0, "b": 6.0}, 1.2, 5.0, 3.0
SHARES = np.array([0.1, 0.5, 0.9])


def mean(dose, ec50):
    return 5 + 95 / (1 + (dose / ec50) ** HILL)


def outcomes(random):
    """For one sample, whether each interval holds the truth."""
    df = pd.DataFrame({"compound": np.repeat(list(EC50), len(DOSES)), "dose": np.tile(DOSES, 2)})
    df["y"] = mean(df.dose, df.compound.map(EC50)) + random.normal(0, NOISE, len(df))
    fit = gk.nls("y ~ dose", df, curve="log_logistic", vary={"ec50": "compound", "hill": "compound"})
    first, covered = {"compound": "a"}, {}
    for interval in ("delta", "log"):
        doses = fit.effective_dose(SHARES, at=first, interval=interval)
        for share, row in doses.iterrows():
            truth = EC50["a"] * (share / (1 - share)) ** (1 / HILL)
            covered[f"ED{100 * share:.0f}, {interval}"] = row.lower <= truth <= row.upper
    ratio = fit.nlcom("ec50[b] / ec50[a]")
    covered["Ratio of EC50s"] = ratio.lower <= EC50["b"] / EC50["a"] <= ratio.upper
    readings = [mean(UNKNOWN, EC50["a"]) + random.normal(0, NOISE, count) for count in (1, 3)]
    for row in fit.inverse(readings, at=first).itertuples():
        covered[f"Unknown, mean of {row.replicates}"] = row.lower <= UNKNOWN <= row.upper
    common = gk.nls("y ~ dose", df, curve="log_logistic", vary={"ec50": "compound"}, start={"hill": -1})
    covered["Common slope not rejected"] = gk.anova(common, fit).p_value > 0.05
    return covered


if __name__ == "__main__":
    random = np.random.default_rng(0)
    print("| Interval | Coverage |\n|---|---|")
    for name, share in pd.DataFrame([outcomes(random) for _ in range(SAMPLES)]).mean().items():
        print(f"| {name} | {100 * share:.1f}% |")
