"""What a piecewise fit owes to its search, and what it must not depend on."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import glmkit as gk
from glmkit.solvers.breaks.lattice import Effort, Lattice

CURVES = ["e ~ {a} * exp({k} * x)", "e ~ x"]


@pytest.fixture(scope="module")
def data():
    """A weak jump in y, a bend in log(x) in b, and two curves in e. Values of x are tied."""
    random = np.random.default_rng(0)
    x, (z, noise) = random.integers(4, 44, 120) / 4, random.normal(size=(2, 120))
    columns = {"x": x, "z": z, "w": random.uniform(0.5, 2, 120), "firm": random.integers(25, size=120)}
    y, b = 1.2 * (x > 6) + 0.3 * z + noise, 2 * np.maximum(np.log(x / 4), 0) + 0.2 * noise
    return pd.DataFrame({**columns, "y": y, "b": b, "e": np.where(x < 5, 2 * np.exp(0.3 * x), 12 - x / 2) + noise})


def test_tests_and_bands_after_a_searched_jump_keep_their_size():
    random, x, mistakes = np.random.default_rng(0), np.linspace(0, 10, 60), []
    for _ in range(60):
        fit = gk.piecewise("y ~ x", {"x": x, "y": (x > 6) + random.normal(size=60)})
        p_values = fit.pvalues["segment1:x"], fit.test("segment1:x = segment2:x").p_value
        band = fit.predict({"x": [5.9]}, interval="confidence").iloc[0]
        mistakes.append([*np.less(p_values, 0.05), not band.lower <= 0 <= band.upper])
    # With the break taken as known, each is above 20%.
    assert np.mean(mistakes, axis=0).max() < 0.11


@pytest.mark.parametrize(("formula", "options"), [("y ~ x", {}), ("y ~ x + z", {"common": "z"}), (CURVES, {})])
def test_rivals_are_the_fits_at_other_known_points(data, formula, options):
    frame = data.assign(e=data.e + 2 * data.z)
    fit = gk.piecewise(formula, frame, by="x", weights="w", **options)
    others = fit.details.partition.rivals[1:]
    assert others
    for rival in others[::4]:
        known = gk.piecewise(formula, frame, by="x", weights="w", at=rival.points, **options)
        assert fit.estimates.expand(rival.theta) == pytest.approx(known.params.to_numpy(), rel=1e-5)
        errors = np.sqrt(fit.estimates.reported(rival.covariance).diagonal())
        assert errors / fit.rmse == pytest.approx(known.bse.to_numpy() / known.rmse, rel=1e-5)


@pytest.mark.parametrize("continuous", [False, True])
def test_min_size_does_not_cut_an_interval_short(continuous):
    x = np.arange(100.0)
    frame = {"x": x, "y": 2 * np.maximum(x - 93.5, 0) + np.random.default_rng(0).normal(size=100)}
    bound, free = (gk.piecewise("y ~ x", frame, continuous=continuous, min_size=size) for size in (20, 3))
    assert bound.breakpoints[0] < 80 < free.breakpoints[0] <= bound.breakpoints_conf_int().upper[1]


def test_a_break_between_curves_and_its_interval_are_not_left_to_a_grid():
    x = np.linspace(0, 10, 400)
    y = np.minimum(np.exp(0.2 * x), 2.7) + 0.5 * np.random.default_rng(0).normal(size=400)
    curves, lines = (
        gk.piecewise(formula, {"x": x, "y": y}, by="x")
        for formula in (["y ~ {a} + {b} * x", "y ~ 1"], ["y ~ x", "y ~ 1"])
    )
    assert curves.ssr == pytest.approx(lines.ssr)
    pd.testing.assert_frame_equal(curves.breakpoints_conf_int(), lines.breakpoints_conf_int())


def test_auto_seldom_takes_a_slow_swing_for_a_bend():
    shocks = np.random.default_rng(0).normal(size=(80, 200))
    series = lfilter([1], [1, -0.9], shocks)[:, 100:]
    options = {"breaks": "auto", "continuous": True, "min_size": 34}
    fits = [gk.piecewise("y ~ x", {"x": range(100), "y": y}, **options) for y in series]
    assert np.mean([len(fit.breakpoints) > 0 for fit in fits]) <= 0.1


@pytest.mark.parametrize("continuous", [False, True])
def test_sup_f_is_the_largest_over_all_the_rows(continuous):
    x = np.arange(3000.0)
    frame = {"x": x, "y": 0.1 * (x > 1700) + np.random.default_rng(2).normal(size=3000)}
    fit, line = gk.piecewise("y ~ x", frame, continuous=continuous), gk.ols("y ~ x", frame)
    test = fit.break_test()
    assert test.statistic == pytest.approx((line.ssr / fit.ssr - 1) * (2998 - test.df) / test.df, rel=1e-8)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z", {}),
        ("y ~ x", {"breaks": 2, "cluster": "firm"}),
        ("y ~ x", {"continuous": True, "vce": "robust"}),
        ("y ~ 1", {"breaks": "auto"}),
    ],
)
def test_order_origin_units_and_the_scale_of_weights_do_not_matter(data, formula, options):
    def figures(frame, origin=0.0, unit=1.0):
        frame = frame.assign(x=origin + unit * frame.x)
        fit = gk.piecewise(formula, frame, by="x", weights="w", **options)
        points = (np.append(fit.breakpoints, fit.breakpoints_conf_int()) - origin) / unit
        band = fit.predict(frame.sort_index()[:5], interval="confidence")
        return [*points, *fit.pvalues.filter(regex="[xz]"), *band.to_numpy().ravel(), fit.break_test().p_value]

    expected = pytest.approx(figures(data), rel=1e-4)
    assert figures(data.sample(frac=1, random_state=1)) == expected
    assert figures(data, origin=1.7e9) == expected
    assert figures(data.assign(w=1e7 * data.w), unit=1e-8) == expected


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("segment1", "y ~ x + Z", {}),
        ("segment2", "y ~ Z * x", {"common": "Z + Z:x"}),
        ("change1", "y ~ x * Z", {"continuous": True}),
        ("nobs", "y ~ x + Z", {}),
        ("单价 (元)", [CURVES[0], "e ~ x + Z"], {"at": 5}),
    ],
)
def test_a_columns_name_does_not_matter(data, tmp_path, name, formula, options):
    def figures(column):
        def named(text):
            return text.replace("Z", f"`{column}`") if isinstance(text, str) else text

        frame, formulas = data.rename(columns={"z": column}), np.atleast_1d(formula).tolist()
        texts = [*map(named, formulas)] if formulas[1:] else named(formula)
        gk.piecewise(texts, frame, by="x", **{key: named(value) for key, value in options.items()}).save(tmp_path / "f")
        fit = gk.load(tmp_path / "f")
        assert fit.params.index.is_unique
        assert fit.segments.columns.is_unique
        return [*fit.params, *fit.bse, *fit.predict(frame[:5], interval="confidence").upper]

    assert figures(name) == pytest.approx(figures("z"))


@pytest.mark.parametrize(("term", "inverse"), [("log(x)", np.exp), ("I(1 / x)", np.reciprocal)])
def test_a_bend_in_a_transform_is_reported_in_the_column(data, tmp_path, term, inverse):
    fit, direct = (gk.piecewise(f"b ~ {term} + z", data, continuous=True, by=by) for by in ("x", term))
    assert fit.breakpoints == pytest.approx(inverse(direct.breakpoints))
    ends = sorted(inverse(direct.breakpoints_conf_int().loc[1]))
    assert list(fit.breakpoints_conf_int().loc[1]) == pytest.approx(ends, rel=1e-5)
    assert fit.break_test().statistic == pytest.approx(direct.break_test().statistic)
    assert gk.piecewise(f"b ~ {term} + z", data, continuous=True, by="x", at=fit.breakpoints).ssr == pytest.approx(
        fit.ssr
    )
    fit.save(tmp_path / "fit.json")
    loaded = gk.load(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(*(each.predict(data, interval="confidence") for each in (loaded, direct)))
    assert np.sort(loaded.segments.Intercept) == pytest.approx(np.sort(direct.segments.Intercept))


@pytest.mark.parametrize(
    ("formula", "options", "option"),
    [
        ("b ~ log(`unit price`) + sqrt(`unit price`)", {"by": "unit price", "continuous": True}, "by"),
        ("y ~ `unit price` + z", {}, "by"),
        ("y ~ `unit price`", {"min_size": 1}, "min_size"),
        ("y ~ `unit price`", {"min_size": 70}, "min_size"),
        ("y ~ `unit price`", {"min_size": 50, "breaks": 2}, "breaks"),
    ],
)
def test_a_remedy_works_when_pasted(data, formula, options, option):
    frame = data.rename(columns={"x": "unit price"})
    with pytest.raises(gk.GlmkitError) as error:
        gk.piecewise(formula, frame, **options)
    text, number = re.findall(rf"{option}=(?:'(.*?)'|(\d+))", str(error.value))[-1]
    assert len(gk.piecewise(formula, frame, **{**options, option: text or int(number)}).breakpoints) == 1


def test_explain_does_not_take_a_column_for_a_segment(data):
    fit = gk.piecewise("y ~ segment1", data.rename(columns={"z": "segment1"}), by="x", at=6)
    assert fit.explain().count("where segment1 is 1 unit higher, given that x") == 2


def test_a_descent_that_always_improves_ends():
    calls = iter(range(100_000))
    lattice = Lattice(lambda batch: np.full(batch.shape[1], -float(next(calls))), 0, 9, Effort(1, 5, 1, 5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("glmkit.solvers.breaks.lattice._MOST_MOVES", 3)
        assert 0 <= lattice.search(np.array([0]))[0] <= 9
