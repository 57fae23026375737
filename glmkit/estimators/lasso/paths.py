"""The path of the elastic net for each kind of response, with its cross-validated error."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import DataError
from glmkit.families.distributions import Binomial, Likelihood, trials
from glmkit.progress import progress
from glmkit.solvers.contract import fixed_part
from glmkit.solvers.folds import Folds
from glmkit.solvers.lasso.active_set import Penalty
from glmkit.solvers.lasso.likelihood import IN_A_SPLIT, NO_SLOPES, ON_THE_PATH, PRECISE, Iterate, LikelihoodProblem
from glmkit.solvers.lasso.linear import LinearProblem, paths, squared_errors
from glmkit.solvers.lasso.scaling import Cells, penalty_grid

# As in glmnet, the path of a likelihood ends once this little of the deviance is left.
_SATURATED = 1e-3


class Path(NamedTuple):
    """The `penalties`, with a row of `theta` for each, and the deviance of the rows that the splits predict.

    `solve` gives the precise theta at any penalty and its deviance, from the position of a penalty near it.
    """

    penalties: Array
    theta: Array
    predicted_deviance: Array
    null_deviance: float
    solve: Callable[[float, int], tuple[Array, float]]

    @property
    def best_penalty(self) -> float:
        """Of deviances that are equal but for rounding, the largest penalty's is taken."""
        deviances = self.predicted_deviance
        return float(self.penalties[deviances <= deviances.min() + 1e-12 * abs(deviances.min())].max())

    def through(self, penalty: float) -> tuple["Path", int, float]:
        """The path in rising order with the precise fit at this penalty, its position, and its deviance."""
        near = int(np.abs(self.penalties - penalty).argmin())
        theta, deviance = self.solve(penalty, near)
        penalties, order = np.unique(np.append(penalty, self.penalties), return_index=True)
        predicted = np.append(self.predicted_deviance[near], self.predicted_deviance)[order]
        path = self._replace(penalties=penalties, theta=np.vstack([theta, self.theta])[order])
        return path._replace(predicted_deviance=predicted), int(penalties.searchsorted(penalty)), deviance


def linear_path(cells: Cells, folds: Folds, l1_ratio: float) -> Path:
    """For least squares, whose deviance is the sum of squared errors."""
    whole = LinearProblem.of(cells, cells.everything)
    origin = cells.rows.basis.shift[-1] * np.eye(1, cells.rows.width - 1)[0]
    penalties = penalty_grid(whole.linear, l1_ratio, cells.wide)
    problems = chain([whole], (LinearProblem.of(cells, used) for used in folds.training))
    solved = paths(problems, penalties, l1_ratio)
    _, slopes = next(solved)
    predicted = np.zeros(len(penalties))
    for k in progress(range(len(folds.training)), "Cross-validation"):
        problem, own = next(solved)
        predicted += squared_errors(cells, folds.testing[k], problem.theta(own))

    def solve(penalty: float, near: int) -> tuple[Array, float]:
        theta = whole.theta(whole.solve(penalty, l1_ratio, slopes[near])[None])
        return theta[0] + origin, squared_errors(cells, cells.everything, theta).item()

    total = cells.scaling(cells.everything).total
    return Path(penalties, whole.theta(slopes) + origin, predicted, whole.variance * total, solve)


def likelihood_path(rows: Rows, likelihood: Likelihood, cells: Cells, folds: Folds, l1_ratio: float) -> Path:
    """The `rows` are those of the `cells`, without the response as a column."""
    rows = replace(rows, parts=cells.rows.with_auxiliary("place", folds.place).parts)
    folds, share = _informative(cells, folds)
    problem = LikelihoodProblem(rows, likelihood, folds, cells.wide)
    start = _start(rows, likelihood)
    iterates = [Iterate(used, cells.scaling(used), start) for used in [cells.everything, *folds.training]]
    whole, tolerances = iterates[0], np.append(ON_THE_PATH, np.full(len(folds.training), IN_A_SPLIT))
    problem.solve(iterates, np.tile(start, (len(iterates), 1)), NO_SLOPES, np.append(PRECISE, tolerances[1:]))
    gradient = whole.gradient[int(rows.info.has_intercept) :] * whole.scaling.factors
    penalties = penalty_grid(gradient, l1_ratio, cells.wide)

    def saturated(block: Block) -> Array:
        weights = folds.weights(np.vstack([cells.everything, folds.testing]), block.auxiliary["place"].astype(np.intp))
        return np.asarray(weights @ block.weigh(likelihood.family.saturated(block) + np.zeros(block.size)))

    best, *best_predicted = rows.bare.reduce(saturated)
    null_deviance = 2 * (best - whole.value * whole.scaling.total)
    steps = [np.array([each.theta for each in iterates])]
    for penalty in progress(penalties, "Path"):
        # The path is smooth between changes of the selected columns, so its last step is a good guess at the next.
        last, earlier = steps[-1], steps[max(len(steps) - 2, min(len(steps) - 1, 1))]
        guess = last + (last - earlier) * (penalties[1] / penalties[0])
        problem.solve(iterates, np.where(guess * last > 0, guess, 0.0), _penalty(penalty, l1_ratio), tolerances)
        steps.append(np.array([each.theta for each in iterates]))
        if 2 * (best - whole.value * whole.scaling.total) < _SATURATED * null_deviance:
            break
    theta, *splits = np.stack(steps[1:], axis=1)
    predicted = np.full(len(theta), 2.0 * sum(best_predicted))
    for testing, own in zip(folds.testing, splits, strict=True):
        predicted -= 2 * problem.kernels(testing, own)

    def solve(penalty: float, near: int) -> tuple[Array, float]:
        final = replace(whole, theta=theta[near], value=-np.inf, hessian=None)
        problem.solve([final], theta[near : near + 1], _penalty(penalty, l1_ratio), np.array([PRECISE]))
        return final.theta, 2 * (best - final.value * final.scaling.total)

    return Path(
        penalties[: len(theta)], theta, np.where(np.isnan(predicted), np.inf, predicted / share), null_deviance, solve
    )


def _informative(cells: Cells, folds: Folds) -> tuple[Folds, float]:
    """The splits whose training rows have a finite fit, and their share of the weight that is predicted."""
    if not len(folds.training) or not cells.scaling(cells.everything).spreads[-1]:
        return folds, 1.0
    varies = np.array([cells.scaling(used).spreads[-1] > 0 for used in folds.training])
    if not varies.any():
        raise DataError("The response is constant in the rows that each fold would fit. Give penalty= a number.")
    weights = folds.testing @ cells.sums[0]
    kept = folds._replace(training=folds.training[varies], testing=folds.testing[varies])
    return kept, float(weights[varies].sum() / weights.sum())


def _penalty(size: float, l1_ratio: float) -> Penalty:
    return Penalty(size * l1_ratio, size * (1 - l1_ratio))


def _start(rows: Rows, likelihood: Likelihood) -> Array:
    """An intercept that suits the mean response at the mean offset."""
    theta = np.zeros(rows.width)
    if rows.info.has_intercept:
        sums = rows.bare.reduce(lambda b: np.array([b.total(v) for v in (b.y, trials(b), fixed_part(b), 1.0)]))
        events, size, offset, total = sums
        theta[0] = (
            np.log(events / (size - events if isinstance(likelihood.family, Binomial) else size)) - offset / total
        )
    return theta
