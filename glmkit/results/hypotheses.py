"""Questions about the coefficients. None of them needs the rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo, Estimates
from glmkit.errors import FormulaError, GlmkitError, choose
from glmkit.inference import hypotheses
from glmkit.inference.combinations import Coefficients, Combination
from glmkit.inference.distributions import critical_value, f_tail, two_sided, wald_columns
from glmkit.inference.held import profile_ends
from glmkit.report import coefficients, outputs
from glmkit.report.captions import Caption
from glmkit.report.elements import Cell, Facts, Grid, Notes, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Estimate, Frame, Test
from glmkit.results.arguments import flag
from glmkit.results.display import Display
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion, SummedCriterion


class Hypotheses(Display):
    """Tests and combinations of the coefficients, under the fit's own covariance and degrees of freedom."""

    @property
    def _response(self) -> str:
        return self.estimates.design.response.title

    @property
    def _has_covariance(self) -> bool:
        return self.estimates.errors.kind != "none"

    @property
    def _is_least_squares(self) -> bool:
        return "rmse" in self.estimates.statistics

    @property
    def _has_outcomes(self) -> bool:
        """Whether the model predicts a probability for each of several outcomes."""
        return isinstance(self.estimates.names[0], tuple) and self.estimates.design.response.levels is not None

    def _refuse_outcomes(self, purpose: str, remedy: str) -> None:
        if self._has_outcomes:
            raise GlmkitError(f"{purpose} needs one response, and this {self.model} model has several. {remedy}")

    def _with_noise(self, interval: str | None) -> bool:
        """Whether an interval is for a new observation, as it is by default where the errors are normal."""
        if interval is None:
            return self._is_least_squares
        return choose("interval", interval, ("confidence", "prediction")) == "prediction"

    def _for_inference(self, purpose: str) -> Estimates:
        """The estimates, if they have a covariance to infer from."""
        if not self._has_covariance:
            raise GlmkitError(
                f"{purpose} needs standard errors, and this {self.model} fit has none, since its coefficients are "
                "biased. Use params and predict(), or fit ols for inference."
            )
        return self.estimates

    def conf_int(self, *, level: float | None = None, method: str = "wald") -> pd.DataFrame:
        """Intervals, in the columns `lower` and `upper`: "wald", or "profile" to invert the likelihood ratio test."""
        if choose("method", method, ("wald", "profile")) == "wald":
            return super().conf_int(level=level)
        if not self.estimates.errors.model_based:
            raise GlmkitError(
                "A profile interval takes the likelihood at its word, which robust errors do not. "
                "Use method='wald', or fit with the default vce."
            )
        return pd.DataFrame(self._profile_ends(self._level(level)), self.tidy().index, ["lower", "upper"])

    def _profile_ends(self, level: float) -> Array:
        """The two ends for each coefficient."""
        if self.estimates.statistics.get("breaks"):
            raise GlmkitError("A profile would have to search for the breaks again at each step. Use method='wald'.")
        optimum = self._data("method='profile'")[1]
        return profile_ends(self.estimates, optimum, self._criterion(optimum), level)

    def _criterion(self, optimum: Optimum) -> Criterion:
        """What the fit maximised."""
        return SummedCriterion(optimum.rows, optimum.predictor, optimum.objective)

    def test(self, equations: str | Sequence[str], /, *more: str) -> Test:
        """The Wald test of some equations together, or that all of a term's coefficients are 0: Stata's `test`.

        Write "a = b, c = 0", "a = b = 0", "a b" or "C(rank)". A nonlinear equation is tested by the delta method.

        >>> import glmkit as gk
        >>> gk.ols("strength ~ stretch", gk.datasets.load("fibre")).test("stretch = 1")
         ( 1)  stretch = 1
        <BLANKLINE>
               F(  1,    22) =   11.81
                    Prob > F =    0.0024
        """
        found = self._for_inference("test()")
        texts = [*(equations if isinstance(equations, list | tuple | pd.Index) else [equations]), *more]
        if not all(isinstance(text, str) for text in texts):
            raise FormulaError("Give the hypotheses as text, such as 'a = b, c = 0'.")
        stated = [each for text in texts for each in Coefficients(found).hypotheses(str(text))]
        if not stated:
            raise GlmkitError(f"There is nothing to test in {equations!r}. Name a coefficient that was not omitted.")
        kept = hypotheses.independent(found, [restriction for _, restriction in stated]).tolist()
        chi2 = hypotheses.wald_chi2(found, [stated[i][1] for i in kept])
        if not kept or math.isnan(chi2):
            raise GlmkitError(
                "The hypotheses have a singular covariance, as they do if they always hold, if the fit is exact, if "
                "they outnumber the clusters, or if under hc2 or hc3 they rest on a row of leverage 1. "
                "Test fewer at once."
            )
        dropped = [f"       Constraint {i + 1} dropped" for i in sorted(set(range(len(stated))) - set(kept))]
        heading = [*outputs.numbered([shown for shown, _ in stated]), *dropped]
        return Test.of(hypotheses.scaled(found, chi2, len(kept)), heading, padded=True)

    def lincom(self, expression: str, *, eform: bool = False, level: float | None = None) -> Estimate:
        """A linear combination of coefficients, such as "a + 2 * b". `eform` gives its exponential."""
        combination = Coefficients(self._for_inference("lincom()")).combination(expression)
        if combination.constant is None:
            raise FormulaError(f"{expression} is not linear in the coefficients. Use nlcom().")
        return self._estimate(
            combination, outputs.numbered([f"{expression} = 0"])[0], "(1)", flag("eform", eform), level
        )

    def nlcom(self, expression: str, *, level: float | None = None) -> Estimate:
        """Any smooth function of the coefficients, such as "GDP / (1 - L(CS))", by the delta method."""
        combination = Coefficients(self._for_inference("nlcom()")).combination(expression)
        return self._estimate(combination, f"       _nl_1: {expression}", "_nl_1", False, level)

    def _combined(self, combinations: Sequence[Combination], level: float) -> dict[str, Array]:
        found, values = self.estimates, np.array([each.value for each in combinations])
        gradients = hypotheses.in_working_basis(found, np.array([each.gradient for each in combinations]))
        return wald_columns(values, hypotheses.std_errors(found, gradients), found.errors.df, level)

    def _estimate(
        self, combination: Combination, heading: str, label: str, eform: bool, level: float | None
    ) -> Estimate:
        found, level = self.estimates, self._level(level)
        columns = self._combined([combination], level)
        columns, title = (
            (coefficients.exponentiated(columns), self._eform_title()) if eform else (columns, "Coefficient")
        )
        errors = CovarianceInfo(found.errors.kind, found.errors.df)
        grid = outputs.estimates_grid(columns, [Caption(label)], errors, level, found.design.response.title, title)
        return Estimate([Facts([heading]), grid], **{name: float(values[0]) for name, values in columns.items()})

    def anova(self) -> pd.DataFrame:
        """A Wald test of each term, after all the others but those that contain it (type II).

        The columns are `df`, `statistic` and `p_value`, and `sum_sq` for least squares with classical errors.
        """
        found = self._for_inference("anova()")
        if not (tests := hypotheses.term_tests(found)):
            raise GlmkitError("anova() tests the terms of a formula, and this model has none. Use test().")
        figures = [(test.df, test.value, test.p_value) for test in tests.values()]
        frame = Frame(figures, pd.Index(list(tests), name="term"), ["df", "statistic", "p_value"])
        name = "chi2" if found.errors.df is None else "F"
        head, rows = ["df", name, f"Prob>{name}"], [[count(d), fixed(s, 2), fixed(p, 4)] for d, s, p in figures]
        residual = []
        if found.errors.model_based and found.errors.df and self._is_least_squares:
            frame.insert(0, "sum_sq", (frame["statistic"] * frame["df"]).where(frame["df"] > 0, 0.0) * self.rmse**2)
            head, rows = ["SS", *head], [[general(ss, 11), *row] for ss, row in zip(frame["sum_sq"], rows, strict=True)]
            residual = [[Row("Residual", [general(self.rmse**2 * self.df_resid, 11), count(self.df_resid)])]]
        grid = Grid([12] * len(head), [Row("Source", head)], [list(map(Row, tests, rows)), *residual])
        return frame.showing(Facts(["Type II tests"]), grid, Notes(self._agreement() if self._is_simple else []))

    @property
    def _is_simple(self) -> bool:
        found = self.estimates
        line = "r" in found.statistics and len(found.theta) == 2 and found.design.info.has_intercept
        return line and found.errors.model_based and self.rmse > 0

    def linearity(self, *, level: float | None = None) -> pd.DataFrame:
        """The F, t and correlation tests of a simple regression, each with its `critical` value. They agree."""
        if not self._is_simple:
            raise GlmkitError("linearity() is for ols on one regressor with classical errors. Use test() or anova().")
        df, r, bound = self.df_resid, self.r, critical_value(self._level(level), self.df_resid)
        t = float(self.tvalues.dropna().iloc[-1])
        figures = {
            "F": (self.fvalue, bound**2, f_tail(self.fvalue, 1, df)),
            "t": (t, bound, two_sided(t, df)),
            "r": (r, bound / math.sqrt(bound**2 + df), two_sided(r * math.sqrt(df * self.tss / self.ssr), df)),
        }
        frame = Frame(
            list(figures.values()), pd.Index(list(figures), name="test"), ["statistic", "critical", "p_value"]
        )
        rows = [Row(name, [general(s), general(c), fixed(p, 4)]) for name, (s, c, p) in figures.items()]
        grid = Grid((12, 12, 12), [Row("Test", ["Statistic", "Critical", "P-value"])], [rows])
        return frame.showing(Facts(["Tests of a linear relation"]), grid, Notes(self._agreement()))

    def _agreement(self) -> list[str]:
        t, r = self.tvalues.dropna().iloc[-1], self.r
        return [
            f"The F, t and correlation tests agree: F = {self.fvalue:.2f} is the square of t = {t:.2f},",
            f"which is r * sqrt({self.df_resid} / (1 - r^2)) with r = {r:.4f}.",
        ]

    def check(
        self, expected: Mapping[str, tuple[float | None, float | None]], *, level: float | None = None
    ) -> pd.DataFrame:
        """Hold coefficients, or functions of them, against the ranges that theory expects. None is no bound.

        `estimate_ok` says that the estimate is in the range and `interval_ok` that its whole interval is. The
        `verdict` is "contradicted" only if the whole interval is outside.
        """
        named = Coefficients(self.estimates)
        if not isinstance(expected, Mapping) or not expected:
            raise GlmkitError("check() takes a range for each coefficient, as in check({'GDP': (0, 1)}).")
        columns = self._combined([named.combination(name) for name in expected], self._level(level))
        estimate, lower, upper = (columns[name] for name in ("estimate", "lower", "upper"))
        low, high = np.array([limits_of(f"The range of {name}", bounds) for name, bounds in expected.items()]).T
        inside, wholly = (low <= estimate) & (estimate <= high), (low <= lower) & (upper <= high)
        cases = [wholly, inside, (upper < low) | (lower > high)]
        verdict = np.select(cases, ["supported", "plausible", "contradicted"], "doubtful")
        verdict = np.where(np.isnan(lower), np.where(inside, "inside", "outside"), verdict)
        figures = {"estimate": estimate, "lower": lower, "upper": upper, "low": low, "high": high}
        verdicts = {"estimate_ok": inside, "interval_ok": wholly, "verdict": verdict}
        frame = Frame(figures | verdicts, pd.Index(list(expected), name="term"))
        rows = [Row(name, [*(general(v[i]) for v in figures.values()), verdict[i]]) for i, name in enumerate(expected)]
        head = coefficients.interval_heading(self._level(level))
        grid = Grid((11, 11, 11, 9, 9, 13), [Row("", ["Estimate", head, Cell("Expected", 2), "Verdict"])], [rows])
        return frame.showing(grid, Notes([f"{word}: {_VERDICTS[word]}" for word in dict.fromkeys(verdict.tolist())]))


_VERDICTS = {
    "supported": "the whole interval is in the range.",
    "plausible": "the estimate is in the range, but its interval reaches outside.",
    "doubtful": "the estimate is outside the range, but its interval reaches in.",
    "contradicted": "the whole interval is outside the range.",
    "inside": "the estimate is in the range, and has no interval.",
    "outside": "the estimate is outside the range, and has no interval.",
}


def limits_of(what: str, pair: Sequence[float | None]) -> tuple[float, float]:
    """Two numbers in order, with None as no bound."""
    try:
        low, high = (float(end if given is None else given) for given, end in zip(pair, ("-inf", "inf"), strict=True))
    except (TypeError, ValueError):
        low = high = math.nan
    if not low <= high:
        raise GlmkitError(f"{what} must be two numbers, the lower first, with None for no bound; not {pair!r}.")
    return low, high
