"""Where the residuals of all the rows show a wave or a peak."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask

# The periodogram has this many frequencies for each one that the span of the data can tell apart.
_OVERSAMPLING = 3
_MOST_CELLS = 1 << 18


class Signal(NamedTuple):
    """A frequency in radians or a place, a peak's half-width, and about how far it would lower the `ssr`."""

    value: float
    gain: float
    width: float = 0.0
    ssr: float = 0.0


def frequencies(axis: Array, sums: Array, weights: Array, allowed: Callable[[Array], Mask], count: int) -> list[Signal]:
    """The highest peaks of the periodogram. `sums` are the weighted residuals at the distinct, sorted `axis` values.

    Uneven values are rounded to a fine grid, so that one Fourier transform serves any spacing. On even values it stops
    at a cycle in two steps, above which each wave is the alias of a slower one.
    """
    from scipy import fft

    span, gaps = axis[-1] - axis[0], np.diff(axis)
    gap = np.quantile(gaps[gaps > 1e-12 * span], 0.25, method="lower")
    step = max(gap / 2, span / max(_MOST_CELLS, 2 * len(axis)))
    cells = np.bincount(np.rint((axis - axis[0]) / step).astype(np.intp), sums - weights * sums.sum() / weights.sum())
    length = fft.next_fast_len(_OVERSAMPLING * len(cells), real=True)
    gains = 2 * np.abs(fft.rfft(cells, length)[: length // 4 + 1]) ** 2 / weights.sum()
    slopes = np.arange(len(gains)) * (2 * np.pi / length / step)
    gains = np.append(np.where(allowed(slopes), gains, 0.0), 0.0)
    tops = 1 + np.flatnonzero((gains[1:-1] > gains[:-2]) & (gains[1:-1] >= gains[2:]))
    tops = tops[np.argpartition(-gains[tops], count)[:count]] if len(tops) > count else tops
    return [Signal(slopes[top], gains[top]) for top in sorted(tops, key=lambda top: -gains[top])]


def bumps(axis: Array, sums: Array, weights: Array, allowed: Callable[[Array], Mask], count: int) -> list[Signal]:
    """The stretches of any width whose mean residual differs most from that on either side, up or down."""
    running_sum, running_weight = np.append(0.0, sums.cumsum()), np.append(0.0, weights.cumsum())
    signals: list[Signal] = []
    for step in 2 ** np.arange(max(len(axis) // 4, 1).bit_length()):
        edges = np.append(np.arange(0, len(axis), step), len(axis))
        totals = np.array([running_sum[edges], running_weight[edges]])
        lows, highs = axis[edges[:-1]], axis[edges[1:] - 1]
        for cells in (2, 3):
            gains = _contrasts(totals, cells)
            places = (lows[: len(gains)] + highs[cells - 1 :]) / 2
            gains[~(allowed(places) & np.isfinite(gains))] = 0.0
            for _ in range(count):
                top = int(gains.argmax())
                signals.append(Signal(places[top], gains[top], places[top] - lows[top]))
                gains[max(top - cells, 0) : top + cells + 1] = 0.0
    distinct: list[Signal] = []
    for signal in sorted(signals, key=lambda signal: -signal.gain):
        if signal.gain > 0 and len(distinct) < count and not any(_alike(signal, other) for other in distinct):
            distinct.append(signal)
    return distinct


def _contrasts(totals: Array, cells: int) -> Array:
    """For each run of cells, what it gains to give it a mean apart from that of the runs beside it.

    `totals` has the running sums of the weighted residuals and of the weights, at the edges of the cells.
    """
    padded = np.hstack([totals[:, :1].repeat(cells, axis=1), totals, totals[:, -1:].repeat(cells, axis=1)])
    runs = padded[:, cells:] - padded[:, :-cells]
    inner, inner_weight = runs[:, cells:-cells]
    outer, outer_weight = runs[:, : -2 * cells] + runs[:, 2 * cells :]
    return np.asarray((inner / inner_weight - outer / outer_weight) ** 2 / (1 / inner_weight + 1 / outer_weight))


def _alike(one: Signal, other: Signal) -> bool:
    """A stretch of a very different width is another peak, even in the same place."""
    overlap = abs(one.value - other.value) <= one.width + other.width
    return overlap and max(one.width, other.width) < 5 * min(one.width, other.width)
