"""Picks the model from the options, the formula and the type of the response."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.api.registry import Model, lookup, specify
from glmkit.core.call import ModelCall
from glmkit.core.options import Options
from glmkit.data.model_frame import AUXILIARY
from glmkit.errors import DataError, listing
from glmkit.formula.expression import Call, Column, columns_of
from glmkit.formula.terms import Formula
from glmkit.formula.text import as_typed, has_parameters
from glmkit.results.result import Result

_ARITHMETIC = (np.log, np.log1p, np.log10, np.exp, np.sqrt, np.multiply, np.divide, np.power, np.subtract)
_DECISIVE = ("breaks", "at", "continuous", "family", "start", "event")


def regress(formula: Any, data: Any, model: Any = None, **options: Any) -> Result:
    """Fit the model that suits the call, and return its result, which prints as Stata's table.

    The first rule that holds picks the model:

    model= is given                                    that one
    breaks=, at=, continuous= or a list of formulas    piecewise
    family=                                            glm
    {b} in the formula, or start=                      nls
    event=, or the response is bool or has two labels  logit
    the response has more labels                       mlogit
    otherwise                                          ols

    Each model's own function, such as `glmkit.ols`, documents its options.
    """
    chosen, call = prepare(formula, data, model, options)
    return chosen.fit(call, options)  # type: ignore[no-any-return]


def prepare(formula: Any, data: Any, model: Any, options: Mapping[str, Any]) -> tuple[Model[Any], ModelCall]:
    """The model that a call names or suits, and the problem that it poses."""
    if model is not None:
        chosen = lookup(model)
        return chosen, chosen.specify(formula, data, options)
    # An option that is None is not given, and must not pick the model.
    options = {name: value for name, value in options.items() if value is not None or name not in _DECISIVE}
    call = specify(formula, data, options)
    call.routed = True
    chosen = lookup(_by_options(formula, options) or _by_response(call))
    chosen.check(options)
    return chosen, call


def _by_options(formula: Any, options: Mapping[str, Any]) -> str | None:
    if options.keys() & {"breaks", "at", "continuous"} or not isinstance(formula, str):
        return "piecewise"
    if "family" in options:
        return "glm"
    if "start" in options or has_parameters(formula):
        return "nls"
    return "logit" if "event" in options else None


def _by_response(call: ModelCall) -> str:
    code = call.response_code(call.formula)
    response = call.variable(code)
    node = response.expression
    if not response.declared and (
        (isinstance(node, Column) and call.source.holds_numbers(node.name))
        or (isinstance(node, Call) and node.function in _ARITHMETIC)
    ):
        return "ols"
    given = call.options
    plain = Options(subset=given.subset, time=given.time, panel=given.panel, freq=given.freq)
    sample = replace(call, options=plain).sample(Formula(code, ()), response="any")
    levels = sample.design.response.levels
    if levels is None:
        return "ols"
    if len(levels) > 2 and sample.summary.found[AUXILIARY + "y"].ranked:
        raise DataError(
            f"{response.name} is an ordered categorical. Say how to treat it: model='mlogit' ignores the order, "
            f"and {as_typed(response.name, columns_of(node))}.cat.codes as the response takes its steps to be equal."
        )
    model = "logit" if len(levels) <= 2 else "mlogit"
    call.notes.append(f"{model} was chosen because {response.name} has the values {listing(levels)}.")
    return model
