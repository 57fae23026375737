"""The elastic net for a likelihood, by Newton steps that are each a penalised least squares problem.

One pass over the rows gives the gradients of the whole sample and of every split. A Hessian costs far more, so each
keeps its own for as long as its steps shrink quickly.
"""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError, SeparationError
from glmkit.solvers.contract import Derivatives, Objective, fixed_part
from glmkit.solvers.folds import Folds
from glmkit.solvers.lasso.active_set import Penalty, minimise
from glmkit.solvers.lasso.scaling import Centred, Scaling

# A step is measured by the root mean square change in the predictor, weighted by the curvature.
PRECISE, ON_THE_PATH, IN_A_SPLIT = 1e-11, 1e-5, 1e-3
NO_SLOPES = Penalty(1e300, 0.0)
_MOST_STEPS = 300
# A Hessian is taken again if a step exceeds this share of the last, or the mean curvature has changed by as much.
_STALE = 0.25


@dataclass
class Iterate:
    """The fit to the `training` cells along the path. `value` is its mean log likelihood, less a constant."""

    training: Mask
    scaling: Scaling
    theta: Array
    value: float = -math.inf
    gradient: Array = field(init=False)
    hessian: Centred | None = None
    curvature: float = 0.0  # the mean, where the Hessian was taken
    first_curvature: float = 0.0

    def slopes(self, theta: Array) -> Array:
        """The standardised slopes."""
        spreads = self.scaling.spreads[:-1]
        return np.asarray(theta[len(theta) - len(spreads) :] * spreads)

    def objective(self, value: float, theta: Array, penalty: Penalty) -> float:
        slopes = self.slopes(theta)
        return float(penalty.l1 * np.abs(slopes).sum() + penalty.l2 / 2 * (slopes @ slopes) - value)


@dataclass(frozen=True)
class LikelihoodProblem:
    """The blocks of the `rows` hold each row's place in the `folds` as "place"."""

    rows: Rows
    likelihood: Objective
    folds: Folds
    wide: bool

    def solve(self, iterates: list[Iterate], starts: Array, penalty: Penalty, tolerances: Array) -> None:
        """Move each iterate to its minimum, trying its start first."""
        trials, lengths = starts.copy(), np.full(len(iterates), np.inf)
        accepted = [each.theta for each in iterates]
        live = list(range(len(iterates)))
        for _ in range(_MOST_STEPS):
            training = np.array([iterates[k].training for k in live])
            sums = self.rows.reduce(partial(self._sums, trials[live], training))
            for k, value, gradient, curvature in zip(live.copy(), *sums, strict=True):
                each, total = iterates[k], iterates[k].scaling.total
                before = each.objective(each.value, accepted[k], penalty)
                # The first trial is not compared, since the last step at the previous penalty was not evaluated.
                allowed = before + (1e-2 if lengths[k] == np.inf else 1e-12) * (1 + abs(before))
                if not each.objective(value / total, trials[k], penalty) <= allowed:
                    trials[k], each.hessian = (trials[k] + accepted[k]) / 2, None
                    continue
                accepted[k], each.value, each.gradient = trials[k].copy(), value / total, gradient / total
                if each.hessian is None or abs(curvature / total - each.curvature) > _STALE * each.curvature:
                    self._take_hessian(each, trials[k], curvature / total)
                each.theta, length = self._step(each, trials[k], penalty)
                if length < tolerances[k]:
                    live.remove(k)
                    if not any(penalty) and np.abs(each.slopes(each.theta - trials[k])).max() > 1e-3:
                        raise SeparationError("The regressors predict some rows perfectly. Use a penalty above 0.")
                elif length > _STALE * lengths[k]:
                    each.hessian = None
                trials[k], lengths[k] = each.theta, length
            if not live:
                return
        raise ConvergenceError("The penalised likelihood did not reach its maximum. Use a larger penalty.")

    def kernels(self, cells: Mask, theta: Array) -> Array:
        """The log likelihood of some cells, less a constant, for each row of `theta`."""

        def total(block: Block) -> Array:
            weights = self._weights(cells[None], block)[0]
            used = weights.nonzero()[0]
            part = block.take(used)
            part.auxiliary = {role: values[used] for role, values in block.auxiliary.items()}
            return np.asarray(self._derivatives(theta, part).value @ weights[used])

        return np.asarray(self.rows.reduce(total))

    def _step(self, each: Iterate, theta: Array, penalty: Penalty) -> tuple[Array, float]:
        """The minimum of the quadratic approximation, and the length of the step to it."""
        assert each.hessian is not None
        (mass, means, quadratic), factors = each.hessian, each.scaling.factors
        first = len(theta) - len(factors)
        pull = each.gradient[0] if first else 0.0
        slopes = each.slopes(theta)
        linear = (each.gradient[first:] - pull * means) * factors + quadratic.times(slopes)
        target = minimise(quadratic, linear, penalty, slopes)
        moved, squares = target * factors, (target - slopes) @ quadratic.times(target - slopes)
        if first:
            moved = np.append(theta[0] + pull / mass - means @ (moved - theta[1:]), moved)
            squares += pull**2 / mass
        return moved, math.sqrt(abs(squares) / each.first_curvature)

    def _take_hessian(self, each: Iterate, theta: Array, curvature: float) -> None:
        def summary(block: Block) -> Array:
            weights = self._weights(each.training[None], block)[0] * self._derivatives(theta, block).curvature
            return (block.matrix() * np.sqrt(weights)).T if self.wide else block.gram(weights)

        summed = self.rows.reduce(summary, (lambda upper, lower: np.vstack([upper, lower])) if self.wide else np.add)
        scaling = each.scaling
        each.hessian = Centred.of(summed, self.wide, self.rows.info.has_intercept, scaling.total, scaling.factors)
        each.curvature, each.first_curvature = curvature, each.first_curvature or curvature

    def _sums(self, theta: Array, training: Mask, block: Block) -> tuple[Array, Array, Array]:
        weights = self._weights(training, block)
        value, score, curvature = self._derivatives(theta, block)
        if not np.isfinite(curvature.sum()):
            # A row that is left out may be predicted beyond any range.
            value, score, curvature = (np.where(weights > 0, each, 0.0) for each in (value, score, curvature))
        return np.vecdot(weights, value), block.tdot(weights * score).T, np.vecdot(weights, curvature)

    def _derivatives(self, theta: Array, block: Block) -> Derivatives:
        return self.likelihood(block.dot(theta.T) + fixed_part(block), block)

    def _weights(self, cells: Mask, block: Block) -> Array:
        return block.weigh(self.folds.weights(cells, block.auxiliary["place"].astype(np.intp)))
