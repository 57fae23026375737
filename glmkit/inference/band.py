"""The band around a fitted curve along one column, and where it crosses a level.

Crossings are bracketed on a grid, which holds the data's own values and thins out geometrically beyond them, and are
then found exactly. So the curve may have any shape.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array, spread
from glmkit.core.estimates import Estimates
from glmkit.data.parts import Parts
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, listing
from glmkit.formula.expression import Call, Column, Constant, walk
from glmkit.formula.values import is_time
from glmkit.inference import prediction
from glmkit.inference.distributions import critical_value
from glmkit.inference.scenarios import Scenario, observed, readers, without_lags
from glmkit.inference.step_sizes import numbers
from glmkit.inference.totals import slope_totals

MEAN, STD_ERROR, LOWER, UPPER = range(4)
_MOST_LANDMARKS = 20
_MOST_CROSSINGS, _MOST_BEYOND = 1_000, 20
_MOST_VALUES, _SMOOTH_VALUES = 200_000, 2_000
# A term made of these alone has no jump or cycle that only a few rows would show.
_SMOOTH = (np.add, np.subtract, np.multiply, np.divide, np.power, np.negative, np.sqrt, np.exp, np.log, np.log1p)
_REFINEMENTS = 4


@dataclass(frozen=True)
class Band:
    """The predictions as the column `x` moves and the others stay `at` given values.

    Solutions are looked for in the `span` first, if it is known, and beyond it unless it is `confined`.
    An `approximate` band takes the coefficients and the noise to be known.
    """

    estimates: Estimates
    x: str
    at: Mapping[str, object]
    noise: float
    level: float
    approximate: bool
    span: tuple[float, float] | None
    confined: bool
    seen: Array  # the values of x in the data, which show where the curve may turn
    fixed: Mapping[str, object] = field(default_factory=dict)  # other columns that the weights read
    rivals: tuple[Estimates, ...] = ()  # other fits that the data does not reject, whose bands this one holds

    @cached_property
    def _estimates(self) -> Estimates:
        plain = replace(self.estimates, design=without_lags(self.estimates.design)[0])
        if not self.approximate:
            return plain
        return replace(plain.with_covariance(np.zeros_like), errors=plain.errors._replace(df=None))

    @property
    def critical(self) -> float:
        return critical_value(self.level, self._estimates.errors.df)

    def _scenario(self, x: Array) -> Scenario:
        return Scenario.of(self._estimates.design, {**self.fixed, **self.at, self.x: x}, len(x))

    def slope(self, x: float) -> float:
        """The slope of the mean at one x."""
        place = int(np.searchsorted(self.grid, x))
        scale = {self.x: pd.Series(self.grid[max(place - 50, 0) : place + 50])}
        with np.errstate(all="ignore"):
            return float(slope_totals(self._estimates, self._scenario(np.array([x])), scale)[self.x][0, 0])

    def __call__(self, x: Array) -> Array:
        """The mean, its standard error and the band's two edges at each x."""
        with np.errstate(all="ignore"):
            rows = self._scenario(x).rows
            band = rows.collect(partial(prediction.interval, self._estimates, "mean", self.noise, self.level), "a band")
        return prediction.widest(band, [rival(x) for rival in self._rival_bands])

    @cached_property
    def _rival_bands(self) -> list["Band"]:
        return [] if self.approximate else [replace(self, estimates=rival, rivals=()) for rival in self.rivals]

    @cached_property
    def grid(self) -> Array:
        if self.span is None:
            sizes, near = np.geomspace(1e-30, 1e30, 13_000), np.geomspace(1e-14, 1, 1000)
            around = np.outer(_landmarks(self._estimates, self.x), 1 + np.append(-near, near))
            return np.unique(np.concatenate([-sizes, sizes, around.ravel()]))
        low, high = self.span
        inside = np.union1d(np.linspace(low, high, 513), self.seen[(low < self.seen) & (self.seen < high)])
        if self.confined:
            return inside
        outwards = (high - low) * np.geomspace(1e-3, 1e9, 250)
        # Logs and reciprocals change fastest close to 0.
        near_zero = max(abs(low), abs(high)) * np.geomspace(1e-30, 1, 150, endpoint=False)
        return np.unique(np.concatenate([inside, low - outwards, high + outwards, near_zero, -near_zero]))

    @cached_property
    def on_grid(self) -> Array:
        return self(self.grid)

    def crossings(self, line: int, y: float, through: float | None = None) -> list[float]:
        """Each x at which the mean or an edge equals y. `through` is one more point for the grid."""
        grid, gaps = self.grid, self.on_grid[line] - y
        if through is not None:
            grid, gaps = self._with_points(grid, gaps, np.array([through]), line, y)
        grid, gaps = self._refined(grid, gaps, line, y)
        # A curve that only approaches y, as a probability does on 1, does not cross it.
        grid, gaps = grid[gaps != 0], gaps[gaps != 0]
        roots = []
        for i in self._brackets(grid, gaps, y):
            root, gap = self._root(line, y, {grid[i]: gaps[i], grid[i + 1]: gaps[i + 1]})
            # The curve may pass the level by a jump or a pole. That bounds a range, but solves no equation.
            is_met = abs(gap) <= 1e-6 * np.abs(gaps[i : i + 2]).min()
            if line != MEAN or is_met or self._is_continuous(root, grid[i + 1] - grid[i]):
                roots.append(root)
        return roots

    def _brackets(self, grid: Array, gaps: Array, y: float) -> Array:
        """The cells in which the gap changes sign: all those in the span, and the nearest on each side of it."""
        cells, (low, high) = _sign_changes(gaps), self.span or (-math.inf, math.inf)
        first, last = np.searchsorted(grid[cells + 1], low), np.searchsorted(grid[cells], high, "right")
        if last - first > _MOST_CROSSINGS:
            middle = cells[(first + last) // 2]
            advice = _within_advice(grid[middle], grid[middle + 1])
            raise GlmkitError(f"The curve passes {y:g} at {last - first:,} values of {self.x} or more. {advice}")
        return cells[max(first - _MOST_BEYOND, 0) : last + _MOST_BEYOND]

    def _root(self, line: int, y: float, ends: Mapping[float, float]) -> tuple[float, float]:
        """The crossing between two ends, and the gap there. Their own gaps are given, since rounding may differ."""
        from scipy.optimize import brentq

        def gap(x: float) -> float:
            return ends[x] if x in ends else float(np.nan_to_num(self(np.array([x]))[line, 0] - y))

        low, high = ends
        root = float(brentq(gap, low, high, xtol=1e-13 * (high - low), disp=False))
        return root, gap(root)

    def _refined(self, grid: Array, gaps: Array, line: int, y: float) -> tuple[Array, Array]:
        """The grid and the line's distance from y, with more points where it may cross y and return between two."""
        for attempt in range(_REFINEMENTS):
            with np.errstate(all="ignore"):
                before, after = gaps[:-2] / gaps[1:-1], gaps[2:] / gaps[1:-1]
            is_turn = (np.minimum(before, after) >= 1) & (np.maximum(before, after) > 2)
            # Beside a crossing, what looks like a turn is rounding error.
            beside = np.add.outer(_sign_changes(gaps), np.arange(-3, 3))
            turns = np.setdiff1d(np.flatnonzero(is_turn), beside)[:_MOST_CROSSINGS]
            if self.span is None and not attempt:
                # With no data to set the scale, a cell may hold three crossings.
                turns = np.union1d(turns, _sign_changes(gaps[:-1])[:_MOST_BEYOND])
            if not len(turns):
                break
            more = np.linspace(grid[turns], grid[turns + 2], 34)[1:-1].ravel()
            grid, gaps = self._with_points(grid, gaps, more, line, y)
        return grid, gaps

    def _with_points(self, grid: Array, gaps: Array, more: Array, line: int, y: float) -> tuple[Array, Array]:
        """The grid and its gaps, with more points merged in."""
        more = np.unique(more)
        more = more[grid.take(np.searchsorted(grid, more), mode="clip") != more]
        places = np.searchsorted(grid, more)
        return np.insert(grid, places, more), np.insert(gaps, places, self(more)[line] - y if len(more) else [])

    def _is_continuous(self, x: float, cell: float) -> bool:
        """Whether the mean changes less over a shorter step. Rounding, in x or in the mean, may keep it off a level."""
        step = max(1e-4 * cell, 4 * abs(np.spacing(x)))
        far_below, below, above, far_above = self(x + step * np.array([-64, -1, 1, 64]))[MEAN]
        return bool(abs(above - below) <= abs(far_above - far_below) / 2)

    def sole(self, ranges: list[tuple[float, float]], what: str) -> tuple[float, float]:
        """The one range that meets the span, or else the one beyond it."""
        low, high = self.span or (-math.inf, math.inf)
        slack = 1e-9 * (high - low)
        near = [(a, b) for a, b in ranges if a <= high + slack and b >= low - slack] or ranges
        if len(near) > 1:
            digits = digits_for(np.ravel(near))
            places = listing(f"{a:.{digits}g}" if a == b else f"{a:.{digits}g} to {b:.{digits}g}" for a, b in near)
            (start, end), (following, _) = near[:2]
            start = start if math.isfinite(start) else 2 * end - following
            margin = (following - end) / 2
            advice = _within_advice(start - margin, end + margin)
            raise GlmkitError(f"The curve is not monotone in {self.x}, and {what} at {places}. {advice}")
        return near[0]


def _sign_changes(values: Array) -> Array:
    return np.flatnonzero(np.sign(values[:-1]) == -np.sign(values[1:]))


def values_along(estimates: Estimates, scenarios: Parts[Scenario], x: str) -> Array:
    """The data's values of x, in order. A line needs only the least and greatest, and a smooth curve a few more."""
    variables = readers(without_lags(estimates.design)[0], [x])
    is_line = list(variables) == [x] and variables[x].expression == Column(x)
    calls = (node for variable in variables.values() for node in walk(variable.expression) if isinstance(node, Call))
    is_smooth = all(call.function in _SMOOTH for call in calls)

    def distinct(scenario: Scenario) -> Array | None:
        values = numbers(scenario.table.columns[x])
        values = values[~np.isnan(values)]
        if not len(values):
            return None
        if not is_smooth:
            return _thinned(np.unique(values))
        extremes = np.array([values.min(), values.max()])
        return extremes if is_line else np.union1d(extremes, values[spread(len(values), _SMOOTH_VALUES)])

    return np.asarray(scenarios.reduce(distinct, lambda one, other: _thinned(np.union1d(one, other))))


def spans(design: DesignSpec, sample: Sample, rows: Rows) -> dict[str, tuple[float, float]]:
    """The range of each numeric regressor, for a saved model. It is rounded outwards, so as to hold no row's value."""
    names = columns_used(v for v in without_lags(design)[0].explanatory.values() if v.levels is None)

    def extremes(scenario: Scenario) -> Array | None:
        columns = (scenario.table.columns[name] for name in names)
        values = (numbers(c) if c.dtype.kind in "fiu" or is_time(c) else np.zeros(1) for c in columns)
        return np.array([[-np.fmin.reduce(v), np.fmax.reduce(v)] for v in values]) if scenario.size else None

    rounded = {}
    for name, (negated, high) in zip(names, observed(design, sample, rows).reduce(extremes, np.fmax), strict=True):
        if 0 < high + negated < math.inf:
            step = 10.0 ** (math.floor(math.log10(high + negated)) - 2)
            rounded[name] = -(math.ceil(negated / step) + 0.5) * step, (math.ceil(high / step) + 0.5) * step
    return rounded


def _thinned(ordered: Array) -> Array:
    places = np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_VALUES))
    return np.asarray(ordered[places.round().astype(int)])


