import os
import subprocess
import sys
import threading

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import glmkit as gk
from glmkit import progress

# Workers cannot import this module, so its functions go to them whole.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def survey(rows=3000):
    """Sorted by a factor, so that the partitions differ in their levels."""
    random = np.random.default_rng(0)
    df = pd.DataFrame({"x": random.normal(size=rows), "z": random.uniform(1, 4, rows), "unused": 0.0})
    df["g"], df["firm"] = np.sort(random.choice(list("abcde"), rows)), random.integers(40, size=rows)
    df["w"], df["year"] = random.integers(1, 4, rows), random.integers(1990, 2020, rows)
    eta = 0.5 * df.x + 0.2 * df.z + 0.3 * (df.g == "c") - 0.5
    df["y"], df["count"] = np.exp(eta) + random.gamma(2, 0.3, rows), random.poisson(random.gamma(2, np.exp(eta)))
    df["yes"] = eta + random.logistic(size=rows) > 0
    df["pick"] = np.array(["bus", "car", "rail"])[df["count"].clip(upper=2)]
    df.loc[::97, "x"] = df.loc[5::301, "g"] = np.nan
    return df


DF = survey()


def in_pieces(df, edges=(0, 0, 1, 700, 700, 1900)):
    """With empty partitions, and one whose only row is incomplete."""
    subterms = [df.iloc[start:stop] for start, stop in zip(edges, [*edges[1:], None], strict=True)]
    return dd.from_map(lambda i: subterms[i], range(len(subterms)), meta=df.iloc[:0])


CALLS = [
    ("y ~ x + z", {}),
    ("y ~ x + year + I(year**2) + I(2 * x)", {"weights": "w"}),
    ("y ~ x * g", {"cluster": "firm", "subset": "z > 1.5"}),
    ("np.log(y) ~ bs(x, df=5) + poly(z, 2) + I(year - year.median())", {"cluster": ["firm", "year"]}),
    ("y ~ scale(x) + C(w)", {"vce": "hc3", "weights": "z"}),
    ("yes ~ x + g", {"weights": "z", "weight_type": "probability"}),
    ("yes ~ x + I(yes & (firm == 3))", {"model": "probit"}),
    ("yes ~ x", {"model": "logit", "firth": True}),
    ("count ~ x + g", {"model": "poisson", "exposure": "z", "cluster": "firm"}),
    ("count ~ x + g", {"model": "nbreg", "weights": "w", "weight_type": "frequency"}),
    ("y ~ x + z", {"family": "gamma", "link": "log", "weights": "w"}),
    ("pick ~ x + g", {"vce": "robust"}),
    ("y ~ {a} + {b} * np.exp({c} * x)", {"cluster": "firm"}),
    ("y ~ x + z + g", {"model": "ridge"}),
    ("y ~ x + z + g", {"model": "ridge", "penalty": "loo"}),
    ("y ~ x + z + g", {"model": "pcr"}),
]


def assert_same_fit(lazy, local):
    assert_allclose(lazy.params, local.params, rtol=1e-9, atol=1e-11)
    if local.model not in ("ridge", "pcr"):
        assert_allclose(lazy.bse, local.bse, rtol=1e-9)
    assert repr(lazy) == repr(local)


