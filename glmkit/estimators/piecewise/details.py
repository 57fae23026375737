"""A fitted piecewise regression: its breakpoints and segments, and how it prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.info import DesignInfo, Subterm
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError, listing, whole_number
from glmkit.estimators.piecewise import evidence
from glmkit.estimators.piecewise.design import Knotted, with_breaks_moved, with_jumps_moved
from glmkit.estimators.piecewise.plan import Plan, joined, named_subterms
from glmkit.estimators.piecewise.points import shown, written
from glmkit.estimators.piecewise.rivals import Rival
from glmkit.estimators.piecewise.search import Ordered, admissible, refuse_crowding, search_of
from glmkit.estimators.piecewise.transform import transformed
from glmkit.formula.nonlinear import written_out
from glmkit.inference.distributions import wald_columns
from glmkit.report import coefficients, headers
from glmkit.report.captions import Caption, captions
from glmkit.report.elements import Beside, Cell, Element, Facts, Grid, Row
from glmkit.report.equations import linear_sum
from glmkit.report.explanation import Regimes
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Test, aligned
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, check, has_rows, requires
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.breaks.axis import Axis, Breaks, Search
from glmkit.solvers.breaks.curves import Nonlinear
from glmkit.solvers.contract import Optimum


@dataclass(frozen=True, eq=False)
class Partition:
    """Where the segments lie, in numbers or days. Estimated breaks have `intervals`, at the fit's level."""

    points: Array
    extents: Array  # the first and the last value in each segment
    sizes: Array
    min_size: int
    calendar: str | None
    lags: int | None
    variances: Array | None = None
    intervals: Array | None = None
    rivals: tuple[Rival, ...] = ()  # of estimated jumps

    @classmethod
    def of(cls, axis: Axis, breaks: Breaks, calendar: str | None, lags: int | None) -> "Partition":
        bounds = axis.bounded(breaks.cuts)
        extents, sizes = axis.values[[bounds[:-1], bounds[1:] - 1]], np.diff(axis.sizes[bounds]).astype(np.int64)
        return cls(breaks.points, extents, sizes, axis.min_size, calendar, lags)


