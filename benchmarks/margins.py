"""Elasticities, margins over groups and contrasts at a million rows, beside the plain margins() of the same fit."""

import numpy as np
from harness import duration, factor, frame, seconds

import glmkit as gk

ROWS = 1_000_000

data, eta, random = frame(ROWS, 10)
numbers = " + ".join(data.columns)
data["g"], effects = factor(random, ROWS, 5)
data["y"] = eta + effects + 10 + random.normal(size=ROWS)
data["d"] = (random.logistic(size=ROWS) < eta + effects).astype(np.int8)

print("| Fit | Work | Time | Times margins() |\n|---|---|---|---|")
for model, response, terms in [("logit", "d", ""), ("logit", "d", " + g"), ("ols", "y", " + g")]:
    fit = getattr(gk, model)(f"{response} ~ {numbers}{terms}", data)
    works = {
        "margins()": fit.margins,
        'margins(scale="eyex")': lambda fit=fit: fit.margins(scale="eyex"),
        'margins(scale="eydx")': lambda fit=fit: fit.margins(scale="eydx"),
        'margins(over="g")': lambda fit=fit, over="g" if terms else data["g"]: fit.margins(over=over),
    }
    if terms:
        works['contrasts("g")'] = lambda fit=fit: fit.contrasts("g")
    times = {work: seconds(function, 1.0)[0] for work, function in works.items()}
    for work, time in times.items():
        print(f"| {model}, 1M x 10{terms} | {work} | {duration(time)} | {time / times['margins()']:.1f} |", flush=True)