@pytest.mark.parametrize(("formula", "options"), CALLS)
def test_a_dask_frame_gives_what_pandas_does(formula, options):
    frame = in_pieces(DF)
    lazy, local = frame.regress(formula, **options), DF.regress(formula, **options)
    assert_same_fit(lazy, local)
    for ours, theirs in [(lazy.predict(frame), local.predict(DF)), (lazy.resid, local.resid)]:
        assert dask.is_dask_collection(ours)
        assert ours.compute().index.equals(DF.index)
        assert_allclose(ours.compute(), theirs, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ x * g + I(x**2)", "yes ~ x + g", "pick ~ np.log(z) + x"])
def test_margins_and_tests_work(formula):
    lazy, local = in_pieces(DF).regress(formula), DF.regress(formula)
    assert_allclose(lazy.margins(), local.margins(), rtol=1e-6)
    assert_allclose(lazy.means(at={"x": [0, 1]}), local.means(at={"x": [0, 1]}), rtol=1e-8)
    assert lazy.test("x").statistic == pytest.approx(local.test("x").statistic, rel=1e-9)


def test_a_subset_may_look_across_rows_as_a_dask_series():
    frame = in_pieces(DF)
    local = DF.regress("y ~ x", subset="z > z.mean() and g.isin(['a', 'b'])")
    assert_same_fit(frame.regress("y ~ x", subset=(frame.z > frame.z.mean()) & frame.g.isin(["a", "b"])), local)
    assert frame.regress("y ~ z", subset="g.isin(['a']) or g.str.startswith('b')").nobs == DF.g.isin(["a", "b"]).sum()


def test_dask_series_serve_as_options_and_predictions_align():
    frame = dd.from_pandas(DF, npartitions=4)
    lazy = frame.regress("yes ~ x", weights=frame.w * 2, weight_type="frequency", subset=frame.z > 2)
    local = DF.regress("yes ~ x", weights=DF.w * 2, weight_type="frequency", subset=DF.z > 2)
    assert_same_fit(lazy, local)
    assert_allclose(frame.assign(p=lazy.predict(frame)).compute().p, local.predict(DF))
    assert lazy.predict(frame, "class").compute().equals(local.predict(DF, "class"))
    assert_allclose(lazy.augment().compute().resid, local.resid)


@pytest.mark.parametrize(
    ("formula", "options", "most"),
    [
        ("y ~ x + z", {}, 1),
        ("y ~ x + g", {}, 2),
        ("y ~ x + g", {"cluster": "firm"}, 3),
        ("yes ~ x + z", {"model": "logit"}, 10),
    ],
)
def test_passes_are_few_and_read_only_the_columns_used(formula, options, most):
    # Dask takes two readers that pickle alike for one and the same.
    df, reads = survey(40_000).assign(unused=str((formula, options))), []

    def read(start, columns=None):
        reads.append((start, columns))
        return df.iloc[start : start + 10_000][columns or list(df)]

    lazy = dd.from_map(read, range(0, 40_000, 10_000), meta=df.iloc[:0]).regress(formula, **options)
    assert lazy.passes == sum(start == 30_000 for start, _ in reads) <= most
    assert all(columns and "unused" not in columns for _, columns in reads)
    assert_same_fit(lazy, df.regress(formula, **options))


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ L(x)", {}, "a lag needs all of the rows"),
        ("y ~ x", {"vce": "hac", "lags": 2}, "vce='hac' needs all of the rows"),
        ("y ~ x", {"vce": "bootstrap"}, "vce='bootstrap' needs all of the rows"),
        ("y ~ x", {"breaks": 1}, "piecewise regression needs all of the rows"),
        ("y ~ z.rank()", {}, "depends on the other rows"),
        ("y ~ pd.qcut(z, 3)", {}, "depends on the other rows"),
        ("y.rank() ~ z", {}, "depends on the other rows"),
        ("y ~ x", {"weights": "z.rank()"}, "depends on the other rows"),
        ("y ~ x", {"subset": "z > z.mean()"}, "one partition at a time"),
        ("y ~ x", {"weights": np.ones(3000)}, "Make it a column"),
        ("x ~ z", {"model": "poisson"}, r"x is out of range in 1,\d+ rows \(first at index 1\)"),
    ],
)
def test_what_partitions_cannot_give_is_refused(formula, options, words):
    with pytest.raises(gk.GlmkitError, match=words):
        in_pieces(DF).regress(formula, **options)


def test_only_a_long_fit_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 1000.0)
    in_pieces(DF).regress("y ~ x")
    assert not capsys.readouterr().err
    monkeypatch.setattr(progress, "PATIENCE", 0.0)
    in_pieces(DF).regress("y ~ x")
    assert "Pass 1" in capsys.readouterr().err


def test_dask_is_not_imported_until_the_user_does():
    code = """
import sys, glmkit as gk
df = gk.datasets.load("fibre")
df.regress("strength ~ stretch")
assert "dask" not in sys.modules
import dask.dataframe as dd
assert dd.from_pandas(df, npartitions=2).regress("strength ~ stretch").nobs == 24
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(scope="module")
def cluster():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    yield cluster
    cluster.close(timeout=60)


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@pytest.mark.parametrize("call", [2, 3, 9, 11, 12, 15])
def test_worker_processes_give_the_same(client, call, tmp_path):
    formula, options = CALLS[call]
    dd.from_pandas(DF, npartitions=3).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    lazy, local = frame.regress(formula, **options), DF.regress(formula, **options)
    assert_same_fit(lazy, local)
    assert_allclose(lazy.predict(frame).compute(), local.predict(DF), rtol=1e-8)


def test_the_callers_other_variables_stay_at_home(client):
    lock, least = threading.Lock(), 2
    with lock:
        lazy = dd.from_pandas(DF, npartitions=3).regress("y ~ I(x * least)", subset="z > @least", vce="robust")
    assert lazy.nobs == (DF.x.notna() & (DF.z > least)).sum()


def test_a_worker_killed_in_mid_fit_changes_nothing(client, tmp_path):
    log = tmp_path / "reads"

    def read(start):
        if start == 1000:
            with log.open("a") as file:
                print(os.getpid(), file=file)
            if len(log.read_text().split()) == 5:
                os._exit(1)
        return survey().iloc[start : start + 1000]

    lazy = dd.from_map(read, [0, 1000, 2000], meta=DF.iloc[:0]).regress.logit("yes ~ x + g")
    # A cluster that is closed while a worker restarts may never finish closing.
    client.wait_for_workers(2, timeout=60)
    readers = log.read_text().split()
    assert readers[5:] and readers[4] not in readers[5:]
    assert_same_fit(lazy, DF.regress.logit("yes ~ x + g"))


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + g", "y ~ C(g) + digit"])
def test_categories_known_or_not_have_the_order_that_compute_gives_them(formula):
    plain = dd.from_pandas(DF[::-1].reset_index(drop=True).assign(digit=lambda d: (d.index // 700).astype(str)), 5)
    for frame in (plain.categorize(["g", "digit"]), plain.astype({"g": "category", "digit": "category"})):
        lazy, local = gk.ols(formula, frame), gk.ols(formula, frame.compute())
        assert_same_fit(lazy, local)
        assert_allclose(lazy.predict(frame).compute(), local.fittedvalues)
        lazy = gk.ols(formula, frame, weights=frame.z**2, subset=frame.x > 0)
        assert_same_fit(
            lazy, gk.ols(formula, frame.compute().eval("weights = z**2"), weights="weights", subset="x > 0")
        )
