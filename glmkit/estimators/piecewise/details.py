"""What a piecewise regression adds to a result: its breakpoints, their intervals and test, and its segments."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError, listing, whole_number
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.piecewise import evidence
from glmkit.estimators.piecewise.design import Knotted, KnottedLink, with_breaks_moved, with_jumps_moved
from glmkit.estimators.piecewise.partition import Partition
from glmkit.estimators.piecewise.plan import Plan
from glmkit.estimators.piecewise.rivals import Rival
from glmkit.estimators.piecewise.search import SortedSample
from glmkit.estimators.piecewise.table import PiecewiseTable, axis_name
from glmkit.report import headers
from glmkit.report.elements import Beside, Element, Facts, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Test, aligned
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, check, has_rows, requires
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.breaks.axis import Breaks, Search
from glmkit.solvers.breaks.curves import Nonlinear
from glmkit.solvers.contract import Optimum


def _has_no_given_points(fit: Fit) -> str | None:
    if fit.estimates.spec.breaks or not len(fit.details.marks()):
        return None
    return "{name} is for estimated breakpoints, and these were given. Use breaks= in place of at=."


def _has_points(fit: Fit) -> str | None:
    return None if len(fit.details.marks()) else "{name} has no breakpoint to move in this fit. Use breaks=1 or more."


@dataclass(frozen=True, eq=False)
class PiecewiseDetails(PiecewiseTable):
    """The attributes and methods that only a piecewise fit has."""

    @attribute()
    def breakpoints(self, fit: Fit) -> Array | pd.Index:
        """The breakpoints in order, as dates if `by` holds them. That of a jump is the last value on its left."""
        return self.marks()

    @requires(_has_no_given_points)
    def breakpoints_conf_int(self, fit: Fit, *, level: float | None = None) -> pd.DataFrame:
        """For each breakpoint, the span of the points that the data does not reject: `lower` and `upper`."""
        partition, level = self.partition, fit.level_or_default(level)
        ends = np.empty((0, 2)) if partition.intervals is None else partition.intervals
        if partition.variances is not None and level != fit.estimates.level:
            check(fit, "An interval for a breakpoint at another level", has_rows)
            search, breaks = self._search(fit)
            ends = evidence.intervals(search, breaks, self.plan, fit.estimates.errors.df, partition.variances, level)
        lower, upper = map(partition.shown, ends.T)
        return pd.DataFrame({"lower": lower, "upper": upper}, pd.RangeIndex(1, len(ends) + 1, name="break"))

    @attribute()
    def segments(self, fit: Fit) -> pd.DataFrame:
        """A row for each segment: its `first` and `last` value of `by`, its `nobs` and its own coefficients."""
        first, last = map(self.partition.shown, self.partition.extents)
        frame = pd.DataFrame({"first": first, "last": last, "nobs": self.partition.sizes})
        own = pd.DataFrame([self._own_params(fit.estimates, segment) for segment in range(len(frame))])
        frame = pd.concat([frame, own.rename(columns={name: f"{name} coefficient" for name in frame})], axis=1)
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="segment"))

    @requires(_has_points, _has_no_given_points, has_rows)
    def ssr_profile(self, fit: Fit, which: int = 1) -> pd.Series:
        """The sum of squares by the place of one breakpoint, counted from 1, with any others where they are."""
        return self._profile(fit, which).rename("ssr")

    def _profile(self, fit: Fit, which: int) -> pd.Series:
        if whole_number("which", which, least=1) > len(self.partition.points):
            raise GlmkitError(f"There is no breakpoint {which}: the fit has {len(self.partition.points)}.")
        search, breaks = self._search(fit)
        points, totals = search.profile(breaks, which - 1)
        return pd.Series(totals, pd.Index(self.partition.shown(points), name=axis_name(fit.estimates)))

    @requires(has_rows)
    def break_test(self, fit: Fit) -> Test:
        """The test of no break at all: Chow's at known points, and otherwise the largest F for one break.

        The second has a simulated p-value, the same on every run, that allows for the search. Both follow `vce=`.
        With `family=`, the first is Wald's test and the second a score test.
        """
        plan, partition = self.plan, self.partition
        ordered = self._ordered(fit)
        null = "H0: no break; the first curve holds throughout" if len(plan.curves) > 1 else "H0: no break"
        if len(partition.points) and not self.breaks:
            where = f"{ordered.by} = {listing(partition.written(partition.points))}"
            if plan.nested and not fit.estimation_sample.unseparated:
                chow = evidence.chow(ordered, fit.optimum, fit.estimates)
                return Test.of(chow, [f"Chow test of a break at {where}", null])
            cuts = ordered.axis.cuts_at(partition.points)
        else:
            where = f"an unknown {ordered.by}"
            axis = ordered.admissible(partition.min_size)
            ordered.refuse_too_many(1, axis)
            cuts = axis.between(0, axis.end)
        if not plan.bending and not plan.curves[0].width:
            raise GlmkitError("break_test() asks whether the first curve changes, and all its terms are in common=.")
        statistic, df, p_value = evidence.sup_f(ordered, cuts, fit.estimates.errors, partition.lags)
        heading = [
            f"{'Score test' if ordered.likelihood else 'Test'} of a break at {where}, with a simulated p-value",
            null,
        ]
        facts = aligned([(f"sup F({df[0]}, {df[1]})", fixed(statistic, 2)), ("Prob > sup F", fixed(p_value, 4))])
        return Test([Facts(heading), facts], statistic, *df, p_value)

    def marks(self) -> Array | pd.Index:
        return self.partition.shown(self.partition.points)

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

    def _search(self, fit: Fit) -> tuple[Search, Breaks]:
        points = self.partition.points
        search = self._ordered(fit).search(len(points), self.partition.min_size)
        return search, Breaks(
            search.axis.cuts_at(points), points, fit.estimates.params if self.plan.nonlinear else None
        )

    def _ordered(self, fit: Fit) -> SortedSample:
        return SortedSample(fit.estimation_sample, self.plan)


@dataclass(frozen=True, eq=False)
class PiecewiseGLMDetails(GLMDetails, PiecewiseDetails):
    """Those of a generalised linear model with breaks."""

    @requires(_has_points, _has_no_given_points, has_rows)
    def deviance_profile(self, fit: Fit, which: int = 1) -> pd.Series:
        """The deviance by the place of one breakpoint, counted from 1, with any others where they are."""
        return self._profile(fit, which).rename("deviance")

    def header(self, estimates: Estimates) -> list[Element]:
        statistics = estimates.statistics
        left = [("Family", self.family), ("Link", self.link), ("Deviance", general(statistics.deviance, 10))]
        right = [("Number of obs", count(statistics.nobs)), ("Breaks", count(len(self.partition.points)))]
        right += [("Residual df", count(statistics.df_resid)), ("Scale parameter", general(statistics.scale))]
        if estimates.spec.criterion == "likelihood":
            left.append(headers.log_likelihood(estimates, 10))
        return [Facts([self.title(estimates)]), Beside(Facts(left, 21, 17), Facts(right, 16, 10))]

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        return PiecewiseDetails.sections(self, estimates, equations, eform, level)

    def footer(self, estimates: Estimates) -> list[Element]:
        return PiecewiseDetails.footer(self, estimates)

    def _ordered(self, fit: Fit) -> SortedSample:
        """The search had all the rows, and also those that its result predicts perfectly."""
        sample = fit.estimation_sample
        whole = sample.restricted(sample.unseparated) if sample.unseparated else sample
        return SortedSample(whole, self.plan, self.likelihood(fit.estimates))


save_as("piecewise details", PiecewiseDetails, "breaks plan partition")
save_as(
    "piecewise glm details",
    PiecewiseGLMDetails,
    "breaks plan partition family link alpha var_power event firth penalised_llf alpha_se chibar2 chibar2_pvalue",
)
save_as("broken line", Knotted, "knots")
save_as("linked broken line", KnottedLink, "link floor knots")
save_as("piecewise plan", Plan, "curves common bending nonlinear transform indicator_suffix coefficient_suffix joined")
save_as("nonlinear segment", Nonlinear, "curve start bounds template")
save_as("partition", Partition, "points extents sizes min_size calendar lags variances intervals rivals")
save_as("rival fit", Rival, "points ends covariance", working_params="theta")
