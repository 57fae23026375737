"""Tables in each format, models side by side, and equations as mathematics."""

import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from specimens import SPECIMENS, fitted

import glmkit as gk
from glmkit import table
from glmkit.report.equations import Equation
from glmkit.report.mathematics import MATHEMATICAL

AWKWARD = ["<b>", "a_b & 5%", "x|y", "$x$", "[*a--b*]", "a~^{#}"]
ELECTION = gk.datasets.load("election")
SMALL = ELECTION.regress("ideology ~ age + income")
LARGE = ELECTION.regress("ideology ~ party + age + I(2 * age)", cluster="education")


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(40, len(AWKWARD) + 1)), columns=["y", *AWKWARD])
    data["g"] = random.choice(["<i>", "\\input{x}"], 40)
    return data.regress("y ~ g + " + " + ".join(f"`{name}`" for name in AWKWARD))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_models_stand_side_by_side():
    assert str(table([SMALL, LARGE], digits=3)).splitlines() == [
        "------------------------------------------",
        "             |        (1)           (2)",
        "             |   ideology      ideology",
        "-------------+----------------------------",
        "         age |      0.009**       0.008*",
        "             |    (0.003)       (0.003)",
        "      income |      0.010",
        "             |    (0.008)",
        "       party |",
        "Independent  |                    0.779**",
        "             |                  (0.158)",
        " Republican  |                    1.917***",
        "             |                  (0.204)",
        "  I(2 * age) |                (omitted)",
        "       _cons |      3.756***      3.102***",
        "             |    (0.198)       (0.282)",
        "-------------+----------------------------",
        "           N |        944           944",
        "    Clusters |                        7",
        "   R-squared |      0.011         0.340",
        "------------------------------------------",
        "Standard errors in parentheses.",
        "* p < 0.05, ** p < 0.01, *** p < 0.001",
        "Standard errors: classical in (1); clustered by education in (2).",
    ]


@pytest.mark.parametrize(
    ("below", "expected"),
    [
        ("std_error", lambda fit: f"({fit.bse['age']:.5f})"),
        ("statistic", lambda fit: f"({fit.tvalues['age']:.5f})"),
        ("p_value", lambda fit: f"({fit.pvalues['age']:.5f})"),
        ("interval", lambda fit: "[{:.5f}, {:.5f}]".format(*fit.conf_int().loc["age"])),
    ],
)
def test_the_figures_are_those_of_statsmodels(below, expected):
    peer = smf.ols("ideology ~ age + income", ELECTION).fit()
    column = table(SMALL, below=below, digits=5, stars=False, keep="age", statistics=["aic"]).to_frame().iloc[:, 0]
    assert column.tolist() == [f"{peer.params['age']:.5f}", expected(peer), f"{peer.aic:.5f}"]


def test_a_star_is_earned_at_each_threshold():
    p = SMALL.pvalues["age"]
    for thresholds, count in [([p / 2], 0), ([p / 2, p * 2], 1), ([p * 3, p * 2, p * 4], 3)]:
        assert table(SMALL, stars=thresholds).to_frame().loc["age"].item().count("*") == count


def test_small_coefficients_keep_three_digits():
    fit = ELECTION.regress("ideology ~ I(1000 * age)")
    shown = table(fit, stars=False).to_frame().iloc[0, 0]
    assert float(shown) == pytest.approx(fit.params.iloc[1], rel=5e-3)


