"""The weighted total of the predictions in a scenario, and its slope in a column, each beside its gradient in theta.

The slope is exact where the predictor is linear in the design, or is a smooth formula. Otherwise it is the difference
of two totals that lie a small step apart.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block, Jacobian, Stacked
from glmkit.design.spec import DesignSpec
from glmkit.formula.expression import Column
from glmkit.inference import prediction
from glmkit.inference.combinations import Coefficients
from glmkit.inference.scenarios import Scenario, readers
from glmkit.inference.step_sizes import Expression, moved, prediction_steps
from glmkit.inference.tangents import Tangent, auxiliary_slopes
from glmkit.solvers.contract import Linear, Predictor


@dataclass(frozen=True)
class LogOfMean(Predictor):
    """A predictor whose mean is the log of another's size, so that its slopes are relative to that mean."""

    plain: Predictor

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        return self.plain.linearise(block, theta)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        mean, slope = self.plain.mean(eta, block)
        return np.log(np.abs(mean)), slope / (mean[:, None] if mean.ndim > 1 and eta.ndim > 1 else mean)


def prediction_total(estimates: Estimates, scenario: Scenario, weights: Array | None = None) -> Array:
    """NaN if the prediction in any row depends on an omitted column, as it does in an empty cell."""
    rows = scenario.rows if weights is None else scenario.rows.with_vector("weights", weights, "margins")
    total: Array = rows.reduce(partial(_block_total, estimates))
    return total if weights is not None or prediction.estimable(rows).size == rows.size else total * np.nan


def _block_total(estimates: Estimates, block: Block) -> Array:
    eta, jacobian = estimates.predictor.linearise(block, estimates.theta)
    means, slopes = _by_outcome(estimates, eta, block)
    return _with_gradients(means, slopes, jacobian, block)


def _by_outcome(estimates: Estimates, eta: Array, block: Block) -> tuple[Array, Array]:
    """The means with shape (M, n), and their slopes with shape (M, *eta.shape)."""
    mean, slope = estimates.predictor.mean(eta, block)
    means = np.atleast_2d(mean)
    return means, np.broadcast_to(slope, (len(means), *eta.shape))


def _with_gradients(values: Array, slopes: Array, jacobian: Jacobian, block: Block) -> Array:
    """The weighted sum of each row of `values`, followed by its gradient in theta."""
    gradients = [jacobian.tdot(np.ascontiguousarray(block.weigh(slope))) for slope in slopes]
    return np.column_stack([block.weigh(values).sum(axis=1), gradients])


def slope_totals(
    estimates: Estimates, scenario: Scenario, columns: Mapping[str, pd.Series], in_logs: bool = False
) -> dict[str, Array]:
    """For each column and outcome, the total slope followed by its gradient. A column's values give its scale.

    The slope in a column's log is the slope times the column, which then counts as part of each row's weight.
    """
    if not columns:
        return {}
    # The exact slopes follow the main design alone.
    has_one_design = not scenario.design.designs
    is_design = has_one_design and _is_linear(estimates, scenario)
    is_affine = is_design or (has_one_design and isinstance(estimates.predictor, Linear))
    totals = _plain_slopes(estimates, scenario, list(columns), in_logs) if is_design else {}
    for column, actual in columns.items():
        if column in totals:
            continue
        weighted = _weighted_by(scenario, column) if in_logs else scenario
        if is_affine and (tangent := Tangent.of(scenario, column, actual)):
            rows = weighted.rows.with_vector("position", np.arange(scenario.size, dtype=float), "margins")
            total = rows.reduce(partial(_exact_slope, estimates, tangent))
        elif (exact := _expression_slope(estimates, weighted, column, actual)) is not None:
            total = exact
        else:
            total = _numerical_slope(estimates, weighted, column, actual)
        totals[column] = total * np.nan if _is_omitted(scenario.design, column) else total
    return totals


def _weighted_by(scenario: Scenario, column: str) -> Scenario:
    weights = scenario.weights * scenario.table.columns[column].to_numpy(float, na_value=0.0)
    return replace(scenario, part=replace(scenario.part, auxiliary={**scenario.part.auxiliary, "weights": weights}))


def _exact_slope(estimates: Estimates, tangent: Tangent, block: Block) -> Array:
    """The slope of the mean is its slope in the predictors times theirs in the column. Both move with theta."""
    predictor, theta, first = estimates.predictor, estimates.theta, int(block.auxiliary["position"][0])
    rows = slice(first, first + block.size)
    eta, jacobian = predictor.linearise(block, theta)
    # What a predictor has at a design of zeros, such as an offset, is no part of its slope in the design.
    zeros = Block(np.empty((0, block.size)), (), np.empty((0, block.width)), block.auxiliary)
    (moving, own), (fixed, other) = (predictor.linearise(each, theta) for each in (tangent.block(rows, block), zeros))
    change = np.atleast_2d(moving - fixed + tangent.offset[rows])
    slopes = _by_outcome(estimates, eta, block)[1]
    values = (slopes.reshape(len(slopes), *change.shape) * change).sum(axis=1)
    second = np.asarray(sum(map(np.multiply, _second_slopes(estimates, eta, block), change)))
    through_design = _with_gradients(values, slopes, own, block) - _with_gradients(values, slopes, other, block)
    return np.asarray(_with_gradients(values, second, jacobian, block) + through_design)


