"""Regression from a formula to a Stata-style table. Importing it adds `df.regress` to pandas frames.

>>> import glmkit as gk
>>> fit = gk.datasets.load("fibre").regress("strength ~ stretch")
>>> print(fit.equation(digits=4))
strength = 0.1505 + 0.8587 * stretch
"""

import importlib
from typing import Any

from glmkit import datasets
from glmkit.api import accessor, grouped
from glmkit.api.registry import MODELS, models, register
from glmkit.api.routing import regress
from glmkit.catalogue import load
from glmkit.errors import ConvergenceError, DataError, FormulaError, GlmkitError, SeparationError
from glmkit.estimators.custom import maximum_likelihood
from glmkit.estimators.glm import cloglog, glm, logit, nbreg, poisson, probit
from glmkit.estimators.mlogit.model import mlogit
from glmkit.estimators.nls.model import nls
from glmkit.estimators.ols import ols
from glmkit.estimators.pcr import pcr
from glmkit.estimators.piecewise import piecewise
from glmkit.estimators.ridge import ridge
from glmkit.results.lrtest import lrtest
from glmkit.results.result import Result
from glmkit.results.side_by_side import table
from glmkit.selection.curves import curves
from glmkit.selection.stepwise import stepwise

__version__ = "0.1.0"
__all__ = [
    "ConvergenceError",
    "DataError",
    "FormulaError",
    "GlmkitError",
    "Result",
    "SeparationError",
    "accessor",
    "cloglog",
    "curves",
    "datasets",
    "glm",
    "grouped",
    "load",
    "logit",
    "lrtest",
    "maximum_likelihood",
    "mlogit",
    "models",
    "nbreg",
    "nls",
    "ols",
    "pcr",
    "piecewise",
    "poisson",
    "probit",
    "register",
    "regress",
    "ridge",
    "stepwise",
    "table",
]


def __getattr__(name: str) -> Any:
    """A model that a user registered, or `smf`, which is imported when first asked for."""
    if name == "smf":
        return importlib.import_module("glmkit.smf")
    if name not in MODELS:
        raise AttributeError(f"module 'glmkit' has no attribute {name!r}")
    return MODELS[name]


def __dir__() -> list[str]:
    return sorted({*__all__, *MODELS, "smf"})
