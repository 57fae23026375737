"""What a call to `nls` asks for: its curve, starting values and bounds, and the rows in which the curve exists."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.data.tables import Variable, failure
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.errors import FormulaError, GlmkitError, choose, counted, did_you_mean, listing
from glmkit.formula.derivatives import parameters_of
from glmkit.formula.expression import Call, Node, walk
from glmkit.formula.hints import habit
from glmkit.formula.nonlinear import balanced, describe, parse_nonlinear, split, template
from glmkit.formula.text import unquote
from glmkit.solvers.nonlinear.curve import Bounds, Curve

ERRORS = ("additive", "multiplicative")
_DEFINED_EVERYWHERE = {np.add, np.subtract, np.negative, np.multiply, np.exp, np.sin, np.cos, np.tanh, np.arctan}


@dataclass(frozen=True)
class NonlinearModel:
    """`inputs` are the variables that the curve reads, by role. `start` is NaN where it is not given."""

    response: str
    template: tuple[str, ...]
    curve: Curve
    inputs: Mapping[str, Variable]
    start: Array
    bounds: Bounds


def read_model(call: ModelCall, text: object, start: object, bounds: object, error: str) -> NonlinearModel:
    """The model that a formula and the options of `nls` state."""
    logged = choose("error", error, ERRORS) == "multiplicative"
    if not isinstance(text, str):
        raise FormulaError(f"nls takes one formula as text, such as 'y ~ {{a}} * exp({{b}} * x)', not {text!r}.")
    formula, given = parse_nonlinear(text), by_name("start", start, "{'b': 0.5}")
    values = {**formula.braced, **{name: _starting_value(name, value, formula.braced) for name, value in given.items()}}
    # Once a name has appeared in braces, it is a column without them if there is such a column.
    bare = [name for name in values if name not in formula.braced or not call.source.has(name)]
    spellings = {f"{{{name}}}": name for name in formula.braced} | {name: name for name in bare}
    tree, inputs = split(_expression(call, formula.code, spellings))
    _check_parameters(list(values), parameters_of(tree))
    curve, ranges = Curve(tree, tuple(values), logged), _bounds(bounds, values)
    variables = {role: Variable(describe(node), node, "number") for role, node in inputs.items()}
    starts = np.array([*values.values()])
    return NonlinearModel(formula.response, template(formula.code, spellings), curve, variables, starts, ranges)


def _expression(call: ModelCall, code: str, parameters: Mapping[str, str]) -> Node:
    try:
        return call.expression(balanced(code), parameters)
    except FormulaError as error:
        if advice := habit(code):
            raise FormulaError(f"{error}{advice}") from None
        if "is not a column" not in str(error):
            raise
        raise FormulaError(f"{error} If it is a parameter, write it in braces.") from None
    except Exception as error:
        raise failure(unquote(code), error) from error


def by_name(option: str, given: object, example: str) -> dict[str, Any]:
    """An option that gives a value for each of some parameters."""
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.Series):
        raise GlmkitError(f"{option}= takes a value for each parameter by name, as in {example}, not {given!r}.")
    return {str(name): value for name, value in given.items()}


def _starting_value(name: str, value: object, braced: Mapping[str, float]) -> float:
    if value is None:
        return braced.get(name, math.nan)
    if not isinstance(value, Real) or not math.isfinite(value):
        by_group = f" For a value in each group, write {name} with no index, and pass vary={{{name!r}: 'g'}}."
        advice = by_group if isinstance(value, list | tuple | np.ndarray) else ""
        raise GlmkitError(f"The start of {name} must be a finite number or None, not {value!r}.{advice}")
    return float(value)


def _check_parameters(names: list[str], used: set[str]) -> None:
    if not names:
        raise FormulaError("The formula has no parameters. Write them in braces, as in 'y ~ {a} * exp({b} * x)'.")
    if len(names) > limits.PARAMETERS:
        raise FormulaError(f"The curve has {len(names):,} parameters, and the limit is {limits.PARAMETERS}. Use fewer.")
    for name in names:
        if name not in used:
            raise FormulaError(f"The curve does not use the parameter {name}.{did_you_mean(name, used)} Leave it out.")


def _bounds(bounds: object, start: Mapping[str, float]) -> Bounds:
    ranges = dict.fromkeys(start, (-math.inf, math.inf))
    for name, pair in by_name("bounds", bounds, "{'b': (0, None)}").items():
        if name not in start:
            raise GlmkitError(
                f"bounds= names {name}, but the parameters are {listing(start)}.{did_you_mean(name, start)}"
            )
        try:
            lower, upper = (far if end is None else float(end) for end, far in zip(pair, ranges[name], strict=True))
        except (TypeError, ValueError):
            raise GlmkitError(f"The bounds of {name} must be a pair such as (0, None), not {pair!r}.") from None
        if not lower < upper:
            raise GlmkitError(f"The bounds {pair!r} leave {name} no room. To fix it, write the number in the formula.")
        if start[name] < lower or start[name] > upper:
            raise GlmkitError(f"{name} starts at {start[name]:g}, outside its bounds {pair!r}. Change one of them.")
        ranges[name] = lower, upper
    return Bounds(*np.array([*ranges.values()]).T)


def defined_rows(call: ModelCall, sample: Sample, model: NonlinearModel) -> Sample:
    """The sample less any rows in which no parameters give the curve a value, as a + b * log(x) has none at 0."""
    name = sample.design.response.name
    if model.curve.logged:
        fault = f"Multiplicative error needs a positive response, but {name} is zero or negative"
        sample.refuse(lambda block: block.y <= 0, fault, "Use error='additive', or leave those rows out.")
    elif all(node.function in _DEFINED_EVERYWHERE for node in walk(model.curve.tree) if isinstance(node, Call)):
        return sample
    undefined = partial(_undefined, model)
    count = sample.rows.reduce(lambda block: np.count_nonzero(undefined(block)))
    if count in (0, sample.rows.size):
        # If no row has a value, the parameters that were tried are as likely to be at fault. The search will tell.
        return sample
    fault = f"curve is undefined{' or not positive' if model.curve.logged else ''}"
    if call.options.missing == "raise":
        sample.refuse(undefined, f"The {fault}", "Use missing='drop' to leave those rows out.")
    rows = sample.rows.where(lambda block: ~undefined(block))
    return sample.restricted(rows, f"{counted(count, 'row')} dropped where the {fault}, whatever its parameters.")


def _undefined(model: NonlinearModel, block: Block) -> Mask:
    """The rows with no finite value at the start, nor at any of many parameters of all signs and sizes."""
    curve, bounds = model.curve, model.bounds
    undefined = curve.undefined(bounds.clip(np.where(np.isnan(model.start), 0.37, model.start)), block)
    if not undefined.any():
        return undefined
    random, shape = np.random.default_rng(0), (300, len(model.start))
    sizes = 10 ** (random.normal(size=shape) * random.choice([0.5, 3, 10], (shape[0], 1)))
    for trials in np.split(bounds.clip(sizes * random.choice([1, 1, -1], shape)), 20):
        (left,) = undefined.nonzero()
        if not len(left):
            break
        some = Block(np.empty((0, len(left))), auxiliary={role: x[left] for role, x in block.auxiliary.items()})
        undefined[left] = np.atleast_2d(curve.undefined(trials.T[:, :, None], some)).all(axis=0)
    return undefined
