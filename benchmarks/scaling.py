"""What ten times the rows cost each model. The goal is at most twelve times the time."""

import numpy as np
from harness import duration, frame, seconds, wanted

import glmkit  # noqa: F401

TERMS = " + ".join(f"x{j}" for j in range(10))
CALLS = {
    "ols": (f"y ~ {TERMS}", {}),
    "ols with a factor and clusters": (f"y ~ {TERMS} + C(pick)", {"cluster": "firm"}),
    "glm": (f"size ~ {TERMS}", {"family": "gamma", "link": "log"}),
    **{model: (f"event ~ {TERMS}", {"model": model}) for model in ("logit", "probit", "cloglog")},
    **{model: (f"count ~ {TERMS}", {"model": model}) for model in ("poisson", "nbreg")},
    "mlogit": (f"pick ~ {TERMS}", {"model": "mlogit"}),
    "nls": ("curve ~ {a} * exp({b} * x0) + {c}", {}),
    "piecewise, one jump": ("bend ~ x0", {"breaks": 1}),
    "piecewise, one knot": ("bend ~ x0", {"breaks": 1, "continuous": True}),
    **{model: (f"y ~ {TERMS}", {"model": model}) for model in ("ridge", "pcr")},
}


def data(rows):
    df, eta, random = frame(rows, 10)
    noise, size = random.normal(size=rows), random.gamma(2, np.exp(eta / 2))
    return df.assign(
        y=eta + noise,
        size=size,
        event=eta + random.logistic(size=rows) > 0,
        count=random.poisson(size),
        pick=(np.outer([0, 0.5, -0.5], eta) + random.gumbel(size=(3, rows))).argmax(axis=0),
        curve=2 * np.exp(0.4 * df.x0) + 1 + noise,
        bend=np.abs(df.x0 - 0.5) + noise,
        firm=np.arange(rows) // 50,
    )


frames = data(200_000), data(2_000_000)
print("| Model | 200k rows | 2M rows | Ratio |\n|---|---|---|---|")
for work, (formula, options) in CALLS.items():
    if wanted(work):
        few, many = (seconds(lambda d=d, f=formula, o=options: d.regress(f, **o))[0] for d in frames)
        print(f"| {work} | {duration(few)} | {duration(many)} | {many / few:.1f} |", flush=True)
