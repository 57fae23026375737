"""The minima and the interval of a break whose profile is continuous."""

from collections.abc import Callable

import numpy as np

from glmkit.arrays import Array

_MOST_STEPS = 60
_MINIMA, _ZOOMS, _TRIALS = 3, 5, 64


def outer_crossings(
    profile: Callable[[Array], Array], best: float, places: Array, limits: Array, rise: float, precision: float
) -> Array:
    """The first and last point within the `limits` at which the profile has risen from the `best` by no more than this.

    It is tried at the `places`, and followed outwards from the outermost of them that are accepted.
    """
    places = np.union1d(places.clip(*limits), best)
    totals = profile(places)
    least, root = totals[places.searchsorted(best)], np.sqrt(rise)

    def excess(totals: Array) -> Array:
        # The root of the rise is nearly straight in the point, so it can be interpolated.
        return np.asarray(np.sqrt(np.maximum(np.nan_to_num(totals, nan=np.inf) - least, 0)) - root)

    def crossing(at: int, side: int, limit: float) -> float:
        inside, below = places[at], excesses[at]
        is_last = not 0 <= at + side < len(places)
        outside, above = (limit, np.inf) if is_last else (places[at + side], excesses[at + side])
        if not is_last and above <= precision * root:
            return float(outside)
        for step in range(_MOST_STEPS):
            if -below <= precision * root or abs(outside - inside) <= 1e-3 * precision * abs(inside - best):
                break
            if is_last:
                # No rejected point is known yet, so the line from the best one is carried further.
                reach = min(root / max(root + below, 1e-3 * root) * (1 + step / 10), 10)
                trial = np.clip(best + (inside - best) * reach, *limits) if inside != best else limit
            else:
                share = below / (below - above) if step % 4 < 3 and np.isfinite(above) else 0.5
                trial = inside + share * (outside - inside)
            (gap,) = excess(profile(np.array([trial])))
            if gap <= precision * root:
                inside, below = trial, min(gap, 0.0)
            else:
                outside, above, is_last = trial, gap, False
        return float(inside)

    excesses = excess(totals)
    first, last = np.flatnonzero(excesses <= 0)[[0, -1]]
    return np.array([crossing(first, -1, limits[0]), crossing(last, 1, limits[1])])


def lowest_minima(profile: Callable[[Array], Array], places: Array, corners: Array) -> Array:
    """The lowest local minima of a profile that is smooth between the `corners`, each narrowed down from a place."""
    totals = profile(places)
    padded = np.concatenate([[np.inf], totals, [np.inf]])
    minima = np.flatnonzero((totals <= padded[:-2]) & (totals < padded[2:]))
    chosen = minima[totals[minima].argsort(kind="stable")[:_MINIMA]]
    for _ in range(_ZOOMS if len(chosen) else 0):
        lows, highs = places[(chosen - 1).clip(0)], places[(chosen + 1).clip(max=len(places) - 1)]
        even = np.linspace(lows, highs, _TRIALS).clip(lows, highs).ravel()
        nearest = corners[corners.searchsorted(even).clip(max=len(corners) - 1)]
        places = np.unique(np.concatenate([even, nearest, places[chosen]]).clip(places[0], places[-1]))
        totals = profile(places)
        inside = (places >= lows[:, None]) & (places <= highs[:, None])
        chosen = np.where(inside, totals, np.inf).argmin(axis=1)
    return np.unique(places[chosen])
