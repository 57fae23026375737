"""What Stata would call each column of a design: levels under their variable, `a#c.x` for a product, and `_cons`."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from glmkit.design.info import Factor, Subterm
from glmkit.design.spec import DesignSpec


class Caption(NamedTuple):
    """A column's `label`, under the heading `group` if it is a level. Stata sets a product `apart` by blank rows."""

    label: str
    group: str = ""
    apart: bool = False


def captions(design: DesignSpec) -> dict[str, Caption]:
    """The caption of each column by its name, in the order written, with the constant last."""
    infos = [design.info, *(named.info for named in design.designs.values())]
    subterms = [(info, subterm) for info in infos for subterm in info.subterms]
    return {
        info.names[column]: caption
        for info, subterm in sorted(subterms, key=lambda pair: not pair[1].factors)
        for column, caption in zip(subterm.grid().ravel(), _captions(subterm, design), strict=True)
    }


def level_text(level: object) -> str:
    """A level as it was typed: 2 for 2.0, and a date without its midnight."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level.date() if isinstance(level, pd.Timestamp) and level == level.normalize() else level)


def event_text(response: str, event: object) -> str:
    """The response with the label that counts as its event, such as "vote = Dole", if it has one."""
    return response if event is None else f"{response} = {level_text(event)}"


def described(values: Mapping[str, object]) -> str:
    """Settings of columns, such as "age = 40, sex = F"."""
    shown = {name: float(f"{v:.10g}") if isinstance(v, float) else v for name, v in values.items()}
    return ", ".join(f"{name} = {level_text(value)}" for name, value in shown.items())


def _captions(subterm: Subterm, design: DesignSpec) -> list[Caption]:
    if not subterm.factors:
        return [Caption("_cons")]
    factors = subterm.factors
    choices = itertools.product(*(_labels(factor, design) for factor in factors))
    if not subterm.categorical:
        prefixes = [f"c.{factor.name}" if len(factors) > 1 else factor.name for factor in factors]
        return [Caption("#".join(map(str.__add__, prefixes, choice)), apart=len(factors) > 1) for choice in choices]
    titles = [design.regressors[f.name].title for f in factors if f.levels]
    group = "#".join([*titles, *(f"c.{f.name}" for f in factors if not f.levels)])
    return [Caption("#".join(filter(None, choice)), group) for choice in choices]


def _labels(factor: Factor, design: DesignSpec) -> list[str]:
    levels = design.regressors[factor.name].levels
    if levels is None:
        return list(factor.suffixes)
    if factor.indicated is None:
        return [suffix.removeprefix("[").removesuffix("]") for suffix in factor.suffixes]
    return [level_text(levels[position]) for position in factor.indicated]
