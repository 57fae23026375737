"""Stata's diagnostics of a regression: its residuals, its collinearity and its influential rows."""

from typing import Any

import pandas as pd

from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError, whole_number
from glmkit.inference import influence
from glmkit.inference.hypotheses import Statistic
from glmkit.inference.residuals import Residuals
from glmkit.inference.scenarios import lags_response
from glmkit.report import outputs
from glmkit.report.elements import Facts, Grid, Row
from glmkit.report.numbers import fixed, general
from glmkit.report.outputs import Test
from glmkit.results.arguments import flag
from glmkit.results.hypotheses import Hypotheses
from glmkit.solvers.contract import Optimum


class Diagnostics(Hypotheses):
    """The tests of residuals are for least squares: ols, nls and piecewise."""

    def _residuals(self, purpose: str) -> Residuals:
        self._for_inference(purpose)
        if not self._is_least_squares:
            raise GlmkitError(
                f"{purpose} tests the residuals of least squares, and this {self.model} model's need not be normal "
                "or of one variance. Use diagnose() for the checks that apply."
            )
        if self.estimates.statistics.get("weight_type") == "probability":
            raise GlmkitError(f"{purpose} does not hold under probability weights. Fit without them to run it.")
        if not self.rmse > 0:
            raise GlmkitError(f"The fit is exact, so {purpose} has no residuals to test.")
        return Residuals(*self._data(purpose))

    def hettest(self, *, rhs: bool = False, iid: bool = False, fstat: bool = False) -> Test:
        """Breusch and Pagan's test that the variance does not move with the fitted values or, if `rhs`, the regressors.

        It takes the errors to be normal. `iid` (Koenker's N R²) and `fstat` do not. R's `bptest` is rhs and iid.
        """
        rhs, iid, fstat = flag("rhs", rhs), flag("iid", iid), flag("fstat", fstat)
        if iid and fstat:
            raise GlmkitError("iid=True and fstat=True are two forms of the test. Choose one.")
        form = "iid" if iid else "fstat" if fstat else "normal"
        heading = [
            "Breusch-Pagan/Cook-Weisberg test for heteroskedasticity",
            f"Assumption: {'Normal' if form == 'normal' else 'i.i.d.'} error terms",
            "Variables: All independent variables" if rhs else f"Variable: Fitted values of {self._response}",
            "H0: Constant variance",
        ]
        return Test.of(self._residuals("hettest()").heteroskedasticity("rhs" if rhs else "fitted", form), heading)

    def white(self) -> Test:
        """White's test, on the regressors with their squares and products: Stata's `estat imtest, white`."""
        heading = ["White's test", "H0: Homoskedasticity", "Ha: Unrestricted heteroskedasticity"]
        return Test.of(self._residuals("white()").heteroskedasticity("products", "iid"), heading)

    def ovtest(self) -> Test:
        """Ramsey's RESET: the F test of adding the second to fourth powers of the fitted values."""
        heading = [
            "Ramsey RESET test for omitted variables",
            f"Omitted: Powers of fitted values of {self._response}",
            "H0: Model has no omitted variables",
        ]
        return Test.of(self._residuals("ovtest()").reset(), heading)

    def dwatson(self) -> float:
        """The Durbin-Watson statistic, which is near 2 if successive residuals are unrelated."""
        value = self._residuals("dwatson()").durbin_watson()
        line = f"Durbin-Watson d-statistic({len(self.estimates.theta):3}, {self.nobs:5}) = {general(value):>9}"
        caution = "With a lagged response among the regressors, d is biased towards 2. Use bgodfrey()."
        return outputs.Number(value).showing(Facts([line, *[caution] * lags_response(self.estimates.design)]))

    def bgodfrey(self, lags: int = 1) -> Test:
        """Breusch and Godfrey's test of serial correlation up to `lags` periods apart. It allows a lagged response."""
        found = self._residuals("bgodfrey()").breusch_godfrey(whole_number("lags", lags, least=1))
        heading = ["Breusch-Godfrey LM test for autocorrelation", f"Lags: {lags}", "H0: no serial correlation"]
        return Test.of(found, heading)

    def normality(self) -> Test:
        """Jarque and Bera's test that the residuals have the skewness and kurtosis of a normal distribution."""
        skewness, kurtosis = self._residuals("normality()").shape()
        found = Statistic(self.nobs * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24), 2)
        first = [("Skewness", fixed(skewness, 4)), ("Kurtosis", fixed(kurtosis, 4))]
        return Test.of(found, ["Jarque-Bera test for normality", "H0: Normal residuals"], first=first)

    def vif(self) -> pd.Series:
        """Each column's variance inflation factor, 1 / (1 - R²) from its regression on the others, greatest first."""
        factors = influence.variance_inflation(self._data("vif()")[1])
        series = outputs.Series(pd.Series(factors, name="vif").rename_axis("term").sort_values(ascending=False))
        rows = [Row(str(name), [fixed(value, 2), fixed(1 / value, 6)]) for name, value in series.items()]
        mean = Row("Mean VIF", [fixed(series.mean(), 2)])
        return series.showing(Grid((10, 12), [Row("Variable", ["VIF", "1/VIF"])], [rows, [mean]], framed=False))

    def influence(self) -> Any:
        """Each row's `leverage`, `rstandard`, `rstudent`, `cooks_d` and `dffits`, on the data's index.

        Outside least squares the residuals are Pearson's, and the effect of leaving a row out is that of one step.
        """
        sample, optimum = self._one_residual("influence()")
        return optimum.rows.map(influence.measures(sample, optimum), influence.COLUMNS)

    def _one_residual(self, purpose: str) -> tuple[Sample, Optimum]:
        self._for_inference(purpose)
        self._refuse_outcomes(purpose, "Fit a logit to each pair of outcomes.")
        return self._data(purpose)
