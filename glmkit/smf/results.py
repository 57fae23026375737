"""A fit under statsmodels' names. Each means what it means there, or is refused."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import patsy
from numpy.typing import ArrayLike

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo, Estimates
from glmkit.core.options import confidence_level
from glmkit.errors import GlmkitError, NotOffered, choose, listing
from glmkit.families.links import LINKS, Link
from glmkit.formula.expression import Column
from glmkit.inference import hypotheses
from glmkit.inference.combinations import Combination
from glmkit.inference.distributions import wald_columns
from glmkit.inference.hypotheses import Statistic
from glmkit.report.captions import Caption
from glmkit.report.outputs import estimates_grid
from glmkit.report.report import Report
from glmkit.results.predictions import ByRow
from glmkit.results.result import Result
from glmkit.smf.effects import MarginalEffects, marginal_effects
from glmkit.smf.outputs import Contrasts, FTest, WaldTest
from glmkit.smf.refusals import Translated

if TYPE_CHECKING:
    from glmkit.smf.models import Model

Data = pd.DataFrame | Mapping[str, ArrayLike]
Vector = ArrayLike | None

_REMEDIES = {
    **dict.fromkeys(("get_robustcov_results", "HC0_se", "HC1_se", "HC2_se", "HC3_se"), "fit(cov_type=...)"),
    "wald_test_terms": "anova()",
    "get_influence": "influence()",
    "get_prediction": "result.predict(new, interval='confidence')",
    "pred_table": "classification()",
    "summary2": "summary() or tidy()",
    "family": "result.family for its name",
}


@dataclass(frozen=True, repr=False, eq=False)
class Results(Translated):
    """What all models' results have. `result` is glmkit's own fit, which supplies the names not defined here."""

    result: Result
    model: "Model"
    cov_type: str
    df_resid_inference: int  # the degrees of freedom of t and F, where they are used

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "result":
            raise AttributeError(name)
        if name in _REMEDIES:
            raise NotOffered(f"{name} has no translation here. Use {_REMEDIES[name]}.")
        try:
            return getattr(self.result, name)
        except AttributeError as error:
            raise NotOffered(f"{name} has no translation. {error}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in dir(self.result) if not name.startswith("_"))]

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    use_t = property(lambda self: self._estimates.errors.df is not None)
    k_constant = property(lambda self: self.model.k_constant)
    resid = property(lambda self: self._used(self.result.resid))

    @property
    def _link(self) -> Link:
        predictor = self.result.estimates.predictor
        link: Link = getattr(getattr(predictor, "linked", predictor), "link", LINKS["identity"])
        return link

    def summary(self, *, alpha: float = 0.05, beta: bool = False, eform: bool = False) -> Report:
        """Stata's table, with statsmodels' standard errors and likelihood."""
        statistics = self.result.estimates.statistics._replace(llf=self.llf, aic=self.aic, bic=self.bic)
        return self.result.revised(statistics=statistics).summary(beta, eform, level=1 - alpha)

    # The coefficients

    @property
    def _estimates(self) -> Estimates:
        """Those of all that statsmodels counts as parameters."""
        return self.result.estimates

    @property
    def _names(self) -> pd.Index:
        return pd.Index([coefficient.name for coefficient in self._estimates.coefficients])

    def _columns(self, alpha: float = 0.05) -> dict[str, Array]:
        estimates = self._estimates
        return wald_columns(estimates.params, estimates.std_errors, estimates.errors.df, confidence_level(1 - alpha))

    def _column(self, name: str) -> ByRow:
        return pd.Series(self._columns()[name], self._names, copy=True)

    params = property(lambda self: self._column("estimate"))
    bse = property(lambda self: self._column("std_error"))
    tvalues = property(lambda self: self._column("statistic"))
    pvalues = property(lambda self: self._column("p_value"))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals at the level 1 - alpha."""
        columns = self._columns(alpha)
        return pd.DataFrame({0: columns["lower"], 1: columns["upper"]}, self._names)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`."""
        return pd.DataFrame(self._estimates.reported_covariance, self._names, self._names, copy=True)

    # Tests

    def _constraint_names(self) -> list[str]:
        return list(self._names)

    def _constraints(self, r_matrix: object) -> tuple[Array, Array]:
        """R and q of the hypothesis R params = q, read by patsy as in statsmodels."""
        names = self._constraint_names()
        try:
            constraint = patsy.DesignInfo(names).linear_constraint(r_matrix)
        except (patsy.PatsyError, ValueError, TypeError) as error:
            raise GlmkitError(
                f"Cannot read the hypothesis: {getattr(error, 'message', error)}. It takes linear equations in "
                f"{listing(names)}, or a matrix. For a term or a nonlinear equation, use test()."
            ) from None
        return constraint.coefs, constraint.constants[:, 0]

    def wald_test(self, r_matrix: object, *, use_f: bool | None = None, scalar: bool = True) -> WaldTest:
        """The joint test of some equations: by F if the fit uses t, and otherwise by chi-squared."""
        matrix, constants = self._constraints(r_matrix)
        gaps = matrix @ self._estimates.params - constants
        stated = [Combination("", *parts) for parts in zip(gaps, matrix, -constants, strict=True)]
        independent = [stated[i] for i in hypotheses.independent(self._estimates, stated)]
        chi2 = hypotheses.wald_chi2(self._estimates, independent)
        count = len(independent)
        if not count or np.isnan(chi2):
            raise GlmkitError("The hypotheses have a singular covariance. Test fewer at once.")
        test = WaldTest.of(Statistic(chi2, count), ["Wald test"])
        if self.use_t if use_f is None else use_f:
            test = FTest.of(Statistic(chi2 / count, count, self.df_resid_inference), ["Wald test"])
        statistic: Any = test.statistic if scalar else np.array([[test.statistic]])
        return replace(test, statistic=statistic)

    def f_test(self, r_matrix: object) -> WaldTest:
        return self.wald_test(r_matrix, use_f=True)

    def t_test(self, r_matrix: object, *, use_t: bool | None = None) -> Contrasts:
        """The test of each equation by itself. Its `effect` leaves out any constant."""
        matrix, constants = self._constraints(r_matrix)
        effects = matrix @ self._estimates.params
        std_errors = self._estimates.delta_errors(hypotheses.in_working_basis(self._estimates, matrix))
        df = self.df_resid_inference if (self.use_t if use_t is None else use_t) else None
        tests = wald_columns(effects - constants, std_errors, df, 0.95)
        shown = wald_columns(effects, std_errors, df, 0.95) | {name: tests[name] for name in ("statistic", "p_value")}
        captions = [Caption(f"c{i}") for i in range(len(effects))]
        grid = estimates_grid(shown, captions, CovarianceInfo(self.cov_type, df), 0.95, "", "Coefficient")
        return Contrasts([grid], effects, std_errors, constants, df)

    # Predictions

    @property
    def fittedvalues(self) -> ByRow:
        return self._used(self._predicted(None, "mean", None, None))

    def predict(
        self, exog: Data | None = None, *, which: str = "mean", offset: Vector = None, exposure: Vector = None
    ) -> ByRow | Array:
        """Predictions for one trial: an array for the rows of the fit, and a Series for new ones."""
        kind = choose("which", which, ("mean", "linear")).replace("linear", "link")
        predictions = self._predicted(exog, kind, offset, exposure)
        return self._used(predictions).to_numpy(copy=True) if exog is None else predictions

    def _predicted(self, exog: Data | None, kind: str, offset: Vector, exposure: Vector) -> ByRow:
        predictions = pd.Series(self.result.predict(self._new_rows(exog, offset, exposure), kind)).rename(None)
        return predictions / self.model.options.get("trials", 1) if exog is None and kind == "mean" else predictions

    def _new_rows(self, exog: Data | None, offset: Vector, exposure: Vector) -> object:
        """New rows have no offset or exposure but the one given with them."""
        auxiliary = self.result.estimates.design.auxiliary
        for role, given in [("offset", offset), ("exposure", exposure)]:
            if given is not None and (exog is None or role not in auxiliary):
                raise GlmkitError(f"{role}= needs new data, and a model that was fitted with {role}=.")
        fixed = {"offset": 0 if offset is None else offset, "exposure": 1 if exposure is None else exposure}
        extra = {auxiliary[role].name: np.asarray(fixed[role]) for role in fixed.keys() & auxiliary}
        return {**exog, **extra} if exog is not None and extra else exog

    def _linear_predictions(
        self, exog: Data | None, offset: Vector, exposure: Vector
    ) -> tuple[pd.Index, Array, Array, int | None, Link]:
        """What a `Prediction` holds. statsmodels leaves out a row with a missing value, and ignores clusters in df."""
        if exog is None and self.model.options.keys() & {"offset", "exposure"}:
            raise GlmkitError(
                "statsmodels' get_prediction() leaves out the offset and exposure of the fit, which its predict() does "
                "not. Pass the data, with offset= or exposure=."
            )
        frame = self.result.predict(self._new_rows(exog, offset, exposure), "link", interval="confidence")
        frame = pd.DataFrame(self._used(frame)) if exog is None else pd.DataFrame(frame).dropna(subset="estimate")
        df = self.result.df_resid if self.use_t else None
        return frame.index, frame["estimate"].to_numpy(), frame["std_error"].to_numpy(), df, self._link

    def get_margeff(
        self, at: str = "overall", method: str = "dydx", atexog: object = None, dummy: bool = False
    ) -> MarginalEffects:
        """Marginal effects, where each term is a plain column of numbers, so that statsmodels' are the true ones."""
        estimates, design = self.result.estimates, self.result.estimates.design
        plain = all(isinstance(v.expression, Column) and v.levels is None for v in design.regressors.values())
        products = any(len(subterm.factors) > 1 for subterm in design.info.subterms)
        if not plain or products or design.auxiliary or estimates.equations:
            raise NotOffered(
                "get_margeff has no translation here: statsmodels moves each column of the design alone, even a "
                "level, a square or a product. Use margins(), which moves each variable through all its terms."
            )
        return marginal_effects(estimates, self._link, self.model.exog, at, method, atexog, dummy)

    def _used(self, by_row: ByRow) -> ByRow:
        self.model.refuse_zero_frequencies()
        used = by_row.loc[self.result.sample.to_numpy(bool)]
        return used.rename(None) if isinstance(used, pd.Series) else used
