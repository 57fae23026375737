"""The sample of a model with absorbed effects: their groups and slopes, and no singletons."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.data.model_frame import Part
from glmkit.data.summary import TooManyLevels
from glmkit.data.tables import Kind, Variable
from glmkit.design.blocks import Block
from glmkit.design.projection import EFFECT
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, counted, listing
from glmkit.formula.parts import Effect, PartName, with_absorbed


def effects_of(call: ModelCall) -> dict[str, Effect]:
    """The formula's effects by role. Those with the same groups, as in `a + a[t]`, are one."""
    merged: dict[frozenset[str], Effect] = {}
    for effect in call.parts.effects:
        known = merged.get(frozenset(effect.groups), effect)
        merged[frozenset(effect.groups)] = Effect(known.groups, tuple(dict.fromkeys(known.slopes + effect.slopes)))
    return {f"{EFFECT}{i}": effect for i, effect in enumerate(merged.values())}


def slope_roles(role: str, effect: Effect) -> dict[str, str]:
    """The code of each of an effect's slopes, by role."""
    return {f"{role} slope {i}": code for i, code in enumerate(effect.slopes)}


def absorbing_sample(
    call: ModelCall, formula: str | None = None, *, takes: Collection[PartName] = (), **options: Any
) -> Sample:
    """`call.sample` with the groups and slopes of any effects. They span the constant, so the design is given one."""
    try:
        if effects := effects_of(call):
            return _with_effects(call, effects, formula, takes, options)
        return call.sample(formula, takes=takes, **options)
    except TooManyLevels as error:
        raise DataError(f"{error} {_advice(call, error.variable, options.get('response', 'number'))}") from None


def _advice(call: ModelCall, variable: Variable | None, response: Kind) -> str:
    assert variable is not None
    groups = variable.typed_title
    absorbed = with_absorbed(call.formula, variable.name, groups) or f"y ~ x | {groups}"
    if response == "number":
        return f"For fixed effects, absorb it: {absorbed!r}."
    return f"For fixed effects, use clogit with group={variable.title!r}, or if the groups are large, {absorbed!r}."


def _with_effects(
    call: ModelCall,
    effects: dict[str, Effect],
    formula: str | None,
    takes: Collection[PartName],
    options: dict[str, Any],
) -> Sample:
    groups = {role: tuple(call.variable(code, "group") for code in each.groups) for role, each in effects.items()}
    slopes = {own: code for role, effect in effects.items() for own, code in slope_roles(role, effect).items()}
    auxiliary = options.pop("auxiliary", {}) | {role: call.variable(code, "number") for role, code in slopes.items()}
    text = f"{formula or call.parts.main} + 1"
    options |= {"groups": options.get("groups", {}) | groups, "auxiliary": auxiliary, "wants_gram": False}
    sample = call.sample(text, takes=[*takes, "effects"], **options)
    left, hint = without_singletons(sample, sample.rows), _instruments_meant(call, sample)
    if not left.size:
        raise DataError(
            f"Every row is a singleton of {listing(effect.name for effect in effects.values())}: alone in its level, "
            "or alone once other singletons are dropped. Nothing is left to fit, so absorb coarser effects."
            f"{' ' if hint else ''}{hint}"
        )
    sample = replace(sample, notes=(*sample.notes, hint)) if hint else sample
    if left.size < sample.rows.size:
        sample = sample.restricted(left, singleton_note(sample.rows.size - left.size))
        kind = sample.weighting and sample.weighting.kind
        if kind == "analytic" or (kind == "probability" and not options.get("likelihood")):
            sample = with_mean_weight_of_one(sample)
    return sample


def _instruments_meant(call: ModelCall, sample: Sample) -> str:
    """Advice on a formula that reads as R's ivreg would write instruments, `y ~ x + d | x + z`, or nothing."""
    terms = [term for term in sample.rows.info.terms if term != "Intercept"]
    effects = [effect.name for effect in call.parts.effects]
    shared = [term for term in terms if term in effects]
    if call.parts.instruments or not 0 < len(shared) < len(terms) <= len(effects):
        return ""
    endogenous, instruments = (" + ".join(name for name in names if name not in shared) for names in (terms, effects))
    formula = f"{sample.design.response.name} ~ {' + '.join(shared)} | {endogenous} ~ {instruments}"
    return f"What follows the | is absorbed. If it was meant as instruments, write {formula!r}."


