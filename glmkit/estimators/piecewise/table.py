"""How a piecewise regression prints: its table, its equations and the words that explain it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from glmkit.core.estimates import Estimates
from glmkit.design.info import Subterm
from glmkit.estimators.piecewise.partition import Partition
from glmkit.estimators.piecewise.plan import Plan, joined, named_subterms
from glmkit.formula.nonlinear import written_out
from glmkit.inference.distributions import wald_columns
from glmkit.report import coefficients, headers
from glmkit.report.captions import Caption, captions
from glmkit.report.elements import Beside, Cell, Element, Facts, Grid, Row
from glmkit.report.equations import linear_sum
from glmkit.report.explanation import Regimes
from glmkit.report.numbers import count, fixed, general
from glmkit.results.details import Details


@dataclass(frozen=True, eq=False)
class PiecewiseTable(Details):
    """`breaks` counts the breakpoints that were estimated. A row that equals a breakpoint is on its left."""

    breaks: int
    plan: Plan = field(repr=False)
    partition: Partition = field(repr=False)

    def title(self, estimates: Estimates) -> str:
        kind = "continuous" if self.plan.continuous else "with jumps"
        return f"{estimates.spec.title} in {axis_name(estimates)}, {kind}"

    def header(self, estimates: Estimates) -> list[Element]:
        statistics = estimates.statistics
        facts = [("Number of obs", count(statistics.nobs)), ("Breaks", count(len(self.partition.points)))]
        facts += [("R-squared", fixed(statistics.rsquared, 4)), ("Adj R-squared", fixed(statistics.rsquared_adj, 4))]
        right = Facts([*facts, ("Root MSE", general(statistics.rmse, 7))], 16, 10)
        title = Facts([self.title(estimates)])
        if not estimates.errors.model_based:
            return [Beside(title, right)]
        return [title, Beside(headers.anova(statistics), right)]

    def captions(self, estimates: Estimates) -> Mapping[str, Caption]:
        plan, partition = self.plan, self.partition
        if not len(partition.points):
            return super().captions(estimates)
        common = captions(replace(estimates.design, info=plan.common))
        if plan.bending:
            knots = enumerate(partition.written(partition.points))
            return common | {plan.change(knot): Caption(f"at {point}", "Change of slope") for knot, point in knots}
        by_segment = {}
        for segment, condition in enumerate(partition.conditions(axis_name(estimates))):
            own = captions(replace(estimates.design, info=plan.curve(segment)))
            for name in own or plan.curve(segment).names:
                label = " ".join(filter(None, own[name][1::-1])) if own else f"/{name}"
                by_segment[plan.coefficient(segment, name)] = Caption(label, condition)
        return by_segment | common

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        """A broken line adds each segment's own slope, which is the first one plus the changes so far."""
        knots, by = len(self.partition.points), axis_name(estimates)
        if not self.plan.bending or not knots:
            return equations
        places = [[*estimates.by_term].index(name) for name in [self.plan.bending, *self.plan.changes(knots)]]
        block = np.ix_(places, places)
        variances = estimates.variances(lambda matrix: estimates.reported(matrix)[block].cumsum(0).cumsum(1).diagonal())
        columns = wald_columns(np.nancumsum(estimates.params[places]), np.sqrt(variances), estimates.errors.df, level)
        columns = coefficients.exponentiated(columns) if eform else columns
        rows = [Row(f"Slope in {by if self.plan.transform is None else self.plan.bending}", style="group")]
        for segment, condition in enumerate(self.partition.conditions(by)):
            rows.append(Row(condition, coefficients.figures(columns, segment), "level"))
        return [*equations, rows]

    def footer(self, estimates: Estimates) -> list[Element]:
        partition = self.partition
        if not len(partition.points):
            return []
        first, last, points = map(partition.written, [*partition.extents, partition.points])
        columns = [first, last, [count(size) for size in partition.sizes], points]
        head: list[Cell | str] = ["First", "Last", "Obs", "Breakpoint"]
        if partition.intervals is not None:
            columns += map(partition.written, partition.intervals.T)
            head.append(coefficients.interval_heading(estimates.level))
        rows = [Row(str(at + 1), [column[at] for column in columns if at < len(column)]) for at in range(len(first))]
        return [Grid((10, 10, 8, 12, 12, 12)[: len(columns)], [Row("Segment", head)], [rows])]

    def regimes(self, estimates: Estimates) -> Regimes:
        plan, points = self.plan, self.partition.written(self.partition.points)
        if not plan.bending or not points:
            conditions = self.partition.conditions(axis_name(estimates))
            return Regimes(dict(zip(plan.indicators(len(points)), conditions, strict=False)), {}, {})
        changes = {plan.change(knot): f"the change in the slope at {point}" for knot, point in enumerate(points)}
        return Regimes({}, changes, {plan.bending: "it is below the first knot"})

    def equation(self, estimates: Estimates, digits: int) -> str:
        """The equation of each segment, with where it holds."""
        lines = []
        for segment, condition in enumerate(self.partition.conditions(axis_name(estimates), digits)):
            right = " + ".join([self._right_side(estimates, segment, digits), *estimates.design.offsets.values()])
            line = f"{self.left_side(estimates, None)} = {right}"
            lines.append(f"{line}  if {condition}" if condition else line)
        return "\n".join(lines)

    def _right_side(self, estimates: Estimates, segment: int, digits: int) -> str:
        plan, own = self.plan, self._own_params(estimates, segment)
        if plan.nonlinear:
            return written_out(plan.nonlinear[segment % len(plan.nonlinear)].template, own, digits)
        subterms = named_subterms(plan.curve(segment)) + named_subterms(plan.common)
        slopes = [(subterm, names) for subterm, names in subterms if subterm.factors]
        design = replace(estimates.design, info=joined([(Subterm("Intercept", (), 0), ["Intercept"]), *slopes]))
        values = {name: value for name, value in (estimates.by_term | own).items() if value or name != "Intercept"}
        return linear_sum(design, values, digits)

    def _own_params(self, estimates: Estimates, segment: int) -> dict[str, float]:
        """The coefficients that hold in one segment alone: of a broken line, its intercept and slope there."""
        plan, points = self.plan, self.partition.points
        params = estimates.by_term
        if not plan.bending:
            names = plan.curve(segment).names
            return {name: params[plan.coefficient(segment, name) if len(points) else name] for name in names}
        changes = np.nan_to_num([params[name] for name in plan.changes(segment)])
        intercept = params.get("Intercept", 0.0) - changes @ plan.transformed(points[:segment])
        return {"Intercept": intercept, plan.bending: params[plan.bending] + changes.sum()}


def axis_name(estimates: Estimates) -> str:
    """The name of the variable in which the breaks lie."""
    return estimates.design.auxiliary["by"].name
