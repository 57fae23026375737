"""The deviance, Pearson's statistic and the log likelihood of a solved model, and those of its null model."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from glmkit.arrays import Array
from glmkit.data.parts import InMemory
from glmkit.data.weights import Weighting
from glmkit.design.blocks import Block
from glmkit.design.rows import Part
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.estimators.glm.solving import Setting, Solution, solve
from glmkit.families.distributions import Likelihood, PowerVariance, trials
from glmkit.solvers.contract import Linear, fixed_part

_MANY_ROWS, _MOST_COUNTS = 5000, 4000


class Measures(NamedTuple):
    """Weighted sums over the rows. The log likelihood at dispersion 1 is a `kernel` plus the `constant`."""

    kernel: float
    saturated: float
    constant: float
    pearson: float

    def deviance(self, kernel: float) -> float:
        return max(2 * (self.saturated - kernel), 0.0) if math.isfinite(kernel) else math.nan


def measure(solution: Solution) -> Measures:
    rows, likelihood = solution.setting.rows, solution.setting.likelihood
    theta, family = solution.optimum.theta[: rows.width], likelihood.family
    # Where it is the objective, the climb has summed the kernel already.
    known = solution.optimum.objective is likelihood

    def sums(block: Block) -> Array:
        eta = Linear().linearise(block, theta)[0]
        kernel = 0.0 if known else likelihood.family.derivatives(likelihood.link, eta, block, False).value
        terms = kernel, family.saturated(block), family.constant(block), pearson_squares(likelihood, eta, block)
        return np.array([block.total(term) for term in terms])

    measures = Measures(*rows.reduce(sums).tolist())
    return measures._replace(kernel=solution.value) if known else measures


def pearson_squares(likelihood: Likelihood, eta: Array, block: Block) -> Array:
    """Unweighted. A row whose mean has reached its response has 0, even where its variance is 0 too."""
    mean = likelihood.link.mean(eta)
    variance = likelihood.family.variance(mean)
    if "trials" in block.auxiliary:
        mean, variance = mean * trials(block), variance * trials(block)
    return np.asarray((block.y - mean) ** 2 / (variance + 1e-300))


def null_solution(setting: Setting) -> Solution:
    """The model with the intercept alone, and any offset."""
    return solve(_tabulated(setting.sample.with_terms(((),))), setting.likelihood)


def _tabulated(sample: Sample) -> Sample:
    """If its rows differ in nothing but a count, the sample as one weighted row for each count."""
    if sample.design.auxiliary or sample.rows.size < _MANY_ROWS:
        return sample

    def tally(block: Block) -> Array:
        counts = block.y.clip(0, _MOST_COUNTS).astype(np.intp)
        return np.bincount(np.where(counts == block.y, counts, _MOST_COUNTS), block.weights, _MOST_COUNTS + 1)

    totals = sample.rows.bare.reduce(tally)
    if totals[_MOST_COUNTS]:
        return sample
    (counts,) = totals.nonzero()
    part = Part(pd.RangeIndex(len(counts)), {}, {"y": counts, "weights": totals[counts]}, {})
    rows = replace(sample.rows, parts=InMemory(part), size=part.size)
    return replace(sample, rows=rows, weighting=Weighting("", "frequency", float(totals.sum()), 1.0, 0.0))


def null_kernel(setting: Setting) -> float:
    """The kernel of the null model. As in R, that has no intercept if the model has none."""
    sample, intercept = setting.sample, setting.rows.info.has_intercept
    if intercept and sample.design.auxiliary.keys() & {"offset", "exposure"}:
        try:
            return null_solution(setting).value
        except GlmkitError:
            return math.nan
    likelihood, level = setting.likelihood, setting.centre.eta * intercept

    def kernel(block: Block) -> float:
        return block.total(likelihood(np.atleast_1d(level + fixed_part(block)), block).value)

    return 0.0 if setting.centre.stuck else float(sample.rows.bare.reduce(kernel))


def log_likelihood(setting: Setting, measures: Measures) -> float:
    """At its maximum, over the dispersion too. Analytic and importance weights divide a row's dispersion."""
    family, sample, weighting = setting.likelihood.family, setting.sample, setting.sample.weighting
    if family.quasi:
        return math.nan
    if not family.dispersed:
        return measures.kernel + measures.constant
    assert isinstance(family, PowerVariance)
    if not (deviance := measures.deviance(measures.kernel)):
        return math.inf
    count, log_weights, precisions = sample.total_weight, 0.0, False
    if weighting and weighting.kind in ("analytic", "importance"):
        count, log_weights, precisions = sample.rows.size, weighting.log_total, True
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
            value, slope, bend = sample.rows.bare.reduce(partial(_weighted_shape_terms, shape))
        else:
            value, slope, bend = count * _shape_terms(np.array([shape]))
        if abs(change := (slope - shape * deviance / 2) / bend) < 1e-8:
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
