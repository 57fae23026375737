"""The rows and notes of a journal's table, labels, long tables, and files opened by their own readers."""

import io
import re

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from specimens import SPECIMENS, VOTERS, fitted
from test_exports import typeset

import glmkit as gk
from glmkit.report.labels import pieces, typed

PLAIN = VOTERS.regress("ideology ~ age + party")
DUMMIES = VOTERS.regress("ideology ~ age + C(education)", vce="hc3")
ABSORBED = VOTERS.regress("ideology ~ age | education + party", cluster="income")
AWKWARD = ["=1+1", "#N/A", "<b>&amp;", "a_b & 5%", "$x$", "@SUM(A1)"]


def row(report, label):
    return report.to_frame().loc[label].tolist()


def in_word(report, **options):
    file = io.BytesIO()
    report.to_docx(file, **options)
    document = docx.Document(file)
    cells = [cell.text for table in document.tables for line in table.rows for cell in line.cells]
    return [*cells, *(paragraph.text for paragraph in document.paragraphs)]


def in_excel(report, path):
    report.to_excel(path / "t.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(path / "t.xlsx") for line in sheet.iter_rows() for cell in line]
    assert {cell.data_type for cell in cells} <= {"s", "n"}
    return [str(cell.value) for cell in cells if cell.value is not None]


def test_effects_are_yes_or_no_whether_absorbed_or_not():
    report = gk.table([PLAIN, DUMMIES, ABSORBED], indicate="C(education)", labels={"party": "Party"})
    assert row(report, "education effects") == ["No", "Yes", "Yes"]
    assert row(report, "Party effects") == ["Yes", "No", "Yes"]
    assert "education[2]" not in report.to_frame().index
    own = gk.table([PLAIN, DUMMIES], indicate={"Controls": ["edu*"]}, rows={"Mean": [0.5, None]}, notes="Mine.")
    assert (row(own, "Controls"), row(own, "Mean")) == (["No", "Yes"], ["0.500", ""])
    assert str(own).endswith("\nMine.")


def test_the_foot_names_the_errors_and_counts_the_clusters():
    report = gk.table([PLAIN, DUMMIES, ABSORBED, ABSORBED.margins()])
    assert row(report, "Clusters") == ["", "", "24", "24"] and row(report, "N") == ["944"] * 4
    assert "classical in (1); robust (HC3) in (2); clustered by income in (3)" in str(report)
    assert "clustered by income (24 clusters)" in str(gk.table(ABSORBED, statistics=["nobs"]))
    assert ABSORBED.glance().n_clusters.item() == VOTERS.income.nunique()
    assert VOTERS.regress("news ~ age", cluster="income + education").n_clusters == VOTERS.education.nunique()
    assert VOTERS.regress("news ~ age", cluster="income", vce="bootstrap", reps=3).n_clusters == 24


def test_the_foot_says_what_unlike_models_estimate():
    assert row(gk.table(ABSORBED, VOTERS.regress("ideology ~ age + (1 | party)")), "party effects") == ["Yes", "Random"]
    zeros = str(gk.table(gk.zip("news ~ age", VOTERS), gk.hurdle("news ~ age", VOTERS)))
    assert re.search(r"on \(1\).*Pr\(excess\).*\n.*on \(2\).*Pr\(news > 0\)", zeros)
    others = str(gk.table(VOTERS.regress("news ~ 1 | income ~ education"), VOTERS.regress("age ~ news", quantile=0.3)))
    assert "Instruments for income: education." in others and "0.3 quantile" in others


def test_criteria_that_do_not_compare_are_marked():
    def marks(*fits):
        return re.findall(r"\[(\w)\]", " ".join(row(gk.table(fits, statistics="aic"), "AIC")))

    logged, early, late = (
        VOTERS.regress("log(ideology) ~ age"),
        VOTERS.iloc[:400].regress("ideology ~ age"),
        VOTERS.iloc[400:800].regress("ideology ~ age"),
    )
    assert marks(PLAIN, DUMMIES) == []
    assert marks(PLAIN, logged, DUMMIES, early, late, gk.ologit("ideology ~ age", VOTERS)) == list("abacde")
    for reml, expected in [(True, ["a", "b"]), (False, [])]:
        fits = (VOTERS.regress(f"ideology ~ {fixed} + (1 | party)", reml=reml) for fixed in ("age", "age + news"))
        assert marks(*fits) == expected


def test_base_levels_stand_in_their_place():
    fit = VOTERS.regress("ideology ~ C(party, Treatment('Independent'))")
    for report in (fit.summary(base=True), gk.table(fit, base=True, below=None)):
        frame = report.to_frame()
        assert frame.index[:3].tolist() == ["party[Democrat]", "party[Independent]", "party[Republican]"]
        assert "(base)" in frame.iloc[1].tolist()


def test_wildcards_and_terms_choose_the_rows_of_a_summary():
    fit = VOTERS.regress("ideology ~ party * age + log(income)")
    assert fit.summary(keep=["log*", "age"]).to_frame().index.tolist() == ["log(income)", "age"]
    assert fit.summary(drop=["party*", "_cons"]).to_frame().index.tolist() == ["age", "log(income)"]
    assert "5 coefficients besides" in str(fit.summary(keep="party:age"))


def test_labels_reach_inside_terms_but_not_into_levels():
    fit = VOTERS.regress("ideology ~ party:age + log(age) + age:income")
    labels = {"age": "Age", "income": "Income", "party": "Party", "Democrat": "No", "log": "No"}
    names = gk.table(fit, labels=labels).to_frame().index
    assert {"log(Age)", "Age#Income", "Party#Age[Democrat]"} <= set(names)


@pytest.mark.parametrize("text", ["$5 to $10", "US$ or CA$", "Pay ($) in ($)", "US$/CA$", "$a}$", "5% in $, 2% in $"])
def test_prices_are_not_mathematics(text):
    assert pieces(typed(text)) == (text,)


@pytest.fixture(scope="module")
def awkward():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, len(AWKWARD) + 2)), columns=["y", "z", *AWKWARD])
    return data.regress("y ~ z + " + " + ".join(f"`{name}`" for name in AWKWARD))