def _landmarks(estimates: Estimates, x: str) -> Array:
    """Numbers of a saved model near which its data may have lain: centres, knots and a curve's parameters."""
    design, marks = estimates.design, list[float]()
    variables = readers(design, [x])
    for subterm in design.info.subterms:
        if subterm.plain in variables:
            marks.append(design.basis.shift[subterm.start])
    for variable in variables.values():
        constants = [node.value for node in walk(variable.expression) if isinstance(node, Constant)]
        scalars = [each for value in constants for each in (value if isinstance(value, list) else [value])]
        marks += [number for number in scalars if isinstance(number, int | float)]
    if not design.regressors:
        marks += estimates.params.tolist()
    return np.array([mark for mark in dict.fromkeys(marks) if math.isfinite(mark)][:_MOST_LANDMARKS], float)


def _within_advice(low: float, high: float) -> str:
    digits = digits_for([low, high])
    return f"Choose a range, such as within=({low:.{digits}g}, {high:.{digits}g})."


def digits_for(values: Iterable[float]) -> int:
    """How many significant digits tell these values apart, as times in seconds need more than the usual six."""
    finite = np.array([value for value in values if math.isfinite(value)])
    if not len(finite) or not np.ptp(finite):
        return 6
    return int(np.clip(math.log10(np.abs(finite).max() / np.ptp(finite)) + 4, 6, 17))
