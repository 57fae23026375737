"""The variance of a new observation about its mean, and the weight that it depends on.

Analytic and importance weights say that a row's variance is inverse to its weight. Frequency weights count rows, and
probability weights say how the rows were sampled, so under those every new observation has the same variance.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.data.cross_row import cross_row_terms
from glmkit.data.sources import Source
from glmkit.data.tables import TimeSpec, Variable
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import DataError, GlmkitError, listing, real_number, where
from glmkit.formula.binding import Binder
from glmkit.formula.expression import Call, Column, Constant, StatefulCall, contains
from glmkit.formula.scope import caller_scope
from glmkit.formula.text import translate

RELATIVE = "relative weight"
"""The auxiliary column that holds each row's weight over the mean weight of the fit. Without it, that is 1."""


def follows_weights(estimates: Estimates) -> bool:
    """Whether a row's variance depends on its weight."""
    return estimates.statistics.weight_type in ("analytic", "importance")


def mean_weight(estimates: Estimates) -> float:
    """The mean weight of an observation of the fit, on the scale on which the weights were given."""
    statistics = estimates.statistics
    return 1.0 if statistics.sum_of_weights is None else statistics.sum_of_weights / statistics.nobs


def variance(estimates: Estimates) -> float:
    """The variance of a new observation of mean weight, on the scale of the linear predictor."""
    if not estimates.spec.normal_errors or estimates.statistics.rmse is None:
        raise GlmkitError(
            f"A {estimates.model} model has no normal errors to make a prediction interval from. "
            "Use interval='confidence' for the mean."
        )
    return float(estimates.statistics.rmse**2 / (estimates.design.weight_scale * mean_weight(estimates)))


def needs_weights(estimates: Estimates, given: object, with_noise: bool) -> bool:
    """Whether an answer takes the rows' weights. Weights that were `given` to no effect are refused."""
    if given is not None and not follows_weights(estimates):
        raise GlmkitError(
            "weights= is for a fit with analytic or importance weights. In this one, every new observation has the "
            "same variance. Leave weights= out."
        )
    if given is not None and not with_noise:
        raise GlmkitError("weights= has no effect on the mean or on its confidence interval. Leave it out.")
    return with_noise and follows_weights(estimates)


def own_weights(estimates: Estimates, sample: Sample | None) -> Variable | None:
    """The weights of the fit, if they set the variance and would mean the same on other rows."""
    weights = estimates.design.weights
    if weights is None or not follows_weights(estimates):
        return None
    return None if sample and sample.tables.in_memory and cross_row_terms([weights], sample.tables) else weights


def relative_weights(estimates: Estimates, sample: Sample | None, source: Source, given: object) -> Variable | float:
    """The weights of new rows over the fit's mean weight: those `given`, or else the fit's own in the new columns."""
    if given is None:
        weights = own_weights(estimates, sample)
        lacking = [name for name in columns_used([weights] if weights else []) if not source.has(name)]
        if weights is None or lacking:
            raise unknown_weights(estimates, lacking)
    elif isinstance(given, str):
        weights = _written(source, given)
    elif pd.api.types.is_list_like(given):
        weights = Variable("weights", Column(source.adopt("weights", given)))
    elif (number := real_number("weights", given)) > 0:
        return number / mean_weight(estimates)
    else:
        raise GlmkitError(f"weights= must be positive, not {given!r}.")
    return Variable(weights.name, Call(np.divide, (weights.expression, Constant(mean_weight(estimates)))), "number")


def unknown_weights(estimates: Estimates, lacking: list[str]) -> GlmkitError:
    """The error for new rows that lack these columns of the weights, or whose weights no columns give."""
    columns = f"Give {listing(lacking)} with the other columns, or pass" if lacking else "Pass"
    return DataError(
        f"In this weighted fit, the spread of a new observation depends on its weight, which is not known. {columns} "
        f"weights= on the scale of the fit's own, as in weights={mean_weight(estimates):.6g} for its mean weight."
    )


def _written(source: Source, text: str) -> Variable:
    if source.has(text):
        return Variable(text, Column(text))
    expression, _ = Binder(source, caller_scope()).variable(translate(text))
    if contains(expression, StatefulCall):
        raise GlmkitError(f"weights={text!r} would take its scale from the new rows. Give it as a column or a vector.")
    return Variable(text, expression)


def with_weights(design: DesignSpec, weights: Variable) -> DesignSpec:
    """The design spec whose rows carry these relative weights."""
    return replace(design, auxiliary={**design.auxiliary, RELATIVE: weights})


def values_of(weights: Variable | float, source: Source) -> Array | float:
    """The weight of each row of data in memory, NaN where it is missing."""
    if not isinstance(weights, Variable):
        return weights
    table = source.tables(columns_used([weights]), TimeSpec(), None, {}).only("a vector of weights")
    values, missing, _ = weights.read(table)
    return np.asarray(values if missing is None else np.where(missing, np.nan, values), float)


def rows_of_fit(estimates: Estimates, rows: Rows) -> Rows:
    """The rows of a weighted fit, carrying their own relative weights."""
    mean = estimates.design.weight_scale * mean_weight(estimates)
    return rows.with_auxiliary(RELATIVE, lambda block: block.auxiliary["weights"] / mean)


def carrying(rows: Rows, weights: Array | float | None) -> Rows:
    """The rows with these relative weights, or with None those that they have. None may be negative."""
    return replace(rows, parts=rows.parts.map(partial(_carrying, weights)))


def _carrying(weights: Array | float | None, part: Part) -> Part:
    values = np.broadcast_to(part.auxiliary[RELATIVE] if weights is None else weights, len(part.index))
    if (negative := values[part.positions] < 0).any():
        place = where(part.index[part.positions], negative)
        raise DataError(f"The weight is negative {place}. Correct those rows, or leave them out.")
    return replace(part, auxiliary={**part.auxiliary, RELATIVE: values})
