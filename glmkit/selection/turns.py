"""Where a fitted curve changes direction with no data to show that it should."""

from functools import partial

import numpy as np

from glmkit.arrays import Array, spread
from glmkit.design.spec import columns_used
from glmkit.inference import prediction
from glmkit.inference.scenarios import Scenario, observed, without_lags
from glmkit.inference.step_sizes import numbers
from glmkit.results.fit import Fit

_STEPS, _MOST_VALUES = 3000, 5000
# A gap is without data if it is this share of the range, and this many times the usual gap.
_WIDE_SHARE, _WIDE_RATIO = 0.15, 2.0


def unsupported_turn(fit: Fit) -> str:
    """Where the curve turns back in a wide gap of the data, or within one range beyond it. Empty if it does not."""
    design = without_lags(fit.estimates.design)[0]
    name, *others = columns_used(design.predictors.values()) or [""]
    if others or not name:
        return ""
    scenarios = observed(fit.estimates.design, fit.estimation_sample, fit.optimum.rows)
    x = scenarios.reduce(partial(_values, name), np.union1d)
    low, high, span = x[0], x[-1], x[-1] - x[0]
    # A regressor that has one sign, such as a dose, is taken to keep it.
    first, last = max(low - span, 0) if low >= 0 else low - span, min(high + span, 0) if high <= 0 else high + span
    grid = np.linspace(first, last, _STEPS)
    means = Scenario.of(design, {name: grid}, _STEPS).rows.collect(partial(prediction.point, fit.estimates, "mean"), "")
    with np.errstate(invalid="ignore"):
        rises = np.diff(means)
        moving = np.flatnonzero(np.abs(rises) > 1e-12 * np.abs(means[1:]))
    (changes,) = np.diff(np.sign(rises[moving])).nonzero()
    before, after = moving[changes], moving[changes + 1]
    # Between two steps the slope is nearly a line.
    places = before + 0.5 + (after - before) * rises[before] / (rises[before] - rises[after])
    turns = first + places * (grid[1] - grid[0])
    gaps = np.diff(x)
    for turn in turns:
        place, gap = f"turns back near {name} = {turn:.4g}", int(np.searchsorted(x, turn)) - 1
        if not low <= turn <= high:
            return f"{place}, {'below' if turn < low else 'above'} the range of the data"
        if gaps[gap] > max(_WIDE_SHARE * span, _WIDE_RATIO * np.median(gaps)):
            return f"{place}, where there is no data from {x[gap]:.4g} to {x[gap + 1]:.4g}"
    return ""


def _values(name: str, scenario: Scenario) -> Array:
    """The distinct values of a column. Of very many, those beside the widest gaps are sure to be kept."""
    x = np.unique(numbers(scenario.table.columns[name]))
    if len(x) <= _MOST_VALUES:
        return x
    widest = np.argpartition(np.diff(x), -10)[-10:]
    return np.unique(x[np.concatenate([[0, -1], widest, widest + 1, spread(len(x), _MOST_VALUES)])])
