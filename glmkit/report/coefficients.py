"""The table of coefficients, or of any other estimates with standard errors."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Coefficient, CovarianceInfo, Estimates
from glmkit.inference.distributions import wald_columns
from glmkit.report.captions import Caption, level_text
from glmkit.report.elements import Cell, Grid, Row
from glmkit.report.numbers import fixed, general

WIDTHS = (11, 11, 9, 8, 13, 12)


def figures(columns: Mapping[str, Array], i: int) -> list[Cell | str]:
    """The cells of one estimate, from the columns that every frame of estimates has."""
    estimate, std_error, lower, upper = (general(columns[k][i]) for k in ("estimate", "std_error", "lower", "upper"))
    return [estimate, std_error, fixed(columns["statistic"][i], 2), fixed(columns["p_value"][i], 3), lower, upper]


def remarked(value: str, remark: str) -> list[Cell | str]:
    """The cells of a coefficient that was not estimated, such as `0  (omitted)`."""
    return [value, Cell(f"({remark})", nudge=len(remark) - len("omitted"))]


def exponentiated(columns: Mapping[str, Array]) -> dict[str, Array]:
    """Estimates and bounds as exp(b), with delta-method errors and the same tests."""
    with np.errstate(over="ignore"):
        raised = {name: np.exp(columns[name]) for name in ("estimate", "lower", "upper")}
        return {**columns, **raised, "std_error": raised["estimate"] * columns["std_error"]}


def interval_heading(level: float) -> Cell:
    """The heading over the two ends of an interval."""
    return Cell(f"[{100 * level:.10g}% conf. interval]", span=2)


def head(stub: str, errors: CovarianceInfo, level: float, estimate: str = "Coefficient", last: str = "") -> list[Row]:
    """The heading rows. `last` names a column that takes the place of the interval."""
    letter = "z" if errors.df is None else "t"
    cells = [
        Cell(estimate, nudge=int(len(estimate) > 10)),
        Cell("std. err." if errors.heading else "Std. err.", nudge=1),
        Cell(letter, nudge=-1),
        Cell(f"P>|{letter}|"),
        Cell(last, span=2) if last else interval_heading(level),
    ]
    # Stata centres this line over "std. err.".
    above = Cell(errors.heading, span=2, nudge=(len(errors.heading) - 7) // 2)
    return [Row("", [above]), Row(stub, cells)] if errors.heading else [Row(stub, cells)]


def grouped(entries: Iterable[tuple[Caption, Sequence[Cell | str]]]) -> list[Row]:
    """Rows with each factor's levels under its name, and blank rows around them."""
    rows: list[Row] = []
    last = Caption("")
    for caption, cells in entries:
        new_group = caption.group != last.group
        if rows and (new_group or caption.apart or last.apart):
            rows.append(Row())
        if caption.group and new_group:
            rows.append(Row(caption.group, style="group"))
        rows.append(Row(caption.label, cells, "level" if caption.group else "plain"))
        last = caption
    return rows


def sections(
    coefficients: Sequence[Coefficient], cells: Sequence[Sequence[Cell | str]], captions: Mapping[str, Caption]
) -> list[list[Row]]:
    """A section for each equation, its rows in the order of `captions`. Other names follow, before the constant."""
    rank = {name: len(captions) + 1 if name == "Intercept" else i for i, name in enumerate(captions)}
    equations: dict[Hashable, list[tuple[str, int]]] = {}
    for i, (equation, term) in enumerate(coefficients):
        equations.setdefault(equation, []).append((term, i))
    body = []
    for equation, members in equations.items():
        members.sort(key=lambda member: rank.get(member[0], len(captions)))
        rows = grouped((captions.get(column, Caption(column)), cells[i]) for column, i in members)
        body.append(rows if equation is None else [Row(level_text(equation), style="equation"), *rows])
    return body


def offset_rows(estimates: Estimates) -> list[Row]:
    """The terms whose coefficient is 1."""
    offsets = estimates.design.offsets
    return [Row(re.sub(r"^log\(", "ln(", text), remarked("1", role)) for role, text in offsets.items()]


def ancillary_row(name: str, value: float, std_error: float, positive: bool, df: int | None, level: float) -> Row:
    """As in Stata, it has no test of 0. The interval of a `positive` parameter is that of its log."""
    if positive:
        columns = exponentiated(wald_columns(np.log([value]), np.array([std_error / value]), df, level))
    else:
        columns = wald_columns(np.array([value]), np.array([std_error]), df, level)
    cells = figures(columns, 0)
    return Row(name, [*cells[:2], "", "", *cells[4:]])


def ancillary_sections(estimates: Estimates, level: float) -> list[list[Row]]:
    """A section for the ancillary parameters, if there are any."""
    rows = [
        ancillary_row(f"/{each.name}", each.value, std_error, each.positive, estimates.errors.df, level)
        for each, std_error in zip(estimates.ancillary, estimates.ancillary_errors, strict=True)
    ]
    return [rows] if rows else []


def grid(heading: list[Row], body: Sequence[Sequence[Row]], errors: CovarianceInfo) -> Grid:
    """The framed table."""
    return Grid(WIDTHS, heading, body, remark=errors.remark)
