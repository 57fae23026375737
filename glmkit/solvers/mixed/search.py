"""Minimises a mixed model's deviance by Newton's method, and measures its curvature at the minimum."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.errors import ConvergenceError
from glmkit.solvers.mixed.criterion import Criterion, Iterate, Root

_MOST_STEPS, _MOST_APPROXIMATE_STEPS, _MOST_HALVINGS = 300, 25, 30
_LONGEST_STEP, _DIFFERENCE = 2.0, 1e-4
# The search ends when a step would lower the deviance by less than this. Approximate steps are cheap, and go further.
_CONVERGED, _APPROXIMATELY_CONVERGED = 1e-11, 1e-13
# A direction with less curvature than this is not identified.
_FLAT = 1e-6
# An eigenvalue of a root is 0 below this share of the noise.
_ZERO = 1e-4
# The fit is exact if it leaves less than this share of what least squares leaves.
_EXACT = 1e-13
# With fewer levels than this for each of its parameters, a grouping may give the deviance several minima.
_FEW_LEVELS = 10
# That is looked into only if the model is quick to fit again.
_FEW_EFFECTS = 2_000
_COLLINEAR = 3.0


class ExactFitError(ConvergenceError):
    """The likelihood rises without end as the residual variance falls to 0."""


class Neighbour(NamedTuple):
    """What is kept of a point that is a small step away."""

    roots: Sequence[Root]
    scale: float
    theta: Array
    bread: Array


class Minimum(NamedTuple):
    """The `hessian` is in the parameters of which `neighbours` holds a step up and a step down."""

    point: Iterate
    hessian: Array
    neighbours: list[tuple[Neighbour, Neighbour]]

    @property
    def is_singular(self) -> bool:
        return not all(root.values.all() for root in self.point.roots)

    @property
    def is_identified(self) -> bool:
        return bool(np.linalg.eigvalsh(self.hessian)[0] > _FLAT)

    def slopes(self, values: Sequence[tuple[Array, Array]], in_log_scale: Array) -> Array:
        """The derivatives of something, from its values at `neighbours` and its slope in the log residual variance.

        They are in uncorrelated parameters that have a variance of 1. The last is the residual variance's own error.
        """
        curvatures, axes = np.linalg.eigh(self.hessian)
        kept = curvatures > _FLAT
        differences = np.array([(up - down) / (2 * _DIFFERENCE) for up, down in values])
        slopes = np.tensordot((axes[:, kept] * np.sqrt(2 / curvatures[kept])).T, differences, 1)
        return np.concatenate([slopes, [in_log_scale * math.sqrt(2 / self.point.criterion.df)]])


def minimise(criterion: Criterion) -> Minimum:
    """The lowest minimum that is found, from as many starts as there is reason to try."""
    best = descend(criterion, _first_guess(criterion))
    for start in _other_starts(best):
        with suppress(ConvergenceError, np.linalg.LinAlgError):
            other = descend(criterion, start, best)
            best = other if other.point.deviance < best.point.deviance - _rounding(best.point) else best
    return best


def _other_starts(minimum: Minimum) -> list[list[Root]]:
    """Points in the interior, if the minimum is on the boundary or few levels decide it: far out, and close to 0.

    Uncorrelated effects of nearly collinear columns, such as 1 and a year, may also have a minimum much further out.
    """
    criterion = minimum.point.criterion
    products = criterion.data.products
    has_few_levels = products.edges[-1] < _FEW_EFFECTS and any(
        products.own[grouping].shape[-1] < _FEW_LEVELS * math.comb(loadings.shape[1] + 1, 2)
        for grouping, loadings in criterion.sets
    )
    largest = max(1.0, *(root.values.max() for root in minimum.point.roots), *criterion.noises)
    sizes = [3 * largest, 0.1 * min(criterion.noises)] if minimum.is_singular or has_few_levels else []
    if criterion.collinearity > _COLLINEAR:
        sizes.append(largest * criterion.collinearity)
    return list(map(criterion.multiple, sizes))


def _first_guess(criterion: Criterion) -> list[Root]:
    """From roots of 1, one step of the iteration that matches the observed squares of the scores to the expected."""
    roots = []
    for (expected, observed), noise in zip(
        Iterate(criterion, criterion.multiple(1.0)).moments, criterion.noises, strict=True
    ):
        ratios = observed.diagonal() / np.maximum(expected.diagonal(), _FLAT)
        roots.append(Root.diagonal(np.maximum(np.sqrt(ratios), noise / 3)))
    return roots


def descend(criterion: Criterion, start: Sequence[Root], known: Minimum | None = None) -> Minimum:
    """The minimum below a start, or the `known` one as soon as the search is seen to be ending there.

    The average information serves as the Hessian while that works well. The true Hessian always decides the end.
    """
    point, is_exact, last_gain = Iterate(criterion, start), False, math.inf
    for count in range(_MOST_STEPS):
        if point.scale * criterion.df < _EXACT * criterion.data.products.gram[-1, -1]:
            raise ExactFitError
        minimum = _with_curvature(point) if is_exact else Minimum(point, point.average_information(), [])
        step, gain = _newton_step(minimum.hessian, point.gradient, is_exact)
        if known and gain < 1e-3 and abs(point.deviance - gain - known.point.deviance) < gain + _rounding(point):
            return known
        tolerance = _CONVERGED if is_exact else _APPROXIMATELY_CONVERGED
        is_done = gain < tolerance or (gain < _rounding(point) and gain > last_gain / 2)
        lower = None if is_done else _line_search(point, step)
        if lower is None and is_exact:
            if gain > 1e-3 + _rounding(point):
                break
            return minimum._replace(point=_finished(point, step))
        is_slow = count >= _MOST_APPROXIMATE_STEPS or last_gain / 3 < gain < 1e-2
        last_gain = gain if is_exact or not (lower is None or is_slow) else math.inf
        is_exact = is_exact or lower is None or is_slow
        point = lower or point
    raise ConvergenceError(
        "The variances of the random effects did not converge. Use fewer random effects, or || for uncorrelated ones."
    )


def _rounding(point: Iterate) -> float:
    """A bound on the rounding error in the deviance, which grows with the share that the effects explain."""
    return 1e-10 + 1e-14 * (abs(point.deviance) + float(point.criterion.data.products.gram[-1, -1]) / point.scale)


def _newton_step(hessian: Array, gradient: Array, is_exact: bool) -> tuple[Array, float]:
    """A step downhill whatever the signs of the curvature, and the fall in deviance that it promises."""
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = axes.T @ gradient
    lengths = -slopes / np.maximum(np.abs(curvatures), _FLAT)
    if is_exact and curvatures[0] < -100 * _FLAT and abs(lengths[0]) < 0.1:
        # At a variance of 0 the gradient is always 0, and only the curvature shows that the interior is better.
        lengths[0] = math.copysign(0.1, lengths[0])
    gain = -(slopes @ lengths + np.minimum(curvatures, 0.0) @ lengths**2) / 2
    return axes @ lengths.clip(-_LONGEST_STEP, _LONGEST_STEP), float(gain)


def _line_search(point: Iterate, step: Array) -> Iterate | None:
    for halvings in range(_MOST_HALVINGS):
        with suppress(np.linalg.LinAlgError):
            trial = Iterate(point.criterion, point.moved(step / 2**halvings))
            if trial.deviance < point.deviance + (0.0 if halvings else _rounding(point)):
                return trial
    return None


def _with_curvature(point: Iterate) -> Minimum:
    """The Hessian, by central differences of the gradient."""

    def visit(step: Array) -> tuple[Array, Neighbour]:
        other = Iterate(point.criterion, point.moved(step))
        return point.gradient_at(other, step), Neighbour(other.roots, other.scale, other.theta, other.bread)

    visits = [(visit(step), visit(-step)) for step in _DIFFERENCE * np.eye(len(point.directions))]
    hessian = np.array([up[0] - down[0] for up, down in visits]) / (2 * _DIFFERENCE)
    return Minimum(point, (hessian + hessian.T) / 2, [(up[1], down[1]) for up, down in visits])


def _finished(point: Iterate, step: Array) -> Iterate:
    """The point after a last small step, with exact zeros where it is on the boundary."""
    roots = [
        root._replace(values=np.where(root.values < _ZERO * noise, 0.0, root.values))
        for root, noise in zip(point.moved(step), point.criterion.noises, strict=True)
    ]
    last = Iterate(point.criterion, roots)
    return last if last.deviance <= point.deviance + 10 * _rounding(point) else point
