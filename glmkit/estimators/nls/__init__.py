"""Nonlinear least squares."""

from glmkit.estimators.nls.model import nls

__all__ = ["nls"]