def test_rows_can_be_chosen_ordered_and_labelled():
    labels = {"party": "Party", "age": "Age", "nobs": "Voters", "ideology": "Scale"}
    frame = table({"A": SMALL, "B": LARGE}, keep=["party", "age"], labels=labels, below=None).to_frame()
    assert frame.index.tolist() == ["Party[Independent]", "Party[Republican]", "Age", "Voters", "Clusters", "R-squared"]
    assert frame.columns.tolist() == ["A Scale", "B Scale"]
    assert table(LARGE, drop=["party", "_cons"], below=None, statistics=[]).to_frame().index.tolist() == [
        "age",
        "I(2 * age)",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["agee"]}, "Did you mean 'age'"),
        ({"statistics": ["rsquare"]}, "Did you mean 'rsquared'"),
        ({"stars": [5, 1]}, "p-values"),
        ({"below": "se"}, "std_error"),
        ({"digits": -1}, "whole number"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(gk.GlmkitError, match=message):
        table([SMALL], **options)


def test_fits_may_come_one_by_one_or_by_group_or_from_smf():
    assert str(table(SMALL, LARGE)) == str(table(fit for fit in [SMALL, LARGE])) == str(table([SMALL, LARGE]))
    assert str(table(gk.smf.ols("ideology ~ age + income", ELECTION).fit())) == str(table(SMALL))
    by_vote = {vote: rows.regress("ideology ~ age") for vote, rows in ELECTION.groupby("vote")}
    assert str(table(ELECTION.groupby("vote").regress("ideology ~ age"))) == str(table(by_vote))


@pytest.mark.parametrize(
    "estimate",
    [
        lambda: fitted("probit").margins(),
        lambda: fitted("mlogit").margins(),
        lambda: fitted("nbreg").means(by="health", at={"coinsurance": [0, 50]}),
    ],
)
def test_margins_stand_side_by_side(estimate):
    frame = estimate()
    shown = table([frame, frame], below=None, stars=False, digits=6).to_frame()
    assert shown.iloc[:, 1].tolist() == [*(f"{value:.6f}" for value in frame.estimate), f"{frame.nobs:,}"]


@pytest.mark.parametrize(
    ("name", "advice"), [("residuals", "Use resid"), ("r2", "Use rsquared"), ("parms", "'params'")]
)
def test_a_missing_attribute_points_to_ours(name, advice):
    with pytest.raises(AttributeError, match=advice):
        getattr(SMALL, name)


def test_an_equation_is_plain_arithmetic():
    fit = ELECTION.regress("ideology ~ poly(age, 2) + I(1 / income)")
    right = fit.equation(digits=15).split(" = ")[1]
    np.testing.assert_allclose(ELECTION.eval(right), fit.fittedvalues)


@pytest.mark.parametrize("fits", [[], [ELECTION], "fit"])
def test_a_table_needs_fits(fits):
    with pytest.raises(gk.GlmkitError, match="fitted models"):
        table(fits)


def test_the_frame_of_a_summary_holds_the_coefficients():
    frame = LARGE.summary().to_frame()
    assert frame.columns.tolist()[:2] == ["Coefficient", "Robust std. err."]
    assert float(frame.loc["party[Republican]", "Coefficient"]) == pytest.approx(LARGE.params["party[T.Republican]"])
    assert SMALL.summary(beta=True).to_frame().columns[-1] == "Beta"


def test_every_format_holds_every_figure():
    report = LARGE.summary()
    figures = [cell.lstrip("-") for cell in report.to_frame().to_numpy().ravel() if cell]
    for rendering in (str(report), report.to_html(), report.to_latex(), report.to_markdown()):
        assert all(figure in rendering for figure in [*figures, "7 clusters", "collinearity", "944"])


@pytest.mark.parametrize("name", SPECIMENS)
def test_every_format_holds_every_figure_of_every_model(name):
    for report in (fitted(name).summary(), table(fitted(name))):
        figures = set(re.findall(r"\d*\.\d+", str(report)))
        assert figures
        for rendering in (report.to_html(), report.to_latex(), report.to_markdown()):
            assert figures <= set(re.findall(r"\d*\.\d+", rendering))


def test_the_padding_of_the_terminal_is_left_behind():
    test = SMALL.test("age, income")
    assert "F(  2,   941)" in str(test)
    assert all("F(2, 941)" in rendering for rendering in (test.to_html(), test.to_latex(), test.to_markdown()))
    curves = gk.curves("ideology ~ age", ELECTION, forms=["linear", "cubic"], error="additive").summary()
    assert "lrrrrl" in curves.to_latex() and 'text-align:left">ideology = ' in curves.to_html()


def test_names_stay_text_in_html(awkward):
    for report in (awkward.summary(), table(awkward)):
        page = Page(report.to_html())
        assert {*AWKWARD, "\\input{x}"} <= set(page.texts)
        assert not page.tags & {"b", "i"}


def test_names_stay_text_in_markdown(awkward):
    markdown = pytest.importorskip("markdown_it").MarkdownIt("js-default", {"html": True})
    for report in (awkward.summary(), table(awkward)):
        page = Page(markdown.render(report.to_markdown()))
        assert {*AWKWARD, "\\input{x}", "_cons"} <= set(page.texts)
        assert not page.tags & {"b", "i", "ul", "a"}
        assert r"\$x\$" in report.to_markdown()


def typeset(parts, tmp_path):
    """The text that pdfLaTeX makes of them."""
    if not all(map(shutil.which, ["pdflatex", "kpsewhich", "pdftotext"])):
        pytest.skip("needs LaTeX and Poppler")
    for file in ("lmodern.sty", "ec-lmr10.tfm", "lmr10.pfb", "booktabs.sty", "amsmath.sty"):
        if subprocess.run(["kpsewhich", file], capture_output=True).returncode:
            pytest.skip(f"needs LaTeX's {file}")
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs,amsmath}"
    (tmp_path / "t.tex").write_text(preamble + r"\begin{document}" + "\n\\newpage\n".join(parts) + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)
    return subprocess.check_output(["pdftotext", "-layout", "t.pdf", "-"], cwd=tmp_path, encoding="utf-8")


