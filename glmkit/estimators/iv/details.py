"""What follows a fit with instruments: its table, its first stages and the tests of its instruments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.projection import Indicators
from glmkit.errors import GlmkitError, listing
from glmkit.estimators.iv import hypotheses
from glmkit.estimators.iv.anderson_rubin import confidence_set
from glmkit.estimators.iv.first_stage import first_stages
from glmkit.estimators.iv.system import System
from glmkit.estimators.iv.wild import wild_p_value
from glmkit.inference.combinations import Combination
from glmkit.inference.hypotheses import Statistic
from glmkit.inference.wild import Draws
from glmkit.report import headers
from glmkit.report.captions import Caption, captions
from glmkit.report.elements import Beside, Element, Facts, Grid, Notes, Row
from glmkit.report.explanation import Regimes
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Frame, Test
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.hypotheses import has_residual_variance
from glmkit.results.requirements import attribute, check, has_rows, requires
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Optimum

# A longer list of columns under the table is cut short.
_MOST_LISTED = 20


@dataclass(frozen=True, kw_only=True)
class InstrumentedOptimum(Optimum):
    """An optimum with the `system` that its tests need, and the coordinates of its `residual`."""

    system: System
    residual: Array


def _optimum(fit: Fit) -> InstrumentedOptimum:
    optimum = fit.optimum
    assert isinstance(optimum, InstrumentedOptimum)
    return optimum


def _is_overidentified(fit: Fit) -> str | None:
    assert isinstance(fit.details, InstrumentDetails)
    if len(fit.details.instruments) > len(fit.details.endogenous):
        return None
    return "{name} needs more instruments than endogenous columns, and this model is exactly identified."


def _has_residuals(fit: Fit) -> str | None:
    return None if has_residual_variance(fit) else "The fit is exact, so {name} has no residuals to test."


@dataclass(frozen=True, eq=False)
class InstrumentDetails(Details):
    """`strength` has a row for each `endogenous` column: its first stage's F, residual df and partial R-squared."""

    method: str
    endogenous: tuple[str, ...]
    instruments: tuple[str, ...]
    strength: Array = field(repr=False)
    kappa: float | None = None

    interval_methods: ClassVar[tuple[str, ...]] = ("anderson-rubin",)

    def header(self, estimates: Estimates) -> list[Element]:
        statistics, df = estimates.statistics, estimates.errors.df
        facts = [("Number of obs", count(statistics.nobs))]
        if df is None:
            facts += headers.chi2_test("Wald", statistics.wald_chi2, statistics.df_model)
        else:
            facts.append((f"F({statistics.df_model}, {df})", fixed(statistics.fvalue, 2)))
            facts.append(("Prob > F", fixed(statistics.f_pvalue, 4)))
        facts.append(("R-squared", _share(statistics.rsquared)))
        if df is not None:
            facts.append(("Adj R-squared", _share(statistics.rsquared_adj)))
        if estimates.absorbed:
            facts.append(("Within R-sq.", _share(statistics.rsquared_within)))
        facts.append(("Root MSE", general(statistics.rmse, 7)))
        left = [estimates.spec.title]
        if self.method == "gmm":
            left += [""] * (len(facts) - 2) + [f"GMM weight matrix: {_weight_matrix(estimates)}"]
        header = Beside(Facts(left), Facts(facts, 16, 11))
        if statistics.weight_type not in ("analytic", "probability"):
            return [header]
        return [Facts([f"(sum of wgt is {general(statistics.sum_of_weights, 12)})"]), header]

    def captions(self, estimates: Estimates) -> Mapping[str, Caption]:
        """As in Stata, the endogenous columns come first."""
        return dict(sorted(captions(estimates.design).items(), key=lambda item: item[0] not in self.endogenous))

    def regimes(self, estimates: Estimates) -> Regimes:
        endogenous = listing(self.endogenous)
        caution = (
            f"The instruments ({listing(self.instruments)}) give the effect of changing {endogenous} only if they are "
            f"related to the response through nothing but {endogenous}, given the other regressors."
        )
        return Regimes({}, {}, {}, caution=caution)

    def meanings(self, estimates: Estimates) -> list[str]:
        return [f"Instruments for {listing(self.endogenous)}: {listing(self.instruments)}."]

    def footer(self, estimates: Estimates) -> list[Element]:
        values, others = estimates.by_term, (*self.endogenous, "Intercept")
        included = [name for name in captions(estimates.design) if name not in others and not np.isnan(values[name])]
        exogenous = " ".join(filter(None, [_listed(included), _listed(self.instruments)]))
        lines = [f"Endogenous: {_listed(self.endogenous)}", f"Exogenous:  {exogenous}"]
        for name, test in self._first_stage_tests().items():
            figures = f"F({test.df}, {test.df_resid}) = {fixed(test.value, 2)}, Prob > F = {fixed(test.p_value, 4)}"
            lines.append(f"First stage of {name}: {figures}")
        return [Notes(lines)]

    def _first_stage_tests(self) -> dict[str, Statistic]:
        tests = (Statistic(value, len(self.instruments), int(df)) for value, df, _ in self.strength.tolist())
        return dict(zip(self.endogenous, tests, strict=True))

    @attribute(has_rows)
    def first_stage(self, fit: Fit) -> dict[str, Result]:
        """The regression of each endogenous column on all the instruments, under the fit's weights and errors."""
        return dict(fit.once("first stages", lambda: first_stages(_optimum(fit).system, fit.estimates.formula)))

    @requires()
    def weak_instruments(self, fit: Fit) -> pd.DataFrame:
        """For each endogenous column, the F `statistic` of the excluded instruments under the fit's kind of errors.

        The other columns are `df`, `df_resid`, `p_value` and `partial_rsquared`.
        """
        tests = zip(self._first_stage_tests().values(), self.strength[:, 2], strict=True)
        figures = [(*test, test.p_value, share) for test, share in tests]
        names = ["statistic", "df", "df_resid", "p_value", "partial_rsquared"]
        frame = Frame(figures, pd.Index(self.endogenous, name="term"), names)
        rows = [
            Row(name, [fixed(value, 2), count(df), count(df_resid or 0), fixed(p_value, 4), fixed(share, 4)])
            for name, (value, df, df_resid, p_value, share) in zip(self.endogenous, figures, strict=True)
        ]
        grid = Grid(
            (11, 6, 11, 10, 14), [Row("Variable", ["F", "df", "Resid. df", "Prob > F", "Partial R-sq."])], [rows]
        )
        return frame.showing(Facts(["First-stage tests of the excluded instruments"]), grid)

    @requires(_is_overidentified, _has_residuals, has_rows)
    def overid(self, fit: Fit) -> Test:
        """The test that the instruments agree: Sargan's under classical errors, and otherwise Hansen's J."""
        optimum = _optimum(fit)
        heading = ["Test of overidentifying restrictions", "H0: The instruments are valid"]
        if fit.estimates.errors.model_based:
            return Test.of(hypotheses.sargan(optimum.system, optimum.residual), heading, "Sargan ")
        return Test.of(hypotheses.hansen(optimum.system), heading, "Hansen's J ")

    @requires(_has_residuals, has_rows)
    def endogeneity(self, fit: Fit) -> Test:
        """The Wu-Hausman F test that the endogenous columns are exogenous, under the fit's kind of errors."""
        test = hypotheses.wu_hausman(_optimum(fit).system)
        if np.isnan(test.value):
            raise GlmkitError("There are too few rows or clusters to test the endogeneity of these columns.")
        return Test.of(test, ["Test of endogeneity", f"H0: Exogenous {' '.join(self.endogenous)}"], "Wu-Hausman ")

    def wild_p_value(
        self, fit: Fit, restrictions: Sequence[Combination], indicators: tuple[Indicators, ...], draws: Draws
    ) -> float:
        restriction, names = restrictions[0], list(fit.estimates.by_term)
        tested = [names[j] for j in np.flatnonzero(np.any([each.gradient for each in restrictions], axis=0))]
        if self.method != "2sls" or len(tested) > 1 or tuple(tested) != self.endogenous:
            raise GlmkitError(
                "After iv, method='wild' tests the coefficient of the one endogenous column in 2SLS, and nothing else. "
                "Use method='wald', or fit with vce='bootstrap' and cluster=."
            )
        optimum = _optimum(fit)
        return wild_p_value(
            optimum.system, optimum.residual, restriction.value / restriction.gradient.sum(), indicators, draws
        )

    def intervals(self, fit: Fit, method: str, level: float) -> pd.DataFrame:
        """Anderson and Rubin's set, as the least interval that holds it. `attrs["pieces"]` lists its parts."""
        if len(self.endogenous) > 1:
            raise GlmkitError(
                f"An Anderson-Rubin interval is for one endogenous column, and this model has {len(self.endogenous)}. "
                "Use method='wald'."
            )
        check(fit, f"method={method!r}", _has_residuals, has_rows)
        pieces = confidence_set(_optimum(fit).system, level)
        ends = (pieces[0][0], pieces[-1][1]) if pieces else (np.nan, np.nan)
        frame = Frame([ends], pd.Index(self.endogenous, name="term"), ["lower", "upper"])
        frame.attrs["pieces"] = pieces
        rows = [Row(self.endogenous[0], [_end(end) for end in piece]) for piece in pieces or [ends]]
        grid = Grid((12, 12), [Row("", ["Lower", "Upper"])], [rows])
        return frame.showing(Facts([f"Anderson-Rubin {100 * level:.10g}% confidence set"]), grid, Notes(_shape(pieces)))


def _share(value: float | None) -> str:
    """The residuals of IV may vary more than the response. Stata then prints no R-squared."""
    return fixed(value if value is not None and value >= 0 else None, 4)


def _weight_matrix(estimates: Estimates) -> str:
    errors = estimates.errors
    if errors.model_based:
        return "Unadjusted"
    return "HAC Bartlett" if errors.kind == "hac" else "Cluster" if "clusters" in errors.remark else "Robust"


def _listed(names: Sequence[str]) -> str:
    surplus = len(names) - _MOST_LISTED
    return " ".join(names) if surplus <= 0 else f"{' '.join(names[:_MOST_LISTED])} ({surplus:,} more)"


def _end(value: float) -> str:
    return str(value) if np.isinf(value) else general(value)


def _shape(pieces: list[tuple[float, float]]) -> list[str]:
    if not pieces:
        return ["Every value is rejected, which is evidence against the instruments. See overid()."]
    if len(pieces) > 1:
        return [f"The set has {len(pieces)} separate parts. The columns lower and upper enclose them all."]
    return ["The instruments are too weak to bound the coefficient."] if np.isinf(pieces[0]).any() else []


save_as("iv details", InstrumentDetails, "method endogenous instruments strength kappa")
