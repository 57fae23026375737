"""Linear mixed models: Stata's `mixed`, and lme4's `lmer`."""

from glmkit.estimators.mixed import model, plots

__all__ = ["model", "plots"]
