"""The least minimum of a curve whose parameters vary by group.

Every group starts from one curve: that of all the rows together, or that of one group. Two steps then alternate. With
the other parameters held, each group looks for better values of its own; and all the parameters descend together.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from glmkit.arrays import Array, Mask, Positions, spread
from glmkit.errors import ConvergenceError, listing
from glmkit.formula.derivatives import KINKS, Tape
from glmkit.formula.expression import Constant, Node, Parameter, rewrite
from glmkit.solvers.nonlinear.batches import Batch, rows_by_group, side_by_side
from glmkit.solvers.nonlinear.curve import Bounds
from glmkit.solvers.nonlinear.features import angles, features
from glmkit.solvers.nonlinear.grid import Grid
from glmkit.solvers.nonlinear.guesses import PERIODIC, guess
from glmkit.solvers.nonlinear.levenberg_marquardt import SumOfSquares
from glmkit.solvers.nonlinear.solution import proposed
from glmkit.solvers.nonlinear.symmetry import canonical, equivalents
from glmkit.solvers.nonlinear.terms import like_terms
from glmkit.solvers.nonlinear.trials import columns, gathered, taken
from glmkit.solvers.nonlinear.varying import SparseIterate, VaryingSquares

# Up to this many groups, each gets the whole search of a single curve. Of more, the worst fitted do.
_FEW_GROUPS = 8
_MOST_ROUNDS, _GUESSES, _LONE_STARTS, _MOST_ORDERS = 6, 30, 3, 3

Order = Callable[[Array], Array]


def is_solution(point: SparseIterate) -> bool:
    """Whether the point is a minimum, and the only one in its neighbourhood."""
    return point.converged and not point.unidentified.any()


@np.errstate(all="ignore")
def solve_varying(
    criterion: VaryingSquares, start: Array, names: tuple[str, ...], grid: Grid | None, order: Order | None
) -> tuple[SparseIterate, list[str]]:
    """The minimum that a full `start` leads to, or else the least that is found, and notes on equal solutions.

    If one curve's parameters have a fixed `order`, the search keeps to it. Otherwise it tries each.
    """
    if not np.isnan(start).any() and is_solution(point := criterion.settle(start)):
        return point, []
    search = _Search(criterion, start, grid, order)
    point = search.best()
    if not is_solution(point):
        raise _failure(criterion, point, names)
    if order:
        return point, []
    theta, notes = search.in_canonical_form(point.theta)
    if not np.array_equal(theta, point.theta) and is_solution(equal := criterion.settle(theta)):
        point = equal if equal.length <= point.length * (1 + 1e-8) + point.rounding else point
    return point, notes


@dataclass
class _Search:
    criterion: VaryingSquares
    start: Array
    grid: Grid | None
    order: Order | None

    def __post_init__(self) -> None:
        self.curve = curve = self.criterion.curve
        self.firsts = np.array([own.min() for own in curve.positions])
        bounds = Bounds(*(limits[self.firsts] for limits in self.criterion.bounds))
        self.pooled = gathered(SumOfSquares(self.criterion.rows, curve.plain, bounds))
        self.columns = columns(self.pooled)
        part = self.pooled.rows.parts.only("A search")
        sizes = {role: len(own) for role, own in zip(curve.roles, curve.positions, strict=True) if role}
        codes = {role: part.among_used(part.labels[role]).astype(np.intp) for role in sizes}
        self.places = curve.places(codes, part.size)
        # The rows are in order of their values, so that a search does the same however they were stored.
        order = np.lexsort([*self.columns.values()][::-1])
        self.groups = {
            role: [order[rows] for rows in rows_by_group(codes[role][order], size) if len(rows)]
            for role, size in sizes.items()
        }
        self.random = np.random.default_rng(0)

    def best(self) -> SparseIterate:
        """The least of the minima that the starts lead to."""
        is_small = sum(map(len, self.groups.values())) <= _FEW_GROUPS
        owners, given = self.curve.owners, self.start[self.firsts]
        first = self._proposed(self.pooled)
        best = self._alternated(np.where(np.isnan(self.start), first[owners], self.start))
        if len(self.groups) == 1 and "" not in self.curve.roles:
            return best
        if not self.order and np.isnan(given).any():
            # Parameters that can change places in one curve are not alike once only some of them vary.
            for other in equivalents(self.pooled, first, self.curve.roles)[:_MOST_ORDERS]:
                best = _better(best, self._alternated(other[owners], best))
        # Curves that lie far apart, or that cancel, say little together of the parameters that they share.
        groups = [rows for rows in max(self.groups.values(), key=len) if len(rows) > len(given)]
        for k in spread(len(groups), _LONE_STARTS):
            if is_small or self._needs_own_search or not is_solution(best):
                best = _better(best, self._alternated(self._proposed(taken(self.pooled, groups[k]))[owners], best))
        return best

    @cached_property
    def _needs_own_search(self) -> bool:
        """Whether guesses that all the groups share are of little use."""
        return not self.curve.exact or bool(self.curve.functions & PERIODIC)

    def _proposed(self, criterion: SumOfSquares) -> Array:
        theta = proposed(criterion, self.start[self.firsts], self.grid)
        return self.order(theta) if self.order else theta

    def _alternated(self, theta: Array, known: SparseIterate | None = None) -> SparseIterate:
        point = self.criterion.settle(self._improved(theta, None), tolerance=1e-5, most=60)
        if known and known.converged and math.isclose(point.length, known.length, rel_tol=1e-8):
            return known
        for _ in range(_MOST_ROUNDS if math.isfinite(point.length) else 0):
            theta = self._improved(point.theta, point)
            if np.array_equal(theta, point.theta):
                break
            reached = self.criterion.settle(theta, tolerance=1e-5, most=60)
            if not reached.length < point.length * (1 - 1e-9):
                break
            point = reached
        return self.criterion.settle(point.theta)

    def _improved(self, theta: Array, point: SparseIterate | None) -> Array:
        """The parameters with better values in some groups. Those of a `point` change only for a clear gain."""
        theta = theta.copy()
        for role, groups in self.groups.items():
            free = np.array([own == role for own in self.curve.roles])
            places = self.places[free][:, [rows[0] for rows in groups]].T
            if not self.curve.exact:
                theta[places] = [self._alone(theta, rows, free) for rows in groups]
                continue
            batch = self._batch(theta, groups, free)
            trials = [theta[places], *map(batch.best_guesses, self._guesses(theta, places, free))]
            if len(searched := self._searched_alone(batch, trials[0], places, point)):
                trials.append(trials[0].copy())
                trials[-1][searched] = [self._alone(theta, groups[k], free) for k in searched]
            values, ssr = batch.descend(np.array(trials))
            # The present values win a tie, so that the groups keep to one of several equal solutions.
            ssr[0] *= 1 - 1e-5
            if point:
                ssr[0] -= (1e4 * point.rounding) ** 2
                values[0] = trials[0]
            theta[places] = values[ssr.argmin(axis=0), np.arange(len(groups))]
        return theta

    def _batch(self, theta: Array, groups: list[Positions], free: Mask) -> Batch:
        rows, counted = side_by_side(groups)
        own = {role: values[rows] for role, values in self.columns.items()}
        bounds = Bounds(*(limits[free] for limits in self.pooled.bounds))
        weights = counted * own.pop("weights", 1.0)
        curve = self.curve.plain
        tape = Tape(curve.predictor_tree, curve.names, list(compress(curve.names, free)))
        return Batch(curve, own, weights, theta[self.places[:, rows]], np.flatnonzero(free), bounds, tape)

    def _guesses(self, theta: Array, places: Positions, free: Mask) -> list[Array]:
        """Sets of guesses at the free parameters: other groups' values, and those of the grid or else random ones."""
        if np.isin(np.flatnonzero(free), self.curve.linear).all():
            return [theta[places[:1]]]
        some = spread(self.places.shape[1], 1000)
        inputs = {role: values[some] for role, values in self.columns.items()}
        if self.grid:
            regions = list(self.grid(inputs))
        else:
            # A kink has a minimum between any two values of x.
            count = 8 if self.curve.functions & KINKS else 2
            held = np.where(free, np.nan, theta[self.firsts]) * np.ones((count * _GUESSES, 1))
            regions = np.split(guess(self.curve.plain, inputs, self.pooled.bounds, held, self.random), count)
        others = theta[places[spread(len(places), _FEW_GROUPS)]]
        return [np.unique(each, axis=0) for each in (others, *(region[:, free] for region in regions))]

    def _searched_alone(self, batch: Batch, values: Array, places: Positions, point: SparseIterate | None) -> Positions:
        """The groups that get a search of their own: all of a few, and of many those that are fitted badly."""
        if np.isin(batch.free, self.curve.linear).all():
            return np.arange(0)
        if self.grid and point is None:
            return np.arange(0)
        if len(values) <= _FEW_GROUPS or self._needs_own_search:
            return np.arange(len(values))
        if point is None:
            return np.arange(0)
        variances = batch.ssr(values) / batch.weights.sum(axis=1)
        excess = variances / np.median(variances)
        if not point.converged:
            excess[_unsettled(self.criterion, point)[places].any(axis=1)] = np.inf
        worst = np.argsort(-excess)[: _FEW_GROUPS + len(values) // 20]
        return np.asarray(worst[excess[worst] > 5])

    def _of_group(self, theta: Array, rows: Positions, free: Mask) -> SumOfSquares:
        """The criterion of one group in its free parameters. Any other that varies in the group is at its mean."""
        held = dict(zip(self.curve.names, np.where(free, np.nan, theta[self.places[:, rows]].mean(1)), strict=True))

        def fixed(node: Node) -> Node:
            is_held = isinstance(node, Parameter) and not math.isnan(value := float(held[node.name]))
            return Constant(value) if is_held else node

        return taken(self.pooled, rows).over(rewrite(self.curve.tree, fixed), free)

    def _alone(self, theta: Array, rows: Positions, free: Mask) -> Array:
        criterion, present = self._of_group(theta, rows, free), theta[self.places[free, rows[0]]]
        values = proposed(criterion, present, _columns_of(self.grid, free) if self.grid else None)
        return values if criterion.at(values).length < criterion.at(present).length * (1 - 1e-6) else present

    def in_canonical_form(self, theta: Array) -> tuple[Array, list[str]]:
        """Each group's parameters as the rule for a single curve chooses among those that fit equally well."""
        curve, theta, notes = self.curve.plain, theta.copy(), list[str]()
        has_order = bool(like_terms(curve) or angles(curve) or features(curve))
        for role, groups in self.groups.items():
            free = np.array([own == role for own in self.curve.roles])
            nonlinear = free & np.isin(np.arange(len(free)), curve.linear, invert=True)
            for k, rows in enumerate(groups):
                if nonlinear.any() and (has_order or not k or (theta[self.places[nonlinear, rows[0]]] < 0).any()):
                    own = self.places[free, rows[0]]
                    theta[own], said = canonical(self._of_group(theta, rows, free), theta[own], self.start[own], True)
                    notes = notes or said
        return theta, notes


def _better(best: SparseIterate, other: SparseIterate) -> SparseIterate:
    """Of two equal points, the first is kept unless it is no solution."""
    return other if other.length < best.length * (1 - 1e-7 if is_solution(best) else 1 + 1e-7) else best


def _columns_of(grid: Grid, free: Mask) -> Grid:
    return lambda inputs: grid(inputs)[..., free]


def _unsettled(criterion: VaryingSquares, point: SparseIterate) -> Mask:
    """The parameters that are not identified, or else those that are farthest from converging."""
    if point.unidentified.any():
        return point.unidentified
    moves = np.abs(criterion.full_step(point)) / np.sqrt(point.bread.diagonal())
    return np.asarray(moves >= 0.3 * moves.max())


def _failure(criterion: VaryingSquares, point: SparseIterate, names: tuple[str, ...]) -> ConvergenceError:
    if math.isinf(point.length):
        return ConvergenceError(
            f"No values of {listing(criterion.curve.names)} were found at which the curve is finite in every row. "
            "Give start= or bounds=, or check the formula."
        )
    unsettled = np.flatnonzero(_unsettled(criterion, point))
    return ConvergenceError(
        f"The search found no minimum that fixes {listing(names[j] for j in unsettled)}, and stopped at "
        f"{listing(f'{point.theta[j]:.4g}' for j in unsettled)}. A group may have too few rows, or rows that do not "
        "show the whole curve. Let fewer parameters vary, give bounds=, or leave the group out with subset=. If the "
        "regressor lies far from 0, measure it from an origin near its values."
    )
