"""The likelihood of which rows of a group have events, given how many do. It is exact for groups of any size.

It is the probability of the rows' outcomes as independent logits, over that of their total. Any constant can be added
to a group's logits, so one is chosen that makes the observed total about the likeliest. The probability of that total
is then large, and is a short sum of the characteristic function over roots of unity. So are its derivatives. The terms
that are left out are below 1e-17, and the cost grows with the rows alone, where the usual recursion's grows with the
rows times the events.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.solvers.newton import Evaluation

# Minus the log of a probability that is negligible.
_TAIL = 40.0
# Groups are padded to one size if theirs are within this ratio, and taken about this many rows at a time.
_RATIO, _BATCH_ROWS, _FEW_ROWS = 1.3, 1 << 13, 2000


class Batch(NamedTuple):
    """Groups side by side. `rows` are positions in the sample, with shape (places, groups), where they are `present`.

    `x` has shape (columns, places, groups), and holds differences from the group's first row. A group whose events
    are the majority is `flipped`: the model is the same for the other outcome, with the signs of x changed.
    """

    groups: Positions
    rows: Positions
    present: Mask
    flipped: Mask
    events: Mask
    x: Array
    weights: Array


class Moments(NamedTuple):
    """Each group's log likelihood, each row's outcome less its conditional probability, and the summed curvature."""

    values: Array
    residuals: Array
    curvature: Array | None


def batches(x: Array, events: Mask, codes: Positions, weights: Array) -> Iterator[Batch]:
    """The groups that have rows. `x` is (columns, rows), and there is a weight for each code."""
    sizes, totals = np.bincount(codes), np.bincount(codes, events)
    order, starts = np.argsort(codes, kind="stable"), sizes.cumsum() - sizes
    flipped = 2 * totals > sizes
    groups = np.flatnonzero(sizes)
    ratio = _RATIO if len(codes) > _FEW_ROWS else 8.0
    kinds = 2 * (np.log(sizes[groups]) // math.log(ratio)) + (np.minimum(totals, sizes - totals)[groups] > 1)
    for kind in np.unique(kinds):
        alike = groups[kinds == kind]
        places = np.arange(sizes[alike].max())[:, None]
        step = max(_BATCH_ROWS // len(places), 1)
        for some in np.split(alike, range(step, len(alike), step)):
            present = places < sizes[some]
            rows = order[starts[some] + places * present]
            values = x.take(rows, axis=1)
            values -= values[:, :1].copy()
            if flipped[some].any():
                values *= 1.0 - 2 * flipped[some]
            yield Batch(
                some, rows, present, flipped[some], (events[rows] != flipped[some]) & present, values, weights[some]
            )


@dataclass(frozen=True)
class Conditional:
    """The criterion, as a sum over batches of groups."""

    batches: tuple[Batch, ...]

    def __call__(self, theta: Array, curved: bool) -> Evaluation:
        value, gradient, curvature = 0.0, np.zeros(len(theta)), np.zeros((len(theta),) * 2)
        for batch in self.batches:
            values, residuals, own = moments(batch, theta, curved)
            value += float(values @ batch.weights)
            gradient += _flat(batch.x) @ (residuals * batch.weights).ravel()
            curvature += 0.0 if own is None else own
        return Evaluation(value, gradient, curvature if curved else None)

    def weighted(self, weights: Array) -> "Conditional":
        """The same with another weight for each code."""
        return replace(self, batches=tuple(batch._replace(weights=weights[batch.groups]) for batch in self.batches))

    def scores(self, theta: Array, codes: int) -> Array:
        """The weighted scores, with a column for each code."""
        scores = np.zeros((len(theta), codes))
        for batch in self.batches:
            scores[:, batch.groups] = _by_group(batch.x, moments(batch, theta, False).residuals) * batch.weights
        return scores

    def residuals(self, theta: Array, size: int) -> Array:
        """Each row's outcome less its probability, given its group's total."""
        residuals = np.empty(size)
        for batch in self.batches:
            own = moments(batch, theta, False).residuals * (1 - 2 * batch.flipped)
            residuals[batch.rows[batch.present]] = own[batch.present]
        return residuals


def _flat(x: Array) -> Array:
    return x.reshape(len(x), math.prod(x.shape[1:]))


def _by_group(x: Array, values: Array) -> Array:
    return np.asarray(np.einsum("jsg,sg->jg", x, values))


def _gram(x: Array, weights: Array) -> Array:
    return _flat(x * weights) @ _flat(x).T


@np.errstate(all="ignore")
def moments(batch: Batch, theta: Array, curved: bool) -> Moments:
    """The curvature is the covariance of the sum of x over a group's events, given their number."""
    eta = np.where(batch.present, (theta @ _flat(batch.x)).reshape(batch.rows.shape), -np.inf)
    has_one_event = np.count_nonzero(batch.events[:, 0]) == 1
    return _one_event(batch, eta, curved) if has_one_event else _several_events(batch, eta, curved)


