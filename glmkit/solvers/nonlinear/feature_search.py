"""A search for a curve with waves or peaks, which adds them one at a time where the residuals show them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.formula.derivatives import parameters_of
from glmkit.formula.expression import Constant
from glmkit.solvers.nonlinear.features import Feature, Wave, exchanged, shape, values_of, without
from glmkit.solvers.nonlinear.guesses import guess
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.scans import Signal, bumps, frequencies
from glmkit.solvers.nonlinear.search import SEARCHED_ROWS, best_guess, search
from glmkit.solvers.nonlinear.terms import unlike_pairs
from glmkit.solvers.nonlinear.trials import columns, residuals, sampled

_PLACES, _FREQUENCIES, _GUESSES, _MOST_ROUNDS = 3, 5, 24, 4
_ROWS_IN_A_PEAK = 100
# Trials get enough rows for a signal to lower their sum of squares by this many residual variances.
_CLEAR_GAIN = 400


class _Move(NamedTuple):
    """A feature put at a signal. `held` has the other parameters, and NaN for the feature's own."""

    feature: Feature
    held: Array
    signal: Signal


@dataclass
class FeatureSearch:
    """`criterion` has all the rows, in memory. A parameter is NaN while its term is left out of the curve."""

    criterion: SumOfSquares
    features: list[Feature]
    start: Array
    _random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    _axes: dict[Hashable, tuple[Array, Positions]] = field(default_factory=dict)
    # The stretches in which peaks were put. Trials keep many rows there.
    _windows: list[Positions] = field(default_factory=list)
    _trial_rows: float = SEARCHED_ROWS

    @cached_property
    def _columns(self) -> dict[str, Array]:
        return columns(self.criterion)

    @np.errstate(all="ignore")
    def best(self) -> Iterate:
        """The least minimum found, on all the rows."""
        theta = np.full(len(self.start), np.nan)
        part, kept = self._part(self.features)
        if kept.any():
            theta[kept] = search(self._trial(part), self.start[kept], placed=len(theta))[0].theta
        # One that the user has bounded goes first, so that no other takes its place.
        theta = self._joined(theta, sorted(self.features, key=self._is_free))
        known = None if np.isnan(theta).any() else theta
        candidates = [p.theta for p in search(self._trial(self.criterion), self.start, known, len(self.features))[:2]]
        point = self._decided(self.criterion, candidates if known is None else [known, *candidates])
        for _ in range(_MOST_ROUNDS + len(self.features)):
            if (better := self._improved(point) or self._exchanged(point)) is None:
                break
            point = better
        return point

    def _joined(self, theta: Array, absent: list[Feature]) -> Array:
        """The parameters after each absent feature has joined the curve, where the residuals then show it."""
        theta, (part, kept) = theta.copy(), self._part(absent)
        for count, feature in enumerate(absent, 1):
            signals = self._signals(feature, residuals(part, theta[kept]))
            part, kept = self._part(absent[count:])
            point = self._tried(part, [_Move(feature, theta[kept], signal) for signal in signals])
            if point is None:
                break
            theta[kept] = self._with_baseline_refitted(part, point.theta)
        return theta

    def _with_baseline_refitted(self, part: SumOfSquares, theta: Array) -> Array:
        """The rest of the curve was fitted with a peak still in the data, which may have misled it."""
        baseline = self._part(self.features)[0].curve
        if len(baseline.linear) == len(baseline.names):
            return theta
        trial, held = self._trial(part), np.where(np.isin(part.curve.names, baseline.names), np.nan, theta)
        guesses = guess(part.curve, columns(trial), part.bounds, np.tile(held, (2 * _GUESSES, 1)), self._random)
        ends = [
            trial.descend(best_guess(trial, group), tolerance=1e-3, most=15).theta for group in np.split(guesses, 2)
        ]
        return self._decided(part, [theta, *ends]).theta

    def _improved(self, point: Iterate) -> Iterate | None:
        """A better minimum, if some feature is of more use where the residuals still show a signal."""
        if point.is_exact:
            return None
        errors, size = residuals(self.criterion, point.theta), self.criterion.rows.size
        # The greatest of many signals in pure noise gains about 2 log(n) variances.
        noise = 2 * math.log(size) * point.ssr / size
        least = noise if size <= SEARCHED_ROWS else 1.5 * noise
        scans: dict[object, list[Signal]] = {}
        moves = []
        for feature in self.features:
            kind = (type(feature), shape(feature.axis)) if self._is_free(feature) else feature.name
            if kind not in scans:
                scans[kind] = [signal for signal in self._signals(feature, errors)[:2] if signal.gain > least]
            moves += [_Move(feature, self._less(point.theta, feature), signal) for signal in scans[kind]]
        goal = point.length * (1 - 1e-5)
        if (moved := self._tried(self.criterion, moves, goal)) or not any(m.signal.gain > 2 * noise for m in moves):
            return moved
        # A feature may be doing the work of another part of the curve, which must take it over first.
        for feature in self.features:
            (part, kept), theta = self._part([feature]), self._less(point.theta, feature)
            if kept.any() and len(self.features) > 1:
                rest = self._trial(part).descend(theta[kept], tolerance=1e-3, most=15)
                theta[kept] = self._with_baseline_refitted(part, rest.theta)
                if (rejoined := self.criterion.at(self._joined(theta, [feature]))).length < goal:
                    return self._decided(self.criterion, [rejoined.theta])
        return None

    def _exchanged(self, point: Iterate) -> Iterate | None:
        """A better minimum, if two features of different shapes suit each other's signal better than their own."""
        curve = self.criterion.curve
        pairs = unlike_pairs(curve, self.features)
        if not pairs or point.is_exact:
            return None
        trial = self._trial(self.criterion)
        starts = [best_guess(trial, exchanged(*pair, point.theta, curve.names)[None]) for pair in pairs]
        best = self._decided(self.criterion, [trial.descend(theta, tolerance=1e-3, most=30).theta for theta in starts])
        return best if best.length < point.length * (1 - 1e-5) else None

    def _less(self, theta: Array, feature: Feature) -> Array:
        return np.where(self._part([feature])[1], theta, np.nan)

    def _tried(self, part: SumOfSquares, moves: list[_Move], goal: float = math.inf) -> Iterate | None:
        """The best minimum that results from some moves, if its residuals are shorter than `goal`."""
        if not moves:
            return None
        windows = [self._window(move.feature, move.signal) for move in moves]
        rows = _CLEAR_GAIN / max(move.signal.gain / move.signal.ssr for move in moves)
        trial = self._trial(part, windows, rows)
        starts = [self._start_of(trial, *move, window) for move, window in zip(moves, windows, strict=True)]
        chosen = np.argsort([trial.at(theta).length for theta in starts])[: max(2, len(moves) // 2)]
        ends = [trial.descend(starts[i], tolerance=1e-3, most=25).theta for i in chosen]
        point = self._decided(part, [*ends, starts[chosen[0]]])
        if not point.length < goal:
            return None
        self._windows += [windows[i] for i in chosen]
        self._trial_rows = max(self._trial_rows, rows)
        return point

    def _decided(self, part: SumOfSquares, candidates: list[Array]) -> Iterate:
        """The least of some minima on all the rows. Of those that tie, it is the first."""
        sums = np.array([np.sum(self._columns.get("weights", 1.0) * residuals(part, t) ** 2) for t in candidates])
        first = np.argmax(sums <= np.fmin.reduce(sums) * (1 + 1e-7))
        return part.descend(candidates[first], tolerance=1e-4, most=15, damping=1e-6)

    def _start_of(self, trial: SumOfSquares, feature: Feature, held: Array, signal: Signal, window: Positions) -> Array:
        """The best of some guesses at the feature's other parameters, such as a peak's width or a wave's phase."""
        curve, held = trial.curve, np.tile(held, (_GUESSES, 1))
        values = np.full(_GUESSES, signal.value)
        if isinstance(feature, Wave):
            # The strongest frequency may be a harmonic, as it is in a squared sine.
            values[::3] /= 2
        held[:, curve.names.index(feature.name)] = feature.parameter(values, self.criterion.curve.names)
        some = self._random.choice(window if len(window) else self.criterion.rows.size, _ROWS_IN_A_PEAK)
        guesses = guess(curve, {r: c[some] for r, c in self._columns.items()}, trial.bounds, held, self._random)
        return best_guess(trial, guesses)

    def _signals(self, feature: Feature, errors: Array) -> list[Signal]:
        axis, codes = self._axis(feature)
        weights = np.where(np.isfinite(errors), self._columns.get("weights", 1.0), 0.0)
        errors = np.where(weights > 0, errors, 0.0)
        finite = np.isfinite(axis)
        if finite.sum() < 4:
            return []
        lower, upper = self._limits(feature)

        def allowed(values: Array) -> Mask:
            if self._is_free(feature):
                return np.ones(len(values), bool)
            parameter = feature.parameter(values, self.criterion.curve.names)
            return np.asarray((lower <= parameter) & (parameter <= upper))

        sums, totals = (np.bincount(codes, values)[finite] for values in (weights * errors, weights))
        scan, count = (frequencies, _FREQUENCIES) if isinstance(feature, Wave) else (bumps, _PLACES)
        ssr = float(weights @ errors**2)
        return [signal._replace(ssr=ssr) for signal in scan(axis[finite], sums, totals, allowed, count)]

    def _axis(self, feature: Feature) -> tuple[Array, Positions]:
        """The distinct values of a feature's axis, and which of them each row has."""
        key = shape(feature.axis)
        if key not in self._axes:
            self._axes[key] = np.unique(values_of(feature.axis, self._columns), return_inverse=True)
        return self._axes[key]

    def _window(self, feature: Feature, signal: Signal) -> Positions:
        """The rows in a peak. A wave has none of its own."""
        axis, codes = self._axis(feature)
        return np.flatnonzero((np.abs(axis - signal.value) < 2 * signal.width)[codes])

    def _trial(self, part: SumOfSquares, windows: Sequence[Positions] = (), rows: float = 0) -> SumOfSquares:
        chances = np.full(part.rows.size, max(rows, self._trial_rows, 20 * len(self.start)) / part.rows.size)
        for window in (*self._windows, *windows):
            chances[window] = np.maximum(chances[window], _ROWS_IN_A_PEAK / max(len(window), 1))
        return sampled(part, chances)

    def _part(self, absent: list[Feature]) -> tuple[SumOfSquares, Mask]:
        """The criterion of the curve without some features, and which parameters are left in it."""
        curve = self.criterion.curve
        tree = without(curve.tree, {feature.name for feature in absent}) or Constant(float(curve.logged))
        kept = np.isin(curve.names, list(parameters_of(tree)))
        return (self.criterion.over(tree, kept) if absent else self.criterion), kept

    def _limits(self, feature: Feature) -> list[float]:
        return [limit[self.criterion.curve.names.index(feature.name)] for limit in self.criterion.bounds]

    def _is_free(self, feature: Feature) -> bool:
        return all(map(math.isinf, self._limits(feature)))
