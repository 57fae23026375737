"""The multinomial logit."""

from glmkit.estimators.mlogit.model import mlogit

__all__ = ["mlogit"]
