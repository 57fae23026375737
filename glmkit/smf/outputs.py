"""Tests and predictions, with the names and shapes that statsmodels gives them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.options import confidence_level
from glmkit.errors import choose
from glmkit.families.links import Link
from glmkit.inference.distributions import critical_value, wald_columns
from glmkit.report.outputs import Test
from glmkit.report.report import Report
from glmkit.smf.refusals import Translated


@dataclass(frozen=True, repr=False)
class WaldTest(Test, Translated):
    """What `f_test` and `wald_test` return. As in statsmodels, a chi-squared test has its df in `df_denom`."""

    pvalue = property(lambda self: self.p_value)
    df_denom = property(lambda self: self.df if self.df_resid is None else self.df_resid)

    def summary(self) -> Self:
        return self


@dataclass(frozen=True, repr=False)
class FTest(WaldTest):
    """A Wald test by F."""

    fvalue = property(lambda self: self.statistic)
    df_num = property(lambda self: self.df)


@dataclass(frozen=True, repr=False, eq=False)
class Contrasts(Report, Translated):
    """What `t_test` returns: each `effect`, its standard error, and the value that it is tested against."""

    effect: Array
    std_errors: Array
    constants: Array
    t_df: int | None

    def _figures(self, name: str) -> Array:
        return wald_columns(self.effect - self.constants, self.std_errors, self.t_df, 0.95)[name]

    def _shaped(self, values: Array) -> Array:
        """statsmodels gives a single contrast's figure as a matrix."""
        return values[:, None] if len(values) == 1 else values

    sd = property(lambda self: self._shaped(self.std_errors))
    tvalue = statistic = property(lambda self: self._shaped(self._figures("statistic")))
    pvalue = property(lambda self: self._figures("p_value").squeeze())

    def conf_int(self, alpha: float = 0.05) -> Array:
        return _ends(self.effect, self.std_errors, self.t_df, alpha)

    def summary(self) -> Self:
        return self

    def summary_frame(self, xname: list[str] | None = None, alpha: float = 0.05) -> pd.DataFrame:
        letter = "z" if self.t_df is None else "t"
        figures = [self.effect, self.std_errors, self._figures("statistic"), self._figures("p_value")]
        names = ["coef", "std err", letter, f"P>|{letter}|", "Conf. Int. Low", "Conf. Int. Upp."]
        rows = [f"c{i}" for i in range(len(self.effect))] if xname is None else xname
        return pd.DataFrame(np.column_stack([*figures, self.conf_int(alpha)]), rows, names)


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Translated):
    """What `get_prediction` returns after a discrete model. Its interval is that of the linear predictor, mapped."""

    index: pd.Index
    linear: Array
    linear_se: Array
    t_df: int | None
    transform: Link

    _HEADINGS = ("predicted", "se", "ci_lower", "ci_upper")

    predicted = property(lambda self: self.transform.mean(self.linear))
    se = property(lambda self: np.abs(self.transform.shape(self.linear).slope) * self.linear_se)

    def _interval(self, method: str, alpha: float) -> Array:
        if choose("method", method, ("endpoint", "delta")) == "delta":
            return _ends(self.predicted, self.se, self.t_df, alpha)
        return np.sort(self.transform.mean(_ends(self.linear, self.linear_se, self.t_df, alpha)))

    def conf_int(self, method: str = "endpoint", alpha: float = 0.05) -> Array:
        return self._interval(method, alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        figures = np.column_stack([self.predicted, self.se, self._interval("endpoint", alpha)])
        return pd.DataFrame(figures, self.index, list(self._HEADINGS))


class MeanPrediction(Prediction):
    """What `get_prediction` returns after `glm`."""

    _HEADINGS = ("mean", "mean_se", "mean_ci_lower", "mean_ci_upper")

    predicted_mean = property(lambda self: self.predicted)
    se_mean = property(lambda self: self.se)
    var_pred_mean = property(lambda self: self.se**2)


@dataclass(frozen=True, repr=False, eq=False)
class LinearPrediction(MeanPrediction):
    """What `get_prediction` returns after `ols` or `wls`. `noise` is the variance of a new observation."""

    noise: Array

    se_obs = property(lambda self: np.sqrt(self.se**2 + self.noise))

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Array:  # type: ignore[override]
        return _ends(self.predicted, self.se_obs if obs else self.se, self.t_df, alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        lower, upper = self.conf_int(obs=True, alpha=alpha).T
        return super().summary_frame(alpha).assign(obs_ci_lower=lower, obs_ci_upper=upper)


def _ends(estimate: Array, std_error: Array, df: int | None, alpha: float) -> Array:
    margin = critical_value(confidence_level(1 - alpha), df) * std_error
    return np.column_stack([estimate - margin, estimate + margin])