def in_latex(fit):
    return [fit.summary().to_latex(), table(fit).to_latex(), fit.equation()._repr_latex_()]


def test_the_latex_of_every_model_compiles(tmp_path):
    pages = typeset([part for name in SPECIMENS for part in in_latex(fitted(name))], tmp_path)
    assert pages.count("\f") == 3 * len(SPECIMENS)


def test_greek_letters_and_signs_compile(tmp_path):
    name = "βλ≥₂é"
    pages = typeset(in_latex(ELECTION.rename(columns={"age": name}).regress(f"ideology ~ `{name}`")), tmp_path)
    assert pages.replace(" ", "").count("βλ≥") == 3


@pytest.mark.parametrize("name", ["κοστος", "ΚΌΣΤΟΣ", "προϊόν", "ϵϕϑ", "m⁻⁴", "xₜ₊₁", "∆∑∂"])
def test_greek_words_and_scripts_are_set_in_ascii(name):
    assert all(part.isascii() for part in in_latex(ELECTION.rename(columns={"age": name}).regress(f"news ~ `{name}`")))


def test_every_mathematical_character_compiles(tmp_path):
    report = table(SMALL, labels={"age": "".join(MATHEMATICAL)}).to_latex()
    assert typeset([report, Equation("".join(MATHEMATICAL))._repr_latex_()], tmp_path).count("\f") == 2


def test_names_stay_text_in_latex(awkward, tmp_path):
    pages = typeset(in_latex(awkward), tmp_path)
    assert all(pages.count(name) >= 2 for name in [*AWKWARD, "\\input{x}"])


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("y = -1.5 + 2 * x", r"\text{y} =  - 1.5 + 2 \cdot \text{x}"),
        ("np.exp(x) / I(x ** -2)", r"\exp(\text{x}) / (\text{x}{}^{ - 2})"),
        ("x ** (a + 1) <= 3e+08", r"\text{x}{}^{\text{a} + 1} \le 3 \times 10^{8}"),
        ("2e-05 ** x", r"(2 \times 10^{-5}){}^{\text{x}}"),
        ("β = 1  if x > 2", r"{\beta} = 1 \quad \text{if } \text{x} > 2"),
        ("C(g)[T.a - b]", r"\text{C}(\text{g})\text{[T.a - b]}"),
        ("$x$ + <b> + a_b & 5%", r"\$\text{x}\$ + {<}\text{b}{>} + \text{a}\_\text{b }\&\text{ 5}\%"),
    ],
)
def test_an_equation_is_set_as_mathematics(text, tex):
    assert Equation(text).to_latex() == tex


def test_a_long_equation_is_broken_into_lines():
    tex = Equation("y = " + " + ".join(f"0.123456 * x{i}" for i in range(12))).to_latex()
    assert tex.startswith(r"\begin{aligned}") and tex.count(r"\\") == 2


@pytest.mark.parametrize("formula", ["log(food*2)~{a}+{b}*income^{c}/9", "log(food *2) ~ {a} +{b}* income**{c} /9"])
def test_the_spacing_of_a_curve_does_not_change_its_latex(formula):
    engel, start = gk.datasets.load("engel"), {"a": 0, "b": 30, "c": 0.1}
    spaced = gk.nls("log(food * 2) ~ {a} + {b} * income ^ {c} / 9", engel, start=start)
    assert gk.nls(formula, engel, start=start).equation(3).to_latex() == spaced.equation(3).to_latex()
