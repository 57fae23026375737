"""Instrumental variables: two-stage least squares, LIML and GMM, with their tests."""

from glmkit.estimators.iv import model

__all__ = ["model"]
