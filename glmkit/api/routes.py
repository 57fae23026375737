"""How a model says which calls of `regress` it suits, and how it fits many groups at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.core.call import ModelCall
from glmkit.core.options import Options
from glmkit.data.model_frame import AUXILIARY
from glmkit.formula.expression import Call, Column, columns_of
from glmkit.formula.terms import Formula
from glmkit.formula.text import as_typed

_ARITHMETIC = (np.log, np.log1p, np.log10, np.exp, np.sqrt, np.multiply, np.divide, np.power, np.subtract)


class ResponseLabels(NamedTuple):
    """The values of a response that is not a number. They are `ordered` in an ordered categorical."""

    name: str
    code: str  # as it must be typed in a formula
    levels: Sequence[object]
    ordered: bool


@dataclass
class Request:
    """A call of `regress` that names no model, with all of its options."""

    call: ModelCall
    options: Mapping[str, object]

    def has(self, *options: str) -> bool:
        """Whether any of these options was given."""
        return not self.options.keys().isdisjoint(options)

    @cached_property
    def labels(self) -> ResponseLabels | None:
        """The labels of the response, or None if it holds numbers. This may take a pass over the rows."""
        call = self.call
        code = call.response_code(call.formula)
        response = call.variable(code)
        node = response.expression
        is_column_of_numbers = isinstance(node, Column) and call.source.holds_numbers(node.name)
        is_arithmetic = isinstance(node, Call) and node.function in _ARITHMETIC
        if not response.declared and (is_column_of_numbers or is_arithmetic):
            return None
        given = call.options
        plain = Options(subset=given.subset, time=given.time, panel=given.panel, freq=given.freq)
        sample = replace(call, options=plain).sample(Formula(code, ()), response="any")
        if (levels := sample.design.response.levels) is None:
            return None
        ordered = sample.summary.labels[AUXILIARY + "y"].ranked
        return ResponseLabels(response.name, as_typed(response.name, columns_of(node)), levels, ordered)

    @property
    def labels_read(self) -> ResponseLabels | None:
        """The labels, if a route asked for them."""
        return vars(self).get("labels")


@dataclass(frozen=True)
class Route:
    """The calls that a model `suits`, and the same in words. Routes are tried from the lowest `rank` up.

    Ranks below 100 are for routes that look at the options and the formula, and the rest for those that look at the
    response.
    """

    rank: int
    when: str
    suits: Callable[[Request], bool]


class GroupEstimates(NamedTuple):
    """The coefficients of many groups, with a row for each. Those that are not `solved` are fitted one at a time."""

    terms: tuple[str, ...]
    solved: Mask
    params: Array
    std_errors: Array
    nobs: Array
    df_resid: Array


ByGroup = Callable[[ModelCall, Positions], GroupEstimates | None]
"""Fits the rows from each edge to the next, all at once. It gives None for a call that it cannot fit in that way."""
