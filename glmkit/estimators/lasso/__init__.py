"""The lasso and the elastic net."""

from glmkit.estimators.lasso import model

__all__ = ["model"]
