"""Exact order statistics of numbers that may lie in many partitions and need not fit in memory."""

from functools import partial

import numpy as np

from glmkit.arrays import Array, spread
from glmkit.data.parts import Parts
from glmkit.errors import DataError

_SAMPLED = 2_000  # values that a partition sends for each rank, in each round
_ROUNDS = 50  # each narrows a bracket about as many times as there are sampled values


def order_statistics(values: Parts[Array], ranks: Array) -> Array:
    """The values at these positions, counted from 0, in the sorted whole.

    Each round samples the bracket around a rank, counts the values up to each sampled one, and so either finds
    the rank among them or narrows the bracket to the gap between two.
    """
    if values.in_memory:
        return np.partition(values.only("quantiles"), ranks)[ranks] if len(ranks) else np.empty(0)
    ordered = values.map(np.sort)
    low, high = np.full(len(ranks), -np.inf), np.full(len(ranks), np.inf)
    for _ in range(_ROUNDS):
        if not (unresolved := low < high).any():
            return high
        brackets = set(zip(low[unresolved], high[unresolved], strict=True))
        pivots = ordered.reduce(partial(_sample, brackets=brackets), np.union1d)
        below, through = ordered.reduce(partial(_counts, pivots=pivots))
        for i in np.flatnonzero(unresolved):
            next_up = np.searchsorted(through, ranks[i], side="right")
            if next_up < len(pivots):
                high[i] = min(high[i], pivots[next_up])
            if next_up < len(pivots) and below[next_up] <= ranks[i]:
                low[i] = high[i]
            elif next_up:
                low[i] = max(low[i], pivots[next_up - 1])
    raise DataError(
        "its quantiles do not settle, so the data changes each time that it is read. Call .persist() on it."
    )


def _sample(part: Array, brackets: set[tuple[float, float]]) -> Array:
    inside = [part[np.searchsorted(part, low, "right") : np.searchsorted(part, high)] for low, high in brackets]
    return np.unique(np.concatenate([values[spread(len(values), _SAMPLED)] for values in inside]))


def _counts(part: Array, pivots: Array) -> tuple[Array, Array]:
    return np.searchsorted(part, pivots), np.searchsorted(part, pivots, "right")
