"""The wild cluster bootstrap of least squares with the null imposed (Roodman, MacKinnon, Nielsen and Webb, 2019).

A replication multiplies each cluster's restricted residuals by one random weight. Its estimates and its scores are
linear in those weights, so the rows are read once for sums by cluster, and nothing is fitted again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from glmkit.arrays import Array, Mask, Matrix
from glmkit.design.blocks import Block
from glmkit.design.groups import reduce_by_group
from glmkit.design.projection import Indicators
from glmkit.solvers.absorption import EffectEquations
from glmkit.solvers.contract import Optimum

WEIGHTS = {"rademacher": np.array([-1.0, 1.0]), "webb": np.outer([-1, 1], np.sqrt([0.5, 1.0, 1.5])).ravel()}
"""The values that a cluster's weight takes, each as likely as the others."""

_CLUSTER = "cluster0"
# A batch of replications holds about this many numbers in each array.
_MOST_ENTRIES = 1 << 20
# Equal weights give the observed statistic again, but for rounding error. As in boottest, a tie is not counted.
_TIE = 1e-7
_DOUBLINGS, _HALVINGS = 30, 50


@dataclass(frozen=True, eq=False)
class Draws:
    """`reps` sets of weights for the clusters that are `present`, or every set of signs if there are no more."""

    present: Mask
    reps: int
    seed: int
    weights: str

    @cached_property
    def clusters(self) -> int:
        return int(self.present.sum())

    @property
    def is_complete(self) -> bool:
        return self.weights == "rademacher" and self.clusters < self.reps.bit_length()

    @property
    def count(self) -> int:
        return 1 << self.clusters if self.is_complete else self.reps

    def batches(self, scores: int) -> Iterator[Array]:
        """The weights, as (clusters, replications), for work that holds this many `scores` for each weight."""
        size = max(_MOST_ENTRIES // (self.clusters * scores), 16)
        random, values = np.random.default_rng(self.seed), WEIGHTS[self.weights]
        for start in range(0, self.count, size):
            numbers = np.arange(start, min(start + size, self.count))
            if self.is_complete:
                yield values[numbers >> np.arange(self.clusters)[:, None] & 1]
            else:
                yield values[random.integers(len(values), size=(len(numbers), self.clusters), dtype=np.int32).T]


def share_above(statistics: Callable[[Array], Array], draws: Draws, scores: int) -> float:
    """The share of replications whose statistic is above the observed one, which weights of 1 give."""
    observed = statistics(np.ones((draws.clusters, 1)))[0] * (1 + _TIE)
    return sum(int((statistics(weights) > observed).sum()) for weights in draws.batches(scores)) / draws.count


class WildBootstrap:
    """For the hypothesis that some combinations of theta, with these `gradients` and present `values`, are 0.

    `indicators` are the absorbed effects, which each replication must absorb again.
    """

    def __init__(
        self, optimum: Optimum, draws: Draws, gradients: Array, values: Array, indicators: tuple[Indicators, ...]
    ) -> None:
        self.optimum, self.draws, self.indicators = optimum, draws, indicators
        # The same hypothesis, in combinations whose contrasts of the rows are orthonormal.
        roots = np.linalg.cholesky(optimum.bread)
        directions, triangle = np.linalg.qr((gradients @ roots).T)
        self.contrasts, self.gaps = roots @ directions, np.linalg.solve(triangle.T, values)
        self.unit = float(triangle[0, 0])
        count, width, codes = len(values) + 1, len(optimum.theta), len(draws.present)
        sums = reduce_by_group(optimum.rows, (count * width, codes), partial(_add_sums, optimum, self.contrasts))
        self.sums = sums.reshape(count, width, codes)[..., draws.present]

    def p_value(self) -> float:
        """That of the Wald statistic."""
        replicate = self.replicator(np.append(1.0, self.gaps))
        return share_above(lambda weights: _wald(*replicate(weights)), self.draws, len(self.gaps))

    def inverted(self, level: float) -> tuple[float, float, float]:
        """For one restriction: the p-value, and the ends of the values around its estimate that are not rejected."""
        of_residual, of_contrast = (self.replicator(mixture) for mixture in np.eye(2))

        def polynomials(weights: Array) -> Array:
            (a, u), (b, v) = ((value[0], scores[0]) for value, scores in (of_residual(weights), of_contrast(weights)))
            return np.array([a, b, (u * u).sum(axis=0), 2 * (u * v).sum(axis=0), (v * v).sum(axis=0)])

        variance = float(np.sum((self.contrasts.T @ self.sums[0]) ** 2))
        a, b, constant, linear, square = np.hstack([polynomials(each) for each in self.draws.batches(1)])

        def p_value(gap: float) -> float:
            limits = (constant + gap * (linear + gap * square)) * gap**2 / variance
            return float(np.mean((a + gap * b) ** 2 > limits * (1 + _TIE)))

        steps = (side * np.sqrt(variance) for side in (-1, 1))
        ends = sorted(self.unit * (self.gaps[0] - _last_accepted(p_value, 1 - level, step)) for step in steps)
        return p_value(self.gaps[0]), float(ends[0]), float(ends[1])

    def replicator(self, mixture: Array) -> Callable[[Array], tuple[Array, Array]]:
        """What gives the estimates and the clusters' scores, for residuals that mix the fit's own and the contrasts."""
        sums = np.tensordot(mixture, self.sums, 1)
        own, changes = self.contrasts.T @ sums, self.optimum.bread @ sums
        crossed = self.sums[1:].transpose(0, 2, 1)
        absorbed = self._absorber(mixture)

        def replicate(weights: Array) -> tuple[Array, Array]:
            return own @ weights, own[..., None] * weights - crossed @ (changes @ weights) - absorbed(weights)

        return replicate

    def _absorber(self, mixture: Array) -> Callable[[Array], Array | float]:
        """What gives the part of the scores that the effects take."""
        if not self.indicators:
            return lambda weights: 0.0
        equations, tables, squares = self._effects
        table: Matrix = sum(share * each for share, each in zip(mixture, tables, strict=True))
        norm = np.sqrt(mixture**2 @ squares)
        step = max(8 * _MOST_ENTRIES // len(equations.diagonal), 1)

        def absorbed(weights: Array) -> Array:
            pieces = []
            for start in range(0, weights.shape[1], step):
                sums = (table @ weights[:, start : start + step]).T
                effects = equations.solve(sums, np.full(len(sums), norm)).T
                pieces.append(np.array([each.T @ effects for each in tables[1:]]))
            return np.concatenate(pieces, axis=-1)

        # A level within one cluster has a sum of 0. The weights matter only through the sums of the other levels.
        shared = np.flatnonzero(np.diff(tables[0].indptr) > 1)
        clusters, rank = self.draws.clusters, min(len(shared), self.draws.clusters)
        if not rank:
            return lambda weights: 0.0
        if rank > self.draws.count or rank * clusters > 32 * _MOST_ENTRIES:
            return absorbed
        basis = np.linalg.qr(table[shared].toarray().T)[0] if rank < clusters else np.eye(clusters)
        images = absorbed(basis)
        return lambda weights: images @ (basis.T @ weights)

    @cached_property
    def _effects(self) -> tuple[EffectEquations, list[Matrix], Array]:
        """The effects' equations, and for each vector its sums by level and cluster, and its sum of squares."""
        rows, present = self.optimum.rows, self.draws.present
        squares, *tables = rows.fold(partial(_tabulate, self.optimum, self.contrasts, self.indicators, len(present)))
        return EffectEquations(rows, self.indicators), [table[:, present] for table in tables], squares


def _vectors(optimum: Optimum, contrasts: Array, block: Block) -> tuple[Array, Block]:
    """The residuals and then each contrast of the rows, and the regressors."""
    derivatives, regressors = optimum.derivatives(block)
    assert isinstance(regressors, Block)
    return np.vstack([derivatives.score, regressors.dot(contrasts)]), regressors


def _add_sums(optimum: Optimum, contrasts: Array, sums: Array, block: Block) -> None:
    vectors, regressors = _vectors(optimum, contrasts, block)
    for own, vector in zip(np.split(sums, len(vectors)), block.weigh(vectors), strict=True):
        regressors.add_sums(own, vector, block.auxiliary[_CLUSTER])


def _tabulate(
    optimum: Optimum, contrasts: Array, indicators: tuple[Indicators, ...], codes: int, blocks: Iterator[Block]
) -> tuple[Array | Matrix, ...]:
    from scipy.sparse import coo_array

    squares, levels, clusters, values = np.zeros(contrasts.shape[1] + 1), [], [], []
    for block in blocks:
        vectors = _vectors(optimum, contrasts, block)[0]
        squares += (block.weigh(vectors) * vectors).sum(axis=1)
        for each in indicators:
            levels.append(block.auxiliary[each.role] + each.start)
            clusters.append(block.auxiliary[_CLUSTER])
            values.append(each.scaled(block.weigh(vectors), block.auxiliary))
    places, shape = (np.concatenate(levels), np.concatenate(clusters)), (indicators[-1].span.stop, codes)
    return squares, *(coo_array((each, places), shape).tocsr() for each in np.hstack(values))


def _wald(values: Array, scores: Array) -> Array:
    """Each replication's statistic, from values as (restrictions, replications) and their scores by cluster."""
    by_replication = np.ascontiguousarray(scores.transpose(2, 0, 1))
    variances, directions = np.linalg.eigh(by_replication @ by_replication.transpose(0, 2, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((np.einsum("ir,rij->rj", values, directions) ** 2 / np.abs(variances)).sum(axis=1))


def _last_accepted(p_value: Callable[[float], float], alpha: float, step: float) -> float:
    """Going from 0 in the direction of the step, where the p-value falls below alpha."""
    inside, outside = 0.0, step
    for _ in range(_DOUBLINGS):
        if p_value(outside) < alpha:
            break
        inside, outside = outside, 2 * outside
    else:
        return float(np.sign(step) * np.inf)
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if p_value(middle) < alpha else (middle, outside)
    return inside
