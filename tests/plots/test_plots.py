"""What each plot draws, read back from its axes."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PathCollection, QuadMesh
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats
from specimens import ENGEL, FIBRE, NILE, SPECIMENS, VOTERS, fitted

import glmkit as gk
from glmkit.plots.canvas import MOST_POINTS

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label() == label)
    return found.get_xydata().T


def drawn(ax, kind):
    return next(each for each in ax.collections if isinstance(each, kind))


def scatter(ax):
    return np.asarray(drawn(ax, PathCollection).get_offsets()).T


def band(ax, label):
    (found,) = (each for each in ax.collections if each.get_label() == label)
    corners = pd.DataFrame(np.concatenate([path.vertices for path in found.get_paths()]))
    return corners.groupby(0)[1].agg(["min", "max"])


def span(ax):
    patch = ax.patches[0]
    return [patch.get_x(), patch.get_x() + patch.get_width()]


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_every_model_has_a_specimen():
    assert {fitted(name).model for name in SPECIMENS} == set(gk.models())


@pytest.mark.parametrize("name", SPECIMENS)
def test_every_model_draws_on_the_axes_given_and_returns_them(name):
    fit = fitted(name)
    has_one_residual = "resid" in dir(fit) and not fit.estimates.spec.outcomes
    kinds = [None, "coefficients", "margins", *(["residuals"] if has_one_residual else [])]
    for kind, ax in zip(kinds, Figure().subplots(len(kinds)), strict=True):
        assert fit.plot(kind, ax=ax) is ax
        assert np.isfinite(ax.dataLim.get_points()).all() and ax.get_xlabel()
    assert not pyplot.get_fignums()


def test_the_line_and_its_bands_are_those_of_statsmodels():
    ax, peer = fitted("ols").plot(), smf.ols("strength ~ stretch", FIBRE).fit()
    assert scatter(ax) == approx(FIBRE[["stretch", "strength"]].to_numpy().T)
    x, y = line(ax, "Fitted")
    expected = peer.get_prediction(pd.DataFrame({"stretch": x})).summary_frame()
    assert (x[0], x[-1]) == (FIBRE.stretch.min(), FIBRE.stretch.max()) and y == approx(expected["mean"])
    assert band(ax, "95% confidence").to_numpy() == approx(expected.filter(like="mean_ci").to_numpy())
    assert band(ax, "95% prediction").to_numpy() == approx(expected.filter(like="obs_ci").to_numpy())


def test_dropped_rows_are_not_drawn(mixed):
    data = mixed.assign(y=mixed.y.mask(mixed.b)).set_index("g")
    assert scatter(gk.ols("y ~ x", data, subset="z > 0").plot()) == approx(data.query("z > 0 and not b")[["x", "y"]].T)


@pytest.mark.parametrize("group", ["g", "dummy"])
def test_each_group_has_its_curve(group, mixed):
    data = mixed.assign(dummy=mixed.b.astype(int))
    ax = gk.ols(f"y ~ {group} * x", data).plot()
    for level, rows in data.groupby(group):
        x, y = line(ax, str(level))
        assert y == approx(np.polyval(np.polyfit(rows.x, rows.y, 1), x))


def test_other_columns_can_be_held(mixed):
    x, y = line(gk.ols("y ~ z + x + g", mixed).plot(at={"z": 1, "g": "b"}), "Fitted")
    assert y == approx(smf.ols("y ~ z + x + g", mixed).fit().predict(pd.DataFrame({"x": x, "z": 1, "g": "b"})))


def test_a_term_with_no_curve_is_drawn_by_its_fitted_values(mixed):
    fit = gk.ols("y ~ x.rank()", mixed)
    assert row_labels(fit.plot()) == ["x.rank()"]
    assert np.asarray(fit.plot("fit").collections[1].get_offsets()[:, 1]) == approx(fit.fittedvalues)


def test_a_count_is_drawn_as_a_rate():
    ax = fitted("glm-trials").plot()
    assert ax.get_ylabel() == "news / week" and scatter(ax)[1] == approx(VOTERS.news / 7)
    assert 0 < line(ax, "Fitted")[1].max() < 1


def test_a_series_is_drawn_in_time():
    fit = fitted("ols-lags")
    assert line(fit.plot(), "Fitted")[1] == approx(fit.fittedvalues.dropna())


def test_observed_shares_follow_the_weights():
    counts = pd.DataFrame({"x": [1, 1, 2, 2, 3, 3], "y": [0, 1] * 3, "n": [90, 10, 60, 40, 25, 75]})
    ax = gk.logit("y ~ x", counts, weights="n", weight_type="frequency").plot()
    assert line(ax, "Observed share") == approx(np.array([[1, 2, 3], [0.1, 0.4, 0.75]]))


def test_probabilities_name_their_event():
    assert fitted("logit").plot().get_ylabel() == "Pr(vote = Dole)"
    ax = fitted("mlogit").plot()
    assert sum(line(ax, party)[1] for party in VOTERS.party.unique()) == approx(1)


@pytest.mark.parametrize(("name", "point"), [("piecewise", 1898), ("piecewise-dates", date2num(np.datetime64("1898")))])
def test_the_pen_lifts_at_a_jump(name, point):
    ax = fitted(name).plot()
    x, y = line(ax, "Fitted")
    (gap,) = np.flatnonzero(np.isnan(y))
    assert x[gap - 1] == line(ax, "Breakpoint")[0, 0] == point and y[gap - 1] - y[gap + 1] > 200


def test_the_profile_is_the_sum_of_squares_at_each_break():
    fit = gk.piecewise("flow ~ 1", NILE, by="year")
    ax = fit.plot("profile")
    years, totals = ax.lines[0].get_xydata().T
    flows = [NILE.flow.groupby(NILE.year > year).transform("mean") for year in years]
    assert totals == approx([((NILE.flow - means) ** 2).sum() for means in flows])
    assert span(ax) == fit.breakpoints_conf_int().iloc[0].tolist()


def test_each_break_has_a_profile():
    fit = fitted("piecewise-continuous")
    ax = fit.plot("profile")
    assert [line(ax, f"Break {number}")[1].min() for number in (1, 2)] == approx([fit.ssr] * 2, rel=1e-3)


def test_coefficients_stand_in_the_order_of_the_table():
    formula = "ideology ~ age + party + income"
    ax, peer = gk.ols(formula, VOTERS).plot(), smf.ols(formula, VOTERS).fit()
    names = ["age", "party[T.Independent]", "party[T.Republican]", "income"]
    assert row_labels(ax) == ["age", "party: Independent", "party: Republican", "income"]
    assert ax.lines[-1].get_xydata()[:, 0] == approx(peer.params[names].to_numpy())
    assert np.array(drawn(ax, LineCollection).get_segments())[..., 0] == approx(peer.conf_int().loc[names].to_numpy())
    assert row_labels(fitted("piecewise").plot("coefficients")) == ["year <= 1898: year", "year > 1898: year"]


def test_of_many_coefficients_the_strongest_are_drawn():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 61))).add_prefix("v")
    fit = gk.ols("v0 ~ .", data)
    assert set(row_labels(fit.plot())) == set(fit.tvalues.drop("Intercept").abs().nlargest(40).index)


def test_margins_are_those_of_statsmodels():
    fit, peer = gk.poisson("news ~ age + income", VOTERS), smf.poisson("news ~ age + income", VOTERS).fit(disp=0)
    assert fit.plot("margins").lines[-1].get_xydata()[:, 0] == approx(peer.get_margeff().margeff)
    ax = fit.plot("margins", at={"income": [5, 20], "age": [60, 20, 40]})
    grid = pd.DataFrame({"age": [20, 40, 60], "income": 20})
    assert line(ax, "20") == approx(np.array([grid.age, peer.predict(grid)]))


def test_residual_panels_are_those_of_statsmodels():
    peer = smf.ols("food ~ income", ENGEL).fit()
    influence = peer.get_influence().summary_frame()
    standard, (plain, quantiles, scale, leverage) = (
        influence.standard_resid,
        gk.ols("food ~ income", ENGEL).plot("residuals").flat,
    )
    assert scatter(plain) == approx(np.array([peer.fittedvalues, peer.resid]))
    assert scatter(quantiles) == approx(np.array([stats.norm.ppf((np.arange(235) + 0.5) / 235), np.sort(standard)]))
    assert scatter(scale)[1] == approx(standard.abs() ** 0.5)
    assert scatter(leverage) == approx(np.array([influence.hat_diag, standard]))
    assert {int(text.get_text()) for text in leverage.texts} == set(influence.cooks_d.nlargest(3).index)


@pytest.mark.parametrize("name", ["poisson", "nls-multiplicative", "ols-terms"])
def test_residuals_whose_spread_should_vary_are_standardised(name):
    ax = fitted(name).plot("residuals", ax=Figure().subplots())
    assert scatter(ax)[1] == approx(fitted(name).influence().rstandard)


def test_quantiles_count_frequency_weights(mixed):
    data = mixed.assign(n=mixed.k + 1)
    short = gk.ols("y ~ x", data, weights="n", weight_type="frequency").plot("residuals")[0, 1]
    quantiles, residuals = scatter(gk.ols("y ~ x", data.loc[data.index.repeat(data.n)]).plot("residuals")[0, 1])
    shares = pd.Series(stats.norm.cdf(quantiles)).groupby(residuals.round(9)).mean()
    assert stats.norm.cdf(scatter(short)[0]) == approx(shares.to_numpy())


def test_the_area_under_the_roc_curve_is_mann_and_whitneys():
    fit = fitted("probit")
    x, y = fit.plot("roc").lines[0].get_xydata().T
    events, others = fit.fittedvalues[VOTERS.dole], fit.fittedvalues[~VOTERS.dole]
    assert abs(np.trapezoid(y, x)) == approx(stats.mannwhitneyu(events, others).statistic / events.size / others.size)


def test_the_trace_is_the_ridge_solution_at_each_penalty():
    ax = gk.ridge("ideology ~ age + income", VOTERS, penalty=5).plot("trace")
    z, (penalties, slopes) = stats.zscore(VOTERS[["age", "income"]].to_numpy()), line(ax, "age")
    y = stats.zscore(VOTERS.ideology.to_numpy())
    assert slopes == approx([np.linalg.solve(z.T @ z + k * np.eye(2), z.T @ y)[0] for k in penalties])
    assert line(ax, "Penalty 5")[0, 0] == 5


def test_ranked_curves_are_drawn_best_first():
    ranked, ax = (
        gk.curves("food ~ income", ENGEL, forms=["linear", "power", "inverse"], error="additive"),
        Figure().subplots(),
    )
    assert ranked.plot(ax, top=2) is ax
    assert [each.get_label() for each in ax.lines] == ["1. power", "2. linear"]
    x, y = line(ax, "2. linear")
    assert y == approx(np.polyval(np.polyfit(ENGEL.income, ENGEL.food, 1), x))


def test_the_control_range_ends_where_the_band_meets_the_limits():
    ax = fitted("ols").plot("control", low=3, high=7)
    edges, (left, right) = band(ax, "95% prediction"), span(ax)
    assert np.interp(left, edges.index, edges["min"]) == approx(3, abs=1e-4)
    assert np.interp(right, edges.index, edges["max"]) == approx(7, abs=1e-4)
    assert span(fitted("ols").plot("control", low=3)) == approx([left, FIBRE.stretch.max()])


@pytest.mark.parametrize("kind", ["fit", "residuals", "roc"])
def test_many_rows_make_few_marks_and_none_is_lost(kind):
    random, size = np.random.default_rng(0), 10 * MOST_POINTS
    x = random.normal(size=size)
    axes = np.ravel(gk.logit("y ~ x", {"x": x, "y": x > random.logistic(size=size)}).plot(kind))
    for ax in axes:
        marks = [each.get_offsets() for each in ax.collections] + [each.get_xydata() for each in ax.lines]
        assert max(map(len, marks)) <= MOST_POINTS + 2
    assert kind == "roc" or drawn(axes[0], QuadMesh).get_array().sum() == size


@pytest.mark.parametrize(
    ("model", "kind", "options"),
    [("ols", "fit", {}), ("ols", "coefficients", {}), ("ols", "margins", {"by": "g"}), ("ridge", "trace", {})],
)
def test_names_stay_text(model, kind, options, mixed):
    data = mixed.assign(g=mixed.g.map({"a": "$1$", "b": "_b", "c": r"$\bad$"})).rename(columns={"x": "$x$", "y": "$y$"})
    ax, picture = gk.regress("`$y$` ~ `$x$` + g", data, model=model).plot(kind, **options), io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    texts = "".join(part.split("</text>")[0] for part in picture.getvalue().split("<text")[1:])
    assert all(name in texts for name in ["_b", r"$\bad$", "$y$" if kind == "margins" else "$x$"])


def test_a_loaded_model_draws_its_coefficients(tmp_path):
    fitted("ols").save(tmp_path / "model.json")
    loaded = gk.load(tmp_path / "model.json")
    assert row_labels(loaded.plot()) == ["stretch"]
    with pytest.raises(gk.GlmkitError, match="saved model has none"):
        loaded.plot("fit")


def test_a_dask_fit_draws_its_coefficients():
    fit = gk.ols("food ~ income", pytest.importorskip("dask.dataframe").from_pandas(ENGEL, npartitions=2))
    assert row_labels(fit.plot()) == ["income"]
    for kind in ("fit", "residuals"):
        with pytest.raises(gk.GlmkitError, match="needs the rows in memory"):
            fit.plot(kind)


@pytest.mark.parametrize(
    ("name", "kind", "options", "message"),
    [
        ("ols", "residual", {}, "residuals"),
        ("ols", "roc", {}, "probability of one event"),
        ("ols", "trace", {}, "for ridge"),
        ("ols", "fit", {"colour": "red"}, "takes x=, at=, weights= and xscale="),
        ("ols", "fit", {"x": "strech"}, "numeric regressors: stretch"),
        ("ols", "control", {}, "low=, high= or both"),
        ("ols", "margins", {"at": {"stretch": 3}}, "several values"),
        ("ols-groups", "fit", {"at": {"age": [20, 30]}}, "one value"),
        ("mlogit-several", "fit", {}, "Hold age and vote with at="),
        ("piecewise-known", "profile", {}, "were given"),
        ("piecewise-none", "profile", {}, "no breakpoint"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why_and_leaves_no_figure(name, kind, options, message):
    with pytest.raises(gk.GlmkitError, match=message):
        fitted(name).plot(kind, **options)
    assert not pyplot.get_fignums()


def test_matplotlib_is_needed_only_for_a_plot():
    code = "import sys; sys.modules['matplotlib'] = None; import glmkit as gk"
    code += "; gk.ols('strength ~ stretch', gk.datasets.load('fibre')).plot()"
    assert (
        "Plots need matplotlib" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
