"""A curve whose parameters vary by group, and the descent of its sum of squares.

A row has a slope in one value of each parameter, so J'J is sparse, and a step costs time in proportion to the groups.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from glmkit.arrays import Array, Mask, Matrix, Positions, matrix_of
from glmkit.design.blocks import Block, Coded
from glmkit.design.rows import Rows
from glmkit.formula.derivatives import KINKS
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import SumOfSquares

_EPSILON = float(np.finfo(float).eps)
_ACCEPTED_OFFSET = 1e-5
_LEAST_DAMPING, _MOST_DAMPING = 1e-14, 1e10
# A variance that is inflated by more than this has too few correct digits, when it comes from cross products.
_MOST_INFLATION = 1e11
_MOST_KINK_ROUNDS = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class VaryingCurve(Curve):
    """For each of the `names`, the role of its groups ("" if it is shared), and each group's position in theta."""

    roles: tuple[str, ...]
    positions: tuple[Positions, ...]

    @cached_property
    def plain(self) -> Curve:
        """The curve of any one group."""
        return Curve(self.tree, self.names, self.logged)

    @cached_property
    def owners(self) -> Positions:
        """Which of the `names` each entry of theta is a value of."""
        return np.repeat(np.arange(len(self.names)), [len(each) for each in self.positions])

    @cached_property
    def _coding(self) -> Matrix:
        """Takes a block's columns, which have the shared parameters first, to the order of theta."""
        order = np.argsort([bool(role) for role in self.roles], kind="stable")
        columns = np.concatenate([self.positions[j] for j in order])
        return matrix_of((len(columns),) * 2, np.arange(len(columns)), columns, np.ones(len(columns)))

    def places(self, codes: Mapping[str, Array], size: int) -> Positions:
        """The position in theta of each parameter in each row, with shape (names, rows)."""
        pairs = zip(self.roles, self.positions, strict=True)
        return np.array([own[codes[role]] if role else own.repeat(size) for role, own in pairs])

    def distinct_places(self, rows: Rows) -> Positions:
        """The `places` of each curve that some rows have."""

        def distinct(*several: Positions) -> Positions:
            places = np.hstack(several)
            places = places[:, np.lexsort(places)]
            return np.asarray(places[:, np.append(True, np.diff(places).any(axis=0))])

        return np.asarray(rows.reduce(lambda block: distinct(self.places(block.auxiliary, block.size)), distinct))

    @np.errstate(all="ignore")
    def in_rows(self, theta: Array, block: Block) -> tuple[Array, Array, Positions]:
        """The predictor, its slope in each of the `names`, and their `places`."""
        places = self.places(block.auxiliary, block.size)
        eta, slopes = np.empty(block.size), np.zeros(places.shape)
        if self.exact:
            eta[:] = self.differentiate(theta[places], block, slopes)
            return eta, slopes, places
        # A function that is not traced takes its parameters as plain numbers.
        order = np.lexsort(places)
        for rows in np.split(order, np.flatnonzero(np.diff(places[:, order]).any(axis=0)) + 1) if block.size else ():
            own = Block(np.empty((0, len(rows))), auxiliary={role: block.auxiliary[role][rows] for role in self.inputs})
            eta[rows], jacobian = self.plain.linearise(own, theta[places[:, rows[0]]])
            slopes[:, rows] = jacobian.dense
        return eta, slopes, places

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Block]:
        eta, slopes, _ = self.in_rows(theta, block)
        eta[np.isinf(eta)] = np.nan
        codes = {role: block.auxiliary[role].astype(np.intp) for role in self.roles if role}
        parameters = zip(self.roles, self.positions, slopes, strict=True)
        coded = tuple(Coded(codes[role], len(own), slope) for role, own, slope in parameters if role)
        return eta, Block(slopes[[not role for role in self.roles]], coded, self._coding)

    def term_sizes(self, block: Block, params: Array) -> Array:
        eta, slopes, places = self.in_rows(params, block)
        return np.asarray(self.mean(eta, block)[1] * np.abs(params[places] * slopes).sum(axis=0))


