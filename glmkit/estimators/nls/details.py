"""A fitted curve: its table, its equation and its profile intervals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.formula.nonlinear import written_out
from glmkit.inference.distributions import critical_value
from glmkit.inference.profile import interval_ends
from glmkit.report import headers
from glmkit.report.captions import Caption
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.numbers import count, fixed, general
from glmkit.results.details import Details
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Optimum
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import SumOfSquares
from glmkit.solvers.nonlinear.profile import Profile
from glmkit.solvers.nonlinear.working_basis import RebasedCurve


@dataclass(frozen=True, eq=False)
class NonlinearDetails(Details):
    """The kind of `error`, and R-squared on the scale of the response. `template` is split at the parameters."""

    error: str
    rsquared_original: float
    template: tuple[str, ...] = field(repr=False)
    bounds: Array = field(repr=False)

    def equation(self, estimates: Estimates, digits: int) -> str:
        """The formula with the estimates in place of its parameters."""
        return f"{estimates.design.response.name} = {written_out(self.template, estimates.by_term, digits)}"

    def profile_intervals(self, estimates: Estimates, optimum: Optimum, level: float) -> Array:
        """Where the F test of one value of a parameter starts to reject, as in R's `confint`."""
        assert isinstance(estimates.predictor, Curve)
        theta, std_errors, statistics = estimates.params, estimates.std_errors, estimates.statistics
        criterion = SumOfSquares.of(optimum.rows, estimates.predictor, Bounds(*self.bounds))
        best, critical = criterion.at(theta), critical_value(level, statistics.df_resid)
        if not math.sqrt(optimum.dispersion * statistics.df_resid) > 1e4 * best.rounding:
            # With almost no residuals, the curve is linear over the whole interval.
            return np.column_stack([theta - critical * std_errors, theta + critical * std_errors])

        def ends(j: int) -> list[float]:
            profile = Profile(criterion, best, j, optimum.dispersion, critical)
            return [
                profile.confirmed(end) for end in interval_ends(profile.distance, theta[j], std_errors[j], critical)
            ]

        return criterion.bounds.clip(np.transpose([ends(j) for j in range(len(theta))])).T

    def captions(self, estimates: Estimates) -> Mapping[str, Caption]:
        return {name: Caption(f"/{name}") for name in estimates.by_term}

    def header(self, estimates: Estimates) -> list[Element]:
        y, statistics = estimates.design.response.name, estimates.statistics
        form = f"{y} = f + e" if self.error == "additive" else f"{y} = f * exp(e), fitted on the log scale"
        title = Facts([f"{estimates.spec.title} with {self.error} error: {form}"])
        facts = [
            ("Number of obs", count(statistics.nobs)),
            ("R-squared", fixed(statistics.rsquared, 4)),
            ("Adj R-squared", fixed(statistics.rsquared_adj, 4)),
            ("Root MSE", general(statistics.rmse)),
            ("Res. dev.", general(-2 * statistics.llf)),
        ]
        if not estimates.errors.model_based:
            return [title, Beside(Facts([]), Facts(facts, 14, 10))]
        return [title, Beside(headers.anova(statistics), Facts(["", *facts], 14, 10))]


save_as("nls details", NonlinearDetails, "error rsquared_original template bounds")
save_as("curve", Curve, "logged", expression="tree", parameters="names")
save_as("rebased curve", RebasedCurve, "logged directions inverse params theta", expression="tree", parameters="names")
save_as("bounds", Bounds, "lower upper")
