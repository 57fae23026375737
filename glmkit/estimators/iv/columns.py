"""The sample of a model with instruments, and one design that holds all of its columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from glmkit.arrays import Mask, Positions
from glmkit.core.call import ModelCall
from glmkit.design.info import DesignInfo
from glmkit.design.sample import Sample
from glmkit.design.spec import columns_used
from glmkit.errors import FormulaError, listing
from glmkit.estimators.absorbed import absorbing_sample
from glmkit.formula.expression import Lag, contains
from glmkit.formula.terms import parse
from glmkit.formula.text import backticked

INSTRUMENTS = "instruments"


@dataclass(frozen=True, eq=False)
class OrderedInfo(DesignInfo):
    """A design whose collinear columns are kept in a given `order`."""

    order: Positions

    @cached_property
    def precedence(self) -> Positions:
        return self.order

    @cached_property
    def with_response(self) -> "OrderedInfo":
        plain = DesignInfo(self.names, self.subterms).with_response
        return replace(self, names=plain.names, subterms=plain.subterms, order=np.append(self.order, self.width))


@dataclass(frozen=True, eq=False)
class Columns:
    """The `joint` design has the columns of the `regressors`, and then the excluded instruments.

    The other fields are positions in it, each in the order in which collinear columns are kept.
    """

    joint: OrderedInfo
    regressors: OrderedInfo
    exogenous: Positions
    excluded: Positions
    endogenous: Positions

    def names(self, positions: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.joint.names[j] for j in positions)

    def single_precision(self, sample: Sample) -> Mask:
        """Which columns of the joint design were stored as float32."""
        single = sample.summary.single_precision
        return self.joint.marks(s for s in self.joint.subterms if len(s.factors) == 1 and s.factors[0].name in single)


@lru_cache(maxsize=64)
def _columns(regressors: DesignInfo, instruments: DesignInfo, endogenous_terms: frozenset[frozenset[str]]) -> Columns:
    is_endogenous = regressors.marks(each for each in regressors.subterms if _key(each.term) in endogenous_terms)
    included = {_key(subterm.term) for subterm in regressors.subterms}
    names, subterms = list(regressors.names), list(regressors.subterms)
    for subterm in instruments.subterms:
        if _key(subterm.term) not in included:
            subterms.append(replace(subterm, start=len(names)))
            names += instruments.names[subterm.start : subterm.start + subterm.width]
    order = regressors.precedence
    exogenous, endogenous = order[~is_endogenous[order]], order[is_endogenous[order]]
    excluded = np.arange(regressors.width, len(names))
    joint = OrderedInfo(tuple(names), tuple(subterms), np.concatenate([exogenous, excluded, endogenous]))
    own = OrderedInfo(regressors.names, regressors.subterms, np.append(exogenous, endogenous))
    return Columns(joint, own, exogenous, excluded, endogenous)


def _key(term: str) -> frozenset[str]:
    """What a:b and b:a share."""
    return frozenset(term.split(":"))


def instrumented_sample(call: ModelCall) -> tuple[Sample, Columns]:
    """The rows that have every variable. Their design is the regressors, and "instruments" is a named design."""
    response = backticked(call.response_code(call.formula))
    parts = call.parts
    if not parts.instruments:
        raise FormulaError("iv needs instruments. Write 'y ~ x | d ~ z', where z is an instrument for d.")
    endogenous, instruments = (_terms(response, side) for side in (parts.endogenous, parts.instruments))
    written = call.parse(call.formula, takes=["effects", "instruments"])
    _refuse_two_roles(endogenous, [*written.named_terms], "an exogenous regressor", "before the first |")
    _refuse_two_roles(endogenous, instruments, "an instrument", "among the instruments")
    sample = absorbing_sample(
        call,
        f"{parts.main} + ({parts.endogenous})",
        takes=["instruments"],
        designs={INSTRUMENTS: f"{first_stage_terms(call)}{' + 1' if parts.effects else ''}"},
    )
    sample.refuse_surplus_columns()
    keys = frozenset(_key(":".join(term)) for term in endogenous)
    columns = _columns(sample.rows.info, sample.rows.designs[INSTRUMENTS].info, keys)
    return replace(sample, notes=(*sample.notes, *_remarks(sample, columns, endogenous))), columns


def first_stage_terms(call: ModelCall) -> str:
    """The exogenous regressors and the instruments, as the right side of a formula."""
    parts = call.parts
    # A name in backticks may also contain a ~.
    exogenous = parts.main.split("~", backticked(call.response_code(call.formula)).count("~") + 1)[-1]
    instruments = f"({parts.instruments})" if "-" in parts.instruments else parts.instruments
    return f"{exogenous.strip()} + {instruments}"


def _terms(response: str, side: str) -> list[tuple[str, ...]]:
    terms = parse(f"{response} ~ {side}").named_terms
    if () not in terms:
        raise FormulaError(f"To leave out the intercept, put the 0 before the first |, and not in {side!r}.")
    if len(terms) == 1:
        raise FormulaError(f"{side!r} names no variable. Write 'y ~ x | d ~ z', where z is an instrument for d.")
    return list(terms[1:])


def _refuse_two_roles(endogenous: list[tuple[str, ...]], others: list[tuple[str, ...]], role: str, place: str) -> None:
    if both := [":".join(term) for term in endogenous if set(term) in map(set, others)]:
        raise FormulaError(
            f"{listing(both)} cannot be both endogenous and {role}. If it is endogenous, do not list it {place}. "
            "If it is exogenous, list it only before the first |."
        )


def _remarks(sample: Sample, columns: Columns, endogenous: list[tuple[str, ...]]) -> list[str]:
    """A note on the terms that are taken as exogenous although they are made from an endogenous column."""
    variables = sample.design.regressors
    reads = [columns_used([variables[term[0]]]) for term in endogenous if len(term) == 1]
    doubtful = {names[0] for names in reads if len(names) == 1}
    terms = {
        subterm.term: None
        for subterm in columns.joint.subterms
        if subterm.start in columns.exogenous
        and not any(contains(variables[factor.name].expression, Lag) for factor in subterm.factors)
        and doubtful.intersection(columns_used(variables[factor.name] for factor in subterm.factors))
    }
    note = f"{listing(terms)} is taken as exogenous, although it is made from an endogenous variable."
    return [note] if terms else []