@dataclass(frozen=True)
class SparseIterate:
    """Parameters, with the sum of squares, J'We and the sparse J'WJ there."""

    theta: Array
    ssr: float
    score: Array
    gram: Matrix
    converged: bool = False

    @cached_property
    def norms(self) -> Array:
        return np.asarray(np.sqrt(self.gram.diagonal()))

    @cached_property
    def length(self) -> float:
        return math.sqrt(self.ssr) if math.isfinite(self.ssr + self.norms.sum()) else math.inf

    @cached_property
    def rounding(self) -> float:
        """The length by which rounding alone can move the residuals."""
        return _EPSILON * (float(np.linalg.norm(self.norms * self.theta)) + self.length)

    def solved(self, right: Array, inverse_scale: Array, damping: float) -> Array:
        """The solution of the damped normal equations. A parameter whose `inverse_scale` is 0 does not move."""
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        size, gram = len(self.theta), self.gram
        rows, columns = gram.indices, np.repeat(np.arange(size), np.diff(gram.indptr))
        entries = gram.data * inverse_scale[rows] * inverse_scale[columns] + damping * (rows == columns)
        # The matrix is positive definite, so it needs no pivots, which would fill it in.
        factor = splu(csc_array((entries, rows, gram.indptr), (size, size)), diag_pivot_thresh=0.0)
        return np.asarray((factor.solve((right.T * inverse_scale).T).T * inverse_scale).T)

    @cached_property
    def bread(self) -> Array:
        """The inverse of J'WJ. The damping keeps a singular matrix from failing, and one refinement removes it."""
        inverse_scale, size = 1 / np.maximum(self.norms, 1e-140), len(self.theta)
        inverse = self.solved(np.eye(size), inverse_scale, _LEAST_DAMPING)
        if (inverse.diagonal() * self.norms**2).max() > 1e3:
            inverse += self.solved(np.eye(size) - self.gram @ inverse, inverse_scale, _LEAST_DAMPING)
        return np.asarray((inverse + inverse.T) / 2)

    @property
    def unidentified(self) -> Mask:
        """The parameters that can move, alone or together, with next to no effect on the curve."""
        inflation = self.bread.diagonal() * self.norms**2
        is_in_range = (self.norms > 1e-140) & (self.norms < 1e140)
        return np.asarray(~((inflation > 0) & (inflation < _MOST_INFLATION) & is_in_range))


