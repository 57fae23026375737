"""Absorbed effects, with clustered errors. The numbers compared are the coefficient of x0 and its standard error."""

import numpy as np
from harness import R, compare, duration, frame, heading, peak_bytes, seconds, wanted

import glmkit  # noqa: F401

YEARS = 10


def workers(rows, chain=False):
    """A panel with ten workers to a firm, of whom a fifth move each year: to any firm, or in a chain to the next."""
    df, eta, random = frame(rows, 3)
    count, firms = rows // YEARS, rows // YEARS // 10
    moves = random.random((count, YEARS)) < 0.2
    home = random.integers(firms, size=(count, 1))
    jumps = random.integers(firms, size=(count, YEARS))
    firm = (home + moves.cumsum(axis=1) % 2 if chain else (home + (moves * jumps).cumsum(axis=1)) % firms).ravel()
    worker, year = np.divmod(np.arange(rows), YEARS)
    effects = random.normal(size=count)[worker] + random.normal(size=firms + 1)[firm] + 0.1 * year
    df["x0"] += 0.5 * effects
    return df.assign(y=eta + effects + random.normal(size=rows), worker=worker, firm=firm, year=2000 + year)


def trade(countries=200):
    rows = countries * countries * YEARS
    df, eta, random = frame(rows, 2)
    origin, dest, year = np.indices((countries, countries, YEARS)).reshape(3, -1)
    sizes, pairs = random.normal(size=(2, countries, YEARS)), random.normal(size=(countries, countries))
    mean = np.exp(1 + 0.3 * eta + sizes[0, origin, year] + sizes[1, dest, year] + 0.5 * pairs[origin, dest])
    flows = random.poisson(mean * random.gamma(2, 0.5, rows))
    return df.assign(y=flows, origin=origin, dest=dest, year=2000 + year, pair=origin * countries + dest)


def ours(df, formula, cluster, **options):
    fit = df.regress(formula, cluster=cluster, **options)
    return fit.params["x0"], fit.bse["x0"]


def with_pyfixest(df, formula, cluster, command):
    import pyfixest

    fit = getattr(pyfixest, command)(formula, df, vcov={"CRV1": cluster}, copy_data=False, store_data=False)
    return fit.coef()["x0"], fit.se()["x0"]


def agree(ours, theirs):
    """The peers stop iterating early, and count the effects in a likelihood's small-sample factor."""
    return np.allclose(ours, theirs, rtol=[1e-4, 1e-2], atol=0)


def run(work, make, formula, cluster, goal, command="feols", pyfixest=True, **options):
    if not wanted(work):
        return
    df, theirs = make(), formula.replace(":", "^")
    code = f"coeftable({command}({theirs}, d, cluster = ~{cluster}, notes = FALSE))['x0', 1:2]"
    peers = {"R fixest": R(df, code, "fixest")}
    if pyfixest:
        peers["pyfixest"] = lambda: with_pyfixest(df, theirs, cluster, command)
    compare(work, lambda: ours(df, formula, cluster, **options), peers, goal, agree)


def growth(formula):
    small, large = workers(200_000), workers(2_000_000)
    first, second = (seconds(lambda df=df: ours(df, formula, "worker"))[0] for df in (small, large))
    share = peak_bytes(lambda: ours(large, formula, "worker")) / large.memory_usage().sum()
    print(f"\n200k to 2M rows: {duration(first)} to {duration(second)}, {second / first:.1f} times as long")
    print(f"Extra memory: {share:.2f} of the data")


def main():
    heading()
    two, three = "y ~ x0 + x1 + x2 | worker + year", "y ~ x0 + x1 + x2 | worker + firm + year"
    run("1M rows; worker and year", lambda: workers(10**6), two, "worker", 2.5)
    run("1M rows; worker, firm and year", lambda: workers(10**6), three, "worker", 2.5)
    # pyfixest does not converge on this.
    run("1M rows; firms in a chain", lambda: workers(10**6, chain=True), three, "worker", 40, pyfixest=False)
    gravity = "y ~ x0 + x1 | origin:year + dest:year + pair"
    run("Poisson gravity, 400k rows", trade, gravity, "pair", 2, "fepois", family="poisson")
    if wanted("growth"):
        growth(three)


if __name__ == "__main__":
    main()