def _expression_slope(estimates: Estimates, scenario: Scenario, column: str, actual: pd.Series) -> Array | None:
    """The total of a formula's own derivative, if it has one that is finite in every row."""
    predictor, rows = estimates.predictor, scenario.rows
    if not isinstance(predictor, Expression) or not (slopes := auxiliary_slopes(scenario, column, actual)):
        return None
    if (derivative := predictor.slope({role: f"slope of {role}" for role in slopes})) is None:
        return None
    for role, slope in slopes.items():
        rows = rows.with_vector(f"slope of {role}", slope, "margins")
    total: Array = rows.reduce(partial(_block_total, replace(estimates, predictor=derivative)))
    return total if np.isfinite(total).all() else None


def _numerical_slope(estimates: Estimates, scenario: Scenario, column: str, actual: pd.Series) -> Array:
    up, down, _ = prediction_steps(estimates, scenario, column, actual)
    weights = scenario.weights / (up + down)
    above, below = (moved(scenario, column, np.nan_to_num(step)) for step in (up, -down))
    return prediction_total(estimates, above, weights) - prediction_total(estimates, below, weights)


def _is_omitted(design: DesignSpec, column: str) -> bool:
    """Whether a column is in the design, but only in columns that were left out."""
    names, masks = readers(design, [column]), []
    for info, basis in [(design.info, design.basis), *design.designs.values()]:
        subterms = [each for each in info.subterms if any(factor.name in names for factor in each.factors)]
        masks.append(basis.mask[info.marks(subterms)])
    kept = np.concatenate(masks)
    return bool(kept.size and not kept.any())


def _plain_slopes(estimates: Estimates, scenario: Scenario, columns: Sequence[str], in_logs: bool) -> dict[str, Array]:
    """The slopes in the columns that are terms by themselves and in no other, all from one pass.

    Where the predictors are linear in the design, each is its coefficient times the slope of the mean.
    """
    design, coefficients = scenario.design, Coefficients(estimates)
    uses = [factor.name for subterm in design.info.subterms for factor in subterm.factors]
    positions = {}
    for column in columns:
        (key, variable), *others = readers(design, [column]).items()
        if not others and variable.expression == Column(column) and uses.count(key) == 1 and key in coefficients.terms:
            positions[column] = coefficients.terms[key]
    if not positions:
        return {}
    rows, roles = scenario.rows, [f"value of {column}" for column in positions if in_logs]
    for role, column in zip(roles, positions, strict=False):
        rows = rows.with_vector(role, scenario.table.columns[column].to_numpy(float), "margins")
    by_column = rows.reduce(partial(_mean_slopes, estimates, roles))
    totals = {}
    for i, (column, at) in enumerate(positions.items()):
        slopes = by_column[i if in_logs else 0]
        totals[column] = np.tensordot(estimates.params[at], slopes[: len(at)], 1)
        totals[column][:, 1:] += slopes[: len(at), :, 0].T @ estimates.expansion[at]
    return totals


def _is_linear(estimates: Estimates, scenario: Scenario) -> bool:
    """Whether the predictors' Jacobian is the design itself."""

    def linear(block: Block) -> bool:
        jacobian = estimates.predictor.linearise(block, estimates.theta)[1]
        jacobian = getattr(jacobian, "whole", jacobian)
        return (jacobian.block if isinstance(jacobian, Stacked) else jacobian) is block

    return bool(replace(scenario.rows, most_rows=1).fold(lambda blocks: linear(next(blocks))))


def _mean_slopes(estimates: Estimates, roles: Sequence[str], block: Block) -> Array:
    """For each predictor and outcome, the total slope of the mean in that predictor, followed by its gradient.

    A first axis has them times each of the auxiliary columns in `roles`, or as they are if there are none.
    """
    eta, jacobian = estimates.predictor.linearise(block, estimates.theta)
    slopes = _by_outcome(estimates, eta, block)[1]
    by_predictor = slopes.swapaxes(0, 1) if eta.ndim > 1 else [slopes]
    pairs = zip(by_predictor, _second_slopes(estimates, eta, block), strict=False)
    if not roles:
        return np.array([[_with_gradients(first, second, jacobian, block) for first, second in pairs]])
    values = np.array([block.auxiliary[role] for role in roles])
    return np.stack([_times_each(values, first, second, jacobian, block) for first, second in pairs], axis=1)


def _times_each(values: Array, first: Array, second: Array, jacobian: Jacobian, block: Block) -> Array:
    """`_with_gradients` under each row of `values` as a further weight."""
    if isinstance(jacobian, Block) and len(first) == 1:
        gradients = jacobian.tdot(values * block.weigh(second[0]))
        return np.column_stack([values @ block.weigh(first[0]), gradients.T])[:, None]
    return np.array([_with_gradients(first * row, second * row, jacobian, block) for row in values])


def _second_slopes(estimates: Estimates, eta: Array, block: Block) -> Iterator[Array]:
    """The derivatives of the means' slopes in the predictor of each equation in turn."""
    step = _link_step(eta) * estimates.predictor.unit(eta)
    for unit in np.eye(len(np.atleast_2d(eta)))[: len(estimates.bases)]:
        change = step * (unit[:, None] if eta.ndim > 1 else 1.0)
        above, below = (_by_outcome(estimates, eta + sign * change, block)[1] for sign in (1, -1))
        yield (above - below) / (2 * step)


def _link_step(eta: Array) -> Array:
    """A step small beside the predictor, since a link such as the inverse has no unit but the response's."""
    size = np.abs(eta) if eta.ndim == 1 else np.ones(eta.shape[1])
    return np.asarray(1e-5 * np.maximum(size, 1e-3 * size.mean() or 1.0))