def test_names_stay_text_in_word_and_excel(awkward, tmp_path):
    report = gk.table(awkward, labels={"z": "$\\beta_1$ of\x07R$^2$"}, notes="=A1")
    for texts in (in_word(report), in_excel(report, tmp_path)):
        assert {*AWKWARD, "β₁ of R²", "=A1", *report.to_frame().iloc[:, 0]} <= set(texts)
    assert "Pay & more" in in_word(awkward.summary(), caption="Pay & more")
    assert set(AWKWARD) <= set(in_excel(awkward.margins(), tmp_path))
    numbers = pd.read_excel(tmp_path / "t.xlsx", "Numbers")
    np.testing.assert_allclose(numbers.estimate, awkward.params.iloc[1:])


def test_a_latex_file_has_its_caption_label_and_mathematics(awkward, tmp_path):
    report = gk.table(awkward, labels={"z": r"$\beta \le 1$ & 5%"}, notes=["A long note, " * 4 + r"$\alpha + \beta$"])
    report.to_latex(tmp_path / "part.tex", caption="Pay & 5% of $y$", label="tab:pay_1")
    page = typeset([r"\input{part}"], tmp_path)
    assert all(
        text in page for text in [*AWKWARD, "Table 1: Pay & 5% of y", "β ≤ 1 & 5%", "\N{GREEK SMALL LETTER ALPHA}"]
    )
    assert r"\newlabel{tab:pay_1}{{1}" in (tmp_path / "t.aux").read_text()


@pytest.mark.parametrize("name", ["logit-separated", "stepwise", "lasso"])
def test_a_note_goes_into_every_export(name, tmp_path):
    words = fitted(name).notes[-1].split()[:3]
    for report in (gk.table([PLAIN, fitted(name)]), fitted(name).summary()):
        texts = [report.to_text(), report.to_html(), report.to_markdown(), *report.to_frame().attrs["notes"]]
        for text in [*texts[:3], " ".join(texts[3:]), " ".join(in_word(report)), " ".join(in_excel(report, tmp_path))]:
            assert " ".join(words) in text
        assert all(word in report.to_latex() for word in words)


