"""A sample in the order of its break variable, and the breaks that fit it best."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.data.parts import InMemory
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import DesignInfo
from glmkit.design.rows import Rows
from glmkit.errors import DataError, GlmkitError, counted
from glmkit.estimators.piecewise.plan import PURPOSE, Plan
from glmkit.estimators.piecewise.transform import TransformedHinges, transformed
from glmkit.solvers.breaks.algebra import inner
from glmkit.solvers.breaks.axis import Axis, Breaks, Search
from glmkit.solvers.breaks.curves import Curves
from glmkit.solvers.breaks.jumps import Jumps
from glmkit.solvers.breaks.knots import Hinges


@dataclass(frozen=True)
class Ordered:
    """The rows with a positive weight, sorted. `order` is their place among the rows of the fit."""

    rows: Rows
    order: Positions
    counts_weights: bool
    _made: dict[DesignInfo, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Rows, counts_weights: bool) -> "Ordered":
        part = rows.parts.only(PURPOSE)
        order = part.auxiliary["by"][part.positions].argsort()
        if "weights" in part.auxiliary:
            order = order[part.auxiliary["weights"][part.positions[order]] > 0]
        return cls(rows, order, counts_weights)

    def side(self, role: str) -> Array:
        part = self.rows.parts.only(PURPOSE)
        values = {**part.auxiliary, **part.labels}[role].take(
            self.order if part.used is None else part.used[self.order]
        )
        return values if role in part.labels else values.astype(float, copy=False)

    def columns(self, info: DesignInfo) -> Array:
        """The design of a layout. Each is made once, so segments with the same curve get the same array."""
        if info not in self._made:
            rows = Rows(self.rows.parts, info, Basis.unshifted(info.width), self.rows.size)
            self._made[info] = rows.collect(Block.matrix, PURPOSE).take(self.order, axis=1)
        return self._made[info]

    def along(self, plan: Plan) -> Array:
        """The rising variable in which a broken line is straight between its knots."""
        values = transformed(plan, self.x)
        return values if values[-1] >= values[0] else -values

    def stretch(self, rows: slice) -> Rows:
        """Some consecutive rows in this order."""
        part = self.rows.parts.only(PURPOSE).compact(self.order[rows])
        return replace(self.rows, parts=InMemory(part), size=part.size)

    @cached_property
    def x(self) -> Array:
        return self.side("by")

    @cached_property
    def y(self) -> Array:
        return self.side("y")

    @cached_property
    def weights(self) -> Array | None:
        return self.side("weights") if "weights" in self.rows.parts.only(PURPOSE).auxiliary else None

    @property
    def total_squares(self) -> float:
        """The sum of squares of the response about its mean."""
        centred = self.y - np.average(self.y, weights=self.weights)
        return float(inner(centred, centred if self.weights is None else centred * self.weights))

    @cached_property
    def axis(self) -> Axis:
        return Axis.of(self.x, self.weights if self.counts_weights else None)


def search_of(ordered: Ordered, plan: Plan, count: int, min_size: int) -> Search:
    """The search for up to `count` breaks."""
    if plan.nonlinear:
        return curves_of(ordered, plan, min_size)
    common = ordered.columns(plan.common)
    if plan.bending:
        axis, x = admissible(ordered, plan, min_size), ordered.along(plan)
        if plan.transform is None:
            return Hinges.of(axis, x, common, ordered.y, ordered.weights)
        searched = replace(axis, values=x[axis.edges[:-1]])
        return TransformedHinges(axis, Hinges.of(searched, x, common, ordered.y, ordered.weights), plan)
    width = plan.coefficients + 1
    if len(plan.curves) * width * (width / 2 + len(common)) * ordered.axis.end > limits.RUNNING_SUMS:
        raise DataError(
            f"A search over {ordered.axis.end:,} values with {width - 1:,} coefficients to a segment is past the limit "
            "on memory. Name the terms that do not break in common=, or round the variable in by=."
        )
    curves = [ordered.columns(plan.curve(segment)) for segment in range(count + 1)]
    return Jumps.of(admissible(ordered, plan, min_size), curves, common, ordered.y, ordered.weights)


def curves_of(ordered: Ordered, plan: Plan, min_size: int) -> Curves:
    """The search over nonlinear curves."""
    return Curves(admissible(ordered, plan, min_size), ordered.stretch, plan.nonlinear)


def admissible(ordered: Ordered, plan: Plan, min_size: int) -> Axis:
    """The axis on which a segment needs as many distinct values as it has columns that vary with them alone."""
    axis = ordered.axis
    if plan.bending or plan.nonlinear:
        return replace(axis, min_size=min_size, min_values=plan.coefficients)
    ties = np.flatnonzero(np.diff(ordered.x) == 0)
    columns = (ordered.columns(curve) for curve in plan.curves)
    needed = max(int((own[:, ties] == own[:, ties + 1]).all(axis=1).sum()) for own in columns)
    return replace(axis, min_size=min_size, min_values=max(needed, 1))


def given_breaks(ordered: Ordered, plan: Plan, points: Array) -> Breaks:
    """The breaks at these points."""
    cuts = ordered.axis.values.searchsorted(points, "right")
    return curves_of(ordered, plan, 1).at(cuts)._replace(points=points) if plan.nonlinear else Breaks(cuts, points)


def refuse_thin_segments(axis: Axis, points: Array, continuous: bool, by: str) -> None:
    """Raise if known points leave a segment too little. A line is held at its knots, so one value is enough there."""
    bounds = axis.bounded(axis.values.searchsorted(points, "right"))
    if continuous:
        axis, bounds[1] = replace(axis, min_values=1), bounds[1] * (points[0] > axis.values[0])
    if not (enough := axis.spans(bounds[:-1], bounds[1:])).all():
        at = enough.argmin()
        raise DataError(
            f"at= leaves segment {at + 1} too few rows or distinct values of {by}: it has "
            f"{counted(np.diff(axis.sizes[bounds])[at], 'row')} at {counted(np.diff(bounds)[at], 'value')}, and needs "
            f"{max(axis.min_size, axis.min_values)} at {axis.min_values}. Move the point further inside the data."
        )


def least_rows(min_size: Any, coefficients: int, nobs: int, choosing: bool) -> int:
    """The rows that a segment needs, from the option or by default."""
    if min_size is None:
        # A count that is being chosen needs more protection from a few stray rows.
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


def refuse_crowding(axis: Axis, plan: Plan, count: int, by: str) -> None:
    """Raise unless there is room for so many breaks."""
    if (room := len(axis.packed(count))) < count:
        is_enough = len(replace(axis, min_size=plan.coefficients).packed(count)) == count
        remedy = f"Use min_size={plan.coefficients}" if is_enough else "Use fewer terms"
        raise DataError(
            f"Too few rows or distinct values for {counted(count, 'break')}: {counted(axis.sizes[-1], 'row')} at "
            f"{counted(axis.end, 'distinct value')} of {by} leave room for {room}, since a segment needs "
            f"{counted(axis.min_size, 'row')} and {counted(axis.min_values, 'value')}. "
            f"{remedy}, or breaks={room}."
        )
