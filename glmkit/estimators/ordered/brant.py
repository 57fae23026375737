"""Brant's (1990) test. It fits a binary model of y > j at each cutpoint, and compares their slopes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from glmkit.arrays import Array
from glmkit.core.options import Options
from glmkit.design.blocks import Block, Jacobian, Stacked
from glmkit.errors import GlmkitError
from glmkit.estimators.divergence import Parameters
from glmkit.families.links import LINKS, Link
from glmkit.inference.covariance import Covariance, covariance
from glmkit.inference.hypotheses import Statistic, joint_chi2
from glmkit.report.captions import level_text
from glmkit.results.fit import Fit
from glmkit.solvers.contract import Derivatives, Linear, Optimum
from glmkit.solvers.likelihood import ConditionedDesign
from glmkit.solvers.newton import SummedCriterion


def _binary(link: Link, cuts: Array | int, eta: Array, block: Block) -> Derivatives:
    """The likelihood of y > cut, with the expected curvature."""
    log_p, log_q, over_p, over_q, _ = link.tails(eta)
    above = block.y > cuts
    return Derivatives(np.where(above, log_p, log_q), np.where(above, over_p, -over_q), over_p * over_q)


@dataclass(frozen=True)
class _BinaryModels(Linear):
    """All of them side by side: the predictor, and when called the objective."""

    link: Link
    cuts: int

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        jacobian = Stacked(block, self.cuts)
        return jacobian.dot(theta), jacobian

    def __call__(self, eta: Array, block: Block) -> Derivatives:
        value, score, curvature = _binary(self.link, np.arange(self.cuts)[:, None], eta, block)
        return Derivatives(value.sum(axis=0), score, np.eye(self.cuts)[:, :, None] * curvature)

    def score_covariance(self, theta: Array, block: Block) -> Array:
        """That which the models imply. A row that is above one cutpoint is above all the lower ones."""
        eta, jacobian = self.linearise(block, theta)
        tails, cuts = self.link.tails(eta), np.arange(self.cuts)
        lower, higher = np.minimum.outer(cuts, cuts), np.maximum.outer(cuts, cuts)
        return jacobian.gram(block.weigh(tails.over_p[lower] * tails.over_q[higher]))


def brant(fit: Fit) -> Statistic:
    """The Wald statistic that the slopes at every cutpoint equal those at the first."""
    sample, errors = fit.estimation_sample, fit.estimates.errors
    models = _BinaryModels(LINKS[str(fit.estimates.spec.link)], len(fit.estimates.ancillary))
    design = ConditionedDesign.of(sample)
    thetas, breads = zip(*(_binary_fit(fit, design, models.link, cut) for cut in range(models.cuts)), strict=True)
    theta, bread = np.concatenate(thetas), block_diag(*breads)
    rows = replace(design.rows, most_rows=max(2**18 // models.cuts**2, 16))
    if errors.model_based:
        sampling = Covariance(bread @ rows.reduce(partial(models.score_covariance, theta)) @ bread, errors)
    else:
        options = Options(cluster=[way.name for way in sample.clusters]) if sample.clusters else Options(vce="robust")
        sampling = covariance(sample, Optimum(rows, models, models, theta, bread), options, None, lambda rows: theta)
    identity = np.eye(models.cuts)
    contrasts = np.kron(identity[1:] - identity[0], np.eye(rows.width)[1:])
    chi2 = joint_chi2(sampling, contrasts @ theta, lambda matrix: contrasts @ matrix @ contrasts.T)
    if np.isnan(chi2):
        raise GlmkitError(
            "The differences between the slopes have no valid covariance, as happens when an outcome is rare or the "
            "clusters are few. Merge rare outcomes, or use fewer terms."
        )
    return Statistic(chi2, len(contrasts))


def _binary_fit(fit: Fit, design: ConditionedDesign, link: Link, cut: int) -> tuple[Array, Array]:
    estimates, slopes = fit.estimates, design.rows.width - 1
    event = f"{estimates.design.response.name} > {level_text(estimates.spec.outcomes[cut])}"
    parameters = Parameters.of(f"in the test's binary model, {event}", design)
    criterion = SummedCriterion(design.rows, Linear(), partial(_binary, link, cut))
    start = np.append(-estimates.theta[slopes + cut], estimates.theta[:slopes])
    attempt = design.first_attempt(criterion.predictor, criterion.objective, start, design.units)
    return parameters.solution(criterion, parameters.continued(criterion, attempt))
