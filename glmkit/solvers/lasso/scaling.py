"""The standardised columns of some rows, and the quadratic that their cross products make."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import DataError
from glmkit.solvers.folds import Folds, cell_summaries
from glmkit.solvers.lasso.active_set import Quadratic
from glmkit.solvers.qr import is_wide

_GRID_SIZE = 100
# No penalty leaves ridge with nothing, so its path starts where one with this share of the lasso would.
_LEAST_RATIO = 1e-3


class Scaling(NamedTuple):
    """The total weight of some rows, and the means and standard deviations of their columns but any intercept."""

    total: float
    means: Array
    spreads: Array

    @classmethod
    def of(cls, rows: Rows, total: float, sums: Array, squares: Array) -> "Scaling":
        if not np.isfinite(squares).all():
            name = rows.info.names[np.isfinite(squares).argmin()].replace("`", "The response")
            raise DataError(f"{name} is too large to square. Rescale it.")
        variances = squares / total - (sums / total) ** 2
        is_noise = variances <= 1e-13 * squares / total + (1e-14 * rows.basis.shift) ** 2
        first = int(rows.info.has_intercept)
        return cls(total, sums[first:] / total, np.sqrt(np.where(is_noise, 0.0, variances))[first:])

    @property
    def factors(self) -> Array:
        """What standardises each regressor, and 0 for one that does not vary. The response is the last column."""
        return 1 / np.where(self.spreads[:-1] > 0, self.spreads[:-1], np.inf)


def column_sums(block: Block) -> tuple[float, Array, Array]:
    """The total weight, and the weighted sums of the columns and of their squares."""
    weights = block.weigh(np.ones(block.size))
    if block.coded:
        return weights.sum(), block.tdot(weights), block.weighted_gram().diagonal()
    columns = block.matrix()
    return weights.sum(), columns @ weights, np.vecdot(block.weigh(columns), columns)


class Centred(NamedTuple):
    """A quadratic with its intercept eliminated. That has the curvature `mass`, and moves against the `means`."""

    mass: float
    means: Array
    quadratic: Quadratic

    @classmethod
    def of(cls, summary: Array, wide: bool, has_intercept: bool, total: float, factors: Array) -> "Centred":
        """From cross products, or from weighted rows if the design is `wide`."""
        mass, means = 0.0, np.zeros(len(factors))
        if has_intercept:
            sums = summary[:, 0] @ summary if wide else summary[0]
            mass, means = sums[0], sums[1:] / sums[0]
            summary = summary[:, 1:] - summary[:, :1] * means if wide else summary[1:, 1:] - np.outer(sums[1:], means)
        if wide:
            return cls(mass / total, means, Quadratic((summary * (factors / np.sqrt(total))).T.copy(), is_root=True))
        return cls(mass / total, means, Quadratic(summary * np.outer(factors / total, factors)))


@dataclass(frozen=True)
class Cells:
    """The `summaries` of each cell of some rows, as `cell_summaries` gives them, and each one's `column_sums`."""

    rows: Rows
    wide: bool
    summaries: list[Array]
    sums: tuple[Array, ...]

    @classmethod
    def of(cls, rows: Rows, folds: Folds) -> "Cells":
        summaries, wide = cell_summaries(rows, folds), is_wide(rows)
        if rows.info.has_intercept:
            sums = list(_sums_in(summaries, wide))
        else:
            sums = rows.reduce(lambda block: tuple(map(column_sums, folds.parts(block))))
        return cls(rows, wide, summaries, tuple(map(np.array, zip(*sums, strict=True))))

    @property
    def everything(self) -> Mask:
        return np.ones(len(self.summaries), bool)

    def joined(self, cells: Mask) -> Array:
        summaries = list(compress(self.summaries, cells))
        return np.vstack(summaries) if self.wide else sum(summaries[1:], summaries[0])

    def scaling(self, cells: Mask) -> Scaling:
        total, sums, squares = (cells @ each for each in self.sums)
        return Scaling.of(self.rows, float(total), sums, squares)


def _sums_in(summaries: list[Array], wide: bool) -> Iterator[tuple[float, Array, Array]]:
    """The `column_sums` of each cell, from summaries whose first column is the intercept."""
    for summary in summaries:
        sums = summary[:, 0] @ summary if wide else summary[0]
        yield sums[0], sums, np.vecdot(summary.T, summary.T) if wide else summary.diagonal()


def penalty_grid(slopes: Array, l1_ratio: float, wide: bool) -> Array:
    """Falling penalties, from the least that selects nothing. `slopes` are those of the loss there."""
    largest = (np.abs(slopes).max() or 1.0) / max(l1_ratio, _LEAST_RATIO)
    # Near ridge the path starts far higher, so it must fall further to come near the unpenalised fit.
    share = (1e-2 if wide else 1e-4) * (max(l1_ratio, _LEAST_RATIO) if l1_ratio < 0.1 else 1.0)
    return np.geomspace(largest, largest * share, _GRID_SIZE)
