"""What users of Stata and R type, and what people's files hold, either works or gets a message with the way out."""

import io
import re

import pandas as pd
import pytest

import glmkit as gk

ELECTION = gk.datasets.load("election")
FIT = gk.ols("news ~ age + I(age^2) + income + C(education)", ELECTION)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("age income", "age = 0, income = 0"),
        ("age I(age ^ 2)", "age = 0, I(age ** 2) = 0"),
        ("income i.education", "income, C(education)"),
        ("(age = income) (income = 0.1)", "age = income, income = 0.1"),
        ("(age = 1), (income = 0)", "age = 1, income = 0"),
        ("(age) - (income)", "age = income"),
        ("age -income", "age = income"),
    ],
)
def test_hypotheses_may_be_listed_as_in_stata(typed, meant):
    found, expected = FIT.test(typed), FIT.test(meant)
    assert (found.statistic, found.df) == pytest.approx((expected.statistic, expected.df))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("age#education", "age:C(education)"),
        ("i.education#c.age", "age:C(education)"),
        ("c.age#c.income", "age:income"),
        ("age + c.income#c.age = 0.5", "age + age:income = 0.5"),
        ("2.education = 3.education", "C(education)[T.2] = C(education)[T.3]"),
        ("age + 3.education#c.age", "age + age:C(education)[T.3]"),
        ("Republican.party = 1.", "party[T.Republican] = 1"),
    ],
)
def test_coefficients_may_be_spelt_as_the_table_prints_them(typed, meant):
    fit = gk.ols("news ~ age * C(education) + age * income + party", ELECTION)
    found, expected = fit.test(typed), fit.test(meant)
    assert (found.statistic, found.df) == pytest.approx((expected.statistic, expected.df))


@pytest.mark.parametrize("method", ["test", "lincom", "nlcom"])
@pytest.mark.parametrize("text", ["age#income", "age##education", "age + income#nothing"])
def test_a_product_that_the_model_lacks_is_not_read_as_its_first_variable(method, text):
    with pytest.raises(gk.FormulaError, match="not a coefficient"):
        getattr(FIT, method)(text)


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("news ~ relevel(party, ref='Republican')", "C(party, Treatment('Republican'))"),
        ("news ~ lag(age, 2)", "Write L(age, 2)"),
        ("news ~ diff(age)", "Write D(age)"),
        ("news ~ D2.age", "Write D(D(age))"),
        ("news ~ F.age", "L(age, -1)"),
        ("news ~ L(age, 0:2)", "L(age) + L(age, 2)"),
        ("news ~ ib3.education", "C(education, Treatment(3))"),
        ("cbind(news, income) ~ age", "trials='news + income'"),
        ("news ~ SSlogis(age, a, b, c)", "in braces"),
        ("news ~ age if income > 3", "subset='income > 3'"),
        ("news ~ age, robust", "vce='robust'"),
    ],
)
def test_a_formula_in_another_dialect_is_translated(formula, advice):
    with pytest.raises(gk.FormulaError, match=re.escape(advice)):
        ELECTION.regress(formula)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: ELECTION.regress("news ~ age", vce="cluster party"), "cluster='party'"),
        (lambda: FIT.test("1.education"), "The coefficients are Intercept, C(education)[T.2]"),
        (lambda: FIT.margins("age"), "variables='age'"),
        (lambda: ELECTION.regress("party ~ age", event="Democrat"), "Independent"),
        (lambda: gk.stepwise("news ~ age + id", ELECTION[:20].assign(id=list("abcdefghijklmnopqrst"))), "id alone"),
    ],
)
def test_a_slip_is_named(call, advice):
    with pytest.raises(gk.GlmkitError, match=re.escape(advice)):
        call()


@pytest.mark.parametrize(("stata", "ours"), [("aw", "analytic"), ("fweight", "frequency"), ("pweights", "probability")])
def test_weights_go_by_statas_names_too(stata, ours):
    fits = [ELECTION.regress("news ~ age", weights="income", weight_type=kind) for kind in (stata, ours)]
    assert str(fits[0]) == str(fits[1])


