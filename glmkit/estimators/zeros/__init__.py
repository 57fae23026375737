"""Zero-inflated and hurdle models of counts."""

from glmkit.estimators.zeros.model import hurdle, zinb, zip_

__all__ = ["hurdle", "zinb", "zip_"]
