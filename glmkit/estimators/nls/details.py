"""A fitted curve: its table, its equation and its profile intervals."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.rows import Rows
from glmkit.errors import FormulaError
from glmkit.formula.nonlinear import written_out
from glmkit.inference.distributions import critical_value
from glmkit.inference.profile import interval_ends
from glmkit.report import headers
from glmkit.report.captions import Caption
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.equations import Equation
from glmkit.report.numbers import count, fixed, general
from glmkit.results.arguments import significant_digits
from glmkit.results.result import Result
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import SumOfSquares
from glmkit.solvers.nonlinear.profile import Profile


class NonlinearResult(Result):
    """A fitted nonlinear regression."""

    def equation(self, digits: int = 7) -> Any:
        """The formula with the estimates in place of its parameters."""
        digits = significant_digits(digits)
        curve = written_out(self.template, {str(name): value for name, value in self.params.items()}, digits)
        return Equation(f"{self.estimates.design.response.name} = {curve}")

    def _rows(self, new: Any) -> Rows:
        if new is not None and "looks_across_rows" in self.estimates.statistics:
            raise FormulaError(
                "A function in the curve depends on the other rows, so it would change its meaning on new data. "
                "Make its value in each row depend on that row alone, or call it yourself with fit.params."
            )
        return super()._rows(new)

    def _profile_ends(self, level: float) -> Array:
        """Where the F test of one value of a parameter starts to reject, as in R's `confint`."""
        found, rows = self.estimates, self._data("A profile interval")[1].rows
        assert isinstance(found.predictor, Curve)
        criterion = SumOfSquares.of(rows, found.predictor, Bounds(*self.bounds))
        best, critical = criterion.at(found.theta), critical_value(level, self.df_resid)
        if not self.rmse * math.sqrt(self.df_resid) > 1e4 * best.rounding:
            # With no residuals to speak of, the curve is linear over the whole interval.
            return self.conf_int(level=level).to_numpy()

        def ends(j: int) -> list[float]:
            profile = Profile(criterion, best, j, self.scale, critical)
            pair = interval_ends(profile.distance, found.theta[j], found.std_errors[j], critical)
            return [profile.confirmed(end) for end in pair]

        return criterion.bounds.clip(np.transpose([ends(j) for j in range(len(found.theta))])).T

    def _captions(self) -> Mapping[str, Caption]:
        return {str(name): Caption(f"/{name}") for name in self.estimates.names}

    def _header(self) -> list[Element]:
        y = self.estimates.design.response.name
        form = f"{y} = f + e" if self.error == "additive" else f"{y} = f * exp(e), fitted on the log scale"
        title = Facts([f"{self.estimates.title} with {self.error} error: {form}"])
        facts = [
            ("Number of obs", count(self.nobs)),
            ("R-squared", fixed(self.rsquared, 4)),
            ("Adj R-squared", fixed(self.rsquared_adj, 4)),
            ("Root MSE", general(self.rmse)),
            ("Res. dev.", general(-2 * self.llf)),
        ]
        sums = headers.anova((self.ess, self.df_model), (self.ssr, self.df_resid), (self.tss, self.nobs - 1))
        if not self.estimates.errors.model_based:
            return [title, Beside(Facts([]), Facts(facts, 14, 10))]
        return [title, Beside(sums, Facts(["", *facts], 14, 10))]
