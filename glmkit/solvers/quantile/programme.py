"""The least check loss on any number of rows, by Portnoy and Koenker's preprocessing.

A fit to a subsample shows which rows are surely above or below the solution. Their loss is linear, so they enter as
one sum, and the simplex method works on the band of rows between them. Then the side of every row is checked. Any
that was misjudged joins the band, so the subsample decides only how long the solution takes.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions, spread
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import ConvergenceError
from glmkit.solvers.quantile.simplex import VACANT, simplex

PURPOSE = "qreg"

_FEW_ROWS, _FEW_ROWS_A_COLUMN = 3_000, 30
# Half the width of the band, in standard errors of the fit that it is drawn around.
_BAND = 2.5
# Ties are broken by noise of these sizes beside the response. The next is tried if one put a row on the wrong side.
_NOISES = (1e-9, 1e-12, 1e-14)
_ROUNDING = 1e-13
# Each row's quantile is lowered by about this much, so that of equal solutions the lowest is found.
_TILT = 1e-10
_MOST_ROUNDS = 100


class Solution(NamedTuple):
    """The coefficients at a quantile, each row's residual, and whether others may have the same loss."""

    quantile: float
    theta: Array
    residuals: Array
    flat: bool


class _Band(NamedTuple):
    """A solution for a response with noise, and its residuals for that response."""

    theta: Array
    basic: Positions
    residuals: Array
    flat: bool


