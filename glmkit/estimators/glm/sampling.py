"""Draws the sample of a generalised linear model, and checks that its response suits the family."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.blocks import Block
from glmkit.design.labels import level_named
from glmkit.design.reading import SIDE
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, counted, listing
from glmkit.families.distributions import Binomial, Family, Likelihood, trials
from glmkit.families.links import Power
from glmkit.problem import Problem

_SUCCESSES, _FAILURES = ("true", "yes", "y"), ("false", "no", "n")
_SIZES = ("exposure", "trials")


class Drawn(NamedTuple):
    """The sample, and the label that counts as a success if the response has labels."""

    sample: Sample
    event: Any


def draw_sample(
    problem: Problem,
    likelihood: Likelihood,
    offset: Any = None,
    exposure: Any = None,
    totals: Any = None,
    event: Any = None,
    fractions: bool = False,
) -> Drawn:
    """`fractions` lets a binomial response lie between 0 and 1."""
    family = likelihood.family
    binomial = isinstance(family, Binomial)
    if not binomial and (totals is not None or event is not None):
        raise GlmkitError(f"trials= and event= are for binomial families, not {family.name}. Leave them out.")
    if totals is not None and event is not None:
        raise GlmkitError("With trials= the response is a count, so it has no event=. Leave that out.")
    if exposure is not None and isinstance(likelihood.link, Power):
        raise GlmkitError("exposure= adds a log, which suits link='log'. Use that link, or offset=.")
    sample = problem.sample(
        response="label" if event is not None else "any" if binomial and totals is None else "number",
        sides={"offset": offset, "exposure": exposure, "trials": totals},
        estimates_dispersion=family.dispersed,
        likelihood=True,
    )
    if (levels := sample.recipe.response.levels) is not None:
        position = _event(sample, list(levels), event)
        rows = sample.rows.bare.with_side("y", lambda block: (block.y == position).view(np.int8))
        sample, event = replace(sample, rows=replace(sample.rows, parts=rows.parts)), levels[position]
    return Drawn(_checked(sample, family, whole=binomial and not fractions), event)


def _event(sample: Sample, levels: list[Any], event: Any) -> int:
    name, shown = sample.recipe.response.name, listing(map(repr, levels))
    if len(levels) == 1:
        raise DataError(f"{name} is {shown} in every row of the sample, so there is nothing to explain.")
    if len(levels) > 2:
        raise DataError(
            f"{name} has the {len(levels)} values {shown}, where two are needed. Use mlogit, "
            f"or a response such as I({name} == {levels[-1]!r})."
        )
    if event is not None:
        return level_named("event", event, levels, name)
    words = [str(level).strip().casefold() for level in levels]
    for position in (0, 1):
        if words[position] in _SUCCESSES and words[1 - position] in _FAILURES:
            return position
    if sample.census.found[SIDE + "y"].categories is not None or levels == [0, 1]:
        return 1
    raise DataError(f"{name} has the values {shown}. Say which is the event, as in event={levels[0]!r}.")


def _checked(sample: Sample, family: Family, whole: bool) -> Sample:
    name = sample.recipe.response.name
    sizes = {role: side.name for role, side in sample.recipe.sides.items() if role in _SIZES}
    impossible, fractional, void = sample.rows.bare.reduce(partial(_faults, family))
    if impossible:
        for role, size in sizes.items():
            way_out = f"It must be above 0 wherever {name} is. Correct those rows, or leave them out."
            sample.refuse(partial(_unexposed, role), f"{size}, given as {role}=, is negative or 0", way_out)
        recode = f" To model one of two codes, pass it as event=, or use I({name} > 0)." * isinstance(family, Binomial)
        way_out = f"The {family.name} family needs values {family.allows}. Correct them, or change the family.{recode}"
        sample.refuse(family.impossible, f"{name} is out of range", way_out)
    if fractional and whole:
        way_out = "For a proportion, pass its count with trials=, or use family='binomial' with vce='robust'."
        sample.refuse(_fractional, f"{name} is not a whole number", way_out)
    if fractional:
        note = f"{name} is not always a whole number, so the likelihood is a quasi-likelihood; consider vce='robust'."
        sample = replace(sample, notes=(*sample.notes, note))
    if void:
        zeros = listing(sizes.values(), last="or")
        if not (rows := sample.rows.where(lambda block: ~_void(block))).size:
            raise DataError(f"{zeros} is 0 in every row, so there is nothing to fit.")
        sample = sample.restricted(rows, f"{counted(void, 'row')} dropped where {zeros} is 0.")
    return sample


def _faults(family: Family, block: Block) -> Array:
    impossible, void = family.impossible(block), 0
    for role in block.sides.keys() & _SIZES:
        impossible, void = impossible | _unexposed(role, block), int(np.count_nonzero(_void(block)))
    counts = family.takes_zero and not family.dispersed
    return np.array([impossible.any(), counts and _fractional(block).any(), void])


def _unexposed(role: str, block: Block) -> Mask:
    return np.asarray((block.sides[role] < 0) | ((block.sides[role] == 0) & (block.y != 0)))


def _void(block: Block) -> Mask:
    """The rows in which nothing could have happened."""
    return np.asarray(trials(block) * block.sides.get("exposure", 1.0) == 0)


def _fractional(block: Block) -> Mask:
    return np.asarray(block.y != np.rint(block.y))
