"""Conditional logistic regression, for matched sets and for fixed effects: Stata's `clogit`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.api.registry import register
from glmkit.arrays import Array, Mask, Positions
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.core.options import ColumnLike
from glmkit.core.spec import ModelSpec, Ratio
from glmkit.core.statistics import Statistics
from glmkit.data.parts import InMemory
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import DesignInfo, Factor, Subterm
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, NotOffered, counted, listing
from glmkit.estimators.divergence import Parameters
from glmkit.estimators.glm.events import as_written, event_notes
from glmkit.estimators.glm.sampling import with_event_as_one
from glmkit.families.distributions import log_choices
from glmkit.report.captions import event_text
from glmkit.report.explanation import Scale
from glmkit.results.building import build_estimates, with_null_model
from glmkit.results.constraints import likelihood_restated
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, has_rows
from glmkit.results.result import Result
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.cholesky import strong_columns
from glmkit.solvers.conditional import Conditional, batches
from glmkit.solvers.conditioning import WEAK, condition
from glmkit.solvers.contract import Derivatives, Linear, Optimum
from glmkit.solvers.likelihood import with_ridge
from glmkit.solvers.newton import OptimizeResult, quick_newton

_PURPOSE = "clogit"
_NO_EFFECTS = "{name} needs each group's own effect, which clogit conditions away. See `probabilities`, or fit logit."
_REFUSED = "resid influence diagnose vif inverse control forecast"
_SPEC = ModelSpec(
    "Conditional (fixed-effects) logistic regression",
    "likelihood",
    distribution="conditional logit",
    ratio=Ratio("Odds ratio", ""),
    refusals=dict.fromkeys(_REFUSED.split(), _NO_EFFECTS),
)
# A difference within a group is rounding error below this share of the values.
_ROUNDING = 1e-14
# With so many batches of groups, a few of them give the start.
_PILOT_SHARE = 10


@dataclass(frozen=True)
class ConditionalDetails(Details):
    """The number of groups that were used, and of those dropped because the response does not vary in them."""

    n_groups: int
    n_groups_dropped: int
    event: Hashable | None = None

    by_row = ("probabilities",)

    def conditioned_on(self, estimates: Estimates) -> Hashable:
        return self.n_groups, self.n_groups_dropped

    @attribute(has_rows)
    def probabilities(self, fit: Fit) -> pd.Series:
        """Each row's probability of the event, given the number of events in its group."""
        rows = fit.optimum.rows
        residuals = _criterion(rows).residuals(fit.optimum.theta, rows.size)
        rows = rows.with_vector("residual", residuals, _PURPOSE)
        return rows.map(lambda block: block.y - block.auxiliary["residual"], "probabilities")

    def criterion(self, optimum: Optimum) -> Conditional:
        return _criterion(optimum.rows)

    def moved(self, optimum: Optimum) -> Optimum:
        assert isinstance(optimum.unit_scores, partial)
        return replace(optimum, unit_scores=partial(_scores, optimum.theta, optimum.unit_scores.args[1]))

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        return f"logit(Pr({event_text(estimates.design.response.name, self.event)})) - group"

    def predicted(self, estimates: Estimates) -> str:
        return f"log odds of {event_text(estimates.design.response.name, self.event)} within a group"

    def scale_of(self, estimates: Estimates, equation: Hashable) -> Scale:
        return Scale(f"the odds of {event_text(estimates.design.response.title, self.event)} within a group", 1.0)


save_as("clogit details", ConditionalDetails, "n_groups n_groups_dropped event")