@dataclass(frozen=True)
class Programme:
    """A response `y` on some rows. `whitening` is a root of the inverse of the columns' mean cross products."""

    rows: Rows
    y: Array
    weights: Array
    whitening: Array

    @cached_property
    def typical(self) -> float:
        """The size of the response, whatever its outliers."""
        sizes = np.abs(self.y[spread(len(self.y), _FEW_ROWS)])
        return float(np.median(sizes[sizes > 0])) if sizes.any() else float(np.abs(self.y).max()) or 1.0

    @cached_property
    def sums(self) -> Array:
        """X'w."""
        return self._tdot(self.weights)

    def solve(self, quantile: float, near: Solution | None = None) -> Solution:
        """The exact solution. That at a `near` quantile gives a start."""
        theta, y = np.zeros(self.rows.width), self.y
        for size in _NOISES:
            noisy = y + size * self.typical * self._noise
            band = self._from_near(quantile, noisy, near) if near else self._from_pilot(quantile, noisy)
            columns = self._columns(band.basic[band.basic != VACANT])
            exact = y[band.basic[band.basic != VACANT]] - band.theta @ columns
            theta = theta + band.theta + self._through(columns, exact)
            residuals = self.y - self.fitted(theta)
            residuals[band.basic[band.basic != VACANT]] = 0.0
            doubtful = (residuals * band.residuals < 0).nonzero()[0]
            if (np.abs(residuals[doubtful]) <= _ROUNDING * (self.typical + np.abs(self.y[doubtful]))).all():
                break
            y, near = residuals, Solution(quantile, 0.0 * theta, residuals, False)
        return Solution(quantile, theta, residuals, band.flat)

    def fitted(self, theta: Array) -> Array:
        if self._is_small:
            return np.asarray(theta @ self._matrix)
        return self.rows.collect(lambda block: block.dot(theta), PURPOSE)

    def _through(self, columns: Array, values: Array) -> Array:
        """The least change in the coefficients that changes the fit in the basic rows by these values."""
        if columns.shape[0] == columns.shape[1]:
            return np.linalg.solve(columns.T, values)
        return np.asarray(self.whitening @ np.linalg.lstsq(columns.T @ self.whitening, values)[0])

    def _from_pilot(self, quantile: float, y: Array) -> _Band:
        size, width = self.rows.size, self.rows.width
        if self._is_small:
            return self._in_band(quantile, y, np.zeros(width), y, 0.5, 1.0)
        chosen, pilot = self._pilot
        theta = pilot._from_pilot(quantile, y[chosen]).theta
        variance = quantile * (1 - quantile) + width / len(chosen)
        share = _BAND * math.sqrt(variance * width * (1 / len(chosen) - 1 / size))
        return self._in_band(quantile, y, theta, y - self.fitted(theta), None, share)

    def _from_near(self, quantile: float, y: Array, near: Solution) -> _Band:
        gap = abs(quantile - near.quantile)
        share = gap / 2 + _BAND * math.sqrt(gap * self.rows.width / self.rows.size)
        if not self._is_small and share * self.rows.size > 2 * self._pilot_size:
            return self._from_pilot(quantile, y)
        return self._in_band(quantile, y, near.theta, y - self.y + near.residuals if gap else y, quantile, share)

    def _in_band(
        self, quantile: float, y: Array, start: Array, residuals: Array, centre: float | None, share: float
    ) -> _Band:
        """Solve from a start with these residuals. The first band holds the `share` of rows on each side of the
        residuals' quantile `centre`, or of 0.
        """
        weights, whitening = self.weights, self.whitening
        gradient = quantile * self.sums - self._tilt
        share = max(share, _FEW_ROWS_A_COLUMN * len(start) / len(y) / 4)
        inside, below = self._sides(residuals, centre, share)
        theta, current, basic = start, residuals, None
        for _ in range(_MOST_ROUNDS):
            band = inside.nonzero()[0]
            outer = gradient - self._tdot(weights * below) if len(band) < len(y) else gradient
            places = None if basic is None else band.searchsorted(basic)
            columns = whitening.T @ self._columns(band)
            vertex = simplex(columns, current[band], weights[band], outer @ whitening, self._total, places)
            if vertex:
                theta = theta + whitening @ vertex.change
                basic = np.where(vertex.basic == VACANT, VACANT, band[vertex.basic])
                current = y - self.fitted(theta)
                wrong = ((current < 0) != below) & ~inside
                if not wrong.any():
                    return _Band(theta, basic, current, vertex.flat)
                if np.count_nonzero(wrong) < len(band):
                    inside, below = inside | wrong, below & ~wrong
                    basic = None if VACANT in basic else basic
                    continue
            if len(band) == len(y):
                break
            share *= 3
            inside, below = self._sides(residuals, centre, share)
            theta, current, basic = start, residuals, None
        raise ConvergenceError("The least loss was not reached. Rescale the columns, or use fewer terms.")

    def _sides(self, residuals: Array, centre: float | None, share: float) -> tuple[Mask, Mask]:
        """The rows in the band, and those below it. The band is wider where the fit is less certain."""
        if self._is_small or share >= 0.5:
            return np.ones(len(residuals), bool), np.zeros(len(residuals), bool)
        some = self._probes
        level = 0.0 if centre is None else weighted_quantile(residuals[some], self.weights[some], centre)
        distances = (residuals - level) / self._spreads
        reach = np.quantile(np.abs(distances[some]), 2 * share)
        # A row of zeros has no spread, and is on the same side of every fit.
        inside = np.abs(distances) <= reach
        return inside, (residuals < level) & ~inside

    @cached_property
    def _is_small(self) -> bool:
        return self.rows.size <= _FEW_ROWS + _FEW_ROWS_A_COLUMN * self.rows.width

    @cached_property
    def _total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def _noise(self) -> Array:
        return np.random.default_rng(0).random(len(self.y)) - 0.5

    @cached_property
    def _tilt(self) -> Array:
        """It varies with the response, and so breaks ties alike under any order of the rows or coding of the terms."""
        distances = np.abs(self.y - self.weights @ self.y / self._total)
        scale = self.weights @ distances / self._total or 1.0
        return self._tdot(_TILT * self.weights * (1 + scale / (scale + distances)))

    @cached_property
    def _spreads(self) -> Array:
        """The standard error of each row's fitted value, up to a factor."""
        inverse = self.whitening @ self.whitening.T
        return np.sqrt(np.maximum(self.rows.collect(lambda block: block.quadratic(inverse), PURPOSE), 1e-20))

    @cached_property
    def _probes(self) -> Positions:
        return spread(self.rows.size, max(self.rows.size // 10, _FEW_ROWS))

    @cached_property
    def _pilot_size(self) -> int:
        size = self.rows.size
        return min(int(size ** (2 / 3) * self.rows.width ** (1 / 3)), size // 3)

    @cached_property
    def _pilot(self) -> tuple[Positions, "Programme"]:
        """A subsample. A row of great weight or leverage, as in a rare level, is more likely to be in it."""
        importance = self.weights * self._spreads
        chances = np.minimum(importance * (self._pilot_size / importance.sum()), 1.0)
        # The rows of a pilot are drawn from again, which needs other random numbers.
        chosen = (np.random.default_rng(len(chances)).random(len(chances)) < chances).nonzero()[0]
        weights = self.weights[chosen] / chances[chosen]
        return chosen, replace(self, rows=self.rows.at(chosen, PURPOSE), y=self.y[chosen], weights=weights)

    @cached_property
    def _matrix(self) -> Array:
        return self.rows.collect(Block.matrix, PURPOSE)

    def _columns(self, positions: Positions) -> Array:
        if self._is_small or not len(positions):
            return self._matrix.take(positions, axis=1) if len(positions) else np.empty((self.rows.width, 0))
        return self.rows.at(positions, PURPOSE).collect(Block.matrix, PURPOSE)

    def _tdot(self, values: Array) -> Array:
        if self._is_small:
            return np.asarray(self._matrix @ values)
        rows = self.rows.with_vector("values", values, PURPOSE)
        return np.asarray(rows.reduce(lambda block: block.tdot(block.auxiliary["values"])))


def weighted_quantile(values: Array, weights: Array, quantile: float) -> float:
    """The lowest constant with the least check loss."""
    if weights.min() == weights.max():
        rank = max(math.ceil(quantile * len(values)) - 1, 0)
        return float(np.partition(values, rank)[rank])
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(quantile * totals[-1])]])


def check_loss(residuals: Array, weights: Array, quantile: float) -> float:
    """The weighted sum of q r above the fit and (q - 1) r below it."""
    return float(
        quantile * (weights @ np.maximum(residuals, 0)) + (quantile - 1) * (weights @ np.minimum(residuals, 0))
    )