@pytest.mark.parametrize(
    "twins", [("Dole", "DOLE "), ("Bob Dole", "Bob  Dole"), ("Chlo\u00e9", "Chloe\u0301"), (1, "1")]
)
def test_the_cure_for_near_twins_cures_them(twins):
    data = pd.DataFrame({"y": range(12), "g": [*twins, "Clinton", "Perot"] * 3})
    with pytest.raises(gk.DataError) as raised:
        data.regress("y ~ g")
    cure = re.search("as with (.*), or write", str(raised.value))[1]
    assert len(data.assign(g=eval(f"data.g{cure}")).regress("y ~ g").params) == 3


@pytest.mark.parametrize(("date", "ambiguous"), [("01/0{}/1959", True), ("1.{}.1959", True), ("1959-0{}-01", False)])
def test_dates_as_text_are_not_sent_to_a_conversion_that_would_misread_them(date, ambiguous):
    data = pd.read_csv(io.StringIO("day,y\n" + "".join(f"{date.format(month)},{month}\n" for month in (1, 4, 7))))
    with pytest.raises(gk.DataError, match="to_datetime") as raised:
        data.regress("y ~ day")
    assert ("dayfirst=" in str(raised.value)) == ambiguous


@pytest.mark.parametrize(("x", "term", "overflows"), [(float("inf"), "L(x)", False), (1e4, "exp(x)", True)])
def test_an_infinite_value_is_told_from_an_overflow(x, term, overflows):
    with pytest.raises(gk.DataError, match="infinite") as raised:
        gk.ols(f"y ~ {term}", {"x": [1, x, 2, 4, 3], "y": range(5)})
    assert ("overflows" in str(raised.value)) == overflows


def test_only_a_model_with_other_regressors_is_said_to_hold_them_alike():
    curve = gk.nls("news ~ {a} * age^{b}", ELECTION)
    said = ["other regressors" in fit.explain() for fit in (FIT, gk.ols("news ~ age", ELECTION), curve)]
    assert said == [True, False, False]


def test_a_fit_that_shrinks_nothing_is_not_called_biased():
    for fit in (gk.ridge("news ~ age + income", ELECTION, penalty=0), gk.pcr("news ~ age", ELECTION, components=1)):
        assert "least squares fit" in fit.notes[-1]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"robust": True}, "vce='robust'"),
        ({"absorb": "party"}, "y ~ x | id"),
        ({"by": "party"}, "groupby"),
        ({"model": "ridge", "alpha": 1}, "penalty is penalty="),
        ({"model": "stepwise"}, "gk.stepwise"),
        ({"breaks": [40]}, "use at="),
        ({"subset": "age = 30"}, "write =="),
    ],
)
def test_another_packages_option_is_translated(options, advice):
    with pytest.raises(gk.GlmkitError, match=re.escape(advice)):
        ELECTION.regress("news ~ age", **options)


@pytest.mark.parametrize(
    ("text", "advice"),
    [("x;y\n1;2", "sep=';'"), ("y\tx\n1\t2", "sep='\\t'"), ("Sales,\nx,y", "skiprows=")],
)
def test_a_misread_file_is_recognised_by_its_columns(text, advice):
    with pytest.raises(gk.FormulaError, match=re.escape(advice)):
        pd.read_csv(io.StringIO(text)).regress("y ~ x")


@pytest.mark.parametrize("model", ["ols", "poisson"])
def test_a_number_that_fixed_effects_absorb_is_omitted_wherever_it_is_written(model):
    data = ELECTION.assign(years=ELECTION.education**2)
    for terms in ("age + years + C(education)", "C(education) + age + years"):
        assert data.regress(f"news ~ {terms}", model).notes == ["years omitted because of collinearity."]


@pytest.mark.parametrize("method", ["to_latex", "to_html", "to_markdown"])
def test_a_finding_exports_the_table_that_it_prints(method):
    line = gk.ols("strength ~ stretch", gk.datasets.load("fibre"))
    for finding in (line.diagnose(), line.vif(), line.dwatson(), line.control(3, 7)):
        assert getattr(finding, method)() == getattr(finding.report, method)()


def test_a_frame_exports_as_pandas_does_with_options_or_once_changed():
    frame = FIT.margins()
    assert frame.to_html(index=False) == pd.DataFrame(frame).to_html(index=False)
    frame["mine"] = 1
    assert "mine" in frame.to_html()


def test_an_equation_names_the_event():
    assert gk.logit("vote ~ age", ELECTION, event="Dole").equation().startswith("logit(Pr(vote = Dole)) =")
