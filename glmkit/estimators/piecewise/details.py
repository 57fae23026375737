"""A fitted piecewise regression: its breakpoints and segments, and how it prints."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce, wraps
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.design.info import DesignInfo, Subterm
from glmkit.errors import GlmkitError, listing, whole_number
from glmkit.estimators.piecewise import evidence
from glmkit.estimators.piecewise.design import with_breaks_moved, with_jumps_moved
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
from glmkit.report.equations import Equation, linear_sum
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Test, aligned
from glmkit.results.arguments import significant_digits
from glmkit.results.result import Result
from glmkit.solvers.breaks.axis import Axis, Breaks, Search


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


class PiecewiseResult(Result):
    """A fitted piecewise regression. A row is on the left of a breakpoint if it does not exceed it."""

    plan: Plan
    partition: Partition

    @property
    def breakpoints(self) -> Any:
        """The breakpoints in order, as dates if `by` holds them. That of a jump is the last value on its left."""
        return shown(self.partition.points, self.partition.calendar)

    def breakpoints_conf_int(self, *, level: float | None = None) -> pd.DataFrame:
        """For each breakpoint, the span of the points that the data does not reject: `lower` and `upper`."""
        ends, calendar = self._break_intervals(self._level(level)), self.partition.calendar
        index = pd.RangeIndex(1, len(ends) + 1, name="break")
        return pd.DataFrame({"lower": shown(ends[:, 0], calendar), "upper": shown(ends[:, 1], calendar)}, index)

    @property
    def segments(self) -> pd.DataFrame:
        """A row for each segment: its `first` and `last` value of `by`, its `nobs` and its own coefficients."""
        partition = self.partition
        first, last = (shown(ends, partition.calendar) for ends in partition.extents)
        own = pd.DataFrame([self._own(segment) for segment in range(len(partition.sizes))])
        frame = pd.DataFrame({"first": first, "last": last, "nobs": partition.sizes})
        frame = pd.concat([frame, own.rename(columns={name: f"{name} coefficient" for name in frame})], axis=1)
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="segment"))

    def ssr_profile(self, which: int = 1) -> pd.Series:
        """The sum of squares by the place of one breakpoint, counted from 1, with any others where they are."""
        if whole_number("which", which, least=1) > len(self.partition.points):
            raise GlmkitError(f"There is no breakpoint {which}: the fit has {len(self.partition.points)}.")
        if not self.breaks:
            raise GlmkitError("The breakpoints were given, so none has a profile. Use breaks= in place of at=.")
        search, breaks = self._search("ssr_profile()")
        points, totals = search.profile(breaks, which - 1)
        return pd.Series(totals, pd.Index(shown(points, self.partition.calendar), name=self._by), name="ssr")

    def break_test(self) -> Test:
        """The test of no break at all: Chow's at known points, and otherwise the largest F for one break.

        The second has a simulated p-value, the same on every run, that allows for the search. Both honour `vce=`.
        """
        sample, optimum = self._data("break_test()")
        ordered, plan, partition = Ordered.of(sample.rows, sample.counts_weights), self.plan, self.partition
        null = "H0: no break; the first curve holds throughout" if len(plan.curves) > 1 else "H0: no break"
        if len(partition.points) and not self.breaks:
            where = f"{self._by} = {listing(self._written(partition.points))}"
            if plan.nested:
                chow = evidence.chow(sample, ordered, plan, optimum, self.estimates)
                return Test.of(chow, [f"Chow test of a break at {where}", null])
            cuts = ordered.axis.values.searchsorted(partition.points, "right")
        else:
            axis = admissible(ordered, plan, partition.min_size)
            refuse_crowding(axis, plan, 1, self._by)
            where, cuts = f"an unknown {self._by}", axis.between(0, axis.end)
        if not plan.bending and not plan.curves[0].width:
            raise GlmkitError("break_test() asks whether the first curve changes, and all its terms are in common=.")
        statistic, df, p_value = evidence.sup_f(sample, ordered, cuts, plan, self.estimates.errors, partition.lags)
        heading = [f"Test of a break at {where}, with a simulated p-value", null]
        facts = aligned([(f"sup F({df[0]}, {df[1]})", fixed(statistic, 2)), ("Prob > sup F", fixed(p_value, 4))])
        return Test([Facts(heading), facts], statistic, *df, p_value)

    def equation(self, digits: int = 7) -> Any:
        """The equation of each segment, with where it holds."""
        digits = significant_digits(digits)
        name, ranges = self.estimates.design.response.name, self._ranges(digits)
        conditions = [f"  if {condition}" if condition else "" for condition in ranges]
        return Equation("\n".join(f"{name} = {self._right_side(at, digits)}{to}" for at, to in enumerate(conditions)))

    @wraps(Result.predict)
    def predict(self, *arguments: Any, **options: Any) -> Any:
        band = super().predict(*arguments, **options)
        if not self.partition.rivals or options.get("interval") is None:
            return band
        # A rival may put a row in another segment, which no covariance of the coefficients can express.
        others = (other.predict(*arguments, **options) for other in self._rivals())
        unknown = np.nan * band["estimate"]
        widest = reduce(_widened, others, band.assign(std_error=unknown, lower=unknown, upper=unknown))
        return widest.where(band.notnull())

    def _rivals(self) -> Iterator[Result]:
        """Each rival fit, with its jump at either end of the places that it stands for."""
        for rival in self.partition.rivals:
            known = replace(self.estimates, theta=rival.theta, covariance=rival.covariance)
            for points in rival.ends:
                estimates = with_jumps_moved(known, self.plan, points)
                if self._fitted_to:
                    sample, optimum = self._fitted_to
                    yield Result(estimates, sample, with_breaks_moved(sample, self.plan, optimum, points))
                else:
                    yield Result(estimates)

    @property
    def _by(self) -> str:
        return self.estimates.design.auxiliary["by"].name

    @property
    def _by_name(self) -> dict[str, float]:
        return dict(zip(map(str, self.estimates.names), self.estimates.params.tolist(), strict=True))

    def _search(self, purpose: str) -> tuple[Search, Breaks]:
        sample, points = self._data(purpose)[0], self.partition.points
        search = search_of(
            Ordered.of(sample.rows, sample.counts_weights), self.plan, len(points), self.partition.min_size
        )
        return search, Breaks(search.axis.values.searchsorted(points, "right"), points)

    def _break_intervals(self, level: float) -> Array:
        partition = self.partition
        if partition.intervals is None or partition.variances is None:
            if len(partition.points):
                raise GlmkitError("The breakpoints were given, so they have no interval. Use breaks= in place of at=.")
            return np.empty((0, 2))
        if level == self.estimates.level:
            return partition.intervals
        search, breaks = self._search("An interval for a breakpoint at another level")
        return evidence.intervals(search, breaks, self.plan, self.estimates, partition.variances, level)

    def _own(self, segment: int) -> dict[str, float]:
        """The coefficients that hold in one segment alone: of a broken line, its intercept and slope there."""
        params, points = self._by_name, self.partition.points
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

    def _right_side(self, segment: int, digits: int) -> str:
        plan, own = self.plan, self._own(segment)
        if plan.nonlinear:
            return written_out(plan.nonlinear[segment % len(plan.nonlinear)].template, own, digits)
        subterms = [
            named for info in (plan.curve(segment), plan.common) for named in named_subterms(info) if named[0].factors
        ]
        design = replace(self.estimates.design, info=joined([(Subterm("Intercept", (), 0), ["Intercept"]), *subterms]))
        values = {name: value for name, value in (self._by_name | own).items() if value or name != "Intercept"}
        return linear_sum(design, values, digits)

    def _written(self, points: Array, digits: int = 7) -> list[str]:
        """Points as text, to the precision that the range of the data calls for."""
        return written(np.append(self.partition.extents.ravel()[[0, -1]], points), self.partition.calendar, digits)[2:]

    def _ranges(self, digits: int = 7) -> list[str]:
        """The condition that holds in each segment."""
        points, by = self._written(self.partition.points, digits), self._by
        inner = [f"{low} < {by} <= {high}" for low, high in pairwise(points)]
        return [f"{by} <= {points[0]}", *inner, f"{by} > {points[-1]}"] if points else [""]

    def _captions(self) -> Mapping[str, Caption]:
        plan, found = self.plan, dict[str, Caption]()
        if not len(self.partition.points):
            return super()._captions()
        for knot, point in enumerate(self._written(self.partition.points) if plan.bending else []):
            found[plan.change(knot)] = Caption(f"at {point}", "Change of slope")
        for segment, title in enumerate(self._ranges()):
            own = self._captions_of(plan.curve(segment))
            for name in own or plan.curve(segment).names:
                label = " ".join(filter(None, own[name][1::-1])) if own else f"/{name}"
                found[plan.coefficient(segment, name)] = Caption(label, title)
        common = self._captions_of(plan.common)
        return {**common, **found} if plan.bending else {**found, **common}

    def _captions_of(self, info: DesignInfo) -> dict[str, Caption]:
        return captions(replace(self.estimates.design, info=info))

    def _header(self) -> list[Element]:
        found = self.estimates.statistics
        facts = [("Number of obs", count(found["nobs"])), ("Breaks", count(len(self.partition.points)))]
        facts += [("R-squared", fixed(found["rsquared"], 4)), ("Adj R-squared", fixed(found["rsquared_adj"], 4))]
        right = Facts([*facts, ("Root MSE", general(found["rmse"], 7))], 16, 10)
        title = Facts([f"{self.estimates.title} in {self._by}, {'continuous' if self.plan.bending else 'with jumps'}"])
        if not self.estimates.errors.model_based:
            return [Beside(title, right)]
        model, residual = (found["ess"], found["df_model"]), (found["ssr"], found["df_resid"])
        return [title, Beside(headers.anova(model, residual, (found["tss"], found["nobs"] - 1)), right)]

    def _sections(self, sections: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        """A broken line adds each segment's own slope, which is the first one plus the changes so far."""
        found, knots = self.estimates, len(self.partition.points)
        if not self.plan.bending or not knots:
            return sections
        places = [found.names.index(name) for name in [self.plan.bending, *self.plan.changes(knots)]]
        variances = found.variances(lambda v: found.reported(v)[np.ix_(places, places)].cumsum(0).cumsum(1).diagonal())
        columns = wald_columns(np.nancumsum(found.params[places]), np.sqrt(variances), found.errors.df, level)
        columns = coefficients.exponentiated(columns) if eform else columns
        slopes = [Row(title, coefficients.figures(columns, at), "level") for at, title in enumerate(self._ranges())]
        column = self._by if self.plan.transform is None else self.plan.bending
        return [*sections, [Row(f"Slope in {column}", style="group"), *slopes]]

    def _footer(self, eform: bool) -> list[Element]:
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
            head.append(coefficients.interval_heading(self.estimates.level))
        rows = [Row(str(at + 1), [c[at] for c in columns if at < len(c)]) for at in range(len(partition.sizes))]
        return [Grid((10, 10, 8, 12, 12, 12)[: len(columns)], [Row("Segment", head)], [rows])]


def _widened(band: Any, other: Any) -> Any:
    """A band that holds another too. Its standard error counts the distance between their estimates."""
    return band.assign(
        std_error=np.fmax(band["std_error"], np.hypot(other["std_error"], other["estimate"] - band["estimate"])),
        lower=np.fmin(band["lower"], other["lower"]),
        upper=np.fmax(band["upper"], other["upper"]),
    )
