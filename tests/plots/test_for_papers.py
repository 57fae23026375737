"""Forest plots of ratios, one-way layouts, labels, fonts, and the bands of a probability."""

import io
import warnings

import matplotlib
import numpy as np
import pytest
import statsmodels.formula.api as smf
from matplotlib import font_manager
from matplotlib.figure import Figure
from specimens import VOTERS

import glmkit as gk
from glmkit.plots import fonts

LOGIT = gk.logit("vote ~ ideology + party + age", VOTERS, event="Dole")


@pytest.fixture
def ax():
    return Figure().subplots()


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label)


def test_a_forest_plot_shows_odds_ratios_on_a_log_axis(ax):
    peer = smf.logit("y ~ ideology + party + age", VOTERS.assign(y=1 * (VOTERS.vote == "Dole"))).fit(disp=0)
    LOGIT.plot("coefficients", ax, eform=True, keep=["age", "ideo*"], labels={"age": r"$\beta$"})
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [r"$\beta$", "ideology"]
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "Odds ratio, with 95% interval")
    guide, estimates = ax.lines
    assert list(guide.get_xdata()) == [1, 1]
    np.testing.assert_allclose(estimates.get_xdata(), np.exp(peer.params[["age", "ideology"]]))
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    np.testing.assert_allclose(ends, np.exp(peer.conf_int().loc[["age", "ideology"]]))


def test_a_one_way_layout_shows_each_group_and_its_mean(ax):
    VOTERS.regress("age ~ party").plot(ax=ax)
    means = VOTERS.groupby("party").age.mean()
    assert [tick.get_text() for tick in ax.get_xticklabels()] == means.index.tolist()
    np.testing.assert_allclose(line(ax, "Fitted").get_ydata(), means)
    x, y = np.asarray(ax.collections[0].get_offsets()).T
    np.testing.assert_allclose([y[x.round() == i].mean() for i in range(3)], means)


def test_the_band_of_a_probability_stays_within_0_and_1(ax):
    fit, at = gk.logit("vote ~ ideology + age", VOTERS.head(40), event="Dole"), {"ideology": np.linspace(1, 9, 30)}
    assert fit.means(at=at).upper.max() > 1
    heights = fit.plot("margins", ax, at=at).collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (0, 1)


def test_the_labels_of_a_frame_name_the_axes_and_stay_text(ax):
    data = VOTERS.copy()
    data.attrs["labels"] = {"age": "Age, $x$", "income": "Income", "party": "Party"}
    data.regress("log(income) ~ age * party").plot(ax=ax)
    titles = ax.get_xlabel(), ax.get_ylabel(), ax.get_legend().get_title().get_text()
    assert titles == (r"Age, \$x\$", "log(Income)", "Party")


@pytest.mark.parametrize("name", ["年龄", "ねんれい", "나이"])
def test_east_asian_text_is_drawn_with_no_missing_glyph(name, ax):
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("needs Noto Sans CJK")
    settings = dict(matplotlib.rcParams)
    data = VOTERS.assign(party=VOTERS.party.astype(str) + name).rename(columns={"age": name})
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(missing from|No installed font)")
        data.regress(f"{name} ~ party").plot(ax=ax).figure.savefig(io.BytesIO())
    assert matplotlib.rcParams["font.family"] == settings["font.family"]


def test_without_a_font_the_warning_says_which_to_install(ax, monkeypatch):
    monkeypatch.setattr(fonts, "_installed", lambda characters: [])
    with pytest.warns(UserWarning, match="Install Noto Sans CJK"):
        LOGIT.plot("coefficients", ax, labels={"age": "歳"})
