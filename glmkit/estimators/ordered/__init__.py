"""The ordered logit and the ordered probit."""

from glmkit.estimators.ordered.model import ologit, oprobit

__all__ = ["ologit", "oprobit"]
