"""One choice among parameters that give the same curve: terms swapped, signs changed, or a phase moved by turns.

The tree suggests each such change, some rows screen it, and all the rows confirm it. The rule of choice is, in order:
the order and the values nearest to the start; the slowest wave; the fewest negative values, with slopes counted
first; like terms in ascending order; and the phase nearest to zero.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import listing
from glmkit.formula.derivatives import parameters_of
from glmkit.formula.expression import Call, Column, Node, contains, walk
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.features import Angle, Wave, angles, exchanged, origin, values_of
from glmkit.solvers.nonlinear.levenberg_marquardt import SumOfSquares
from glmkit.solvers.nonlinear.search import with_linear_solved
from glmkit.solvers.nonlinear.terms import Term, like_terms, unlike_pairs

_SCREENED_ROWS = 300
# Two curves are the same if they differ by this share of a typical residual.
_SAME = 1e-5
_MOST_PAIRS = 100
# Like terms that belong to different groups of rows cannot be swapped, and each attempt costs a descent.
_MOST_MISSES = 10
_SCALINGS = (np.multiply, np.divide, np.power)


class _Change(NamedTuple):
    """Other values that may give the same curve, once the parameters that are not `fixed` are fitted to it."""

    kind: str
    subjects: tuple[int, ...]
    theta: Array
    fixed: tuple[int, ...] = ()


@np.errstate(all="ignore")
def canonical(criterion: SumOfSquares, theta: Array, start: Array, searched: bool) -> tuple[Array, list[str]]:
    """The parameters that the rule chooses among those equivalent to a minimum, and notes on the others.

    Unless the minimum was `searched` for, each wave keeps the phase that its start led to.
    """
    curve = criterion.curve
    return _Choice(criterion, curve, start, angles(curve) if searched else [], reached=theta, theta=theta).made()


def equivalents(criterion: SumOfSquares, theta: Array, kinds: Sequence[object]) -> list[Array]:
    """Other parameters of the same curve, by a swap of terms or a change of sign that mixes `kinds` of parameter."""
    choice = _Choice(criterion, criterion.curve, np.full(len(theta), np.nan), [], reached=theta, theta=theta)
    others: list[Array] = []
    for other in map(choice._screened, choice._changes()):
        if other is not None and not any(np.allclose(other, seen, rtol=1e-4, atol=0) for seen in others):
            moved = ~np.isclose(np.abs(other), np.abs(theta), rtol=1e-4, atol=0)
            if len(set(compress(kinds, moved))) > 1:
                others.append(other)
    return others


@dataclass
class _Choice:
    """`reached` is the minimum as it was found, and `theta` the best equivalent so far."""

    criterion: SumOfSquares
    curve: Curve
    start: Array
    angles: list[Angle]
    reached: Array
    theta: Array
    _misses: int = 0

    def made(self) -> tuple[Array, list[str]]:
        noted = defaultdict[str, set[int]](set)
        for _ in range(len(self.theta) + 3):
            before = self.theta
            for change in self._changes():
                other = self._screened(change)
                if other is None:
                    continue
                better = self._rank(other) < self._rank(self.theta)
                if (better or not noted[change.kind].issuperset(change.subjects)) and self._is_same(other):
                    noted[change.kind].update(change.subjects)
                    self.theta = other if better else self.theta
            if self.theta is before:
                break
        return self.theta, self._notes(noted)

    def _notes(self, noted: dict[str, set[int]]) -> list[str]:
        wording = {
            "swap": "the terms in {} in another order",
            "sign": "the opposite sign of {}",
            "turn": "{} moved by whole cycles",
        }
        names = self.curve.names
        ways = [text.format(listing(names[j] for j in sorted(noted[k]))) for k, text in wording.items() if noted[k]]
        if not ways:
            return []
        return [f"Another solution fits as well, with {', or with '.join(ways)}. Use start= or bounds= to choose one."]

    @cached_property
    def _terms(self) -> list[tuple[Term, Term]]:
        return like_terms(self.curve)

    @cached_property
    def _unlike_waves(self) -> list[tuple[Wave, Wave]]:
        """Waves that are written differently, as a sine and a cosine are, may still change places."""
        distinct = {angle.name: angle for angle in self.angles if isinstance(angle, Wave)}
        return unlike_pairs(self.curve, list(distinct.values()))

    @cached_property
    def _rows(self) -> Rows:
        return self.criterion.rows.thin(max(_SCREENED_ROWS, 5 * len(self.start)))

    @cached_property
    def _observed(self) -> Block:
        blocks: list[Block] = self._rows.fold(list)
        return blocks[0]

    @cached_property
    def _block(self) -> Block:
        """The screened rows, with the fitted curve as their response."""
        fitted = self.curve.value(self.reached, self._observed)
        return replace(self._observed, auxiliary={**self._observed.auxiliary, "y": fitted})

    @cached_property
    def _tolerance(self) -> float:
        fitted = self._block.y
        return float(_SAME * np.abs(self._observed.y - fitted).mean() + 1e-9 * np.ptp(fitted) + 1e-14 * abs(fitted[0]))

    def _looks_same(self, theta: Array) -> bool:
        return bool(np.abs(self.curve.value(theta, self._block) - self._block.y).max() <= self._tolerance)

    def _is_same(self, theta: Array) -> bool:
        def gap(block: Block) -> Array:
            return np.asarray(np.abs(self.curve.value(theta, block) - self.curve.value(self.reached, block)).max())

        return bool(self.criterion.rows.reduce(gap, np.maximum) <= self._tolerance)

    def _screened(self, change: _Change) -> Array | None:
        theta, bounds = change.theta, self.criterion.bounds
        if not self._looks_same(theta):
            if not change.fixed or self._misses >= _MOST_MISSES:
                return None
            fitted = self._rows.with_auxiliary("y", partial(self.curve.value, self.reached))
            exact = SumOfSquares(
                fitted, self.curve, bounds.holding(np.isin(np.arange(len(theta)), change.fixed), theta)
            )
            theta = exact.descend(theta, tolerance=1e-3, most=30, damping=1e-8).theta
            if not self._looks_same(theta):
                self._misses += change.kind == "swap"
                return None
        return theta if np.array_equal(bounds.clip(theta), theta) else None

    def _changes(self) -> Iterator[_Change]:
        for angle in self.angles:
            if isinstance(angle, Wave):
                yield from self._other_rates(angle, self.theta)
            if angle.phase:
                yield from self._other_phases(angle, self.curve.names.index(angle.phase))
        yield from self._signs(self.theta)
        for first, second in self._terms:
            swapped = self.theta.copy()
            swapped[[*first.positions, *second.positions]] = self.theta[[*second.positions, *first.positions]]
            fixed = tuple(j for j in (*first.positions, *second.positions) if j not in self.curve.linear)
            yield _Change("swap", (first.key, second.key), swapped, fixed)
        names = self.curve.names
        for one, other in self._unlike_waves:
            swapped, rates = exchanged(one, other, self.theta, names), (names.index(one.name), names.index(other.name))
            swapped = self._turned(one, swapped, other.line(self.theta)[0])
            yield _Change("swap", rates, self._turned(other, swapped, one.line(self.theta)[0]), rates)

    def _signs(self, theta: Array) -> Iterator[_Change]:
        curve, single = self.curve, np.eye(len(theta), dtype=bool)
        # A start of the same sign has already made the choice.
        undecided = ~(theta * self.start > 0) & (theta != 0) & self._nonlinear
        if not undecided.any():
            return
        nonlinear = self._nonlinear
        pairs = [single[i] | single[j] for i, j in combinations(np.flatnonzero(nonlinear & (theta < 0)), 2)]
        flips = np.vstack([single[undecided], *pairs[:_MOST_PAIRS], nonlinear, theta < 0])
        flipped = np.where(flips, -theta, theta)
        others = np.vstack([flipped, with_linear_solved(curve, self._block, flipped)])
        gaps = np.abs(curve.tape.value(others.T[:, :, None], self._block.auxiliary) - self._block.y).max(axis=-1)
        for i in np.flatnonzero(gaps <= self._tolerance):
            flip = flips[i % len(flips)] & nonlinear
            # A value that is zero but for rounding has no meaningful sign.
            halved = np.where(flip, theta / 2, theta)
            if not (self._looks_same(halved) and self._is_same(halved)):
                yield _Change("sign", tuple(np.flatnonzero(flip)), others[i])

    def _other_rates(self, wave: Wave, theta: Array) -> Iterator[_Change]:
        """The wave as its slowest alias, and run backwards."""
        names = self.curve.names
        rate, (intercept, slope) = names.index(wave.name), wave.line(theta)
        axis = np.unique(values_of(wave.axis, self._block.auxiliary))
        sampling = 2 * math.pi / np.diff(axis).min(initial=math.inf)
        if 0 < sampling < 2 * abs(slope):
            folded, alias = slope - sampling * np.round(slope / sampling), theta.copy()
            alias[rate] = np.sign(folded * slope * theta[rate]) * wave.parameter(np.abs(folded), names)
            yield _Change("alias", (rate,), self._turned(wave, alias, intercept + (slope - folded) * axis[0]), (rate,))
        if wave.phase and not theta[rate] * self.start[rate] > 0:
            backwards = theta.copy()
            backwards[rate] *= -1
            for mirror in (-intercept, math.pi - intercept):
                yield _Change("sign", (rate,), self._turned(wave, backwards, mirror), (rate, names.index(wave.phase)))

    def _other_phases(self, angle: Angle, phase: int) -> Iterator[_Change]:
        """The wave half a cycle on, which the opposite amplitude undoes, and whole cycles on."""
        for shift in (math.pi, 0.0):
            turned = self._turned(angle, self.theta, angle.line(self.theta)[0] + shift)
            if abs(angle.line(turned)[0] - angle.line(self.theta)[0]) > 1:
                yield _Change("turn", (phase,), turned, (phase,))

    def _turned(self, angle: Angle, theta: Array, intercept: float) -> Array:
        """The parameters with the angle's intercept at this value, plus or minus the whole cycles that suit best."""
        if angle.phase is None:
            return theta
        phase, theta = self.curve.names.index(angle.phase), theta.copy()
        now, step = angle.line(theta)[0], 1 + abs(theta[phase])
        theta[phase] += step
        gain = np.divide(angle.line(theta)[0] - now, step)
        value, cycle = theta[phase] - step + (intercept - now) / gain, 2 * math.pi / abs(gain)
        lower, upper = (limit[phase] for limit in self.criterion.bounds)
        turns = np.round((self._targets[phase] - value) / cycle)
        turns = np.clip(turns, np.ceil((lower - value) / cycle), np.floor((upper - value) / cycle))
        theta[phase] = value + cycle * turns
        return theta

    @cached_property
    def _targets(self) -> dict[int, float]:
        """What each phase should be near: its start, or else zero. A time, as in t - t0, stays near the data."""
        curve = self.curve
        targets = {curve.names.index(angle.phase): 0.0 for angle in self.angles if angle.phase}
        for node in walk(curve.tree) if targets else ():
            if (place := origin(node)) and (position := curve.names.index(place.name)) in targets:
                ends = self.criterion.rows.reduce(partial(_ends, place.axis), np.maximum)
                targets[position] = float(np.clip(0.0, -ends[0], ends[1]))
        return {j: target if math.isnan(self.start[j]) else self.start[j] for j, target in targets.items()}

    @cached_property
    def _slopes(self) -> Mask:
        """The nonlinear parameters that scale the data, as b does in a + b x."""
        products = [node for node in walk(self.curve.tree) if isinstance(node, Call) and node.function in _SCALINGS]
        operands = [operand for node in products if contains(node, Column) for operand in node.operands]
        names = [name for operand in operands if not contains(operand, Column) for name in parameters_of(operand)]
        return np.asarray(np.isin(self.curve.names, names) & self._nonlinear)

    @cached_property
    def _nonlinear(self) -> Mask:
        return np.isin(np.arange(len(self.start)), self.curve.linear, invert=True)

    @cached_property
    def _keys(self) -> list[int]:
        """The parameters by which terms are sorted, in the order of the terms."""
        rates = [self.curve.names.index(wave.name) for pair in self._unlike_waves for wave in pair]
        return list(dict.fromkeys([*rates, *(term.key for pair in self._terms for term in pair)]))

    def _rank(self, theta: Array) -> tuple[float, ...]:
        """Lower for the parameters that the rule prefers."""
        start, keys = self.start, self._keys
        gaps, gaps_at_start = (np.triu(np.subtract.outer(values[keys], values[keys])) for values in (theta, start))
        negative = theta < 0
        negative[list(self._targets)] = False
        return (
            int(np.sum(gaps * gaps_at_start < 0)),
            round(np.nansum(np.abs(theta - start) / (np.abs(theta) + np.abs(start))), 6),
            round(sum(np.log(abs(angle.line(theta)[1])) for angle in self.angles), 4),
            negative[self._slopes].sum(),
            negative[self._nonlinear].sum(),
            negative.sum(),
            int(np.sum(gaps > 0)),
            round(sum(np.log(abs(theta[j] - target) + 1e-300) for j, target in self._targets.items()), 4),
        )


def _ends(axis: Node, block: Block) -> Array:
    values = values_of(axis, block.auxiliary)
    return np.array([-values.min(), values.max()])
