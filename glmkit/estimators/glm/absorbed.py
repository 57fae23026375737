"""A generalised linear model with absorbed effects: Stata's `ppmlhdfe`, and fixest's `feglm`."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.design.blocks import Block
from glmkit.design.projection import Indicators, Projection
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, SeparationError
from glmkit.estimators.absorbed import Absorption, Within, effect_sizes
from glmkit.estimators.absorbed.likelihood import PURPOSE, AbsorbedNewton, Solution
from glmkit.estimators.absorbed.sampling import singleton_note, without_singletons
from glmkit.estimators.convergence import separation_note
from glmkit.estimators.glm.measures import Measures, pearson_squares
from glmkit.estimators.glm.starting import MeanResponse
from glmkit.families.distributions import Binomial, Likelihood, NegativeBinomial, PowerVariance
from glmkit.families.links import link_named
from glmkit.solvers.contract import Derivatives, Objective, Optimum, Predictor

# Each round drops some separated rows, and a few rounds drop them all.
_ROUNDS = 10_000


def refuse_unsuited(call: ModelCall, likelihood: Likelihood, has_start: bool, firth: bool) -> None:
    """Raise for an option that cannot go with absorbed effects."""
    factors = f"write the effects as {' + '.join(effect.as_factor for effect in call.parts.effects)} before the |"
    if firth:
        raise GlmkitError(f"firth=True needs each row's leverage at every step. Leave it out, or {factors}.")
    if has_start:
        raise GlmkitError("start= cannot give the values of absorbed effects, and none are needed. Leave it out.")
    if isinstance(likelihood.family, NegativeBinomial) and math.isnan(likelihood.family.alpha):
        raise GlmkitError(
            "With absorbed effects, alpha is not estimated, since many effects bias it towards 0. Use poisson with "
            f"cluster= or vce='robust', give alpha= to glm, or {factors}."
        )


def solve_absorbed(
    sample: Sample, indicators: tuple[Indicators, ...], likelihood: Likelihood
) -> tuple[Sample, AbsorbedNewton, Solution, int]:
    """The sample without its separated rows, its maximum, and how many more singletons dropping them left."""
    singletons = 0
    for _ in range(_ROUNDS):
        newton = AbsorbedNewton(sample.rows, indicators, likelihood, sample.precision)
        mean = MeanResponse.of(sample.rows, likelihood)
        if mean.degenerate and not sample.unseparated:
            raise sample.nothing_to_explain()
        if not (separated := _in_constant_levels(sample, newton)).any():
            if isinstance(outcome := newton.maximise(mean.eta, mean.unit), Solution):
                return sample, newton, outcome, singletons
            separated = outcome
        rest = sample.rows.at(np.flatnonzero(~separated), PURPOSE)
        if not rest.size or not (left := without_singletons(sample, rest)).size:
            break
        sample, singletons = sample.separated(left), singletons + rest.size - left.size
    raise SeparationError(
        f"The regressors and the absorbed effects predict {sample.design.response.name} perfectly, so no finite "
        "estimates exist. Use fewer terms, or coarser effects."
    )


def _in_constant_levels(sample: Sample, newton: AbsorbedNewton) -> Mask:
    """The rows of levels whose responses are all at one end of the range."""
    part, marked = sample.rows.parts.only(PURPOSE), np.zeros(sample.rows.size, bool)
    if not newton.likelihood.separable:
        return marked
    for role, size in effect_sizes(sample).items():
        codes = part.among_used(part.labels[role]).astype(np.intp)
        marked |= (np.abs(np.bincount(codes, newton.signs, size)) == np.bincount(codes, minlength=size))[codes]
    return marked


class AbsorbedFit:
    """The maximum of a likelihood, as a fit of rows from which the effects are removed under its weights."""

    def __init__(self, call: ModelCall, sample: Sample, likelihood: Likelihood) -> None:
        sample.rows.parts.only(PURPOSE)
        sample.refuse_surplus_columns()
        absorption, self.vce = Absorption.of(call, sample), call.options.vce
        self.likelihood = likelihood.expected if self.vce == "eim" else likelihood
        self.sample, newton, solution, self.singletons = solve_absorbed(sample, absorption.indicators, likelihood)
        self.absorption, self.whole = replace(absorption, sample=self.sample), newton.whole
        if self.vce == "eim":
            solution = newton.with_expected_information(solution)
        self.solution, last = solution, solution.last
        self.theta, effects = _with_constant(solution, absorption.indicators)
        rows = self.sample.rows
        net = replace(rows, info=replace(rows.info, projection=last.columns), basis=last.basis)
        self.within = Within(self.absorption, rows, net.with_vector("eta", solution.eta, PURPOSE), effects, math.nan)

    def measures(self) -> Measures:
        whole, eta, family = self.whole, self.solution.eta, self.likelihood.family
        with np.errstate(all="ignore"):
            kernel, pearson = self.likelihood(eta, whole).value, pearson_squares(self.likelihood, eta, whole)
            return Measures(*map(whole.total, (kernel, family.saturated(whole), family.constant(whole), pearson)))

    def optimum(self, predictor: Predictor, dispersion: float) -> Optimum:
        """That of the rows net of the effects. Only hc1 counts the effects, as only it counts the coefficients."""
        rows, objective = self.within.rows, partial(_at_fitted, self.likelihood)
        optimum = Optimum(rows, predictor, objective, self.theta, self.solution.last.bread, dispersion, rows.width)
        optimum = self.within.adjusted(optimum, self.solution.weights)
        if self.vce != "eim" and not self._is_canonical:
            reason = "it needs each row's leverage, which with absorbed effects is known only under the canonical link"
            optimum = replace(optimum, no_curvature=reason)
        return optimum if self.vce == "hc1" else replace(optimum, lost_df=1)

    @property
    def _is_canonical(self) -> bool:
        """Whether the observed curvature is the expected one, as leverage needs."""
        family, link = self.likelihood.family, self.likelihood.link
        if isinstance(family, Binomial):
            return link.name == "logit"
        return isinstance(family, PowerVariance) and link == link_named(1 - family.power)

    def notes(self) -> tuple[list[str], tuple[str, ...]]:
        rows, sample = self.within.rows, self.sample
        notes, empty = list[str](), tuple[str, ...]()
        if rows.width < rows.info.width:
            weighted = rows.raw().with_vector("weights", self.solution.weights, PURPOSE)
            notes, empty = self.within.omissions(rows, weighted.reduce(Block.weighted_gram).diagonal())
        if sample.unseparated:
            notes.insert(0, separation_note(sample, []))
        if self.singletons:
            notes.insert(1, f"Among them, {singleton_note(self.singletons)}")
        return notes, empty

    def refit(self, resample: Rows) -> Array:
        """Theta under the weights of a resample."""
        part = resample.parts.only(PURPOSE)
        weights = part.among_used(part.auxiliary["weights"])
        rows = self.sample.rows.with_vector("weights", weights, PURPOSE).at(np.flatnonzero(weights), PURPOSE)
        solution = solve_absorbed(replace(self.sample, rows=rows), self.absorption.indicators, self.likelihood)[2]
        if not np.array_equal(solution.last.basis.kept, resample.basis.kept):
            raise DataError("These rows do not identify every coefficient.")
        theta = _with_constant(solution, self.absorption.indicators)[0]
        return resample.basis.working(solution.last.basis.expand(theta))


def _with_constant(solution: Solution, indicators: tuple[Indicators, ...]) -> tuple[Array, Projection]:
    """Theta and the effects beside the columns net of them, with the effects' weighted mean moved to the intercept."""
    last, theta = solution.last, solution.theta.copy()
    effects = solution.effects + last.basis.expand(theta) @ last.columns.coefficients
    mean = np.average(solution.eta - solution.offset, weights=solution.weights) - theta[0]
    theta[0] += mean
    effects[indicators[0].span] -= mean
    return theta, Projection(indicators, effects[None])


def _at_fitted(objective: Objective, _: Array, block: Block) -> Derivatives:
    return objective(block.auxiliary["eta"], block)
