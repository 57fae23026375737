"""From a transformed response, such as log(y) or D(y), back to its column."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import GlmkitError
from glmkit.formula.expression import Call, Column, Constant, Node, columns_of
from glmkit.inference import prediction
from glmkit.inference.distributions import critical_value
from glmkit.inference.noise import RELATIVE, follows_weights, rows_of_fit
from glmkit.solvers.contract import Optimum

_SMEARED_WEIGHTS = 25
# One unit of each logarithm, in natural logs.
_LOG_UNITS: dict[object, float] = {np.log: 1.0, np.log1p: 1.0, np.log2: np.log(2), np.log10: np.log(10)}
# For each function, how to get each operand back from the result and the other operands.
_INVERSES: dict[object, tuple[Callable[..., Array], ...]] = {
    np.log: (np.exp,),
    np.log1p: (np.expm1,),
    np.log2: (np.exp2,),
    np.log10: (lambda result: 10.0**result,),
    np.sqrt: (np.square,),
    np.negative: (np.negative,),
    np.add: (np.subtract, np.subtract),
    np.subtract: (np.add, lambda result, left: left - result),
    np.multiply: (np.divide, np.divide),
    np.divide: (np.multiply, lambda result, left: left / result),
}


def undone(node: Node, column: str, result: Array, value_of: Callable[[Node], object]) -> Array:
    """The values of a column at which an expression has this result. `value_of` evaluates its other operands."""
    while node != Column(column):
        operands = node.operands if isinstance(node, Call) and node.function in _INVERSES else ()
        holding = [i for i, operand in enumerate(operands) if column in columns_of(operand)]
        if len(holding) != 1 or not isinstance(node, Call):
            raise GlmkitError(f"The response cannot be solved for {column}. Compute it as a column, and fit that.")
        others = [value_of(operand) for i, operand in enumerate(operands) if i != holding[0]]
        result = _INVERSES[node.function][holding[0]](result, *others)
        node = operands[holding[0]]
    return result


def log_unit(node: Node) -> float | None:
    """One unit of an expression in natural logs, if it is a logarithm."""
    return _LOG_UNITS.get(node.function) if isinstance(node, Call) else None


def _is_affine(node: Node) -> bool:
    """Whether an expression is one column, perhaps rescaled or moved as in y + 1."""
    if not isinstance(node, Call):
        return isinstance(node, Column)
    varying = [operand for operand in node.operands if not isinstance(operand, Constant)]
    divided = node.function is np.divide and varying == [node.operands[0]]
    linear = divided or node.function in (np.add, np.subtract, np.multiply)
    return linear and len(varying) == 1 and _is_affine(varying[0])


def _logged_response(estimates: Estimates) -> Node:
    """The response on the scale of the linear predictor. A curve with multiplicative error logs it itself."""
    node = estimates.design.response.expression
    return Call(np.log, (node,)) if estimates.spec.logs_response else node


def can_undo(estimates: Estimates) -> bool:
    """Whether the fit is least squares on the log of one column."""
    node, least_squares = _logged_response(estimates), estimates.spec.normal_errors
    return least_squares and isinstance(node, Call) and log_unit(node) is not None and _is_affine(node.operands[0])


class Smearing(NamedTuple):
    """What to add to a predicted log so that it is the log of the mean, and the variance that estimating it adds.

    Where a row's variance depends on its weight, both are given for each of some relative `weights`.
    """

    shift: Any
    variance: Any
    weights: Any = 1.0

    def at(self, block: Block) -> tuple[Array | float, Array | float]:
        """Both in each row. With normal errors they are inverse to the weight and to its square."""
        if RELATIVE not in block.auxiliary:
            return self.shift, self.variance
        weights, known = block.auxiliary[RELATIVE], np.atleast_1d(self.weights)
        shift = np.interp(np.log(weights), np.log(known), self.shift * known) / weights
        return shift, np.interp(np.log(weights), np.log(known), self.variance * known**2) / weights**2


def smearing(estimates: Estimates, optimum: Optimum) -> Smearing:
    """Duan's estimate, the mean of the exponentiated residuals. Unlike exp(s²/2) it does not take them to be normal.

    Where a row's variance depends on its weight, each residual is first rescaled to the weight that is asked for.
    """
    if not follows_weights(estimates):
        return Smearing(*_smeared(estimates, optimum, optimum.rows, None))
    rows = rows_of_fit(estimates, optimum.rows)
    extremes = rows.reduce(lambda b: np.array([-b.auxiliary[RELATIVE].min(), b.auxiliary[RELATIVE].max()]), np.maximum)
    weights = np.unique(np.geomspace(-extremes[0], extremes[1], _SMEARED_WEIGHTS))
    shifts, variances = np.transpose([_smeared(estimates, optimum, rows, weight) for weight in weights])
    return Smearing(shifts, variances, weights)


def _smeared(estimates: Estimates, optimum: Optimum, rows: Rows, weight: float | None) -> tuple[float, float]:
    unit = log_unit(_logged_response(estimates)) or 1.0

    def sums(block: Block) -> Array:
        residuals = unit * optimum.derivatives(block)[0].score
        if weight is not None:
            residuals = residuals * np.sqrt(block.auxiliary[RELATIVE] / weight)
        ratios = np.exp(residuals)
        terms = np.array([np.ones(block.size), ratios, ratios**2, residuals**2])
        return np.asarray((block.weigh(terms) if weight is None else terms).sum(axis=1))

    totals = rows.reduce(sums)
    _, mean, mean_square, log_variance = totals / totals[0]
    # The coefficients' covariance already holds the part of the factor's variance that is linear in the residuals.
    with np.errstate(over="ignore", invalid="ignore"):
        variance = max(mean_square / mean**2 - 1 - log_variance, 0.0) / estimates.statistics.nobs
    return float(np.log(mean) / unit), float(variance / unit**2)


def _unlogged(estimates: Estimates, logs: Array) -> Array:
    node = _logged_response(estimates)
    return undone(node, columns_of(node)[0], logs, lambda constant: getattr(constant, "value", None))


def original_mean(estimates: Estimates, smear: Smearing, block: Block) -> Array:
    """The mean of the response's column in each row."""
    return _unlogged(estimates, prediction.point(estimates, "link", block) + smear.at(block)[0])


def original_interval(estimates: Estimates, smear: Smearing, noise: float, level: float, block: Block) -> Array:
    """That mean with its standard error and bounds. A new observation's bounds are quantiles, and need no smearing."""
    shift, variance = smear.at(block)
    added = prediction.row_noise(noise, block) if noise else variance
    logs, std_error, *_ = prediction.interval_with(estimates, "link", added, level, block)
    centre, margin = logs + (0.0 if noise else shift), critical_value(level, estimates.errors.df) * std_error
    ends = _unlogged(estimates, np.array([centre - margin, centre + margin]))
    mean, above = _unlogged(estimates, logs + shift + np.array([[0.0], [1.0]]))
    slope = np.abs(above - mean) * (unit := log_unit(_logged_response(estimates)) or 1.0) / np.expm1(unit)
    return np.array([mean, slope * std_error, ends.min(axis=0), ends.max(axis=0)])
