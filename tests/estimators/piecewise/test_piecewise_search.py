"""The searches for breakpoints, held to exhaustive search by plain least squares."""

import tracemalloc
from itertools import combinations, pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import glmkit as gk
from glmkit.solvers.breaks import jumps, knots

laws = settings(derandomize=True, deadline=None, database=None, max_examples=40)


@st.composite
def frames(draw, most=22):
    """Noise, a walk or a wave, with or without ties and weights, in no order."""
    random, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(14, most))
    x = np.sort(random.integers(rows, size=rows) if draw(st.booleans()) else random.uniform(0, rows, rows))
    noise = random.normal(size=rows)
    y = draw(st.sampled_from([noise, noise.cumsum(), 3 * np.sin(x / 2) + noise]))
    w = random.uniform(0.2, 3, rows) if draw(st.booleans()) else np.ones(rows)
    data = pd.DataFrame({"x": x, "y": y, "z": random.normal(size=rows), "w": w / w.mean()})
    return data.iloc[random.permutation(rows)]


def arrays(data):
    return (data[name].to_numpy(float) for name in "xyzw")


def regress(columns, y, w):
    X = np.column_stack(columns)
    b = np.linalg.lstsq(X * np.sqrt(w)[:, None], y * np.sqrt(w))[0]
    return w @ (y - X @ b) ** 2, b


def partitions(x, count, min_size, min_values=2):
    """Each admissible choice of the last values on the left, with the rows of its segments."""
    for points in combinations(np.unique(x), count):
        masks = [(low < x) & (x <= high) for low, high in pairwise([-np.inf, *points, np.inf])]
        if all(mask.sum() >= min_size and len(set(x[mask])) >= min_values for mask in masks):
            yield points, masks


def least_with_knots(data, count, min_size):
    """Hudson's search: in every choice of gaps, each knot is at either end or where a free step puts it."""
    x, y, z, w = arrays(data)
    least = np.inf
    for lower, _ in partitions(x, count, min_size):
        upper = [x[x > point].min() for point in lower]
        for places in product(range(3), repeat=count):
            free = [at for at in range(count) if places[at] == 2]
            hinges = [np.maximum(x - (upper if place == 1 else lower)[at], 0) for at, place in enumerate(places)]
            ssr, b = regress([*hinges, *(x > lower[at] for at in free), x**0, x, z], y, w)
            if all(0 <= -b[count + i] / b[at] <= upper[at] - lower[at] for i, at in enumerate(free)):
                least = min(least, ssr)
    return least


