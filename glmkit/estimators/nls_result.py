"""A fitted curve: its table, its equation and its profile intervals."""

from collections.abc import Mapping
from typing import Any

from glmkit.formula.nonlinear import written_out
from glmkit.report import headers
from glmkit.report.captions import Caption
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.equations import Equation
from glmkit.report.numbers import count, fixed, general
from glmkit.results.result import Result


class NonlinearResult(Result):
    """A fitted nonlinear regression."""

    def equation(self, digits: int = 7) -> Any:
        """The formula with the estimates in place of its parameters."""
        curve = written_out(self.template, self.params.to_dict(), digits)
        return Equation(f"{self.estimates.recipe.response.name} = {curve}")

    def _captions(self) -> Mapping[str, Caption]:
        return {str(name): Caption(f"/{name}") for name in self.estimates.names}

    def _header(self) -> list[Element]:
        y = self.estimates.recipe.response.name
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