@dataclass(frozen=True, eq=False)
class PiecewiseDetails(Details):
    """`breaks` counts the breakpoints that were estimated. A row that equals a breakpoint is on its left."""

    breaks: int
    plan: Plan = field(repr=False)
    partition: Partition = field(repr=False)

    @attribute()
    def breakpoints(self, fit: Fit) -> Array | pd.Index:
        """The breakpoints in order, as dates if `by` holds them. That of a jump is the last value on its left."""
        return self.marks()

    def marks(self) -> Array | pd.Index:
        points: Array | pd.Index = shown(self.partition.points, self.partition.calendar)
        return points

    @requires()
    def breakpoints_conf_int(self, fit: Fit, *, level: float | None = None) -> pd.DataFrame:
        """For each breakpoint, the span of the points that the data does not reject: `lower` and `upper`."""
        ends, calendar = self._break_intervals(fit, fit.level_or_default(level)), self.partition.calendar
        index = pd.RangeIndex(1, len(ends) + 1, name="break")
        return pd.DataFrame({"lower": shown(ends[:, 0], calendar), "upper": shown(ends[:, 1], calendar)}, index)

    @attribute()
    def segments(self, fit: Fit) -> pd.DataFrame:
        """A row for each segment: its `first` and `last` value of `by`, its `nobs` and its own coefficients."""
        partition = self.partition
        first, last = (shown(ends, partition.calendar) for ends in partition.extents)
        own = pd.DataFrame([self._own(fit.estimates, segment) for segment in range(len(partition.sizes))])
        frame = pd.DataFrame({"first": first, "last": last, "nobs": partition.sizes})
        frame = pd.concat([frame, own.rename(columns={name: f"{name} coefficient" for name in frame})], axis=1)
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="segment"))

    @requires(has_rows)
    def ssr_profile(self, fit: Fit, which: int = 1) -> pd.Series:
        """The sum of squares by the place of one breakpoint, counted from 1, with any others where they are."""
        if whole_number("which", which, least=1) > len(self.partition.points):
            raise GlmkitError(f"There is no breakpoint {which}: the fit has {len(self.partition.points)}.")
        if not self.breaks:
            raise GlmkitError("The breakpoints were given, so none has a profile. Use breaks= in place of at=.")
        search, breaks = self._search(fit.estimation_sample)
        points, totals = search.profile(breaks, which - 1)
        return pd.Series(totals, pd.Index(shown(points, self.partition.calendar), name=_by(fit.estimates)), name="ssr")

    @requires(has_rows)
    def break_test(self, fit: Fit) -> Test:
        """The test of no break at all: Chow's at known points, and otherwise the largest F for one break.

        The second has a simulated p-value, the same on every run, that allows for the search. Both honour `vce=`.
        """
        estimates, sample, optimum = fit.estimates, fit.estimation_sample, fit.optimum
        ordered, plan, partition = Ordered.of(sample.rows, sample.counts_weights), self.plan, self.partition
        null = "H0: no break; the first curve holds throughout" if len(plan.curves) > 1 else "H0: no break"
        if len(partition.points) and not self.breaks:
            where = f"{_by(estimates)} = {listing(self._written(partition.points))}"
            if plan.nested:
                chow = evidence.chow(sample, ordered, plan, optimum, estimates)
                return Test.of(chow, [f"Chow test of a break at {where}", null])
            cuts = ordered.axis.values.searchsorted(partition.points, "right")
        else:
            axis = admissible(ordered, plan, partition.min_size)
            refuse_crowding(axis, plan, 1, _by(estimates))
            where, cuts = f"an unknown {_by(estimates)}", axis.between(0, axis.end)
        if not plan.bending and not plan.curves[0].width:
            raise GlmkitError("break_test() asks whether the first curve changes, and all its terms are in common=.")
        statistic, df, p_value = evidence.sup_f(sample, ordered, cuts, plan, estimates.errors, partition.lags)
        heading = [f"Test of a break at {where}, with a simulated p-value", null]
        facts = aligned([(f"sup F({df[0]}, {df[1]})", fixed(statistic, 2)), ("Prob > sup F", fixed(p_value, 4))])
        return Test([Facts(heading), facts], statistic, *df, p_value)

    def equation(self, estimates: Estimates, digits: int) -> str:
        """The equation of each segment, with where it holds."""
        name, ranges = estimates.design.response.name, self._ranges(estimates, digits)
        conditions = [f"  if {condition}" if condition else "" for condition in ranges]
        return "\n".join(f"{name} = {self._right_side(estimates, at, digits)}{to}" for at, to in enumerate(conditions))

    def rivals(
        self, estimates: Estimates, sample: Sample | None, optimum: Optimum | None
    ) -> list[tuple[Estimates, Optimum | None]]:
        """A rival may put a row in another segment, which no covariance of the coefficients can express."""
        rivals = []
        for rival in self.partition.rivals:
            known = replace(estimates, theta=rival.theta, covariance=rival.covariance)
            for points in rival.ends:
                moved = with_breaks_moved(sample, self.plan, optimum, points) if sample and optimum else None
                rivals.append((with_jumps_moved(known, self.plan, points), moved))
        return rivals

    def regimes(self, estimates: Estimates) -> Regimes:
        plan, points = self.plan, self._written(self.partition.points)
        ranges = dict(zip(plan.indicators(len(points)), self._ranges(estimates), strict=False))
        changes = {
            name: f"the change in the slope at {at}"
            for name, at in zip(plan.changes(len(points)), points, strict=False)
        }
        return Regimes(ranges, changes, {plan.bending: "it is below the first knot"} if plan.bending and points else {})

    def _search(self, sample: Sample) -> tuple[Search, Breaks]:
        points = self.partition.points
        search = search_of(
            Ordered.of(sample.rows, sample.counts_weights), self.plan, len(points), self.partition.min_size
        )
        return search, Breaks(search.axis.values.searchsorted(points, "right"), points)

    def _break_intervals(self, fit: Fit, level: float) -> Array:
        partition = self.partition
        if partition.intervals is None or partition.variances is None:
            if len(partition.points):
                raise GlmkitError("The breakpoints were given, so they have no interval. Use breaks= in place of at=.")
            return np.empty((0, 2))
        if level == fit.estimates.level:
            return partition.intervals
        check(fit, "An interval for a breakpoint at another level", has_rows)
        search, breaks = self._search(fit.estimation_sample)
        return evidence.intervals(search, breaks, self.plan, fit.estimates, partition.variances, level)

    def _own(self, estimates: Estimates, segment: int) -> dict[str, float]:
        """The coefficients that hold in one segment alone: of a broken line, its intercept and slope there."""
        params, points = estimates.by_term, self.partition.points
        if not (bending := self.plan.bending):
            return {
                name: params[self.plan.coefficient(segment, name) if len(points) else name]
                for name in self.plan.curve(segment).names
            }
        changes = np.nan_to_num([params[name] for name in self.plan.changes(segment)])
        return {
            "Intercept": params.get("Intercept", 0.0) - changes @ transformed(self.plan, points[:segment]),
            bending: params[bending] + changes.sum(),
        }

    def _right_side(self, estimates: Estimates, segment: int, digits: int) -> str:
        plan, own = self.plan, self._own(estimates, segment)
        if plan.nonlinear:
            return written_out(plan.nonlinear[segment % len(plan.nonlinear)].template, own, digits)
        subterms = [
            named for info in (plan.curve(segment), plan.common) for named in named_subterms(info) if named[0].factors
        ]
        design = replace(estimates.design, info=joined([(Subterm("Intercept", (), 0), ["Intercept"]), *subterms]))
        values = {name: value for name, value in (estimates.by_term | own).items() if value or name != "Intercept"}
        return linear_sum(design, values, digits)

    def _written(self, points: Array, digits: int = 7) -> list[str]:
        """Points as text, to the precision that the range of the data calls for."""
        return written(np.append(self.partition.extents.ravel()[[0, -1]], points), self.partition.calendar, digits)[2:]

    def _ranges(self, estimates: Estimates, digits: int = 7) -> list[str]:
        """The condition that holds in each segment."""
        points, by = self._written(self.partition.points, digits), _by(estimates)
        inner = [f"{low} < {by} <= {high}" for low, high in pairwise(points)]
        return [f"{by} <= {points[0]}", *inner, f"{by} > {points[-1]}"] if points else [""]

    def captions(self, estimates: Estimates) -> Mapping[str, Caption]:
        plan, own_captions = self.plan, dict[str, Caption]()
        if not len(self.partition.points):
            return super().captions(estimates)
        for knot, point in enumerate(self._written(self.partition.points) if plan.bending else []):
            own_captions[plan.change(knot)] = Caption(f"at {point}", "Change of slope")
        for segment, title in enumerate(self._ranges(estimates)):
            own = _captions_of(estimates, plan.curve(segment))
            for name in own or plan.curve(segment).names:
                label = " ".join(filter(None, own[name][1::-1])) if own else f"/{name}"
                own_captions[plan.coefficient(segment, name)] = Caption(label, title)
        common = _captions_of(estimates, plan.common)
        return {**common, **own_captions} if plan.bending else {**own_captions, **common}

    def header(self, estimates: Estimates) -> list[Element]:
        statistics = estimates.statistics
        facts = [("Number of obs", count(statistics.nobs)), ("Breaks", count(len(self.partition.points)))]
        facts += [("R-squared", fixed(statistics.rsquared, 4)), ("Adj R-squared", fixed(statistics.rsquared_adj, 4))]
        right = Facts([*facts, ("Root MSE", general(statistics.rmse, 7))], 16, 10)
        title = Facts(
            [f"{estimates.spec.title} in {_by(estimates)}, {'continuous' if self.plan.bending else 'with jumps'}"]
        )
        if not estimates.errors.model_based:
            return [Beside(title, right)]
        return [title, Beside(headers.anova(statistics), right)]

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        """A broken line adds each segment's own slope, which is the first one plus the changes so far."""
        knots = len(self.partition.points)
        if not self.plan.bending or not knots:
            return equations
        places = [[*estimates.by_term].index(name) for name in [self.plan.bending, *self.plan.changes(knots)]]
        variances = estimates.variances(
            lambda v: estimates.reported(v)[np.ix_(places, places)].cumsum(0).cumsum(1).diagonal()
        )
        columns = wald_columns(np.nancumsum(estimates.params[places]), np.sqrt(variances), estimates.errors.df, level)
        columns = coefficients.exponentiated(columns) if eform else columns
        slopes = [
            Row(title, coefficients.figures(columns, at), "level") for at, title in enumerate(self._ranges(estimates))
        ]
        column = _by(estimates) if self.plan.transform is None else self.plan.bending
        return [*equations, [Row(f"Slope in {column}", style="group"), *slopes]]

    def footer(self, estimates: Estimates) -> list[Element]:
        partition = self.partition
        if not len(partition.points):
            return []
        columns = [
            *map(self._written, partition.extents),
            [*map(count, partition.sizes)],
            self._written(partition.points),
        ]
        head: list[Cell | str] = ["First", "Last", "Obs", "Breakpoint"]
        if partition.intervals is not None:
            columns += map(self._written, partition.intervals.T)
            head.append(coefficients.interval_heading(estimates.level))
        rows = [Row(str(at + 1), [c[at] for c in columns if at < len(c)]) for at in range(len(partition.sizes))]
        return [Grid((10, 10, 8, 12, 12, 12)[: len(columns)], [Row("Segment", head)], [rows])]


def _by(estimates: Estimates) -> str:
    return estimates.design.auxiliary["by"].name


def _captions_of(estimates: Estimates, info: DesignInfo) -> dict[str, Caption]:
    return captions(replace(estimates.design, info=info))


save_as("piecewise details", PiecewiseDetails, "breaks plan partition")
save_as("broken line", Knotted, "knots")
save_as("piecewise plan", Plan, "curves common bending nonlinear transform indicator_suffix coefficient_suffix")
save_as("nonlinear segment", Nonlinear, "curve start bounds template")
save_as("partition", Partition, "points extents sizes min_size calendar lags variances intervals rivals")
save_as("rival fit", Rival, "points ends covariance", working_params="theta")
