"""Regression from a formula to a Stata-style table. Importing it adds `df.regress` to pandas frames.

>>> import glmkit as gk
>>> fit = gk.datasets.load("fibre").regress("strength ~ stretch")
>>> print(fit.equation(digits=4))
strength = 0.1505 + 0.8587 * stretch
"""

from typing import Any

from glmkit import accessor, datasets
from glmkit.errors import ConvergenceError, DataError, FormulaError, GlmkitError, SeparationError
from glmkit.estimators import nls as _nls  # noqa: F401
from glmkit.estimators import pcr as _pcr  # noqa: F401
from glmkit.estimators import piecewise as _piecewise  # noqa: F401
from glmkit.estimators import ridge as _ridge  # noqa: F401
from glmkit.estimators.ols import ols
from glmkit.registry import MODELS, models, register
from glmkit.results.lrtest import lrtest
from glmkit.results.result import Result
from glmkit.routing import regress

__version__ = "0.1.0"
__all__ = [
    "ConvergenceError",
    "DataError",
    "FormulaError",
    "GlmkitError",
    "Result",
    "SeparationError",
    "accessor",
    "datasets",
    "lrtest",
    "models",
    "ols",
    "register",
    "regress",
]


def __getattr__(name: str) -> Any:
    """A model that a user registered."""
    if name not in MODELS:
        raise AttributeError(f"module 'glmkit' has no attribute {name!r}")
    return MODELS[name]


def __dir__() -> list[str]:
    return sorted({*__all__, *MODELS})