def broken_line(rows, bend, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.uniform(0, 10, rows), random.normal(size=rows)
    return pd.DataFrame({"x": x, "z": z, "y": bend * np.abs(x - 4) + z + random.normal(size=rows)})


@laws
@given(frames(), st.integers(1, 3), st.booleans())
def test_jumps_are_the_best_of_all_partitions(data, count, shared):
    x, y, z, w = arrays(data)
    designs = [[*masks, *(mask * x for mask in masks), *[z] * shared] for _, masks in partitions(x, count, 3)]
    assume(designs)
    formula, common = ("y ~ x + z", "z") if shared else ("y ~ x", None)
    fit = gk.piecewise(formula, data, by="x", breaks=count, min_size=3, common=common, weights="w")
    assert fit.ssr == pytest.approx(min(regress(design, y, w)[0] for design in designs), rel=1e-8)


@laws
@given(frames())
def test_each_segment_follows_its_own_formula(data):
    x, y, z, w = arrays(data)
    designs = [[a, b, b * x, b * x**2, c, c * z] for _, (a, b, c) in partitions(x, 2, 4, min_values=3)]
    assume(designs)
    fit = gk.piecewise(["y ~ 1", "y ~ x + I(x**2)", "y ~ z"], data, by="x", min_size=4, weights="w")
    assume(all(data.x.between(*ends).pipe(data.x.where).nunique() >= 3 for ends in fit.segments.iloc[:, :2].values))
    assert fit.ssr == pytest.approx(min(regress(design, y, w)[0] for design in designs), rel=1e-8)


@laws
@given(frames(most=16), st.integers(1, 3))
def test_knots_are_the_best_on_or_between_data_points(data, count):
    least = least_with_knots(data, count, 3)
    assume(np.isfinite(least))
    fit = gk.piecewise("y ~ x + z", data, by="x", breaks=count, continuous=True, min_size=3, weights="w")
    assert fit.ssr == pytest.approx(least, rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("module", "options"), [(knots, {"continuous": True}), (jumps, {"common": "z"})])
def test_the_descent_finds_what_trying_everything_does(monkeypatch, module, options, seed):
    data, found = broken_line(50, 0.3, seed), []
    for exhaustive in (0, 10**7):
        monkeypatch.setattr(module, "_EFFORT", module.Effort(**vars(module._EFFORT) | {"exhaustive": exhaustive}))
        found.append(gk.piecewise("y ~ x + z", data, by="x", breaks=3, **options).ssr)
    assert found[0] == pytest.approx(found[1], rel=1e-10)


@pytest.mark.parametrize("bend", [0, 0.1, 3])
def test_pruned_jumps_match_the_full_dynamic_programme(bend):
    data = broken_line(700, bend).sort_values("x")
    x, y = data.x.to_numpy() - 5, data.y.to_numpy()
    n, sx, sy, xx, xy, yy = (
        -np.subtract.outer(*[np.append(0, terms.cumsum())] * 2) for terms in (x**0, x, y, x * x, x * y, y * y)
    )
    with np.errstate(all="ignore"):
        ssr = np.where(n >= 5, yy - sy**2 / n - (xy - sx * sy / n) ** 2 / (xx - sx**2 / n), np.inf)
    best = ssr[0]
    for count in range(1, 6):
        best = (best[:, None] + ssr).min(axis=0)
        assert gk.piecewise("y ~ x", data, breaks=count, min_size=5).ssr == pytest.approx(best[-1], rel=1e-9)


@pytest.mark.parametrize("bend", [0, 0.05, 3])
def test_passing_over_gaps_keeps_the_best_knot(monkeypatch, bend):
    data = broken_line(20_000, bend)
    pruned = gk.piecewise("y ~ x + z", data, by="x", continuous=True, weights=1 + data.x)
    monkeypatch.setattr(knots, "_GAPS_IN_A_RUN", len(data))
    whole = gk.piecewise("y ~ x + z", data, by="x", continuous=True, weights=1 + data.x)
    assert pruned.breakpoints == pytest.approx(whole.breakpoints, rel=1e-12)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(("scale", "origin"), [(1e-9, 0), (1e12, 0), (1, 1.7e9), (-1, 0)])
def test_units_origin_and_row_order_change_nothing(continuous, count, scale, origin):
    data = broken_line(80, 1).round(3)
    moved = data.assign(x=data.x * scale + origin, y=data.y * 1e6 + 1e9)[::-1]
    first, second = (gk.piecewise("y ~ x", each, breaks=count, continuous=continuous) for each in (data, moved))
    # At the distant origin, x keeps seven decimals.
    assert ((second.fittedvalues[::-1] - 1e9) / 1e6).to_numpy() == pytest.approx(first.fittedvalues, abs=1e-4)


def test_a_small_break_is_found_beside_a_huge_one():
    x = np.arange(300.0)
    y = 1e9 * (x > 99) + 1.0 * (x > 211) + np.random.default_rng(0).normal(scale=0.01, size=300)
    assert list(gk.piecewise("y ~ x", {"x": x, "y": y}, breaks=2).breakpoints) == [99, 211]


def test_a_nonlinear_break_is_the_best_of_separate_fits():
    random, x = np.random.default_rng(0), np.linspace(0, 10, 30)
    data = pd.DataFrame({"x": x, "y": np.minimum(np.exp(0.4 * x), 15 - x) + random.normal(scale=0.4, size=30)})
    curve = "y ~ {a=1} * exp({b=0.3} * x)"
    totals = {x[cut - 1]: gk.nls(curve, data[:cut]).ssr + gk.ols("y ~ x", data[cut:]).ssr for cut in range(5, 26)}
    fit = gk.piecewise(["y ~ {a} * exp({b} * x)", "y ~ x"], data, min_size=5)
    assert (*fit.breakpoints, fit.ssr) == pytest.approx(min(totals.items(), key=lambda item: item[1]))


def test_memory_grows_no_faster_than_the_rows():
    peaks = []
    for rows in (5_000, 20_000):
        data = broken_line(rows, 0)
        tracemalloc.start()
        gk.piecewise("y ~ x", data, breaks=2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 5 * peaks[0]
