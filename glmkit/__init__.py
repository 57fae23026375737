"""Regression from a formula to a Stata-style table. Importing it adds `df.regress` to pandas frames.

>>> import glmkit as gk
>>> fit = gk.datasets.load("fibre").regress("strength ~ stretch")
>>> print(fit.equation(digits=4))
strength = 0.1505 + 0.8587 * stretch
"""

import importlib
from typing import TYPE_CHECKING

from glmkit import datasets, estimators, plots  # noqa: F401
from glmkit.api import accessor, grouped  # noqa: F401
from glmkit.api.registry import MODELS, models, register
from glmkit.errors import ConvergenceError, DataError, FormulaError, GlmkitError, SeparationError
from glmkit.estimators.custom import maximum_likelihood
from glmkit.estimators.mixed.hausman import hausman
from glmkit.results.comparison import anova
from glmkit.results.lrtest import lrtest
from glmkit.results.result import Result, load
from glmkit.results.side_by_side import table
from glmkit.selection.curves import curves
from glmkit.selection.stepwise import stepwise

if TYPE_CHECKING:
    from glmkit.signatures import *  # noqa: F403
else:
    from glmkit.api.routing import regress

    accessor.describe()

__version__ = "0.2.0"
__all__ = [
    "ConvergenceError",
    "DataError",
    "FormulaError",
    "GlmkitError",
    "Result",
    "SeparationError",
    "anova",
    "curves",
    "datasets",
    "hausman",
    "load",
    "lrtest",
    "maximum_likelihood",
    "models",
    "register",
    "regress",
    "stepwise",
    "table",
]
__all__.extend(MODELS)


def __getattr__(name: str) -> object:
    """A registered model, or `smf`, which is imported when first asked for."""
    if name == "smf":
        return importlib.import_module("glmkit.smf")
    if name not in MODELS:
        raise AttributeError(f"module 'glmkit' has no attribute {name!r}")
    return MODELS[name].function


def __dir__() -> list[str]:
    return sorted({*__all__, *MODELS, "smf"})