def singleton_note(count: int) -> str:
    return f"{counted(count, 'singleton')} dropped: a row that is alone in its level of an effect is fitted exactly."


def effect_sizes(sample: Sample) -> dict[str, int]:
    """The number of codes of each effect, by role."""
    return {role: grouping.size for role, grouping in sample.groups.items() if role.startswith(EFFECT)}


def with_mean_weight_of_one(sample: Sample) -> Sample:
    """The sample with its weights scaled again, now that it has lost rows."""
    weighting, size = sample.weighting, sample.rows.size
    assert weighting is not None
    ratio = size / sample.total_weight
    parts = sample.rows.bare.with_auxiliary("weights", lambda block: ratio * block.auxiliary["weights"]).parts
    weighting = replace(weighting, scale=weighting.scale * ratio, log_total=weighting.log_total + size * np.log(ratio))
    design = replace(sample.design, weight_scale=weighting.scale)
    return replace(sample, rows=replace(sample.rows, parts=parts), weighting=weighting, design=design)


def without_singletons(sample: Sample, rows: Rows) -> Rows:
    """The rows that are left when those alone in a level are dropped, again and again."""
    sizes, by_weight = effect_sizes(sample), sample.counts_weights
    if rows.parts.in_memory:
        is_left = _peeled(rows.parts.only("singletons"), sizes, by_weight)
        return rows if is_left.all() else rows.at(np.flatnonzero(is_left), "singletons")
    left, lone = rows, {role: np.zeros(size, bool) for role, size in sizes.items()}
    # Each round drops a row.
    while left.size:
        counts = left.parts.reduce(partial(_counts, sizes, by_weight))
        if not any((count == 1).any() for count in counts):
            break
        lone = {role: lone[role] | (count == 1) for role, count in zip(sizes, counts, strict=True)}
        left = outside_levels(rows, lone)
    return left


def outside_levels(rows: Rows, marked: Mapping[str, Mask]) -> Rows:
    """The rows that are in none of the marked levels."""

    def is_outside(block: Block) -> Mask:
        return np.asarray(~np.any([levels[block.auxiliary[role]] for role, levels in marked.items()], axis=0))

    left = rows.bare.where(is_outside)
    return replace(rows, parts=left.parts, size=left.size)


def _counts(sizes: Mapping[str, int], by_weight: bool, part: Part) -> tuple[Array, ...]:
    weights = part.among_used(part.auxiliary["weights"]) if by_weight else None
    return tuple(np.bincount(part.among_used(part.labels[role]), weights, size) for role, size in sizes.items())


def _peeled(part: Part, sizes: Mapping[str, int], by_weight: bool) -> Mask:
    """Which rows are no singletons. A round reads only the rows that it drops, since a chain takes many rounds."""
    is_left = np.ones(part.size, bool)
    counts = _counts(sizes, by_weight, part)
    lone = [np.flatnonzero(count == 1) for count in counts]
    if not any(map(len, lone)):
        return is_left
    codes = [part.among_used(part.labels[role]) for role in sizes]
    # In a level of one row, the sum of the rows' positions is that row.
    sums = [np.bincount(own, np.arange(part.size), size) for own, size in zip(codes, sizes.values(), strict=True)]
    while any(map(len, lone)):
        dropped = np.unique(np.concatenate([total[levels] for total, levels in zip(sums, lone, strict=True)]))
        dropped = dropped.astype(np.intp)
        is_left[dropped] = False
        lone = []
        for own, count, total in zip(codes, counts, sums, strict=True):
            levels = own[dropped]
            np.subtract.at(count, levels, 1)
            np.subtract.at(total, levels, dropped.astype(float))
            lone.append(levels[count[levels] == 1])
    return is_left
