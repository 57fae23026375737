"""Where the residuals of all the rows show a wave or a peak."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask

# The periodogram has this many frequencies for each one that the span of the data can tell apart.
_OVERSAMPLING = 4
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
    gaps = np.sort(gaps[gaps > 1e-12 * span])
    step = max(gaps[len(gaps) // 4] / 2, span / max(_MOST_CELLS, 4 * len(axis)))
    cells = np.bincount(np.rint((axis - axis[0]) / step).astype(np.intp), sums - weights * sums.sum() / weights.sum())
    length = fft.next_fast_len(_OVERSAMPLING * len(cells), real=True)
    gains = 2 * np.abs(fft.rfft(cells, length)[: length // 4 + 1]) ** 2 / weights.sum()
    slopes = np.arange(len(gains)) * (2 * np.pi / length / step)
    gains = np.append(np.where(allowed(slopes), gains, 0.0), 0.0)
    tops = 1 + np.flatnonzero((gains[1:-1] > gains[:-2]) & (gains[1:-1] >= gains[2:]))
    return [Signal(slopes[top], gains[top]) for top in tops[np.argsort(-gains[tops])[:count]]]


def bumps(axis: Array, sums: Array, weights: Array, allowed: Callable[[Array], Mask], count: int) -> list[Signal]:
    """The stretches of any width whose mean residual differs most from that on their two sides, up or down."""
    size = len(axis)
    lengths = np.unique(np.geomspace(2, max(size // 2, 2), 2 * size.bit_length()).astype(np.intp))
    starts = [np.arange(0, size - length + 1, max(length // 4, 2 if size > 10_000 else 1)) for length in lengths]
    first, length = np.concatenate(starts), np.repeat(lengths, [len(each) for each in starts])
    last = first + length
    before, after = np.maximum(first - length, 0), np.minimum(last + length, size)
    running_sum, running_weight = np.append(0.0, sums.cumsum()), np.append(0.0, weights.cumsum())
    inner, inner_weight = running_sum[last] - running_sum[first], running_weight[last] - running_weight[first]
    outer = running_sum[after] - running_sum[before] - inner
    outer_weight = running_weight[after] - running_weight[before] - inner_weight
    gains = (inner / inner_weight - outer / outer_weight) ** 2 / (1 / inner_weight + 1 / outer_weight)
    places, widths = (axis[last - 1] + axis[first]) / 2, (axis[last - 1] - axis[first]) / 2
    gains = np.where(allowed(places) & np.isfinite(gains), gains, 0.0)
    signals = []
    for _ in range(count):
        if gains[top := gains.argmax()] <= 0:
            break
        signals.append(Signal(places[top], gains[top], widths[top]))
        # A stretch of a very different width is another peak, even in the same place.
        overlaps = (first < last[top]) & (last > first[top])
        gains[overlaps & (length < 5 * length[top]) & (5 * length > length[top])] = 0.0
    return signals
