"""All that a saved model can name.

The names, of fields too, are the format. They are spelt out so that they do not follow the code, and none is ever
changed or taken away. When an attribute is renamed, its field stays: `record(Lag, "operand", steps="periods")`.
"""

import dataclasses
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from glmkit.core.estimates import Absorbed, Ancillary, Coefficient, CovarianceInfo, Estimates
from glmkit.core.spec import Boundary, Constraints, ModelSpec, Ratio
from glmkit.core.statistics import Statistics
from glmkit.data.tables import TimeSpec, Variable
from glmkit.data.timeline import Frequency
from glmkit.design.basis import Basis
from glmkit.design.builder import NamedDesign
from glmkit.design.groups import Grouping
from glmkit.design.info import DesignInfo, Factor, Subterm
from glmkit.design.projection import Indicators, Projection
from glmkit.design.spec import DesignSpec
from glmkit.families import links
from glmkit.families.absorbed import Connection, WithEffects
from glmkit.families.ancillary import WithAncillary
from glmkit.formula import expression, transforms
from glmkit.formula.contrasts import Declared
from glmkit.formula.operators import listed
from glmkit.solvers.contract import Linear


class Record(NamedTuple):
    """A class, and the attribute behind each field that a file gives it."""

    kind: type
    attributes: dict[str, str]


def record(kind: type, fields: str = "", **renamed: str) -> Record:
    """The `fields` are held in attributes of the same name, and those that are `renamed` in the attribute given."""
    return Record(kind, {field: field for field in fields.split()} | renamed)


def whole_record(kind: type) -> Record | None:
    """All the fields of a dataclass or a named tuple, which is how a user's own class is saved."""
    if dataclasses.is_dataclass(kind):
        return record(kind, " ".join(field.name for field in dataclasses.fields(kind) if field.init))
    return record(kind, " ".join(kind._fields)) if hasattr(kind, "_fields") else None


def save_as(tag: str, kind: type, fields: str = "", **renamed: str) -> None:
    """Add a model's own record to the format."""
    RECORDS[tag] = record(kind, fields, **renamed)


RESULTS: dict[str, type] = {}
RECORDS = {
    "estimates": record(
        Estimates,
        "model spec formula coefficients params errors level statistics parameter_count notes predictor bases "
        "one_way_covariances unit_leverage ancillary empty relative_spreads smearing spans steps extras "
        "covariance_slopes labels",
        absorbed="absorbed",
        recipe="design",
        working_params="theta",
        working_covariance="covariance",
    ),
    "spec": record(
        ModelSpec,
        "title criterion response distribution link normal_errors logs_response event outcomes equation ratio boundary "
        "axis breaks curvature refusals constraints",
    ),
    "ratio": record(Ratio, "title baseline"),
    "constraints": record(Constraints, "texts matrix values fixed"),
    "boundary": record(Boundary, "parameter distribution"),
    "statistics": record(
        Statistics,
        "nobs df_model df_resid llf aic bic wald_chi2 weight_type sum_of_weights rsquared rsquared_adj rmse ssr ess "
        "tss deviance null_deviance pearson_chi2 scale fvalue f_pvalue r llnull llr llr_pvalue prsquared "
        "df_absorbed rsquared_within",
    ),
    "coefficient": record(Coefficient, "equation term"),
    "ancillary parameter": record(Ancillary, "name value gradient positive"),
    "errors": record(CovarianceInfo, "kind df heading remark clusters"),
    "recipe": record(
        DesignSpec,
        "response regressors basis weights weight_scale types designs groups",
        sides="auxiliary",
        clock="time_spec",
        layout="info",
    ),
    "named design": record(NamedDesign, "info basis"),
    "grouping": record(Grouping, "variables pairs allows_new"),
    "variable": record(Variable, "name expression kind declared levels"),
    # Its contrast may be any object, and has already done its work: the design info holds the matrix.
    "declared": record(Declared, "title"),
    "clock": record(TimeSpec, "time panel frequency"),
    "frequency": record(Frequency, "unit step anchor"),
    "layout": record(DesignInfo, "names projection", pieces="subterms"),
    "piece": record(Subterm, "term factors start"),
    "factor": record(Factor, "name suffixes levels indicated contrast"),
    "basis": record(Basis, "shift kept replaced combinations aliases null_effects", blind_spot="null_vector"),
    "column": record(expression.Column, "name"),
    "constant": record(expression.Constant, "value"),
    "parameter": record(expression.Parameter, "name"),
    "lag": record(expression.Lag, "operand steps"),
    "call": record(expression.Call, "function operands keywords"),
    "linear predictor": record(Linear),
    "linked predictor": record(links.Linked, "link floor"),
    "predictor with ancillary parameters": record(WithAncillary, "linked count"),
    "predictor with effects": record(WithEffects, "link floor effects connections"),
    "absorbed effect": record(Absorbed, "name levels redundant is_nested"),
    "projection": record(Projection, "indicators coefficients sizes spreads"),
    "indicators": record(Indicators, "role start size slope centres"),
    "connection": record(Connection, "earlier later earlier_groups later_groups"),
    "power link": record(links.Power, "exponent"),
    "log link": record(links.Log),
    "logit link": record(links.Logit),
    "probit link": record(links.Probit),
    "cloglog link": record(links.Cloglog),
    "loglog link": record(links.Loglog),
    "cauchit link": record(links.Cauchit),
}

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

FUNCTIONS: dict[str, Callable[..., object]] = {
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
    "natural splines": transforms.natural_splines,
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
