"""What lies below the limits works, what lies past them is refused before it can cost much, and threads do not mix."""

import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import glmkit as gk
from glmkit import limits

NAMES = [f"x{i}" for i in range(2000)]


def total(count):
    return " + ".join(NAMES[:count])


@pytest.fixture(scope="module")
def wide():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(2500, 2001)), columns=["y", *NAMES])


@pytest.fixture(scope="module")
def long():
    rng, n = np.random.default_rng(0), 1_000_000
    frame = pd.DataFrame({"y": rng.normal(size=n), "x": rng.normal(size=n), "id": rng.permutation(n)})
    return frame.assign(name="person " + frame.id.astype(str), a=frame.id % 300, b=frame.id // 4000)


def test_2000_terms_fit(wide):
    fit = wide.regress(f"y ~ {total(2000)}")
    # Only the least squares solution leaves residuals that are orthogonal to every column.
    np.testing.assert_allclose(fit.resid @ wide[NAMES], 0, atol=1e-8)
    assert (fit.df_model, str(fit).count(" x1999 |")) == (2000, 1)


def test_any_number_of_terms_can_be_taken_away(wide):
    assert list(wide.regress(f"y ~ . - {' - '.join(NAMES[1:])}").params.index) == ["Intercept", "x0"]


def test_a_factor_of_5000_levels_gives_the_within_estimate(long):
    frame = long.head(50_000).assign(g=lambda d: d.index % 5000)
    within = frame[["y", "x"]] - frame.groupby("g")[["y", "x"]].transform("mean")
    fit, expected = frame.regress("y ~ x + C(g)"), within.regress("y ~ x - 1")
    assert fit.params["x"] == pytest.approx(expected.params["x"])
    assert fit.bse["x"] == pytest.approx(expected.bse["x"] * (49_999 / 44_999) ** 0.5)


def test_only_the_levels_in_the_sample_count_against_the_limit(long):
    frame = long.assign(g=np.where(long.x > 0, long.id % 3, long.id))
    assert frame.regress("y ~ C(g)", subset="x > 0").df_model == 2
    assert frame.assign(y=frame.y.where(frame.x > 0)).regress("y ~ C(g)").df_model == 2


def refusal(frame, right, megabytes):
    """The message, which must come before this much memory is taken."""
    tracemalloc.start()
    try:
        with pytest.raises(gk.GlmkitError) as raised:
            frame.regress(f"y ~ {right}")
        assert tracemalloc.get_traced_memory()[1] < megabytes << 20
    finally:
        tracemalloc.stop()
    return str(raised.value)


@pytest.mark.parametrize(
    ("right", "words"),
    [
        ("x + C(id)", "C(id) has more than 10,000 levels"),
        ("center(x) + name", "name has more than 10,000 levels"),
        ("C(a):C(b)", "widest term is C(a):C(b)"),
        ("C(a, Poly)", "C(a, Poly) has 300 levels"),
        ("poly(x, 1000)", "poly(x, 1000): degree is 1000"),
    ],
)
def test_a_term_that_is_too_wide_is_refused_by_name(long, right, words):
    assert words in refusal(long, right, megabytes=40)


PAST_THE_LIMITS = {
    "power": (f"({total(30)})**12", "x29)**12 expands to more than 10,000 terms"),
    "dot": (".^2", ".**2 expands"),
    "stars": ("*".join(NAMES[:40]), "x13 expands"),
    "rows": (f"({total(12)})**12", "2,500 rows cannot fit the 4,096 coefficients"),
    "variables": (":".join(NAMES[:500]), "multiplies more than 30 variables"),
    "factors": (":".join(f"I({name} > 0)" for name in NAMES[:9]), "crosses more than 8 factors"),
    "sum": ("+".join(["x1"] * 20_000), "adds more than 10,000 terms"),
    "length": ("x1" + " " * 200_000, "200,006 characters"),
    "brackets": ("x1 + (" * 200 + "x1" + ")" * 200, "nests more than 100 deep"),
    "calls": ("log(" * 150 + "x1" + ")" * 150, "nests more than 100 deep"),
}


@pytest.mark.parametrize("name", PAST_THE_LIMITS)
def test_a_formula_that_is_too_large_is_refused_by_name(wide, name):
    right, words = PAST_THE_LIMITS[name]
    assert words in refusal(wide, right, megabytes=40)


def test_the_docs_state_every_limit():
    page = (Path(__file__).parent.parent / "docs" / "limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        assert not name.isupper() or f"| {value:,} | `{name}` |" in page


def test_fits_in_several_threads_do_not_mix(mixed):
    formulas = ["y ~ g * center(x) + I(z * factor)", "log(k) ~ bs(x, 4) + L(z)", "y ~ C(k, Sum) + I(x / k / factor)"]

    def fit(job):
        factor = job + 1  # noqa: F841
        frame = mixed.sample(50, random_state=job)
        found = frame.regress(formulas[job % 3], vce=["robust", "hc3"][job % 2])
        return str(found), found.predict(frame).to_json(), shared.predict(frame, interval="confidence").to_json()

    shared, interval = mixed.regress(formulas[1]), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(fit, range(48)))
    finally:
        sys.setswitchinterval(interval)
    assert together == list(map(fit, range(48)))


def test_a_pass_gives_the_same_in_any_number_of_threads_and_gives_them_back():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 71)), columns=["y", *NAMES[:70]])

    def figures(threads):
        with threadpool_limits(threads, "blas"):
            fit = frame.regress("I(y > 0) ~ .")
            found = [*fit.params, *fit.bse, *fit.resid]
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} <= {threads}
        return found

    # LAPACK rounds by its count of threads.
    np.testing.assert_allclose(figures(1), figures(3), rtol=0, atol=1e-12)


def test_a_fit_that_fails_gives_the_threads_back(mixed):
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        with pytest.raises(gk.DataError):
            mixed.regress("I(0 * y) ~ x")
        assert threadpool_info() == before


def test_a_frame_stored_row_by_row_loses_the_same_rows():
    matrix = np.random.default_rng(0).normal(size=(120_000, 4))
    matrix[::7, 0] = matrix[-1, 2] = np.nan
    by_rows = pd.DataFrame(matrix, columns=list("yabc"), copy=False)
    assert not by_rows.a.to_numpy().flags.contiguous
    by_columns = pd.DataFrame({name: column.to_numpy().copy() for name, column in by_rows.items()})
    assert repr(by_rows.regress("y ~ a + b + c")) == repr(by_columns.regress("y ~ a + b + c"))
    matrix[100_000, 3] = np.inf
    with pytest.raises(gk.DataError, match=r"c is infinite in 1 row \(at index 100000\)"):
        by_rows.regress("y ~ a + b + c")
