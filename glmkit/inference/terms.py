"""What an analysis of variance tests for each term, under types 1 to 3, and the likelihood ratio of that."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, null_space

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.info import DesignInfo, Factor, Subterm
from glmkit.inference.hypotheses import estimable_gradients
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion, Evaluation, newton

_MOST_ATTEMPTS = 40


class Nested(NamedTuple):
    """Two models, each as the gradients in theta (a column each) of the combinations that it sets to 0.

    If those are plain coefficients, both leave out the ones `above`, and the smaller also the term's `own`.
    """

    larger: Array
    smaller: Array
    own: Sequence[int] = ()
    above: Sequence[int] = ()

    @property
    def df(self) -> int:
        return int(self.smaller.shape[1] - self.larger.shape[1])


def comparisons(estimates: Estimates, kind: int) -> dict[str, Nested]:
    """For each term, the model with it and the model without it, in every equation that has it.

    Type 1 leaves out the later terms from both, with main effects first as in R, and type 2 those that contain it.
    Type 3 leaves out none. A term counts only in what the others do not span.
    """
    variables: dict[str, set[str]] = {}
    positions: dict[str, list[int]] = {}
    for info, places in _equations(estimates):
        for subterm in info.subterms:
            own = [places[info.names[j]] for j in subterm.grid().ravel() if info.names[j] in places]
            if own and subterm.term.rpartition(":")[2] != "Intercept":
                variables.setdefault(subterm.term, set()).update(factor.name for factor in subterm.factors)
                positions.setdefault(subterm.term, []).extend(own)
    terms = sorted(variables, key=lambda term: len(variables[term])) if kind == 1 else list(variables)
    nested = {}
    for i, term in enumerate(terms):
        containing = [other for other in terms if variables[other] > variables[term]]
        left_out = [j for other in {1: terms[i + 1 :], 2: containing, 3: []}[kind] for j in positions[other]]
        larger = estimable_gradients(estimates, left_out)
        if kind == 3 and (containing or not estimates.design.info.has_intercept):
            nested[term] = Nested(larger, _estimable_part(estimates, _balanced_hypothesis(estimates, term)))
        else:
            smaller = estimable_gradients(estimates, [*left_out, *positions[term]])
            nested[term] = Nested(larger, smaller, positions[term], left_out)
    return nested


def _equations(estimates: Estimates) -> Iterator[tuple[DesignInfo, dict[str, int]]]:
    """The design of each equation, and the position in `params` of each of its columns."""
    design = estimates.design
    for equation in dict.fromkeys(each.equation for each in estimates.coefficients):
        places = {each.term: i for i, each in enumerate(estimates.coefficients) if each.equation == equation}
        yield design.designs[str(equation)].info if equation in design.designs else design.info, places


def _balanced_hypothesis(estimates: Estimates, term: str) -> Array:
    """Rows over `params` that are 0 where the term's coefficients would be, had all contrasts summed to 0."""
    blocks = []
    for info, places in _equations(estimates):
        present = [j for j, name in enumerate(info.names) if name in places]
        for tested in (subterm for subterm in info.subterms if subterm.term == term):
            rows = np.zeros((tested.width, info.width))
            for other in info.subterms:
                if _numbers(other) == _numbers(tested):
                    columns, shares = _shares(tested, other)
                    rows[:, columns] = shares
            blocks.append(np.zeros((tested.width, len(estimates.params))))
            blocks[-1][:, [places[info.names[j]] for j in present]] = rows[:, present]
    return np.vstack(blocks)


def _numbers(subterm: Subterm) -> set[str]:
    return {factor.name for factor in subterm.factors if not factor.levels}


def _shares(tested: Subterm, other: Subterm) -> tuple[Array, Array]:
    """The columns of a subterm, and what each adds to the `tested` one when averaged over its further factors."""
    theirs = {factor.name: factor for factor in other.factors}
    ours = [factor.name for factor in tested.factors]
    further = [name for name in theirs if name not in ours]
    parts = [_share(factor, theirs) for factor in tested.factors]
    parts += [_coding(theirs[name]).mean(axis=0, keepdims=True) for name in further]
    axes = [list(theirs).index(name) for name in ours + further if name in theirs]
    return other.grid().transpose(axes).ravel(), reduce(np.kron, parts, np.ones((1, 1)))


def _share(factor: Factor, theirs: Mapping[str, Factor]) -> Array:
    if not factor.levels:
        return np.eye(factor.width)
    is_full = factor.width == factor.levels
    if factor.name not in theirs:
        return np.full((factor.width, 1), float(is_full))
    own, values = _coding(factor), _coding(theirs[factor.name])
    return values if is_full else np.asarray(np.linalg.lstsq(own - own.mean(axis=0), values)[0])


def _coding(factor: Factor) -> Array:
    return np.asarray(factor.matrix() @ np.eye(factor.width))


def _estimable_part(estimates: Estimates, rows: Array) -> Array:
    """The gradients in theta of those combinations of the rows that no empty cell or omitted column affects."""
    aliases = block_diag(*(basis.null_space for basis in estimates.bases))
    # The column of an empty cell is an alias by itself.
    empty = np.flatnonzero(np.isnan(estimates.params) & ~aliases.any(axis=1))
    aliases = np.hstack([aliases, np.arange(len(aliases))[:, None] == empty])
    if aliases.size:
        sizes = (np.abs(rows) @ np.abs(aliases)).max(axis=0)
        directions, singular, _ = np.linalg.svd(rows @ aliases / np.where(sizes > 0, sizes, 1.0))
        rows = directions[:, (singular > 1e-7).sum() :].T @ rows
    gradients = rows @ estimates.expansion[: len(estimates.params)]
    return np.asarray(gradients[gradients.any(axis=1)].T)


@np.errstate(all="ignore")
def restricted_maximum(optimum: Optimum, criterion: Criterion, gradients: Array) -> float:
    """The maximum where `theta @ gradients` is 0, or NaN if none is found.

    Where the whole way there leaves the model's range, it goes in stages, with a fit at each.
    """
    if not gradients.size:
        return criterion(optimum.theta, False).value
    spread = np.sqrt(optimum.dispersion * optimum.bread.diagonal())[:, None]
    directions = np.linalg.qr(gradients * spread)[0]
    free, fixed = spread * null_space(directions.T), directions / spread
    theta, bread, share = optimum.theta, optimum.bread, 1.0
    trace = bread @ fixed @ np.linalg.inv(fixed.T @ bread @ fixed)
    for _ in range(_MOST_ATTEMPTS):
        value, reached = _maximum_along(criterion, theta - share * trace @ (theta @ fixed), free)
        if math.isnan(value):
            share /= 2
        elif share == 1:
            return value
        else:
            theta, share = reached, 1.0
    return math.nan


def _maximum_along(criterion: Criterion, start: Array, free: Array) -> tuple[float, Array]:
    def held(move: Array, curved: bool) -> Evaluation:
        value, slope, curvature = criterion(start + free @ move, curved)
        return Evaluation(value, slope @ free, None if curvature is None else free.T @ curvature @ free)

    origin = np.zeros(free.shape[1])
    result = newton(held, origin, origin + 1, steps=50, shortest=1e-6, tolerance=1e-6)
    return math.nan if result.bread is None else result.value, start + free @ result.theta
