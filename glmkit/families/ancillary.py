"""A predictor that is followed by ancillary parameters, such as a variance, which are the same in every row."""

from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block, Jacobian, Stacked
from glmkit.families.links import Linked
from glmkit.solvers.contract import Predictor


@dataclass(frozen=True)
class WithAncillary(Predictor):
    """The last `count` entries of theta are predictors of their own, on which the mean does not depend."""

    linked: Linked
    count: int = 1

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        eta = np.empty((1 + self.count, block.size))
        eta[0] = self.linked.linearise(block, theta[: -self.count])[0]
        eta[1:] = theta[-self.count :, None]
        return eta, Stacked(block, 1, self.count)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        slopes = np.zeros(eta.shape)
        mean, slopes[0] = self.linked.mean(eta[0], block)
        return mean, slopes

    def links(self, eta: Array, block: Block) -> Array:
        return np.asarray(eta[0])
