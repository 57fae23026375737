"""Maximises a likelihood over a design. On large data, a fit to a few of the rows does most of the climbing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.solvers.conditioning import condition
from glmkit.solvers.contract import Objective, Predictor
from glmkit.solvers.newton import Point, Summed, Summit, Surface, climb

# The pilot has this many rows, and this many more for each column. It pays if the whole is three times its size.
_PILOT_ROWS, _PILOT_ROWS_A_COLUMN = 8000, 60
# Of larger data it takes one row in so many, which saves a pass, up to a size that is quick to fetch from workers.
_PILOT_SHARE, _PILOT_ENTRIES = 20, 2_000_000


@dataclass(frozen=True)
class Ground:
    """Rows in a well-conditioned basis, with a `pilot` subsample if they are many.

    `units` are the changes in the coefficients that move a typical row's predictor by about 1. `squares` are the
    sums of squares of all the design's columns, 0 for a cell with no rows.
    """

    rows: Rows
    pilot: Rows | None
    units: Array
    squares: Array

    @classmethod
    def of(cls, sample: Sample) -> "Ground":
        sample.refuse_surplus_columns()
        rows, total_weight, single = sample.rows, sample.total_weight, sample.precision
        rows, count = rows.under(rows.layout), _PILOT_ROWS + _PILOT_ROWS_A_COLUMN * rows.layout.width
        count = max(count, min(rows.size // _PILOT_SHARE, _PILOT_ENTRIES // max(rows.width, 1)))
        pilot = rows.thin(count) if rows.size > 3 * count else None
        # Columns that are far from collinear in some of the rows are not collinear in all of them.
        found = condition(pilot or rows, single)
        if pilot and (basis := found.basis(rows.width)).is_plain:
            total_weight = pilot.reduce(lambda block: block.total(1.0))
        else:
            found = condition(rows, single) if pilot else found
            basis = found.basis(rows.width)
        sizes = found.norms[found.kept.argsort()] / np.sqrt(total_weight)
        units = np.where(rows.layout.indicators[basis.kept], 1.0, 1 / sizes)
        return cls(rows.rebase(basis), pilot and pilot.rebase(basis), units, found.gram.diagonal())

    def in_blocks_of(self, most_rows: int) -> "Ground":
        pilot = self.pilot and replace(self.pilot, most_rows=most_rows)
        return replace(self, rows=replace(self.rows, most_rows=most_rows), pilot=pilot)

    def maximise(
        self,
        predictor: Predictor,
        objective: Objective,
        start: Array,
        units: Array,
        expected: Objective | None = None,
        **limits: Any,
    ) -> Summit:
        """`climb` from a start that is in range. `expected` gives the curvature where the observed is not definite."""

        def ascend(rows: Rows, theta: Array, guide: Array | None = None) -> Summit:
            fallback = expected and Summed(rows, predictor, expected)
            return climb(Summed(rows, predictor, objective), theta, units, guide=guide, fallback=fallback, **limits)

        if self.pilot:
            surface = _tethered(Summed(self.pilot, predictor, objective), start, units, self.pilot.size)
            rough = climb(surface, start, units, steps=20, shortest=1e-3, tolerance=3e-3)
            if rough.bread is not None:
                summit = ascend(self.rows, rough.theta + rough.step, rough.bread * (self.pilot.size / self.rows.size))
                if np.isfinite(summit.value):
                    return summit
        return ascend(self.rows, start)


def _tethered(surface: Surface, start: Array, units: Array, rows: int) -> Surface:
    """A surface pulled towards the start by about one row's worth, since a pilot may miss a level or be separated."""
    first = surface(start, True)
    assert first.curvature is not None
    pull = np.abs(first.curvature.diagonal() * units**2).max(initial=0.0) / rows / units**2

    def tethered(theta: Array, curved: bool) -> Point:
        value, gradient, curvature = first if theta is start else surface(theta, True)
        away = theta - start
        return Point(value - pull @ away**2 / 2, gradient - pull * away, curvature + np.diag(pull))

    return tethered