def _one_event(batch: Batch, eta: Array, curved: bool) -> Moments:
    eta -= eta.max(axis=0)
    shares = np.exp(eta)
    total = shares.sum(axis=0)
    shares /= total
    values = np.where(batch.events, eta, 0.0).sum(axis=0) - np.log(total)
    # The other rows are summed, since 1 - p loses its digits where p is nearly 1.
    others = shares * ~batch.events
    residuals = batch.events * others.sum(axis=0) - others
    if not curved:
        return Moments(values, residuals, None)
    centred = batch.x - _by_group(batch.x, shares)[:, None]
    centred *= np.sqrt(shares * batch.weights)
    return Moments(values, residuals, _flat(centred) @ _flat(centred).T)


def _several_events(batch: Batch, eta: Array, curved: bool) -> Moments:
    totals, sizes = batch.events.sum(axis=0), batch.present.sum(axis=0)
    # In terms of the outcome that each row did not have: its probability, and the change in the total if it happened.
    changes = 1.0 - 2 * batch.events
    logits = changes * _tilted(eta, batch.present, totals, sizes)
    other = 1 / (1 + np.exp(-logits))
    own = 1 - other
    variances = (own * other).sum(axis=0)
    if not np.isfinite(variances.sum()):
        return Moments(variances, eta * np.nan, np.full((len(batch.x),) * 2, np.nan) if curved else None)
    probability, first, second = np.zeros(len(totals)), np.zeros(eta.shape), np.zeros(eta.shape)
    sums, factors = [], []
    for angle, share in _frequencies(variances, int((sizes - totals).max())):
        moved = other * (math.cos(angle) + 1j * math.sin(angle) * changes) if angle else other
        terms = own + moved
        characteristic, tilted = share * terms.prod(axis=0), moved / terms
        weighted = characteristic * tilted
        probability += characteristic.real
        first += weighted.real
        if curved:
            second += (weighted * tilted).real
            total = _by_group(batch.x, changes * tilted.real)
            sums.append(total + 1j * _by_group(batch.x, changes * tilted.imag) if angle else total)
            factors.append(characteristic)
    values = -(np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))).sum(axis=0) - np.log(probability)
    residuals = -changes * first / probability
    if not curved:
        return Moments(values, residuals, None)
    scale, scores = batch.weights / probability, _by_group(batch.x, residuals)
    between = _gram(np.stack(sums, axis=1), np.array(factors) * scale).real - _gram(scores, batch.weights)
    return Moments(values, residuals, _gram(batch.x, (first - second) * scale) + between)


def _tilted(eta: Array, present: Mask, totals: Array, sizes: Array) -> Array:
    """The logits, plus a constant for each group that puts its expected total within 0.3 of the observed."""
    level, finite = np.log(totals / (sizes - totals)), np.where(present, eta, eta[0])
    low, high = level - finite.max(axis=0), level - finite.min(axis=0)
    constant = level - finite.mean(axis=0)
    for step in range(200):
        shares = 1 / (1 + np.exp(-eta - constant))
        excess = shares.sum(axis=0) - totals
        if not (far := np.abs(excess) > 0.3).any():
            break
        low, high = np.where(excess < 0, constant, low), np.where(excess > 0, constant, high)
        newton = constant - excess / (shares * (1 - shares)).sum(axis=0)
        # Bisection keeps Newton's method safe.
        is_safe = (low < newton) & (newton < high) & (step % 4 < 3)
        constant = np.where(far, np.where(is_safe, newton, (low + high) / 2), constant)
    return np.asarray(eta + constant)


def _frequencies(variances: Array, reach: int) -> list[tuple[float, float]]:
    """The angles and their weights. No total can be further than `reach` from the observed one.

    With N roots of unity, totals that differ by N are confused, so N must be beyond Bernstein's bound on the tails.
    N is odd, so no term is 0. Opposite angles give conjugates, and are counted once with twice the weight.
    """
    bound = _TAIL / 3 + math.sqrt(_TAIL**2 / 9 + 2 * _TAIL * variances.max())
    count = min(reach + 1, math.ceil(bound) + 1) | 1
    angles = [2 * math.pi * k / count for k in range(count // 2 + 1)]
    least = float(variances.min())
    return [(angle, (2 if angle else 1) / count) for angle in angles if least * (1 - math.cos(angle)) < _TAIL]
