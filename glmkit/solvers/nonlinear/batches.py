"""The groups of a varying curve side by side, so that each descends by itself and all do so in the same arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from glmkit.arrays import Array, Positions, spread
from glmkit.formula.derivatives import Tape
from glmkit.solvers.nonlinear.curve import Bounds, Curve

_MOST_ROWS = 200
_MOST_VALUES = 100_000  # in an array of guesses by groups by rows
_MOST_STEPS = 30


def rows_by_group(codes: Array, size: int) -> list[Positions]:
    """The positions of each group's rows."""
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes, minlength=size).cumsum()[:-1])


def side_by_side(groups: list[Positions]) -> tuple[Positions, Array]:
    """As many rows from each group, as (groups, rows). A small group repeats some, which are marked to count as 0."""
    sizes = np.array([len(rows) for rows in groups])
    width = min(sizes.max(), max(4 * int(np.median(sizes)), 30), _MOST_ROWS)
    chosen = [np.resize(rows[spread(len(rows), width)], width) for rows in groups]
    return np.array(chosen), np.arange(width) < sizes[:, None]


@dataclass(frozen=True)
class Batch:
    """The columns, the weights and each parameter's `held` values are (groups, rows).

    The parameters at `free` take one value in each group, and such values are given as (..., groups, free).
    """

    curve: Curve
    columns: Mapping[str, Array]
    weights: Array
    held: Array
    free: Positions
    bounds: Bounds
    tape: Tape  # of the predictor, in the free parameters

    def take(self, groups: Positions) -> "Batch":
        """Some of the groups, which may repeat."""
        columns = {role: values[groups] for role, values in self.columns.items()}
        return replace(self, columns=columns, weights=self.weights[groups], held=self.held[:, groups])

    def _parameters(self, values: Array) -> Array:
        parameters = np.empty(len(self.held), object)
        for j, held in enumerate(self.held):
            parameters[j] = held
        for k, j in enumerate(self.free):
            parameters[j] = values[..., k, None]
        return parameters

    def ssr(self, values: Array) -> Array:
        """Each group's sum of squares, which is infinite where the curve has no value."""
        residuals = self.columns["y"] - self.tape.value(self._parameters(values), self.columns)
        sums = (self.weights * residuals * residuals).sum(axis=-1)
        return np.where(np.isnan(sums), np.inf, sums)

    def _step(self, tape: Tape, values: Array, y: Array, weights: Array, damping: Array | float, count: int) -> Array:
        """A damped Gauss-Newton step in the `count` parameters that the tape wants."""
        slopes = np.zeros((count, *values.shape[:-1], y.shape[-1]))
        residuals = y - tape.differentiate(self._parameters(values), self.columns, slopes)
        slopes = np.moveaxis(slopes, 0, -2)
        weighted = slopes * weights[:, None]
        gram, score = weighted @ slopes.mT, weighted @ residuals[..., None]
        norms = np.sqrt(np.diagonal(gram, axis1=-2, axis2=-1))[..., None] + 1e-300
        gram = gram / norms / norms.mT
        gram[~np.isfinite(gram).all(axis=(-2, -1))] = 0.0
        return np.asarray((np.linalg.solve(gram + damping * np.eye(count), score / norms) / norms)[..., 0])

    def with_linear_solved(self, values: Array) -> Array:
        """The values with those of the linear parameters at their best."""
        curve, y, values = self.curve, self.columns["y"], values.copy()
        if (linear := np.isin(self.free, curve.linear)).any():
            tape = Tape(curve.tree, curve.names, [curve.names[j] for j in self.free[linear]])
            # To first order, an error in log y is an error in y over y.
            y, weights = (np.exp(y), self.weights * np.exp(-2 * y)) if curve.logged else (y, self.weights)
            values[..., linear] = 0.0
            values[..., linear] = self._step(tape, values, y, weights, 1e-12, int(linear.sum()))
        return self.bounds.clip(values)

    def best_guesses(self, guesses: Array) -> Array:
        """For each group, the best of some guesses that all the groups share."""
        count = len(self.weights)
        best = np.empty((count, len(self.free)))
        pieces = min(count, 1 + len(guesses) * self.weights.size // _MOST_VALUES)
        for groups in np.array_split(np.arange(count), pieces):
            some = self.take(groups)
            values = some.with_linear_solved(guesses[:, None].repeat(len(groups), axis=1))
            best[groups] = values[some.ssr(values).argmin(axis=0), np.arange(len(groups))]
        return best

    def descend(self, trials: Array) -> tuple[Array, Array]:
        """The values that Levenberg and Marquardt's steps reach from (trials, groups, free), and their sums of squares.

        A trial stops early if, at its present rate, it would not overtake the best of its group.
        """
        sums, values = self.ssr(trials), trials.reshape(-1, len(self.free)).copy()
        ssr, groups = sums.reshape(-1), np.resize(np.arange(len(self.weights)), len(values))
        damping, active = np.full(len(values), 1e-3), np.flatnonzero(np.isfinite(ssr))
        for _ in range(_MOST_STEPS):
            if not len(active):
                break
            some, own = self.take(groups[active]), damping[active, None, None]
            step = some._step(self.tape, values[active], some.columns["y"], some.weights, own, len(self.free))
            trial = self.bounds.clip(values[active] + step)
            reached = some.ssr(trial)
            fall = ssr[active] - reached
            better = active[fall > 0]
            values[better], ssr[better] = trial[fall > 0], reached[fall > 0]
            damping[active] = np.maximum(damping[active] * np.where(fall > 0, 0.1, 10.0), 1e-12)
            best = ssr.reshape(sums.shape).min(axis=0)[groups[active]]
            is_behind = (fall > 0) & (reached - _MOST_STEPS * fall > best)
            active = active[~is_behind & ~(np.abs(fall) <= 1e-7 * ssr[active]) & (damping[active] < 1e6)]
        return values.reshape(trials.shape), ssr.reshape(sums.shape)
