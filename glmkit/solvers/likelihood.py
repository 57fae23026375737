"""Maximises a likelihood over a design. On large data, a fit to a few of the rows does most of the climbing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.design.basis import Basis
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
    """Rows in a well-conditioned basis, with a `pilot` subsample if they are many. It gives only a start.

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
        rows, gram = sample.rows, None
        if sample.head_start:
            # Its last column is the response.
            rows, gram = rows.rebase(Basis.shifted(sample.head_start.shift[:-1])), sample.head_start.gram[:-1, :-1]
        else:
            rows = rows.under(rows.layout)
        conditioned = condition(rows, sample.precision, known=gram)
        basis = conditioned.basis(rows.width)
        sizes = conditioned.norms[conditioned.kept.argsort()] / np.sqrt(sample.total_weight)
        units = np.where(rows.layout.indicators[basis.kept], 1.0, 1 / sizes)
        rows = rows.rebase(basis)
        return cls(rows, _pilot(rows), units, conditioned.gram.diagonal())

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

        whole, fallback = Summed(self.rows, predictor, objective), expected and Summed(self.rows, predictor, expected)
        if self.pilot:
            surface = _tethered(Summed(self.pilot, predictor, objective), start, units, self.pilot.size)
            rough = climb(surface, start, units, steps=20, shortest=1e-3, tolerance=3e-3)
            if rough.bread is not None:
                guide = rough.bread * (self.pilot.size / self.rows.size)
                summit = climb(whole, rough.theta + rough.step, units, guide=guide, fallback=fallback, **limits)
                # A row that the pilot missed can make its estimates a far worse place to set out from.
                if summit.bread is not None or summit.value > whole(start, False).value:
                    return summit
        return climb(whole, start, units, fallback=fallback, **limits)


def _pilot(rows: Rows) -> Rows | None:
    count = _PILOT_ROWS + _PILOT_ROWS_A_COLUMN * rows.width
    count = max(count, min(rows.size // _PILOT_SHARE, _PILOT_ENTRIES // max(rows.width, 1)))
    return rows.thin(count) if rows.size > 3 * count else None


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
