"""Quantile regression: its estimator, its standard errors, its table and its plot."""

from glmkit.estimators.qreg import model, plots

__all__ = ["model", "plots"]
