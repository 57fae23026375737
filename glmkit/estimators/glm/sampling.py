"""Builds the sample of a generalised linear model, and checks that its response suits the family."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.call import KINDS_OF_WEIGHT, ModelCall
from glmkit.core.options import ColumnLike
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, counted, listing
from glmkit.estimators.absorbed import absorbing_sample
from glmkit.estimators.glm.events import as_written, event_position
from glmkit.families.distributions import Binomial, Family, Likelihood, log_choices, trials
from glmkit.families.links import Power

_SIZES = ("exposure", "trials")


class GLMSample(NamedTuple):
    """The sample, its likelihood, and the label that counts as a success if the response has labels.

    The log likelihood gains a `constant` where the weights are binomial totals.
    """

    sample: Sample
    likelihood: Likelihood
    event: Hashable | None
    constant: float


def glm_sample(
    call: ModelCall,
    likelihood: Likelihood,
    offset: ColumnLike | None = None,
    exposure: ColumnLike | None = None,
    totals: ColumnLike | None = None,
    event: Hashable | None = None,
    fractions: bool = False,
    penalised: bool = False,
    absorbs: bool = False,
) -> GLMSample:
    """The sample, with its response checked against the family. `totals` is the user's trials=.

    `fractions` lets a binomial response lie between 0 and 1, and `absorbs` lets the formula have effects.
    Survey weights have no scale of their own, so in a `penalised` likelihood they are made to average 1.
    """
    family = likelihood.family
    binomial = isinstance(family, Binomial)
    if not binomial and (totals is not None or event is not None):
        raise GlmkitError(f"trials= and event= are for binomial families, not {family.name}. Leave them out.")
    if totals is not None and event is not None:
        raise GlmkitError("With trials= the response is a count, so it has no event=. Leave that out.")
    if exposure is not None and isinstance(likelihood.link, Power):
        raise GlmkitError("exposure= adds a log, which suits link='log'. Use that link, or offset=.")
    if binomial and not family.dispersed and totals is None and event is None:
        _refuse_unstated_weights(call)
    build = partial(absorbing_sample, call) if absorbs else call.sample
    sample = build(
        response="label" if event is not None else "any" if binomial and totals is None else "number",
        auxiliary={"offset": offset, "exposure": exposure, "trials": totals},
        estimates_dispersion=family.dispersed,
        likelihood=not penalised,
        wants_gram=not binomial,
    )
    if (levels := sample.design.response.levels) is not None:
        sample, event = with_event_as_one(call, sample, levels, event)
        if exposure is None:
            return GLMSample(sample, likelihood, event, 0.0)
    if totals is not None:
        sample = _as_counts(sample)
    constant = _total_log_choices(sample) if binomial and fractions else 0.0
    sample = checked_response(sample, family, whole=binomial and not fractions, counted_exactly=constant > 0)
    return GLMSample(sample, likelihood, event, constant)


def with_event_as_one(
    call: ModelCall, sample: Sample, levels: Sequence[Hashable], event: Hashable | None
) -> tuple[Sample, Hashable]:
    """The sample with 1 for the event and 0 for the response's other label, and the event's label."""
    position = event_position(call, sample, levels, event)
    return _with_response(sample, lambda block: (block.y == position).view(np.int8)), levels[position]


def _refuse_unstated_weights(call: ModelCall) -> None:
    """R's users pass a proportion's totals as its weights."""
    if (weights := call.options.weights) is not None and call.options.weight_type is None:
        totals = f"trials={weights!r}" if isinstance(weights, str) else "trials="
        raise GlmkitError(
            f"If the weights are the totals of which the response is a proportion, write {totals} in place of "
            f"weights=. Otherwise their kind changes the standard errors, so state it: {KINDS_OF_WEIGHT}."
        )


def _as_counts(sample: Sample) -> Sample:
    """Beside trials, a response that has fractions and never exceeds 1 is a proportion of them."""
    fractional, above_one = sample.rows.bare.reduce(lambda b: np.array([_fractional(b).any(), (b.y > 1).any()]))
    if above_one or not fractional:
        return sample
    name, totals = sample.design.response.name, sample.design.auxiliary["trials"].name
    note = f"{name} is taken as a proportion of {totals}, so fitted values and residuals are counts."
    sample = _with_response(sample, lambda block: _snapped(block.y * trials(block)))
    return replace(sample, notes=(*sample.notes, note))


def _snapped(counts: Array) -> Array:
    """Counts without the rounding error of the proportions that they came from, which may be in single precision."""
    whole = np.rint(counts)
    return np.where(np.abs(counts - whole) <= 2e-7 * whole, whole, counts)


def _with_response(sample: Sample, response: Callable[[Block], Array]) -> Sample:
    return replace(sample, rows=replace(sample.rows, parts=sample.rows.bare.with_auxiliary("y", response).parts))


def _total_log_choices(sample: Sample) -> float:
    """The sum of the log binomial coefficients if the weights are the totals of the proportions, as in R; else 0."""
    if not sample.weighting or sample.weighting.kind != "importance" or "trials" in sample.design.auxiliary:
        return 0.0

    def total(block: Block) -> float:
        size, successes = block.auxiliary["weights"], _snapped(block.weigh(block.y))
        if (size % 1).any() or (successes % 1).any():
            return math.nan
        return float(log_choices(size, successes).sum())

    return float(np.nan_to_num(sample.rows.bare.reduce(total)))


def checked_response(sample: Sample, family: Family, whole: bool, counted_exactly: bool) -> Sample:
    """The sample without rows of size 0, or an error if the response is not in the family's range."""
    name = sample.design.response.name
    sizes = {role: column.name for role, column in sample.design.auxiliary.items() if role in _SIZES}
    impossible, fractional, empty = sample.rows.bare.reduce(partial(_faults, family))
    if impossible:
        for role, size in sizes.items():
            remedy = f"It must be above 0 wherever {name} is. Correct those rows, or leave them out."
            sample.refuse(partial(_impossible_size, role), f"{size}, given as {role}=, is negative or 0", remedy)
        remedy = f"The {family.name} family needs values {family.allows}. Correct them, or use another model."
        if isinstance(family, Binomial) and "trials" not in sizes:
            positive = f"I({as_written(sample.design.response)} > 0)"
            remedy += f" To model one of two codes, pass it as event=, or use {positive}."
        sample.refuse(family.impossible, f"{name} is out of range", remedy)
    if fractional and whole:
        remedy = "Use glm with family='binomial' and vce='robust'."
        if "trials" not in sizes:
            remedy += " Or, for a proportion of known totals, pass them as trials=."
        sample.refuse(_fractional, f"{name} is not a whole number", remedy)
    if fractional and not counted_exactly:
        note = f"{name} is not always a whole number, so the likelihood is a quasi-likelihood; consider vce='robust'."
        sample = replace(sample, notes=(*sample.notes, note))
    if empty:
        zeros = listing(sizes.values(), last="or")
        if not (rows := sample.rows.where(lambda block: ~_has_size_zero(block))).size:
            raise DataError(f"{zeros} is 0 in every row, so there is nothing to fit.")
        sample = sample.restricted(rows, f"{counted(empty, 'row')} dropped where {zeros} is 0.")
    return sample


def _faults(family: Family, block: Block) -> Array:
    impossible, empty = family.impossible(block), 0
    for role in block.auxiliary.keys() & _SIZES:
        impossible, empty = impossible | _impossible_size(role, block), int(np.count_nonzero(_has_size_zero(block)))
    counts = family.takes_zero and not family.dispersed
    return np.array([impossible.any(), counts and _fractional(block).any(), empty])


def _impossible_size(role: str, block: Block) -> Mask:
    return np.asarray((block.auxiliary[role] < 0) | ((block.auxiliary[role] == 0) & (block.y != 0)))


def _has_size_zero(block: Block) -> Mask:
    """The rows in which nothing could have happened."""
    return np.asarray(trials(block) * block.auxiliary.get("exposure", 1.0) == 0)


def _fractional(block: Block) -> Mask:
    return np.asarray(block.y != np.rint(block.y))
