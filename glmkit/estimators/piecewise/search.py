"""A sample in the order of its break variable, and the breaks that fit it best."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import cycle, islice
from numbers import Real

import numpy as np

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.data.parts import InMemory
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import DesignInfo
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, counted
from glmkit.estimators.piecewise.deviance import deviance_of
from glmkit.estimators.piecewise.meeting import linear_piece, nonlinear_piece
from glmkit.estimators.piecewise.plan import PURPOSE, Plan
from glmkit.estimators.piecewise.transform import TransformedHinges
from glmkit.families.distributions import Likelihood
from glmkit.solvers.breaks.algebra import inner, orthonormal
from glmkit.solvers.breaks.axis import Axis, Breaks, Search
from glmkit.solvers.breaks.curves import Curves
from glmkit.solvers.breaks.deviance import Deviance
from glmkit.solvers.breaks.joins import Joins
from glmkit.solvers.breaks.jumps import Jumps
from glmkit.solvers.breaks.knots import Hinges
from glmkit.solvers.breaks.likelihood_jumps import LikelihoodJumps
from glmkit.solvers.breaks.likelihood_knots import LikelihoodKnots

DRAWS = "draws"
"""The auxiliary column that says how often a resample holds each row."""


@dataclass(frozen=True)
class SortedSample:
    """The rows with a positive weight, sorted. `order` is their place among the rows of the `sample`."""

    sample: Sample
    plan: Plan
    likelihood: Likelihood | None = None  # in place of least squares
    _designs: dict[DesignInfo, Array] = field(default_factory=dict, init=False)

    @cached_property
    def order(self) -> Positions:
        part = self.sample.rows.parts.only(PURPOSE)
        order = part.auxiliary["by"][part.positions].argsort()
        return order[part.auxiliary["weights"][part.positions[order]] > 0] if "weights" in part.auxiliary else order

    def auxiliary(self, role: str) -> Array:
        part = self.sample.rows.parts.only(PURPOSE)
        positions = self.order if part.used is None else part.used[self.order]
        values = {**part.auxiliary, **part.labels}[role].take(positions)
        return values if role in part.labels else values.astype(float, copy=False)

    def columns(self, info: DesignInfo) -> Array:
        """A design matrix. Each is made once, so segments with the same curve get the same array."""
        if info not in self._designs:
            rows = Rows(self.sample.rows.parts, info, Basis.unshifted(info.width), self.sample.rows.size)
            self._designs[info] = rows.collect(Block.matrix, PURPOSE).take(self.order, axis=1)
        return self._designs[info]

    def stretch(self, rows: Rows, span: slice) -> Rows:
        """Some of these rows, which are consecutive once sorted."""
        part = rows.parts.only(PURPOSE).compact(self.order[span])
        return replace(rows, parts=InMemory(part), size=part.size)

    @property
    def by(self) -> str:
        return self.sample.design.auxiliary["by"].name

    @cached_property
    def x(self) -> Array:
        return self.auxiliary("by")

    @cached_property
    def bending_x(self) -> Array:
        """The rising variable in which a broken line is straight between its knots."""
        values = self.plan.transformed(self.x)
        return values if values[-1] >= values[0] else -values

    @cached_property
    def y(self) -> Array:
        return self.auxiliary("y")

    @cached_property
    def weights(self) -> Array | None:
        return self.auxiliary("weights") if "weights" in self.sample.rows.parts.only(PURPOSE).auxiliary else None

    @property
    def total_squares(self) -> float:
        """The sum of squares of the response about its mean."""
        centred = self.y - np.average(self.y, weights=self.weights)
        return float(inner(centred, centred if self.weights is None else centred * self.weights))

    @cached_property
    def axis(self) -> Axis:
        if DRAWS in self.sample.rows.parts.only(PURPOSE).auxiliary:
            return Axis.of(self.x, self.auxiliary(DRAWS))
        return Axis.of(self.x, self.weights if self.sample.counts_weights else None)

    @cached_property
    def deviance(self) -> Deviance:
        return deviance_of(self.sample, self.likelihood, self.auxiliary)

    def admissible(self, min_size: int) -> Axis:
        """The axis on which a segment needs as many distinct values as it has columns that vary with them alone."""
        if self.plan.bending or self.plan.nonlinear:
            return replace(self.axis, min_size=min_size, min_values=self.plan.coefficients)
        ties = np.flatnonzero(np.diff(self.x) == 0)
        needed = max(
            (own[:, ties] == own[:, ties + 1]).all(axis=1).sum() for own in map(self.columns, self.plan.curves)
        )
        return replace(self.axis, min_size=min_size, min_values=max(int(needed), 1))

    def breaks_at(self, points: Array) -> Breaks:
        cuts = self.axis.cuts_at(points)
        if self.plan.joined and self.plan.nonlinear and len(points):
            return self._joins(self.admissible(1), len(points)).at(points)
        return Breaks(cuts, points, self._curves(self.admissible(1)).at(cuts).theta if self.plan.nonlinear else None)

    def search(self, count: int, min_size: int) -> Search:
        """The search for up to `count` breaks."""
        plan, axis = self.plan, self.admissible(min_size)
        if plan.joined:
            return self._joins(axis, count)
        if plan.nonlinear:
            return self._curves(axis)
        if plan.bending:
            knots = self._knots(axis)
            return knots if plan.transform is None else TransformedHinges(axis, knots, plan)
        width = plan.coefficients + 1
        sums = len(plan.curves) * width * (width / 2 + plan.common.width)
        if self.likelihood:
            sums = 3 * ((count + 1) * width + plan.common.width) ** 2
        if sums * self.axis.end > limits.RUNNING_SUMS:
            raise DataError(
                f"A search over {self.axis.end:,} values with {width - 1:,} coefficients to a segment is past the "
                "limit on memory. Name the terms that do not break in common=, or round the variable in by=."
            )
        curves = [self.columns(plan.curve(segment)) for segment in range(count + 1)]
        common = self.columns(plan.common)

        def least_squares(axis: Axis, y: Array, weights: Array | None) -> Search:
            return Jumps.of(axis, curves, common, y, weights)

        if not self.likelihood:
            return least_squares(axis, self.y, self.weights)
        bases = {id(own): orthonormal(own) for own in curves}
        own = [bases[id(each)] for each in curves]
        return LikelihoodJumps(axis, self.x, self.deviance, least_squares, own, self._common_basis)

    def hinges(self, axis: Axis, y: Array, weights: Array | None) -> Hinges:
        """The least squares search for knots in the bending column."""
        return Hinges.of(self._bending_axis(axis), self.bending_x, self.columns(self.plan.common), y, weights)

    def _bending_axis(self, axis: Axis) -> Axis:
        return axis if self.plan.transform is None else replace(axis, values=self.bending_x[axis.edges[:-1]])

    def _knots(self, axis: Axis) -> Search:
        if not self.likelihood:
            return self.hinges(axis, self.y, self.weights)
        return LikelihoodKnots(self._bending_axis(axis), self.bending_x, self.deviance, self.hinges, self._common_basis)

    @cached_property
    def _common_basis(self) -> Array:
        """The common columns, less any constant that the segments' own curves have."""
        common = self.columns(self.plan.common)
        if len(common) and all(curve.has_intercept for curve in self.plan.curves):
            return orthonormal(np.vstack([np.ones(len(self.x)), common]))[1:]
        return orthonormal(common)

    def _joins(self, axis: Axis, count: int) -> Joins:
        plan, design = self.plan, self.sample.design
        if plan.nonlinear:
            own = islice(cycle(plan.nonlinear), count + 1)
            pieces = [nonlinear_piece(design, each.curve, each.bounds, self.auxiliary) for each in own]
            curves = self._curves(axis)
            return Joins(
                axis, pieces, self._common_basis, self.deviance, lambda cuts: np.asarray(curves.at(cuts).theta)
            )
        pieces = [linear_piece(design, plan.curve(at), self.columns(plan.curve(at))) for at in range(count + 1)]
        level = np.full(len(self.x), self.deviance.level)
        columns = [piece.in_rows(np.zeros(len(piece.bounds.lower)), slice(None))[1] for piece in pieces]
        flat = np.concatenate([own @ level for own in (*columns, self._common_basis)])
        return Joins(axis, pieces, self._common_basis, self.deviance, lambda cuts: flat)

    def _curves(self, axis: Axis) -> Curves:
        return Curves(axis, partial(self.stretch, self.sample.rows), self.plan.nonlinear)

    def refuse_small_segments(self, points: Array, min_size: int) -> None:
        """Raise if known points leave a segment too little."""
        axis = self.admissible(min_size)
        bounds = axis.bounded(axis.cuts_at(points))
        if self.plan.bending:
            # The knot fixes one end of a line, so one value is enough, unless it is the knot itself.
            axis = replace(axis, min_values=1)
            bounds[1] = bounds[1] if points[0] > axis.values[0] else 0
        if not (enough := axis.spans(bounds[:-1], bounds[1:])).all():
            at = enough.argmin()
            raise DataError(
                f"at= leaves segment {at + 1} too few rows or distinct values of {self.by}: it has "
                f"{counted(np.diff(axis.sizes[bounds])[at], 'row')} at {counted(np.diff(bounds)[at], 'value')}, and "
                f"needs {max(axis.min_size, axis.min_values)} at {axis.min_values}. "
                "Move the point further inside the data."
            )

    def refuse_too_many(self, count: int, axis: Axis) -> None:
        """Raise unless the axis can hold so many breaks."""
        if (most := len(axis.packed(count))) < count:
            is_enough = len(replace(axis, min_size=self.plan.coefficients).packed(count)) == count
            remedy = f"Use min_size={self.plan.coefficients}" if is_enough else "Use fewer terms"
            raise DataError(
                f"Too few rows or distinct values for {counted(count, 'break')}: {counted(axis.sizes[-1], 'row')} at "
                f"{counted(axis.end, 'distinct value')} of {self.by} leave room for {most}, since a segment needs "
                f"{counted(axis.min_size, 'row')} and {counted(axis.min_values, 'value')}. {remedy}, or breaks={most}."
            )


def least_rows(min_size: object, coefficients: int, nobs: int, choosing: bool) -> int:
    """The rows that a segment needs, from the option or by default."""
    if min_size is None:
        # A count that is being chosen needs more protection from a few outliers.
        share, cap = (0.1, 30) if choosing else (0.05, 20)
        return max(coefficients + 1, min(math.ceil(share * nobs), cap))
    size = float(min_size) if isinstance(min_size, Real) and not isinstance(min_size, bool) else math.nan
    if not (size > 0 and (size < 1 or size.is_integer())):
        raise GlmkitError(f"min_size must be a number of rows, or a fraction of them below 1, not {min_size!r}.")
    rows = int(size) if size >= 1 else max(int(size * nobs + 1e-9), coefficients)
    if rows < coefficients:
        raise GlmkitError(
            f"min_size={min_size} is too few rows for a segment's {coefficients} coefficients. "
            f"Use min_size={coefficients} or more."
        )
    return rows
