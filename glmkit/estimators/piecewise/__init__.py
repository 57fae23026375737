"""Piecewise regression: separate curves or a broken line, with breakpoints that are given or estimated."""

from glmkit.estimators.piecewise import plots  # noqa: F401
from glmkit.estimators.piecewise.model import piecewise

__all__ = ["piecewise"]
