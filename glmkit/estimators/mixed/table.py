"""The parts of Stata's table for `mixed`."""

from collections.abc import Mapping, Sequence

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.estimators.mixed.components import RESIDUAL, Component
from glmkit.estimators.mixed.terms import Varying
from glmkit.report import headers
from glmkit.report.coefficients import interval_heading
from glmkit.report.elements import Beside, Cell, Element, Facts, Grid, Notes, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Test


def header(estimates: Estimates, groupings: Sequence[Varying], reml: bool, f_df: float | None) -> list[Element]:
    """The counts of rows and groups, the criterion and the test of the slopes."""
    statistics = estimates.statistics
    left, right = [estimates.spec.title], [("Number of obs", count(statistics.nobs))]
    if estimates.errors.df is None:
        test = headers.chi2_test("Wald", statistics.wald_chi2, statistics.df_model)
    else:
        test = [(f"F({statistics.df_model}, {f_df:.2f})", fixed(statistics.fvalue, 2))]
        test += [("Prob > F", fixed(statistics.f_pvalue, 4))]
    label, value = headers.log_likelihood(estimates, 10)
    criterion = (label.replace("Log ", "Log restricted-") if reml else label, value)
    sizes = [
        [count(each.counts[0]), f"{statistics.nobs / each.design.levels:,.1f}", count(each.counts[1])]
        for each in groupings
    ]
    if not groupings[1:]:
        left.append(f"Group variable: {groupings[0].name}")
        right.append(("Number of groups", count(groupings[0].design.levels)))
        by_group = [(name.rjust(16), size) for name, size in zip(("min", "avg", "max"), sizes[0], strict=True)]
        facts = Facts([*right, "Obs per group:", *by_group, *test], 17, 7)
        return [Beside(Facts([*left, *[""] * 5, criterion]), facts)]
    head = [
        Row("", ["No. of", Cell("Observations per group", 3, -2)]),
        Row("Group variable", ["groups", "Minimum", "Average", "Maximum"]),
    ]
    body = [Row(each.name, [count(each.design.levels), *own]) for each, own in zip(groupings, sizes, strict=True)]
    return [
        Beside(Facts(left), Facts(right, 17, 7)),
        Facts(["Grouping information"]),
        Grid((11, 11, 11, 11), head, [body]),
        Beside(Facts(["", criterion]), Facts(test, 17, 7)),
    ]


def components_grid(
    groupings: Sequence[Varying], components: Sequence[Component], columns: Mapping[str, Array], level: float
) -> Grid:
    """The random-effects parameters, with a section for each grouping."""
    sections = {each.name: [Row(f"{each.name}: {_structure(each)}", style="equation")] for each in groupings}
    sections[RESIDUAL.grouping] = []
    for i, (grouping, *names) in enumerate(components):
        first, second = ("_cons" if name == "Intercept" else name for name in names)
        label = f"var({first})" if names[0] == names[1] else f"cov({first},{second})"
        sections[grouping].append(Row(label, [general(values[i]) for values in columns.values()]))
    head = Row("  Random-effects parameters ", ["Estimate", Cell("Std. err.", nudge=1), interval_heading(level)])
    return Grid((11, 11, 14, 12), [head], list(sections.values()))


def _structure(grouping: Varying) -> str:
    if len(grouping.loadings) == 1:
        return "Identity" if len(grouping.columns) == 1 else "Unstructured"
    return "Independent" if len(grouping.loadings) == len(grouping.columns) else "Blocked"


def against_linear(test: Test) -> list[Element]:
    """The line that tests all the variances against 0."""
    name, tail = ("chibar2(01)", "Prob >= chibar2") if test.df == 1 else (f"chi2({test.df})", "Prob > chi2")
    left = f"LR test vs. linear model: {name} = {fixed(test.statistic, 2)}"
    right = f"{tail} = {fixed(test.p_value, 4)}"
    line = Notes([f"{left}  {right:>{76 - len(left)}}"])
    if test.df == 1:
        return [line]
    return [line, Facts(["Note: LR test is conservative and provided only for reference."])]