@register(details=ConditionalDetails, by_terms=False, constrained=likelihood_restated)
def clogit(call: ModelCall, group: ColumnLike | None = None, event: Hashable | None = None) -> Result:
    """Logistic regression given the number of events in each group. It is exact for any number of them.

    group      the column of matched sets, or of the units of a panel
    event      the label that counts as an event, as in `logit`

    Groups whose response does not vary are dropped. Weights apply to whole groups, and vce="robust" clusters on them.
    The groups' effects are not estimated, so `predict` and `margins` are of the log odds within a group.
    Besides what every result has: probabilities, n_groups, n_groups_dropped, llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.clogit("vote ~ age", gk.datasets.load("election"), group="education", event="Dole").n_groups
    7
    """
    if group is None:
        raise GlmkitError("clogit needs group=, the column that says which rows are matched, as in group='id'.")
    sample, event = _binary_sample(call, group, event)
    sample, details, llnull = _with_variation(sample)
    info, grouping = sample.rows.info, sample.groups["group"]
    rows = Rows(sample.rows.parts, _without_intercept(info), Basis.unshifted(info.width - 1), sample.rows.size)
    basis, criterion, parameters, notes = _within_groups(sample, rows)
    rows = rows.rebase(basis)
    result = _maximised(criterion, parameters)
    theta, bread = parameters.solution(criterion, result)
    optimum = Optimum(
        rows,
        Linear(),
        _no_row_likelihood,
        theta,
        bread,
        units="group",
        unit_scores=partial(_scores, theta, grouping.size),
        no_curvature="the likelihood is a sum over groups, not rows",
    )
    estimates = build_estimates(
        call,
        sample,
        replace(optimum, unit_scores=lambda rows: criterion.scores(theta, grouping.size)),
        replace(_SPEC, event=event),
        Statistics(llf=result.value),
        refit=lambda other: parameters.refitted(criterion.weighted(_group_weights(other)), theta),
        notes=notes,
    )
    return Result(with_null_model(estimates, llnull), replace(details, event=event), sample, optimum)


def _binary_sample(call: ModelCall, group: ColumnLike, event: Hashable | None) -> tuple[Sample, Hashable | None]:
    """The sample with a response of 0 and 1, and the label of the event if it had labels."""
    build = partial(
        call.sample,
        response="any" if event is None else "label",
        groups={"group": group},
        estimates_dispersion=False,
        likelihood=True,
    )
    sample = build()
    sample.tables.only(_PURPOSE)
    if not sample.rows.info.has_intercept:
        # Each group has an intercept, whatever the formula says.
        sample = build(f"{call.formula} + 1")
    sample, response = sample.not_predicting_from("group"), sample.design.response
    if response.levels is None:
        remedy = f"To model one of two codes, pass it as event=, or use I({as_written(response)} > 0)."
        sample.refuse(lambda block: (block.y != 0) & (block.y != 1), f"{response.name} is neither 0 nor 1", remedy)
        return sample, None
    sample, event = with_event_as_one(call, sample, response.levels, event)
    return replace(sample, notes=(*sample.notes, *event_notes(sample, event))), event


def _events_and_codes(rows: Rows) -> tuple[Mask, Positions]:
    part = rows.parts.only(_PURPOSE)
    return part.among_used(part.auxiliary["y"]) != 0, part.among_used(part.labels["group"]).astype(np.intp)


def _group_weights(rows: Rows) -> Array:
    part, codes = rows.parts.only(_PURPOSE), _events_and_codes(rows)[1]
    weights = np.ones(codes.max() + 1)
    if "weights" in part.auxiliary:
        weights[codes] = part.among_used(part.auxiliary["weights"])
    return weights


def _with_variation(sample: Sample) -> tuple[Sample, ConditionalDetails, float]:
    """The groups that have both outcomes, their count, and their likelihood when every slope is 0."""
    name, title = sample.design.response.name, sample.groups["group"].title
    (events, codes), weights = _events_and_codes(sample.rows), _group_weights(sample.rows)
    if sample.weighting:
        sample.refuse(
            lambda block: ~np.isclose(block.auxiliary["weights"], weights[block.auxiliary["group"]], 1e-9, 0.0),
            f"The weight differs from another in its group of {title}",
            "A weight applies to a whole group. To count a row several times within its group, repeat the row.",
        )
    sizes, totals = np.bincount(codes), np.bincount(codes, events)
    varies = (totals > 0) & (totals < sizes)
    if not varies.any():
        raise DataError(f"{name} does not vary within any group of {title}, so there is nothing to explain.")
    copies = weights if sample.counts_weights else np.ones(len(sizes))
    details = ConditionalDetails(round(copies[varies].sum()), round(copies[~varies].sum()))
    if details.n_groups_dropped:
        observations = counted(round((copies * sizes)[~varies].sum()), "observation")
        lost = f"{counted(details.n_groups_dropped, 'group')} ({observations})"
        rows = sample.rows.at(np.flatnonzero(varies[codes]), _PURPOSE)
        sample = sample.restricted(rows, f"{lost} dropped because {name} does not vary in them.")
    return sample, details, -float(weights @ log_choices(sizes.astype(float), totals))


