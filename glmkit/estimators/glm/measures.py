"""The deviance, Pearson's statistic and the log likelihood of a solved model, and those of its null model."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.data.weights import Weighting
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.estimators.convergence import Maximum
from glmkit.estimators.glm.solving import GLM, solve
from glmkit.families.distributions import Likelihood, PowerVariance, trials
from glmkit.solvers.contract import Linear, fixed_part


class Measures(NamedTuple):
    """Weighted sums over the rows. The log likelihood at dispersion 1 is a `kernel` plus the `constant`."""

    kernel: float
    saturated: float
    constant: float
    pearson: float

    def deviance(self, kernel: float) -> float:
        return max(2 * (self.saturated - kernel), 0.0) if math.isfinite(kernel) else math.nan


def measure(model: GLM, maximum: Maximum) -> Measures:
    rows, likelihood, family = model.rows, model.likelihood, model.likelihood.family
    theta = maximum.optimum.theta[: rows.width]
    # Where it is the objective, Newton's method has summed the kernel already.
    known = maximum.optimum.objective is likelihood

    def sums(block: Block) -> Array:
        eta = Linear().linearise(block, theta)[0]
        kernel = 0.0 if known else family.derivatives(likelihood.link, eta, block, False).value
        terms = kernel, family.saturated(block), family.constant(block), pearson_squares(likelihood, eta, block)
        return np.array([block.total(term) for term in terms])

    measures = Measures(*rows.reduce(sums).tolist())
    return measures._replace(kernel=maximum.value) if known else measures


def pearson_squares(likelihood: Likelihood, eta: Array, block: Block) -> Array:
    """Unweighted. A row whose mean has reached its response has 0, even where its variance is 0 too."""
    mean = likelihood.link.mean(eta)
    variance = likelihood.family.variance(mean)
    if "trials" in block.auxiliary:
        mean, variance = mean * trials(block), variance * trials(block)
    return np.asarray((block.y - mean) ** 2 / (variance + 1e-300))


def null_solution(model: GLM) -> tuple[GLM, Maximum]:
    """The model with the intercept alone, and any offset."""
    sample = model.sample.with_terms(((),))
    if not sample.design.auxiliary and model.counts:
        rows = replace(sample.rows, parts=model.counts.parts, size=model.counts.size)
        sample = replace(sample, rows=rows, weighting=Weighting("", "frequency", sample.total_weight, 1.0, 0.0))
    return solve(sample, model.likelihood)


def null_kernel(model: GLM) -> float:
    """The kernel of the null model. As in R, that has no intercept if the model has none."""
    sample, intercept = model.sample, model.rows.info.has_intercept
    if intercept and sample.design.auxiliary.keys() & {"offset", "exposure"}:
        try:
            return null_solution(model)[1].value
        except GlmkitError:
            return math.nan
    likelihood, level = model.likelihood, model.mean_response.eta * intercept

    def kernel(block: Block) -> float:
        return block.total(likelihood(np.atleast_1d(level + fixed_part(block)), block).value)

    return 0.0 if model.mean_response.degenerate else float(sample.rows.bare.reduce(kernel))


def log_likelihood(model: GLM, measures: Measures) -> float:
    """At its maximum, over the dispersion too. Analytic and importance weights divide a row's dispersion."""
    family, sample, weighting = model.likelihood.family, model.sample, model.sample.weighting
    if family.quasi:
        return math.nan
    if not family.dispersed:
        return measures.kernel + measures.constant
    assert isinstance(family, PowerVariance)
    if not (deviance := measures.deviance(measures.kernel)):
        return math.inf
    precisions = weighting is not None and weighting.kind in ("analytic", "importance")
    count = sample.rows.size if precisions else sample.total_weight
    log_weights = weighting.log_total if weighting and precisions else 0.0
    log_y = sample.rows.bare.reduce(partial(_log_responses, precisions)) if family.power else 0.0
    if family.power == 2:
        return float(_gamma_likelihood(sample, count, deviance, precisions) - log_y)
    return float(log_weights - count * (math.log(2 * math.pi * deviance / count) + 1) - family.power * log_y) / 2


def _log_responses(precisions: bool, block: Block) -> float:
    return float(np.log(block.y).sum()) if precisions else block.total(np.log(block.y))


def _gamma_likelihood(sample: Sample, count: float, deviance: float, precisions: bool) -> float:
    """Maximised over the shape, by Newton's method in its reciprocal, in which the slope is nearly a line."""
    shape = count / deviance
    for _ in range(50):
        if precisions:
            value, slope, curvature = sample.rows.bare.reduce(partial(_weighted_shape_terms, shape))
        else:
            value, slope, curvature = count * _shape_terms(np.array([shape]))
        if abs(change := (slope - shape * deviance / 2) / curvature) < 1e-8:
            break
        shape /= 1 + change
    return float(value - shape * deviance / 2)


def _weighted_shape_terms(shape: float, block: Block) -> Array:
    return _shape_terms(shape * block.auxiliary["weights"])


def _shape_terms(k: Array) -> Array:
    """The sums of f = k log(k) - k - log(gamma(k)), of k f' and of k^2 f''. Where they cancel, Stirling's series."""
    exact = k * np.log(k) - k - special.gammaln(k), k * (np.log(k) - special.digamma(k)), k - k * k * special.zeta(2, k)
    series = np.log(k / (2 * math.pi)) / 2 - 1 / (12 * k), 0.5 + 1 / (12 * k), -0.5 - 1 / (6 * k)
    return np.asarray(np.where(k < 2000, exact, series).sum(axis=1))