@dataclass(frozen=True)
class VaryingSquares:
    """The sum of squares of a varying curve over some rows, whose "y" is on the scale of the predictor."""

    rows: Rows
    curve: VaryingCurve
    bounds: Bounds

    @classmethod
    def of(cls, rows: Rows, curve: VaryingCurve, bounds: Bounds) -> "VaryingSquares":
        """The criterion over rows that hold the response as it was observed."""
        return cls(SumOfSquares.of(rows, curve, bounds).rows, curve, bounds)

    def at(self, theta: Array) -> SparseIterate:
        """The nearest point within the bounds, at the cost of one pass over the rows."""
        theta = self.bounds.clip(theta)
        ssr, score, gram = self.rows.reduce(partial(_normal_equations, self.curve, theta))
        return SparseIterate(theta, ssr, score, _with_whole_diagonal(gram).sorted_indices())

    @np.errstate(all="ignore")
    def descend(self, theta: Array, tolerance: float = 1e-10, most: int = 300) -> SparseIterate:
        """Levenberg and Marquardt's steps, until a full one would explain only `tolerance` of the residuals."""
        point, damping, growth = self.at(theta), 1e-6, 4.0
        if math.isinf(point.length):
            return point
        scale = np.maximum(point.norms, 1e-140)
        for _ in range(most):
            step = point.solved(point.score, self._is_free(point) / scale, damping)
            expected, noise = float(step @ point.score), 8 * point.rounding * point.length
            goal = tolerance * point.length + point.rounding
            if damping > _MOST_DAMPING or (expected <= goal**2 and self._offset(point) <= goal):
                break
            trial = self.at(point.theta + step)
            fall = point.ssr - trial.ssr if math.isfinite(trial.length) else -math.inf
            # Near the minimum, rounding hides the fall in the sum of squares but not that in its gradient.
            if fall > noise or (fall >= -noise and abs(step @ trial.score) < 0.95 * expected):
                gain = fall / expected if fall > noise else 1.0
                damping = max(damping * (0.03 if gain > 0.9 else 0.3 if gain > 0.5 else 2.0), _LEAST_DAMPING)
                point, scale, growth = trial, np.maximum(scale, trial.norms), 4.0
            else:
                damping, growth = max(damping * growth, 1e-9), growth * 2
        return replace(point, converged=self._offset(point) <= _ACCEPTED_OFFSET * point.length + 100 * point.rounding)

    def settle(self, theta: Array, tolerance: float = 1e-10, most: int = 300) -> SparseIterate:
        """Descend, holding each parameter whose best value is at a kink, where the criterion has no gradient."""
        if not self.curve.functions & KINKS:
            return self.descend(theta, tolerance, most)
        held = self._at_kinks(theta)
        for _ in range(_MOST_KINK_ROUNDS):
            point = replace(self, bounds=self.bounds.holding(held, theta)).descend(theta, tolerance, most)
            theta, before = point.theta, held
            held = self._at_kinks(theta)
            if math.isinf(point.length) or np.array_equal(held, before) or (point.converged and held[before].all()):
                break
        return point

    def _at_kinks(self, theta: Array) -> Mask:
        """The nonlinear parameters in which the sum of squares rises at once on both sides."""
        held = np.zeros(len(theta), bool)
        for j in np.setdiff1d(np.arange(len(self.curve.names)), self.curve.linear):
            own = self.curve.owners == j
            below, above = (self.at(theta + own * share * np.abs(theta)) for share in (-1e-8, 1e-8))
            smooth_change = 2e-8 * np.abs(theta) * np.maximum(below.norms, above.norms) ** 2
            held |= own & (below.score > 0) & (above.score < 0) & (below.score - above.score > 3 * smooth_change)
        return held

    def _is_free(self, point: SparseIterate) -> Mask:
        return np.where(point.score > 0, point.theta < self.bounds.upper, point.theta > self.bounds.lower)

    def full_step(self, point: SparseIterate) -> Array:
        """The step to the minimum of the linearised curve."""
        return point.solved(point.score, self._is_free(point) / np.maximum(point.norms, 1e-140), _LEAST_DAMPING)

    def _offset(self, point: SparseIterate) -> float:
        return math.sqrt(abs(self.full_step(point) @ point.score))


def _normal_equations(curve: VaryingCurve, theta: Array, block: Block) -> tuple[float, Array, Matrix]:
    from scipy.sparse import csr_array

    eta, slopes, places = curve.in_rows(theta, block)
    roots = 1.0 if block.weights is None else np.sqrt(block.weights)
    residuals, starts = (block.y - eta) * roots, np.arange(block.size + 1) * len(slopes)
    jacobian = csr_array(((slopes * roots).T.ravel(), places.T.ravel(), starts), (block.size, len(theta)))
    transposed = jacobian.T.tocsr()
    return float(residuals @ residuals), transposed @ residuals, transposed @ jacobian


def _with_whole_diagonal(gram: Matrix) -> Matrix:
    """A sparse product leaves out its zeros, and the damping needs an entry for every parameter."""
    from scipy.sparse import eye_array

    return gram if gram.diagonal().all() else (gram + 1e-300 * eye_array(gram.shape[0])).tocsr()
