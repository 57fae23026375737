"""Tests, predictions and marginal effects under the names that statsmodels' scripts read them by."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from glmkit.report.findings import Estimate, Test


@dataclass(frozen=True, repr=False)
class WaldTest(Test):
    """What `f_test` and `wald_test` return."""

    fvalue = property(lambda self: self.statistic)
    pvalue = property(lambda self: self.p_value)
    df_num = property(lambda self: self.df)
    df_denom = property(lambda self: self.df_resid)


@dataclass(frozen=True, repr=False)
class Contrast(Estimate):
    """What `t_test` returns."""

    effect: float

    sd = property(lambda self: self.std_error)
    tvalue = property(lambda self: self.statistic)
    pvalue = property(lambda self: self.p_value)


@dataclass(frozen=True, repr=False)
class Prediction:
    """What `get_prediction` returns. `bands` gives glmkit's frame for a kind of interval and a level."""

    bands: Callable[[str, float], pd.DataFrame]
    has_noise: bool

    predicted_mean = property(lambda self: self.summary_frame()["mean"].to_numpy())
    se_mean = property(lambda self: self.summary_frame()["mean_se"].to_numpy())

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The mean with its error and interval and, after `ols`, the interval for a new observation."""
        frame = self.bands("confidence", 1 - alpha).set_axis(
            ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"], axis=1
        )
        if not self.has_noise:
            return frame
        wide = self.bands("prediction", 1 - alpha)
        return frame.assign(obs_ci_lower=wide["lower"].to_numpy(), obs_ci_upper=wide["upper"].to_numpy())


@dataclass(frozen=True, repr=False)
class MarginalEffects:
    """What `get_margeff` returns. `summary` gives glmkit's frame."""

    at_level: Callable[[float], pd.DataFrame]

    margeff = property(lambda self: self.summary()["estimate"].to_numpy())
    margeff_se = property(lambda self: self.summary()["std_error"].to_numpy())
    pvalues = property(lambda self: self.summary()["p_value"].to_numpy())

    def summary(self, alpha: float = 0.05) -> pd.DataFrame:
        return self.at_level(1 - alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        # The last name is misspelt as in statsmodels.
        names = ["dy/dx", "Std. Err.", "z", "Pr(>|z|)", "Conf. Int. Low", "Cont. Int. Hi."]
        return pd.DataFrame(self.summary(alpha)).set_axis(names, axis=1).rename_axis(None)