def _without_intercept(info: DesignInfo) -> DesignInfo:
    return DesignInfo(info.names[1:], tuple(replace(each, start=each.start - 1) for each in info.subterms[1:]))


def _criterion(rows: Rows) -> Conditional:
    x = rows.collect(Block.matrix, _PURPOSE)
    return Conditional(tuple(batches(x, *_events_and_codes(rows), _group_weights(rows))))


def _scores(theta: Array, codes: int, rows: Rows) -> Array:
    return _criterion(rows).scores(theta, codes)


def _no_row_likelihood(eta: Array, block: Block) -> Derivatives:
    raise NotOffered("This needs a likelihood for each row, and that of clogit is for whole groups.")


def _within_groups(sample: Sample, rows: Rows) -> tuple[Basis, Conditional, Parameters, list[str]]:
    """A basis in which the differences within groups are well conditioned, the criterion in it, and what it omits."""
    raw, info = _criterion(rows), rows.info
    flat = [batch.x.reshape(info.width, batch.rows.size) for batch in raw.batches]
    gram = np.sum([x @ x.T for x in flat], axis=0)
    spreads = np.sqrt(gram.diagonal() / rows.size)
    sizes = np.abs(rows.thin(1000).collect(Block.matrix, _PURPOSE)).mean(axis=1)
    constant = spreads <= _ROUNDING * sizes
    order = info.precedence[~constant[info.precedence]]
    title = sample.groups["group"].title
    if not len(order):
        raise DataError(f"No regressor varies within the groups of {title}, so there is nothing to estimate.")
    correlations = (gram / rows.size)[np.ix_(order, order)] / spreads[order] / spreads[order, None]
    basis, criterion = Basis.unshifted(info.width), raw
    if constant.any() or len(strong_columns(correlations, WEAK)[0]) < len(order):
        basis = _conditioned(np.hstack(flat) * ~constant[:, None], info)
        matrix = basis.expand(np.eye(len(basis.kept))).T
        criterion = Conditional(tuple(each._replace(x=np.tensordot(matrix, each.x, 1)) for each in raw.batches))
        spreads = np.sqrt(sum((each.x**2).sum(axis=(1, 2)) for each in criterion.batches) / rows.size)
    reasons = {f"no variation within {title}": constant, "collinearity": ~constant & ~basis.mask}
    notes = [
        f"{listing(info.names[j] for j in np.flatnonzero(omitted))} omitted because of {reason}."
        for reason, omitted in reasons.items()
        if omitted.any()
    ]
    names, weight = [info.names[j] for j in basis.kept], sample.total_weight / rows.size
    typical = partial(_typical_units, criterion)
    return basis, criterion, Parameters(sample.design.response.name, names, 1 / spreads, weight, typical), notes


def _conditioned(differences: Array, info: DesignInfo) -> Basis:
    """The basis that `condition` finds for a design of these columns, taken in the precedence of `info`."""
    subterms = tuple(Subterm(str(j), (Factor(str(j), ("",)),), j) for j in info.precedence.tolist())
    size = differences.shape[1]
    part = Part(pd.RangeIndex(size), {str(j): column for j, column in enumerate(differences)}, {}, {})
    rows = Rows(InMemory(part), DesignInfo(info.names, subterms), Basis.unshifted(info.width), size)
    # What is omitted is part of the groups' effects, so it prevents no prediction.
    return replace(condition(rows).basis(info.width), null_vector=None)


def _typical_units(criterion: Conditional) -> Array:
    sizes = np.abs(np.hstack([batch.x[:, batch.present] for batch in criterion.batches]))
    return np.array([1 / np.median(column[column > 0]) for column in sizes])


def _maximised(criterion: Conditional, parameters: Parameters) -> OptimizeResult:
    start, units, bread = np.zeros(len(parameters.units)), parameters.units, None
    if len(criterion.batches) > _PILOT_SHARE:
        pilot = Conditional(criterion.batches[::_PILOT_SHARE])
        ridge = with_ridge(pilot, start, parameters.weight / units**2)
        if (rough := quick_newton(ridge, start, units, tolerance=1e-2)).bread is not None:
            sizes = [sum(batch.rows.size for batch in each.batches) for each in (pilot, criterion)]
            start, bread = rough.theta + rough.step, rough.bread * sizes[0] / sizes[1]
    return parameters.continued(criterion, quick_newton(criterion, start, units, rough_bread=bread))
