"""The predicted random effects, and predictions that include them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from glmkit.arrays import Array, Positions
from glmkit.design.blocks import Block, Jacobian
from glmkit.solvers.contract import Predictor
from glmkit.solvers.mixed.criterion import Iterate
from glmkit.solvers.mixed.elimination import Elimination
from glmkit.solvers.mixed.products import RandomDesign


@dataclass(frozen=True, eq=False)
class WithEffects(Predictor):
    """X theta plus the `effects` of each grouping, which are (columns, levels). A level with the code -1 has none."""

    designs: tuple[RandomDesign, ...]
    effects: tuple[Array, ...]

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        eta = block.dot(theta)
        for design, effects in zip(self.designs, self.effects, strict=True):
            codes = block.auxiliary[design.role]
            eta += np.einsum("an,an->n", design.columns(block), effects.take(codes, axis=1)) * (codes >= 0)
        return eta, block

    def mean(self, eta: Array, block: Block) -> tuple[Array, float]:
        return eta, 1.0


def predicted_effects(point: Iterate) -> tuple[Array, ...]:
    """The best linear unbiased predictions, in the working columns."""
    effects = [np.zeros_like(scores) for scores in point.scores]
    for (grouping, loadings), root in zip(point.criterion.sets, point.roots, strict=True):
        factor = loadings @ root.factor
        effects[grouping] += factor @ (factor.T @ point.scores[grouping])
    return tuple(effects)


def combinations(elimination: Elimination, grouping: int, columns: Array, codes: Positions) -> sparse.csr_array:
    """For each row, the weights on all the effects that give its columns times its level's effects in one grouping."""
    products = elimination.data.products
    known = np.flatnonzero(codes >= 0)
    places = products.edges[grouping] + products.own[grouping].shape[-1] * np.arange(len(columns))[:, None]
    places = np.broadcast_arrays(known, places + codes[known])
    entries = columns[:, known].ravel(), (places[0].ravel(), places[1].ravel())
    return sparse.csr_array(entries, shape=(len(codes), products.edges[-1]))


def prediction_error(
    elimination: Elimination, designs: Sequence[RandomDesign], codes: Sequence[Positions], block: Block
) -> tuple[Array, Array]:
    """Henderson's two parts of the error in each row's mean: its gradient in theta, and a variance from the effects.

    The variance is in units of the residual variance. A level with the code -1 adds the whole variance of its effects.
    """
    gradients, variances, weights = block.matrix().copy(), np.zeros(block.size), []
    for grouping, (design, own) in enumerate(zip(designs, codes, strict=True)):
        columns, factor = design.columns(block), elimination.factors[grouping]
        spherical = factor.T @ columns
        variances += (spherical**2).sum(axis=0) * (own < 0)
        across = elimination.across[grouping][:-1].take(own, axis=2)
        gradients -= np.einsum("pan,an->pn", across, factor @ spherical * (own >= 0))
        weights.append(combinations(elimination, grouping, columns, own))
    return gradients, variances + elimination.conditional_variances(sum(weights[1:], weights[0]))
