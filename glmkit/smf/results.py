"""A fit in the shapes that statsmodels' scripts expect."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.accessor import NotOffered
from glmkit.errors import GlmkitError, choose
from glmkit.formula.expression import Column
from glmkit.inference.combinations import Coefficients
from glmkit.inference.distributions import f_tail, wald_columns
from glmkit.report.report import Report
from glmkit.results.lrtest import lrtest
from glmkit.results.result import Result
from glmkit.smf.findings import Contrast, MarginalEffects, Prediction, WaldTest

_OUR_WAYS = {
    **dict.fromkeys(("get_robustcov_results", "HC0_se", "HC1_se", "HC2_se", "HC3_se"), "fit(cov_type=...)"),
    "wald_test_terms": "anova()",
    "get_influence": "influence()",
    "pred_table": "classification()",
    "summary2": "summary() or tidy()",
}


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """`result` is glmkit's own, and answers for whatever is not defined here. `options` are those of its fit."""

    result: Result
    options: Mapping[str, Any]
    df_inference: int  # the degrees of freedom of t and F, where they are used

    def __getattr__(self, name: str) -> Any:
        if name in _OUR_WAYS:
            raise NotOffered(f"{name} has no translation. Use {_OUR_WAYS[name]}.")
        if name.startswith("__") or name == "result":
            raise AttributeError(name)
        found = getattr(self.result, name)
        return self._used(found) if name.startswith("resid") else found

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *dir(self.result)]

    def __repr__(self) -> str:
        return repr(self.result)

    def summary(self, *, alpha: float = 0.05, **options: Any) -> Report:
        """Stata's table, with statsmodels' standard errors."""
        if others := options.keys() - {"beta", "eform"}:
            raise GlmkitError(f"summary({min(others)}=) has no translation. Use gk.table([fit], labels=...).")
        return self.result.summary(level=1 - alpha, **options)

    def _tidy(self, alpha: float = 0.05) -> pd.DataFrame:
        frame = self.result.tidy(level=1 - alpha)
        if self.result.model == "nbreg":
            figures = np.array([[self.result.alpha], [self.result.alpha_se]])
            row = wald_columns(figures[0], figures[1], self.result.estimates.errors.df, 1 - alpha)
            frame = pd.concat([frame, pd.DataFrame(row, ["alpha"])])
        return frame if frame.index.nlevels > 1 else frame.rename_axis(None)

    def _column(self, name: str) -> Any:
        column = self._tidy()[name].rename(None)
        if column.index.nlevels == 1:
            return column
        terms = column.index.unique("term").rename(None)
        return pd.DataFrame(column.to_numpy().reshape(-1, len(terms)).T, terms)

    params = property(lambda self: self._column("estimate"))
    bse = property(lambda self: self._column("std_error"))
    tvalues = property(lambda self: self._column("statistic"))
    pvalues = property(lambda self: self._column("p_value"))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals at the level 1 - alpha."""
        ends = self._tidy(alpha)[["lower", "upper"]]
        return ends if self.result.model == "mlogit" else ends.set_axis([0, 1], axis="columns")

    @property
    def fittedvalues(self) -> Any:
        """The means; but for statsmodels' discrete models, the linear predictor without any offset."""
        if self.result.model in ("ols", "glm"):
            return self.predict()
        fixed = self.options.get("offset", 0) + np.log(self.options.get("exposure", 1))
        return self._used(self._numbered(self.result.predict(kind="link")).sub(fixed, axis="index"))

    def predict(self, exog: Any = None, *, which: str = "mean", offset: Any = None, exposure: Any = None) -> Any:
        """Predictions for one trial. New rows have no offset or exposure but the one given here."""
        kind = choose("which", which, ("mean", "linear")).replace("linear", "link")
        sides = self.result.estimates.recipe.sides
        for role, given in [("offset", offset), ("exposure", exposure)]:
            if given is not None and (exog is None or role not in sides):
                raise GlmkitError(f"predict({role}=) needs new data, and a model that was fitted with {role}=.")
        if exog is None:
            trials = self.options.get("trials", 1) if kind == "mean" else 1
            return self._used(self._numbered(self.result.predict(kind=kind)).div(trials, axis="index"))
        fixed = {"offset": 0 if offset is None else offset, "exposure": 1 if exposure is None else exposure}
        if extra := {sides[role].name: np.asarray(fixed[role]) for role in fixed.keys() & sides}:
            exog = {**exog, **extra}
        return self._numbered(self.result.predict(exog, kind))

    def wald_test(self, hypotheses: str, *, use_f: bool | None = None, scalar: bool = True) -> WaldTest:
        """The test of equations given as text: by F if the fit uses t, and otherwise by chi-squared."""
        result = self.result
        errors = result.estimates.errors
        if use_f is not None:
            errors = errors._replace(df=self.df_inference if use_f else None)
        return WaldTest(**vars(result.revised(errors=errors).test(hypotheses)))

    def f_test(self, hypotheses: str) -> WaldTest:
        return self.wald_test(hypotheses, use_f=True)

    def t_test(self, hypothesis: str) -> Contrast:
        """The test of one equation. As in statsmodels, its `effect` leaves out any constant."""
        left, _, right = str(hypothesis).partition("=")
        gap = f"{left.strip()} - ({right.strip()})" if right.strip(" 0") else left.strip()
        test = self.result.lincom(gap)
        constant = Coefficients(self.result.estimates).combination(gap).constant or 0.0
        return Contrast(**vars(test), effect=test.estimate - constant)

    def compare_lr_test(self, restricted: "Results") -> tuple[float, float, int]:
        """The statistic, its p-value and its degrees of freedom."""
        test = lrtest(restricted.result, self.result)
        return test.statistic, test.p_value, test.df

    def compare_f_test(self, restricted: "Results") -> tuple[float, float, int]:
        """The same for the F test of two linear regressions."""
        df = self.compare_lr_test(restricted)[2]
        statistic = (restricted.ssr - self.ssr) / df / self.mse_resid
        return statistic, f_tail(statistic, df, self.df_resid), df

    mse_resid = property(lambda self: self.ssr / self.df_resid)

    def get_prediction(self, exog: Any = None) -> Prediction:
        """Predictions with intervals, after `ols` or `glm` with no weights, trials, offset or exposure."""
        result = self.result
        if result.model not in ("ols", "glm") or result.estimates.recipe.sides or "weights" in self.options:
            raise NotOffered("get_prediction has no translation here. Use result.predict(new, interval='confidence').")

        def bands(interval: str, level: float) -> Any:
            frame = result.predict(exog, interval=interval, level=level)
            return self._used(frame) if exog is None else frame

        return Prediction(bands, result.model == "ols")

    def get_margeff(self, at: str = "overall") -> MarginalEffects:
        """Marginal effects, where each term is a plain column of numbers, so that statsmodels' are the true ones."""
        recipe, at = self.result.estimates.recipe, choose("at", at, ("overall", "mean"))
        plain = all(isinstance(v.expression, Column) and v.levels is None for v in recipe.regressors.values())
        if not plain or any(len(p.factors) > 1 for p in recipe.layout.pieces) or recipe.sides or self._has_outcomes:
            raise NotOffered(
                "get_margeff has no translation here: statsmodels moves each column of the design alone, even a "
                "level, a square or a product. Use margins(), which moves each variable through all its terms."
            )
        return MarginalEffects(lambda level: self.result.margins("means" if at == "mean" else None, level=level))

    def _used(self, by_row: Any) -> Any:
        return by_row[self.result.sample.to_numpy()]

    def _numbered(self, by_row: Any) -> Any:
        """statsmodels numbers the outcomes of a multinomial logit, and gives the base a predictor of 0."""
        if by_row.ndim == 1:
            return by_row
        outcomes = self.result.estimates.recipe.response.levels or []
        return by_row.reindex(columns=outcomes, fill_value=0.0).set_axis(range(len(outcomes)), axis="columns")
