"""A fit in the shapes that statsmodels' scripts expect."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.accessor import NotOffered
from glmkit.errors import GlmkitError, choose
from glmkit.inference.distributions import wald_columns
from glmkit.report.report import Report
from glmkit.results.result import Result

_OUR_WAYS = {
    **dict.fromkeys(("f_test", "wald_test"), "test('a = b')"),
    **dict.fromkeys(("compare_f_test", "compare_lr_test"), "test('a = 0, b = 0'), or gk.lrtest"),
    **dict.fromkeys(("get_robustcov_results", "HC0_se", "HC1_se", "HC2_se", "HC3_se"), "fit(cov_type=...)"),
    "t_test": "lincom('a - b')",
    "wald_test_terms": "anova()",
    "get_prediction": "result.predict(new, interval='confidence')",
    "get_margeff": "margins()",
    "get_influence": "influence()",
    "pred_table": "classification()",
    "summary2": "summary() or tidy()",
}


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """`result` is glmkit's own, and answers for whatever is not defined here. `options` are those of its fit."""

    result: Result
    options: Mapping[str, Any]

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

    def _used(self, by_row: Any) -> Any:
        return by_row[self.result.sample.to_numpy()]

    def _numbered(self, by_row: Any) -> Any:
        """statsmodels numbers the outcomes of a multinomial logit, and gives the base a predictor of 0."""
        if by_row.ndim == 1:
            return by_row
        outcomes = self.result.estimates.recipe.response.levels or []
        return by_row.reindex(columns=outcomes, fill_value=0.0).set_axis(range(len(outcomes)), axis="columns")
