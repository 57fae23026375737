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
from glmkit.solvers.newton import Criterion, Evaluation, OptimizeResult, SummedCriterion, newton

# The pilot has this many rows, and this many more for each column. It pays if the whole is three times its size.
_PILOT_ROWS, _PILOT_ROWS_A_COLUMN = 8000, 60
# Of larger data it takes one row in so many, which saves a pass, up to a size that is quick to fetch from workers.
_PILOT_SHARE, _PILOT_ENTRIES = 20, 2_000_000


@dataclass(frozen=True)
class ConditionedDesign:
    """Rows in a well-conditioned basis, with a `pilot` subsample if they are many. It gives only a start.

    `units` are the changes in the coefficients that move a typical row's predictor by about 1. `squares` are the
    sums of squares of all the design's columns, 0 for a cell with no rows.
    """

    rows: Rows
    pilot: Rows | None
    units: Array
    squares: Array

    @classmethod
    def of(cls, sample: Sample) -> "ConditionedDesign":
        sample.refuse_surplus_columns()
        rows, gram = sample.rows, None
        if sample.cached_gram:
            # Its last column is the response.
            rows, gram = rows.rebase(Basis.shifted(sample.cached_gram.shift[:-1])), sample.cached_gram.gram[:-1, :-1]
        else:
            rows = rows.under(rows.info)
        conditioned = condition(rows, sample.precision, known=gram)
        basis = conditioned.basis(rows.width)
        sizes = conditioned.norms[conditioned.kept.argsort()] / np.sqrt(sample.total_weight)
        units = np.where(rows.info.indicators[basis.kept], 1.0, 1 / sizes)
        rows = rows.rebase(basis)
        return cls(rows, _pilot(rows), units, conditioned.gram.diagonal())

    def in_blocks_of(self, most_rows: int) -> "ConditionedDesign":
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
    ) -> OptimizeResult:
        """`newton` from a start that is in range. `expected` gives the curvature where the observed is not definite."""

        whole, fallback = (
            SummedCriterion(self.rows, predictor, objective),
            expected and SummedCriterion(self.rows, predictor, expected),
        )
        if self.pilot:
            criterion = _penalised(SummedCriterion(self.pilot, predictor, objective), start, units, self.pilot.size)
            rough = newton(criterion, start, units, steps=20, shortest=1e-3, tolerance=3e-3)
            if rough.bread is not None:
                guide = rough.bread * (self.pilot.size / self.rows.size)
                result = newton(whole, rough.theta + rough.step, units, guide=guide, fallback=fallback, **limits)
                # A row that the pilot missed can make its estimates a far worse place to set out from.
                if result.bread is not None or result.value > whole(start, False).value:
                    return result
        return newton(whole, start, units, fallback=fallback, **limits)


def _pilot(rows: Rows) -> Rows | None:
    count = _PILOT_ROWS + _PILOT_ROWS_A_COLUMN * rows.width
    count = max(count, min(rows.size // _PILOT_SHARE, _PILOT_ENTRIES // max(rows.width, 1)))
    return rows.thin(count) if rows.size > 3 * count else None


def _penalised(criterion: Criterion, start: Array, units: Array, rows: int) -> Criterion:
    """A surface pulled towards the start by about one row's worth, since a pilot may miss a level or be separated."""
    first = criterion(start, True)
    assert first.curvature is not None
    pull = np.abs(first.curvature.diagonal() * units**2).max(initial=0.0) / rows / units**2

    def tethered(theta: Array, curved: bool) -> Evaluation:
        value, gradient, curvature = first if theta is start else criterion(theta, True)
        away = theta - start
        return Evaluation(value - pull @ away**2 / 2, gradient - pull * away, curvature + np.diag(pull))

    return tethered
