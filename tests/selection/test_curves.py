"""Curve estimation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import glmkit as gk

TRUTHS = {
    "linear": lambda x: 2 + 3 * x,
    "logarithmic": lambda x: 2 + 5 * np.log(x),
    "inverse": lambda x: 2 + 20 / x,
    "quadratic": lambda x: 20 - 6 * x + 0.7 * x**2,
    "cubic": lambda x: 3 + 14 * x - 3 * x**2 + 0.19 * x**3,
    "power": lambda x: 2 * x**1.5,
    "exponential": lambda x: 2 * np.exp(0.3 * x),
    "s-curve": lambda x: 30 * np.exp(-2.5 / x),
    "logistic": lambda x: 30 / (1 + np.exp(0.7 * (4 - x))),
}


def drawn(form="power", error="multiplicative", seed=0):
    random = np.random.default_rng(seed)
    x, noise = random.uniform(1, 10, 100), random.normal(size=100)
    mean = TRUTHS[form](x)
    return pd.DataFrame({"x": x, "y": mean + 0.5 * noise if error == "additive" else mean * np.exp(0.1 * noise)})


@pytest.fixture(scope="module")
def ranked():
    return gk.curves("y ~ x", drawn())


def test_the_true_form_is_first_or_within_two_in_nine_runs_of_ten():
    # benchmarks/curves.py counts many more runs, form by form.
    hits = []
    for seed, (form, error) in enumerate((f, e) for f in TRUTHS for e in ("additive", "multiplicative")):
        table = gk.curves("y ~ x", drawn(form, error, seed)).table.set_index(["form", "error"])
        hits.append(table.delta_aic[form, error] <= 2)
    assert np.mean(hits) >= 0.9


def test_figures_are_on_the_scale_of_y(ranked):
    x, y = drawn().x, drawn().y
    logs, line = sm.OLS(np.log(y), sm.add_constant(np.log(x))).fit(), sm.OLS(y, sm.add_constant(x)).fit()
    rsquared = 1 - ((y - np.exp(logs.fittedvalues)) ** 2).sum() / line.centered_tss
    expected = [[logs.aic + 2 * np.log(y).sum(), rsquared], [line.aic, line.rsquared]]
    assert_allclose(ranked.table.loc[["power (multiplicative)", "linear"], ["aic", "rsquared"]], expected)


def test_the_table_and_the_fits_are_in_one_order(ranked):
    assert ranked.table.aic.dropna().is_monotonic_increasing
    assert list(ranked.fits) == list(ranked.table.dropna().index)
    assert ranked.table.equation.iloc[0] == ranked.best.equation()
    assert ranked.best.equation(6) in repr(ranked)
    assert "<table" in ranked._repr_html_()


def test_the_plot_draws_the_best_curves(ranked):
    lines = [line for line in ranked.plot(Figure().subplots(), top=2).lines if line.get_label()[0].isdigit()]
    assert len(lines) == 2
    assert_allclose(lines[0].get_ydata(), ranked.best.predict({"x": lines[0].get_xdata()}))


def test_a_form_that_the_data_rules_out_is_listed_and_costs_no_rows():
    data = drawn().assign(x=lambda d: d.x - 2, y=lambda d: d.y.mask(d.index < 3) - 5)
    ranked = gk.curves("y ~ x", data, forms=["linear", "logarithmic", "power"], extra={"root": "{a} * sqrt(x)"})
    assert list(ranked.fits) == ["linear"]
    assert ranked.best.nobs == 97
    reasons = ranked.table.reason
    assert "x is zero or negative" in reasons["logarithmic"]
    assert "x is negative" in reasons["power"]
    assert "positive response" in reasons["linear (multiplicative)"]
    assert "no value" in reasons["root"]
    assert reasons["power"] in repr(ranked)


def test_own_forms_and_shared_options_reach_each_fit():
    data = drawn("logarithmic").rename(columns={"x": "a dose"}).assign(x=0.0)
    options = {"weights": data.y.to_numpy() ** -2, "subset": "y > 4", "vce": "robust", "error": "additive"}
    ranked = gk.curves("y ~ `a dose`", data, forms=[], extra={"saturation": "{a} * x / ({x} + x)"}, **options)
    assert_allclose(ranked.best.tidy(), data.regress("y ~ {a} * `a dose` / ({x} + `a dose`)", **options).tidy())


def test_fast_growth_in_calendar_years_is_measured_from_their_start():
    year = np.arange(2000, 2021)
    ranked = gk.curves("y ~ year", {"year": year, "y": 3 * np.exp(0.5 * (year - 2000))}, forms="exponential")
    assert ranked.best.equation(4) == "y = 3 * exp(0.5 * (year - 2000))"


def test_of_exact_fits_the_simplest_is_best():
    data = drawn().assign(y=lambda d: 0.1 + 0.3 * d.x)
    assert next(iter(gk.curves("y ~ x", data, forms=["cubic", "quadratic", "linear"]).fits)) == "linear"


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x + log(x)", {}, "one regressor"),
        ("y ~ x", {"forms": ["powr"]}, "Did you mean 'power'"),
        ("y ~ x", {"forms": {"root": "{a} * sqrt(x)"}}, "extra="),
        ("y ~ x", {"forms": [], "extra": {"root": "{a} * sqrt(z)"}}, "z is not a column"),
        ("y ~ x", {"wieghts": "x"}, "Did you mean 'weights'"),
        ("I(0 * y) ~ x", {}, "No form could be fitted.*constant"),
    ],
)
def test_refusals_name_their_cause(formula, options, words):
    with pytest.raises(gk.GlmkitError, match=words):
        gk.curves(formula, drawn(), **options)