def test_the_notes_of_margins_go_with_them(tmp_path):
    margins = PLAIN.margins()
    margins.to_latex(tmp_path / "m.tex", caption="Effects")
    for text in [(tmp_path / "m.tex").read_text(), str(gk.table(margins.iloc[:2])), *in_word(margins)[-1:]]:
        assert "discrete change" in text


def test_a_summary_of_every_model_keeps_its_figures_in_excel(tmp_path):
    for name in {fitted(name).model: name for name in SPECIMENS}.values():
        report = fitted(name).summary(base=True)
        figures = set(re.findall(r"\d*\.\d+", str(report)))
        assert figures <= set(re.findall(r"\d*\.\d+", " ".join(in_excel(report, tmp_path)))), name


def test_a_long_table_says_how_many_rows_it_hides():
    fit = VOTERS.assign(g=np.arange(len(VOTERS)) % 300).regress("age ~ C(g)")
    for shown, whole in [(fit, fit.summary()), (gk.table(fit, statistics=[]),) * 2, (fit.means(by="g"),) * 2]:
        assert "240 rows are hidden" in str(shown) and "240 rows are hidden" in shown._repr_html_()
        assert len(shown._repr_html_()) < 100_000
        assert " 150  |" in whole.to_text() and " 150  |" not in str(shown) and ">150<" in whole.to_html()


def test_html_has_no_style_that_an_untrusted_notebook_drops():
    assert not re.search(r"currentColor|max\(|min-width", PLAIN._repr_html_())


def test_a_stata_file_gives_its_labels_and_a_binary_response(tmp_path):
    numbers = VOTERS.assign(dole=(VOTERS.vote == "Dole").astype(float).mask(VOTERS.age > 85))[["dole", "age", "income"]]
    names = {"age": "Age, $x$", "dole": "Vote"}
    numbers.to_stata(tmp_path / "v.dta", value_labels={"dole": {0: "Clinton", 1: "Bob's"}}, variable_labels=names)
    with pd.read_stata(tmp_path / "v.dta", iterator=True) as reader:
        data = reader.read()
        data.attrs["labels"] = reader.variable_labels()
    for formula in ["dole ~ log(age) + income", "dole ~ log(age) | income"]:
        fit = data.regress(formula, model="ols")
        pd.testing.assert_frame_equal(fit.tidy(), numbers.regress(formula).tidy())
    assert "dole is taken as 1 for Bob's and 0 for Clinton." in fit.notes
    fit.save(tmp_path / "fit.json")
    for report in (fit.summary(), gk.table(gk.load(tmp_path / "fit.json")), fit.margins(), gk.table(fit.margins())):
        assert r"Age, \$x\$" in report.to_latex()


def test_a_response_from_spss_keeps_its_codes():
    # As pd.read_spss leaves it: the categories in the order of the alphabet, and the codes in attrs.
    data = VOTERS.astype({"vote": "category"})
    data.attrs["variable_value_labels"] = {"vote": {0.0: "Dole", 1.0: "Clinton"}}
    assert gk.ols("vote ~ 1", data).params.item() == pytest.approx((VOTERS.vote == "Clinton").mean())
    assert gk.logit("vote ~ age", data).event == "Clinton"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gk.table(PLAIN, rows={"a": [1, 2]}), "each of the 1 columns"),
        (lambda: gk.table(PLAIN, indicate="partyy"), "Did you mean 'party'"),
        (lambda: gk.table(PLAIN, labels=["a"]), "takes a dict"),
        (lambda: gk.table(PLAIN.margins(), eform=True), "these are margins"),
        (lambda: gk.table(PLAIN).to_latex(label="a}b"), "takes a key"),
        (lambda: gk.table(PLAIN).to_docx(), "path="),
        (lambda: gk.table(PLAIN).to_excel("t.xlsx", sheet="a"), "takes path="),
    ],
)
def test_a_bad_option_is_named(call, message):
    with pytest.raises(gk.GlmkitError, match=message):
        call()
