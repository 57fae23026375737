"""Davidson and MacKinnon's wild restricted efficient bootstrap of 2SLS, by cluster, for one endogenous column.

A replication gives the residuals of both stages the same weights, which keeps their correlation.
"""

from functools import partial

import numpy as np

from glmkit.arrays import Array
from glmkit.design.projection import Indicators
from glmkit.estimators.iv.system import System
from glmkit.inference.wild import Draws, WildBootstrap, share_above


def wild_p_value(
    system: System, residual: Array, gap: float, indicators: tuple[Indicators, ...], draws: Draws
) -> float:
    """That of the hypothesis that the endogenous column's coefficient is `gap` below its estimate."""
    (slot,) = system.endogenous
    column = system.regressors[:, slot].copy()
    column[: system.included] = 0.0
    restricted = residual + gap * column
    # The first stage is estimated beside the restricted residual, which makes it efficient.
    regressors = np.column_stack([system.identity[:, system.excluded], restricted / np.linalg.norm(restricted)])
    slopes = np.linalg.lstsq(regressors, column)[0][:-1]
    axes = system.identity[:, : system.instruments]
    tested = np.eye(system.instruments)[system.excluded]
    second, first = (
        WildBootstrap(system.regression(axes, each), draws, tested, np.zeros(len(tested)), indicators)
        for each in (restricted, column - regressors[:, :-1] @ slopes)
    )
    own = np.eye(len(tested) + 1)[0]
    of_second, of_first = second.replicator(own), first.replicator(own)
    slopes = first.contrasts.T @ tested.T @ slopes
    # The instruments' cross products in each cluster.
    crossed = (first.contrasts.T @ first.sums[1:]).transpose(0, 2, 1)

    def statistics(weights: Array) -> Array:
        (moments, scores), (changes, first_scores) = of_second(weights), of_first(weights)
        fitted = slopes[:, None] + changes
        dot = partial(np.einsum, "ir,i...r->...r", fitted)
        estimates = dot(moments) / dot(fitted)
        scores = scores - estimates * first_scores + crossed @ (moments - estimates * fitted)
        return np.asarray(dot(moments) ** 2 / (dot(scores) ** 2).sum(axis=0))

    return share_above(statistics, draws, len(tested))
