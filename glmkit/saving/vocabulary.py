"""All that a saved model can name.

The names are part of the format. They do not follow the code, and none is ever changed or taken away.
"""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.design.basis import Basis
from glmkit.design.layout import Factor, Layout, Piece
from glmkit.design.recipe import Recipe
from glmkit.design.tables import Clock, Variable
from glmkit.design.timeline import Frequency
from glmkit.estimates import Errors, Estimates
from glmkit.formula import expression, transforms
from glmkit.formula.contrasts import Declared
from glmkit.formula.operators import listed
from glmkit.solvers.contract import Linear

CLASSES: dict[str, type] = {
    "estimates": Estimates,
    "errors": Errors,
    "recipe": Recipe,
    "variable": Variable,
    "declared": Declared,
    "clock": Clock,
    "frequency": Frequency,
    "layout": Layout,
    "piece": Piece,
    "factor": Factor,
    "basis": Basis,
    "column": expression.Column,
    "constant": expression.Constant,
    "parameter": expression.Parameter,
    "lag": expression.Lag,
    "call": expression.Call,
    "linear predictor": Linear,
}
"""Records and results. Those of the models lie above this package, so `glmkit.catalogue` adds them."""

_NUMPY = """
    add subtract multiply divide floor_divide remainder fmod power float_power negative positive reciprocal
    less less_equal greater greater_equal equal not_equal logical_and logical_or logical_not logical_xor
    bitwise_and bitwise_or
    absolute fabs sign heaviside square sqrt cbrt hypot exp exp2 expm1 log log2 log10 log1p logaddexp
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh sinc deg2rad rad2deg radians degrees
    floor ceil trunc rint round around minimum maximum fmin fmax clip isnan isinf isfinite nan_to_num
    where select isin digitize interp column_stack float32 float64 int32 int64
"""
_SPECIAL = "expit logit ndtr ndtri erf erfc gamma gammaln digamma xlogy boxcox boxcox1p"
_PANDAS = "cut isna notna to_datetime to_numeric"

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"numpy.{name}": getattr(np, name) for name in _NUMPY.split()},
    **{f"scipy.{name}": getattr(special, name) for name in _SPECIAL.split()},
    **{f"pandas.{name}": getattr(pd, name) for name in _PANDAS.split()},
    **{builtin.__name__: builtin for builtin in (abs, round, bool, int, float, str)},
    "item": operator.getitem,
    "list": listed,
    "tuple": tuple,
    "categories": transforms.in_categories,
    "rescaled": transforms.rescaled,
    "powers": transforms.powers,
    "orthogonal polynomials": transforms.orthogonal_polynomials,
    "b-splines": transforms.b_splines,
    "cubic splines": transforms.cubic_splines,
    "tensor product": transforms.tensor_product,
}

# None of these takes the name of another method, as `apply`, `agg` and `transform` do.
_METHODS = """
    abs add sub mul div truediv floordiv mod pow round clip eq ne lt le gt ge between isin isna isnull notna notnull
    fillna where mask map replace astype to_numpy lower upper strip len startswith endswith contains slice
    day_name month_name total_seconds
"""
_ATTRIBUTES = """
    values str dt year quarter month day hour minute second dayofweek day_of_week weekday dayofyear day_of_year days
    cat codes
"""
METHODS, ATTRIBUTES = frozenset(_METHODS.split()), frozenset(_ATTRIBUTES.split())


def fields_of(record: type) -> tuple[str, ...] | None:
    """The fields that are saved of a dataclass or a named tuple. Any other class has none."""
    if record is Declared:
        # Its contrast may be any object, and has already done its work: the layout holds the matrix.
        return ("title",)
    if dataclasses.is_dataclass(record):
        return tuple(field.name for field in dataclasses.fields(record) if field.init)
    return getattr(record, "_fields", None)
