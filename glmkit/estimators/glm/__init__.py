"""Generalised linear models."""

from glmkit.estimators.glm import models  # noqa: F401
