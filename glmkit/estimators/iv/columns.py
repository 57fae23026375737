"""The sample of a model with instruments, and one design that holds all of its columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.arrays import Mask, Positions
from glmkit.core.call import ModelCall
from glmkit.design.info import RESPONSE, DesignInfo, Factor, Subterm
from glmkit.design.sample import Sample
from glmkit.design.spec import columns_used
from glmkit.errors import FormulaError, listing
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


@dataclass(frozen=True, eq=False)
class Columns:
    """The `joint` design has the regressors' columns, then the excluded instruments, then the response.

    The next fields are positions in it, each in the order in which collinear columns are kept.
    """

    joint: OrderedInfo
    exogenous: Positions
    excluded: Positions
    endogenous: Positions
    first_stage: str = ""  # the right side of its formula

    @classmethod
    def of(cls, regressors: DesignInfo, instruments: DesignInfo, endogenous_terms: set[frozenset[str]]) -> "Columns":
        is_endogenous = regressors.marks(s for s in regressors.subterms if _key(s) in endogenous_terms)
        included = {_key(subterm) for subterm in regressors.subterms}
        names, subterms = list(regressors.names), list(regressors.subterms)
        for subterm in instruments.subterms:
            if _key(subterm) not in included:
                subterms.append(replace(subterm, start=len(names)))
                names += instruments.names[subterm.start : subterm.start + subterm.width]
        order = regressors.precedence
        exogenous, endogenous = order[~is_endogenous[order]], order[is_endogenous[order]]
        excluded = np.arange(regressors.width, len(names))
        subterms.append(Subterm(RESPONSE, (Factor(RESPONSE, ("",)),), len(names)))
        order = np.concatenate([exogenous, excluded, endogenous, [len(names)]])
        return cls(OrderedInfo((*names, RESPONSE), tuple(subterms), order), exogenous, excluded, endogenous)

    @property
    def width(self) -> int:
        """The number of the regressors' columns."""
        return len(self.exogenous) + len(self.endogenous)

    @cached_property
    def structural(self) -> OrderedInfo:
        """The joint design without the excluded instruments."""
        *subterms, response = self.joint.subterms
        own = (*(subterm for subterm in subterms if subterm.start < self.width), replace(response, start=self.width))
        order = np.concatenate([self.exogenous, self.endogenous, [self.width]])
        return OrderedInfo((*self.joint.names[: self.width], RESPONSE), own, order)

    def names(self, positions: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.joint.names[j] for j in positions)

    def single_precision(self, sample: Sample) -> Mask:
        """Which columns of the joint design were stored as float32."""
        single = sample.summary.single_precision
        return self.joint.marks(s for s in self.joint.subterms if len(s.factors) == 1 and s.factors[0].name in single)


def _key(subterm: Subterm) -> frozenset[str]:
    """What a:b and b:a share."""
    return frozenset(subterm.term.split(":"))


def instrumented_sample(call: ModelCall) -> tuple[Sample, Columns]:
    """The rows that have every variable. Their design is the regressors, and "instruments" is a named design."""
    response = backticked(call.response_code(call.formula))
    parts = call.parts
    if not parts.instruments:
        raise FormulaError("iv needs instruments. Write 'y ~ x | d ~ z', where z is an instrument for d.")
    endogenous, instruments = (_terms(response, side) for side in (parts.endogenous, parts.instruments))
    written = call.parse(call.formula, takes=("instruments",))
    _refuse_two_roles(endogenous, [*written.named_terms], "an exogenous regressor", "before the first |")
    _refuse_two_roles(endogenous, instruments, "an instrument", "among the instruments")
    exogenous = _right_side(parts.main, response)
    sample = call.sample(
        f"{response} ~ {exogenous} + ({parts.endogenous})",
        takes=("instruments",),
        designs={INSTRUMENTS: f"{exogenous} + ({parts.instruments})"},
    )
    sample.refuse_surplus_columns()
    keys = {frozenset(":".join(term).split(":")) for term in endogenous}
    columns = Columns.of(sample.rows.info, sample.rows.designs[INSTRUMENTS].info, keys)
    effects = " + ".join(effect.name for effect in parts.effects)
    first_stage = " | ".join(filter(None, [f"{exogenous.strip()} + {parts.instruments}", effects]))
    columns = replace(columns, first_stage=first_stage)
    return replace(sample, notes=(*sample.notes, *_remarks(sample, columns, endogenous))), columns


def _right_side(main: str, response: str) -> str:
    """The text after the ~, which a name in backticks may also contain."""
    return main.split("~", response.count("~") + 1)[-1]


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
