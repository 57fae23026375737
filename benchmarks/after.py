"""Margins, intervals and diagnostics after fits of a million rows. Arguments choose rows by a word of their name."""

import marginaleffects
import numpy as np
import statsmodels.formula.api as smf
from harness import close, compare, duration, frame, heading, peak_bytes, seconds, wanted

import glmkit as gk

ROWS, COLUMNS = 1_000_000, 10
data, eta, random = frame(ROWS, COLUMNS)
names = list(data)
terms = " + ".join(names)
data["y"] = eta + random.normal(size=ROWS)
data["event"] = (eta + random.logistic(size=ROWS) > 0).astype(int)
ols, logit = gk.ols(f"y ~ {terms}", data), gk.logit(f"event ~ {terms}", data)


def figures(table):
    return table[["estimate", "std_error"]].to_numpy()


def margins_of(some, size, with_marginaleffects):
    fit, peer = gk.logit(logit.formula, some), smf.logit(logit.formula, some).fit(disp=0)

    def by_statsmodels():
        found = peer.get_margeff()
        return np.column_stack([found.margeff, found.margeff_se])

    def by_marginaleffects():
        return figures(marginaleffects.avg_slopes(peer).to_pandas().set_index("term").loc[names])

    peers = {"statsmodels": by_statsmodels} | ({"marginaleffects": by_marginaleffects} if with_marginaleffects else {})
    compare(f"margins of a logit, {size} x 10", lambda: figures(fit.margins()), peers, goal=5, agree=close(1e-3))


def margins():
    # marginaleffects is far the slower peer, and would take minutes on all the rows.
    margins_of(data.head(ROWS // 10), "100k", True)
    margins_of(data, "1M", False)


def intervals():
    peer = smf.ols(ols.formula, data).fit()
    for interval in ("confidence", "prediction"):
        compare(
            f"predict with {interval} intervals, 1M x 10",
            lambda interval=interval: ols.predict(data, interval=interval)["upper"],
            {"statsmodels": lambda new=interval == "prediction": peer.get_prediction(data).conf_int(obs=new)[:, 1]},
            goal=5,
            agree=lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=1e-9),
        )


def diagnostics():
    print("\n| Diagnostic, 1M x 10 | Time | Over the fit's (goal: at most 5) | Peak bytes per row |\n|---|---|---|---|")
    of_least_squares = ["vif", "hettest", "white", "ovtest", "dwatson", "bgodfrey", "normality", "influence"]
    for fit, methods in [(ols, of_least_squares), (logit, ["vif", "influence", "classification", "roc", "gof"])]:
        fitting, _ = seconds(lambda fit=fit: gk.regress(fit.formula, data, fit.model))
        for method in methods:
            taken, _ = seconds(call := getattr(fit, method), budget=0.7)
            cells = [
                f"{method} after {fit.model}",
                duration(taken),
                f"{taken / fitting:.1f}",
                f"{peak_bytes(call) / ROWS:.0f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


heading()
for name, run in [("margins", margins), ("predict", intervals), ("diagnostics", diagnostics)]:
    if wanted(name):
        run()
