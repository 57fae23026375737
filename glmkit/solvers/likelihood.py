"""Maximises a likelihood over a design. On large data, a fit to a few of the rows gives a start near the optimum."""

from dataclasses import dataclass, replace

import numpy as np

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.solvers.conditioning import condition
from glmkit.solvers.contract import Objective, Predictor
from glmkit.solvers.newton import Criterion, Evaluation, OptimizeResult, SummedCriterion, quick_newton

# The pilot has this many rows, and this many more for each column. It saves time if the whole is three times its size.
_PILOT_ROWS, _PILOT_ROWS_A_COLUMN = 8000, 60
# Of larger data it takes one row in 20, which saves a pass, but no more numbers than are quick to fetch from workers.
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
    mean_weight: float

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
        return cls(rows, _pilot(rows), units, conditioned.gram.diagonal(), sample.total_weight / rows.size)

    def in_blocks_of(self, most_rows: int) -> "ConditionedDesign":
        pilot = self.pilot and replace(self.pilot, most_rows=most_rows)
        return replace(self, rows=replace(self.rows, most_rows=most_rows), pilot=pilot)

    def on(self, rows: Rows) -> "ConditionedDesign":
        """The same basis for some of the rows, or for other weights."""
        return replace(self, rows=rows, pilot=None)

    def first_attempt(
        self, predictor: Predictor, objective: Objective, start: Array, units: Array, expected: Objective | None = None
    ) -> OptimizeResult:
        """`quick_newton` from a start that is in range. `expected` gives the curvature that it falls back on."""
        whole = SummedCriterion(self.rows, predictor, objective)
        fallback = expected and replace(whole, objective=expected)
        if self.pilot:
            pilot = replace(whole, rows=self.pilot)
            # The pilot may miss a level or be separated, so it gets a ridge with the information of about one row.
            curvature = pilot(start, True).curvature
            assert curvature is not None
            ridge = np.abs(curvature.diagonal() * units**2).max(initial=0.0) / self.pilot.size / units**2
            rough = quick_newton(with_ridge(pilot, start, ridge), start, units, steps=20, tolerance=3e-3)
            if rough.bread is not None:
                bread = rough.bread * (self.pilot.size / self.rows.size)
                result = quick_newton(whole, rough.theta + rough.step, units, rough_bread=bread, fallback=fallback)
                # A row that the pilot missed can make its estimates a far worse start.
                if result.bread is not None or result.value > whole(start, False).value:
                    return result
        return quick_newton(whole, start, units, fallback=fallback)

    def is_regular(self, result: OptimizeResult, units: Array) -> bool:
        """Whether the result is a strict maximum. Under separation the steps vanish too, but the variances are huge."""
        return result.bread is not None and bool((result.bread.diagonal() * self.mean_weight < 1e7 * units**2).all())


def _pilot(rows: Rows) -> Rows | None:
    count = _PILOT_ROWS + _PILOT_ROWS_A_COLUMN * rows.width
    count = max(count, min(rows.size // _PILOT_SHARE, _PILOT_ENTRIES // max(rows.width, 1)))
    return rows.thin(count) if rows.size > 3 * count else None


def with_ridge(criterion: Criterion, centre: Array, ridge: Array) -> Criterion:
    """The criterion less a quadratic penalty on each parameter's distance from the centre."""
    diagonal = np.diag(ridge)

    def penalised(theta: Array, curved: bool) -> Evaluation:
        value, gradient, curvature = criterion(theta, True)
        distance = theta - centre
        return Evaluation(value - ridge @ distance**2 / 2, gradient - ridge * distance, curvature + diagonal)

    return penalised
